/* A segment is swept a window at a time. Each window gets only the work that is still owed:
 *
 *     aggregations, or scores of all matches    every match is listed
 *     only the total                            matches are counted as bits
 *     only hits                                 windows, blocks and documents that cannot enter are passed
 *
 * No sweep is needed where the order of a column's values gives the total, the buckets or the hits.
 */
#include "query/executor/executor.h"
#include "indexer/segment/value_order.h"
#include "query/aggs/aggs.h"
#include "query/segments/floor.h"
#include "query/segments/match.h"
#include "query/segments/shortlist.h"
#include <math.h>

enum {
    FIRST_WINDOW_DOCS = 256, /* Windows grow from this, so that a bar is set before much is scored. */
    FIRST_WINDOW_MATCHES = 32,
    WINDOWS_BETWEEN_CHECKS = 64,
    FEW_ONE_IN = 32, /* Documents rarer than this are handled as lists, not as bits. */
};

struct executor {
    const search_spec *spec;
    const weight *query;
    const weight *post_filter; /* Only with aggregations; otherwise it is a part of `query`. */
    bool scored;
    bool scores_all;    /* The best score is wanted, and does not order the hits. */
    top_collector *top; /* NULL if no hits are wanted. */
    uint64_t total;
    float max_score;
    uint32_t windows;
    matcher_context matching;
    matcher_room *room; /* Holds the current window's matches. */

    /* The current segment. */
    segment_scope scope;
    matcher *root, *post;
    bool aggregates; /* The aggregations have yet to see its matches. */
    bool lists_all;
    first_floor floor;
    bool counted; /* Its share of the total is in already. */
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
    const search_spec *spec = e->spec;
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
    return weight_make(&e->query, memory, q, e->scored, corpus, err);
}

static void release(void *matching)
{
    matcher_context_free(matching);
}

status executor_open(executor **out, arena *memory, const search_spec *spec, const live_segment *corpus,
                     size_t corpus_count, error_info *err)
{
    executor *e = *out = arena_new(memory, executor);
    if (e == NULL || !arena_own(memory, &e->matching, release) || (e->room = matcher_room_at(&e->matching, 0)) == NULL)
        return error_no_memory(err);
    e->spec = spec;
    e->scored = executor_needs_scores(spec);
    e->max_score = -INFINITY;
    const bool best_first = spec->sort.keys->kind == SORT_SCORE && spec->sort.keys->descending;
    e->scores_all = spec->scores && spec->size > 0 && !best_first;

    const status rc = weigh_queries(e, memory, &(weight_corpus){spec->schema, corpus, corpus_count}, err);
    return rc == STATUS_OK && spec->size > 0 ? top_open(&e->top, memory, spec->size, spec->after, err) : rc;
}

static bool is_counting(const executor *e)
{
    return !e->counted && e->total < e->spec->count_limit;
}

static status check_deadline(executor *e, error_info *err)
{
    e->windows += e->root->slow ? WINDOWS_BETWEEN_CHECKS / 4 : 1;
    if (e->windows < WINDOWS_BETWEEN_CHECKS)
        return STATUS_OK;
    e->windows = 0;
    return deadline_check(e->spec->limit, err);
}

static void keep_live_bits(const executor *e, window w, uint64_t *bits)
{
    const uint64_t *live = e->scope.documents.live;
    for (size_t i = 0; live != NULL && i < window_words(w); i++)
        bits[i] &= live[w.first / 64 + i];
}

static void count_window(executor *e, matcher *m, window w, uint64_t *bits)
{
    matcher_bits(m, w, bits);
    keep_live_bits(e, w, bits);
    e->total += bitmap_count(bits, window_words(w));
}

static float *scores_of(const executor *e)
{
    return e->scored ? e->room->scores : NULL;
}

/* Lists the live matches that score at least `floor`. */
static size_t list_window(executor *e, window w, float floor)
{
    const live_segment documents = e->scope.documents;
    uint32_t *docs = e->room->docs;
    float *scores = e->room->scores;
    const size_t count = matcher_list(e->root, w, floor, docs, scores_of(e));
    size_t kept = e->scored && floor > 0 ? 0 : count;
    for (size_t i = kept; i < count; i++) {
        if (scores[i] >= floor) {
            docs[kept] = docs[i];
            scores[kept++] = scores[i];
        }
    }
    if (documents.live == NULL)
        return kept;
    size_t live = 0;
    for (size_t i = 0; i < kept; i++) {
        if (e->scored)
            scores[live] = scores[i];
        docs[live] = docs[i];
        live += bitmap_has(documents.live, docs[i]);
    }
    return live;
}

static size_t keep_matching(executor *e, matcher *m, size_t count)
{
    matcher_room *room = e->room;
    count = matcher_probe(m, room->docs, count, room->found, NULL);
    for (size_t i = 0; i < count; i++)
        room->docs[i] = room->docs[room->found[i]];
    for (size_t i = 0; e->scored && i < count; i++)
        room->scores[i] = room->scores[room->found[i]];
    return count;
}

static status offer_hits(executor *e, size_t count, error_info *err)
{
    if (e->top == NULL || count == 0)
        return STATUS_OK;
    if (e->scored) {
        /* No score is negative, so their bits order as they do, and integers compare several at a time. */
        int32_t best = 0;
        for (size_t i = 0; i < count; i++) {
            const int32_t bits = (int32_t)value_of_float(e->room->scores[i]);
            best = bits > best ? bits : best;
        }
        e->max_score = fmaxf(e->max_score, (float)value_to_double(FIELD_FLOAT, best));
    }
    return top_collect(e->top, 0, e->room->docs, scores_of(e), count, err);
}

static float min_score_of(const executor *e)
{
    return e->spec->has_min_score ? e->spec->min_score : 0;
}

static status take_all(executor *e, window w, error_info *err)
{
    size_t count = list_window(e, w, min_score_of(e));
    if (e->aggregates && count > 0) {
        const status rc = aggs_collect(e->spec->aggs, e->room->docs, scores_of(e), count, err);
        if (rc != STATUS_OK)
            return rc;
    }
    if (e->post_filter != NULL)
        count = e->post != NULL ? keep_matching(e, e->post, count) : 0;
    e->total += e->counted ? 0 : count;
    return offer_hits(e, count, err);
}

static bool may_enter(const executor *e, window w)
{
    const matcher *root = e->root;
    return e->top != NULL && top_may_enter(e->top, w.first, w.end, root->varies ? 0 : root->ceiling, root->ceiling);
}

/* Among many matches, the sort column tells which documents are worth a look. `bits` has the live
 * matches already if they were `counted`. */
static status take_hopeful(executor *e, window w, uint64_t *bits, bool counted, error_info *err)
{
    const size_t words = window_words(w);
    uint64_t hopeful[WINDOW_WORDS];
    memset(hopeful, 0, words * sizeof *hopeful);
    if (!top_mark_hopeful(hopeful, e->top, w.first, w.end))
        return offer_hits(e, counted ? bitmap_list(e->room->docs, bits, words, w.first) : list_window(e, w, 0), err);
    if (!counted) {
        keep_live_bits(e, w, hopeful);
        if (bitmap_count(hopeful, words) * FEW_ONE_IN < w.end - w.first)
            return offer_hits(e, keep_matching(e, e->root, bitmap_list(e->room->docs, hopeful, words, w.first)), err);
        matcher_bits(e->root, w, bits);
    }
    for (size_t i = 0; i < words; i++)
        bits[i] &= hopeful[i];
    return offer_hits(e, bitmap_list(e->room->docs, bits, words, w.first), err);
}

static status take_unscored(executor *e, window w, bool wanted, error_info *err)
{
    const matcher *root = e->root;
    const bool counting = is_counting(e);
    /* A few matches are listed faster than a window of bits is filled, unless they come as bits anyway. */
    const bool few = root->cost < e->matching.doc_count / FEW_ONE_IN;
    if (few && (wanted || root->least == 0))
        return take_all(e, w, err);
    uint64_t bits[WINDOW_WORDS];
    if (counting)
        count_window(e, e->root, w, bits);
    return wanted ? take_hopeful(e, w, bits, counting, err) : STATUS_OK;
}

/* STATUS_DONE if the window had nothing to give. */
static status take_window(executor *e, window w, error_info *err)
{
    if (e->lists_all || (e->scored && is_counting(e)))
        return take_all(e, w, err);
    const bool wanted = may_enter(e, w);
    if (!wanted && !is_counting(e))
        return STATUS_DONE;
    if (!e->scored)
        return take_unscored(e, w, wanted, err);
    const float floor = fmaxf(fmaxf(min_score_of(e), e->floor.score), top_floor(e->top, w.first));
    return offer_hits(e, list_window(e, w, floor), err);
}

static bool is_finished(const executor *e, uint32_t doc, uint32_t end)
{
    /* Bounding a field over all that is left would cost as much as passing its windows. */
    for (size_t i = 0; e->top != NULL && i < e->spec->sort.count; i++)
        if (e->spec->sort.keys[i].kind == SORT_FIELD)
            return false;
    return !may_enter(e, (window){doc, end});
}

static status sweep(executor *e, uint32_t first, uint32_t end, error_info *err)
{
    status rc = STATUS_OK;
    const uint64_t docs_per_match = e->matching.doc_count / ((uint64_t)e->floor.cost + 1) + 1;
    const bool only_counts = !e->lists_all && e->top == NULL && !e->scored;
    const uint32_t widest = only_counts || docs_per_match >= FEW_ONE_IN ? WINDOW_DOCS : DENSE_WINDOW_DOCS;
    uint32_t size = e->lists_all || e->top == NULL || e->floor.score > 0 ? widest : FIRST_WINDOW_DOCS;
    while (size < widest && size < FIRST_WINDOW_MATCHES * docs_per_match)
        size *= 2;
    for (uint32_t doc = matcher_peek(e->root, first); doc < end && rc == STATUS_OK;) {
        const window w = window_at(doc, size, end);
        rc = take_window(e, w, err);
        if (rc == STATUS_DONE && is_finished(e, w.first, end))
            return STATUS_OK;
        if (rc == STATUS_OK || rc == STATUS_DONE)
            rc = check_deadline(e, err);
        size = size < widest ? 2 * size : size;
        doc = matcher_peek(e->root, w.end);
    }
    return rc;
}

/* Whether the segment's share of the total can be taken apart from its hits. */
static bool may_count_ahead(const executor *e)
{
    return is_counting(e) && !e->spec->has_min_score && e->post_filter == NULL;
}

/* Takes the count from the matcher, if that knows it or enough of it. */
static void count_known(executor *e)
{
    const matcher *root = e->root;
    const uint32_t doc_count = e->matching.doc_count;
    const uint32_t dead = doc_count - e->scope.documents.live_count;
    const uint32_t least = root->least > dead ? root->least - dead : 0;
    if (e->total + least >= e->spec->count_limit || (root->counted && (dead == 0 || root->least == doc_count))) {
        e->total += least;
        e->counted = true;
    }
    /* An order, once there is one, lets the matcher of a range know its count. */
    if (root->range != NULL && dead == 0 && !e->lists_all && e->spec->count_limit == UINT64_MAX)
        value_order_wish(root->range->values, &e->matching.memory);
}

/* Counts the segment by itself, which frees the search for hits to pass what cannot enter. */
static status count_ahead(executor *e, error_info *err)
{
    const uint32_t doc_count = e->matching.doc_count;
    status rc = STATUS_OK;
    for (uint32_t doc = 0; rc == STATUS_OK && is_counting(e) && (doc = matcher_peek(e->root, doc)) < doc_count;) {
        const window w = window_at(doc, WINDOW_DOCS, doc_count);
        uint64_t bits[WINDOW_WORDS];
        count_window(e, e->root, w, bits);
        rc = check_deadline(e, err);
        doc = w.end;
    }
    matcher_rewind(e->root);
    e->counted = true;
    return rc;
}

/* Where the values improve towards the end of the segment, as times do, the end is swept first. */
static status sweep_best_first(executor *e, error_info *err)
{
    const uint32_t doc_count = e->matching.doc_count;
    const uint32_t best = e->top != NULL && !e->lists_all && !e->scored ? top_best_doc(e->top) : 0;
    const uint32_t start = best > 2 * DENSE_WINDOW_DOCS ? (best - DENSE_WINDOW_DOCS) & ~UINT32_C(63) : 0;
    status rc = sweep(e, start, doc_count, err);
    if (rc != STATUS_OK || start == 0)
        return rc;
    matcher_rewind(e->root);
    return sweep(e, 0, start, err);
}

/* STATUS_DONE if that would not do for the aggregations, or for the rest of the search. */
static status aggregate_by_counts(executor *e, error_info *err)
{
    const matcher *root = e->root;
    const bool all = root->least == e->matching.doc_count;
    if (e->spec->aggs == NULL || e->scored || e->post_filter != NULL ||
        e->scope.documents.live_count < e->matching.doc_count || (!all && root->range == NULL))
        return STATUS_DONE;
    return aggs_count(e->spec->aggs, all ? NULL : root->range, err);
}

static status find_hits(executor *e, error_info *err)
{
    const matcher *root = e->root;
    status rc = STATUS_OK;
    if (!e->lists_all && e->top == NULL && !is_counting(e))
        return STATUS_OK;
    if (!e->lists_all && !e->scored && e->top != NULL) {
        rc = shortlist_search(e->top, &e->matching, e->root, e->query);
        if (rc != STATUS_DONE)
            return rc == STATUS_OK ? count_ahead(e, err) : rc;
    }
    const bool counts_first = e->scored && !e->lists_all && !root->slow && root->least >= POSTINGS_BLOCK;
    rc = counts_first && may_count_ahead(e) ? count_ahead(e, err) : STATUS_OK;
    const bool is_pruned = e->scored && !e->lists_all && e->top != NULL && e->spec->scores && !is_counting(e);
    e->floor = (first_floor){0, root->cost};
    if (is_pruned && e->spec->after == NULL)
        e->floor = floor_find(root, &e->matching, e->room, e->spec->size, top_floor(e->top, 0));
    return rc == STATUS_OK ? sweep_best_first(e, err) : rc;
}

static status search_segment(executor *e, error_info *err)
{
    const search_spec *spec = e->spec;
    status rc = aggregate_by_counts(e, err);
    e->aggregates = spec->aggs != NULL && rc == STATUS_DONE;
    e->lists_all = e->aggregates || e->scores_all;
    if (rc != STATUS_OK && rc != STATUS_DONE)
        return rc;
    if (may_count_ahead(e))
        count_known(e);
    rc = e->post_filter != NULL ? matcher_open(&e->post, &e->matching, e->post_filter) : STATUS_OK;
    if (rc == STATUS_OK && e->top != NULL)
        rc = top_begin(e->top, &e->scope, &spec->sort, err);
    if (rc == STATUS_OK)
        rc = find_hits(e, err);
    if (rc == STATUS_OK && e->matching.out_of_memory)
        rc = error_no_memory(err);
    return rc == STATUS_OK && e->top != NULL ? top_end(e->top, err) : rc;
}

status executor_add(executor *e, const live_segment *documents, error_info *err)
{
    const search_spec *spec = e->spec;
    e->scope = (segment_scope){*documents, spec->schema, spec->table, spec->limit};
    e->counted = false;
    matcher_context_enter(&e->matching, &e->scope, err);
    status rc = matcher_open(&e->root, &e->matching, e->query);
    if (rc != STATUS_OK || (e->root == NULL && !aggs_need_all_rows(spec->aggs)))
        return rc;
    if (spec->aggs != NULL)
        rc = aggs_begin(spec->aggs, &e->scope, err);
    if (rc == STATUS_OK && e->root != NULL)
        rc = search_segment(e, err);
    return rc == STATUS_OK && spec->aggs != NULL ? aggs_end(spec->aggs, err) : rc;
}

search_result executor_result(const executor *e)
{
    search_result result = {.total = e->total, .max_score = e->max_score >= 0 ? e->max_score : NAN};
    if (e->top != NULL)
        result.hits = top_hits(e->top, 0, &result.hit_count);
    return result;
}
