/* store/lsm/state.h: an open store, as the parts of the engine share it.
 *
 *     write.c ─► log and active memtable ─► flush.c ─► runs ─► compact.c       read.c, feed.c ◄─ views
 *
 * Locks, in the order that they are taken; `queue_mutex` and `watch_mutex` are held with no other:
 *
 *     compact_mutex, flush_mutex   one compaction and one flush at a time, whichever thread does it
 *     write_mutex                  the log and the active memtable; no write is under way but the holder's
 *     manifest_mutex               changing the layout
 *     mutex                        only ever held for a moment
 */
#pragma once
#include "store/lsm/timeline.h"
#include "store/lsm/view.h"
#include "store/lsm/wal.h"
#include "store/lsm/worker.h"

#define NO_FILE UINT64_MAX

typedef struct lsm_counters {
    _Atomic uint64_t flushes, compactions;
    _Atomic uint64_t blocks_read, cache_misses;
    _Atomic uint64_t bloom_passes, bloom_skips, bloom_false_positives;
} lsm_counters;

typedef struct lsm_store {
    rows_store base;
    lsm_folder folder;
    rows_settings settings;
    env_file *lock;
    lsm_counters counters;

    _Atomic uint64_t seq;           /* The last visible write. */
    _Atomic uint64_t full_seq;      /* Writes up to here should leave the active memtable. */
    _Atomic uint64_t frozen_seq;    /* Writes up to here have left it. */
    _Atomic uint64_t forgotten_seq; /* No follower wants changes up to here. */
    _Atomic uint64_t replacing_seq; /* The writes after it have all added new rows. */
    _Atomic uint64_t purge_seq;     /* Writes up to here should be merged into one run; 0 if none need be. */
    _Atomic uint64_t dead_passed;   /* Deleted, replaced and expired entries that scans passed since the last purge. */
    _Atomic int64_t clock_ms;
    _Atomic int64_t last_write_ms; /* On clock_elapsed_ms. */

    pthread_mutex_t mutex;
    view *view;
    timeline times;

    pthread_mutex_t queue_mutex;
    pthread_cond_t group_done;
    struct write_request *queue, **queue_end;
    bool has_leader;

    pthread_mutex_t write_mutex;
    memtable *active; /* The view's. */
    wal log;
    buffer record;
    buffer survivor; /* A column that the last removal left in its row. */
    int64_t marked_ms;

    pthread_mutex_t flush_mutex, compact_mutex, manifest_mutex;
    _Atomic uint64_t next_file;
    _Atomic uint64_t flush_first_file, compaction_first_file; /* Of the one under way, or NO_FILE. */
    uint64_t doubtful_below;   /* Files below may be in a manifest whose write failed, yet lasts. */
    atomic_uint interruptions; /* How many want a background compaction to give up. */
    worker flusher, compactor;

    pthread_mutex_t watch_mutex;
    void (*notify)(void *context);
    void *notify_context;

    char path[];
} lsm_store;

typedef struct lsm_snapshot {
    rows_snapshot base;
    atomic_uint references;
    view *view;
} lsm_snapshot;

static inline lsm_store *lsm_store_of(rows_store *store)
{
    return (lsm_store *)store;
}

/* The caller releases the view. If `seq` is not NULL, sets it to the last write that is visible there. */
view *lsm_state_view(lsm_store *store, uint64_t *seq);

/* The same for the snapshot, or for now if that is NULL. */
view *lsm_state_view_at(lsm_store *store, rows_snapshot *snapshot, uint64_t *seq);

int64_t lsm_state_now_ms(lsm_store *store);

/* Counts a change in the size of a memtable against the shared budget, and returns the new total. */
uint64_t lsm_state_charge(lsm_store *store, uint64_t bytes_before, uint64_t bytes_now);

/* Adds a reader's costs to the store's, and zeroes them. A long pass would drown the others' figures, and is
 * left out. */
void lsm_state_count(lsm_store *store, block_reader *reader);

void lsm_state_notify(lsm_store *store);
