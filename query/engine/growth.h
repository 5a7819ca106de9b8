/* query/engine/growth.h: holds rows that grow by merges to ROW_BYTES_MAX.
 *
 * A merge does not read its row, and reading it every time would make filling a wide row quadratic. So rows are
 * sampled, about once for each MiB that is merged into them. One that turns out to be large is then watched: its
 * merges are counted against the room that it had left, and it is read again when that runs out.
 *
 * Merges that race each other, or that follow a restart, can still take a row a little past the limit.
 *
 * Threads: any.
 */
#pragma once
#include "store/rows.h"
#include <pthread.h>
#include <stdatomic.h>

enum { GROWTH_WATCHED_ROWS = 64 };

typedef struct watched_row {
    uint64_t key_hash;
    size_t room_bytes;
} watched_row;

/* Of one table. It starts zeroed, but for its lock. */
typedef struct row_growth {
    pthread_mutex_t lock;
    atomic_size_t count;
    watched_row rows[GROWTH_WATCHED_ROWS];
} row_growth;

/* Call it before merging `cells` into the row. STATUS_TOO_LARGE if that would take it past the limit. */
status row_growth_admit(row_growth *growth, rows_store *store, slice key, slice cells, error_info *err);
