/* query/engine/backup.h: tables into an archive (see archive.h), and back.
 *
 * A backup holds rows and schemas, and nothing of the index, the backends or the store's id. So a restored
 * table builds an index of its own, and cannot write into the one that the original has.
 *
 * Threads: any.
 */
#pragma once
#include "query/engine/engine.h"

/* The archive is appended to `out`, and `written` is called often, to take it away. */
typedef struct backup_sink {
    buffer *out;
    status (*written)(void *context, error_info *err);
    void *context;
} backup_sink;

/* Every table is as it was when the call began. Writes go on meanwhile. `limit` may be NULL. */
status backup_write(const backup_sink *sink, table *const *tables, size_t count, const deadline *limit,
                    error_info *err);

typedef struct backup_entry {
    const char *name;
    uint64_t rows;
} backup_entry;

/* In an arena. */
typedef struct backup_listing {
    backup_entry *items;
    size_t count, capacity;
} backup_listing;

void backup_add_listing(buffer *out, const backup_listing *listing); /* As {"tables": {NAME: {"rows"}}}. */

/* Reads and checks the whole archive. */
status backup_list(backup_listing *out, arena *memory, env_file *archive, error_info *err);

typedef struct restore_options {
    const char *const *names; /* The tables to restore; all, if there are none. */
    size_t name_count;
    bool replace;          /* Otherwise a table that exists is STATUS_CONFLICT. */
    const deadline *limit; /* May be NULL. */
} restore_options;

/* No table changes until all are loaded; then each takes its name at once. Lists those restored. */
status backup_restore(backup_listing *out, arena *memory, engine *eng, env_file *archive,
                      const restore_options *options, error_info *err);
