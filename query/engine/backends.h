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

typedef struct engine_backends engine_backends;
struct engine_backends {
    status (*open_rows)(engine_backends *backends, rows_store **out, const table_place *place,
                        const rows_settings *settings, error_info *err);
    /* Makes the store that open_rows will then find. */
    status (*load_rows)(engine_backends *backends, const table_place *place, const rows_settings *settings,
                        const rows_image *image, error_info *err);
    /* Each reads what is kept in the folder, and changes nothing. The first is for rows that will not open. */
    status (*check_rows)(engine_backends *backends, const table_place *place, damage_report *found, error_info *err);
    status (*check_index)(engine_backends *backends, const table_place *place, damage_report *found, error_info *err);
    /* Does no network I/O. Whatever it sets, even on failure, the caller closes: the searcher first. */
    status (*open_index)(engine_backends *backends, index_writer **writer, searcher **reader, const table_place *place,
                         rows_store *store, error_info *err);
    void (*close)(engine_backends *backends);
};
