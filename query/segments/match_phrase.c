/* The matcher of a phrase, and of synonyms, which are a phrase of one slot.
 *
 * Each document of the rarest slot is looked for in the others. If it has them all, its frequencies bound
 * its score. Only if that may be enough are its positions looked at: first as bits, which rule out nearly all.
 */
#include "query/segments/cursor.h"
#include "query/segments/kinds.h"
#include "query/segments/positions.h"
#include "store/base/intern.h"
#include <stdlib.h>

enum { SIEVED_SLOP_END = 16 };

typedef struct occurrence {
    postings *list;
    uint32_t index; /* In its current block. */
} occurrence;

typedef struct slot_reader {
    term_cursor *cursors; /* Of those of its terms that the segment has. */
    size_t cursor_count;
    occurrence *found; /* In the current document. */
    size_t found_count;
    uint64_t cost;
    phrase_word *word;
    uint32_t *positions;
    size_t position_capacity;
} slot_reader;

typedef struct phrase_matcher {
    matcher base;
    matcher_context *context;
    slot_reader *slots; /* Rarest first. */
    phrase_word *words; /* In phrase order. */
    size_t count;
    uint32_t slop;
    bm25 scorer;
    const uint8_t *norms;
} phrase_matcher;

static inline uint32_t slot_seek(slot_reader *slot, uint32_t target)
{
    uint32_t least = cursor_seek(&slot->cursors[0], target);
    for (size_t i = 1; i < slot->cursor_count; i++) {
        const uint32_t doc = cursor_seek(&slot->cursors[i], target);
        least = doc < least ? doc : least;
    }
    return least;
}

static inline bool slot_has(slot_reader *slot, uint32_t doc)
{
    slot->found_count = 0;
    for (term_cursor *c = slot->cursors; c < slot->cursors + slot->cursor_count; c++)
        if (cursor_has(c, doc))
            slot->found[slot->found_count++] = (occurrence){&c->list, cursor_index(c, doc)};
    return slot->found_count > 0;
}

static uint32_t slot_freq(const slot_reader *slot)
{
    uint32_t freq = 0;
    for (size_t i = 0; i < slot->found_count; i++)
        freq += postings_freq(slot->found[i].list, slot->found[i].index);
    return freq;
}

static inline uint64_t rotate_down(uint64_t bits, uint32_t by)
{
    return bits >> (by % 64) | bits << ((0 - by) % 64);
}

/* A bit, modulo 64, for each place where the phrase would start were the slot's word in its place. */
static inline uint64_t slot_starts(const slot_reader *slot)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < slot->found_count; i++)
        bits |= postings_position_bits(slot->found[i].list, slot->found[i].index);
    return rotate_down(bits, slot->word->offset);
}

static int compare_positions(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) - (*(const uint32_t *)a < *(const uint32_t *)b);
}

static bool slot_read_positions(slot_reader *slot, arena *memory)
{
    const uint32_t count = slot->word->count = slot_freq(slot);
    if (!arena_reserve(memory, slot->positions, slot->position_capacity, (size_t)count + PACKED_GROUP))
        return false;
    uint32_t *to = slot->positions;
    slot->word->positions = to;
    for (const occurrence *o = slot->found; o < slot->found + slot->found_count; o++) {
        postings_positions(to, o->list, o->index);
        to += postings_freq(o->list, o->index);
    }
    if (slot->found_count > 1)
        qsort(slot->positions, count, sizeof *slot->positions, compare_positions);
    return true;
}

static float score_of(const phrase_matcher *m, uint32_t doc, float freq)
{
    return bm25_score(m->scorer, freq, m->norms != NULL ? m->norms[doc] : BM25_NORM_OF_ONE);
}

/* The most often that the phrase can occur in the current document. */
static float freq_bound(const phrase_matcher *m)
{
    uint32_t least = UINT32_MAX;
    uint64_t sum = 0;
    for (size_t i = 0; i < m->count; i++) {
        const uint32_t freq = slot_freq(&m->slots[i]);
        least = freq < least ? freq : least;
        sum += freq;
    }
    return (float)(m->slop == 0 ? least : sum);
}

/* In an occurrence, every slot's start lies from the least of them to `slop` after it. */
static bool starts_may_agree(const phrase_matcher *m)
{
    uint64_t agreed = UINT64_MAX;
    for (size_t i = 0; i < m->count && agreed != 0 && m->slop < SIEVED_SLOP_END; i++) {
        uint64_t starts = slot_starts(&m->slots[i]);
        for (uint32_t step = 0; step < m->slop; step++)
            starts |= rotate_down(starts, 1);
        agreed &= starts;
    }
    return agreed != 0;
}

/* The frequency in a document, in which the first `known` slots have been found; 0 also if it would score
 * under `floor`. */
static float freq_in(phrase_matcher *m, uint32_t doc, size_t known, float floor, bool once)
{
    for (size_t i = known; i < m->count; i++)
        if (!slot_has(&m->slots[i], doc))
            return 0;
    if (m->count == 1)
        return freq_bound(m);
    if ((floor > 0 && score_of(m, doc, freq_bound(m)) < floor) || !starts_may_agree(m))
        return 0;
    for (size_t i = 0; i < m->count; i++) {
        if (!slot_read_positions(&m->slots[i], &m->context->memory)) {
            m->context->out_of_memory = true;
            return 0;
        }
    }
    return m->slop == 0 ? phrase_exact_freq(m->words, m->count, once)
                        : phrase_sloppy_freq(m->words, m->count, m->slop, once);
}

/* Where a window's matches go: into `bits`, or else `docs`. */
typedef struct phrase_matches {
    window window;
    float floor;
    uint64_t *bits;
    uint32_t *docs;
    float *scores; /* Or NULL. */
    size_t count;
} phrase_matches;

static inline void try_doc(phrase_matches *out, phrase_matcher *m, uint32_t doc, size_t known)
{
    const float freq = freq_in(m, doc, known, out->floor, out->scores == NULL);
    if (freq == 0)
        return;
    if (out->scores != NULL)
        out->scores[out->count] = score_of(m, doc, freq);
    if (out->bits != NULL)
        bitmap_set(out->bits, doc - out->window.first);
    if (out->docs != NULL)
        out->docs[out->count++] = doc;
}

/* Tries those documents of the lead's block, from its cursor up to `stop`, that the second slot has too. */
static void try_block(phrase_matches *out, phrase_matcher *m, uint32_t stop)
{
    term_cursor *lead = m->slots[0].cursors;
    term_cursor *second = m->slots[1].cursors;
    const uint32_t *docs = lead->list.docs;
    m->slots[0].found_count = m->slots[1].found_count = 1;
    for (uint32_t next = lead->at; next < stop && cursor_reach(second, docs[next]);) {
        uint32_t found[POSTINGS_BLOCK + 1];
        uint32_t indexes[POSTINGS_BLOCK + 1];
        const size_t matched = cursor_match_block(found, indexes, second, docs, &next, stop);
        for (size_t i = 0; i < matched; i++) {
            *m->slots[0].found = (occurrence){&lead->list, found[i]};
            *m->slots[1].found = (occurrence){&second->list, indexes[i]};
            try_doc(out, m, docs[found[i]], 2);
        }
    }
}

static void find_matches(phrase_matches *out, phrase_matcher *m)
{
    const window w = out->window;
    if (m->count == 1 || m->slots[0].cursor_count > 1 || m->slots[1].cursor_count > 1) {
        for (uint32_t doc = w.first; (doc = slot_seek(m->slots, doc)) < w.end; doc++)
            try_doc(out, m, doc, 0);
        return;
    }
    term_cursor *lead = m->slots[0].cursors;
    for (uint32_t from = w.first; from < w.end && cursor_seek(lead, from) < w.end; from = lead->last + 1)
        try_block(out, m, cursor_stop_at(lead, w.end));
}

static uint32_t phrase_peek(matcher *base, uint32_t from)
{
    return slot_seek(((phrase_matcher *)base)->slots, from);
}

static void phrase_mark(matcher *base, window w, uint64_t *bits)
{
    find_matches(&(phrase_matches){.window = w, .bits = bits}, (phrase_matcher *)base);
}

static float phrase_bound(matcher *base, window w, float floor)
{
    (void)floor;
    phrase_matcher *m = (phrase_matcher *)base;
    const slot_reader *rarest = m->slots;
    /* An exact phrase occurs no more often than any of its words. */
    if (m->slop == 0 && rarest->cursor_count == 1 && m->norms != NULL)
        return cursor_bound(rarest->cursors, m->scorer, w.first, w.end);
    return base->ceiling;
}

static size_t phrase_list(matcher *base, window w, float floor, uint32_t *docs, float *scores)
{
    phrase_matcher *m = (phrase_matcher *)base;
    if (floor > 0 && phrase_bound(base, w, floor) < floor)
        return 0;
    phrase_matches found = {.window = w, .floor = floor, .docs = docs, .scores = scores};
    find_matches(&found, m);
    return found.count;
}

static size_t phrase_probe(matcher *base, const uint32_t *docs, size_t count, uint32_t *found, float *scores)
{
    phrase_matcher *m = (phrase_matcher *)base;
    size_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        const float freq = freq_in(m, docs[i], 0, 0, scores == NULL);
        if (freq > 0 && scores != NULL)
            scores[kept] = score_of(m, docs[i], freq);
        found[kept] = i;
        kept += freq > 0;
    }
    return kept;
}

static void phrase_rewind(matcher *base)
{
    const phrase_matcher *m = (const phrase_matcher *)base;
    for (const slot_reader *slot = m->slots; slot < m->slots + m->count; slot++)
        for (size_t i = 0; i < slot->cursor_count; i++)
            cursor_rewind(&slot->cursors[i]);
}

static bool slot_open(slot_reader *slot, const phrase_matcher *m, const field_terms *terms, query_terms wanted)
{
    arena *memory = &m->context->memory;
    slot->cursors = arena_alloc(memory, wanted.count * sizeof *slot->cursors);
    slot->found = arena_alloc(memory, wanted.count * sizeof *slot->found);
    if (slot->cursors == NULL || slot->found == NULL)
        return false;
    for (size_t i = 0; i < wanted.count; i++) {
        const uint32_t ordinal = dictionary_find(&terms->dictionary, wanted.items[i]);
        if (ordinal != ORDINAL_NONE) {
            cursor_open(&slot->cursors[slot->cursor_count], terms, ordinal, m->scorer.field);
            slot->cost += slot->cursors[slot->cursor_count++].list.doc_freq;
        }
    }
    return true;
}

static void join_groups(phrase_word *words, size_t count, uint32_t earlier, uint32_t later)
{
    if (words[earlier].group == PHRASE_GROUP_NONE)
        words[earlier].group = earlier;
    const uint32_t old = words[later].group;
    for (size_t i = 0; i < count; i++)
        if (i == later || (old != PHRASE_GROUP_NONE && words[i].group == old))
            words[i].group = words[earlier].group;
}

static bool group_repeats(phrase_word *words, const query_slot *slots, size_t count, arena *memory)
{
    intern_table seen = {0};
    uint32_t *first_slots = NULL; /* By term. */
    size_t capacity = 0;
    bool fits = true;
    for (uint32_t slot = 0; slot < count && fits; slot++) {
        for (size_t i = 0; i < slots[slot].terms.count && fits; i++) {
            const uint32_t known = seen.count;
            const uint32_t term = intern_add(&seen, slots[slot].terms.items[i]);
            fits = term != INTERN_NONE && arena_reserve(memory, first_slots, capacity, (size_t)term + 1);
            if (fits && term == known)
                first_slots[term] = slot;
            else if (fits)
                join_groups(words, count, first_slots[term], slot);
        }
    }
    intern_free(&seen);
    return fits;
}

static int compare_slots(const void *a, const void *b)
{
    const uint64_t left = ((const slot_reader *)a)->cost;
    const uint64_t right = ((const slot_reader *)b)->cost;
    return (left > right) - (left < right);
}

/* STATUS_DONE if the segment lacks some slot. */
static status open_slots(phrase_matcher *m, const field_terms *terms, const query_slot *slots)
{
    arena *memory = &m->context->memory;
    m->slots = arena_array(memory, slot_reader, m->count);
    m->words = arena_array(memory, phrase_word, m->count);
    if (m->slots == NULL || m->words == NULL)
        return error_no_memory(m->context->err);
    for (size_t i = 0; i < m->count; i++) {
        if (!slot_open(&m->slots[i], m, terms, slots[i].terms))
            return error_no_memory(m->context->err);
        if (m->slots[i].cursor_count == 0)
            return STATUS_DONE;
        m->words[i] = (phrase_word){.offset = slots[i].position, .group = PHRASE_GROUP_NONE};
        m->slots[i].word = &m->words[i];
    }
    if (m->slop > 0 && !group_repeats(m->words, slots, m->count, memory))
        return error_no_memory(m->context->err);
    qsort(m->slots, m->count, sizeof *m->slots, compare_slots);
    return STATUS_OK;
}

status match_phrase(matcher **out, matcher_context *context, const weight *leaf)
{
    static const matcher_ops ops = {phrase_peek, phrase_mark, phrase_list, phrase_probe, phrase_bound, phrase_rewind};
    const query *q = leaf->query;
    const query_slot synonyms = {.terms = q->terms};
    const query_phrase phrase =
        q->kind == QUERY_PHRASE ? q->phrase : (query_phrase){.slots = &synonyms, .slot_count = 1};
    const field_terms *terms;
    status rc = segment_terms(&terms, context->scope->documents.segment, q->field->number, context->err);
    if (rc != STATUS_OK)
        return rc;
    phrase_matcher *m = arena_new(&context->memory, phrase_matcher);
    if (m == NULL)
        return error_no_memory(context->err);
    *m = (phrase_matcher){
        .base = {.ops = &ops, .slow = true, .varies = leaf->scored, .ceiling = leaf->scorer.weight},
        .context = context,
        .count = phrase.slot_count,
        .slop = phrase.slop,
        .scorer = leaf->scorer,
        .norms = terms->norms,
    };
    rc = open_slots(m, terms, phrase.slots);
    if (rc != STATUS_OK)
        return rc == STATUS_DONE ? STATUS_OK : rc;
    m->base.cost = m->slots->cost < context->doc_count ? (uint32_t)m->slots->cost : context->doc_count;
    *out = &m->base;
    return STATUS_OK;
}
