/* indexer/supervisor/lifecycle.c: opening, steering and closing an indexer. */
#include "indexer/jobs/job.h"
#include "indexer/supervisor/outside.h"
#include "indexer/supervisor/supervisor.h"
#include "indexer/tailing/live.h"
#include "store/base/log.h"
#include <stdlib.h>

/* What is left undone at a close is still in the change log, so it need not wait long. */
enum { CLOSING_MS = 5000, DESTROYING_MS = 30000 };

static bool is_closing(void *context)
{
    const indexer *ix = context;
    return atomic_load(&ix->closing);
}

static void indexer_free(indexer *ix)
{
    live_detach(ix);
    failures_free(ix->live.failures);
    indexer_state_free(&ix->state);
    schema_release(ix->schema);
    arena_free(&ix->memory);
    pthread_cond_destroy(&ix->outside.woken);
    pthread_cond_destroy(&ix->changed);
    pthread_mutex_destroy(&ix->lock);
    pthread_rwlock_destroy(&ix->keeping_open);
    pthread_mutex_destroy(&ix->saving);
    pthread_cond_destroy(&ix->bell.rung);
    pthread_mutex_destroy(&ix->bell.lock);
    free(ix);
}

static status load(indexer *ix, const indexer_options *options, error_info *err)
{
    indexer_options *table = &ix->table;
    table->dir = arena_string(&ix->memory, slice_of_string(options->dir));
    table->name = arena_string(&ix->memory, slice_of_string(options->name));
    ix->live = (follower){.table = table, .failures = failures_create()};
    if (table->dir == NULL || table->name == NULL || ix->live.failures == NULL)
        return error_no_memory(err);
    status rc = indexer_state_load(&ix->state, table->env, table->dir, err);
    if (rc == STATUS_OK)
        rc = outside_prepare(ix, err);
    atomic_init(&ix->applied_seq, ix->state.live_checkpoint);
    if (rc != STATUS_OK)
        return rc;

    /* Trouble with the index never keeps the rows from being served; it is met again on attaching. */
    error_info ignored;
    if (!table->writer->remote)
        live_attach(ix, NULL, &ignored);
    else if (ix->state.live != 0)
        failures_load(ix->live.failures, table->env, table->dir, ix->state.live, &ignored);
    core_await_bell(ix, BELL_WORK, 0);
    return STATUS_OK;
}

static void stop_threads(indexer *ix)
{
    rows_store *store = ix->table.store;
    if (store->shared != NULL)
        store->shared->give_up(store, clock_elapsed_ms() + CLOSING_MS);
    pthread_mutex_lock(&ix->lock);
    atomic_store(&ix->closing, true);
    pthread_cond_broadcast(&ix->changed);
    pthread_mutex_unlock(&ix->lock);
    outside_join(ix);
    supervisor_join(ix);
    jobs_close(ix);
}

status indexer_open(indexer **out, const indexer_options *options, error_info *err)
{
    *out = NULL;
    indexer *ix = calloc(1, sizeof *ix);
    if (ix == NULL)
        return error_no_memory(err);
    ix->table = *options;
    ix->table.schema = NULL;
    ix->schema = schema_retain(options->schema);
    ix->opened_seq = options->store->ops->seq(options->store);
    ix->until_closing = (deadline){.abandoned = is_closing, .context = ix};
    pthread_mutex_init(&ix->bell.lock, NULL);
    pthread_cond_init(&ix->bell.rung, NULL);
    pthread_mutex_init(&ix->saving, NULL);
    pthread_rwlock_init(&ix->keeping_open, NULL);
    pthread_mutex_init(&ix->lock, NULL);
    pthread_cond_init(&ix->changed, NULL);
    pthread_cond_init(&ix->outside.woken, NULL);

    status rc = load(ix, options, err);
    if (rc == STATUS_OK && !core_only_reads(ix) && (rc = supervisor_start(ix, err)) == STATUS_OK &&
        (rc = outside_start(ix, err)) != STATUS_OK)
        stop_threads(ix);
    if (rc == STATUS_OK)
        *out = ix;
    else
        indexer_free(ix);
    return rc;
}

static void finish_work(indexer *ix)
{
    const bool wrote = ix->table.store->ops->seq(ix->table.store) != ix->opened_seq;
    const bool uncommitted = ix->live.generation != NULL && ix->live.applied_seq != ix->state.live_checkpoint;
    const bool unmade = ix->state.live == 0 && ix->opened_seq == 0;
    if ((wrote || uncommitted || unmade) && !ix->paused && ix->trouble.code == STATUS_OK) {
        const deadline limit = {.at_ms = clock_elapsed_ms() + CLOSING_MS};
        const live_request request = {.commit = true, .parallel = true, .limit = &limit};
        error_info err;
        if (live_advance(ix, &request, &err) != STATUS_OK)
            log_write(LOG_INFO, "the index of [%s] will catch up when it is next used: %s", ix->table.name,
                      err.message);
    }
    if (ix->outside.last_good_poll != 0)
        (void)core_save_state(ix, &(error_info){0}); /* Without it, the next poll only reaches further back. */
}

void indexer_close(indexer *ix)
{
    if (ix == NULL)
        return;
    if (!core_only_reads(ix)) {
        stop_threads(ix);
        finish_work(ix);
    }
    indexer_free(ix);
}

status indexer_destroy(indexer *ix, error_info *err)
{
    stop_threads(ix);
    live_detach(ix);
    const deadline limit = {.at_ms = clock_elapsed_ms() + DESTROYING_MS};
    index_writer *w = ix->table.writer;
    const status rc = w->ops->sweep(w, ix->table.store->id, NULL, 0, &limit, err);
    indexer_free(ix);
    return rc;
}

void indexer_set_schema(indexer *ix, const schema *s)
{
    pthread_mutex_lock(&ix->lock);
    const schema *old = ix->schema;
    ix->schema = schema_retain(s);
    outside_follow_settings(ix);
    pthread_mutex_unlock(&ix->lock);
    if (old->epoch != s->epoch)
        core_ring(ix, BELL_WORK);
    schema_release(old);
}

void indexer_pause(indexer *ix, bool paused)
{
    pthread_mutex_lock(&ix->lock);
    ix->paused = paused;
    pthread_cond_broadcast(&ix->changed);
    while (ix->paused && ix->turn_taken)
        pthread_cond_wait(&ix->changed, &ix->lock);
    pthread_mutex_unlock(&ix->lock);
    if (!paused)
        core_ring(ix, BELL_WORK);
}
