/* store/scan/key_ranges.h: ranges of keys, and lists of them.
 *
 * Ownership: but for key_bounds, these are views; whoever builds them keeps the memory, usually in an arena.
 */
#pragma once
#include "store/rows.h"

/* Sorted, disjoint and not empty each. */
typedef struct key_ranges {
    const key_range *items;
    size_t count;
} key_ranges;

/* Orders two upper bounds, of which an empty one is the greatest. */
static inline int key_compare_highs(slice a, slice b)
{
    if (a.size == 0 || b.size == 0)
        return (a.size == 0) - (b.size == 0);
    return slice_compare(a, b);
}

static inline bool key_is_below(slice key, slice high)
{
    return high.size == 0 || slice_compare(key, high) < 0;
}

key_ranges key_ranges_all(void);
bool key_ranges_are_all(key_ranges ranges);
bool key_ranges_cover(key_ranges outer, key_ranges inner); /* Each of `inner` lies within one of `outer`. */
bool key_range_is_empty(key_range range);
key_range key_range_intersect(key_range a, key_range b);

/* Sorts `items` in place, drops the empty ones and joins those that touch. */
key_ranges key_ranges_of(key_range *items, size_t count);

/* These return false if memory ran out. The results borrow from their arguments, bytes and arrays alike. */
bool key_range_of_prefix(key_range *out, arena *memory, slice prefix);
bool key_range_of_key(key_range *out, arena *memory, slice key);
bool key_ranges_intersect(key_ranges *out, arena *memory, key_ranges a, key_ranges b);

/* A range that owns its bytes. Zeroed, it is every key. */
typedef struct key_bounds {
    buffer low, high;
} key_bounds;

/* Sets *out to the keys that are `prefix` and then a key of `range`. */
void key_range_under(key_bounds *out, slice prefix, key_range range);

static inline key_range key_bounds_range(const key_bounds *bounds)
{
    return (key_range){buffer_slice(&bounds->low), buffer_slice(&bounds->high)};
}

static inline bool key_bounds_failed(const key_bounds *bounds)
{
    return bounds->low.failed || bounds->high.failed;
}

static inline void key_bounds_free(key_bounds *bounds)
{
    buffer_free(&bounds->low);
    buffer_free(&bounds->high);
}
