#include "store/lsm/lsm.h"
#include "store/base/clock.h"
#include "store/base/log.h"
#include "store/lsm/check.h"
#include "store/lsm/compact.h"
#include "store/lsm/feed.h"
#include "store/lsm/flush.h"
#include "store/lsm/read.h"
#include "store/lsm/recover.h"
#include "store/lsm/write.h"
#include <stdlib.h>

enum {
    DEFAULT_CACHE_BYTES = 64 << 20,
    DEFAULT_MEMTABLE_BYTES = 128 << 20,
    DEFAULT_CHANGE_LOG_BYTES = 1 << 30,
    DEFAULT_IDLE_FLUSH_MS = 5000,
    CLOSING_FLUSH_BYTES = 1 << 20, /* A log this long is flushed at close, or every open would spend time on it. */
};

status lsm_shared_create(lsm_shared **out, const lsm_options *options, error_info *err)
{
    *out = NULL;
    const lsm_options chosen = {
        .cache_bytes = options->cache_bytes ? options->cache_bytes : DEFAULT_CACHE_BYTES,
        .memtable_bytes = options->memtable_bytes ? options->memtable_bytes : DEFAULT_MEMTABLE_BYTES,
        .change_log_bytes = options->change_log_bytes ? options->change_log_bytes : DEFAULT_CHANGE_LOG_BYTES,
        .idle_flush_ms = options->idle_flush_ms ? options->idle_flush_ms : DEFAULT_IDLE_FLUSH_MS,
        .no_sync = options->no_sync,
    };
    lsm_shared *shared = malloc(sizeof *shared);
    block_cache *cache = block_cache_create(chosen.cache_bytes);
    if (shared == NULL || cache == NULL) {
        free(shared);
        block_cache_free(cache);
        return error_no_memory(err);
    }
    *shared = (lsm_shared){.options = chosen, .cache = cache, .decompressors.mutex = PTHREAD_MUTEX_INITIALIZER};
    *out = shared;
    return STATUS_OK;
}

void lsm_shared_free(lsm_shared *shared)
{
    if (shared == NULL)
        return;
    decompressor_pool_free(&shared->decompressors);
    block_cache_free(shared->cache);
    free(shared);
}

static uint64_t store_seq(rows_store *base)
{
    return lsm_store_of(base)->seq;
}

static int64_t store_now_ms(rows_store *base)
{
    return lsm_state_now_ms(lsm_store_of(base));
}

static void store_watch(rows_store *base, void (*notify)(void *context), void *context)
{
    lsm_store *store = lsm_store_of(base);
    pthread_mutex_lock(&store->watch_mutex);
    store->notify = notify;
    store->notify_context = context;
    pthread_mutex_unlock(&store->watch_mutex);
}

static status store_flush(rows_store *base, error_info *err)
{
    return lsm_flush_through(lsm_store_of(base), store_seq(base), err);
}

static status store_compact(rows_store *base, error_info *err)
{
    const status rc = store_flush(base, err);
    return rc != STATUS_OK ? rc : lsm_compact_all(lsm_store_of(base), err);
}

static uint64_t unflushed_bytes(const view *v)
{
    return memtable_bytes(v->active) + (v->frozen != NULL ? memtable_bytes(v->frozen) : 0);
}

static rows_stats store_stats(rows_store *base)
{
    lsm_store *store = lsm_store_of(base);
    const lsm_counters *counters = &store->counters;
    rows_stats stats = {.flushes = counters->flushes,
                        .compactions = counters->compactions,
                        .blocks_read = counters->blocks_read,
                        .cache_misses = counters->cache_misses,

                        .bloom_skips = counters->bloom_skips,
                        .bloom_false_positives = counters->bloom_false_positives};
    stats.bloom_checks = stats.bloom_skips + counters->bloom_passes;
    view *v = lsm_state_view(store, &stats.seq);
    const layout *l = v->layout;
    stats.flushed_seq = l->flushed_seq;
    stats.memtable_bytes = unflushed_bytes(v);
    for (size_t i = 0; i < l->rows.count; i++) {
        stats.files += l->rows.items[i]->file_count;
        stats.file_bytes += l->rows.items[i]->stored_bytes;
    }
    for (size_t i = 0; i < l->changes.count; i++)
        stats.change_log_bytes += l->changes.items[i]->stored_bytes;
    lsm_view_release(v);
    return stats;
}

static void free_store(lsm_store *store)
{
    if (store->view != NULL)
        lsm_state_charge(store, unflushed_bytes(store->view), 0);
    lsm_view_release(store->view);
    buffer_free(&store->record);
    buffer_free(&store->survivor);
    env_file_close(store->lock);
    free(store);
}

/* What a table that only short commands ever open would otherwise never get done. */
static status tidy_up(lsm_store *store, error_info *err)
{
    const bool long_log = memtable_bytes(store->active) >= CLOSING_FLUSH_BYTES || store->full_seq > store->frozen_seq;
    status rc = lsm_flush_through(store, long_log ? store->seq : store->frozen_seq, err);
    if (rc == STATUS_OK && store->counters.flushes > 0)
        rc = lsm_compact_for_closing(store, err);
    return rc != STATUS_OK ? rc : lsm_flush_drop_forgotten(store, err);
}

static void store_close(rows_store *base)
{
    lsm_store *store = lsm_store_of(base);
    store->interruptions++;
    lsm_worker_stop(&store->compactor);
    lsm_worker_stop(&store->flusher);
    error_info err;
    if (tidy_up(store, &err) != STATUS_OK)
        log_write(LOG_WARN, "closing %s, whose rows are safe: %s", store->path, err.message);
    wal_close(&store->log, true);
    free_store(store);
}

static const rows_ops OPS = {
    .get = lsm_get,
    .get_many = lsm_get_many,
    .scan = lsm_scan,
    .write = lsm_write,
    .advance = lsm_advance,
    .snapshot = lsm_take_snapshot,
    .retain = lsm_retain_snapshot,
    .release = lsm_release_snapshot,
    .seq = store_seq,
    .now_ms = store_now_ms,
    .changes = lsm_changes,
    .forget_changes = lsm_forget_changes,
    .backlog = lsm_backlog,
    .watch = store_watch,
    .flush = store_flush,
    .compact = store_compact,
    .check = lsm_check,
    .stats = store_stats,
    .close = store_close,
};

status lsm_open(rows_store **out, lsm_shared *shared, env *e, const char *dir, const rows_settings *settings,
                error_info *err)
{
    *out = NULL;
    const size_t path_bytes = strlen(dir) + 1;
    lsm_store *store = malloc(sizeof *store + path_bytes);
    if (store == NULL)
        return error_no_memory(err);
    *store = (lsm_store){.base.ops = &OPS,
                         .folder = {e, store->path, shared},
                         .settings = *settings,
                         .last_write_ms = clock_elapsed_ms(),
                         .mutex = PTHREAD_MUTEX_INITIALIZER,
                         .queue_mutex = PTHREAD_MUTEX_INITIALIZER,
                         .group_done = PTHREAD_COND_INITIALIZER,
                         .queue_end = &store->queue,
                         .write_mutex = PTHREAD_MUTEX_INITIALIZER,
                         .flush_mutex = PTHREAD_MUTEX_INITIALIZER,
                         .compact_mutex = PTHREAD_MUTEX_INITIALIZER,
                         .manifest_mutex = PTHREAD_MUTEX_INITIALIZER,
                         .flush_first_file = NO_FILE,
                         .compaction_first_file = NO_FILE,
                         .watch_mutex = PTHREAD_MUTEX_INITIALIZER};
    memcpy(store->path, dir, path_bytes);
    lsm_worker_init(&store->flusher, "a flush", lsm_flush_in_background, store);
    lsm_worker_init(&store->compactor, "a compaction", lsm_compact_in_background, store);

    const status rc = lsm_recover_store(store, err);
    if (rc != STATUS_OK) {
        free_store(store);
        return rc;
    }
    if (store->seq > store->frozen_seq && shared->options.idle_flush_ms > 0)
        lsm_worker_kick(&store->flusher);
    if (lsm_compact_is_due(store))
        lsm_worker_kick(&store->compactor);
    *out = &store->base;
    return STATUS_OK;
}
