#include "indexer/segment/series.h"

enum { UNPACK_WORTH = 24 }; /* Unpacking a whole block costs about as much as picking this many numbers from it. */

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
        packed_match((uint8_t *)bits, s->packed + b->offset, b->width, series_block_size(s->count, block), least, most);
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
        !take_u32le(&out->table_size, in) ||
        !take_bytes(&blocks, in, series_block_count(count) * sizeof(series_block)) || !take_bytes(&packed, in, size) ||
        !take_bytes(&table, in, out->table_size * sizeof(int64_t)))
        return false;
    out->count = count;
    out->min = (int64_t)min;
    out->max = (int64_t)max;
    out->blocks = (const void *)blocks.data;
    out->packed = packed.data;
    out->table = table.size != 0 ? (const void *)table.data : NULL;
    return out->step != 0;
}
