#include "indexer/jobs/verify.h"
#include "indexer/jobs/checker.h"
#include "indexer/tailing/catch_up.h"
#include "indexer/tailing/poll.h"
#include "store/schema/document.h"

static status walk(checker *c, const index_window *window, error_info *err)
{
    status rc;
    while ((rc = checker_compare_page(c, window, err)) == STATUS_OK)
        continue;
    return rc == STATUS_DONE ? checker_send(c, err) : rc;
}

/* Has the index look itself over: for foreign documents, or else for damage, which leads to a rebuild. */
static status inspect(checker *c, bool for_strays, error_info *err)
{
    indexer *ix = c->ix;
    index_writer *w = ix->table.writer;
    const live_request request = {.publish = true, .parallel = true, .limit = &c->job->limit};
    status rc = catch_up_and_hold(ix, &request, err);
    if (rc != STATUS_OK)
        return rc;
    index_generation *g = ix->live.generation;
    rc = for_strays ? w->ops->strays(w, g, c->mending, checker_count_stray, c, &c->job->limit, err)
                    : w->ops->check(w, g, true, &c->job->limit, err);
    rc = live_note(ix, rc, err);
    core_end_turn(ix);
    return rc == STATUS_NOT_FOUND ? STATUS_OK : rc;
}

static status compare_all(checker *c, const char *phase, error_info *err)
{
    job_set_phase(c->job, phase);
    status rc = inspect(c, false, err);
    if (rc == STATUS_OK)
        rc = walk(c, NULL, err);
    return rc == STATUS_OK && c->ix->table.writer->ops->strays != NULL ? inspect(c, true, err) : rc;
}

status verify_run(job *j, error_info *err)
{
    checker c = checker_open(j, j->repair);
    indexer *ix = j->indexer;
    const bool is_shared = ix->table.store->shared != NULL;
    const int64_t began_ms = ix->table.env->now_ms(ix->table.env);
    status rc = is_shared ? poll_await(&(uint64_t){0}, ix, true, &j->limit, err) : STATUS_OK;
    if (rc == STATUS_OK && is_shared)
        rc = job_touch_outsiders(j, c.schema, ix->live.failures, err);
    if (rc == STATUS_OK)
        rc = job_count_rows(j, err);
    job_start_clock(j, 0);
    if (rc == STATUS_OK)
        rc = compare_all(&c, "comparing", err);
    /* An index can acknowledge a repair and not make it, as when a document's version was tampered with. */
    if (rc == STATUS_OK && j->repaired != 0) {
        c.mending = false;
        c.confirming = true;
        rc = compare_all(&c, "confirming", err);
    }
    if (rc == STATUS_OK)
        atomic_store(&j->rows_total, atomic_load(&j->rows_done));
    if (rc == STATUS_OK && (j->repair || j->remaining == 0))
        core_note_verified(ix, began_ms);
    checker_close(&c);
    return rc;
}

/* Goes on with the round that is under way, or starts one. Returns when it began. */
static int64_t resume_round(checker *c)
{
    indexer *ix = c->ix;
    pthread_mutex_lock(&ix->lock);
    if (ix->state.round_began_ms == 0)
        ix->state.round_began_ms = ix->table.env->now_ms(ix->table.env);
    const int64_t began_ms = ix->state.round_began_ms;
    ix->outside.round = c->job;
    atomic_store(&c->job->rows_per_second, ix->schema->hbase.verify_rows_per_second);
    buffer_set(&c->after, buffer_slice(&ix->state.round_last_key));
    pthread_mutex_unlock(&ix->lock);
    return began_ms;
}

/* An empty `after` ends the round. */
static status save_round(checker *c, error_info *err)
{
    indexer *ix = c->ix;
    pthread_mutex_lock(&ix->lock);
    buffer_clear(&ix->state.round_last_key);
    buffer_add(&ix->state.round_last_key, buffer_slice(&c->after));
    if (c->after.size == 0)
        ix->state.round_began_ms = 0;
    pthread_mutex_unlock(&ix->lock);
    return core_save_state(ix, err);
}

static status compare_round(checker *c, error_info *err)
{
    for (;;) {
        const status compared = checker_compare_page(c, NULL, err);
        status rc = compared == STATUS_OK || compared == STATUS_DONE ? checker_send(c, err) : compared;
        if (rc != STATUS_OK || compared == STATUS_DONE || (rc = save_round(c, err)) != STATUS_OK)
            return rc;
    }
}

status verify_run_round(indexer *ix, error_info *err)
{
    job *j = job_create(JOB_VERIFY, NULL);
    if (j == NULL)
        return error_no_memory(err);
    j->indexer = ix;
    j->limit = ix->until_closing;
    job_start_clock(j, 0);
    checker c = checker_open(j, true);
    const int64_t began_ms = resume_round(&c);
    /* First, so that a successor soon lists them; and a refused row that others have deleted shows in no scan. */
    status rc = job_touch_outsiders(j, c.schema, ix->live.failures, err);
    if (rc == STATUS_OK)
        rc = indexer_retry_failures(ix, &j->limit, err);
    if (rc == STATUS_OK)
        rc = compare_round(&c, err);
    if (rc == STATUS_OK) {
        core_note_verified(ix, began_ms);
        rc = save_round(&c, err);
    }
    pthread_mutex_lock(&ix->lock);
    ix->outside.round = NULL;
    pthread_mutex_unlock(&ix->lock);
    checker_close(&c);
    job_free(j);
    return rc;
}

static bool is_in_window(document_reader *reader, const row *r, const index_window *window)
{
    const document_field *fields = NULL;
    size_t count = 0;
    error_info ignored; /* The values that fit are what the index holds. */
    document_read(reader, &fields, &count, r, &ignored);
    for (const document_field *f = fields; count > 0; f++, count--)
        for (size_t i = 0; f->field == window->field && i < f->count; i++)
            if (window->since_ms <= f->values[i].number && f->values[i].number < window->until_ms)
                return true;
    return false;
}

/* If the key starts with the time, only that stretch of each bucket is read. */
static key_range narrow(buffer *low, buffer *high, const key_design *design, const index_window *window)
{
    const value_range times = {
        .low.number = window->since_ms, .high.number = window->until_ms - 1, .has_low = true, .has_high = true};
    const bool narrowed = key_part_of(design, window->field) == 0 &&
                          key_part_range(low, high, design, 0, &times) != KEY_FIT_NONE && !low->failed && !high->failed;
    return narrowed ? (key_range){buffer_slice(low), buffer_slice(high)} : (key_range){0};
}

static status resend_window(checker *c, const index_window *window, error_info *err)
{
    buffer low = {0};
    buffer high = {0};
    const scan_options options = {.window = narrow(&low, &high, &c->schema->key, window)};
    document_reader *reader = NULL;
    scan *rows = NULL;
    row r;
    status rc = document_reader_open(&reader, c->schema, &window->field->number, 1, err);
    if (rc == STATUS_OK)
        rc = job_scan(&rows, &c->page_memory, c->job, c->schema, options, err);
    while (rc == STATUS_OK && (rc = scan_next(rows, &r, err)) == STATUS_OK)
        if (is_in_window(reader, &r, window) && (rc = job_pace(c->job, 1, err)) == STATUS_OK)
            rc = checker_mend(c, r.key, err);
    arena_reset(&c->page_memory);
    document_reader_close(reader);
    buffer_free(&low);
    buffer_free(&high);
    return rc == STATUS_DONE ? checker_send(c, err) : rc;
}

status verify_run_window(job *j, error_info *err)
{
    checker c = checker_open(j, true);
    const index_window window = {c.schema->fields[j->time_field], j->since_ms, j->until_ms};
    job_set_phase(j, "copying");
    job_start_clock(j, 0);
    status rc = resend_window(&c, &window, err);
    atomic_store(&j->rows_total, atomic_load(&j->rows_done));
    if (rc == STATUS_OK) {
        job_set_phase(j, "removing orphans");
        rc = walk(&c, &window, err);
    }
    checker_close(&c);
    return rc;
}
