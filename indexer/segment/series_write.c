/* Chooses how a series is packed, and writes it. */
#include "indexer/segment/format.h"
#include "indexer/segment/series.h"
#include "store/base/intern.h"
#include <stdlib.h>

enum {
    HEADER_BYTES = 32,
    TABLE_SIZE_MAX = UINT16_MAX,
    /* A table is tried only for this many numbers of this many bits, with this many for each entry. */
    TABLE_NUMBERS_MIN = 1024,
    TABLE_WIDTH_MIN = 8,
    TABLE_NUMBERS_PER_ENTRY_MIN = 16,
};

static uint64_t distance(int64_t a, int64_t b)
{
    return a < b ? (uint64_t)b - (uint64_t)a : (uint64_t)a - (uint64_t)b;
}

/* Dates are often whole seconds or days, and then take 10 or 26 bits less. */
static uint64_t common_step(const int64_t *numbers, uint32_t count)
{
    uint64_t step = 0;
    for (uint32_t i = 1; i < count && step != 1; i++) {
        uint64_t other = distance(numbers[i], numbers[0]);
        while (step != 0 && other != 0) {
            const uint64_t remainder = other % step;
            other = remainder ? step : 0;
            step = remainder ? remainder : step;
        }
        step = step ? step : other;
    }
    return step ? step : 1;
}

static series_block bound_block(const int64_t *numbers, uint32_t count, uint64_t step)
{
    series_block block = {.min = numbers[0], .max = numbers[0]};
    for (uint32_t i = 1; i < count; i++) {
        block.min = numbers[i] < block.min ? numbers[i] : block.min;
        block.max = numbers[i] > block.max ? numbers[i] : block.max;
    }
    block.width = (uint16_t)packed_width(distance(block.min, block.max) / step);
    return block;
}

static void pack_block(buffer *out, const series_block *block, const int64_t *numbers, uint32_t count, uint64_t step)
{
    uint64_t steps[SERIES_BLOCK];
    for (uint32_t i = 0; i < count; i++)
        steps[i] = (uint64_t)numbers[i] - (uint64_t)block->min;
    for (uint32_t i = 0; step > 1 && i < count; i++)
        steps[i] /= step;
    packed_add_u64(out, steps, count, block->width);
}

int series_compare_numbers(const void *a, const void *b)
{
    const int64_t x = *(const int64_t *)a;
    const int64_t y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

/* A series by way of a table. A zeroed one is none. */
typedef struct tabulation {
    int64_t *entries;
    uint32_t size;
    uint16_t *places; /* Of each number in `entries`. */
} tabulation;

static void sort_entries(tabulation *t, const intern_table *seen, uint32_t count)
{
    uint16_t *place_of = calloc(seen->count, sizeof *place_of);
    t->entries = calloc(seen->count, sizeof *t->entries);
    if (place_of != NULL && t->entries != NULL) {
        t->size = seen->count;
        for (uint32_t i = 0; i < t->size; i++)
            t->entries[i] = (int64_t)load_u64le(seen->strings[i].data);
        qsort(t->entries, t->size, sizeof *t->entries, series_compare_numbers);
        for (uint32_t i = 0; i < t->size; i++)
            place_of[i] = (uint16_t)series_count_below(t->entries, t->size, (int64_t)load_u64le(seen->strings[i].data));
        for (uint32_t i = 0; i < count; i++)
            t->places[i] = place_of[t->places[i]];
    }
    free(place_of);
}

/* Makes a table if that would at least halve the width; the caller frees its arrays in any case. */
static void tabulate(tabulation *t, const int64_t *numbers, uint32_t count, unsigned width)
{
    if (count < TABLE_NUMBERS_MIN || width < TABLE_WIDTH_MIN)
        return;
    uint64_t size_max = UINT64_C(1) << (width / 2);
    size_max = size_max < TABLE_SIZE_MAX ? size_max : TABLE_SIZE_MAX;
    size_max = size_max < count / TABLE_NUMBERS_PER_ENTRY_MIN ? size_max : count / TABLE_NUMBERS_PER_ENTRY_MIN;
    intern_table seen = {0};
    t->places = malloc(count * sizeof *t->places);
    uint32_t done = 0;
    for (; t->places != NULL && done < count; done++) {
        const uint32_t arrival = intern_add(&seen, slice_of(&numbers[done], sizeof *numbers));
        if (arrival >= size_max)
            break;
        t->places[done] = (uint16_t)arrival;
    }
    if (done == count)
        sort_entries(t, &seen, count);
    intern_free(&seen);
}

static series_block pack_places(buffer *out, const tabulation *t, uint32_t first, uint32_t count)
{
    int64_t places[SERIES_BLOCK] = {0};
    for (uint32_t i = 0; i < count; i++)
        places[i] = t->places[first + i];
    series_block block = bound_block(places, count, 1);
    pack_block(out, &block, places, count, 1);
    block.first_entry = (uint16_t)block.min;
    block.min = t->entries[block.min];
    block.max = t->entries[block.max];
    return block;
}

/* Fills in the blocks but for their offsets, and the series' bounds. Returns the mean width. */
static unsigned measure(series *s, series_block *blocks, const int64_t *numbers)
{
    const uint32_t blocks_made = series_block_count(s->count);
    uint64_t widths = 0;
    for (uint32_t b = 0; b < blocks_made; b++) {
        blocks[b] = bound_block(numbers + (size_t)b * SERIES_BLOCK, series_block_size(s->count, b), s->step);
        s->min = blocks[b].min < s->min ? blocks[b].min : s->min;
        s->max = blocks[b].max > s->max ? blocks[b].max : s->max;
        widths += blocks[b].width;
    }
    return blocks_made != 0 ? (unsigned)(widths / blocks_made) : 0;
}

void series_write(buffer *out, const int64_t *numbers, uint32_t count)
{
    const size_t header_at = out->size;
    const size_t packed_at = header_at + HEADER_BYTES + series_block_count(count) * sizeof(series_block);
    if (out->failed || buffer_reserve(out, packed_at - header_at) == NULL)
        return;
    out->size = packed_at;
    series s = {.count = count, .min = INT64_MAX, .max = INT64_MIN, .step = common_step(numbers, count)};
    tabulation table = {0};
    tabulate(&table, numbers, count, measure(&s, (void *)(out->data + header_at + HEADER_BYTES), numbers));

    for (uint32_t b = 0; b < series_block_count(count); b++) {
        const size_t block_at = header_at + HEADER_BYTES + b * sizeof(series_block);
        const size_t offset = out->size - packed_at;
        series_block block;
        memcpy(&block, out->data + block_at, sizeof block);
        if (table.size != 0)
            block = pack_places(out, &table, b * SERIES_BLOCK, series_block_size(count, b));
        else if (block.width != 0)
            pack_block(out, &block, numbers + (size_t)b * SERIES_BLOCK, series_block_size(count, b), s.step);
        block.offset = (uint32_t)offset;
        memcpy(out->data + block_at, &block, sizeof block);
    }
    segment_align(out);
    const uint64_t header[] = {(uint64_t)s.min, (uint64_t)s.max, s.step,
                               (uint64_t)table.size << 32 | (out->size - packed_at)};
    memcpy(out->data + header_at, header, sizeof header);
    buffer_add(out, slice_of(table.entries, table.size * sizeof *table.entries));
    free(table.entries);
    free(table.places);
}
