/* indexer/tailing/admission.c: when a write's reply may leave, and so what a search has to wait for.
 *
 * A search must see the writes that were acknowledged, and no more. So while a table is being searched, a
 * bulk is held: its writer has it indexed before replying, and searches meanwhile aim at `owed_seq`,
 * which leaves it out. A table that nobody searches is indexed in larger batches behind the load, which is
 * cheaper. A few rows are never held: the search that needs them applies them in less time than that would add.
 *
 * Invariant: while a write is held, `owed_seq` covers every write that was acknowledged or shown by a get or a search.
 */
#include "indexer/tailing/catch_up.h"

enum {
    BATCH_WRITES = 24576, /* Enough for a segment of a useful size; fewer wait for the supervisor's next tick. */
    LAG_WRITES_MAX = 2 * BATCH_WRITES,
    SEARCHED_FOR_MS = 10000,
    WAIT_MS_MAX = 1000,
};

void indexer_expect_searches(indexer *ix)
{
    atomic_store_explicit(&ix->searched_until_ms, clock_elapsed_ms() + SEARCHED_FOR_MS, memory_order_relaxed);
}

void indexer_note_seen(indexer *ix, uint64_t seq)
{
    uint_fast64_t owed = atomic_load(&ix->owed_seq);
    while (owed < seq && !atomic_compare_exchange_weak(&ix->owed_seq, &owed, seq))
        continue;
}

uint64_t indexer_search_target(indexer *ix)
{
    /* In this order: a write that `seq` includes is counted as held before it is made. */
    const uint64_t seq = ix->table.store->ops->seq(ix->table.store);
    return atomic_load(&ix->held_writers) != 0 ? atomic_load(&ix->owed_seq) : seq;
}

/* With `lock` held. A writer never waits for an index that is remote, or cannot be expected to move. */
static bool is_worth_waiting_for(const indexer *ix)
{
    return !ix->table.writer->remote && core_is_ready(ix) && !ix->paused && ix->trouble.code == STATUS_OK;
}

bool indexer_hold_writes(indexer *ix, size_t count)
{
    /* A store that others write to has no earlier state to show meanwhile. */
    if (count < INDEXER_BULK_WRITES || ix->table.store->shared != NULL ||
        clock_elapsed_ms() >= atomic_load(&ix->searched_until_ms))
        return false;
    pthread_mutex_lock(&ix->lock);
    const bool held = is_worth_waiting_for(ix);
    /* For what reached the store by another way than a writer's, or before it was opened. */
    if (held && atomic_load(&ix->held_writers) == 0)
        indexer_note_seen(ix, ix->table.store->ops->seq(ix->table.store));
    if (held)
        atomic_fetch_add(&ix->held_writers, 1);
    pthread_mutex_unlock(&ix->lock);
    return held;
}

/* An index that falls ever further behind a load gains it nothing: searches wait, its snapshots keep flushed
 * memtables in memory, and it must decompress rows that it could have read from there. */
static void let_index_gain(indexer *ix)
{
    const deadline limit = {.at_ms = clock_elapsed_ms() + WAIT_MS_MAX};
    error_info ignored;
    pthread_mutex_lock(&ix->lock);
    while (is_worth_waiting_for(ix) && core_lag(ix) >= LAG_WRITES_MAX && core_wait(ix, &limit, &ignored) == STATUS_OK)
        continue;
    pthread_mutex_unlock(&ix->lock);
}

void indexer_notice_writes(indexer *ix, size_t count)
{
    const uint64_t lag = core_lag(ix);
    if (lag >= BATCH_WRITES && (atomic_load_explicit(&ix->bell.reasons, memory_order_relaxed) & BELL_WORK) == 0)
        core_ring(ix, BELL_WORK);
    if (lag >= LAG_WRITES_MAX && count >= INDEXER_BULK_WRITES)
        let_index_gain(ix);
}

/* A pass that the writer leads is not cut short, or it would all be done again. */
static void await_visible(indexer *ix, uint64_t seq)
{
    const int64_t until_ms = clock_elapsed_ms() + WAIT_MS_MAX;
    error_info ignored;
    pthread_mutex_lock(&ix->lock);
    while (is_worth_waiting_for(ix) && !core_shows(ix, seq) && clock_elapsed_ms() < until_ms &&
           catch_up_step(ix, BATCH_WRITES, &ix->until_closing, &ignored) == STATUS_OK)
        continue;
    pthread_mutex_unlock(&ix->lock);
}

void indexer_acknowledge(indexer *ix, bool held)
{
    /* Not just the caller's own writes: a no-op or a conflict vouches for another's. */
    const uint64_t seq = ix->table.store->ops->seq(ix->table.store);
    if (held)
        await_visible(ix, seq);
    indexer_note_seen(ix, seq);
    if (held)
        atomic_fetch_sub(&ix->held_writers, 1);
}
