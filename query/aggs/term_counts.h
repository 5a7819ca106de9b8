/* query/aggs/term_counts.h: how many documents have each keyword, for an aggregation that needs no more.
 *
 * With no owners above it and no children below, an aggregation need not know which term an ordinal is
 * while it collects. So it counts ordinals, and at a segment's end copies out the terms that occurred, in
 * order, as a run. Runs of like size are merged. All of that reads and writes memory in sequence, where
 * hashing each term would miss the cache twice.
 *
 * Ownership: counts live in the work's arena.
 * Threads:   one at a time.
 */
#pragma once
#include "query/aggs/source.h"

typedef struct term_counts term_counts;

status term_counts_open(term_counts **out, agg_work *work, error_info *err);

/* `terms` is the dictionary of the current segment. */
status term_counts_begin(term_counts *counts, const dictionary *terms, error_info *err);
void term_counts_add(term_counts *counts, const agg_chunk *ordinals);
void term_counts_add_one(term_counts *counts, uint32_t ordinal, uint32_t doc_count);
void term_counts_add_all(term_counts *counts, const field_terms *terms); /* Every document of the segment. */
status term_counts_end(term_counts *counts, error_info *err);

/* All terms so far, each once, for term_counts_next. They expire at the next term_counts_end. */
status term_counts_finish(slice *out, term_counts *counts, error_info *err);

/* Takes the next term from the front of *run; false at its end. */
static inline bool term_counts_next(slice *term, uint64_t *count, slice *run)
{
    return take_sized(term, run) && take_varint(count, run);
}
