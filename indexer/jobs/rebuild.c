#include "indexer/jobs/rebuild.h"
#include "indexer/analysis/analyzer.h"
#include "indexer/tailing/live.h"
#include "store/base/pace.h"

enum {
    ROUNDS_AIMED_AT = 8,
    ROUND_ROWS_MIN = 500,
    ROUND_MS = 15000,
    THROTTLED_ROUND_MS = 500,
    /* Searches that need new writes wait during the last round, so it should be short. */
    LAST_ROUND_WRITES = 2000,
    CATCH_UP_ROUNDS_MAX = 20,
    RESTARTS_MAX = 5,
    /* How long a requested rebuild that has made progress outlasts an index that is down. */
    PATIENCE_MS = 120000,
    /* For remote searches that were sent just before a swap, to end before their index is dropped. */
    SWEEP_GRACE_MS = 500,
};

typedef struct rebuild {
    job *job;
    indexer *ix;
    follower next;
    const schema *base;   /* The table's schema, as last seen. */
    const schema *target; /* What the generation is built with. */
    bool counted;
    int64_t progressed_ms; /* When a round last ended well; 0 if none has. */
    uint32_t restarts;
    uint64_t doubted; /* The generation of a swap that may or may not have happened. */
    bool swapped;
} rebuild;

status rebuild_target_schema(const schema **out, const schema *base, slice mapping, error_info *err)
{
    *out = NULL;
    if (mapping.size == 0) {
        *out = schema_retain(base);
        return STATUS_OK;
    }
    json_object *body = NULL;
    analyzer_set *analyzers = NULL;
    status rc = json_read(&body, mapping, err);
    if (rc == STATUS_OK)
        rc = schema_remap(out, base, body, err);
    if (rc == STATUS_OK && (rc = analyzer_set_create(&analyzers, *out, err)) != STATUS_OK) {
        schema_release(*out);
        *out = NULL;
    }
    analyzer_set_free(analyzers);
    json_object_put(body);
    return rc;
}

/* Whether documents that were built with `earlier` are right under `later`. */
static bool continues(const schema *earlier, const schema *later)
{
    bool same = earlier->epoch == later->epoch && earlier->field_count <= later->field_count;
    for (uint32_t i = 0; same && i < earlier->field_count; i++)
        same = earlier->fields[i]->type == later->fields[i]->type &&
               strcmp(earlier->fields[i]->name, later->fields[i]->name) == 0;
    return same;
}

/* Follows changes to the table's schema. STATUS_NOT_FOUND if what is built so far no longer serves. */
static status update_target(rebuild *r, error_info *err)
{
    const schema *base = core_schema(r->ix);
    const schema *target = NULL;
    status rc = base == r->base ? STATUS_OK : rebuild_target_schema(&target, base, buffer_slice(&r->job->mapping), err);
    if (target == NULL) {
        schema_release(base);
        return rc;
    }
    if (r->next.generation != NULL && !continues(r->target, target))
        rc = error_set(err, STATUS_NOT_FOUND, "the mapping changed during the rebuild");
    schema_release(r->base);
    schema_release(r->target);
    r->base = base;
    r->target = target;
    return rc;
}

static void close_generation(rebuild *r)
{
    if (r->next.generation != NULL)
        r->ix->table.writer->ops->close_generation(r->ix->table.writer, r->next.generation);
    r->next.generation = NULL;
}

/* Forgets the generation being built; a sweep removes it. */
static status discard(rebuild *r, error_info *err)
{
    indexer *ix = r->ix;
    close_generation(r);
    pthread_mutex_lock(&ix->lock);
    const uint64_t number = ix->state.rebuild.generation;
    rebuild_state_clear(&ix->state.rebuild);
    pthread_mutex_unlock(&ix->lock);
    if (number == 0)
        return STATUS_OK;
    failures_remove_file(ix->table.env, ix->table.dir, number);
    return core_save_state(ix, err);
}

/* The rebuild's state changes only on its own thread, which may therefore read it unlocked. */
static status resume(rebuild *r, error_info *err)
{
    const rebuild_state *saved = &r->ix->state.rebuild;
    if (saved->generation == 0 || !slice_equal(buffer_slice(&saved->mapping), buffer_slice(&r->job->mapping)))
        return error_set(err, STATUS_NOT_FOUND, "there is no rebuild to resume");
    const schema *built_with = NULL;
    status rc = schema_load(&built_with, buffer_slice(&saved->schema), err);
    if (rc == STATUS_OK && !continues(built_with, r->target))
        rc = error_set(err, STATUS_NOT_FOUND, "the mapping changed since the rebuild began");
    schema_release(built_with);
    if (rc == STATUS_OK)
        rc = follower_open(&r->next.generation, &r->next, saved->generation, &r->job->limit, err);
    r->next.resending = true;
    return rc;
}

static status save_progress(rebuild *r, slice last_key, uint64_t rows, bool copied, error_info *err)
{
    indexer *ix = r->ix;
    pthread_mutex_lock(&ix->lock);
    rebuild_state *state = &ix->state.rebuild;
    state->generation = r->next.generation->stamp.number;
    state->checkpoint = r->next.applied_seq;
    if (state->began_ms == 0)
        state->began_ms = ix->table.env->now_ms(ix->table.env);
    state->rows_done += rows;
    state->copied |= copied;
    state->rows_per_second = atomic_load(&r->job->rows_per_second);
    if (rows != 0)
        buffer_set(&state->last_key, last_key);
    buffer_set(&state->mapping, buffer_slice(&r->job->mapping));
    buffer_clear(&state->schema);
    schema_save(&state->schema, r->target);
    pthread_mutex_unlock(&ix->lock);
    return core_save_state(ix, err);
}

/* With the turn held, so that the live checkpoint cannot pass the new generation's before it is on record. */
static status open_generation(rebuild *r, error_info *err)
{
    indexer *ix = r->ix;
    status rc = live_attach(ix, &r->job->limit, err);
    if (rc == STATUS_OK)
        rc = update_target(r, err);
    if (rc == STATUS_OK)
        rc = resume(r, err);
    if (!generation_is_lost(rc))
        return rc;
    rc = discard(r, err);
    if (rc == STATUS_OK)
        rc = live_create_generation(&r->next, ix, r->target, ix->table.store->ops->seq(ix->table.store), &r->job->limit,
                                    err);
    return rc == STATUS_OK ? save_progress(r, SLICE_EMPTY, 0, false, err) : rc;
}

static status begin(rebuild *r, error_info *err)
{
    job *j = r->job;
    status rc = core_take_turn(r->ix, &j->limit, err);
    if (rc != STATUS_OK)
        return rc;
    rc = open_generation(r, err);
    core_end_turn(r->ix);
    if (rc != STATUS_OK)
        return rc;
    pthread_mutex_lock(&r->ix->lock);
    j->resumed_rows = r->ix->state.rebuild.rows_done;
    pthread_mutex_unlock(&r->ix->lock);
    return STATUS_OK;
}

/* One round's stretch of the table. */
typedef struct copy_feed {
    rows_feed base;
    job *job;
    const key_design *design;
    scan *rows;
    uint64_t count, count_max;
    int64_t until_ms;
    bool throttled, exhausted;
    buffer last_key;
} copy_feed;

static status next_copy(rows_feed *base, row *out, error_info *err)
{
    copy_feed *feed = (copy_feed *)base;
    const bool may_end = feed->count != 0 && (feed->throttled || feed->count % ROUND_ROWS_MIN == 0);
    if (feed->count == feed->count_max || (may_end && clock_elapsed_ms() >= feed->until_ms))
        return STATUS_DONE;
    const status rc = scan_next(feed->rows, out, err);
    feed->exhausted = rc == STATUS_DONE;
    if (rc != STATUS_OK)
        return rc;
    feed->count++;
    buffer_set(&feed->last_key, key_unsalted(feed->design, out->key));
    return feed->last_key.failed ? error_no_memory(err) : job_pace(feed->job, 1, err);
}

static status open_copy(copy_feed *feed, arena *memory, rebuild *r, rows_snapshot *snapshot, error_info *err)
{
    const uint64_t share = atomic_load(&r->job->rows_total) / ROUNDS_AIMED_AT + 1;
    feed->base.next = next_copy;
    feed->job = r->job;
    feed->design = &r->target->key;
    feed->count_max = share > ROUND_ROWS_MIN ? share : ROUND_ROWS_MIN;
    feed->throttled = atomic_load(&r->job->rows_per_second) != 0;
    feed->until_ms = clock_elapsed_ms() + (feed->throttled ? THROTTLED_ROUND_MS : ROUND_MS);
    const scan_options options = {.read.snapshot = snapshot, .after = buffer_slice(&r->ix->state.rebuild.last_key)};
    return job_scan(&feed->rows, memory, r->job, r->target, options, err);
}

/* While there is no live generation, how the rebuild fares is how the index does. Returns whether there is one. */
static bool note_attempt(rebuild *r, status rc, const error_info *err)
{
    pthread_mutex_lock(&r->ix->lock);
    const bool ready = core_is_ready(r->ix);
    pthread_mutex_unlock(&r->ix->lock);
    if (!ready && !(generation_is_lost(rc) && r->restarts < RESTARTS_MAX))
        core_note_attempt(r->ix, rc, err);
    return ready;
}

static status run_round(rebuild *r, bool publish, error_info *err)
{
    job *j = r->job;
    index_writer *w = r->ix->table.writer;
    arena memory = {0};
    copy_feed copy = {0};
    follower_pass pass = {.threads = j->threads ? j->threads : w->streams_max, .limit = &j->limit};
    pace_give_way();
    status rc = follower_snapshot(&pass.snapshot, &r->next, &j->limit, err);
    if (rc == STATUS_OK)
        rc = update_target(r, err);
    pass.schema = r->target;
    if (rc == STATUS_OK && !r->ix->state.rebuild.copied) {
        rc = open_copy(&copy, &memory, r, pass.snapshot, err);
        pass.extra = &copy.base;
    }
    if (rc == STATUS_OK)
        rc = follower_apply(&r->next, &pass, err);
    arena_free(&memory);
    if (rc == STATUS_OK && publish)
        rc = w->ops->publish(w, r->next.generation, r->target, pass.snapshot, &j->limit, err);
    if (rc == STATUS_OK)
        rc = follower_commit(&r->next, &j->limit, err);
    if (rc == STATUS_OK)
        rc = save_progress(r, buffer_slice(&copy.last_key), copy.count, copy.exhausted, err);
    if (rc == STATUS_OK) {
        r->progressed_ms = clock_elapsed_ms();
        note_attempt(r, rc, err);
    }
    if (pass.snapshot != NULL)
        r->ix->table.store->ops->release(r->ix->table.store, pass.snapshot);
    buffer_free(&copy.last_key);
    return rc;
}

static status copy_and_catch_up(rebuild *r, error_info *err)
{
    const rebuild_state *state = &r->ix->state.rebuild;
    rows_store *store = r->ix->table.store;
    status rc = r->counted ? STATUS_OK : job_count_rows(r->job, err);
    r->counted = rc == STATUS_OK;
    if (rc == STATUS_OK)
        rc = job_touch_outsiders(r->job, r->target, r->next.failures, err);
    job_start_clock(r->job, state->rows_done);
    job_set_phase(r->job, "copying");
    while (rc == STATUS_OK && !state->copied)
        rc = run_round(r, false, err);
    if (rc != STATUS_OK)
        return rc;

    job_set_phase(r->job, "catching up");
    atomic_store(&r->job->rows_total, state->rows_done);
    /* A remote index's first refresh is its longest, so it is done here, while searches go on. */
    bool publish = r->ix->table.writer->remote;
    for (int round = 0; rc == STATUS_OK && round < CATCH_UP_ROUNDS_MAX; round++, publish = false) {
        if (!publish && store->ops->seq(store) - r->next.applied_seq <= LAST_ROUND_WRITES)
            break;
        rc = run_round(r, publish, err);
    }
    return rc;
}

/* The schema goes first: if the swap is then cut short, the old generation is of another epoch, is
 * never searched, and the rebuild resumes at its last step. */
static status install_mapping(rebuild *r, error_info *err)
{
    const indexer_options *table = &r->ix->table;
    if (r->target == r->base)
        return STATUS_OK;
    const status rc = table->replace_schema(table->context, r->base, r->target, err);
    if (rc != STATUS_OK)
        return rc == STATUS_CONFLICT ? error_with_code(err, STATUS_BUSY) : rc;
    schema_release(r->base);
    r->base = schema_retain(r->target);
    pthread_mutex_lock(&r->ix->lock);
    buffer_clear(&r->job->mapping);
    pthread_mutex_unlock(&r->ix->lock);
    return save_progress(r, SLICE_EMPTY, 0, true, err);
}

static status swap(rebuild *r, error_info *err)
{
    indexer *ix = r->ix;
    index_writer *w = ix->table.writer;
    job_set_phase(r->job, "swapping");
    status rc = core_take_turn(ix, &r->job->limit, err);
    if (rc != STATUS_OK)
        return rc;
    rc = run_round(r, true, err);
    if (rc == STATUS_OK)
        rc = install_mapping(r, err);
    if (rc == STATUS_OK) {
        rc = w->ops->swap(w, r->next.generation, &ix->until_closing, err);
        if (rc == STATUS_OK) {
            core_note_verified(ix, ix->state.rebuild.began_ms);
            rc = live_replace(ix, &r->next, err);
            r->swapped = true;
        } else {
            /* It may have happened even so. Until that is known, neither generation can be trusted. */
            r->doubted = r->next.generation->stamp.number;
            close_generation(r);
            live_detach(ix);
        }
    }
    core_end_turn(ix);
    return rc;
}

/* After a swap that failed, finds out whether it happened. */
static status settle_doubt(rebuild *r, error_info *err)
{
    status rc = core_take_turn(r->ix, &r->job->limit, err);
    if (rc != STATUS_OK)
        return rc;
    rc = live_attach(r->ix, &r->job->limit, err);
    if (rc == STATUS_OK) {
        r->swapped = r->ix->state.live == r->doubted;
        r->doubted = 0;
    }
    core_end_turn(r->ix);
    return rc;
}

static status attempt(rebuild *r, error_info *err)
{
    status rc = r->doubted != 0 ? settle_doubt(r, err) : STATUS_OK;
    if (rc != STATUS_OK || r->swapped)
        return rc;
    if (r->next.generation == NULL)
        rc = begin(r, err);
    if (rc == STATUS_OK)
        rc = copy_and_catch_up(r, err);
    return rc == STATUS_OK ? swap(r, err) : rc;
}

static bool is_hopeless(rebuild *r, status rc, const error_info *err)
{
    const bool ready = note_attempt(r, rc, err);
    if (rc == STATUS_INVALID || rc == STATUS_TOO_LARGE || rc == STATUS_CONFLICT)
        return ready || atomic_load(&r->job->requested) || r->job->mapping.size != 0;
    if (generation_is_lost(rc))
        return ++r->restarts > RESTARTS_MAX && (ready || atomic_load(&r->job->requested));
    return atomic_load(&r->job->requested) &&
           (r->progressed_ms == 0 || clock_elapsed_ms() - r->progressed_ms > PATIENCE_MS);
}

static status run_attempts(rebuild *r, error_info *err)
{
    error_info ignored;
    for (uint32_t failures = 0;; failures++) {
        const int64_t progressed_ms = r->progressed_ms;
        const status rc = attempt(r, err);
        if (rc == STATUS_OK || r->swapped)
            return STATUS_OK;
        if (deadline_check(&r->job->limit, &ignored) != STATUS_OK || is_hopeless(r, rc, err))
            return rc;
        if (generation_is_lost(rc))
            discard(r, &ignored);
        if (r->progressed_ms != progressed_ms)
            failures = 0;
        job_set_phase(r->job, "waiting to retry");
        core_back_off(r->ix, failures, &r->job->limit);
    }
}

/* What it leaves is removed later by the supervisor. */
static void sweep(rebuild *r, uint64_t searches_before)
{
    indexer *ix = r->ix;
    pthread_mutex_lock(&ix->lock);
    const bool searched = ix->searches != searches_before || ix->table.writer->lease != NULL;
    pthread_mutex_unlock(&ix->lock);
    if (r->swapped && searched && ix->table.writer->remote)
        clock_sleep_ms(SWEEP_GRACE_MS);
    error_info ignored;
    if (core_take_turn(ix, &ix->until_closing, &ignored) != STATUS_OK)
        return;
    ix->sweep_due = true;
    if (ix->attached)
        live_sweep(ix, &ix->until_closing, &ignored);
    core_end_turn(ix);
}

status rebuild_run(job *j, error_info *err)
{
    indexer *ix = j->indexer;
    rebuild r = {.job = j, .ix = ix, .next = {.table = &ix->table, .failures = failures_create()}};
    if (r.next.failures == NULL)
        return error_no_memory(err);
    pthread_mutex_lock(&ix->lock);
    const uint64_t searches_before = ix->searches;
    pthread_mutex_unlock(&ix->lock);

    const status rc = run_attempts(&r, err);
    if (rc == STATUS_OK)
        core_note_attempt(ix, rc, err);
    /* A rebuild that the table's closing or an outage has cut short is kept, to be resumed. */
    const bool interrupted = atomic_load(&ix->closing) || rc == STATUS_UNAVAILABLE || rc == STATUS_TIMEOUT;
    const bool kept = r.doubted != 0 || (interrupted && !atomic_load(&j->cancelled));
    error_info ignored;
    if (rc != STATUS_OK && !kept)
        discard(&r, &ignored);
    close_generation(&r);
    if (rc == STATUS_OK || !kept)
        sweep(&r, searches_before);
    schema_release(r.base);
    schema_release(r.target);
    failures_free(r.next.failures);
    return rc;
}

void rebuild_start_if_due(indexer *ix)
{
    const rebuild_state *saved = &ix->state.rebuild;
    const bool missing = ix->live.generation == NULL;
    if (!ix->attached || ix->paused || (!missing && saved->generation == 0) || job_running(ix, true) != NULL)
        return;
    job *j = job_create(JOB_REBUILD, rebuild_run);
    if (j == NULL)
        return;
    buffer_set(&j->mapping, buffer_slice(&saved->mapping));
    atomic_init(&j->rows_per_second, missing ? 0 : saved->rows_per_second);
    error_info ignored; /* The supervisor comes back to it. */
    if (j->mapping.failed)
        job_free(j);
    else
        job_start(ix, j, &ignored);
}
