/* query/engine/table.h: one open table: its schema, its rows and its index. Writes are in write.h.
 *
 *     DIR/schema   DIR/rows/   DIR/index/   DIR/indexer/
 *
 * Invariant: a schema is on disk, and known to the indexer, before any row that needs it is written.
 * Ownership: reference-counted; get one from the engine. A table that is dropped meanwhile stays
 *            readable until its last release.
 * Threads:   safe from any thread.
 */
#pragma once
#include "indexer/indexer.h"
#include "query/engine/backends.h"
#include "query/engine/table_schema.h"
#include "query/search/search.h"

#define TABLE_ROWS_DIR "rows"
#define TABLE_INDEX_DIR "index"
#define TABLE_INDEXER_DIR "indexer"

#define TABLE_BLOCKED "cluster_block_exception" /* The error's type, for a write to what is read-only. */

enum { ENGINE_TABLES_MAX = 10000, TABLE_NAME_BYTES_MAX = 255 };

table *table_retain(table *t);
void table_release(table *t); /* Accepts NULL. */

/* These live as long as the table. */
const char *table_name(const table *t);
rows_store *table_store(const table *t);
indexer *table_indexer(const table *t);
bool table_in_hbase(const table *t);

/* The schema that it names is held until the arena's memory ends. */
status table_for_search(search_table *out, table *t, arena *memory, error_info *err);

/* The stored keys that an `_id` can have, in `memory`: one for each bucket if the salt's hash is unknown, and else one.
 * STATUS_INVALID if no row can have that id. */
status table_keys_of_id(slice **keys, size_t *count, arena *memory, const schema *s, slice id, error_info *err);

/* The row with this `_id`, key included, in `memory`. `s` is from table_schema, and `read` may be
 * NULL. STATUS_NOT_FOUND, with no message, if it is absent or no row can have that id. */
status table_get(row *out, table *t, const schema *s, slice id, const rows_read *read, arena *memory, error_info *err);
/* The same in one call to the store. `read` is not NULL, and an absent row has `seq` 0. */
status table_get_many(row *out, table *t, const schema *s, const slice *ids, size_t count, const rows_read *read,
                      arena *memory, error_info *err);

status table_check_writable(table *t, error_info *err);
status table_check_lease(const table *t, error_info *err); /* Fails once another process has taken the table over. */
status table_refuse_read_only(error_info *err);            /* The error of a read-only engine. */

status table_put_mapping(table *t, json_object *mappings, error_info *err); /* `PUT /{table}/_mapping` */
/* `body` is {"settings"}, with only such as need no new index: `max_result_window`, `mapping` and `hbase`. */
status table_put_limits(table *t, json_object *body, error_info *err);

/* Flushes the store, and has the index commit it all if the index can be reached. */
status table_flush(table *t, const deadline *limit, error_info *err);
status table_compact(table *t, const deadline *limit, error_info *err); /* The store, then likewise the index. */

/* For the rest of query/engine. */

typedef struct table_options {
    env *env;
    engine_backends *backends;
    const char *name;
    const char *dir;
    const schema *create; /* The schema of a new table; NULL to open one. */
    /* It is to replace a table of the same name. A remote index goes by that name, so it then
     * waits for table_start_indexer. */
    bool staged;
    const rows_image *image; /* The rows that a new table starts with; may be NULL. */
    const uint8_t *store_id; /* Of a new table whose rows are in HBase; else NULL. */
} table_options;

status table_open(table **out, const table_options *options, error_info *err);
status table_start_indexer(table *t, error_info *err); /* It may be running already. */

/* Before a drop: removes what a table in HBase has there, and its lease. */
status table_withdraw(table *t, engine_backends *backends, error_info *err);

/* From now on writes fail with `why`. With `destroy`, the last release removes its index and its folder. */
void table_retire(table *t, const error_info *why, bool destroy);
status table_admit_merge(table *t, slice key, slice cells, error_info *err); /* See growth.h. */
