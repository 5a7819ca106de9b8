#include "indexer/supervisor/supervisor.h"
#include "indexer/jobs/rebuild.h"
#include "indexer/tailing/live.h"
#include "store/base/pace.h"

/* The first tick is late enough that a short command never touches the index. */
enum { TICK_MS = 1000, CHECK_EVERY_MS = 10000, FIRST_TIDY_MS = 2000, TIDY_EVERY_MS = 60000 };

/* A shared store has no flushes to commit after. */
enum { SHARED_COMMIT_EVERY_MS = 30000 };

typedef struct supervisor {
    indexer *ix;
    bool flushed; /* Since the last commit. */
    int64_t checked_ms, tidied_ms, committed_ms;
} supervisor;

static bool is_due(int64_t last_ms, int64_t every_ms)
{
    return clock_elapsed_ms() - last_ms >= every_ms;
}

static status follow(supervisor *s, error_info *err)
{
    indexer *ix = s->ix;
    rows_store *store = ix->table.store;
    index_writer *w = ix->table.writer;
    pthread_mutex_lock(&ix->lock);
    const bool behind = !core_is_ready(ix) || !ix->visible_whole || ix->visible_seq != store->ops->seq(store);
    pthread_mutex_unlock(&ix->lock);
    if (!behind && !s->flushed)
        return live_note(ix, w->ops->check(w, ix->live.generation, false, &ix->until_closing, err), err);

    /* Publishing also lets go of the old snapshot, and with it of what the store has since replaced. */
    const live_request request = {.commit = s->flushed, .parallel = true, .limit = &ix->until_closing};
    const status rc = live_advance(ix, &request, err);
    s->flushed = s->flushed && rc != STATUS_OK;
    return rc;
}

static status look_after(supervisor *s, bool troubled, error_info *err)
{
    indexer *ix = s->ix;
    index_writer *w = ix->table.writer;
    const deadline *limit = &ix->until_closing;
    status rc = STATUS_OK;
    if (w->remote && (troubled || is_due(s->checked_ms, CHECK_EVERY_MS))) {
        s->checked_ms = clock_elapsed_ms();
        rc = live_note(ix, w->ops->check(w, ix->live.generation, true, limit, err), err);
    }
    if (rc == STATUS_OK && is_due(s->tidied_ms, TIDY_EVERY_MS)) {
        s->tidied_ms = clock_elapsed_ms();
        rc = live_note(ix, w->ops->tidy(w, ix->live.generation, false, limit, err), err);
    }
    return rc;
}

static status work(supervisor *s, error_info *err)
{
    indexer *ix = s->ix;
    status rc = core_take_turn(ix, &ix->until_closing, err);
    if (rc != STATUS_OK)
        return rc;
    pthread_mutex_lock(&ix->lock);
    const bool troubled = ix->trouble.code != STATUS_OK;
    const bool rebuilding = job_running(ix, true) != NULL;
    pthread_mutex_unlock(&ix->lock);

    rc = follow(s, err);
    if (rc == STATUS_OK)
        rc = look_after(s, troubled, err);
    if (rc != STATUS_NOT_FOUND)
        core_note_attempt(ix, rc, err);
    /* A rebuild sweeps for itself, once searches are done with the generation that it replaced. */
    error_info ignored;
    if (rc == STATUS_OK && ix->sweep_due && !rebuilding)
        live_sweep(ix, &ix->until_closing, &ignored);
    core_end_turn(ix);

    pthread_mutex_lock(&ix->lock);
    if (!atomic_load(&ix->closing))
        rebuild_start_if_due(ix);
    pthread_mutex_unlock(&ix->lock);
    return rc == STATUS_NOT_FOUND ? STATUS_OK : rc;
}

static bool has_uncommitted(indexer *ix)
{
    pthread_mutex_lock(&ix->lock);
    const bool has_any = atomic_load(&ix->applied_seq) != ix->state.live_checkpoint;
    pthread_mutex_unlock(&ix->lock);
    return has_any;
}

static void *supervisor_main(void *context)
{
    indexer *ix = context;
    supervisor s = {.ix = ix,
                    .checked_ms = clock_elapsed_ms(),
                    .tidied_ms = clock_elapsed_ms(),
                    .committed_ms = clock_elapsed_ms()};
    /* Commands that ran without a server may have left segments unmerged. */
    if (!ix->table.writer->remote)
        s.tidied_ms -= TIDY_EVERY_MS - FIRST_TIDY_MS;
    for (uint32_t failures = 0;;) {
        const unsigned reasons =
            core_await_bell(ix, BELL_WORK | BELL_FLUSHED | BELL_PLEA, clock_elapsed_ms() + (failures ? 0 : TICK_MS));
        if (atomic_load(&ix->closing))
            return NULL;
        pace_give_way();
        s.flushed |= (reasons & BELL_FLUSHED) != 0;
        if (ix->table.store->shared != NULL && is_due(s.committed_ms, SHARED_COMMIT_EVERY_MS)) {
            s.committed_ms = clock_elapsed_ms();
            s.flushed |= has_uncommitted(ix);
        }
        error_info err;
        if (work(&s, &err) == STATUS_OK)
            failures = 0;
        else
            core_back_off(ix, failures++, &ix->until_closing);
    }
}

static void notice_flush(void *ix)
{
    core_ring(ix, BELL_FLUSHED);
}

status supervisor_start(indexer *ix, error_info *err)
{
    const int failure = pthread_create(&ix->supervisor, NULL, supervisor_main, ix);
    if (failure != 0)
        return error_from_errno(err, failure, "starting the indexer of [%s]", ix->table.name);
    ix->table.store->ops->watch(ix->table.store, notice_flush, ix);
    return STATUS_OK;
}

void supervisor_join(indexer *ix)
{
    ix->table.store->ops->watch(ix->table.store, NULL, NULL);
    core_ring(ix, BELL_PLEA);
    pthread_join(ix->supervisor, NULL);
}
