/* The matcher of one term. */
#include "query/segments/cursor.h"
#include "query/segments/kinds.h"

enum {
    FREQUENT_ONE_IN = 256, /* A term in more than one document in this many is in nearly every window. */
    DENSE_ONE_IN = 10,     /* And from this on, its blocks are taken as bits much faster than they are decoded. */
    FILLED_CANDIDATES_MIN = 16,
    FILLED_PER_SOUGHT = 4,
    DENSE_FILLED_PER_SOUGHT = 48,
};

typedef struct term_matcher {
    matcher base;
    bool frequent, dense;
    uint32_t doc_count;
    bm25 scorer;
    const uint8_t *norms;
    term_cursor cursor;
} term_matcher;

static uint32_t term_peek(matcher *base, uint32_t from)
{
    term_matcher *m = (term_matcher *)base;
    if (!m->frequent || (m->cursor.decoded && m->cursor.last >= from))
        return cursor_seek(&m->cursor, from);
    /* Its next block may be passed over or taken as bits, so it is not decoded just for this. */
    return from <= postings_block_last(&m->cursor.list, m->cursor.list.block_count - 1) ? from : DOC_NONE;
}

/* Whether the cursor's place shows that the window is empty. */
static bool is_past(const term_cursor *c, window w)
{
    return c->decoded ? c->list.docs[c->at] >= w.end : c->list.block == c->list.block_count;
}

static void mark_decoded(term_cursor *c, window w, uint64_t *bits)
{
    for (uint32_t from = w.first; from < w.end && cursor_seek(c, from) < w.end; from = c->last + 1) {
        const uint32_t *doc = c->list.docs + c->at;
        for (; *doc < w.end; doc++)
            bitmap_set(bits, *doc - w.first);
        c->at = (uint32_t)(doc - c->list.docs) - (*doc == DOC_NONE);
    }
}

static void term_mark(matcher *base, window w, uint64_t *bits)
{
    term_cursor *c = &((term_matcher *)base)->cursor;
    if (is_past(c, w))
        return;
    if (!((term_matcher *)base)->dense) {
        mark_decoded(c, w, bits);
        return;
    }
    const uint32_t block = c->list.block;
    postings_fill(bits, &c->list, w.first, w.end);
    if (c->list.block != block)
        cursor_enter_block(c);
}

/* Scores `count` documents of the decoded block, from the cursor on. */
static void score_run(term_matcher *m, float *scores, uint32_t count)
{
    const uint32_t *docs = m->cursor.list.docs + m->cursor.at;
    const uint32_t *freqs = postings_freqs(&m->cursor.list) + m->cursor.at;
    const float *inverse_norms = m->scorer.field->inverse_norms;
    const float weight_of_term = m->scorer.weight;
    /* bm25_score in two loops, so that the divisions are done several at a time. */
    for (uint32_t i = 0; i < count; i++)
        scores[i] = (float)freqs[i] * inverse_norms[m->norms[docs[i]]];
    for (uint32_t i = 0; i < count; i++)
        scores[i] = weight_of_term - weight_of_term / (1.0F + scores[i]);
}

/* The first document from `from` on that is not in a block whose scores are all under `floor`. */
static uint32_t pass_weak_blocks(term_matcher *m, uint32_t from, uint32_t end, float floor)
{
    term_cursor *c = &m->cursor;
    c->shallow = postings_find_block(&c->list, c->shallow, from);
    for (; c->shallow < c->list.block_count; c->shallow++) {
        if (cursor_block_bound(c, m->scorer, c->shallow) >= floor)
            return from;
        from = postings_block_last(&c->list, c->shallow) + 1;
        if (from >= end)
            return from;
    }
    return DOC_NONE;
}

static size_t term_list(matcher *base, window w, float floor, uint32_t *docs, float *scores)
{
    term_matcher *m = (term_matcher *)base;
    term_cursor *c = &m->cursor;
    size_t count = 0;
    for (uint32_t from = w.first; from < w.end && !is_past(c, w); from = c->last + 1) {
        if (floor > 0)
            from = pass_weak_blocks(m, from, w.end, floor);
        if (from >= w.end || cursor_seek(c, from) >= w.end)
            break;
        const uint32_t stop = cursor_stop_at(c, w.end);
        const uint32_t run = stop - c->at;
        memcpy(docs + count, c->list.docs + c->at, run * sizeof *docs);
        if (scores != NULL)
            score_run(m, scores + count, run);
        count += run;
        c->at = stop < c->list.count ? stop : stop - 1;
    }
    return count;
}

static size_t probe_bits(matcher *base, const uint32_t *docs, size_t count, uint32_t *found)
{
    const window w = window_at(docs[0], WINDOW_DOCS, docs[count - 1] + 1);
    uint64_t bits[WINDOW_WORDS];
    matcher_bits(base, w, bits);
    size_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        found[kept] = i;
        kept += bitmap_has(bits, docs[i] - w.first);
    }
    return kept;
}

static size_t term_probe(matcher *base, const uint32_t *docs, size_t count, uint32_t *found, float *scores)
{
    term_matcher *m = (term_matcher *)base;
    term_cursor *c = &m->cursor;
    /* Filling bits costs less for each posting than a search does for each candidate, and never mispredicts. */
    const uint64_t postings_spanned = (uint64_t)(docs[count - 1] - docs[0]) * base->cost / m->doc_count;
    if (scores == NULL && count >= FILLED_CANDIDATES_MIN &&
        postings_spanned < count * (m->dense ? DENSE_FILLED_PER_SOUGHT : FILLED_PER_SOUGHT))
        return probe_bits(base, docs, count, found);
    const window w = {.end = docs[count - 1] + 1};
    size_t kept = 0;
    for (uint32_t next = 0; next < count && !is_past(c, w) && cursor_reach(c, docs[next]);) {
        uint32_t indexes[POSTINGS_BLOCK + 1];
        const size_t matched = cursor_match_block(found + kept, indexes, c, docs, &next, count);
        for (size_t i = 0; scores != NULL && i < matched; i++)
            scores[kept + i] =
                bm25_score(m->scorer, (float)postings_freq(&c->list, indexes[i]), m->norms[docs[found[kept + i]]]);
        kept += matched;
    }
    return kept;
}

static float term_bound(matcher *base, window w, float floor)
{
    (void)floor;
    term_matcher *m = (term_matcher *)base;
    term_cursor *c = &m->cursor;
    if (m->frequent)
        return cursor_bound(c, m->scorer, w.first, w.end);
    /* A rare term's block spans many windows, and most of them hold none of its documents. */
    return cursor_seek(c, w.first) >= w.end ? 0 : cursor_bound(c, m->scorer, w.first, w.end);
}

static void term_rewind(matcher *base)
{
    cursor_rewind(&((term_matcher *)base)->cursor);
}

status match_term(matcher **out, matcher_context *context, const field_terms *terms, uint32_t ordinal,
                  const bm25 *scorer)
{
    static const matcher_ops ops = {term_peek, term_mark, term_list, term_probe, term_bound, term_rewind};
    term_matcher *m = arena_alloc(&context->memory, sizeof *m);
    if (m == NULL)
        return error_no_memory(context->err);
    cursor_open(&m->cursor, terms, ordinal, scorer != NULL ? scorer->field : NULL);
    const uint32_t doc_freq = m->cursor.list.doc_freq;
    m->base = (matcher){.ops = &ops, .cost = doc_freq, .least = doc_freq, .counted = true};
    m->frequent = m->cursor.list.block_count > 1 && doc_freq > context->doc_count / FREQUENT_ONE_IN;
    m->dense = m->frequent && doc_freq > context->doc_count / DENSE_ONE_IN;
    m->doc_count = context->doc_count;
    m->norms = terms->norms;
    m->scorer = scorer != NULL ? *scorer : (bm25){0};

    if (scorer != NULL && terms->is_text) {
        m->base.varies = true;
        m->base.ceiling = cursor_block_bound(&m->cursor, *scorer, m->cursor.list.block_count);
    } else if (scorer != NULL) {
        m->base.ceiling = bm25_score(*scorer, 1.0F, BM25_NORM_OF_ONE);
    }
    *out = &m->base;
    return STATUS_OK;
}
