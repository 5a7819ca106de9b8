/* query/aggs/absorb.h: results that a remote index has computed, taken into a run.
 *
 * They merge with what the run has of other tables, and aggs_write then orders, pads and formats them
 * as it does its own. So a reply looks the same whichever server, of whichever version, did the counting.
 *
 * `owner` is the bucket of the parent aggregation that a result is within, or 0 at the top.
 * Ownership: keys and values are copied. Hits are borrowed until the run is written.
 * Threads:   one at a time.
 */
#pragma once
#include "query/aggs/summary.h"

/* The key of terms or a histogram. That of any other bucket is its place in the list, as a `number`. */
status agg_absorb_bucket(uint32_t *bucket, const agg *a, uint32_t owner, field_value key, uint64_t doc_count,
                         error_info *err);

/* The documents of terms that were not listed, and how far counts may be short: -1 if that is unknown. */
status agg_absorb_other_terms(const agg *a, uint32_t owner, uint64_t doc_count, int64_t error_bound, error_info *err);

/* For the kinds from AGG_MIN to AGG_VALUE_COUNT. */
status agg_absorb_summary(const agg *a, uint32_t owner, const agg_summary *summary, error_info *err);

/* These two cannot merge, so they are for a request on one table. `values` has one for each percent. */
status agg_absorb_cardinality(const agg *a, uint32_t owner, uint64_t count, error_info *err);
status agg_absorb_percentiles(const agg *a, uint32_t owner, const double *values, error_info *err);

/* The first `from` + `size` hits of `total`. */
status agg_absorb_hits(const agg *a, uint32_t owner, const search_hit *hits, size_t count, uint64_t total,
                       float max_score, error_info *err);
