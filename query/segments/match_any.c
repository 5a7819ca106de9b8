/* The matcher of an OR, a `minimum_should_match` and a `dis_max`.
 *
 * Under a floor it is block-max MAXSCORE. In each window the clauses are ordered by their bounds
 * there. The weakest, which together cannot reach the floor, are not listed: they are only probed
 * for the others' matches, strongest first, and candidates are dropped as their hope runs out.
 */
#include "query/segments/kinds.h"

typedef struct clause {
    matcher *matcher;
    float bound;  /* In the current window. */
    double below; /* The sum of the bounds of the clauses before it. */
} clause;

typedef struct any_matcher {
    matcher base;
    clause *clauses;
    size_t count;
    uint16_t minimum;
    bool sums_only; /* The score is the plain sum, so nobody needs the best clause's. */
    float tie_breaker;
    matcher_room *room;
} any_matcher;

static inline float combine(const any_matcher *m, double sum, float best)
{
    return (float)(m->sums_only ? sum : best + (sum - best) * m->tie_breaker);
}

/* Adds a clause's match to tally `slot`, which holds nothing yet unless `held`. */
static inline void tally(const any_matcher *m, uint32_t slot, bool held, float score)
{
    matcher_room *room = m->room;
    room->sums[slot] = held ? room->sums[slot] + score : score;
    if (!m->sums_only && (!held || score > room->best[slot]))
        room->best[slot] = score;
    if (m->minimum > 1)
        room->counts[slot] = held ? (uint16_t)(room->counts[slot] + 1) : 1;
}

static inline bool has_enough(const any_matcher *m, uint32_t slot)
{
    return m->minimum <= 1 || m->room->counts[slot] >= m->minimum;
}

static inline float score_at(const any_matcher *m, uint32_t slot)
{
    return combine(m, m->room->sums[slot], m->sums_only ? 0 : m->room->best[slot]);
}

static uint32_t any_peek(matcher *base, uint32_t from)
{
    const any_matcher *m = (const any_matcher *)base;
    uint32_t least = DOC_NONE;
    for (size_t i = 0; i < m->count && least > from; i++) {
        const uint32_t doc = matcher_peek(m->clauses[i].matcher, from);
        least = doc < least ? doc : least;
    }
    return least;
}

static float any_bound(matcher *base, window w, float floor)
{
    any_matcher *m = (any_matcher *)base;
    double sum = 0;
    float best = 0;
    for (size_t i = 0; i < m->count; i++) {
        const float bound = m->clauses[i].bound = matcher_bound(m->clauses[i].matcher, w, floor);
        sum += bound;
        best = bound > best ? bound : best;
    }
    return combine(m, sum, best);
}

/* Orders the clauses by bound, and returns how many of the first cannot reach the floor together. */
static size_t split_weak(any_matcher *m, double floor)
{
    /* The order changes little from one window to the next, which suits an insertion sort. */
    for (size_t i = 1; i < m->count; i++) {
        const clause moved = m->clauses[i];
        size_t to = i;
        for (; to > 0 && m->clauses[to - 1].bound > moved.bound; to--)
            m->clauses[to] = m->clauses[to - 1];
        m->clauses[to] = moved;
    }
    size_t weak = 0;
    double sum = 0;
    for (size_t i = 0; i < m->count; i++) {
        m->clauses[i].below = sum;
        sum += m->clauses[i].bound;
        weak += combine(m, sum, m->clauses[i].bound) < floor;
    }
    return weak;
}

/* Turns a list of slots in no order into their documents. Sorting a few beats reading a whole window of bits. */
static size_t list_held(uint32_t *docs, size_t count, const uint64_t *held, window w)
{
    if (count * count > 16 * window_words(w))
        return bitmap_list(docs, held, window_words(w), w.first);
    for (size_t i = 0; i < count; i++) {
        const uint32_t doc = docs[i] + w.first;
        size_t to = i;
        for (; to > 0 && docs[to - 1] > doc; to--)
            docs[to] = docs[to - 1];
        docs[to] = doc;
    }
    return count;
}

/* Lists the clauses from `first` on into tallies by document, and returns those documents. */
static size_t tally_listed(any_matcher *m, window w, size_t first, double floor, bool scored, uint32_t *docs)
{
    matcher_room *room = m->room;
    const clause *last = &m->clauses[m->count - 1];
    const bool alone = first + 1 == m->count;
    uint64_t held[WINDOW_WORDS];
    size_t held_count = 0;
    if (!alone)
        memset(held, 0, window_words(w) * sizeof *held);

    for (const clause *c = m->clauses + first; c <= last; c++) {
        const float own_floor = floor > 0 ? (float)(floor - (last->below + last->bound - c->bound)) : 0;
        uint32_t *listed = alone ? docs : room->docs;
        const size_t count = matcher_list(c->matcher, w, own_floor, listed, scored ? room->scores : NULL);
        if (alone) {
            for (size_t i = 0; i < count; i++)
                tally(m, listed[i] - w.first, false, scored ? room->scores[i] : 0);
            return count;
        }
        for (size_t i = 0; i < count; i++) {
            const uint32_t slot = listed[i] - w.first;
            const bool was_held = bitmap_has(held, slot);
            tally(m, slot, was_held, scored ? room->scores[i] : 0);
            bitmap_set(held, slot);
            if (!was_held)
                docs[held_count++] = slot;
        }
    }
    return list_held(docs, held_count, held, w);
}

/* Adds the `weak` first clauses to the tallies of those `docs` that can still reach the floor. */
static size_t tally_probed(any_matcher *m, window w, size_t weak, double floor, uint32_t *docs, size_t count)
{
    matcher_room *room = m->room;
    while (weak > 0 && count > 0) {
        const clause *c = &m->clauses[--weak];
        if (c->bound == 0 && m->minimum <= 1)
            break;
        const double needed = floor - (c->below + c->bound);
        size_t hopeful = 0;
        for (size_t i = 0; i < count; i++) {
            const uint32_t doc = docs[hopeful] = docs[i];
            hopeful += room->sums[doc - w.first] >= needed;
        }
        count = hopeful;
        const size_t found = matcher_probe(c->matcher, docs, count, room->found, room->scores);
        for (size_t i = 0; i < found; i++)
            tally(m, docs[room->found[i]] - w.first, true, room->scores[i]);
    }
    return count;
}

static size_t any_list(matcher *base, window w, float floor, uint32_t *docs, float *scores)
{
    any_matcher *m = (any_matcher *)base;
    if (scores == NULL && m->minimum <= 1)
        return matcher_list_by_marking(base, w, 0, docs, NULL);
    if (floor > 0 && any_bound(base, w, floor) < floor)
        return 0;

    const double lowered = floor * FLOOR_SLACK;
    const size_t weak = floor > 0 ? split_weak(m, lowered) : 0;
    size_t count = tally_listed(m, w, weak, lowered, scores != NULL, docs);
    count = tally_probed(m, w, weak, lowered, docs, count);

    /* A clause may have left out a hopeless document, whose tally is then short: none of those pass. */
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t slot = docs[i] - w.first;
        const float score = score_at(m, slot);
        docs[kept] = docs[i];
        if (scores != NULL)
            scores[kept] = score;
        kept += has_enough(m, slot) && score >= floor;
    }
    return kept;
}

static void any_mark(matcher *base, window w, uint64_t *bits)
{
    any_matcher *m = (any_matcher *)base;
    if (m->minimum > 1) {
        uint32_t *docs = m->room->found;
        mark_docs(bits, w, docs, any_list(base, w, 0, docs, NULL));
        return;
    }
    for (size_t i = 0; i < m->count; i++)
        m->clauses[i].matcher->ops->mark(m->clauses[i].matcher, w, bits);
}

static size_t any_probe(matcher *base, const uint32_t *docs, size_t count, uint32_t *found, float *scores)
{
    const any_matcher *m = (const any_matcher *)base;
    matcher_room *room = m->room;
    uint64_t held[WINDOW_WORDS];
    const size_t words = bitmap_words((uint32_t)count);
    memset(held, 0, words * sizeof *held);
    for (const clause *c = m->clauses; c < m->clauses + m->count; c++) {
        const size_t matched = matcher_probe(c->matcher, docs, count, room->found, scores ? room->scores : NULL);
        for (size_t i = 0; i < matched; i++) {
            const uint32_t slot = room->found[i];
            tally(m, slot, bitmap_has(held, slot), scores ? room->scores[i] : 0);
            bitmap_set(held, slot);
        }
    }
    const size_t touched = bitmap_list(found, held, words, 0);
    size_t kept = 0;
    for (size_t i = 0; i < touched; i++) {
        const uint32_t slot = found[kept] = found[i];
        if (scores != NULL)
            scores[kept] = score_at(m, slot);
        kept += has_enough(m, slot);
    }
    return kept;
}

static void any_rewind(matcher *base)
{
    const any_matcher *m = (const any_matcher *)base;
    for (size_t i = 0; i < m->count; i++)
        matcher_rewind(m->clauses[i].matcher);
}

static void summarise(any_matcher *m, uint32_t doc_count)
{
    uint64_t cost = 0;
    double sum = 0;
    float best = 0;
    for (size_t i = 0; i < m->count; i++) {
        const matcher *part = m->clauses[i].matcher;
        cost += part->cost;
        sum += part->ceiling;
        best = part->ceiling > best ? part->ceiling : best;
        m->base.slow |= part->slow;
        if (m->minimum <= 1 && part->least > m->base.least)
            m->base.least = part->least;
    }
    m->base.cost = cost < doc_count ? (uint32_t)cost : doc_count;
    m->base.ceiling = combine(m, sum, best);
    m->base.varies = sum > 0;
}

status match_any(matcher **out, matcher_context *context, matcher_set clauses, size_t minimum, float tie_breaker,
                 size_t depth)
{
    static const matcher_ops ops = {any_peek, any_mark, any_list, any_probe, any_bound, any_rewind};
    *out = NULL;
    if (clauses.count == 0 || clauses.count < minimum)
        return STATUS_OK;
    if (clauses.count == minimum)
        return match_all(out, context, &(match_all_clauses){.required = clauses}, depth);

    any_matcher *m = arena_new(&context->memory, any_matcher);
    if (m == NULL)
        return error_no_memory(context->err);
    *m = (any_matcher){
        .base.ops = &ops,
        .clauses = arena_array(&context->memory, clause, clauses.count),
        .count = clauses.count,
        .minimum = (uint16_t)minimum,
        .sums_only = tie_breaker == 1.0F,
        .tie_breaker = tie_breaker,
        .room = matcher_room_at(context, depth),
    };
    if (m->clauses == NULL || m->room == NULL)
        return error_no_memory(context->err);
    for (size_t i = 0; i < clauses.count; i++)
        m->clauses[i].matcher = clauses.items[i];
    summarise(m, context->doc_count);
    *out = &m->base;
    return STATUS_OK;
}
