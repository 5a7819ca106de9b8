#include "indexer/tailing/catch_up.h"
#include <inttypes.h>

/* A search applies this many writes itself, which spares it two thread switches. A longer tail is
 * left to the supervisor, whose work is not lost if the search gives up. */
enum { OWN_WRITES_MAX = 4096 };

static status unavailable(indexer *ix, bool failed, error_info *err)
{
    rows_store *store = ix->table.store;
    const rows_backlog backlog = store->ops->backlog(store, atomic_load(&ix->applied_seq));
    const int64_t lag_ms = backlog.oldest_ms != 0 ? store->ops->now_ms(store) - backlog.oldest_ms : 0;
    const char *cause = "it did not catch up within the timeout";
    if (failed || ix->trouble.code != STATUS_OK)
        cause = ix->trouble.message;
    else if (ix->paused)
        cause = "indexing is paused";
    else if (ix->attached && !core_is_ready(ix))
        cause = "it is being rebuilt";
    return error_set(err, STATUS_UNAVAILABLE,
                     "the index of [%s] is unavailable, %" PRIu64 " writes and %.1f s behind: %s", ix->table.name,
                     backlog.writes, lag_ms > 0 ? (double)lag_ms / 1000 : 0, cause);
}

static bool is_sound(indexer *ix)
{
    index_writer *w = ix->table.writer;
    error_info ignored;
    return core_is_ready(ix) && !generation_is_lost(w->ops->check(w, ix->live.generation, false, NULL, &ignored));
}

static bool may_lead(const indexer *ix, uint64_t own_writes_max)
{
    if (ix->turn_taken || ix->turn_seekers != 0 || ix->paused)
        return false;
    return !ix->attached || (ix->live.generation != NULL && core_lag(ix) <= own_writes_max);
}

/* Called with the lock held, which it gives up meanwhile. Fails only if the caller's own time is up. */
static status lead(indexer *ix, const deadline *limit, error_info *err)
{
    ix->turn_taken = true;
    pthread_mutex_unlock(&ix->lock);
    const live_request request = {.publish = true, .limit = limit};
    const status rc = ix->attached ? live_advance(ix, &request, err) : live_attach(ix, limit, err);
    const status expired = rc == STATUS_OK ? STATUS_OK : deadline_check(limit, err);
    if (expired == STATUS_OK && rc != STATUS_NOT_FOUND)
        core_note_attempt(ix, rc, err);
    pthread_mutex_lock(&ix->lock);
    ix->turn_taken = false;
    pthread_cond_broadcast(&ix->changed);
    return expired;
}

status catch_up_step(indexer *ix, uint64_t own_writes_max, const deadline *limit, error_info *err)
{
    if (may_lead(ix, own_writes_max))
        return lead(ix, limit, err);
    if (!ix->turn_taken && !ix->paused)
        core_ring(ix, BELL_PLEA);
    return core_wait(ix, limit, err);
}

status indexer_catch_up(indexer *ix, uint64_t seq, const deadline *limit, error_info *err)
{
    status rc = STATUS_OK;
    pthread_mutex_lock(&ix->lock);
    ix->searches++;
    ix->waiting_searches++;
    const uint64_t failed_before = ix->failed_attempts;
    while (rc == STATUS_OK && !(is_sound(ix) && (seq == 0 || core_shows(ix, seq))))
        rc = ix->failed_attempts != failed_before ? unavailable(ix, true, err)
                                                  : catch_up_step(ix, OWN_WRITES_MAX, limit, err);
    if (rc == STATUS_TIMEOUT)
        rc = unavailable(ix, false, err);
    ix->waiting_searches--;
    pthread_mutex_unlock(&ix->lock);
    return rc;
}

status catch_up_and_hold(indexer *ix, const live_request *request, error_info *err)
{
    for (;;) {
        status rc = indexer_catch_up(ix, 0, request->limit, err);
        if (rc == STATUS_OK)
            rc = core_take_turn(ix, request->limit, err);
        if (rc != STATUS_OK)
            return rc;
        rc = live_advance(ix, request, err);
        if (rc == STATUS_OK)
            return rc;
        core_end_turn(ix);
        if (rc != STATUS_NOT_FOUND)
            return rc;
    }
}

status catch_up_resend(indexer *ix, const slice *keys, size_t count, const deadline *limit, error_info *err)
{
    const live_request request = {
        .keys = keys,
        .key_count = count,
        .publish = true,
        .commit = true,
        .parallel = limit == NULL || limit->abandoned == NULL,
        .limit = limit,
    };
    const status rc = catch_up_and_hold(ix, &request, err);
    if (rc == STATUS_OK)
        core_end_turn(ix);
    return rc;
}

status indexer_sync(indexer *ix, const deadline *limit, error_info *err)
{
    const status rc = indexer_catch_up(ix, ix->table.store->ops->seq(ix->table.store), limit, err);
    return rc == STATUS_OK ? catch_up_resend(ix, NULL, 0, limit, err) : rc;
}

status indexer_retry_failures(indexer *ix, const deadline *limit, error_info *err)
{
    arena memory = {0};
    index_failure *failures;
    size_t count = 0;
    status rc = indexer_list_failures(&failures, &count, &memory, ix, SLICE_EMPTY, FAILURES_MAX, err);
    slice *keys = arena_array(&memory, slice, count + 1);
    if (rc == STATUS_OK && keys == NULL)
        rc = error_no_memory(err);
    for (size_t i = 0; rc == STATUS_OK && i < count; i++)
        keys[i] = failures[i].key;
    if (rc == STATUS_OK && count != 0)
        rc = catch_up_resend(ix, keys, count, limit, err);
    arena_free(&memory);
    return rc;
}

status indexer_list_failures(index_failure **out, size_t *count, arena *memory, indexer *ix, slice after,
                             size_t count_max, error_info *err)
{
    if (core_only_reads(ix) && indexer_failed_rows(ix) > 0)
        return error_set(err, STATUS_INVALID, "only the process that indexes [%s] can list its refused rows",
                         ix->table.name);
    return failures_list(out, count, memory, ix->live.failures, after, count_max, err);
}

uint64_t indexer_failed_rows(indexer *ix)
{
    index_lease *lease = ix->table.writer->lease;
    return core_only_reads(ix) ? lease->progress(lease).failed_rows : failures_count(ix->live.failures);
}

/* A full merge is long, and searches need the turn meanwhile, so a local one runs without it. */
status indexer_compact(indexer *ix, const deadline *limit, error_info *err)
{
    index_writer *w = ix->table.writer;
    status rc = indexer_sync(ix, limit, err);
    if (rc == STATUS_OK)
        rc = core_take_turn(ix, limit, err);
    if (rc != STATUS_OK)
        return rc;
    index_generation *g = ix->live.generation;
    if (g == NULL || w->remote) {
        rc = g != NULL ? live_note(ix, w->ops->tidy(w, g, true, limit, err), err) : STATUS_OK;
        core_end_turn(ix);
    } else {
        pthread_rwlock_rdlock(&ix->keeping_open);
        core_end_turn(ix);
        rc = w->ops->tidy(w, g, true, limit, err);
        pthread_rwlock_unlock(&ix->keeping_open);
    }
    /* One that is lost is rebuilt, which leaves nothing to merge. */
    return generation_is_lost(rc) ? indexer_sync(ix, limit, err) : rc;
}
