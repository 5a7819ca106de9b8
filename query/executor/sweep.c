#include "query/executor/sweep.h"
#include "query/aggs/aggs.h"
#include <math.h>

enum {
    FIRST_WINDOW_DOCS = 256, /* Windows grow from this, so that a bar is set before much is scored. */
    FIRST_WINDOW_MATCHES = 32,
    WINDOWS_BETWEEN_CHECKS = 64,
    FEW_ONE_IN = 32, /* Documents rarer than this are handled as lists, not as bits. */
};

static status check_deadline(sweeper *s, error_info *err)
{
    s->windows += s->root->slow ? WINDOWS_BETWEEN_CHECKS / 4 : 1;
    if (s->windows < WINDOWS_BETWEEN_CHECKS)
        return STATUS_OK;
    s->windows = 0;
    return deadline_check(s->spec->limit, err);
}

static void keep_live_bits(const sweeper *s, window w, uint64_t *bits)
{
    const uint64_t *live = s->scope.documents.live;
    for (size_t i = 0; live != NULL && i < window_words(w); i++)
        bits[i] &= live[w.first / 64 + i];
}

static void count_window(sweeper *s, window w, uint64_t *bits)
{
    matcher_bits(s->root, w, bits);
    keep_live_bits(s, w, bits);
    s->total += bitmap_count(bits, window_words(w));
}

static float *scores_of(const sweeper *s)
{
    return s->scored ? s->room->scores : NULL;
}

/* Lists the live matches that score at least `floor`. */
static size_t list_window(sweeper *s, window w, float floor)
{
    const live_segment documents = s->scope.documents;
    uint32_t *docs = s->room->docs;
    float *scores = s->room->scores;
    const size_t count = matcher_list(s->root, w, floor, docs, scores_of(s));
    size_t kept = s->scored && floor > 0 ? 0 : count;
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
        if (s->scored)
            scores[live] = scores[i];
        docs[live] = docs[i];
        live += bitmap_has(documents.live, docs[i]);
    }
    return live;
}

static size_t keep_matching(sweeper *s, matcher *m, size_t count)
{
    matcher_room *room = s->room;
    count = matcher_probe(m, room->docs, count, room->found, NULL);
    for (size_t i = 0; i < count; i++)
        room->docs[i] = room->docs[room->found[i]];
    for (size_t i = 0; s->scored && i < count; i++)
        room->scores[i] = room->scores[room->found[i]];
    return count;
}

static status offer_hits(sweeper *s, size_t count, error_info *err)
{
    if (s->top == NULL || count == 0)
        return STATUS_OK;
    if (s->scored) {
        /* No score is negative, so their bits order as they do, and integers compare several at a time. */
        int32_t best = 0;
        for (size_t i = 0; i < count; i++) {
            const int32_t bits = (int32_t)value_of_float(s->room->scores[i]);
            best = bits > best ? bits : best;
        }
        s->max_score = fmaxf(s->max_score, (float)value_to_double(FIELD_FLOAT, best));
    }
    return top_collect(s->top, 0, s->room->docs, scores_of(s), count, err);
}

static float min_score_of(const sweeper *s)
{
    return s->spec->has_min_score ? s->spec->min_score : 0;
}

static status take_all(sweeper *s, window w, error_info *err)
{
    size_t count = list_window(s, w, min_score_of(s));
    if (s->aggregates && count > 0) {
        const status rc = aggs_collect(s->spec->aggs, s->room->docs, scores_of(s), count, err);
        if (rc != STATUS_OK)
            return rc;
    }
    if (s->filters_after)
        count = s->post != NULL ? keep_matching(s, s->post, count) : 0;
    s->total += s->counted ? 0 : count;
    return offer_hits(s, count, err);
}

static bool may_enter(const sweeper *s, window w)
{
    const matcher *root = s->root;
    return s->top != NULL && top_may_enter(s->top, w.first, w.end, root->varies ? 0 : root->ceiling, root->ceiling);
}

/* Among many matches, the sort column tells which documents are worth a look. `bits` has the live
 * matches already if they were `counted`. */
static status take_hopeful(sweeper *s, window w, uint64_t *bits, bool counted, error_info *err)
{
    const size_t words = window_words(w);
    uint64_t hopeful[WINDOW_WORDS];
    memset(hopeful, 0, words * sizeof *hopeful);
    if (!top_mark_hopeful(hopeful, s->top, w.first, w.end))
        return offer_hits(s, counted ? bitmap_list(s->room->docs, bits, words, w.first) : list_window(s, w, 0), err);
    if (!counted) {
        keep_live_bits(s, w, hopeful);
        if (bitmap_count(hopeful, words) * FEW_ONE_IN < w.end - w.first)
            return offer_hits(s, keep_matching(s, s->root, bitmap_list(s->room->docs, hopeful, words, w.first)), err);
        matcher_bits(s->root, w, bits);
    }
    for (size_t i = 0; i < words; i++)
        bits[i] &= hopeful[i];
    return offer_hits(s, bitmap_list(s->room->docs, bits, words, w.first), err);
}

static status take_unscored(sweeper *s, window w, bool wanted, error_info *err)
{
    const matcher *root = s->root;
    const bool counting = sweep_is_counting(s);
    /* A few matches are listed faster than a window of bits is filled, unless they come as bits anyway. */
    const bool few = root->cost < s->matching.doc_count / FEW_ONE_IN;
    if (few && (wanted || root->least == 0))
        return take_all(s, w, err);
    uint64_t bits[WINDOW_WORDS];
    if (counting)
        count_window(s, w, bits);
    return wanted ? take_hopeful(s, w, bits, counting, err) : STATUS_OK;
}

/* STATUS_DONE if the window had nothing to give. */
static status take_window(sweeper *s, window w, error_info *err)
{
    if (s->lists_all || (s->scored && sweep_is_counting(s)))
        return take_all(s, w, err);
    const bool wanted = may_enter(s, w);
    if (!wanted && !sweep_is_counting(s))
        return STATUS_DONE;
    if (!s->scored)
        return take_unscored(s, w, wanted, err);
    const float floor = fmaxf(fmaxf(min_score_of(s), s->floor.score), top_floor(s->top, w.first));
    return offer_hits(s, list_window(s, w, floor), err);
}

static bool is_finished(const sweeper *s, uint32_t doc, uint32_t end)
{
    /* Bounding a field over all that is left would cost as much as passing its windows. */
    for (size_t i = 0; s->top != NULL && i < s->spec->sort.count; i++)
        if (s->spec->sort.keys[i].kind == SORT_FIELD)
            return false;
    return !may_enter(s, (window){doc, end});
}

static status sweep_span(sweeper *s, uint32_t first, uint32_t end, error_info *err)
{
    status rc = STATUS_OK;
    const uint64_t docs_per_match = s->matching.doc_count / ((uint64_t)s->floor.cost + 1) + 1;
    const bool only_counts = !s->lists_all && s->top == NULL && !s->scored;
    const uint32_t widest = only_counts || docs_per_match >= FEW_ONE_IN ? WINDOW_DOCS : DENSE_WINDOW_DOCS;
    uint32_t size = s->lists_all || s->top == NULL || s->floor.score > 0 ? widest : FIRST_WINDOW_DOCS;
    while (size < widest && size < FIRST_WINDOW_MATCHES * docs_per_match)
        size *= 2;
    for (uint32_t doc = matcher_peek(s->root, first); doc < end && rc == STATUS_OK;) {
        const window w = window_at(doc, size, end);
        rc = take_window(s, w, err);
        if (rc == STATUS_DONE && is_finished(s, w.first, end))
            return STATUS_OK;
        if (rc == STATUS_OK || rc == STATUS_DONE)
            rc = check_deadline(s, err);
        size = size < widest ? 2 * size : size;
        doc = matcher_peek(s->root, w.end);
    }
    return rc;
}

status sweep_count(sweeper *s, error_info *err)
{
    const uint32_t doc_count = s->matching.doc_count;
    status rc = STATUS_OK;
    for (uint32_t doc = 0; rc == STATUS_OK && sweep_is_counting(s) && (doc = matcher_peek(s->root, doc)) < doc_count;) {
        const window w = window_at(doc, WINDOW_DOCS, doc_count);
        uint64_t bits[WINDOW_WORDS];
        count_window(s, w, bits);
        rc = check_deadline(s, err);
        doc = w.end;
    }
    matcher_rewind(s->root);
    s->counted = true;
    return rc;
}

/* Where the values improve towards the end of the segment, as times do, the end is swept first. */
status sweep_segment(sweeper *s, error_info *err)
{
    const uint32_t doc_count = s->matching.doc_count;
    const uint32_t best = s->top != NULL && !s->lists_all && !s->scored ? top_best_doc(s->top) : 0;
    const uint32_t start = best > 2 * DENSE_WINDOW_DOCS ? (best - DENSE_WINDOW_DOCS) & ~UINT32_C(63) : 0;
    status rc = sweep_span(s, start, doc_count, err);
    if (rc != STATUS_OK || start == 0)
        return rc;
    matcher_rewind(s->root);
    return sweep_span(s, 0, start, err);
}
