/* indexer/segment/bitmap.h: sets of documents as 64-bit words; document d is bit d % 64 of word d / 64.
 * Bits past the last document are zero.
 */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DOC_NONE UINT32_MAX /* Past every document; also the end of an iteration. */

static inline size_t bitmap_words(uint32_t bit_count)
{
    return ((size_t)bit_count + 63) / 64;
}

static inline bool bitmap_has(const uint64_t *words, uint32_t bit)
{
    return (words[bit / 64] >> (bit % 64)) & 1;
}

static inline void bitmap_set(uint64_t *words, uint32_t bit)
{
    words[bit / 64] |= UINT64_C(1) << (bit % 64);
}

static inline void bitmap_clear(uint64_t *words, uint32_t bit)
{
    words[bit / 64] &= ~(UINT64_C(1) << (bit % 64));
}

void bitmap_set_range(uint64_t *words, uint32_t first, uint32_t end);
void bitmap_from_bytes(uint64_t *words, const uint8_t *bytes, size_t word_count); /* Each byte is 0 or 1. */
uint64_t bitmap_count(const uint64_t *words, size_t word_count);

/* The n-th set bit of `places` stays set if bit n of `bits` is. */
uint64_t bitmap_deposit(uint64_t bits, uint64_t places);

/* Writes base + the number of each set bit, in order, and returns how many there were. */
size_t bitmap_list(uint32_t *out, const uint64_t *words, size_t word_count, uint32_t base);
/* The same for crowded words at any address. It may write 8 numbers too many. */
void bitmap_list_stored(uint32_t *out, const uint8_t *words, size_t word_count, uint32_t base);
