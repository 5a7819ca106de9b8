/* query/engine/backends.h: what an engine is handed, so that it never knows who keeps its rows and its index. */
#pragma once
#include "indexer/writer.h"
#include "query/searcher.h"
#include "store/base/env.h"

typedef struct table_place {
    env *env;
    const char *name; /* The table's; it outlives what is opened. */
    const char *dir;  /* A folder for this backend alone, which may not exist yet; borrowed for the call. */
} table_place;

/* What a store needs of its table. The schema, and all that the settings point to, outlive the store. */
typedef struct rows_owner {
    const schema *first_schema;
    rows_settings settings;
    bool is_staged;                                 /* Its rows are then embedded, whatever the schema says. */
    const uint8_t *id;                              /* For a new store of remote rows; else NULL. */
    const schema *(*current_schema)(void *context); /* Retained. */
    void *context;
} rows_owner;

/* A table that some process has made known to all that have the same backends. */
typedef struct shared_table {
    const char *name;
    slice schema;      /* As schema_save writes it. */
    const uint8_t *id; /* Of its store. */
} shared_table;

typedef struct engine_backends engine_backends;
struct engine_backends {
    bool has_remote_rows; /* Those of new tables are kept elsewhere. */
    bool read_only;

    status (*open_rows)(engine_backends *backends, rows_store **out, const table_place *place, const rows_owner *owner,
                        error_info *err);
    /* Makes the store that open_rows will then find. */
    status (*load_rows)(engine_backends *backends, const table_place *place, const rows_settings *settings,
                        const rows_image *image, error_info *err);
    /* Each reads what is kept in the folder, and changes nothing. The first is for rows that will not open. */
    status (*check_rows)(engine_backends *backends, const table_place *place, damage_report *found, error_info *err);
    status (*check_index)(engine_backends *backends, const table_place *place, damage_report *found, error_info *err);
    /* It may wait for a lease, but works while the index is down. Whatever it sets, even on failure, the caller
     * closes: the searcher first. */
    status (*open_index)(engine_backends *backends, index_writer **writer, searcher **reader, const table_place *place,
                         const schema *s, rows_store *store, error_info *err);

    /* For a schema that names a table in HBase. The first makes that table, and then sets *made, or finds that it
     * fits; it appends what the user should know, as a JSON object. The second removes it if it was made for
     * this store. */
    status (*provide_remote_rows)(engine_backends *backends, buffer *report, bool *made, const schema *s,
                                  const uint8_t *store_id, error_info *err);
    status (*drop_remote_rows)(engine_backends *backends, const schema *s, const uint8_t *store_id, error_info *err);
    /* All of them, in `memory`. NULL if these backends share none. */
    status (*list_shared)(engine_backends *backends, shared_table **out, size_t *count, arena *memory, error_info *err);

    void (*close)(engine_backends *backends);
};
