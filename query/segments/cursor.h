/* query/segments/cursor.h: a place in a term's postings, which only moves forward. */
#pragma once
#include "query/segments/bm25.h"

typedef struct term_cursor {
    uint32_t at;      /* In the current block. */
    uint32_t last;    /* The current block's last document; 0 if there is none. */
    bool decoded;     /* Its documents are listed. */
    uint32_t shallow; /* No block before this one is of use any more. */
    float strength_scale;
    postings list;
} term_cursor;

static inline void cursor_rewind(term_cursor *c)
{
    c->at = c->last = c->shallow = 0;
    c->decoded = false;
    postings_rewind(&c->list);
}

/* `field` is NULL if no bounds will be asked for. */
static inline void cursor_open(term_cursor *c, const field_terms *terms, uint32_t ordinal, const bm25_field *field)
{
    c->strength_scale = field != NULL ? bm25_strength_scale(field, terms) : 0;
    postings_open(&c->list, terms, ordinal);
    cursor_rewind(c);
}

/* Call it after anything that may have entered another block. */
static inline void cursor_enter_block(term_cursor *c)
{
    c->at = 0;
    c->decoded = c->list.count > 0 && c->list.bits == NULL;
    if (c->decoded)
        c->last = c->list.docs[c->list.count - 1];
    else
        c->last = c->list.count > 0 ? postings_block_last(&c->list, c->list.block) : 0;
}

/* Steps `at` past those of the next eight documents that are before `target`. */
static inline uint32_t count_before(const uint32_t *docs, uint32_t at, uint32_t target)
{
    uint32_t before = 0;
    /* Left whole, the loop is vectorised; unrolled first, it would not be. */
#pragma GCC unroll 1
    for (uint32_t i = 0; i < 8; i++)
        before += (docs + at)[i] < target;
    return at + before;
}

/* The first position from `at` on whose document is at least `target`. The block's padding ends
 * the search, and the last step has no branch to mispredict. */
static inline uint32_t block_search(const uint32_t *docs, uint32_t at, uint32_t target)
{
    while (docs[at + 7] < target)
        at += 8;
    return count_before(docs, at, target);
}

/* The same from the block's start, for a target that is at most its last. Searches then overlap in the processor. */
static inline uint32_t block_bisect(const uint32_t *docs, uint32_t count, uint32_t target)
{
    uint32_t at = 0;
    for (uint32_t stride = POSTINGS_BLOCK / 2; stride >= 8; stride /= 2) {
        const uint32_t tried = at + stride < count ? at + stride : count;
        at = docs[tried - 1] < target ? tried : at;
    }
    return count_before(docs, at, target);
}

/* Moves to the first document at or after `target`, and returns it or DOC_NONE. */
static inline uint32_t cursor_seek(term_cursor *c, uint32_t target)
{
    if (!c->decoded || c->last < target) {
        const bool found = postings_seek(&c->list, target);
        cursor_enter_block(c);
        if (!found)
            return DOC_NONE;
    }
    c->at = block_search(c->list.docs, c->at, target);
    return c->list.docs[c->at];
}

/* After a seek: the place in the block of the first document from `end` on, or the block's end. */
static inline uint32_t cursor_stop_at(const term_cursor *c, uint32_t end)
{
    return c->last < end ? c->list.count : block_search(c->list.docs, c->at, end);
}

/* Moves to the block that would have the document; false if there is none. Unlike a seek, it need not decode it. */
static inline bool cursor_reach(term_cursor *c, uint32_t doc)
{
    if (c->last >= doc && c->last != 0)
        return true;
    const bool found = postings_reach(&c->list, doc);
    cursor_enter_block(c);
    return found;
}

static inline bool cursor_has(term_cursor *c, uint32_t doc)
{
    if (!cursor_reach(c, doc))
        return false;
    if (!c->decoded)
        return postings_bits_have(&c->list, doc);
    c->at = block_search(c->list.docs, c->at, doc);
    return c->list.docs[c->at] == doc;
}

/* The place in the current block of a document that the cursor has just found. */
static inline uint32_t cursor_index(const term_cursor *c, uint32_t doc)
{
    return c->decoded ? c->at : postings_bits_index(&c->list, doc);
}

/* Takes docs[*next] and on, as far as the current block goes, which was reached for the first. For each that the
 * term is in, it writes its place in `docs` and in the block. Whether it is is too hard to predict for a branch. */
static inline size_t cursor_match_block(uint32_t *found, uint32_t *indexes, term_cursor *c, const uint32_t *docs,
                                        uint32_t *next, size_t count)
{
    const postings *list = &c->list;
    const uint32_t last = c->last;
    size_t matched = 0;
    uint32_t i = *next;
    if (c->decoded) {
        uint32_t at = c->at;
        for (; i < count && docs[i] <= last; i++) {
            found[matched] = i;
            indexes[matched] = at = block_bisect(list->docs, list->count, docs[i]);
            matched += list->docs[at] == docs[i] ? 1 : 0;
        }
        c->at = at > c->at ? at : c->at;
    } else {
        for (; i < count && docs[i] <= last; i++) {
            found[matched] = i;
            indexes[matched] = postings_bits_index(list, docs[i]);
            matched += postings_bits_have(list, docs[i]) ? 1 : 0;
        }
    }
    *next = i;
    return matched;
}

/* With `block_count` for the block, of the whole term. */
static inline float cursor_block_bound(const term_cursor *c, bm25 scorer, uint32_t block)
{
    return bm25_bound(scorer, postings_impacts(&c->list, block), c->strength_scale);
}

/* The best score that the term's frequencies allow in documents [first, end). Decodes nothing. */
static inline float cursor_bound(term_cursor *c, bm25 scorer, uint32_t first, uint32_t end)
{
    float best = 0;
    c->shallow = postings_find_block(&c->list, c->shallow, first);
    for (uint32_t block = c->shallow; block < c->list.block_count; block++) {
        const float bound = cursor_block_bound(c, scorer, block);
        best = bound > best ? bound : best;
        if (postings_block_last(&c->list, block) >= end - 1)
            break;
    }
    return best;
}
