#include "indexer/supervisor/outside.h"
#include "indexer/jobs/verify.h"
#include "indexer/tailing/poll.h"
#include "store/base/log.h"
#include "store/base/pace.h"

/* Late enough that a short command never starts a round. */
enum { LOOK_EVERY_MS = 1000, RETRY_AFTER_MS = 5000 };

/* The predecessor's journal is out of reach. Polling from where its index stood finds its last puts, and a round of
 * the verify, begun at once, its last deletes. */
static void inherit(indexer_state *state, const index_progress *left, int64_t now_ms)
{
    rebuild_state_clear(&state->rebuild);
    state->live = left->generation;
    state->live_epoch = left->epoch;
    state->live_checkpoint = 0;
    if (state->next_generation <= left->generation)
        state->next_generation = left->generation + 1;
    state->polled_ms = left->polled_ms;
    state->verified_ms = left->verified_ms;
    state->round_began_ms = now_ms;
    buffer_clear(&state->round_last_key);
}

status outside_prepare(indexer *ix, error_info *err)
{
    if (ix->table.store->shared == NULL || core_only_reads(ix))
        return STATUS_OK;
    index_lease *lease = ix->table.writer->lease;
    const index_progress left = lease != NULL ? lease->progress(lease) : (index_progress){0};
    const int64_t now_ms = ix->table.env->now_ms(ix->table.env);
    const bool inherits = lease != NULL && lease->role == LEASE_INHERITED;
    if (inherits)
        inherit(&ix->state, &left, now_ms);
    const bool is_first = ix->state.polled_ms == 0; /* A rebuild then reads all that is older. */
    if (is_first)
        ix->state.polled_ms = now_ms;
    ix->outside.indexed_ms = left.polled_ms != 0 ? left.polled_ms : ix->state.polled_ms;
    return inherits || is_first ? core_save_state(ix, err) : STATUS_OK;
}

/* With the lock held. A rebuild does all that a round would. */
static bool is_round_due(const indexer *ix, int64_t ended_ms)
{
    const int64_t last_ms = ended_ms > ix->state.verified_ms ? ended_ms : ix->state.verified_ms;
    const int64_t rested_ms = ix->table.env->now_ms(ix->table.env) - last_ms;
    return core_is_ready(ix) && !ix->paused && job_running(ix, true) == NULL &&
           (ix->state.round_began_ms != 0 || rested_ms >= ix->schema->hbase.verify_every_ms || rested_ms < 0);
}

static void *verifier_main(void *context)
{
    indexer *ix = context;
    error_info *trouble = &ix->outside.verify_trouble;
    pace_give_way();
    pthread_mutex_lock(&ix->lock);
    for (int64_t ended_ms = 0, look_ms = clock_elapsed_ms() + LOOK_EVERY_MS; !atomic_load(&ix->closing);) {
        if (clock_wait_until(&ix->outside.woken, &ix->lock, look_ms))
            continue;
        look_ms = clock_elapsed_ms() + LOOK_EVERY_MS;
        if (!is_round_due(ix, ended_ms))
            continue;
        pthread_mutex_unlock(&ix->lock);
        error_info err;
        const status rc = verify_run_round(ix, &err);
        pthread_mutex_lock(&ix->lock);
        if (rc != STATUS_OK && trouble->code == STATUS_OK && !ix->outside.drop_expected && !atomic_load(&ix->closing))
            log_write(LOG_INFO, "the background verify of [%s] is held up: %s", ix->table.name, err.message);
        *trouble = rc != STATUS_OK ? err : (error_info){0};
        ended_ms = ix->table.env->now_ms(ix->table.env);
        look_ms = clock_elapsed_ms() + (rc != STATUS_OK ? RETRY_AFTER_MS : LOOK_EVERY_MS);
    }
    pthread_mutex_unlock(&ix->lock);
    return NULL;
}

status outside_start(indexer *ix, error_info *err)
{
    void *(*const mains[])(void *) = {poll_main, verifier_main};
    outside_changes *outside = &ix->outside;
    for (; ix->table.store->shared != NULL && outside->thread_count < COUNT_OF(mains); outside->thread_count++) {
        const size_t next = outside->thread_count;
        const int failure = pthread_create(&outside->threads[next], NULL, mains[next], ix);
        if (failure != 0)
            return error_from_errno(err, failure, "starting to follow others' writes to [%s]", ix->table.name);
    }
    return STATUS_OK;
}

void outside_follow_settings(indexer *ix)
{
    if (ix->outside.round != NULL)
        atomic_store(&ix->outside.round->rows_per_second, ix->schema->hbase.verify_rows_per_second);
    pthread_cond_broadcast(&ix->outside.woken);
}

void indexer_expect_drop(indexer *ix, bool expected)
{
    pthread_mutex_lock(&ix->lock);
    ix->outside.drop_expected = expected;
    pthread_mutex_unlock(&ix->lock);
}

void outside_join(indexer *ix)
{
    pthread_mutex_lock(&ix->lock);
    pthread_cond_broadcast(&ix->outside.woken);
    pthread_mutex_unlock(&ix->lock);
    while (ix->outside.thread_count > 0)
        pthread_join(ix->outside.threads[--ix->outside.thread_count], NULL);
}

/* Of a process that leaves indexing to another. */
static status await_holder(indexer *ix, const deadline *limit, error_info *err)
{
    index_lease *lease = ix->table.writer->lease;
    status rc = STATUS_OK;
    pthread_mutex_lock(&ix->lock);
    for (index_progress made; rc == STATUS_OK; rc = core_wait(ix, limit, err)) {
        made = lease->progress(lease);
        if (made.generation != 0 && made.epoch == ix->schema->epoch)
            break;
    }
    pthread_mutex_unlock(&ix->lock);
    if (rc != STATUS_TIMEOUT)
        return rc;
    return error_set(err, STATUS_UNAVAILABLE,
                     "the index of [%s] is unavailable: the process that indexes it has not built it yet",
                     ix->table.name);
}

status indexer_prepare_search(indexer *ix, uint64_t seq, bool eventual, const deadline *limit, error_info *err)
{
    if (core_only_reads(ix))
        return await_holder(ix, limit, err);
    if (eventual)
        return indexer_catch_up(ix, 0, limit, err);
    indexer_expect_searches(ix);
    const status rc = ix->table.store->shared != NULL ? poll_await(&seq, ix, false, limit, err) : STATUS_OK;
    return rc == STATUS_OK ? indexer_catch_up(ix, seq, limit, err) : rc;
}
