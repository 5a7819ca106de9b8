/* For each segment, the cheapest way to the total, the buckets and the hits is chosen. The order of a column's
 * values may give any of them outright; what is left takes a sweep.
 */
#include "query/executor/executor.h"
#include "indexer/segment/value_order.h"
#include "query/aggs/aggs.h"
#include "query/executor/sweep.h"
#include "query/segments/match.h"
#include "query/segments/shortlist.h"
#include <math.h>

struct executor {
    const weight *query;
    const weight *post_filter; /* Only with aggregations; otherwise it is a part of `query`. */
    bool scores_all;           /* The best score is wanted, and does not order the hits. */
    sweeper sweep;
};

bool executor_needs_scores(const search_spec *spec)
{
    return (spec->scores && spec->size > 0) || spec->has_min_score || aggs_need_scores(spec->aggs);
}

static void mark_query_fields(bool *used, const query *q)
{
    if (q->field != NULL && q->field->number != FIELD_NUMBER_NONE)
        used[q->field->number] = true;
    for (size_t i = 0; i < query_child_count(q); i++)
        mark_query_fields(used, query_child(q, i));
}

void executor_mark_fields(bool *used, const search_spec *spec)
{
    mark_query_fields(used, spec->query);
    if (spec->post_filter != NULL)
        mark_query_fields(used, spec->post_filter);
    for (size_t i = 0; i < spec->sort.count && spec->size > 0; i++)
        if (spec->sort.keys[i].field != NULL)
            used[spec->sort.keys[i].field->number] = true;
    if (spec->aggs == NULL)
        return;
    aggs_mark_fields(used, spec->aggs, spec->table);
    for (size_t i = 0; i < aggs_query_count(spec->aggs); i++)
        mark_query_fields(used, *aggs_query(spec->aggs, spec->table, i));
}

static status weigh_queries(executor *e, arena *memory, const weight_corpus *corpus, error_info *err)
{
    const search_spec *spec = e->sweep.spec;
    const query *q = spec->query;
    if (spec->post_filter != NULL && spec->aggs != NULL) {
        const status rc = weight_make(&e->post_filter, memory, spec->post_filter, false, corpus, err);
        if (rc != STATUS_OK)
            return rc;
    } else if (spec->post_filter != NULL) {
        query *both = query_new(memory, QUERY_BOOL, NULL);
        if (both == NULL || !query_list_add(&both->boolean.must, memory, q) ||
            !query_list_add(&both->boolean.filter, memory, spec->post_filter))
            return error_no_memory(err);
        q = both;
    }
    return weight_make(&e->query, memory, q, e->sweep.scored, corpus, err);
}

static void release(void *matching)
{
    matcher_context_free(matching);
}

status executor_open(executor **out, arena *memory, const search_spec *spec, const live_segment *corpus,
                     size_t corpus_count, error_info *err)
{
    executor *e = *out = arena_new(memory, executor);
    if (e == NULL)
        return error_no_memory(err);
    sweeper *s = &e->sweep;
    if (!arena_own(memory, &s->matching, release) || (s->room = matcher_room_at(&s->matching, 0)) == NULL)
        return error_no_memory(err);
    s->spec = spec;
    s->scored = executor_needs_scores(spec);
    s->filters_after = spec->post_filter != NULL && spec->aggs != NULL;
    s->max_score = -INFINITY;
    const bool best_first = spec->sort.keys->kind == SORT_SCORE && spec->sort.keys->descending;
    e->scores_all = spec->scores && spec->size > 0 && !best_first;

    const status rc = weigh_queries(e, memory, &(weight_corpus){spec->schema, corpus, corpus_count}, err);
    return rc == STATUS_OK && spec->size > 0 ? top_open(&s->top, memory, spec->size, spec->after, err) : rc;
}

/* Whether the segment's share of the total can be taken apart from its hits. */
static bool may_count_ahead(const sweeper *s)
{
    return sweep_is_counting(s) && !s->spec->has_min_score && !s->filters_after;
}

/* Takes the count from the matcher, if that knows it or enough of it. */
static void count_known(sweeper *s)
{
    const matcher *root = s->root;
    const uint32_t doc_count = s->matching.doc_count;
    const uint32_t dead = doc_count - s->scope.documents.live_count;
    const uint32_t least = root->least > dead ? root->least - dead : 0;
    if (s->total + least >= s->spec->count_limit || (root->counted && (dead == 0 || root->least == doc_count))) {
        s->total += least;
        s->counted = true;
    }
    /* An order, once there is one, lets the matcher of a range know its count. */
    if (root->range != NULL && dead == 0 && !s->lists_all && s->spec->count_limit == UINT64_MAX)
        value_order_wish(root->range->values, &s->matching.memory);
}

/* STATUS_DONE if the aggregations need the matches listed. */
static status aggregate_by_counts(const sweeper *s, error_info *err)
{
    const matcher *root = s->root;
    const bool all = root->least == s->matching.doc_count;
    if (s->scored || s->filters_after || s->scope.documents.live_count < s->matching.doc_count ||
        (!all && root->range == NULL))
        return STATUS_DONE;
    return aggs_count(s->spec->aggs, all ? NULL : root->range, err);
}

static status find_unscored_hits(executor *e, error_info *err)
{
    sweeper *s = &e->sweep;
    const status rc = shortlist_search(s->top, &s->matching, s->root, e->query);
    if (rc == STATUS_DONE)
        return sweep_segment(s, err);
    return rc == STATUS_OK ? sweep_count(s, err) : rc;
}

static status find_scored_hits(sweeper *s, error_info *err)
{
    const bool counts_first = may_count_ahead(s) && !s->root->slow && s->root->least >= POSTINGS_BLOCK;
    const status rc = counts_first ? sweep_count(s, err) : STATUS_OK;
    if (rc != STATUS_OK)
        return rc;
    if (s->spec->scores && s->spec->after == NULL && !sweep_is_counting(s))
        s->floor = floor_find(s->root, &s->matching, s->room, s->spec->size, top_floor(s->top, 0));
    return sweep_segment(s, err);
}

static status find_rest(executor *e, error_info *err)
{
    sweeper *s = &e->sweep;
    s->floor = (first_floor){0, s->root->cost};
    if (s->top != NULL && !s->lists_all)
        return s->scored ? find_scored_hits(s, err) : find_unscored_hits(e, err);
    return s->lists_all || sweep_is_counting(s) ? sweep_segment(s, err) : STATUS_OK;
}

static status search_segment(executor *e, error_info *err)
{
    sweeper *s = &e->sweep;
    status rc = s->spec->aggs != NULL ? aggregate_by_counts(s, err) : STATUS_OK;
    if (rc != STATUS_OK && rc != STATUS_DONE)
        return rc;
    s->aggregates = rc == STATUS_DONE;
    s->lists_all = s->aggregates || e->scores_all;
    if (may_count_ahead(s))
        count_known(s);
    rc = s->filters_after ? matcher_open(&s->post, &s->matching, e->post_filter) : STATUS_OK;
    if (rc == STATUS_OK && s->top != NULL)
        rc = top_begin(s->top, &s->scope, &s->spec->sort, err);
    if (rc == STATUS_OK)
        rc = find_rest(e, err);
    if (rc == STATUS_OK && s->matching.out_of_memory)
        rc = error_no_memory(err);
    return rc == STATUS_OK && s->top != NULL ? top_end(s->top, err) : rc;
}

status executor_add(executor *e, const live_segment *documents, error_info *err)
{
    sweeper *s = &e->sweep;
    const search_spec *spec = s->spec;
    s->scope = (segment_scope){*documents, spec->schema, spec->table, spec->limit};
    s->counted = false;
    matcher_context_enter(&s->matching, &s->scope, err);
    status rc = matcher_open(&s->root, &s->matching, e->query);
    if (rc != STATUS_OK || (s->root == NULL && !aggs_need_all_rows(spec->aggs)))
        return rc;
    if (spec->aggs != NULL)
        rc = aggs_begin(spec->aggs, &s->scope, err);
    if (rc == STATUS_OK && s->root != NULL)
        rc = search_segment(e, err);
    return rc == STATUS_OK && spec->aggs != NULL ? aggs_end(spec->aggs, err) : rc;
}

search_result executor_result(const executor *e)
{
    const sweeper *s = &e->sweep;
    search_result result = {.total = s->total, .max_score = s->max_score >= 0 ? s->max_score : NAN};
    if (s->top != NULL)
        result.hits = top_hits(s->top, 0, &result.hit_count);
    return result;
}
