#include "query/segments/top.h"
#include <math.h>
#include <stdlib.h>

/* An entry is a document's ranks, and then its score's bits. */
enum { ENTRY_WORDS_MAX = RANKS_MAX + 1 };

enum { BACKWARDS_GAIN_MIN = 16 };

typedef struct top_list {
    search_hit *hits; /* From earlier segments, in order; each owns its `values`. */
    uint32_t hit_count;
    bool entered;  /* It has been offered documents of this segment. */
    bool bounded;  /* Only ranks before its bar can enter. */
    uint32_t held; /* Of this segment's documents. */
    /* Entry 0 is the bar. The held ones follow, as a heap with the worst on top, at 1. */
    uint64_t *entries;
    size_t entry_capacity; /* In words. */
} top_list;

struct top_collector {
    size_t size;
    const sort_position *after;
    top_list *lists;
    size_t list_count, list_capacity;
    size_t *entered;
    size_t entered_count, entered_capacity;

    const sort_order *order;
    ranker ranks;
    uint64_t after_ranks[RANKS_MAX];
    buffer scratch;
};

static void free_hit(const search_hit *hit)
{
    free((void *)hit->values);
}

static void release(void *object)
{
    top_collector *top = object;
    for (top_list *list = top->lists; list != NULL && list < top->lists + top->list_count; list++) {
        for (size_t i = 0; i < list->hit_count; i++)
            free_hit(&list->hits[i]);
        free(list->hits);
        free(list->entries);
    }
    free(top->lists);
    free(top->entered);
    ranker_free(&top->ranks);
    buffer_free(&top->scratch);
}

status top_open(top_collector **out, arena *memory, size_t size, const sort_position *after, error_info *err)
{
    *out = arena_new(memory, top_collector);
    if (*out == NULL || !arena_own(memory, *out, release))
        return error_no_memory(err);
    (*out)->size = size;
    (*out)->after = after;
    return STATUS_OK;
}

static size_t entry_words(const top_collector *top)
{
    return top->ranks.width + 1;
}

static inline void copy_entry(uint64_t *to, const uint64_t *from, size_t words)
{
    for (size_t i = 0; i < words; i++)
        to[i] = from[i];
}

/* The bar is then the last hit of earlier segments. */
static void start_list(const top_collector *top, top_list *list)
{
    list->held = 0;
    list->bounded = list->hit_count == top->size;
    if (list->bounded) {
        const sort_position last = sort_position_of(&list->hits[list->hit_count - 1]);
        ranks_of_position(list->entries, &top->ranks, &last);
    }
}

/* Readies a list for this segment's documents; NULL if memory ran out. */
static top_list *enter(top_collector *top, size_t number)
{
    if (!array_reserve(top->lists, top->list_capacity, number + 1))
        return NULL;
    while (top->list_count <= number)
        top->lists[top->list_count++] = (top_list){0};
    top_list *list = &top->lists[number];
    if (list->entered)
        return list;
    if (!array_reserve(top->entered, top->entered_capacity, top->entered_count + 1) ||
        !array_reserve(list->entries, list->entry_capacity, 2 * entry_words(top)))
        return NULL;
    top->entered[top->entered_count++] = number;
    list->entered = true;
    start_list(top, list);
    return list;
}

status top_begin(top_collector *top, const segment_scope *scope, const sort_order *order, error_info *err)
{
    top->order = order;
    const status rc = ranker_open(&top->ranks, scope, order, err);
    if (rc != STATUS_OK)
        return rc;
    if (top->after != NULL)
        ranks_of_position(top->after_ranks, &top->ranks, top->after);
    return enter(top, 0) != NULL ? STATUS_OK : error_no_memory(err);
}

/* Puts `entry` in place of the heap's top. */
static void replace_worst(const top_collector *top, uint64_t *heap, size_t held, const uint64_t *entry)
{
    const size_t words = entry_words(top);
    size_t at = 1;
    for (size_t child = 2; child <= held; at = child, child *= 2) {
        child += child < held && ranks_before(&top->ranks, heap + child * words, heap + (child + 1) * words);
        if (!ranks_before(&top->ranks, entry, heap + child * words))
            break;
        copy_entry(heap + at * words, heap + child * words, words);
    }
    copy_entry(heap + at * words, entry, words);
}

static bool admit(const top_collector *top, top_list *list, const uint64_t *entry)
{
    const size_t words = entry_words(top);
    if (list->held == top->size) {
        replace_worst(top, list->entries, list->held, entry);
    } else {
        if (!array_reserve(list->entries, list->entry_capacity, ((size_t)list->held + 2) * words))
            return false;
        size_t at = ++list->held;
        for (; at > 1 && ranks_before(&top->ranks, list->entries + at / 2 * words, entry); at /= 2)
            copy_entry(list->entries + at * words, list->entries + at / 2 * words, words);
        copy_entry(list->entries + at * words, entry, words);
    }
    if (list->held == top->size) {
        copy_entry(list->entries, list->entries + words, words);
        list->bounded = true;
    }
    return true;
}

static bool offer(const top_collector *top, top_list *list, uint64_t first_rank, uint32_t doc, float score)
{
    const size_t width = top->ranks.width;
    uint64_t entry[ENTRY_WORDS_MAX];
    entry[0] = first_rank;
    for (size_t i = 1; i < width; i++)
        entry[i] = rank_of(&top->ranks.keys[i], doc, score);
    if ((list->bounded && !ranks_before(&top->ranks, entry, list->entries)) ||
        (top->after != NULL && !ranks_before(&top->ranks, top->after_ranks, entry)))
        return true;
    entry[width] = (uint64_t)value_of_float(score);
    return admit(top, list, entry);
}

static bool offer_batch(const top_collector *top, top_list *list, const uint32_t *docs, const float *scores,
                        size_t count, bool backwards)
{
    uint64_t ranks[RANK_BATCH];
    ranks_first(ranks, &top->ranks, docs, scores, count);
    const bool by_id = top->ranks.keys->by_id;
    const uint64_t low = top->after != NULL ? top->after_ranks[0] : 0;
    uint64_t high = list->bounded ? list->entries[0] : UINT64_MAX;
    for (size_t step = 0; step < count; step++) {
        const size_t i = backwards ? count - 1 - step : step;
        if ((ranks[i] > high || ranks[i] < low) && !by_id)
            continue;
        if (!offer(top, list, ranks[i], docs[i], scores != NULL ? scores[i] : 0))
            return false;
        high = list->bounded ? list->entries[0] : UINT64_MAX;
    }
    return true;
}

status top_collect(top_collector *top, size_t list, const uint32_t *docs, const float *scores, size_t count,
                   error_info *err)
{
    top_list *chosen = list < top->list_count && top->lists[list].entered ? &top->lists[list] : enter(top, list);
    if (chosen == NULL)
        return error_no_memory(err);
    /* Where values improve from each document to the next, every one would pass through the heap. */
    const rank_key *first = top->ranks.keys;
    const bool backwards = count > top->size + BACKWARDS_GAIN_MIN && first->key->kind != SORT_SCORE &&
                           rank_of(first, docs[count - 1], 0) < rank_of(first, docs[0], 0);
    for (size_t done = 0; done < count; done += RANK_BATCH) {
        const size_t size = count - done < RANK_BATCH ? count - done : RANK_BATCH;
        const size_t at = backwards ? count - done - size : done;
        if (!offer_batch(top, chosen, docs + at, scores != NULL ? scores + at : NULL, size, backwards))
            return error_no_memory(err);
    }
    return STATUS_OK;
}

static void sort_heap(const top_collector *top, uint64_t *heap, size_t held)
{
    const size_t words = entry_words(top);
    for (; held > 1; held--) {
        uint64_t last[ENTRY_WORDS_MAX];
        copy_entry(last, heap + held * words, words);
        copy_entry(heap + held * words, heap + words, words);
        replace_worst(top, heap, held - 1, last);
    }
}

/* Merges the held documents into the hits. If memory runs out, the list still owns all its hits. */
static bool settle(top_collector *top, top_list *list)
{
    const size_t words = entry_words(top);
    const size_t both = (size_t)list->hit_count + list->held;
    const size_t room = both < top->size ? both : top->size;
    search_hit *merged = malloc(room * sizeof *merged);
    if (merged == NULL)
        return false;
    sort_heap(top, list->entries, list->held);

    bool fits = true;
    uint32_t count = 0;
    uint32_t old = 0;
    for (size_t i = 1; i <= list->held && count < room; i++) {
        const uint64_t *entry = list->entries + i * words;
        search_hit hit;
        fits = ranks_make_hit(&hit, &top->ranks, entry, &top->scratch);
        if (!fits)
            break;
        hit.score = (float)value_to_double(FIELD_FLOAT, (int64_t)entry[words - 1]);
        while (count < room && old < list->hit_count && sort_compare_hits(top->order, &list->hits[old], &hit) < 0)
            merged[count++] = list->hits[old++];
        if (count < room)
            merged[count++] = hit;
        else
            free_hit(&hit);
    }
    for (; old < list->hit_count; old++) {
        if (count < room)
            merged[count++] = list->hits[old];
        else
            free_hit(&list->hits[old]);
    }
    free(list->hits);
    list->hits = merged;
    list->hit_count = count;
    return fits;
}

status top_end(top_collector *top, error_info *err)
{
    bool fits = true;
    for (size_t i = 0; i < top->entered_count; i++) {
        top_list *list = &top->lists[top->entered[i]];
        fits = fits && (list->held == 0 || settle(top, list));
        list->entered = false;
        list->held = 0;
    }
    top->entered_count = 0;
    return fits && !ranker_failed(&top->ranks) ? STATUS_OK : error_no_memory(err);
}

search_hit *top_hits(const top_collector *top, size_t list, size_t *count)
{
    *count = list < top->list_count ? top->lists[list].hit_count : 0;
    return *count > 0 ? top->lists[list].hits : NULL;
}

bool top_may_enter(const top_collector *top, uint32_t first, uint32_t end, float least_score, float best_score)
{
    const top_list *list = top->lists;
    if (!list->bounded && top->after == NULL)
        return true;
    uint64_t best[RANKS_MAX];
    uint64_t worst[RANKS_MAX];
    ranks_bound(best, worst, &top->ranks, first, end, least_score, best_score);
    return (!list->bounded || ranks_before(&top->ranks, best, list->entries)) &&
           (top->after == NULL || ranks_before(&top->ranks, top->after_ranks, worst));
}

float top_floor(const top_collector *top, uint32_t first)
{
    const rank_key *key = top->ranks.keys;
    if (!top->lists->bounded || key->key->kind != SORT_SCORE || !key->key->descending)
        return 0;
    const uint64_t *bar = top->lists->entries;
    const float score = (float)value_to_double(FIELD_FLOAT, rank_number(key, bar[0]));
    const bool ties_lose = top->ranks.width == 2 && bar[1] <= rank_of(key + 1, first, 0);
    return ties_lose ? nextafterf(score, INFINITY) : score;
}

bool top_mark_hopeful(uint64_t *bits, const top_collector *top, uint32_t first, uint32_t end)
{
    const top_list *list = top->lists;
    if (!list->bounded)
        return false;
    /* A tie on the only key is lost by all that come after the bar's document. */
    const uint64_t *bar = list->entries;
    const bool ties_lose = top->ranks.width == 2 && bar[0] > 0 && bar[1] <= rank_of(&top->ranks.keys[1], first, 0);
    return ranks_mark_between(bits, &top->ranks, first, end, top->after != NULL ? top->after_ranks[0] : 0,
                              bar[0] - ties_lose);
}

uint32_t top_best_doc(const top_collector *top)
{
    return ranks_best_doc(&top->ranks);
}

top_bounds top_get_bounds(const top_collector *top)
{
    return (top_bounds){&top->ranks, top->after != NULL ? top->after_ranks : NULL,
                        top->lists->bounded ? top->lists->entries : NULL, top->size};
}

void top_forget(top_collector *top)
{
    start_list(top, top->lists);
}
