#include "store/lsm/bloom.h"
#include <math.h>

enum { LINE_BITS = 8 * BLOOM_LINE_BYTES, BITS_PER_HASH_MAX = 64 };

/* The high half of a hash picks the line. Each multiplication then stirs all of it into the top nine
 * bits, which pick a bit of that line. */
static size_t line_offset(const bloom *filter, uint64_t hash)
{
    return ((hash >> 32) * filter->line_count >> 32) * BLOOM_LINE_BYTES;
}

static uint32_t next_bit(uint64_t *hash)
{
    *hash *= UINT64_C(0x9E3779B97F4A7C15);
    return (uint32_t)(*hash >> 55);
}

/* Lines are filled unevenly, and the crowded ones cause most false positives, so the textbook formula
 * is averaged over the Poisson distribution of a line's load. */
static double expected_rate(uint32_t bits_per_hash, uint32_t probe_count)
{
    const double mean = (double)LINE_BITS / bits_per_hash;
    const double stays_clear = pow(1.0 - 1.0 / (double)LINE_BITS, probe_count);
    double rate = 0, chance = exp(-mean), clear = 1;
    for (uint32_t load = 1; load < 2 * LINE_BITS / bits_per_hash + 32; load++) {
        chance *= mean / load;
        clear *= stays_clear;
        rate += chance * pow(1 - clear, probe_count);
    }
    return rate;
}

/* Fewer than the textbook's ln 2 for each bit, again for the sake of the crowded lines. */
static uint32_t probes_for(uint32_t bits_per_hash)
{
    return bits_per_hash <= 16 ? (bits_per_hash * 5 + 5) / 8 : 6 + bits_per_hash / 4;
}

uint32_t bloom_bits_per_hash(double false_positive_rate)
{
    uint32_t bits = 2;
    while (bits < BITS_PER_HASH_MAX && expected_rate(bits, probes_for(bits)) > false_positive_rate)
        bits++;
    return bits;
}

bloom bloom_build(buffer *out, const uint64_t *hashes, size_t count, uint32_t bits_per_hash)
{
    bloom filter = {.line_count = (uint32_t)(count * bits_per_hash / LINE_BITS + 1),
                    .probe_count = probes_for(bits_per_hash)};
    const size_t size = (size_t)filter.line_count * BLOOM_LINE_BYTES;
    uint8_t *lines = buffer_reserve(out, size);
    if (lines == NULL)
        return (bloom){0};
    memset(lines, 0, size);
    out->size += size;
    for (size_t i = 0; i < count; i++) {
        uint64_t hash = hashes[i];
        uint8_t *line = lines + line_offset(&filter, hash);
        for (uint32_t probe = 0; probe < filter.probe_count; probe++) {
            const uint32_t bit = next_bit(&hash);
            line[bit / 8] |= (uint8_t)(1U << bit % 8);
        }
    }
    filter.lines = lines;
    return filter;
}

bool bloom_may_contain(const bloom *filter, uint64_t hash)
{
    const uint8_t *line = filter->lines + line_offset(filter, hash);
    /* Testing every bit is faster than the mispredicted branch that stopping early would take. */
    uint32_t all_set = 1;
    for (uint32_t probe = 0; probe < filter->probe_count; probe++) {
        const uint32_t bit = next_bit(&hash);
        all_set &= (uint32_t)line[bit / 8] >> bit % 8;
    }
    return all_set != 0;
}

void bloom_prefetch(const bloom *filter, uint64_t hash)
{
    if (filter->line_count > 0)
        __builtin_prefetch(filter->lines + line_offset(filter, hash));
}
