/* query/aggs/histogram.h: what `histogram` and `date_histogram` share: most options, and a list of
 * buckets whose gaps are filled.
 *
 * A node's `state` starts with its agg_histogram_state.
 * Threads: one at a time.
 */
#pragma once
#include "query/aggs/keys.h"
#include "query/aggs/ranking.h"

#define AGG_HISTOGRAM_OPTIONS \
    AGG_SOURCE_OPTIONS, "format", "interval", "offset", "min_doc_count", "extended_bounds", "hard_bounds", "order", \
        "keyed"

typedef struct agg_histogram_state {
    agg_keys keys;
    agg_ranking occupied, listed;

    int64_t (*next_key)(const agg *a, int64_t key);
    /* The keys that `extended_bounds` ask for. */
    bool has_first, has_last;
    int64_t first, last;
} agg_histogram_state;

/* Reads all but the source, which has been parsed, and the interval and offset; then opens the keys.
 * The bounds are left unrounded. */
status agg_histogram_parse(agg *a, json_object *body, size_t state_bytes, error_info *err);

bool agg_histogram_can_count(const agg *a, const column_range *range);
status agg_histogram_count(const agg *a, error_info *err);
status agg_histogram_write(buffer *out, const agg *a, uint32_t owner, error_info *err);
