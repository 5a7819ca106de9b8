#include "store/lsm/state.h"

view *lsm_state_view(lsm_store *store, uint64_t *seq)
{
    pthread_mutex_lock(&store->mutex);
    view *v = lsm_view_retain(store->view);
    if (seq != NULL)
        *seq = store->seq;
    pthread_mutex_unlock(&store->mutex);
    return v;
}

view *lsm_state_view_at(lsm_store *store, rows_snapshot *snapshot, uint64_t *seq)
{
    if (snapshot == NULL)
        return lsm_state_view(store, seq);
    *seq = snapshot->seq;
    return lsm_view_retain(((lsm_snapshot *)snapshot)->view);
}

int64_t lsm_state_now_ms(lsm_store *store)
{
    const int64_t now_ms = store->folder.env->now_ms(store->folder.env);
    int64_t latest_ms = store->clock_ms;
    while (latest_ms < now_ms)
        if (atomic_compare_exchange_weak(&store->clock_ms, &latest_ms, now_ms))
            return now_ms;
    return latest_ms;
}

uint64_t lsm_state_charge(lsm_store *store, uint64_t bytes_before, uint64_t bytes_now)
{
    const uint64_t change = bytes_now - bytes_before; /* Wraps around if it is a fall, and so does the sum. */
    return atomic_fetch_add(&store->folder.shared->memtable_bytes, change) + change;
}

static void move_count(_Atomic uint64_t *total, uint64_t *count)
{
    if (*count > 0)
        atomic_fetch_add_explicit(total, *count, memory_order_relaxed);
    *count = 0;
}

void lsm_state_count(lsm_store *store, block_reader *reader)
{
    if (reader->once)
        return;
    move_count(&store->counters.blocks_read, &reader->blocks_read);
    move_count(&store->counters.cache_misses, &reader->cache_misses);
    move_count(&store->counters.bloom_passes, &reader->bloom_passes);
    move_count(&store->counters.bloom_skips, &reader->bloom_skips);
    move_count(&store->counters.bloom_false_positives, &reader->bloom_false_positives);
}

void lsm_state_notify(lsm_store *store)
{
    pthread_mutex_lock(&store->watch_mutex);
    if (store->notify != NULL)
        store->notify(store->notify_context);
    pthread_mutex_unlock(&store->watch_mutex);
}
