#include "indexer/tailing/core.h"
#include "store/base/log.h"

enum { WAIT_STEP_MS = 50, BACK_OFF_FIRST_MS = 100, BACK_OFF_DOUBLINGS_MAX = 5 };

void core_ring(indexer *ix, bell_reason reason)
{
    pthread_mutex_lock(&ix->bell.lock);
    atomic_fetch_or(&ix->bell.reasons, reason);
    ix->bell.pleas += reason == BELL_PLEA;
    pthread_cond_broadcast(&ix->bell.rung);
    pthread_mutex_unlock(&ix->bell.lock);
}

unsigned core_await_bell(indexer *ix, unsigned reasons, int64_t until_ms)
{
    pthread_mutex_lock(&ix->bell.lock);
    while ((atomic_load(&ix->bell.reasons) & reasons) == 0 &&
           clock_wait_until(&ix->bell.rung, &ix->bell.lock, until_ms))
        continue;
    const unsigned rung = atomic_fetch_and(&ix->bell.reasons, ~reasons) & reasons;
    pthread_mutex_unlock(&ix->bell.lock);
    return rung;
}

void core_back_off(indexer *ix, uint32_t failures, const deadline *limit)
{
    const uint32_t doublings = failures < BACK_OFF_DOUBLINGS_MAX ? failures : BACK_OFF_DOUBLINGS_MAX;
    const int64_t span_ms = (int64_t)BACK_OFF_FIRST_MS << doublings;
    /* The clock's low digits are jitter enough to keep the tables of one server out of step. */
    const int64_t until_ms = clock_elapsed_ms() + span_ms / 2 + clock_elapsed_ns() % (span_ms / 2);
    error_info ignored;
    pthread_mutex_lock(&ix->bell.lock);
    const uint64_t pleas = ix->bell.pleas;
    while (ix->bell.pleas == pleas && deadline_check(limit, &ignored) == STATUS_OK &&
           clock_wait_until(&ix->bell.rung, &ix->bell.lock, until_ms))
        continue;
    pthread_mutex_unlock(&ix->bell.lock);
}

status core_wait(indexer *ix, const deadline *limit, error_info *err)
{
    const status rc = deadline_check(limit, err);
    int64_t until_ms = clock_elapsed_ms() + WAIT_STEP_MS;
    if (limit != NULL && limit->at_ms != 0 && limit->at_ms < until_ms)
        until_ms = limit->at_ms;
    if (rc == STATUS_OK)
        clock_wait_until(&ix->changed, &ix->lock, until_ms);
    return rc;
}

status core_take_turn(indexer *ix, const deadline *limit, error_info *err)
{
    status rc = STATUS_OK;
    pthread_mutex_lock(&ix->lock);
    ix->turn_seekers++;
    while (rc == STATUS_OK && (ix->turn_taken || ix->paused))
        rc = core_wait(ix, limit, err);
    ix->turn_seekers--;
    if (rc == STATUS_OK)
        ix->turn_taken = true;
    pthread_mutex_unlock(&ix->lock);
    return rc;
}

void core_end_turn(indexer *ix)
{
    pthread_mutex_lock(&ix->lock);
    ix->turn_taken = false;
    pthread_cond_broadcast(&ix->changed);
    pthread_mutex_unlock(&ix->lock);
}

const schema *core_schema(indexer *ix)
{
    pthread_mutex_lock(&ix->lock);
    const schema *s = schema_retain(ix->schema);
    pthread_mutex_unlock(&ix->lock);
    return s;
}

bool core_is_ready(const indexer *ix)
{
    return ix->live.generation != NULL && ix->live.generation->stamp.epoch == ix->schema->epoch;
}

bool core_shows(const indexer *ix, uint64_t seq)
{
    return ix->visible_whole && ix->visible_seq >= seq;
}

uint64_t core_lag(const indexer *ix)
{
    const uint64_t applied_seq = atomic_load(&ix->applied_seq);
    const uint64_t seq = ix->table.store->ops->seq(ix->table.store);
    return seq > applied_seq ? seq - applied_seq : 0;
}

void core_note_attempt(indexer *ix, status rc, const error_info *err)
{
    if (rc == STATUS_CANCELLED)
        return;
    pthread_mutex_lock(&ix->lock);
    const bool was_well = ix->trouble.code == STATUS_OK;
    if (rc != STATUS_OK) {
        ix->trouble = *err;
        ix->failed_attempts++;
        pthread_cond_broadcast(&ix->changed);
    }
    ix->trouble.code = rc;
    pthread_mutex_unlock(&ix->lock);
    if (was_well && rc != STATUS_OK)
        log_write(LOG_WARN, "indexing of [%s] is held up, and will be tried again: %s", ix->table.name, err->message);
    else if (!was_well && rc == STATUS_OK)
        log_write(LOG_INFO, "indexing of [%s] goes on", ix->table.name);
}

bool core_only_reads(const indexer *ix)
{
    const index_lease *lease = ix->table.writer->lease;
    return lease != NULL && lease->role == LEASE_READER;
}

index_progress core_progress(const indexer *ix)
{
    index_lease *lease = ix->table.writer->lease;
    const indexer_state *state = &ix->state;
    if (core_only_reads(ix))
        return lease->progress(lease);
    return (index_progress){state->live, state->live_epoch, ix->outside.indexed_ms, state->verified_ms,
                            failures_count(ix->live.failures)};
}

void core_report(indexer *ix)
{
    index_lease *lease = ix->table.writer->lease;
    const index_progress made = core_progress(ix);
    if (lease != NULL)
        lease->report(lease, &made);
}

void core_note_verified(indexer *ix, int64_t as_of_ms)
{
    pthread_mutex_lock(&ix->lock);
    if (ix->table.store->shared != NULL && as_of_ms > ix->state.verified_ms)
        ix->state.verified_ms = as_of_ms;
    pthread_mutex_unlock(&ix->lock);
}

status core_save_state(indexer *ix, error_info *err)
{
    buffer encoded = {0};
    pthread_mutex_lock(&ix->saving);
    pthread_mutex_lock(&ix->lock);
    const indexer_state *state = &ix->state;
    indexer_state_encode(&encoded, state);
    core_report(ix);
    uint64_t passed = state->live != 0 ? state->live_checkpoint : state->rebuild.checkpoint;
    if (state->rebuild.generation != 0 && state->rebuild.checkpoint < passed)
        passed = state->rebuild.checkpoint;
    pthread_mutex_unlock(&ix->lock);

    status rc = buffer_status(&encoded, err);
    if (rc == STATUS_OK)
        rc = indexer_state_write(ix->table.env, ix->table.dir, buffer_slice(&encoded), err);
    if (rc == STATUS_OK && passed != 0)
        ix->table.store->ops->forget_changes(ix->table.store, passed);
    pthread_mutex_unlock(&ix->saving);
    buffer_free(&encoded);
    return rc;
}
