/* indexer/fingerprint.h: what an index keeps in place of `seq` for a row of a shared store. */
#pragma once
#include "store/schema/schema.h"
#include <xxhash.h>

/* It changes with all that a document is made from, is never 0, and fits a double. */
static inline uint64_t indexer_fingerprint(const schema *s, const row *r)
{
    const uint64_t seed = s->rows.ttl_ms > 0 ? (uint64_t)r->written_ms : 0;
    return XXH3_64bits_withSeed(r->cells.data, r->cells.size, seed) >> 12 | 1;
}
