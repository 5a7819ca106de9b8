/* query/rows/search.c: the ways in which the store answers, from the cheapest:
 *
 *   the keys decide the matches and their order   the first rows are the hits
 *   the keys decide the order                     rows are tested until the page is certain
 *   they do so for each of a few listed values    one such search for each, merged
 *   neither, or there are aggregations            every row is tested, bucket after bucket
 *
 * Where the keys decide the matches, the total comes from counting keys.
 */
#include "query/rows/search.h"
#include "query/plan/residue.h"
#include "query/rows/batch.h"
#include "query/rows/order.h"
#include <math.h>
#include <stdlib.h>

enum {
    LISTED_VALUES_MAX = 256, /* That are searched one by one, */
    LISTED_HITS_MAX = 50000, /* for at most so many hits in all. */
};

typedef struct store_search {
    arena *memory;
    rows_store *store;
    const query_plan *plan;
    const search_spec *spec;
    plan_usage *usage;
    hit_order order;
    scan_options options; /* For all of the plan's keys. */
    bool keys_decide;     /* Every row of the plan is a hit. */
} store_search;

static status next_row(store_search *s, scan *rows, row *out, error_info *err)
{
    const status rc = scan_next(rows, out, err);
    s->usage->rows_read += rc == STATUS_OK;
    return rc;
}

/* For rows that are tested, and are read again if they are hits. */
static scan_options testing_options(const store_search *s)
{
    scan_options options = s->options;
    options.read.unneeded = row_batch_unneeded(s->memory, s->spec);
    return options;
}

static status open_in_order(store_search *s, scan **out, scan_options options, error_info *err)
{
    options.any_order = false;
    options.reverse = s->order.reverse;
    options.window = s->order.ahead;
    options.read.once = false;
    return scan_open(out, s->store, &options, err);
}

/* Adds the row as a hit, unless it stands before the page. */
static status add_hit(store_search *s, search_result *out, const row *r, error_info *err)
{
    const search_spec *spec = s->spec;
    row *copy = arena_new(s->memory, row);
    sort_value *values = arena_array(s->memory, sort_value, spec->sort.count);
    if (copy == NULL || values == NULL)
        return error_no_memory(err);
    *copy = *r;
    if (!arena_copy(&copy->key, s->memory, r->key))
        return error_no_memory(err);
    search_hit *hit = &out->hits[out->hit_count];
    *hit = (search_hit){.key = copy->key,
                        .unsalted = key_unsalted(s->plan->design, copy->key),
                        .values = values,
                        .score = spec->scores ? s->order.score : 0,
                        .table = spec->table,
                        .seq = r->seq,
                        .row = copy};
    const status rc = hit_order_values(values, &s->order, spec, copy->key, s->memory, err);
    if (rc != STATUS_OK || (spec->after != NULL && !sort_hit_is_after(&spec->sort, hit, spec->after)))
        return rc;
    out->hit_count++;
    return arena_copy(&copy->cells, s->memory, r->cells) ? STATUS_OK : error_no_memory(err);
}

static status take_first_rows(store_search *s, scan *rows, search_result *out, error_info *err)
{
    size_t capacity = 0;
    status rc = STATUS_OK;
    while (rc == STATUS_OK && out->hit_count < s->spec->size) {
        row r;
        rc = next_row(s, rows, &r, err);
        if (rc != STATUS_OK)
            break;
        out->total++;
        rc = arena_reserve(s->memory, out->hits, capacity, out->hit_count + 1) ? add_hit(s, out, &r, err)
                                                                               : error_no_memory(err);
    }
    return rc;
}

/* Whether no row after `last` can change the result, given that they come in the hits' order. */
static bool is_settled(const store_search *s, const search_spec *spec, const search_result *result, const row *last)
{
    if (spec->size == 0)
        return result->total >= spec->count_limit;
    if (result->hit_count < spec->size)
        return false;
    return s->order.complete || !hit_order_same_group(&s->order, s->plan->design, result->hits[spec->size - 1].unsalted,
                                                      key_unsalted(s->plan->design, last->key));
}

/* Tests rows until there are no more (STATUS_DONE) or, if `may_stop`, until the result is settled. */
static status test_rows(store_search *s, scan *rows, search_spec spec, bool may_stop, search_result *out,
                        error_info *err)
{
    spec.query = plan_residue(s->memory, s->plan, spec.query);
    if (spec.query == NULL)
        return error_no_memory(err);
    /* One row past a page shows whether its last group is whole. */
    const uint64_t needed = !may_stop ? UINT64_MAX : spec.size > 0 ? spec.size + 1 : spec.count_limit;
    row_batch batch;
    status rc = row_batch_open(&batch, s->memory, &spec, needed, err);
    while (rc == STATUS_OK) {
        row r;
        bool searched = false;
        rc = next_row(s, rows, &r, err);
        if (rc == STATUS_OK)
            rc = row_batch_add(&batch, &r, &searched, err);
        if (rc != STATUS_OK || !searched || !may_stop)
            continue;
        *out = executor_result(batch.executor);
        if (is_settled(s, &spec, out, &r))
            break;
    }
    if (rc == STATUS_DONE) {
        const status finished = row_batch_finish(&batch, out, err);
        rc = finished == STATUS_OK ? STATUS_DONE : finished;
    }
    row_batch_close(&batch);
    return rc;
}

static status test_every_row(store_search *s, search_result *out, error_info *err)
{
    const scan_options options = testing_options(s);
    scan *rows;
    status rc = scan_open(&rows, s->store, &options, err);
    if (rc == STATUS_OK)
        rc = test_rows(s, rows, *s->spec, false, out, err);
    scan_close(rows);
    return rc == STATUS_DONE ? STATUS_OK : rc;
}

/* Adds to *total the matches that the scan has not given yet, until it reaches `limit`. */
static status count_rest(store_search *s, scan *rows, uint64_t *total, uint64_t limit, error_info *err)
{
    if (*total >= limit)
        return STATUS_OK;
    search_spec counting = *s->spec;
    counting.size = 0;
    counting.after = NULL;
    counting.count_limit = limit - *total;
    search_result counted = {0};
    const status rc = s->keys_decide ? scan_count(rows, &counted.total, counting.count_limit, err)
                                     : test_rows(s, rows, counting, true, &counted, err);
    s->usage->rows_counted += s->keys_decide ? counted.total : 0;
    *total += counted.total;
    return rc == STATUS_DONE ? STATUS_OK : rc;
}

/* Counts from the start, and at least far enough to know whether anything matches. */
static status count_matches(store_search *s, uint64_t *total, error_info *err)
{
    const scan_options options = testing_options(s);
    scan *rows;
    *total = 0;
    status rc = scan_open(&rows, s->store, &options, err);
    if (rc == STATUS_OK)
        rc = count_rest(s, rows, total, s->spec->count_limit > 0 ? s->spec->count_limit : 1, err);
    scan_close(rows);
    return rc;
}

static status search_in_order(store_search *s, search_result *out, error_info *err)
{
    const bool resumed = s->spec->after != NULL;
    const bool first_are_hits = s->keys_decide && s->order.complete && s->order.from_keys;
    scan *rows;
    status rc = open_in_order(s, &rows, first_are_hits ? s->options : testing_options(s), err);
    if (rc == STATUS_OK && first_are_hits)
        rc = take_first_rows(s, rows, out, err);
    else if (rc == STATUS_OK)
        rc = test_rows(s, rows, *s->spec, true, out, err);
    if (rc == STATUS_OK && !resumed)
        rc = count_rest(s, rows, &out->total, s->spec->count_limit, err);
    scan_close(rows);
    if (rc == STATUS_DONE)
        rc = STATUS_OK;
    /* The total also takes in the matches that come before the page. */
    if (rc == STATUS_OK && resumed && (out->total < s->spec->count_limit || out->total == 0))
        rc = count_matches(s, &out->total, err);
    return rc;
}

static bool is_of_design(const void *design, slice key)
{
    return key_check(design, key, &(error_info){0}) == STATUS_OK;
}

static status use_plan(store_search *s, const query_plan *plan, error_info *err)
{
    s->plan = plan;
    s->options.lanes = plan->lanes;
    s->options.accepts = s->spec->screens_keys ? is_of_design : NULL;
    s->options.context = plan->design;
    s->keys_decide = plan->exact && s->spec->post_filter == NULL && !s->spec->has_min_score;
    return hit_order_find(&s->order, s->memory, plan, s->spec, err);
}

static int compare_hits(const void *a, const void *b, void *order)
{
    return sort_compare_hits(order, a, b);
}

/* For "the latest rows of these devices". STATUS_DONE if the keys do not give each value's order either. */
static status search_each_listed(const store_search *whole, search_result *out, error_info *err)
{
    const size_t count = plan_listed_count(whole->plan);
    if (count == 0 || count > LISTED_VALUES_MAX || whole->spec->size > LISTED_HITS_MAX / count)
        return STATUS_DONE;
    search_spec spec = *whole->spec;
    size_t capacity = 0;
    for (size_t i = 0; i < count; i++) {
        store_search s = *whole;
        s.spec = &spec;
        query_plan plan;
        search_result found = {0};
        status rc = plan_narrow(&plan, s.memory, whole->plan, i, err);
        if (rc == STATUS_OK)
            rc = use_plan(&s, &plan, err);
        if (rc == STATUS_OK)
            rc = s.order.follows_keys ? search_in_order(&s, &found, err) : STATUS_DONE;
        if (rc != STATUS_OK)
            return rc;
        if (!arena_reserve(s.memory, out->hits, capacity, out->hit_count + found.hit_count + 1))
            return error_no_memory(err);
        for (size_t j = 0; j < found.hit_count; j++)
            out->hits[out->hit_count++] = found.hits[j];
        out->total += found.total;
        spec.count_limit -= found.total < spec.count_limit ? found.total : spec.count_limit;
    }
    qsort_r(out->hits, out->hit_count, sizeof *out->hits, compare_hits, &spec.sort);
    out->hit_count = out->hit_count < spec.size ? out->hit_count : spec.size;
    return STATUS_OK;
}

static status answer(store_search *s, search_result *out, error_info *err)
{
    const search_spec *spec = s->spec;
    const bool scored = spec->scores && spec->size > 0;
    if (spec->aggs != NULL || (scored && !s->order.one_score))
        return test_every_row(s, out, err);
    const status rc = spec->size == 0         ? count_matches(s, &out->total, err)
                      : s->order.follows_keys ? search_in_order(s, out, err)
                                              : search_each_listed(s, out, err);
    if (rc == STATUS_DONE)
        return test_every_row(s, out, err);
    out->max_score = scored && out->total > 0 ? s->order.score : NAN;
    return rc;
}

status rows_search(search_result *out, plan_usage *usage, arena *memory, rows_store *store, rows_snapshot *snapshot,
                   const query_plan *plan, const search_spec *spec, error_info *err)
{
    *out = (search_result){.max_score = NAN};
    if (__builtin_add_overflow(usage->ranges, scan_lanes_range_count(plan->lanes), &usage->ranges))
        usage->ranges = UINT64_MAX;
    const rows_read read = {.snapshot = snapshot, .now_ms = spec->now_ms, .once = !plan->bounded};
    store_search s = {.memory = memory,
                      .store = store,
                      .spec = spec,
                      .usage = usage,
                      .options = {.read = read, .any_order = true, .limit = spec->limit}};
    status rc = use_plan(&s, plan, err);
    if (rc == STATUS_OK && snapshot == NULL)
        rc = store->ops->snapshot(store, &s.options.read.snapshot, err);
    if (rc != STATUS_OK)
        return rc;
    rc = answer(&s, out, err);
    if (snapshot == NULL)
        store->ops->release(store, s.options.read.snapshot);
    return rc;
}
