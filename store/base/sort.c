/* A radix sort on seven bytes of each string at a time, held beside its position, so that most
 * steps never touch the strings. Runs that tie go on to their next seven bytes.
 */
#include "store/base/sort.h"
#include "store/base/bytes.h"
#include <stdlib.h>

enum { WINDOW_BYTES = 7, INSERTION_MAX = 40 };

typedef struct sort_item {
    uint64_t window; /* Seven bytes, then how many of them the string has; 8 if it goes on. */
    uint32_t position;
} sort_item;

static uint64_t window_at(slice string, size_t depth)
{
    const slice rest = slice_drop(string, depth);
    if (rest.size > WINDOW_BYTES)
        return (load_u64be(rest.data) & ~(uint64_t)0xFF) | (WINDOW_BYTES + 1);
    uint64_t window = rest.size;
    for (size_t i = 0; i < rest.size; i++)
        window |= (uint64_t)rest.data[i] << (56 - 8 * i);
    return window;
}

static void insertion_sort(sort_item *items, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        const sort_item item = items[i];
        size_t at = i;
        for (; at > 0 && items[at - 1].window > item.window; at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

static void sort_windows(sort_item *items, sort_item *spare, size_t count)
{
    if (count <= INSERTION_MAX) {
        insertion_sort(items, count);
        return;
    }
    uint64_t differing = 0;
    for (size_t i = 1; i < count; i++)
        differing |= items[i].window ^ items[0].window;
    if (differing == 0)
        return;
    const int shift = differing > 0xFF ? 56 - __builtin_clzll(differing) : 0;

    uint32_t ends[257] = {0};
    for (size_t i = 0; i < count; i++)
        ends[(uint8_t)(items[i].window >> shift) + 1]++;
    for (size_t digit = 1; digit < 256; digit++)
        ends[digit] += ends[digit - 1];
    for (size_t i = 0; i < count; i++)
        spare[ends[(uint8_t)(items[i].window >> shift)]++] = items[i];
    memcpy(items, spare, count * sizeof *items);
    for (size_t digit = 0, start = 0; digit < 256; start = ends[digit++])
        if (ends[digit] - start > 1)
            sort_windows(items + start, spare, ends[digit] - start);
}

/* Recurses only into runs of at most half the items, and loops on a larger one, to bound the stack. */
static void sort_from(sort_item *items, sort_item *spare, size_t count, const slice *strings, size_t depth)
{
    for (; count > 1; depth += WINDOW_BYTES) {
        for (size_t i = 0; i < count; i++)
            items[i].window = window_at(strings[items[i].position], depth);
        sort_windows(items, spare, count);

        size_t large_start = 0, large_count = 0;
        for (size_t start = 0, end; start < count; start = end) {
            for (end = start + 1; end < count && items[end].window == items[start].window;)
                end++;
            if ((uint8_t)items[start].window <= WINDOW_BYTES)
                continue;
            if (end - start > count / 2) {
                large_start = start;
                large_count = end - start;
            } else {
                sort_from(items + start, spare, end - start, strings, depth + WINDOW_BYTES);
            }
        }
        items += large_start;
        count = large_count;
    }
}

bool sort_slices(uint32_t *order, const slice *strings, size_t count)
{
    sort_item few[INSERTION_MAX];
    sort_item *items = count <= INSERTION_MAX ? few : reallocarray(NULL, count, 2 * sizeof *items);
    if (items == NULL)
        return false;
    for (size_t i = 0; i < count; i++)
        items[i].position = (uint32_t)i;
    sort_from(items, items + count, count, strings, 0);
    for (size_t i = 0; i < count; i++)
        order[i] = items[i].position;
    if (items != few)
        free(items);
    return true;
}

static int compare_slices(const void *a, const void *b)
{
    return slice_compare(*(const slice *)a, *(const slice *)b);
}

size_t sort_distinct(slice *strings, size_t count)
{
    if (count < 2)
        return count;
    qsort(strings, count, sizeof *strings, compare_slices);
    size_t kept = 1;
    for (size_t i = 1; i < count; i++)
        if (!slice_equal(strings[kept - 1], strings[i]))
            strings[kept++] = strings[i];
    return kept;
}
