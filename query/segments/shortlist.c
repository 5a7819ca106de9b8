/* A shortlist is tried, and if some document off it could still enter, a longer one. Where very many
 * documents tie on the best value, as on a status, the list is drawn from the order of the next key.
 */
#include "query/segments/shortlist.h"
#include "indexer/segment/value_order.h"

enum {
    MARGIN = 4, /* A matcher's cost overstates its matches. */
    GROWTH = 4,
    LISTED_ONE_IN_MAX = 64, /* Of the documents; a sweep passes that many in the time that one is probed. */
    COST_PER_LISTED = 4,
};

typedef struct shortlist {
    top_collector *top;
    top_bounds bounds;
    matcher_context *context;
    const weight *query;
    uint32_t longest; /* A longer list would cost more than a sweep. */

    size_t key; /* Whose order is read. */
    /* No document that can enter comes before these ranks of the keys before it. */
    uint64_t ranks[RANKS_MAX];
    const value_order *order;
    value_places places; /* Of the values that can enter. */
    bool misses;         /* So can documents with no value. */
} shortlist;

static const rank_key *key_of(const shortlist *s)
{
    return &s->bounds.ranker->keys[s->key];
}

static bool starts_as(const shortlist *s, const uint64_t *ranks)
{
    return ranks != NULL && memcmp(ranks, s->ranks, s->key * sizeof *ranks) == 0;
}

/* The values of the key that can enter. */
static query_number_range find_range(shortlist *s)
{
    const rank_key *k = key_of(s);
    const uint64_t low = starts_as(s, s->bounds.after) ? s->bounds.after[s->key] : 0;
    const uint64_t high = starts_as(s, s->bounds.bar) ? s->bounds.bar[s->key] : UINT64_MAX;
    query_number_range range = ranks_stored_range(k, low, high);
    weight_narrow_range(&range, s->query, k->key->field);
    range.low = range.low > k->values->values.min ? range.low : k->values->values.min;
    range.high = range.high < k->values->values.max ? range.high : k->values->values.max;
    s->misses = !k->values->dense && low <= k->missing && k->missing <= high;
    return range;
}

static bool open_order(shortlist *s, query_number_range range)
{
    s->order = value_order_wish(key_of(s)->values, &s->context->memory);
    s->places = s->order != NULL ? value_order_between(s->order, range.low, range.high) : (value_places){0};
    return s->order != NULL;
}

static uint32_t place_count(const shortlist *s)
{
    return s->places.end - s->places.first;
}

/* The value that follows the best `count`. */
static int64_t value_after(const shortlist *s, uint32_t count)
{
    return value_order_at(s->order, key_of(s)->flip ? s->places.end - 1 - count : s->places.first + count);
}

/* How many documents have the best value of the range, which it sets; 0 if none is known to. A keyword's
 * postings tell, which spares it an order if the list is drawn from another key. */
static uint32_t count_tie(int64_t *best, shortlist *s, query_number_range range)
{
    const rank_key *k = key_of(s);
    *best = k->flip ? range.high : range.low;
    if (k->postings != NULL)
        return range.low <= range.high ? terms_doc_freq(k->postings, (uint32_t)*best) : 0;
    if (!open_order(s, range) || place_count(s) == 0)
        return 0;
    *best = value_after(s, 0);
    const value_places tie = value_order_between(s->order, *best, *best);
    return tie.end - tie.first;
}

/* Chooses the key, from the current one on, and returns how long a first list should be; 0 for none. */
static uint64_t plan(shortlist *s, uint64_t wanted)
{
    const rank_key *k = key_of(s);
    if (!k->plain || wanted > s->longest)
        return 0;
    const query_number_range range = find_range(s);
    int64_t best;
    const uint32_t tied = count_tie(&best, s, range);
    const uint64_t by_next = wanted * s->context->doc_count / (tied + 1);
    if (by_next < tied && !(s->misses && k->missing <= ranks_of_stored(k, best))) {
        shortlist next = *s;
        next.ranks[next.key++] = ranks_of_stored(k, best);
        next.order = NULL;
        const uint64_t length = plan(&next, by_next + 1);
        if (length > 0) {
            *s = next;
            return length;
        }
    }
    const bool has_order = tied <= s->longest && (k->postings != NULL ? open_order(s, range) : s->order != NULL);
    return has_order ? wanted + tied : 0;
}

static status offer_matches(const shortlist *s, matcher *root, const uint32_t *docs, uint32_t count)
{
    matcher_context *context = s->context;
    const live_segment *documents = &context->scope->documents;
    matcher_room *room = matcher_room_at(context, 0);
    status rc = room != NULL ? STATUS_OK : error_no_memory(context->err);
    for (uint32_t first = 0, end = 0; first < count && rc == STATUS_OK; first = end) {
        while (end < count && docs[end] / WINDOW_DOCS == docs[first] / WINDOW_DOCS)
            end++;
        const size_t found = matcher_probe(root, docs + first, end - first, room->found, NULL);
        size_t kept = 0;
        for (size_t i = 0; i < found; i++) {
            room->docs[kept] = docs[first + room->found[i]];
            kept += live_segment_has(documents, room->docs[kept]);
        }
        rc = kept > 0 ? top_collect(s->top, 0, room->docs, NULL, kept, context->err) : STATUS_OK;
    }
    matcher_rewind(root);
    return rc == STATUS_OK ? deadline_check(context->scope->limit, context->err) : rc;
}

static status try_best(const shortlist *s, matcher *root, uint32_t count)
{
    if (count == 0)
        return STATUS_OK;
    uint32_t *docs = arena_alloc(&s->context->memory, 2 * (size_t)count * sizeof *docs);
    if (docs == NULL)
        return error_no_memory(s->context->err);
    const uint32_t first = key_of(s)->flip ? s->places.end - count : s->places.first;
    value_order_list(docs, s->order, (value_places){first, first + count});
    return offer_matches(s, root, value_order_sort_docs(docs, docs + count, count, s->order), count);
}

/* Whether no document can enter but the best `count`, which have been offered. */
static bool is_settled(shortlist *s, uint32_t count)
{
    const rank_key *k = key_of(s);
    const bool has_more = count < place_count(s);
    if (!has_more && !s->misses && s->key == 0)
        return true;
    const uint64_t next = has_more ? ranks_of_stored(k, value_after(s, count)) : UINT64_MAX;
    s->ranks[s->key] = s->misses && k->missing < next ? k->missing : next;
    const uint64_t *bar = top_get_bounds(s->top).bar;
    for (size_t i = 0; bar != NULL && i <= s->key; i++)
        if (bar[i] != s->ranks[i])
            return bar[i] < s->ranks[i];
    return false;
}

status shortlist_search(top_collector *top, matcher_context *context, matcher *root, const weight *w)
{
    const uint32_t by_cost = root->cost / COST_PER_LISTED;
    const uint32_t by_size = context->doc_count / LISTED_ONE_IN_MAX;
    shortlist s = {.top = top,
                   .bounds = top_get_bounds(top),
                   .context = context,
                   .query = w,
                   .longest = by_cost < by_size ? by_cost : by_size};
    const uint64_t wanted = MARGIN * (uint64_t)s.bounds.size * context->doc_count / ((uint64_t)root->cost + 1) + 1;
    for (uint64_t length = plan(&s, wanted); length > 0; length *= GROWTH) {
        const uint32_t count = length < place_count(&s) ? (uint32_t)length : place_count(&s);
        if (count > s.longest)
            break;
        const status rc = try_best(&s, root, count);
        if (rc != STATUS_OK || is_settled(&s, count))
            return rc;
        top_forget(top);
        if (count == place_count(&s))
            break;
    }
    return STATUS_DONE;
}
