/* The kinds of request. Each is a job, with its own tables or a context's. */
#include "query/search/search.h"
#include "query/search/held.h"
#include "query/search/reply.h"

static status use_point_in_time(held_context **out, search_job *job, const search_request *request, error_info *err)
{
    const status rc = held_use(out, request->contexts, SEARCH_POINT_IN_TIME,
                               slice_of_string(job->options.point_in_time), job->options.keep_alive_ms, err);
    if (rc != STATUS_OK)
        return rc;
    search_job_borrow_pins(job, (*out)->pins, (*out)->count);
    return (*out)->tiebreak ? search_add_tiebreak(&job->options, err) : STATUS_OK;
}

/* *context is the point in time that the job reads, if any. Afterwards call `finish`. */
static status begin(search_job *job, held_context **context, const search_request *request, search_purpose purpose,
                    error_info *err)
{
    *context = NULL;
    const status rc = search_job_start(job, request, purpose, err);
    if (rc != STATUS_OK)
        return rc;
    return job->options.point_in_time != NULL ? use_point_in_time(context, job, request, err)
                                              : search_job_take_tables(job, request->tables, request->table_count, err);
}

static status finish(search_job *job, held_context *context, const search_request *request, status rc)
{
    search_job_end(job);
    held_put(request->contexts, context);
    return rc;
}

static status hold(held_context **out, search_job *job, const search_request *request, search_context_kind kind,
                   error_info *err)
{
    const status rc = held_add(out, request->contexts, kind, job->pins, job->count, job->keep_alive_ms, err);
    job->pins_are_lent = rc == STATUS_OK;
    return rc;
}

static status add_scroll_page(buffer *out, search_job *job, held_context *scroll, error_info *err)
{
    const status rc = reply_add_search(out, job, "_scroll_id", scroll->id, err);
    if (rc != STATUS_OK || job->hit_count == 0)
        return rc;
    buffer_clear(&scroll->cursor);
    reply_add_cursor(&scroll->cursor, job);
    return buffer_status(&scroll->cursor, err);
}

static status open_scroll(buffer *out, held_context **scroll, search_job *job, const search_request *request,
                          error_info *err)
{
    status rc = hold(scroll, job, request, SEARCH_SCROLL, err);
    if (rc != STATUS_OK)
        return rc;
    held_context *s = *scroll;
    s->total = job->total;
    json_add_value(&s->body, job->options.body);
    json_add_value(&s->parameters, request->parameters);
    rc = s->body.failed || s->parameters.failed ? error_no_memory(err) : add_scroll_page(out, job, s, err);
    if (rc != STATUS_OK)
        search_contexts_end(request->contexts, SEARCH_SCROLL, slice_of_string(s->id));
    return rc;
}

status search_run(buffer *out, const search_request *request, error_info *err)
{
    search_job job;
    held_context *context;
    status rc = begin(&job, &context, request, PURPOSE_SEARCH, err);
    if (rc == STATUS_OK)
        rc = search_job_run(&job, err);
    if (rc == STATUS_OK && job.options.scroll_ms > 0)
        rc = open_scroll(out, &context, &job, request, err);
    else if (rc == STATUS_OK)
        rc = reply_add_search(out, &job, "pit_id", job.options.point_in_time, err);
    return finish(&job, context, request, rc);
}

/* The scroll's search again, after its last hit, with neither aggregations nor a new count. */
static status run_next_page(buffer *out, held_context *scroll, const search_request *request, error_info *err)
{
    search_request again = {
        .contexts = request->contexts, .limit = request->limit, .memory = request->memory, .report = request->report};
    status rc = json_read_in(&again.body, again.memory, buffer_slice(&scroll->body), err);
    if (rc == STATUS_OK)
        rc = json_read_in(&again.parameters, again.memory, buffer_slice(&scroll->parameters), err);
    if (rc != STATUS_OK)
        return rc;

    search_job job;
    rc = search_job_start(&job, &again, PURPOSE_SEARCH, err);
    search_job_borrow_pins(&job, scroll->pins, scroll->count);
    job.options.cursor = scroll->cursor.size > 0 ? buffer_string(&scroll->cursor) : NULL;
    job.options.aggs = NULL;
    job.options.track_total = TOTAL_NONE;
    job.options.total_as_int = false;
    if (rc == STATUS_OK)
        rc = search_parse_flag(&job.options.total_as_int, request, "rest_total_hits_as_int", err);
    if (rc == STATUS_OK)
        rc = search_job_run(&job, err);
    job.options.track_total = TOTAL_EXACT;
    job.total = scroll->total;
    if (rc == STATUS_OK)
        rc = add_scroll_page(out, &job, scroll, err);
    search_job_end(&job);
    return rc;
}

status search_scroll(buffer *out, const search_request *request, error_info *err)
{
    static const char *const known[] = {"scroll_id", "scroll", NULL};
    const char *id = NULL;
    int64_t keep_alive_ms = 0;
    held_context *scroll = NULL;
    status rc = request->body != NULL ? json_check_keys(request->body, "scroll", known, err) : STATUS_OK;
    if (rc == STATUS_OK)
        rc = json_option_string(&id, search_option(request, "scroll_id"), "scroll_id", err);
    if (rc == STATUS_OK && id == NULL)
        return error_typed(err, STATUS_INVALID, "action_request_validation_exception",
                           "Validation Failed: 1: scrollId is missing;");
    if (rc == STATUS_OK)
        rc = search_parse_keep_alive(&keep_alive_ms, search_option(request, "scroll"), "scroll", err);
    if (rc == STATUS_OK)
        rc = held_use(&scroll, request->contexts, SEARCH_SCROLL, slice_of_string(id), keep_alive_ms, err);
    if (rc != STATUS_OK)
        return rc;
    pthread_mutex_lock(&scroll->turn);
    rc = run_next_page(out, scroll, request, err);
    pthread_mutex_unlock(&scroll->turn);
    held_put(request->contexts, scroll);
    return rc;
}

status search_point_in_time(buffer *id, const search_request *request, bool tiebreak, error_info *err)
{
    search_job job;
    held_context *context;
    json_object *keep_alive = json_member(request->parameters, "keep_alive");
    if (keep_alive == NULL)
        return error_typed(err, STATUS_INVALID, "action_request_validation_exception",
                           "Validation Failed: 1: [keep_alive] is not specified;");
    status rc = begin(&job, &context, request, PURPOSE_WALK, err);
    if (rc == STATUS_OK)
        rc = search_parse_keep_alive(&job.keep_alive_ms, keep_alive, "keep_alive", err);
    const pin_terms terms = {true, job.options.eventual, job.keep_alive_ms, &job.wait};
    for (size_t i = 0; i < job.count && rc == STATUS_OK; i++)
        rc = pin_table(&job.pins[i], &terms, err);
    if (rc == STATUS_OK)
        rc = hold(&context, &job, request, SEARCH_POINT_IN_TIME, err);
    if (rc == STATUS_OK) {
        context->tiebreak = tiebreak;
        buffer_add_string(id, context->id);
    }
    return finish(&job, context, request, rc);
}

status search_count(buffer *out, const search_request *request, error_info *err)
{
    search_job job;
    held_context *context;
    status rc = begin(&job, &context, request, PURPOSE_COUNT, err);
    if (rc == STATUS_OK)
        rc = search_job_run(&job, err);
    if (rc == STATUS_OK)
        reply_add_count(out, &job);
    return finish(&job, context, request, rc == STATUS_OK ? buffer_status(out, err) : rc);
}

status search_explain(buffer *out, const search_request *request, error_info *err)
{
    search_job job;
    held_context *context;
    status rc = begin(&job, &context, request, PURPOSE_SEARCH, err);
    if (rc == STATUS_OK && job.count != 1)
        rc = error_set(err, STATUS_INVALID, "[_plan] explains one table, and %zu were named", job.count);
    if (rc == STATUS_OK)
        rc = search_job_plan(&job, err);
    if (rc == STATUS_OK) {
        buffer_add_string(out, "{\"plan\":{");
        rc = plan_put_explanation(out, job.plans, err);
        buffer_add_string(out, "}}");
    }
    return finish(&job, context, request, rc == STATUS_OK ? buffer_status(out, err) : rc);
}

static status make_page(search_page *out, search_job *job, error_info *err)
{
    *out = (search_page){
        .hits = job->hits,
        .hit_count = job->hit_count,
        .total = job->total,
        .total_is_exact = job->options.track_total >= 0 && job->total <= (uint64_t)job->options.track_total,
        .from_store = job->count == 0 || job->plans->source == PLAN_STORE,
    };
    if (job->options.track_total >= 0 && !out->total_is_exact)
        out->total = (uint64_t)job->options.track_total;
    if (job->more) {
        buffer cursor = {0};
        reply_add_cursor(&cursor, job);
        out->cursor = cursor.failed ? NULL : arena_string(job->memory, buffer_slice(&cursor));
        buffer_free(&cursor);
        if (out->cursor == NULL)
            return error_no_memory(err);
    }
    return STATUS_OK;
}

/* A hit that has no row yet was found at the very snapshot that rows are read at, so its `seq` is its row's. */
static status give_empty_rows(search_job *job, error_info *err)
{
    row *rows = arena_array(job->memory, row, job->hit_count + 1);
    if (rows == NULL)
        return error_no_memory(err);
    for (size_t i = 0; i < job->hit_count; i++) {
        search_hit *hit = &job->hits[i];
        rows[i] = (row){.key = hit->key, .seq = hit->seq};
        hit->row = hit->row != NULL ? hit->row : &rows[i];
    }
    return STATUS_OK;
}

status search_rows(search_page *out, const search_request *request, error_info *err)
{
    search_job job;
    held_context *context;
    status rc = begin(&job, &context, request, PURPOSE_SEARCH, err);
    if (rc == STATUS_OK && job.options.aggs != NULL)
        rc = error_set(err, STATUS_INVALID, "[aggs] is not supported where hits come as rows");
    if (rc == STATUS_OK)
        rc = search_job_run(&job, err);
    if (rc == STATUS_OK)
        rc = request->keys_only ? give_empty_rows(&job, err)
                                : fetch_rows(job.hits, job.hit_count, job.tables, job.memory, err);
    if (rc == STATUS_OK)
        rc = make_page(out, &job, err);
    return finish(&job, context, request, rc);
}
