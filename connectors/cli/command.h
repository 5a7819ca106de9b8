/* connectors/cli/command.h: what a command is written against. */
#pragma once
#include "connectors/cli/display.h"
#include "connectors/cli/session.h"
#include "store/schema/schema.h"

typedef struct invocation {
    arguments args;
    const char *table; /* The first operand, or NULL. */
    session *session;  /* After command_connect. */
    bool json;
    bool unmet; /* It ran and said all there is to say, but exits with 1: rows failed, or the sides differ. */
    arena *memory;
    buffer body; /* For building a request. */
} invocation;

typedef struct command {
    const char *name;
    const char *operands; /* As the help shows them. */
    size_t operands_least, operands_most;
    const char *summary;
    const char *examples; /* Lines, each without the program's name. */
    const flag_spec *flags;
    status (*run)(invocation *call, error_info *err);
    bool is_server;        /* It takes neither --url nor --json. */
    bool is_about_itself;  /* It takes no data at all, and so only its own flags. */
    bool starts_with_path; /* Its first operand is no table. */
} command;

extern const command COMMAND_SERVE, COMMAND_CREATE, COMMAND_TABLES, COMMAND_DROP, COMMAND_FLUSH, COMMAND_COMPACT,
    COMMAND_IMPORT, COMMAND_EXPORT, COMMAND_GET, COMMAND_PUT, COMMAND_DELETE, COMMAND_SCAN, COMMAND_SEARCH,
    COMMAND_SCHEMA, COMMAND_STATUS, COMMAND_REINDEX, COMMAND_VERIFY, COMMAND_BACKUP, COMMAND_RESTORE, COMMAND_CHECK,
    COMMAND_KEYS;

typedef struct flag_lists {
    const flag_spec *lists[4]; /* Its own first; NULL ends them. */
} flag_lists;

flag_lists command_flags(const command *c);

/* Opens the session, unless it is open. With `may_create`, a folder that has no data yet is started. */
status command_connect(invocation *call, bool may_create, error_info *err);

/* Sends call->body to the session's target, and empties it. With --json it prints the reply, even of a failure. */
status command_call(json_object **reply, invocation *call, const char *method, error_info *err);

status command_fetch_schema(const schema **out, invocation *call, error_info *err); /* The caller releases *out. */
void command_add_table_body(buffer *out, const schema *s);                          /* What would create it. */

/* Appends a file, or standard input for "-". */
status command_read_file(buffer *out, const char *path, error_info *err);

/* The same for a file of JSON; an error in it names the file. */
status command_read_json(buffer *out, const char *path, error_info *err);

/* Appends "NAME": [...] for a list between commas. */
void command_put_list(buffer *out, const char *name, const char *list);

/* Splits "time desc" into its field and whether that is descending. */
slice command_split_order(bool *descending, slice text);

void command_add_key(buffer *out, const key_design *key); /* As --key takes it. */
void command_print_key(const key_design *key, const char *if_none);

/* Of a reply. An absent member is "" or 0. */
const char *member_string(json_object *object, const char *name);
uint64_t member_count(json_object *object, const char *name);
