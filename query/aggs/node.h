/* query/aggs/node.h: what every kind of aggregation implements, and what they all share.
 *
 * There is one node for each aggregation of the request, however many buckets it is nested in. A node
 * numbers its buckets as it meets them, and hands each batch of documents on to its children along
 * with the bucket that each document fell into, their "owner". A child keeps its state in arrays
 * that are indexed by owner. At the top, the one owner is 0.
 *
 * Ownership: all state lives in the work's arena, so nothing has to be closed.
 * Threads:   one at a time.
 */
#pragma once
#include "query/aggs/tree.h"
#include "query/fetch/fetch.h"
#include "query/segments/matcher.h"

/* Small enough for a batch's arrays to stay in the first-level cache at a few depths of nesting. */
enum { AGG_BATCH = 512 };

/* Owners that have no documents. Below a gap, which only pads a histogram, `terms` lists nothing,
 * whatever its `min_doc_count`. Both are past the end of every array. */
#define AGG_EMPTY UINT32_MAX
#define AGG_GAP (UINT32_MAX - 1)

#define agg_refuse(err, ...) error_typed(err, STATUS_INVALID, "illegal_argument_exception", __VA_ARGS__)

/* What the nodes of one run share. */
typedef struct agg_work {
    const fetch_table *tables;
    size_t table_count;
    arena memory;
    size_t other_bytes;   /* Held outside the arena. */
    size_t checked_bytes; /* Held in all, when the deadline was last asked. */
    size_t bytes_max;

    const query ***queries; /* Those of every filter. */
    size_t query_count, query_capacity;
    bool needs_scores, needs_all_rows;

    const segment_scope *scope; /* The current segment. */
    arena segment_memory;
    const deadline *limit;
    size_t effort; /* Since the limits were last looked at. */

    bool typed_keys;
    size_t reply_buckets;
    buffer text; /* Scratch. */
} agg_work;

typedef struct agg_batch {
    const uint32_t *docs;   /* Never descending. */
    const uint32_t *owners; /* NULL if the node has one owner. */
    const float *scores;    /* May be NULL. */
    size_t count;           /* 1 to AGG_BATCH. */
    uint32_t owner_count;   /* Above every owner. */
    bool repeats;           /* A document may come more than once, with different owners. */
} agg_batch;

typedef struct agg_ops {
    /* Reads the options, and sets up `state` and `buckets`. The children have been parsed. */
    status (*parse)(agg *a, json_object *body, error_info *err);
    status (*begin)(const agg *a, error_info *err);
    status (*collect)(const agg *a, const agg_batch *batch, error_info *err);
    /* Both NULL, or as aggs_count for a node at the top that has no children. */
    bool (*can_count)(const agg *a, const column_range *range);
    status (*count)(const agg *a, error_info *err);
    status (*end)(const agg *a, error_info *err);    /* May be NULL. */
    status (*finish)(const agg *a, error_info *err); /* After the last segment; may be NULL. */
    /* Appends the members of its object in the reply. */
    status (*write)(buffer *out, const agg *a, uint32_t owner, error_info *err);

    /* Of metrics that can order buckets. `name` is NULL for the only value. */
    bool (*find_measure)(size_t *out, const agg *a, const char *name);
    status (*measure)(double *out, const agg *a, uint32_t owner, size_t measure, error_info *err);
} agg_ops;

/* Notes some steps of work, and every so many of them checks the deadline and the memory in use. */
status agg_spend(agg_work *work, size_t effort, error_info *err);

/* Zeroes that last until the segment's end, or NULL. Pages that are never touched cost nothing. */
uint32_t *agg_sparse_array(agg_work *work, size_t count);

/* Counts one more bucket towards the limit of a reply. */
status agg_count_bucket(agg_work *work, error_info *err);

status agg_list_collect(const agg_list *list, const agg_batch *batch, error_info *err);
/* Appends a member for each aggregation. */
status agg_list_write(buffer *out, const agg_list *list, uint32_t owner, error_info *err);

/* Refuses options that are not in `known`, a NULL-ended list. */
status agg_check_options(const agg *a, json_object *body, const char *const *known, error_info *err);

/* The value in the aggregation's format. Expires at the next use of the work's `text`. */
slice agg_double_text(const agg *a, double value);
slice agg_integer_text(const agg *a, int64_t value);
/* Appends the member NAME_as_string, unless the format is raw. */
void agg_put_as_string(buffer *out, const agg *a, const char *name, double value);
