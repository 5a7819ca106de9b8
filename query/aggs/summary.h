/* query/aggs/summary.h: what the metrics from AGG_MIN to AGG_VALUE_COUNT show of a bucket's values.
 *
 * Threads: one at a time for each run.
 */
#pragma once
#include "query/aggs/tree.h"

typedef struct agg_summary {
    uint64_t count;
    double min, max, sum, sum_of_squares;
} agg_summary;

static inline bool agg_summary_shows_many(const agg *a)
{
    return a->kind == AGG_STATS || a->kind == AGG_EXTENDED_STATS;
}

/* A measure is one of the values shown, as `order` names it; `name` is NULL for the only one. */
bool agg_summary_find_measure(size_t *out, const agg *a, const char *name);
double agg_summary_measure(const agg *a, const agg_summary *summary, size_t which);

void agg_summary_write(buffer *out, const agg *a, const agg_summary *summary); /* Appends the members of its object. */
