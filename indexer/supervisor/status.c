/* indexer/supervisor/status.c: how far the index is, for `_status`. */
#include "indexer/jobs/job.h"

static indexer_status status_of_reader(indexer *ix)
{
    pthread_mutex_lock(&ix->lock);
    const index_progress made = core_progress(ix);
    const bool ready = made.generation != 0 && made.epoch == ix->schema->epoch;
    pthread_mutex_unlock(&ix->lock);
    return (indexer_status){
        .ready = ready,
        .rebuilding = !ready,
        .generation = made.generation,
        .failed_rows = made.failed_rows,
        .only_reads = true,
        .polled_ms = made.polled_ms,
        .verified_ms = made.verified_ms,
    };
}

void indexer_get_status(indexer_status *out, indexer *ix)
{
    if (core_only_reads(ix)) {
        *out = status_of_reader(ix);
        return;
    }
    pthread_mutex_lock(&ix->lock);
    const indexer_state *state = &ix->state;
    /* Until a remote index has answered, the data folder's record of it stands. */
    const bool ready = ix->attached ? core_is_ready(ix) : state->live != 0 && state->live_epoch == ix->schema->epoch;
    const bool is_new = !ix->attached && state->live == 0 && ix->opened_seq == 0;
    *out = (indexer_status){
        .ready = ready || is_new,
        .rebuilding = job_running(ix, true) != NULL || state->rebuild.generation != 0 || (!ready && !is_new),
        .paused = ix->paused,
        .generation = state->live,
        .visible_seq = ix->visible_seq,
        .checkpoint = state->live != 0 ? state->live_checkpoint : 0,
        .failed_rows = failures_count(ix->live.failures),
        .trouble = ix->trouble.code != STATUS_OK ? ix->trouble : ix->outside.poll_trouble,
        .polled_ms = ix->outside.indexed_ms,
        .verified_ms = state->verified_ms,
    };
    pthread_mutex_unlock(&ix->lock);
    index_lease *lease = ix->table.writer->lease;
    if (lease != NULL)
        (void)lease->check(lease, &out->trouble);

    rows_store *store = ix->table.store;
    const rows_backlog backlog = store->ops->backlog(store, out->ready ? atomic_load(&ix->applied_seq) : 0);
    const int64_t lag_ms =
        backlog.writes != 0 && backlog.oldest_ms != 0 ? store->ops->now_ms(store) - backlog.oldest_ms : 0;
    out->pending_rows = backlog.writes;
    out->lag_seconds = lag_ms > 0 ? (double)lag_ms / 1000 : 0;
}

static const char *state_name(const indexer_status *s)
{
    if (s->paused)
        return "paused";
    if (s->trouble.code != STATUS_OK)
        return "failing";
    return s->ready ? "ready" : "rebuilding";
}

static void put_age(buffer *out, const char *name, int64_t then_ms, int64_t now_ms)
{
    if (then_ms == 0)
        json_put_raw(out, name, "null");
    else
        json_put_double(out, name, now_ms > then_ms ? (double)(now_ms - then_ms) / 1000 : 0);
}

static void put_outside(buffer *out, indexer *ix, const indexer_status *s)
{
    const int64_t now_ms = ix->table.env->now_ms(ix->table.env);
    json_put_string(out, "role", s->only_reads ? "reader" : "indexer");
    put_age(out, "poll_age_seconds", s->polled_ms, now_ms);
    put_age(out, "verify_age_seconds", s->verified_ms, now_ms);
    pthread_mutex_lock(&ix->lock);
    if (ix->outside.poll_trouble.code != STATUS_OK)
        json_put_string(out, "poll_error", ix->outside.poll_trouble.message);
    if (ix->outside.verify_trouble.code != STATUS_OK)
        json_put_string(out, "verify_error", ix->outside.verify_trouble.message);
    pthread_mutex_unlock(&ix->lock);
}

void indexer_add_status(buffer *out, indexer *ix)
{
    indexer_status s;
    indexer_get_status(&s, ix);
    buffer_add_u8(out, '{');
    json_put_string(out, "state", state_name(&s));
    json_put_uint(out, "pending_rows", s.pending_rows);
    json_put_double(out, "lag_seconds", s.lag_seconds);
    json_put_uint(out, "failed_rows", s.failed_rows);
    json_put_uint(out, "generation", s.generation);
    json_put_uint(out, "checkpoint", s.checkpoint);
    if (ix->table.store->shared != NULL)
        put_outside(out, ix, &s);
    ix->table.writer->ops->describe(ix->table.writer, out);
    if (s.trouble.code != STATUS_OK)
        json_put_string(out, "error", s.trouble.message);
    buffer_add_u8(out, '}');
}
