/* indexer/segment/series.h: a sequence of numbers, packed a block at a time against the block's bounds.
 *
 * Format: min (i64) | max (i64) | step (u64) | packed size (u32) | table size (u32)
 *         | a series_block for every SERIES_BLOCK numbers | packed numbers, padded to 8 bytes | table (i64s)
 * Ownership: a series borrows its segment's bytes.
 * Threads:   immutable.
 */
#pragma once
#include "indexer/segment/packed.h"

enum { SERIES_BLOCK = 256 };

/* A number is its block's `min` plus the series' `step` times what is packed. But numbers that are wide
 * and few, as decimal fractions are, go in a sorted table, and what is packed counts from `first_entry`. */
typedef struct series_block {
    int64_t min, max;
    uint32_t offset;
    uint16_t width;
    uint16_t first_entry;
} series_block;

_Static_assert(sizeof(series_block) == 24, "a stored struct has no padding");

typedef struct series {
    uint32_t count;
    int64_t min, max;
    uint64_t step;
    const series_block *blocks;
    const uint8_t *packed;
    const int64_t *table; /* Or NULL. */
    uint32_t table_size;
} series;

static inline uint32_t series_block_count(uint32_t count)
{
    return (uint32_t)(((uint64_t)count + SERIES_BLOCK - 1) / SERIES_BLOCK);
}

static inline uint32_t series_block_size(uint32_t count, uint32_t block)
{
    const uint32_t left = count - block * SERIES_BLOCK;
    return left < SERIES_BLOCK ? left : SERIES_BLOCK;
}

static inline int64_t series_get(const series *s, uint32_t index)
{
    const series_block *block = &s->blocks[index / SERIES_BLOCK];
    const uint64_t steps = packed_get(s->packed + block->offset, block->width, index % SERIES_BLOCK);
    return s->table != NULL ? s->table[block->first_entry + steps] : (int64_t)((uint64_t)block->min + s->step * steps);
}

void series_read(int64_t *out, const series *s, uint32_t first, uint32_t count);
void series_gather(int64_t *out, const series *s, const uint32_t *indexes, size_t count); /* They strictly ascend. */

/* Codes number the values that the series could hold, from 0 and in order. */
static inline uint64_t series_last_code(const series *s)
{
    return s->table != NULL ? s->table_size - 1 : ((uint64_t)s->max - (uint64_t)s->min) / s->step;
}

static inline int64_t series_number_of_code(const series *s, uint32_t code)
{
    return s->table != NULL ? s->table[code] : (int64_t)((uint64_t)s->min + s->step * code);
}

/* Adds 1 to by_code[the code of each number]. The indexes strictly ascend, and the codes fit 32 bits. */
void series_count_codes(uint32_t *by_code, const series *s, const uint32_t *indexes, size_t count);

/* Bit i becomes whether low <= number i of the block <= high. Bits past the series' end are any. */
void series_match_block(uint64_t bits[SERIES_BLOCK / 64], const series *s, uint32_t block, int64_t low, int64_t high);

uint32_t series_count_below(const int64_t *entries, uint32_t count, int64_t number); /* The entries ascend. */
int series_compare_numbers(const void *a, const void *b);                            /* For qsort. */

void series_write(buffer *out, const int64_t *numbers, uint32_t count); /* At a multiple of 8 bytes. */
bool series_load(series *out, slice *in, uint32_t count);               /* False if it is cut short. */
