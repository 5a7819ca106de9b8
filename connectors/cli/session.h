/* connectors/cli/session.h: calls the routes, in this process on a data folder or over HTTP. */
#pragma once
#include "connectors/api/api.h"
#include "connectors/cli/arguments.h"
#include "store/base/json.h"

extern const flag_spec CLIENT_FLAGS[]; /* --url and --json. */

extern const char NO_TABLE_ERROR[]; /* The `type` of the error for a table that does not exist. */

typedef struct session session;

status session_open(session **out, const arguments *args, bool must_exist, error_info *err);
void session_close(session *s); /* Accepts NULL. */
bool session_is_local(const session *s);

/* Builds the next call's target: a table's name, which may be NULL, and then `route`. */
void session_target(session *s, const char *name, const char *route);
void session_add_segment(session *s, const char *text);
void session_add_parameter(session *s, const char *name, const char *value); /* A NULL value adds nothing. */
void session_add_number(session *s, const char *name, uint64_t value);

/* An error reply is a failure with its reason, and 404 is STATUS_NOT_FOUND. Even then *reply, which
 * may be NULL, is set. It expires at the next call. */
status session_call(json_object **reply, session *s, const char *method, slice body, error_info *err);
slice session_reply_text(const session *s); /* Of the last call. */

/* Hands the reply to `take` piece by piece, as it comes. */
typedef status session_take(void *context, slice piece, error_info *err);
status session_receive(session *s, const char *method, slice body, session_take *take, void *context, error_info *err);

/* Copies the reply to standard output as it comes. */
status session_stream(session *s, const char *method, slice body, error_info *err);

/* A list of objects whose "index" is a table's name. It expires at the next call. */
status session_table_names(json_object **out, session *s, error_info *err);

/* The body that would create the table again, as {"settings", "mappings"}; the caller puts *out. */
status session_table_body(json_object **out, session *s, const char *name, error_info *err);
