#include "query/search/job.h"
#include "indexer/indexer.h"
#include "query/executor/executor.h"
#include "query/rows/search.h"
#include "query/search/recheck.h"
#include <math.h>
#include <stdlib.h>

static deadline no_later_than(const deadline *outer, int64_t at_ms)
{
    deadline limit = outer != NULL ? *outer : (deadline){0};
    if (at_ms != 0 && (limit.at_ms == 0 || at_ms < limit.at_ms))
        limit.at_ms = at_ms;
    return limit;
}

status search_job_start(search_job *job, const search_request *request, search_purpose purpose, error_info *err)
{
    *job = (search_job){.memory = request->memory, .started_ms = clock_elapsed_ms(), .max_score = NAN};
    job->report = request->report;
    const status rc = search_options_parse(&job->options, request, purpose, err);
    const int64_t timeout_ms = job->options.timeout_ms < INT32_MAX ? job->options.timeout_ms : INT32_MAX;
    job->limit = no_later_than(request->limit, timeout_ms > 0 ? job->started_ms + timeout_ms : 0);
    job->wait = no_later_than(&job->limit, timeout_ms > 0 ? 0 : job->started_ms + SEARCH_WAIT_MS_DEFAULT);
    job->keep_alive_ms = job->options.scroll_ms;
    return rc;
}

status search_job_take_tables(search_job *job, const search_table *tables, size_t count, error_info *err)
{
    job->pins = arena_array(job->memory, table_pin, count + 1);
    if (job->pins == NULL)
        return error_no_memory(err);
    for (job->count = 0; job->count < count; job->count++)
        job->pins[job->count] = pin_start(&tables[job->count]);
    return STATUS_OK;
}

void search_job_borrow_pins(search_job *job, table_pin *pins, size_t count)
{
    job->pins = pins;
    job->count = count;
    job->pins_are_lent = true;
}

void search_job_end(search_job *job)
{
    search_turn_end(&job->turn);
    if (job->report != NULL && job->is_planned)
        search_report_add(job->report, job->plans, job->count, &job->usage);
    for (size_t i = 0; i < job->count && !job->pins_are_lent; i++)
        pin_release(&job->pins[i]);
}

/* Resolving: the request against each table's schema. */

static status check_window(const search_options *o, const schema *s, error_info *err)
{
    if (o->from + o->size <= s->max_result_window)
        return STATUS_OK;
    if (o->scroll_ms > 0)
        return error_set(err, STATUS_INVALID,
                         "Batch size is too large, size must be less than or equal to: [%u] but was [%lld]",
                         s->max_result_window, (long long)o->size);
    return error_set(err, STATUS_INVALID,
                     "Result window is too large, from + size must be less than or equal to: [%u] but was [%lld]. "
                     "Page with [cursor] or [search_after], or raise [index.max_result_window].",
                     s->max_result_window, (long long)o->from + o->size);
}

static status resolve_table(search_job *job, uint32_t number, const sort_order *order, error_info *err)
{
    const search_options *o = &job->options;
    const query_context *context = &job->tables[number].context;
    /* A cursor is past the hits that `from` skipped. The one hit more shows whether any follow. */
    const int64_t skipped = o->cursor != NULL ? 0 : o->from;
    search_spec *spec = &job->specs[number];
    *spec = (search_spec){
        .schema = context->schema,
        .table = number,
        .has_min_score = o->has_min_score,
        .min_score = (float)o->min_score,
        .sort = *order,
        .after = job->after.values != NULL ? &job->after : NULL,
        .size = o->size > 0 ? (size_t)(skipped + o->size + 1) : 0,
        .scores = o->track_scores || sort_uses_score(order),
        .count_limit = o->track_total == TOTAL_EXACT ? UINT64_MAX : (uint64_t)(o->track_total + 1),
        .aggs = job->aggs,
        .limit = &job->limit,
    };
    json_object *post_filter = json_member(o->body, "post_filter");
    status rc = check_window(o, context->schema, err);
    if (rc == STATUS_OK)
        rc = query_parse(&spec->query, context, json_member(o->body, "query"), err);
    if (rc == STATUS_OK && post_filter != NULL)
        rc = query_parse(&spec->post_filter, context, post_filter, err);
    job->tables[number].query = spec->query;
    return rc;
}

static status resolve_start(search_job *job, const sort_order *order, error_info *err)
{
    json_object *after = json_member(job->options.body, "search_after");
    if (job->options.cursor != NULL)
        return sort_parse_cursor(&job->after, job->memory, order, slice_of_string(job->options.cursor), err);
    if (after != NULL && json_member(job->options.body, "sort") == NULL)
        return error_set(err, STATUS_INVALID, "[search_after] needs a [sort] with at least one field");
    return after != NULL ? sort_parse_after(&job->after, job->memory, order, after, err) : STATUS_OK;
}

static status resolve(search_job *job, error_info *err)
{
    arena *memory = job->memory;
    const schema **schemas = arena_array(memory, const schema *, job->count);
    sort_order *orders = arena_array(memory, sort_order, job->count);
    job->tables = arena_array(memory, fetch_table, job->count);
    job->specs = arena_array(memory, search_spec, job->count);
    job->plans = arena_array(memory, query_plan, job->count);
    if (schemas == NULL || orders == NULL || job->tables == NULL || job->specs == NULL || job->plans == NULL)
        return error_no_memory(err);
    for (size_t i = 0; i < job->count; i++) {
        const search_table *table = &job->pins[i].table;
        const query_context context = {memory, table->schema, table->analyzers, job->pins[i].began_ms};
        job->tables[i] =
            (fetch_table){.name = table->name, .context = context, .store = table->store, .limit = &job->limit};
        schemas[i] = table->schema;
    }

    json_object *body = job->options.body;
    status rc = sort_parse(orders, memory, schemas, job->count, json_member(body, "sort"), err);
    if (rc == STATUS_OK)
        rc = resolve_start(job, orders, err);
    if (rc == STATUS_OK)
        rc = fetch_parse(&job->fetch, memory, job->tables, job->count, body, err);
    if (rc == STATUS_OK)
        rc = aggs_open(&job->aggs, memory, job->tables, job->count, job->options.aggs, err);
    for (uint32_t i = 0; i < job->count && rc == STATUS_OK; i++)
        rc = resolve_table(job, i, &orders[i], err);
    return rc;
}

/* Planning and pinning. */

/* Where each of a table's queries is kept, from 0 on; NULL past the last. One may hold NULL. */
static const query **query_slot_at(search_job *job, size_t table, size_t position)
{
    search_spec *spec = &job->specs[table];
    if (position < 2)
        return position == 0 ? &spec->query : &spec->post_filter;
    return position - 2 < aggs_query_count(job->aggs) ? aggs_query(job->aggs, (uint32_t)table, position - 2) : NULL;
}

static bool needs_rewrite(search_job *job, size_t table)
{
    const query **q;
    for (size_t i = 0; (q = query_slot_at(job, table, i)) != NULL; i++)
        if (*q != NULL && query_needs_rewrite(*q))
            return true;
    return false;
}

static status rewrite(search_job *job, size_t table, error_info *err)
{
    const table_pin *pin = &job->pins[table];
    searcher *index = pin->table.searcher;
    status rc = STATUS_OK;
    const query **q;
    for (size_t i = 0; rc == STATUS_OK && (q = query_slot_at(job, table, i)) != NULL; i++)
        if (*q != NULL && query_needs_rewrite(*q) && index->ops->rewrite != NULL)
            rc = index->ops->rewrite(index, pin->view, q, job->memory, &job->limit, err);
    return rc;
}

status search_job_plan(search_job *job, error_info *err)
{
    status rc = job->count > 0 ? resolve(job, err) : STATUS_OK;
    for (size_t i = 0; i < job->count && rc == STATUS_OK; i++) {
        const search_spec *spec = &job->specs[i];
        const plan_options options = {
            .forced = job->options.forced,
            .scored = executor_needs_scores(spec),
            .index_only = needs_rewrite(job, i) && job->pins[i].table.searcher->ops->rewrite == NULL,
            .all_rows = aggs_need_all_rows(job->aggs),
        };
        rc = plan_make(&job->plans[i], job->memory, spec->schema, spec->query, &options, err);
    }
    job->is_planned = rc == STATUS_OK;
    return rc;
}

static void release_schema(void *s)
{
    schema_release(s);
}

/* Pins each table that lacks what its plan needs. *moved says that some schema changed meanwhile. */
static status pin_tables(bool *moved, search_job *job, error_info *err)
{
    status rc = STATUS_OK;
    for (size_t i = 0; i < job->count && rc == STATUS_OK; i++) {
        table_pin *pin = &job->pins[i];
        const pin_terms terms = {job->plans[i].source == PLAN_INDEX || needs_rewrite(job, i), job->options.eventual,
                                 job->keep_alive_ms, &job->wait};
        if (pin->snapshot != NULL && (pin->view != NULL || !terms.needs_index))
            continue;
        if (job->pins_are_lent)
            return error_set(err, STATUS_INVALID, "this search needs the index, which its context does not hold");
        pin_release(pin);
        rc = pin_table(pin, &terms, err);
        if (pin->table.schema == job->specs[i].schema)
            continue;
        *moved = true;
        /* It is the view's, and what is resolved against it outlasts the view. */
        if (!arena_own(job->memory, (void *)schema_retain(pin->table.schema), release_schema))
            return error_no_memory(err);
    }
    return rc;
}

/* Screening costs a count all of its rows, so it is left out where the index has met no such key. */
static bool may_have_misfit_keys(const search_table *table)
{
    if (table->store->shared == NULL || table->schema->key.part_count == 0)
        return false;
    indexer_status index;
    indexer_get_status(&index, table->indexer);
    return !index.ready || index.failed_rows > 0;
}

status search_job_prepare(search_job *job, error_info *err)
{
    status rc = STATUS_OK;
    /* A table's schema moves at most once, when its index is pinned. */
    for (bool moved = true; moved && rc == STATUS_OK;) {
        moved = false;
        rc = search_job_plan(job, err);
        if (rc == STATUS_OK)
            rc = pin_tables(&moved, job, err);
    }
    for (size_t i = 0; i < job->count && rc == STATUS_OK; i++) {
        job->specs[i].now_ms = job->pins[i].now_ms;
        job->specs[i].screens_keys = may_have_misfit_keys(&job->pins[i].table);
        job->tables[i].read = (rows_read){.snapshot = job->pins[i].snapshot, .now_ms = job->pins[i].now_ms};
        rc = rewrite(job, i, err);
    }
    return rc;
}

/* Running. */

status search_job_run_table(search_result *out, search_job *job, size_t table, arena *memory, error_info *err)
{
    const table_pin *pin = &job->pins[table];
    const search_spec *spec = &job->specs[table];
    searcher *index = pin->table.searcher;
    if (job->plans[table].source == PLAN_STORE)
        return rows_search(out, &job->usage, memory, pin->table.store, pin->snapshot, &job->plans[table], spec, err);
    if (pin->rechecks)
        return recheck_search(out, memory, pin, job->tables, spec, err);
    return index->ops->search(index, pin->view, out, memory, spec, err);
}

void search_job_take_turns(search_job *job)
{
    for (size_t i = 0; i < job->count; i++) {
        const table_pin *pin = &job->pins[i];
        if (pin->table.store->shared != NULL || (pin->view != NULL && pin->view->snapshot == NULL))
            return; /* It waits on the network. */
    }
    search_turn_begin(&job->turn, &job->limit);
}

/* Merges a table's hits into the job's, keeping the first `size`. */
static status merge_hits(search_job *job, const search_result *result, error_info *err)
{
    if (job->hit_count == 0) {
        job->hits = result->hits;
        job->hit_count = result->hit_count;
    } else if (result->hit_count > 0) {
        const size_t both = job->hit_count + result->hit_count;
        const size_t count = both < job->specs->size ? both : job->specs->size;
        search_hit *merged = arena_array(job->memory, search_hit, count);
        if (merged == NULL)
            return error_no_memory(err);
        for (size_t old = 0, fresh = 0; old + fresh < count;) {
            const bool takes_old = fresh == result->hit_count ||
                                   (old < job->hit_count &&
                                    sort_compare_hits(&job->specs->sort, &job->hits[old], &result->hits[fresh]) < 0);
            merged[old + fresh] = takes_old ? job->hits[old] : result->hits[fresh];
            old += takes_old;
            fresh += !takes_old;
        }
        job->hits = merged;
        job->hit_count = count;
    }
    return STATUS_OK;
}

static void cut_page(search_job *job)
{
    const search_spec *spec = job->specs;
    const sort_key *first = spec->sort.keys;
    if (first->kind == SORT_SCORE && first->descending)
        job->max_score = job->hit_count > 0 ? job->hits->score : NAN;
    else if (!job->options.track_scores)
        job->max_score = NAN;
    if (job->hit_count == 0)
        return;

    job->more = job->hit_count == spec->size;
    job->hit_count -= job->more;
    const size_t skipped = spec->size - 1 - (size_t)job->options.size;
    const size_t passed = skipped < job->hit_count ? skipped : job->hit_count;
    job->hits += passed;
    job->hit_count -= passed;
    for (size_t i = 0; i < job->hit_count; i++)
        job->usage.rows_read += job->plans[job->hits[i].table].source == PLAN_INDEX;
}

static status run_tables(search_job *job, bool *index_failed, error_info *err)
{
    status rc = search_job_prepare(job, err);
    *index_failed = rc == STATUS_CORRUPT;
    search_job_take_turns(job);
    for (size_t i = 0; i < job->count && rc == STATUS_OK; i++) {
        search_result result;
        rc = search_job_run_table(&result, job, i, job->memory, err);
        if (rc != STATUS_OK) {
            *index_failed = job->pins[i].view != NULL && (rc == STATUS_CORRUPT || rc == STATUS_NOT_FOUND);
            break;
        }
        job->total += result.total;
        job->max_score = fmaxf(job->max_score, result.max_score);
        job->approximate |= result.approximate;
        rc = merge_hits(job, &result, err);
    }
    return rc;
}

/* An index that turns out to be damaged or gone is rebuilt, and catching up again waits for that. */
static void start_over(search_job *job)
{
    search_turn_end(&job->turn);
    for (size_t i = 0; i < job->count; i++)
        pin_release(&job->pins[i]);
    job->hit_count = 0;
    job->total = 0;
    job->max_score = NAN;
    job->usage = (plan_usage){0};
}

status search_job_run(search_job *job, error_info *err)
{
    bool index_failed;
    status rc = run_tables(job, &index_failed, err);
    if (index_failed && !job->pins_are_lent) {
        start_over(job);
        rc = run_tables(job, &index_failed, err);
    }
    if (rc == STATUS_OK && job->count > 0)
        cut_page(job);
    return rc;
}
