/* indexer/segment/packed.h: unsigned integers of one bit width, laid end to end, low bits first.
 *
 * Postings, positions and columns all use this one layout, which allows both a single value to be
 * read in place and eight at a time to be unpacked by a shuffle. A width is 0 to 56, or 64.
 * Readers may touch up to PACKED_SLACK_BYTES past the last value; a segment ends with that much.
 */
#pragma once
#include "store/base/buffer.h"

enum { PACKED_SLACK_BYTES = 80, PACKED_GROUP = 8, PACKED_UNALIGNED_WIDTH_MAX = 56 };

static inline unsigned packed_width(uint64_t greatest)
{
    const unsigned width = greatest ? 64 - (unsigned)__builtin_clzll(greatest) : 0;
    return width > PACKED_UNALIGNED_WIDTH_MAX ? 64 : width;
}

static inline size_t packed_bytes(size_t count, unsigned width)
{
    return (count * width + 7) / 8;
}

static inline uint64_t packed_get(const uint8_t *data, unsigned width, size_t index)
{
    const size_t bit = index * width;
    const uint64_t mask = width < 64 ? (UINT64_C(1) << width) - 1 : UINT64_MAX;
    return (load_u64le(data + bit / 8) >> (bit % 8)) & mask;
}

void packed_store_u32(uint8_t *to, const uint32_t *values, size_t count, unsigned width); /* Needs 8 bytes of slack. */
void packed_add_u32(buffer *out, const uint32_t *values, size_t count, unsigned width);
void packed_add_u64(buffer *out, const uint64_t *values, size_t count, unsigned width);

/* These work on `count` rounded up to a whole PACKED_GROUP. Those that give u32s take a width of at most 32. */

/* out[i] = base + value i. */
void packed_unpack(uint32_t *out, const uint8_t *data, unsigned width, size_t count, uint32_t base);
void packed_unpack_wide(uint64_t *out, const uint8_t *data, unsigned width, size_t count);
/* out[i] = out[i - 1] + 1 + value i, where `previous` stands for out[-1]. */
void packed_unpack_gaps(uint32_t *out, const uint8_t *data, unsigned width, size_t count, uint32_t previous);
/* Bit i of `bits` becomes whether low <= value i <= high. Both bounds fit the width. */
void packed_match(uint8_t *bits, const uint8_t *data, unsigned width, size_t count, uint64_t low, uint64_t high);
