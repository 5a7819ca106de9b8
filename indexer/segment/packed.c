#include "indexer/segment/packed.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

typedef struct bit_sink {
    uint8_t *to;
    uint64_t pending;
    unsigned used;
} bit_sink;

static inline void sink_add(bit_sink *sink, uint64_t value, unsigned width)
{
    sink->pending |= value << sink->used;
    sink->used += width;
    /* Storing a whole word each time is cheaper than a branch on whether it is full. */
    store_u64le(sink->to, sink->pending);
    sink->to += sink->used / 8;
    sink->pending >>= sink->used & ~7U;
    sink->used %= 8;
}

static uint8_t *claim(buffer *out, size_t bytes)
{
    uint8_t *to = buffer_reserve(out, bytes + sizeof(uint64_t));
    if (to != NULL)
        out->size += bytes;
    return to;
}

void packed_store_u32(uint8_t *to, const uint32_t *values, size_t count, unsigned width)
{
    bit_sink sink = {.to = to};
    for (size_t i = 0; i < count; i++)
        sink_add(&sink, values[i], width);
}

void packed_add_u32(buffer *out, const uint32_t *values, size_t count, unsigned width)
{
    uint8_t *to = claim(out, packed_bytes(count, width));
    if (to != NULL && width != 0)
        packed_store_u32(to, values, count, width);
}

void packed_add_u64(buffer *out, const uint64_t *values, size_t count, unsigned width)
{
    if (width > PACKED_UNALIGNED_WIDTH_MAX) {
        buffer_add(out, slice_of(values, count * sizeof *values));
        return;
    }
    bit_sink sink = {.to = claim(out, packed_bytes(count, width))};
    if (sink.to == NULL || width == 0)
        return;
    for (size_t i = 0; i < count; i++)
        sink_add(&sink, values[i], width);
}

#if defined(__x86_64__)

#define AVX2 __attribute__((target("avx2")))

/* A wider value may reach into a fifth byte. */
enum { FOUR_BYTE_WIDTH_MAX = 25 };

/* Eight values take exactly `width` bytes, so one shuffle and one shift serve every group. */
typedef struct group_layout {
    __m256i shuffle, shifts, mask;
    bool spills;
    size_t upper_offset; /* The byte in which the fifth value starts. */
} group_layout;

AVX2 static inline group_layout layout_of(unsigned width)
{
    const int w = (int)width;
    const int upper = 4 * w % 8;
    const __m256i bits = _mm256_setr_epi32(0, w, 2 * w, 3 * w, upper, upper + w, upper + 2 * w, upper + 3 * w);
    const __m256i first_bytes = _mm256_mullo_epi32(_mm256_srli_epi32(bits, 3), _mm256_set1_epi32(0x01010101));
    return (group_layout){
        .shuffle = _mm256_add_epi32(first_bytes, _mm256_set1_epi32(0x03020100)),
        .shifts = _mm256_and_si256(bits, _mm256_set1_epi32(7)),
        .mask = _mm256_set1_epi32((int)((UINT64_C(1) << width) - 1)),
        .spills = width > FOUR_BYTE_WIDTH_MAX,
        .upper_offset = width / 2,
    };
}

AVX2 static inline __m256i load_group(const uint8_t *data, const group_layout *layout)
{
    const __m256i bytes =
        _mm256_loadu2_m128i((const __m128i_u *)(data + layout->upper_offset), (const __m128i_u *)data);
    __m256i values = _mm256_srlv_epi32(_mm256_shuffle_epi8(bytes, layout->shuffle), layout->shifts);
    if (layout->spills) {
        const __m256i fifths = _mm256_shuffle_epi8(bytes, _mm256_add_epi8(layout->shuffle, _mm256_set1_epi8(4)));
        values =
            _mm256_or_si256(values, _mm256_sllv_epi32(fifths, _mm256_sub_epi32(_mm256_set1_epi32(32), layout->shifts)));
    }
    return _mm256_and_si256(values, layout->mask);
}

AVX2 static void vector_unpack(uint32_t *out, const uint8_t *data, unsigned width, size_t count, uint32_t base)
{
    const group_layout layout = layout_of(width);
    const __m256i bases = _mm256_set1_epi32((int)base);
    for (size_t i = 0; i < count; i += PACKED_GROUP, data += width)
        _mm256_storeu_si256((__m256i_u *)(out + i), _mm256_add_epi32(load_group(data, &layout), bases));
}

AVX2 static void vector_unpack_gaps(uint32_t *out, const uint8_t *data, unsigned width, size_t count, uint32_t previous)
{
    const group_layout layout = layout_of(width);
    __m256i carry = _mm256_set1_epi32((int)previous);
    for (size_t i = 0; i < count; i += PACKED_GROUP, data += width) {
        __m256i sums = _mm256_add_epi32(load_group(data, &layout), _mm256_set1_epi32(1));
        sums = _mm256_add_epi32(sums, _mm256_slli_si256(sums, 4));
        sums = _mm256_add_epi32(sums, _mm256_slli_si256(sums, 8));
        const __m256i lane_totals = _mm256_shuffle_epi32(sums, 0xFF);
        sums = _mm256_add_epi32(sums, _mm256_permute2x128_si256(lane_totals, lane_totals, 0x08));
        _mm256_storeu_si256((__m256i_u *)(out + i), _mm256_add_epi32(sums, carry));
        carry = _mm256_add_epi32(carry, _mm256_permutevar8x32_epi32(sums, _mm256_set1_epi32(7)));
    }
}

AVX2 static void vector_match(uint8_t *bits, const uint8_t *data, unsigned width, size_t count, uint32_t low,
                              uint32_t high)
{
    const group_layout layout = layout_of(width);
    const __m256i lows = _mm256_set1_epi32((int)low);
    const __m256i spans = _mm256_set1_epi32((int)(high - low));
    for (size_t i = 0; i < count; i += PACKED_GROUP, data += width) {
        const __m256i above = _mm256_sub_epi32(load_group(data, &layout), lows);
        const __m256i inside = _mm256_cmpeq_epi32(_mm256_min_epu32(above, spans), above);
        bits[i / PACKED_GROUP] = (uint8_t)_mm256_movemask_ps(_mm256_castsi256_ps(inside));
    }
}

/* The same for values of more than 32 bits: half a group, with two values in each 16 bytes. */
typedef struct wide_layout {
    __m256i shuffle, shifts, mask;
    size_t lower_offset, upper_offset;
} wide_layout;

AVX2 static inline wide_layout wide_layout_of(unsigned width, unsigned first)
{
    const unsigned lower = first * width, upper = lower + 2 * width;
    const __m256i bits = _mm256_setr_epi64x(lower % 8, lower % 8 + width, upper % 8, upper % 8 + width);
    const __m256i spread = _mm256_setr_epi64x(0, 0x0808080808080808, 0, 0x0808080808080808);
    const __m256i first_bytes = _mm256_shuffle_epi8(_mm256_srli_epi64(bits, 3), spread);
    return (wide_layout){
        .shuffle = _mm256_add_epi8(first_bytes, _mm256_set1_epi64x(0x0706050403020100)),
        .shifts = _mm256_and_si256(bits, _mm256_set1_epi64x(7)),
        .mask = _mm256_set1_epi64x((int64_t)(UINT64_MAX >> (64 - width))),
        .lower_offset = lower / 8,
        .upper_offset = upper / 8,
    };
}

AVX2 static inline __m256i load_wide(const uint8_t *data, const wide_layout *layout)
{
    const __m256i bytes = _mm256_loadu2_m128i((const __m128i_u *)(data + layout->upper_offset),
                                              (const __m128i_u *)(data + layout->lower_offset));
    return _mm256_and_si256(_mm256_srlv_epi64(_mm256_shuffle_epi8(bytes, layout->shuffle), layout->shifts),
                            layout->mask);
}

AVX2 static void vector_unpack_wide(uint64_t *out, const uint8_t *data, unsigned width, size_t count)
{
    const wide_layout halves[] = {wide_layout_of(width, 0), wide_layout_of(width, 4)};
    for (size_t i = 0; i < count; i += PACKED_GROUP, data += width) {
        _mm256_storeu_si256((__m256i_u *)(out + i), load_wide(data, &halves[0]));
        _mm256_storeu_si256((__m256i_u *)(out + i + 4), load_wide(data, &halves[1]));
    }
}

AVX2 static void vector_match_wide(uint8_t *bits, const uint8_t *data, unsigned width, size_t count, uint64_t low,
                                   uint64_t high)
{
    /* There is only a signed comparison, so both sides have their top bits flipped. */
    const uint64_t top = UINT64_C(1) << 63;
    const wide_layout halves[] = {wide_layout_of(width, 0), wide_layout_of(width, 4)};
    const __m256i lows = _mm256_set1_epi64x((int64_t)(low ^ top));
    const __m256i spans = _mm256_set1_epi64x((int64_t)((high - low) ^ top));
    for (size_t i = 0; i < count; i += PACKED_GROUP, data += width) {
        int outside = 0;
        for (int half = 0; half < 2; half++) {
            const __m256i above = _mm256_sub_epi64(load_wide(data, &halves[half]), lows);
            outside |= _mm256_movemask_pd(_mm256_castsi256_pd(_mm256_cmpgt_epi64(above, spans))) << (4 * half);
        }
        bits[i / PACKED_GROUP] = (uint8_t)~outside;
    }
}

#endif

void packed_unpack_wide(uint64_t *out, const uint8_t *data, unsigned width, size_t count)
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2") && width > 0) {
        vector_unpack_wide(out, data, width, count);
        return;
    }
#endif
    for (size_t i = 0; i < count; i++)
        out[i] = packed_get(data, width, i);
}

void packed_unpack(uint32_t *out, const uint8_t *data, unsigned width, size_t count, uint32_t base)
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2")) {
        vector_unpack(out, data, width, count, base);
        return;
    }
#endif
    for (size_t i = 0; i < count; i++)
        out[i] = base + (uint32_t)packed_get(data, width, i);
}

void packed_unpack_gaps(uint32_t *out, const uint8_t *data, unsigned width, size_t count, uint32_t previous)
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2")) {
        vector_unpack_gaps(out, data, width, count, previous);
        return;
    }
#endif
    for (size_t i = 0; i < count; i++) {
        previous += 1 + (uint32_t)packed_get(data, width, i);
        out[i] = previous;
    }
}

void packed_match(uint8_t *bits, const uint8_t *data, unsigned width, size_t count, uint64_t low, uint64_t high)
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2")) {
        if (width <= 32)
            vector_match(bits, data, width, count, (uint32_t)low, (uint32_t)high);
        else
            vector_match_wide(bits, data, width, count, low, high);
        return;
    }
#endif
    memset(bits, 0, (count + 7) / 8);
    for (size_t i = 0; i < count; i++)
        bits[i / 8] |= (uint8_t)((packed_get(data, width, i) - low <= high - low) << (i % 8));
}
