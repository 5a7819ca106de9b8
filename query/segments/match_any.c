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

/* Sorts distinct documents of the window. For more than a few, going by way of its bits is faster. */
static void sort_docs(uint32_t *docs, size_t count, window w)
{
    if (count * count > 8 * window_words(w)) {
        uint64_t bits[WINDOW_WORDS];
        memset(bits, 0, window_words(w) * sizeof *bits);
        mark_docs(bits, w, docs, count);
        bitmap_list(docs, bits, window_words(w), w.first);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        const uint32_t doc = docs[i];
        size_t to = i;
        for (; to > 0 && docs[to - 1] > doc; to--)
            docs[to] = docs[to - 1];
        docs[to] = doc;
    }
}

/* The tallies of one window, by document. */
typedef struct window_tallies {
    uint32_t first;
    uint64_t held[WINDOW_WORDS];
    double needed;  /* A sum under it cannot reach the floor, whatever the weak clauses add. */
    uint32_t *docs; /* Whose sums have come to that, in no order. */
    size_t count;
} window_tallies;

/* Adds the `count` matches that a clause has listed in the room. */
static void tally_clause(const any_matcher *m, window_tallies *t, size_t count, bool scored)
{
    matcher_room *room = m->room;
    for (size_t i = 0; i < count; i++) {
        const uint32_t slot = room->docs[i] - t->first;
        const bool held = bitmap_has(t->held, slot);
        const bool was_hopeful = held && room->sums[slot] >= t->needed;
        tally(m, slot, held, scored ? room->scores[i] : 0);
        bitmap_set(t->held, slot);
        if (!was_hopeful && room->sums[slot] >= t->needed)
            t->docs[t->count++] = room->docs[i];
    }
}

/* The same for a plain OR, which is most of the work of most searches. */
static void sum_clause(matcher_room *room, window_tallies *t, size_t count)
{
    const uint32_t first = t->first;
    const double needed = t->needed;
    uint32_t *next = t->docs + t->count;
    for (size_t i = 0; i < count; i++) {
        const uint32_t doc = room->docs[i];
        const uint32_t slot = doc - first;
        double sum = room->scores[i];
        if (bitmap_has(t->held, slot)) {
            const double before = room->sums[slot];
            room->sums[slot] = sum += before;
            if (before < needed && sum >= needed)
                *next++ = doc;
            continue;
        }
        bitmap_set(t->held, slot);
        room->sums[slot] = sum;
        *next = doc;
        next += sum >= needed;
    }
    t->count = (size_t)(next - t->docs);
}

/* Lists the clauses from `first` on into tallies, and returns the documents that may reach the floor. */
static size_t tally_listed(any_matcher *m, window w, size_t first, double floor, bool scored, uint32_t *docs)
{
    matcher_room *room = m->room;
    const clause *last = &m->clauses[m->count - 1];
    window_tallies t; /* Not zeroed whole, since a window may be narrow. */
    t.first = w.first;
    t.needed = floor > 0 && first < m->count ? floor - m->clauses[first].below : 0;
    t.docs = docs;
    t.count = 0;
    memset(t.held, 0, window_words(w) * sizeof *t.held);

    size_t contributors = 0;
    for (const clause *c = m->clauses + first; c <= last; c++) {
        const float own_floor = floor > 0 ? (float)(floor - (last->below + last->bound - c->bound)) : 0;
        const size_t count = matcher_list(c->matcher, w, own_floor, room->docs, scored ? room->scores : NULL);
        const size_t before = t.count;
        if (scored && m->sums_only && m->minimum <= 1)
            sum_clause(room, &t, count);
        else
            tally_clause(m, &t, count, scored);
        contributors += t.count > before;
    }
    if (contributors > 1)
        sort_docs(docs, t.count, w);
    return t.count;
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
    if (depth >= SPARE_DEPTHS && deadline_check(context->scope->limit, context->err) != STATUS_OK)
        return context->err->code;
    for (size_t i = 0; i < clauses.count; i++)
        m->clauses[i].matcher = clauses.items[i];
    m->base.parts = minimum <= 1 ? clauses : (matcher_set){0};
    summarise(m, context->doc_count);
    *out = &m->base;
    return STATUS_OK;
}
