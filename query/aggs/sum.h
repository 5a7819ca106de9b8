/* query/aggs/sum.h: a sum of doubles that does not depend on their order.
 *
 * Floating-point addition rounds at each step, with or without compensation, so its result would vary
 * with the plan and with the index's history of merges. Here the exponents are cut into fixed bands of
 * 32, and each value is added, as an integer, to its band's bin. Only the bands from that of the
 * greatest value so far down are kept, and nothing carries between bins until the end, so each bin
 * ends up with the same contents in any order. The result is the true sum, rounded once, of all the
 * values that are within a factor of 2^96 of the greatest.
 *
 * A zeroed sum is 0. An infinity counts as 2^1024.
 */
#pragma once
#include "store/base/slice.h"

enum { SUM_BINS = 4, SUM_BAND_BITS = 32, SUM_MANY_MAX = 1024 };

/* Arenas align to 8 bytes. */
__extension__ typedef __int128 wide_integer __attribute__((aligned(8)));

typedef struct exact_sum {
    wide_integer bins[SUM_BINS]; /* From the band `top` down. Each has room for 2^42 values. */
    unsigned top;
} exact_sum;

void exact_sum_raise(exact_sum *sum, unsigned top);

/* A double's bits as magnitude * 2^(exponent - 1075), which holds for a subnormal too. */
static inline unsigned double_exponent(uint64_t bits)
{
    return (unsigned)(bits >> 52) & 0x7FF;
}

static inline int64_t double_magnitude(uint64_t bits)
{
    const int64_t fraction = (int64_t)(bits & ((UINT64_C(1) << 52) - 1));
    return fraction + (double_exponent(bits) ? INT64_C(1) << 52 : fraction);
}

static inline void exact_sum_add_scaled(exact_sum *sum, wide_integer amount, unsigned exponent)
{
    const unsigned band = exponent / SUM_BAND_BITS;
    if (band > sum->top)
        exact_sum_raise(sum, band);
    if (sum->top - band < SUM_BINS)
        sum->bins[sum->top - band] += amount * (INT64_C(1) << exponent % SUM_BAND_BITS);
}

static inline void exact_sum_add_times(exact_sum *sum, double value, uint32_t times)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    const int64_t amount = bits >> 63 ? -double_magnitude(bits) : double_magnitude(bits);
    exact_sum_add_scaled(sum, (wide_integer)amount * times, double_exponent(bits));
}

static inline void exact_sum_add(exact_sum *sum, double value)
{
    exact_sum_add_times(sum, value, 1);
}

/* Magnitudes by sign and exponent. Zeroed at first, and again after each use. */
typedef struct sum_scratch {
    int64_t totals[4096];
} sum_scratch;

/* As exact_sum_add of each, and about three times as fast. `count` is at most SUM_MANY_MAX. */
void exact_sum_add_many(exact_sum *sum, sum_scratch *scratch, const double *values, size_t count);

double exact_sum_value(const exact_sum *sum);
