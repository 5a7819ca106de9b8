/* store/lsm/merger.h: walks the keys of several layers in order, in either direction, each key once.
 *
 * Ownership: borrows the layers, the reader and the keys of the range.
 * Threads:   one at a time.
 */
#pragma once
#include "store/lsm/assembly.h"
#include "store/lsm/file_cursor.h"
#include "store/lsm/view.h"

/* A run, or one link of a memtable's order. */
typedef struct merger_source {
    slice key;
    const fragment *value;

    const memtable_order *order;
    const run *run;
    size_t position; /* Of the row in the order, or of the file in the run. */
    file_cursor cursor;
} merger_source;

/* A zeroed merger may be closed. */
typedef struct merger {
    /* The sources that have more, by key and then newest first. The first `tied` are at the current key. */
    merger_source **live;
    size_t live_count;
    size_t tied;

    /* Private. */
    traversal pass;
    blooms_query query;
    uint64_t seq;
    block_reader *reader;
    memtable_order *orders[2];
    merger_source *sources; /* Newest first. */
    size_t source_count;
} merger;

/* It is empty until lsm_merger_seek. */
status lsm_merger_open(merger *m, layers where, bool reverse, block_reader *reader, error_info *err);
void lsm_merger_close(merger *m);

/* Goes to just before the range. A zeroed query asks no bloom. */
status lsm_merger_seek(merger *m, key_range range, const blooms_query *query, error_info *err);

/* STATUS_DONE at the end of the range. The key and its fragments expire at the next move. */
status lsm_merger_next(merger *m, error_info *err);

static inline slice lsm_merger_key(const merger *m)
{
    return m->live[0]->key;
}

static inline const fragment *lsm_merger_newest(const merger *m)
{
    return m->live[0]->value;
}

/* Gathers the fragments of the current key. */
status lsm_merger_gather(merger *m, assembly *a, error_info *err);

/* Passes whole blocks that follow the current key, if all their keys are sure to be live rows, up to `limit`
 * rows. Returns how many. Only lsm_merger_next or lsm_merger_seek may follow. */
uint64_t lsm_merger_pass_blocks(merger *m, expiry e, uint64_t limit);
