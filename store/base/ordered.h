/* store/base/ordered.h: an integer as bytes that sort as it does, which is how binary keys hold one.
 *
 *     tag (u8) | the number, big-endian, with no leading zero byte
 *
 * The tag is ORDERED_TAG_ZERO plus the count of those bytes, or ORDERED_TAG_NEGATIVE before all eight of a negative
 * number. In descending order every byte is inverted. Stored: never change it.
 */
#pragma once
#include "store/base/bytes.h"

enum { ORDERED_TAG_NEGATIVE = 0xF5, ORDERED_TAG_ZERO = 0xF6, ORDERED_BYTES_MAX = 9 };

static inline size_t ordered_size(int64_t number)
{
    return number == 0 ? 1 : ORDERED_BYTES_MAX - (size_t)__builtin_clzll((uint64_t)number) / 8;
}

/* Overwrites ORDERED_BYTES_MAX bytes, and returns the end of those that count. */
static inline uint8_t *store_ordered(uint8_t *to, int64_t number, bool descending)
{
    const size_t size = ordered_size(number);
    const uint64_t flip = descending ? UINT64_MAX : 0;
    to[0] = (uint8_t)((number < 0 ? ORDERED_TAG_NEGATIVE : ORDERED_TAG_ZERO + size - 1) ^ flip);
    store_u64be(to + 1, ((uint64_t)number << (8 * (ORDERED_BYTES_MAX - size) % 64)) ^ flip);
    return to + size;
}
