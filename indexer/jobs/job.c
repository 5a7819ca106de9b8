#include "indexer/jobs/job.h"
#include "store/base/log.h"
#include "store/base/pace.h"
#include "store/scan/buckets.h"
#include <inttypes.h>
#include <stdlib.h>

#define NS_PER_SECOND INT64_C(1000000000)
#define NS_PER_MS INT64_C(1000000)

/* A throttled job may make up for this much lost time, and sleeps this long at once. */
enum { BURST_MS = 250, SLEEP_STEP_MS = 20 };

job *job_create(job_kind kind, status (*run)(job *j, error_info *err))
{
    job *j = calloc(1, sizeof *j);
    if (j != NULL) {
        j->kind = kind;
        j->run = run;
        j->phase = "starting";
    }
    return j;
}

void job_free(job *j)
{
    buffer_free(&j->mapping);
    for (size_t i = 0; i < DIFFERENCE_KINDS; i++)
        buffer_free(&j->examples[i]);
    free(j);
}

static bool is_abandoned(void *context)
{
    const job *j = context;
    return atomic_load(&j->cancelled) || atomic_load(&j->indexer->closing);
}

static void *job_main(void *context)
{
    pace_give_way();
    job *j = context;
    indexer *ix = j->indexer;
    error_info err = {0};
    const status rc = j->run(j, &err);
    const bool failed = rc != STATUS_OK && !is_abandoned(j);
    if (failed)
        log_write(LOG_INFO, "a job on [%s] failed: %s", ix->table.name, err.message);
    core_ring(ix, BELL_WORK);

    pthread_mutex_lock(&ix->lock);
    j->state = failed ? JOB_FAILED : JOB_CANCELLED;
    if (rc == STATUS_OK)
        j->state = JOB_DONE;
    j->error = err;
    j->ended_ms = clock_elapsed_ms();
    j->failed_rows = failures_count(ix->live.failures);
    pthread_cond_broadcast(&ix->changed);
    pthread_mutex_unlock(&ix->lock);
    return NULL;
}

static void forget_oldest_ended(indexer *ix)
{
    size_t at = 0;
    while (ix->jobs[at]->state == JOB_RUNNING)
        at++;
    pthread_join(ix->jobs[at]->thread, NULL);
    job_free(ix->jobs[at]);
    for (ix->job_count--; at < ix->job_count; at++)
        ix->jobs[at] = ix->jobs[at + 1];
}

status job_start(indexer *ix, job *j, error_info *err)
{
    if (ix->job_count == JOBS_KEPT)
        forget_oldest_ended(ix);
    j->indexer = ix;
    j->id = ++ix->last_job_id;
    j->limit = (deadline){.abandoned = is_abandoned, .context = j};
    j->started_ms = j->paced_since_ms = clock_elapsed_ms();
    const int failure = pthread_create(&j->thread, NULL, job_main, j);
    if (failure != 0) {
        job_free(j);
        return error_from_errno(err, failure, "starting a job");
    }
    ix->jobs[ix->job_count++] = j;
    return STATUS_OK;
}

job *job_running(const indexer *ix, bool rebuild)
{
    for (size_t i = 0; i < ix->job_count; i++)
        if (ix->jobs[i]->state == JOB_RUNNING && (ix->jobs[i]->kind == JOB_REBUILD) == rebuild)
            return ix->jobs[i];
    return NULL;
}

job *job_find(const indexer *ix, uint64_t id)
{
    for (size_t i = 0; i < ix->job_count; i++)
        if (ix->jobs[i]->id == id)
            return ix->jobs[i];
    return NULL;
}

status job_get(job **out, const indexer *ix, uint64_t id, error_info *err)
{
    *out = job_find(ix, id);
    if (*out == NULL)
        return error_typed(err, STATUS_NOT_FOUND, "resource_not_found_exception", "[%s] has no job %" PRIu64,
                           ix->table.name, id);
    return STATUS_OK;
}

void job_cancel(job *j)
{
    atomic_store(&j->cancelled, true);
    pthread_cond_broadcast(&j->indexer->changed);
    core_ring(j->indexer, BELL_WORK);
}

void jobs_close(indexer *ix)
{
    for (size_t i = 0; i < ix->job_count; i++)
        pthread_join(ix->jobs[i]->thread, NULL);
    while (ix->job_count > 0)
        job_free(ix->jobs[--ix->job_count]);
}

void job_set_phase(job *j, const char *phase)
{
    pthread_mutex_lock(&j->indexer->lock);
    j->phase = phase;
    pthread_mutex_unlock(&j->indexer->lock);
}

static void close_scan(void *s)
{
    scan_close(s);
}

status job_scan(scan **out, arena *memory, job *j, const schema *s, scan_options options, error_info *err)
{
    options.limit = &j->limit;
    options.read.once = true;
    status rc = scan_lanes_everywhere(&options.lanes, memory, &s->key, key_set_all(), err);
    if (rc == STATUS_OK)
        rc = scan_open(out, j->indexer->table.store, &options, err);
    return rc == STATUS_OK && !arena_own(memory, *out, close_scan) ? error_no_memory(err) : rc;
}

static bool find_gaps(key_set *out, arena *memory, scan_lanes buckets)
{
    key_range *gaps = arena_array(memory, key_range, buckets.count + 1);
    size_t count = 0;
    key_range bucket = {0};
    for (size_t i = 0; gaps != NULL && i < buckets.count; i++) {
        gaps[count++] = (key_range){bucket.high, buckets.items[i].salt};
        if (!key_range_of_prefix(&bucket, memory, buckets.items[i].salt))
            return false;
    }
    if (gaps != NULL && bucket.high.size != 0)
        gaps[count++] = (key_range){.low = bucket.high};
    return gaps != NULL && key_set_of_ranges(out, memory, key_ranges_of(gaps, count));
}

static status touch_unlisted(rows_store *store, scan *rows, failure_set *listed, arena *memory, error_info *err)
{
    slice *keys = NULL;
    size_t count = 0, capacity = 0;
    status rc = STATUS_OK;
    /* One more than can be listed is enough to stop the indexing, and to say why. */
    for (row r; count <= FAILURES_MAX && (rc = scan_next(rows, &r, err)) == STATUS_OK;) {
        if (failures_contain(listed, r.key))
            continue;
        if (!arena_reserve(memory, keys, capacity, count + 1) || !arena_copy(&keys[count++], memory, r.key))
            return error_no_memory(err);
    }
    if (rc != STATUS_OK && rc != STATUS_DONE)
        return rc;
    return count > 0 ? store->shared->touch(store, keys, count, err) : STATUS_OK;
}

status job_touch_outsiders(job *j, const schema *s, failure_set *listed, error_info *err)
{
    rows_store *store = j->indexer->table.store;
    if (store->shared == NULL || s->key.salt_bytes == 0)
        return STATUS_OK;
    arena memory = {0};
    scan_lanes buckets;
    scan_lane gaps = {0};
    scan *rows = NULL;
    status rc = scan_lanes_everywhere(&buckets, &memory, &s->key, key_set_all(), err);
    if (rc == STATUS_OK && !find_gaps(&gaps.keys, &memory, buckets))
        rc = error_no_memory(err);
    if (rc == STATUS_OK)
        rc = scan_open(&rows, store, &(scan_options){.lanes = {&gaps, 1}, .read.once = true, .limit = &j->limit}, err);
    if (rc == STATUS_OK)
        rc = touch_unlisted(store, rows, listed, &memory, err);
    scan_close(rows);
    arena_free(&memory);
    return rc;
}

status job_count_rows(job *j, error_info *err)
{
    arena memory = {0};
    const schema *s = core_schema(j->indexer);
    scan *rows = NULL;
    uint64_t count = 0;
    job_set_phase(j, "counting");
    status rc = job_scan(&rows, &memory, j, s, (scan_options){.any_order = true}, err);
    if (rc == STATUS_OK)
        rc = scan_count(rows, &count, UINT64_MAX, err);
    atomic_store(&j->rows_total, count);
    arena_free(&memory);
    schema_release(s);
    return rc;
}

void job_start_clock(job *j, uint64_t rows_done)
{
    pthread_mutex_lock(&j->indexer->lock);
    atomic_store(&j->rows_done, rows_done);
    j->paced_since_rows = rows_done;
    j->paced_since_ms = clock_elapsed_ms();
    pthread_mutex_unlock(&j->indexer->lock);
    j->due_ns = clock_elapsed_ns();
}

status job_pace(job *j, uint64_t rows, error_info *err)
{
    atomic_fetch_add_explicit(&j->rows_done, rows, memory_order_relaxed);
    const uint64_t rate = atomic_load_explicit(&j->rows_per_second, memory_order_relaxed);
    if (rate == 0)
        return STATUS_OK;
    const int64_t earliest_ns = clock_elapsed_ns() - BURST_MS * NS_PER_MS;
    j->due_ns = (j->due_ns > earliest_ns ? j->due_ns : earliest_ns) + (int64_t)(rows * NS_PER_SECOND / rate);
    status rc = STATUS_OK;
    for (int64_t ms; rc == STATUS_OK && (ms = (j->due_ns - clock_elapsed_ns()) / NS_PER_MS) > 0;) {
        clock_sleep_ms(ms < SLEEP_STEP_MS ? ms : SLEEP_STEP_MS);
        rc = deadline_check(&j->limit, err);
    }
    return rc;
}
