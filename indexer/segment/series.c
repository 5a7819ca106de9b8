#include "indexer/segment/series.h"
#include "indexer/segment/format.h"
#include "store/base/intern.h"
#include <stdlib.h>

enum {
    HEADER_BYTES = 32,
    UNPACK_WORTH = 24, /* Unpacking a whole block costs about as much as picking this many numbers from it. */
    TABLE_SIZE_MAX = UINT16_MAX,
    /* A table is tried only for this many numbers of this many bits, with this many for each entry. */
    TABLE_NUMBERS_MIN = 1024,
    TABLE_WIDTH_MIN = 8,
    TABLE_NUMBERS_PER_ENTRY_MIN = 16,
};

static uint32_t block_count(uint32_t count)
{
    return (uint32_t)(((uint64_t)count + SERIES_BLOCK - 1) / SERIES_BLOCK);
}

static uint32_t block_size(uint32_t count, uint32_t block)
{
    const uint32_t left = count - block * SERIES_BLOCK;
    return left < SERIES_BLOCK ? left : SERIES_BLOCK;
}

/* A block's packed numbers, from a multiple of PACKED_GROUP on. Narrow ones unpack twice as fast. */
typedef union unpacked_block {
    uint32_t narrow[SERIES_BLOCK];
    uint64_t wide[SERIES_BLOCK];
} unpacked_block;

static void unpack_block(unpacked_block *out, const series *s, const series_block *block, uint32_t first,
                         uint32_t count)
{
    const uint8_t *packed = s->packed + block->offset + packed_bytes(first, block->width);
    if (block->width > 32)
        packed_unpack_wide(out->wide, packed, block->width, count);
    else
        packed_unpack(out->narrow, packed, block->width, count, 0);
}

/* out[i] becomes the number at picks[i] + shift, or with no `picks` at i + shift. Inlined, each loop is specialised. */
__attribute__((always_inline)) static inline void decode_block(int64_t *restrict out, const series *s,
                                                               const series_block *block, const unpacked_block *from,
                                                               const uint32_t *picks, uint32_t shift, size_t count)
{
    const uint64_t min = (uint64_t)block->min;
    const uint64_t step = s->step;
    if (block->width > 32) {
        for (size_t i = 0; i < count; i++)
            out[i] = (int64_t)(min + step * from->wide[picks != NULL ? picks[i] + shift : i + shift]);
    } else if (s->table != NULL) {
        const int64_t *entries = s->table + block->first_entry;
        for (size_t i = 0; i < count; i++)
            out[i] = entries[from->narrow[picks != NULL ? picks[i] + shift : i + shift]];
    } else if (step == 1) {
        for (size_t i = 0; i < count; i++)
            out[i] = (int64_t)(min + from->narrow[picks != NULL ? picks[i] + shift : i + shift]);
    } else {
        for (size_t i = 0; i < count; i++)
            out[i] = (int64_t)(min + step * from->narrow[picks != NULL ? picks[i] + shift : i + shift]);
    }
}

static void read_in_block(int64_t *out, const series *s, const series_block *block, uint32_t first, uint32_t count)
{
    unpacked_block unpacked;
    const uint32_t lead = first % PACKED_GROUP;
    unpack_block(&unpacked, s, block, first - lead, lead + count);
    decode_block(out, s, block, &unpacked, NULL, lead, count);
}

void series_read(int64_t *out, const series *s, uint32_t first, uint32_t count)
{
    while (count > 0) {
        const uint32_t within = first % SERIES_BLOCK;
        const uint32_t taken = count < SERIES_BLOCK - within ? count : SERIES_BLOCK - within;
        read_in_block(out, s, &s->blocks[first / SERIES_BLOCK], within, taken);
        out += taken;
        first += taken;
        count -= taken;
    }
}

/* How many of the indexes lie in the first one's block. */
static size_t count_in_block(const uint32_t *indexes, size_t count)
{
    const uint32_t first = indexes[0] / SERIES_BLOCK * SERIES_BLOCK;
    size_t taken = 1;
    for (size_t stride = SERIES_BLOCK / 2; stride > 0; stride /= 2) {
        const size_t tried = taken + stride <= count ? taken + stride : count;
        taken = indexes[tried - 1] - first < SERIES_BLOCK ? tried : taken;
    }
    return taken;
}

/* Takes those indexes, and returns how many they are. */
static size_t gather_in_block(int64_t *restrict out, const series *s, const uint32_t *indexes, size_t count)
{
    const uint32_t first = indexes[0] / SERIES_BLOCK * SERIES_BLOCK;
    const series_block *block = &s->blocks[first / SERIES_BLOCK];
    const size_t taken = count_in_block(indexes, count);
    unpacked_block unpacked;
    unpack_block(&unpacked, s, block, 0, indexes[taken - 1] - first + 1);
    decode_block(out, s, block, &unpacked, indexes, 0 - first, taken);
    return taken;
}

void series_gather(int64_t *restrict out, const series *s, const uint32_t *indexes, size_t count)
{
    if (count > 0 && indexes[count - 1] - indexes[0] == count - 1) {
        series_read(out, s, indexes[0], (uint32_t)count);
        return;
    }
    for (size_t i = 0; i < count;) {
        const uint32_t block = indexes[i] / SERIES_BLOCK;
        if (i + UNPACK_WORTH <= count && indexes[i + UNPACK_WORTH - 1] / SERIES_BLOCK == block) {
            i += gather_in_block(out + i, s, indexes + i, count - i);
            continue;
        }
        for (; i < count && indexes[i] / SERIES_BLOCK == block; i++)
            out[i] = series_get(s, indexes[i]);
    }
}

void series_count_codes(uint32_t *by_code, const series *s, const uint32_t *indexes, size_t count)
{
    for (size_t taken; count > 0; indexes += taken, count -= taken) {
        const series_block *block = &s->blocks[indexes[0] / SERIES_BLOCK];
        const uint8_t *packed = s->packed + block->offset;
        uint32_t *own =
            by_code + (s->table != NULL ? block->first_entry : ((uint64_t)block->min - (uint64_t)s->min) / s->step);
        taken = count_in_block(indexes, count);
        if (taken < UNPACK_WORTH) {
            for (size_t i = 0; i < taken; i++)
                own[packed_get(packed, block->width, indexes[i] % SERIES_BLOCK)]++;
            continue;
        }
        uint32_t codes[SERIES_BLOCK];
        packed_unpack(codes, packed, block->width, indexes[taken - 1] % SERIES_BLOCK + 1, 0);
        for (size_t i = 0; i < taken; i++)
            own[codes[indexes[i] % SERIES_BLOCK]]++;
    }
}

uint32_t series_count_below(const int64_t *entries, uint32_t count, int64_t number)
{
    uint32_t low = 0;
    while (count > 0) {
        const uint32_t half = count / 2;
        const bool below = entries[low + half] < number;
        low += below ? half + 1 : 0;
        count = below ? count - half - 1 : half;
    }
    return low;
}

/* How many packed values stand for less than the number, which is above the block's `min` and at most its `max`. */
static uint64_t steps_below(const series *s, const series_block *b, int64_t number)
{
    if (s->table != NULL)
        return series_count_below(s->table + b->first_entry, s->table_size - b->first_entry, number);
    return ((uint64_t)number - (uint64_t)b->min - 1) / s->step + 1;
}

void series_match_block(uint64_t bits[SERIES_BLOCK / 64], const series *s, uint32_t block, int64_t low, int64_t high)
{
    const series_block *b = &s->blocks[block];
    const bool all = low <= b->min && b->max <= high;
    memset(bits, all ? 0xFF : 0, SERIES_BLOCK / 8);
    if (all || high < b->min || b->max < low)
        return;

    /* The bounds are brought to the packed numbers, which then need no decoding. */
    const uint64_t least = low <= b->min ? 0 : steps_below(s, b, low);
    const uint64_t most = high >= b->max ? UINT64_MAX >> (64 - b->width) : steps_below(s, b, high + 1) - 1;
    if (least <= most)
        packed_match((uint8_t *)bits, s->packed + b->offset, b->width, block_size(s->count, block), least, most);
}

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
    const uint32_t blocks_made = block_count(s->count);
    uint64_t widths = 0;
    for (uint32_t b = 0; b < blocks_made; b++) {
        blocks[b] = bound_block(numbers + (size_t)b * SERIES_BLOCK, block_size(s->count, b), s->step);
        s->min = blocks[b].min < s->min ? blocks[b].min : s->min;
        s->max = blocks[b].max > s->max ? blocks[b].max : s->max;
        widths += blocks[b].width;
    }
    return blocks_made != 0 ? (unsigned)(widths / blocks_made) : 0;
}

void series_write(buffer *out, const int64_t *numbers, uint32_t count)
{
    const size_t header_at = out->size;
    const size_t packed_at = header_at + HEADER_BYTES + block_count(count) * sizeof(series_block);
    if (out->failed || buffer_reserve(out, packed_at - header_at) == NULL)
        return;
    out->size = packed_at;
    series s = {.count = count, .min = INT64_MAX, .max = INT64_MIN, .step = common_step(numbers, count)};
    tabulation table = {0};
    tabulate(&table, numbers, count, measure(&s, (void *)(out->data + header_at + HEADER_BYTES), numbers));

    for (uint32_t b = 0; b < block_count(count); b++) {
        const size_t block_at = header_at + HEADER_BYTES + b * sizeof(series_block);
        const size_t offset = out->size - packed_at;
        series_block block;
        memcpy(&block, out->data + block_at, sizeof block);
        if (table.size != 0)
            block = pack_places(out, &table, b * SERIES_BLOCK, block_size(count, b));
        else if (block.width != 0)
            pack_block(out, &block, numbers + (size_t)b * SERIES_BLOCK, block_size(count, b), s.step);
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

bool series_load(series *out, slice *in, uint32_t count)
{
    uint64_t min;
    uint64_t max;
    uint32_t size;
    slice blocks;
    slice packed;
    slice table;
    if (!take_u64le(&min, in) || !take_u64le(&max, in) || !take_u64le(&out->step, in) || !take_u32le(&size, in) ||
        !take_u32le(&out->table_size, in) || !take_bytes(&blocks, in, block_count(count) * sizeof(series_block)) ||
        !take_bytes(&packed, in, size) || !take_bytes(&table, in, out->table_size * sizeof(int64_t)))
        return false;
    out->count = count;
    out->min = (int64_t)min;
    out->max = (int64_t)max;
    out->blocks = (const void *)blocks.data;
    out->packed = packed.data;
    out->table = table.size != 0 ? (const void *)table.data : NULL;
    return out->step != 0;
}
