/* query/searcher.h: the searcher seam. One table's index, whoever keeps it, turns a query tree into
 * keys, scores, sort values, a total and aggregations. Rows are the store's to give.
 *
 * A searcher answers from what its index holds; bringing that up to date is the indexer's job.
 *
 * Threads: a searcher and its views are safe from any thread.
 * Order:   release views, then close the searcher, then its index.
 */
#pragma once
#include "query/sort.h"
#include "query/tree.h"
#include "store/base/clock.h"

struct aggs_run; /* query/aggs/aggs.h */

/* What to find in one table. The store plan takes the same. */
typedef struct search_spec {
    const schema *schema;
    uint32_t table; /* Its place in the request. */

    const query *query;
    const query *post_filter; /* Narrows the hits and the total, but not aggregations; may be NULL. */
    bool has_min_score;       /* Narrows all three. */
    float min_score;

    sort_order sort;
    const sort_position *after; /* Only hits after it; the total and aggregations ignore it. May be NULL. */
    size_t size;                /* How many hits; may be 0. */
    bool scores;                /* Hits need scores: the order uses them, or `track_scores`. */
    uint64_t count_limit;       /* Counting may stop once the total has reached this. */
    struct aggs_run *aggs;      /* Shared by the request's tables; may be NULL. */

    bool screens_keys; /* The store may have keys that are not of the design, and no index has those rows. */
    int64_t now_ms;    /* The instant for expiry. */
    const deadline *limit;
} search_spec;

typedef struct search_result {
    search_hit *hits; /* In order. Fewer than `size` only if there are no more. */
    size_t hit_count;
    uint64_t total;   /* Exact if it is under `count_limit`, and otherwise a lower bound. */
    float max_score;  /* Over all matches if `scores`, whatever the order; NAN if there is none. */
    bool approximate; /* Some aggregation is an estimate. */
} search_result;

/* The index as it was at one moment. */
typedef struct searcher_view {
    /* The store at just that moment, borrowed from the view. NULL if the index cannot tell, and then
     * a hit whose row is newer than its `seq` has to be checked against the row. */
    rows_snapshot *snapshot;
    int64_t now_ms; /* With a snapshot: the instant at which the view applies expiry. */
    /* The schema that the index was built for, borrowed from the view; NULL for the table's own. */
    const schema *schema;
} searcher_view;

typedef struct searcher searcher;

typedef struct searcher_ops {
    /* `keep_alive_ms` is 0 for a view that serves one request, which a remote index need not hold
     * still. Otherwise each search renews it for that long. */
    status (*pin)(searcher *s, searcher_view **out, int64_t keep_alive_ms, const deadline *limit, error_info *err);
    void (*release)(searcher *s, searcher_view *view);

    /* Replaces the clauses that stand for the index's own terms (see query_needs_rewrite). NULL if
     * the index does that as it searches; such a query then never runs on the store. */
    status (*rewrite)(searcher *s, searcher_view *view, const query **q, arena *memory, const deadline *limit,
                      error_info *err);

    /* The result lives in `memory`, and outlasts the view. */
    status (*search)(searcher *s, searcher_view *view, search_result *out, arena *memory, const search_spec *spec,
                     error_info *err);

    void (*close)(searcher *s);
} searcher_ops;

struct searcher {
    const searcher_ops *ops;
};
