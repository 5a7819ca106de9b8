/* query/aggs/value_counts.h: how often each value of a segment's column occurs among the matches.
 *
 * Where many documents match and the column has few codes (series.h), counting them is much quicker than
 * decoding them, and an aggregation then takes each distinct value once, at the segment's end.
 *
 * Ownership: the counts last until the segment's end.
 * Threads:   one at a time.
 */
#pragma once
#include "query/aggs/source.h"

typedef struct value_counts {
    const agg_reader *reader;
    uint32_t code_count; /* 0 if counting does not suit. */
    uint32_t *by_code;   /* NULL until it has begun to pay. */
    uint32_t next;
} value_counts;

/* For the current segment, on which `reader` is open. */
void value_counts_begin(value_counts *counts, const agg *a, const agg_reader *reader);

/* False if the batch is left to the caller. */
bool value_counts_take(value_counts *counts, const agg *a, const agg_batch *batch);

/* The values that were counted, ascending, as the reader gives them. False after the last. */
bool value_counts_next(int64_t *value, uint32_t *count, value_counts *counts);
