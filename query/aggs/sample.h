/* query/aggs/sample.h: the values of one bucket, from which `percentiles` picks by rank.
 *
 * Ownership: it lives in an arena. A zeroed one is empty.
 * Threads:   one at a time.
 */
#pragma once
#include "store/base/arena.h"

typedef struct repeated_value {
    int64_t value;
    uint64_t count;
} repeated_value;

typedef struct sample {
    int64_t *values; /* That came one by one, in no order. */
    size_t count, capacity;
    repeated_value *repeated; /* Ascending. */
    size_t repeated_count, repeated_capacity;
    uint64_t repeated_total;
} sample;

static inline uint64_t sample_size(const sample *s)
{
    return s->count + s->repeated_total;
}

/* These return false if memory ran out. */

static inline bool sample_add(sample *s, arena *memory, const int64_t *values, size_t count)
{
    if (!arena_reserve(memory, s->values, s->capacity, s->count + count))
        return false;
    for (size_t i = 0; i < count; i++)
        s->values[s->count + i] = values[i];
    s->count += count;
    return true;
}

bool sample_add_repeated(sample *s, arena *memory, const repeated_value *ascending, size_t count);

/* Sets out[i] to the value that has ranks[i] values before it; the ranks ascend. The sample is then spent,
 * but for its size. `spare` is a sample that serves as working room. */
bool sample_select(int64_t *out, const size_t *ranks, size_t rank_count, sample *s, sample *spare, arena *memory);
