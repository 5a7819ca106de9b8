#include "store/scan/key_ranges.h"
#include <stdlib.h>

static const key_range EVERY_KEY = {{NULL, 0}, {NULL, 0}};

key_ranges key_ranges_all(void)
{
    return (key_ranges){&EVERY_KEY, 1};
}

bool key_ranges_are_all(key_ranges ranges)
{
    return ranges.count == 1 && ranges.items[0].low.size == 0 && ranges.items[0].high.size == 0;
}

bool key_range_is_empty(key_range range)
{
    return !key_is_below(range.low, range.high);
}

bool key_ranges_cover(key_ranges outer, key_ranges inner)
{
    for (size_t i = 0, j = 0; i < inner.count; i++) {
        while (j < outer.count && key_compare_highs(outer.items[j].high, inner.items[i].high) < 0)
            j++;
        if (j == outer.count || slice_compare(outer.items[j].low, inner.items[i].low) > 0)
            return false;
    }
    return true;
}

key_range key_range_intersect(key_range a, key_range b)
{
    return (key_range){slice_compare(a.low, b.low) > 0 ? a.low : b.low,
                       key_compare_highs(a.high, b.high) < 0 ? a.high : b.high};
}

static int compare_lows(const void *a, const void *b)
{
    return slice_compare(((const key_range *)a)->low, ((const key_range *)b)->low);
}

key_ranges key_ranges_of(key_range *items, size_t count)
{
    if (count > 1)
        qsort(items, count, sizeof *items, compare_lows);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (key_range_is_empty(items[i]))
            continue;
        key_range *last = kept > 0 ? &items[kept - 1] : NULL;
        if (last == NULL || (last->high.size > 0 && slice_compare(last->high, items[i].low) < 0))
            items[kept++] = items[i];
        else if (key_compare_highs(last->high, items[i].high) < 0)
            last->high = items[i].high;
    }
    return (key_ranges){items, kept};
}

bool key_range_of_prefix(key_range *out, arena *memory, slice prefix)
{
    buffer end = {0};
    key_prefix_end(&end, prefix);
    out->low = prefix;
    const bool copied = !end.failed && arena_copy(&out->high, memory, buffer_slice(&end));
    buffer_free(&end);
    return copied;
}

bool key_range_of_key(key_range *out, arena *memory, slice key)
{
    if (!arena_copy(&out->low, memory, key))
        return false;
    out->high = slice_of(out->low.data, key.size + 1); /* With the copy's NUL, it is the very next key. */
    return true;
}

bool key_ranges_intersect(key_ranges *out, arena *memory, key_ranges a, key_ranges b)
{
    if (key_ranges_are_all(a) || key_ranges_are_all(b)) {
        *out = key_ranges_are_all(a) ? b : a;
        return true;
    }
    key_range *items = arena_array(memory, key_range, a.count + b.count + 1);
    if (items == NULL)
        return false;
    size_t count = 0;
    for (size_t i = 0, j = 0; i < a.count && j < b.count;) {
        items[count] = key_range_intersect(a.items[i], b.items[j]);
        count += !key_range_is_empty(items[count]);
        if (key_compare_highs(a.items[i].high, b.items[j].high) < 0)
            i++;
        else
            j++;
    }
    *out = (key_ranges){items, count};
    return true;
}

void key_range_under(key_bounds *out, slice prefix, key_range range)
{
    buffer_set(&out->low, prefix);
    buffer_add(&out->low, range.low);
    out->high.size = 0;
    if (range.high.size == 0) {
        key_prefix_end(&out->high, prefix);
    } else {
        buffer_add(&out->high, prefix);
        buffer_add(&out->high, range.high);
    }
}
