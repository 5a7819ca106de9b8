/* The matcher of an AND, with what it excludes and what adds to its score.
 *
 * The cheapest clause lists candidates, and each of the others narrows them. Where there are many
 * and nobody wants scores, whole windows of bits are intersected instead.
 */
#include "query/segments/kinds.h"
#include <stdlib.h>

enum {
    DENSE_ONE_IN = 48, /* Bits beat probes from one candidate in this many documents. */
    RARE_ONE_IN = 1024,
};

typedef struct all_matcher {
    matcher base;
    match_all_clauses clauses; /* `required` is in the order of asking. */
    float *bounds;             /* Of `required`, in the current window. */
    bool dense;                /* The lead matches many. */
    uint32_t doc_count;
    matcher_room *room;
} all_matcher;

/* The documents that are still in the running, and what they have scored. */
typedef struct candidates {
    uint32_t *docs;
    size_t count;
    uint32_t *origins; /* Their positions among those that were probed for; may be NULL. */
    bool scored;       /* The room's `sums` hold the required scores, and its `best` those apart. */
    double floor;
    double hope; /* The most that the clauses not yet asked can add. */
} candidates;

static inline void move(const all_matcher *m, const candidates *c, size_t to, size_t from)
{
    c->docs[to] = c->docs[from];
    if (c->origins != NULL)
        c->origins[to] = c->origins[from];
    if (c->scored) {
        m->room->sums[to] = m->room->sums[from];
        m->room->best[to] = m->room->best[from];
    }
}

static void drop_hopeless(const all_matcher *m, candidates *c)
{
    if (c->floor <= c->hope)
        return;
    const double needed = c->floor - c->hope;
    size_t kept = 0;
    for (size_t i = 0; i < c->count; i++) {
        move(m, c, kept, i);
        kept += m->room->sums[kept] + m->room->best[kept] >= needed;
    }
    c->count = kept;
}

static void add_scores(const all_matcher *m, const candidates *c, const matcher *clause)
{
    matcher_room *room = m->room;
    if (clause == m->clauses.apart)
        memcpy(room->best, room->scores, c->count * sizeof *room->best);
    else
        for (size_t i = 0; i < c->count; i++)
            room->sums[i] += room->scores[i];
}

static void require(const all_matcher *m, candidates *c, matcher *clause)
{
    matcher_room *room = m->room;
    const bool scored = c->scored && clause->ceiling > 0;
    const size_t found = matcher_probe(clause, c->docs, c->count, room->found, scored ? room->scores : NULL);
    if (found < c->count)
        for (size_t i = 0; i < found; i++)
            move(m, c, i, room->found[i]);
    c->count = found;
    if (scored)
        add_scores(m, c, clause);
}

static void exclude(const all_matcher *m, candidates *c)
{
    const uint32_t *found = m->room->found;
    const size_t found_count = matcher_probe(m->clauses.excluded, c->docs, c->count, m->room->found, NULL);
    size_t kept = found_count > 0 ? found[0] : c->count;
    for (size_t i = 0; i < found_count; i++) {
        const size_t end = i + 1 < found_count ? found[i + 1] : c->count;
        for (size_t from = found[i] + 1; from < end; from++)
            move(m, c, kept++, from);
    }
    c->count = kept;
}

static void clear_scores(const all_matcher *m, const candidates *c)
{
    if (c->scored) {
        memset(m->room->sums, 0, c->count * sizeof *m->room->sums);
        memset(m->room->best, 0, c->count * sizeof *m->room->best);
    }
}

/* Asks the required clauses from `next` on, and then the others. */
static size_t narrow(const all_matcher *m, candidates *c, size_t next, float *scores)
{
    matcher_room *room = m->room;
    for (; next < m->clauses.required.count && c->count > 0; next++) {
        drop_hopeless(m, c);
        require(m, c, m->clauses.required.items[next]);
        c->hope -= c->floor > 0 ? m->bounds[next] : 0;
    }
    if (c->floor > 0)
        drop_hopeless(m, c);
    if (m->clauses.excluded != NULL)
        exclude(m, c);
    if (scores == NULL)
        return c->count;

    if (m->clauses.optional != NULL) {
        const size_t found = matcher_probe(m->clauses.optional, c->docs, c->count, room->found, room->scores);
        for (size_t i = 0; i < found; i++)
            room->best[room->found[i]] = room->scores[i];
    }
    for (size_t i = 0; i < c->count; i++)
        scores[i] = (float)room->sums[i] + room->best[i];
    return c->count;
}

static uint32_t all_peek(matcher *base, uint32_t from)
{
    const all_matcher *m = (const all_matcher *)base;
    /* After a sparse lead, asking the others would cost more than the windows that it saves. */
    const size_t asked = m->dense ? m->clauses.required.count : 1;
    for (size_t i = 0; i < asked && from != DOC_NONE; i++)
        from = matcher_peek(m->clauses.required.items[i], from);
    return from;
}

static float add_bounds(const all_matcher *m, float optional)
{
    double sum = 0;
    float apart = optional;
    for (size_t i = 0; i < m->clauses.required.count; i++) {
        if (m->clauses.required.items[i] == m->clauses.apart)
            apart = m->bounds[i];
        else
            sum += m->bounds[i];
    }
    return (float)sum + apart;
}

static float all_bound(matcher *base, window w, float floor)
{
    all_matcher *m = (all_matcher *)base;
    matcher *optional = m->clauses.optional;
    /* Behind a rare lead, bounding the others would read more of their blocks than probing does. */
    const size_t bounded = m->base.cost < m->doc_count / RARE_ONE_IN ? 1 : m->clauses.required.count;
    for (size_t i = 0; i < bounded; i++)
        m->bounds[i] = matcher_bound(m->clauses.required.items[i], w, floor);
    return add_bounds(m, optional != NULL ? matcher_bound(optional, w, floor) : 0);
}

static bool suits_bits(const matcher *clause, const uint64_t *bits, window w)
{
    return !clause->slow && bitmap_count(bits, window_words(w)) * DENSE_ONE_IN >= w.end - w.first;
}

/* Intersects bits while that pays. True if they are the answer; else *next is the clause to go on with. */
static bool intersect(const all_matcher *m, window w, uint64_t *bits, size_t *next)
{
    const matcher_set required = m->clauses.required;
    const size_t words = window_words(w);
    uint64_t other[WINDOW_WORDS];
    matcher_bits(required.items[0], w, bits);
    for (*next = 1; *next < required.count; ++*next) {
        if (!suits_bits(required.items[*next], bits, w))
            return false;
        matcher_bits(required.items[*next], w, other);
        for (size_t i = 0; i < words; i++)
            bits[i] &= other[i];
    }
    if (m->clauses.excluded == NULL)
        return true;
    if (!suits_bits(m->clauses.excluded, bits, w))
        return false;
    matcher_bits(m->clauses.excluded, w, other);
    for (size_t i = 0; i < words; i++)
        bits[i] &= ~other[i];
    return true;
}

static size_t all_list(matcher *base, window w, float floor, uint32_t *docs, float *scores)
{
    all_matcher *m = (all_matcher *)base;
    candidates c = {.docs = docs, .scored = scores != NULL};
    if (scores == NULL && m->dense) {
        uint64_t bits[WINDOW_WORDS];
        size_t next;
        const bool done = intersect(m, w, bits, &next);
        c.count = bitmap_list(docs, bits, window_words(w), w.first);
        return done ? c.count : narrow(m, &c, next, NULL);
    }
    if (floor > 0) {
        const float bound = all_bound(base, w, floor);
        if (bound < floor)
            return 0;
        c.floor = floor * FLOOR_SLACK;
        c.hope = bound / FLOOR_SLACK - m->bounds[0];
    }
    matcher *lead = m->clauses.required.items[0];
    c.count = matcher_list(lead, w, (float)(c.floor - c.hope), docs, c.scored ? m->room->scores : NULL);
    clear_scores(m, &c);
    if (c.scored)
        add_scores(m, &c, lead);
    return narrow(m, &c, 1, scores);
}

static void all_mark(matcher *base, window w, uint64_t *bits)
{
    all_matcher *m = (all_matcher *)base;
    uint32_t *docs = m->room->docs;
    if (!m->dense) {
        mark_docs(bits, w, docs, all_list(base, w, 0, docs, NULL));
        return;
    }
    uint64_t own[WINDOW_WORDS];
    size_t next;
    const size_t words = window_words(w);
    if (intersect(m, w, own, &next)) {
        for (size_t i = 0; i < words; i++)
            bits[i] |= own[i];
        return;
    }
    candidates c = {.docs = docs, .count = bitmap_list(docs, own, words, w.first)};
    mark_docs(bits, w, docs, narrow(m, &c, next, NULL));
}

static size_t all_probe(matcher *base, const uint32_t *docs, size_t count, uint32_t *found, float *scores)
{
    const all_matcher *m = (const all_matcher *)base;
    candidates c = {.docs = m->room->docs, .count = count, .origins = found, .scored = scores != NULL};
    memcpy(c.docs, docs, count * sizeof *docs);
    for (uint32_t i = 0; i < count; i++)
        found[i] = i;
    clear_scores(m, &c);
    return narrow(m, &c, 0, scores);
}

static void all_rewind(matcher *base)
{
    const match_all_clauses *clauses = &((all_matcher *)base)->clauses;
    for (size_t i = 0; i < clauses->required.count; i++)
        matcher_rewind(clauses->required.items[i]);
    matcher_rewind(clauses->optional);
    matcher_rewind(clauses->excluded);
}

/* A slow clause goes after others that match up to this many times as much. */
static uint64_t order_of(const matcher *m)
{
    return (uint64_t)m->cost * (m->slow ? 8 : 1);
}

static int compare_clauses(const void *a, const void *b)
{
    const uint64_t left = order_of(*(matcher *const *)a);
    const uint64_t right = order_of(*(matcher *const *)b);
    return (left > right) - (left < right);
}

static void summarise(all_matcher *m)
{
    const match_all_clauses *clauses = &m->clauses;
    for (size_t i = 0; i < clauses->required.count; i++) {
        m->bounds[i] = clauses->required.items[i]->ceiling;
        m->base.slow |= clauses->required.items[i]->slow;
        m->base.varies |= clauses->required.items[i]->varies;
    }
    m->base.slow |= clauses->excluded != NULL && clauses->excluded->slow;
    m->base.varies |= clauses->optional != NULL;
    m->base.ceiling = add_bounds(m, clauses->optional != NULL ? clauses->optional->ceiling : 0);
    m->base.cost = clauses->required.items[0]->cost;
    m->dense = m->base.cost >= m->doc_count / DENSE_ONE_IN;
    if (clauses->required.count == 1 && clauses->excluded == NULL) {
        m->base.least = clauses->required.items[0]->least;
        m->base.counted = clauses->required.items[0]->counted;
    }
}

status match_all(matcher **out, matcher_context *context, const match_all_clauses *clauses, size_t depth)
{
    static const matcher_ops ops = {all_peek, all_mark, all_list, all_probe, all_bound, all_rewind};
    const matcher_set required = clauses->required;
    if (required.count == 1 && clauses->excluded == NULL && clauses->optional == NULL) {
        *out = required.items[0];
        return STATUS_OK;
    }
    all_matcher *m = arena_new(&context->memory, all_matcher);
    if (m == NULL)
        return error_no_memory(context->err);
    *m = (all_matcher){
        .base.ops = &ops,
        .clauses = *clauses,
        .doc_count = context->doc_count,
        .bounds = arena_array(&context->memory, float, required.count),
        .room = matcher_room_at(context, depth),
    };
    if (m->bounds == NULL || m->room == NULL)
        return error_no_memory(context->err);
    if (depth >= SPARE_DEPTHS && deadline_check(context->scope->limit, context->err) != STATUS_OK)
        return context->err->code;
    qsort((void *)required.items, required.count, sizeof *required.items, compare_clauses);
    summarise(m);
    *out = &m->base;
    return STATUS_OK;
}
