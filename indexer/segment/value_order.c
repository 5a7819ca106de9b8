#include "indexer/segment/value_order.h"
#include <stdlib.h>

enum {
    VALUES_MIN = 4096, /* Fewer are scanned in under a microsecond. */
    WISHES = 16,       /* Building costs about as much as a hundred scans. */
    FENCE_EVERY = 64,
    VALUE_DIGIT_BITS = 12,
    DOC_DIGIT_BITS = 7,
};

/* Values are not copied: they are read from the column, which `fences` spare most steps of a search. */
struct value_order {
    const column *column;
    uint32_t count, fence_count;
    unsigned width;
    const uint8_t *docs; /* Packed. */
    int64_t fences[];    /* The value at every FENCE_EVERY-th place. */
};

static uint32_t fence_count_of(const column *c)
{
    return (c->present_count - 1) / FENCE_EVERY + 1;
}

static size_t order_bytes(const void *source)
{
    const column *c = source;
    return sizeof(value_order) + fence_count_of(c) * sizeof(int64_t) +
           packed_bytes(c->present_count, packed_width(c->doc_count - 1)) + PACKED_SLACK_BYTES;
}

/* Turns counts into where each digit's items start. */
static void accumulate(uint32_t *starts, size_t count)
{
    uint32_t total = 0;
    for (size_t digit = 0; digit < count; digit++) {
        total += starts[digit];
        starts[digit] = total - starts[digit];
    }
}

/* One pass of a radix sort. Sorting the values' numbers alone needs a third of the memory that pairs would. */
static void sort_by_digit(uint32_t *to, const uint32_t *from, uint16_t *digits, const series *values, unsigned shift)
{
    uint32_t starts[1 << VALUE_DIGIT_BITS] = {0};
    for (uint32_t first = 0; first < values->count; first += SERIES_BLOCK) {
        int64_t block[SERIES_BLOCK];
        const uint32_t count = values->count - first < SERIES_BLOCK ? values->count - first : SERIES_BLOCK;
        series_read(block, values, first, count);
        for (uint32_t i = 0; i < count; i++) {
            digits[first + i] = (((uint64_t)block[i] - (uint64_t)values->min) >> shift) & (COUNT_OF(starts) - 1);
            starts[digits[first + i]]++;
        }
    }
    accumulate(starts, COUNT_OF(starts));
    for (uint32_t i = 0; i < values->count; i++)
        to[starts[digits[from[i]]]++] = from[i];
}

static void fill_order(value_order *o, uint32_t *sorted, uint32_t *spare, uint16_t *digits)
{
    const column *c = o->column;
    for (uint32_t i = 0; i < o->count; i++)
        sorted[i] = i;
    const uint64_t span = (uint64_t)c->values.max - (uint64_t)c->values.min;
    for (unsigned shift = 0; shift < 64 && span >> shift != 0; shift += VALUE_DIGIT_BITS) {
        sort_by_digit(spare, sorted, digits, &c->values, shift);
        uint32_t *const before = sorted;
        sorted = spare;
        spare = before;
    }
    for (uint32_t i = 0; i < o->fence_count; i++)
        o->fences[i] = series_get(&c->values, sorted[(size_t)i * FENCE_EVERY]);
    if (c->present != NULL) {
        bitmap_list(spare, c->present, bitmap_words(c->doc_count), 0);
        for (uint32_t i = 0; i < o->count; i++)
            sorted[i] = spare[sorted[i]];
    }
    uint8_t *const docs = (uint8_t *)(o->fences + o->fence_count);
    packed_store_u32(docs, sorted, o->count, o->width);
    o->docs = docs;
}

static bool make_order(void *to, const void *source)
{
    value_order *o = to;
    o->column = source;
    o->count = o->column->present_count;
    o->fence_count = fence_count_of(o->column);
    o->width = packed_width(o->column->doc_count - 1);
    uint32_t *work = calloc(o->count, 2 * sizeof *work + sizeof(uint16_t));
    if (work == NULL)
        return false;
    fill_order(o, work, work + o->count, (uint16_t *)(work + 2 * (size_t)o->count));
    free(work);
    return true;
}

static bool may_have_order(const column *c)
{
    return c->order != NULL && !c->multi && c->present_count >= VALUES_MIN;
}

const value_order *value_order_wish(const column *c, arena *holder)
{
    static const derived_recipe recipe = {WISHES, order_bytes, make_order};
    return may_have_order(c) ? derived_wish(c->order, &recipe, c, holder) : NULL;
}

const value_order *value_order_peek(const column *c, arena *holder)
{
    return may_have_order(c) ? derived_peek(c->order, holder) : NULL;
}

int64_t value_order_at(const value_order *o, uint32_t place)
{
    const uint32_t doc = (uint32_t)packed_get(o->docs, o->width, place);
    return series_get(&o->column->values, o->column->dense ? doc : column_values_before(o->column, doc));
}

static uint32_t count_below(const value_order *o, int64_t value)
{
    if (value > o->column->values.max)
        return o->count;
    const uint32_t fences = series_count_below(o->fences, o->fence_count, value);
    if (fences == 0)
        return 0;
    uint32_t last = (fences - 1) * FENCE_EVERY; /* That is known to be below. */
    for (uint32_t stride = FENCE_EVERY / 2; stride > 0; stride /= 2)
        if (stride < o->count - last && value_order_at(o, last + stride) < value)
            last += stride;
    return last + 1;
}

uint32_t value_order_after(const value_order *o, int64_t value)
{
    return value == INT64_MAX ? o->count : count_below(o, value + 1);
}

value_places value_order_between(const value_order *o, int64_t low, int64_t high)
{
    return low <= high ? (value_places){count_below(o, low), value_order_after(o, high)} : (value_places){0};
}

uint32_t *value_order_list(uint32_t *out, const value_order *o, value_places places)
{
    const uint8_t *docs = o->docs;
    const unsigned width = o->width;
    for (uint32_t place = places.first; place < places.end; place++)
        *out++ = (uint32_t)packed_get(docs, width, place);
    return out;
}

static bool ascends(const uint32_t *docs, uint32_t count)
{
    uint32_t i = 1;
    while (i < count && docs[i - 1] < docs[i])
        i++;
    return i >= count;
}

uint32_t *value_order_sort_docs(uint32_t *docs, uint32_t *spare, uint32_t count, const value_order *o)
{
    if (ascends(docs, count)) /* As those of one value do. */
        return docs;
    for (unsigned shift = 0; shift < o->width; shift += DOC_DIGIT_BITS) {
        uint32_t starts[1 << DOC_DIGIT_BITS] = {0};
        for (uint32_t i = 0; i < count; i++)
            starts[(docs[i] >> shift) % COUNT_OF(starts)]++;
        accumulate(starts, COUNT_OF(starts));
        for (uint32_t i = 0; i < count; i++)
            spare[starts[(docs[i] >> shift) % COUNT_OF(starts)]++] = docs[i];
        uint32_t *const before = docs;
        docs = spare;
        spare = before;
    }
    return docs;
}
