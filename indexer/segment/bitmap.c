#include "indexer/segment/bitmap.h"
#include "store/base/buffer.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

void bitmap_set_range(uint64_t *words, uint32_t first, uint32_t end)
{
    if (first >= end)
        return;
    const uint32_t first_word = first / 64;
    const uint32_t last_word = (end - 1) / 64;
    const uint64_t head = UINT64_MAX << (first % 64);
    const uint64_t tail = UINT64_MAX >> (63 - (end - 1) % 64);
    if (first_word == last_word) {
        words[first_word] |= head & tail;
        return;
    }
    words[first_word] |= head;
    for (uint32_t word = first_word + 1; word < last_word; word++)
        words[word] = UINT64_MAX;
    words[last_word] |= tail;
}

void bitmap_from_bytes(uint64_t *words, const uint8_t *bytes, size_t word_count)
{
    /* The product gathers the low bits of eight bytes in its top byte. */
    for (size_t i = 0; i < word_count * sizeof *words; i++)
        ((uint8_t *)words)[i] = (uint8_t)(load_u64le(bytes + 8 * i) * UINT64_C(0x0102040810204080) >> 56);
}

uint64_t bitmap_count(const uint64_t *words, size_t word_count)
{
    uint64_t count = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < word_count; i++)
        count += (uint64_t)__builtin_popcountll(words[i]);
    return count;
}

static inline uint32_t *list_word(uint32_t *out, uint64_t word, uint32_t base)
{
    for (; word != 0; word &= word - 1)
        *out++ = base + (uint32_t)__builtin_ctzll(word);
    return out;
}

#if defined(__x86_64__)

enum { CROWDED_WORD_BITS = 6 };

/* For each byte, the numbers of its set bits. */
static uint8_t bits_of_byte[256][8];

__attribute__((constructor)) static void fill_bits_of_byte(void)
{
    for (unsigned byte = 0; byte < 256; byte++)
        for (unsigned left = byte, at = 0; left != 0; left &= left - 1)
            bits_of_byte[byte][at++] = (uint8_t)__builtin_ctz(left);
}

#define AVX2 __attribute__((target("avx2,popcnt")))

/* Each byte stores eight numbers, and keeps as many as it has bits. */
AVX2 static inline uint32_t *list_crowded_word(uint32_t *out, uint64_t word, uint32_t base)
{
    __m256i bases = _mm256_set1_epi32((int)base);
    for (int i = 0; i < 8; i++, word >>= 8, bases = _mm256_add_epi32(bases, _mm256_set1_epi32(8))) {
        const __m256i bits = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i_u *)bits_of_byte[word & 0xFF]));
        _mm256_storeu_si256((__m256i_u *)out, _mm256_add_epi32(bits, bases));
        out += __builtin_popcountll(word & 0xFF);
    }
    return out;
}

AVX2 static size_t vector_list(uint32_t *out, const uint64_t *words, size_t word_count, uint32_t base)
{
    const size_t total = bitmap_count(words, word_count);
    const uint32_t *end = out + total;
    for (; out < end; words++, base += 64) {
        const int count = __builtin_popcountll(*words);
        if (count >= CROWDED_WORD_BITS && end - out >= count + 8) {
            out = list_crowded_word(out, *words, base);
        } else if (count <= 2 && end - out >= 2) {
            /* Most words of a sparse set, with no branch on whether they are empty. */
            const uint64_t last = UINT64_C(1) << 63;
            out[0] = base + (uint32_t)__builtin_ctzll(*words | last);
            out[1] = base + (uint32_t)__builtin_ctzll((*words & (*words - 1)) | last);
            out += count;
        } else {
            out = list_word(out, *words, base);
        }
    }
    return total;
}

AVX2 static void vector_list_stored(uint32_t *out, const uint8_t *words, size_t word_count, uint32_t base)
{
    for (size_t i = 0; i < word_count; i++, base += 64)
        out = list_crowded_word(out, load_u64le(words + i * sizeof(uint64_t)), base);
}

__attribute__((target("bmi2"))) static uint64_t deposit_at_once(uint64_t bits, uint64_t places)
{
    return _pdep_u64(bits, places);
}

#endif

uint64_t bitmap_deposit(uint64_t bits, uint64_t places)
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("bmi2"))
        return deposit_at_once(bits, places);
#endif
    uint64_t kept = 0;
    for (; bits != 0 && places != 0; bits >>= 1, places &= places - 1)
        kept |= places & (0 - places) & (0 - (bits & 1));
    return kept;
}

size_t bitmap_list(uint32_t *out, const uint64_t *words, size_t word_count, uint32_t base)
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2"))
        return vector_list(out, words, word_count, base);
#endif
    uint32_t *next = out;
    for (size_t i = 0; i < word_count; i++, base += 64)
        next = list_word(next, words[i], base);
    return (size_t)(next - out);
}

void bitmap_list_stored(uint32_t *out, const uint8_t *words, size_t word_count, uint32_t base)
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2")) {
        vector_list_stored(out, words, word_count, base);
        return;
    }
#endif
    for (size_t i = 0; i < word_count; i++, base += 64)
        out = list_word(out, load_u64le(words + i * sizeof(uint64_t)), base);
}
