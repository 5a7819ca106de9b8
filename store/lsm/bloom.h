/* store/lsm/bloom.h: a Bloom filter over 64-bit hashes, whose probes for one hash share a cache line.
 *
 * Invariant: a hash that was added never probes as absent.
 * Ownership: a bloom borrows its lines.
 * Threads:   immutable once built.
 */
#pragma once
#include "store/base/buffer.h"

enum { BLOOM_LINE_BYTES = 64, BLOOM_PROBES_MAX = 24 };

typedef struct bloom {
    const uint8_t *lines;
    uint32_t line_count; /* 0: there is no filter. */
    uint32_t probe_count;
} bloom;

/* The least that keeps to the rate: 10 for 1%. It takes some microseconds. */
uint32_t bloom_bits_per_hash(double false_positive_rate);

/* Appends the lines of a filter of `hashes`, and returns its shape. The result's `lines` expire at the next append. */
bloom bloom_build(buffer *out, const uint64_t *hashes, size_t count, uint32_t bits_per_hash);

bool bloom_may_contain(const bloom *filter, uint64_t hash);
void bloom_prefetch(const bloom *filter, uint64_t hash); /* For a probe that comes soon. */
