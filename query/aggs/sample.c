#include "query/aggs/sample.h"
#include "indexer/segment/series.h"
#include <stdlib.h>

enum { DIGIT_BITS = 8, BINS = 1 << DIGIT_BITS, FEW_VALUES = 32 };
enum { SELECTED_PER_SORTED = 32 }; /* Values that a selection passes in the time that sorting one takes. */

/* The ranks that fall within some values, the least of which has rank `base`. */
typedef struct wanted {
    int64_t *out;
    const size_t *ranks;
    size_t count;
    size_t base;
} wanted;

static void select_among_few(wanted w, int64_t *values, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        const int64_t value = values[i];
        size_t position = i;
        for (; position > 0 && values[position - 1] > value; position--)
            values[position] = values[position - 1];
        values[position] = value;
    }
    for (size_t i = 0; i < w.count; i++)
        w.out[i] = values[w.ranks[i] - w.base];
}

/* A radix sort that goes on only into the bins that have a wanted rank. */
static void select_among(wanted w, int64_t *values, int64_t *spare, size_t count)
{
    if (count <= FEW_VALUES) {
        select_among_few(w, values, count);
        return;
    }
    int64_t min = values[0], max = values[0];
    for (size_t i = 1; i < count; i++) {
        min = values[i] < min ? values[i] : min;
        max = values[i] > max ? values[i] : max;
    }
    if (min == max) {
        for (size_t i = 0; i < w.count; i++)
            w.out[i] = min;
        return;
    }
    const unsigned width = 64 - (unsigned)__builtin_clzll((uint64_t)max - (uint64_t)min);
    const unsigned shift = width > DIGIT_BITS ? width - DIGIT_BITS : 0;

    size_t ends[BINS + 1] = {0}; /* First each bin's size, one place on; then its start; then its end. */
    for (size_t i = 0; i < count; i++)
        ends[(((uint64_t)values[i] - (uint64_t)min) >> shift) + 1]++;
    for (size_t bin = 1; bin < BINS; bin++)
        ends[bin] += ends[bin - 1];
    for (size_t i = 0; i < count; i++)
        spare[ends[((uint64_t)values[i] - (uint64_t)min) >> shift]++] = values[i];

    for (size_t bin = 0, start = 0, taken = 0; taken < w.count; start = ends[bin++]) {
        wanted inner = {w.out + taken, w.ranks + taken, 0, w.base + start};
        for (; taken < w.count && w.ranks[taken] - w.base < ends[bin]; taken++)
            inner.count++;
        if (inner.count > 0)
            select_among(inner, spare + start, values + start, ends[bin] - start);
    }
}

bool sample_add_repeated(sample *s, arena *memory, const repeated_value *ascending, size_t count)
{
    const size_t both = s->repeated_count + count;
    if (count == 0 || !arena_reserve(memory, s->repeated, s->repeated_capacity, both))
        return count == 0;
    /* Merged from the end, in place; values that both have leave a gap. */
    repeated_value *all = s->repeated;
    size_t old = s->repeated_count, to = both;
    while (count > 0) {
        repeated_value next = ascending[--count];
        s->repeated_total += next.count;
        while (old > 0 && all[old - 1].value > next.value)
            all[--to] = all[--old];
        if (old > 0 && all[old - 1].value == next.value)
            next.count += all[--old].count;
        all[--to] = next;
    }
    memmove(all + old, all + to, (both - to) * sizeof *all);
    s->repeated_count = old + both - to;
    return true;
}

static bool spell_out_repeated(sample *s, arena *memory)
{
    if (!arena_reserve(memory, s->values, s->capacity, sample_size(s)))
        return false;
    for (size_t i = 0; i < s->repeated_count; i++)
        for (uint64_t n = 0; n < s->repeated[i].count; n++)
            s->values[s->count++] = s->repeated[i].value;
    s->repeated_count = s->repeated_total = 0;
    return true;
}

static void select_by_merging(wanted w, sample *s)
{
    if (s->count > 1)
        qsort(s->values, s->count, sizeof *s->values, series_compare_numbers);
    uint64_t passed = 0;
    for (size_t single = 0, many = 0, taken = 0; taken < w.count;) {
        const bool is_single =
            many == s->repeated_count || (single < s->count && s->values[single] < s->repeated[many].value);
        const repeated_value next = is_single ? (repeated_value){s->values[single++], 1} : s->repeated[many++];
        for (passed += next.count; taken < w.count && w.ranks[taken] < passed; taken++)
            w.out[taken] = next.value;
    }
}

bool sample_select(int64_t *out, const size_t *ranks, size_t rank_count, sample *s, sample *spare, arena *memory)
{
    const wanted w = {out, ranks, rank_count, 0};
    if (s->count < s->repeated_total / SELECTED_PER_SORTED) {
        select_by_merging(w, s);
        return true;
    }
    if (!spell_out_repeated(s, memory) || !arena_reserve(memory, spare->values, spare->capacity, s->count))
        return false;
    select_among(w, s->values, spare->values, s->count);
    return true;
}
