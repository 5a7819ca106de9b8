/* query/aggs/tree.h: aggregations with nothing left to look up, as the kinds in this folder and the
 * translation for a remote index read them.
 *
 * Invariant: a tree is at most AGGS_DEPTH_MAX deep, so walking it by recursion is safe.
 * Ownership: a tree belongs to its run. "By table" means an array with an item for each table of the
 *            request.
 * Threads:   one at a time.
 */
#pragma once
#include "query/aggs/format.h"
#include "query/sort.h"
#include "query/tree.h"

enum {
    AGGS_DEPTH_MAX = 20,
    AGGS_COUNT_MAX = 1024,                      /* In one request, at all depths. */
    AGGS_BUCKETS_MAX = 65535,                   /* In one reply. */
    AGGS_MEMORY_BYTES_MAX = 1024 * 1024 * 1024, /* For all the buckets and values that are met on the way. */
    AGG_ORDER_KEYS_MAX = 8,
};

typedef enum agg_kind {
    /* A bucket for each key that the values give. */
    AGG_TERMS,
    AGG_HISTOGRAM,
    AGG_DATE_HISTOGRAM,
    /* A fixed list of buckets. */
    AGG_RANGE,
    AGG_DATE_RANGE,
    AGG_FILTERS,
    /* One bucket. */
    AGG_FILTER,
    AGG_MISSING,
    /* Metrics. */
    AGG_MIN,
    AGG_MAX,
    AGG_SUM,
    AGG_AVG,
    AGG_STATS,
    AGG_EXTENDED_STATS,
    AGG_VALUE_COUNT,
    AGG_CARDINALITY,
    AGG_PERCENTILES,
    AGG_TOP_HITS,
} agg_kind;

typedef struct agg agg;

typedef struct agg_list {
    agg *items;
    size_t count;
} agg_list;

/* Where an aggregation's values come from. */
typedef struct agg_source {
    const char *name;
    const schema_field **fields; /* By table; NULL where it is not mapped. */
    const schema_field *model;   /* The first of those, or a stand-in of the type that the options imply. */
    /* What the values of all tables are read as: FIELD_LONG, FIELD_DOUBLE, FIELD_KEYWORD or FIELD_IP. */
    field_type type;
    bool has_missing;
    field_value missing;
    agg_format format;
} agg_source;

typedef enum agg_order_kind { AGG_BY_COUNT, AGG_BY_KEY, AGG_BY_MEASURE } agg_order_kind;

typedef struct agg_order_key {
    agg_order_kind kind;
    bool descending;
    /* Of an AGG_BY_MEASURE: a metric or a single bucket, with only single buckets above it. */
    const agg *target;
    const char *measure_name; /* Such as "avg" or "99"; NULL if the target has one value. */
    size_t measure;           /* The target's own number for it. */
} agg_order_key;

/* Buckets that tie on all of it go by their keys, ascending. */
typedef struct agg_order {
    agg_order_key keys[AGG_ORDER_KEYS_MAX];
    size_t count;
} agg_order;

/* An `include` or an `exclude`. */
typedef struct agg_term_set {
    bool given;
    const struct automaton *automaton; /* Of `regexp`; or NULL, and then `values` count. */
    slice regexp;
    field_value *values; /* Ascending. */
    size_t count;
} agg_term_set;

typedef struct agg_terms {
    int64_t size, shard_size, min_doc_count;
    bool shows_error;
    agg_order order;
    agg_term_set include, exclude;
    int64_t partition, partition_count; /* A count of 0 takes all terms. */
} agg_terms;

/* An open end is infinite. Those of a date histogram are rounded, without its offset. */
typedef struct agg_bounds {
    double min, max;
} agg_bounds;

/* A key is a FIELD_DOUBLE's number, or in a date histogram an instant. */
typedef struct agg_histogram {
    double interval, offset;
    date_rounding rounding;
    int64_t min_doc_count;
    agg_bounds extended, hard;
    agg_order order;
} agg_histogram;

typedef struct agg_range {
    const char *key; /* Or NULL. */
    double from, to; /* An open end is infinite. */
} agg_range;

typedef struct agg_ranges {
    agg_range *items; /* In the order of their buckets. */
    size_t count;
} agg_ranges;

typedef struct agg_filter {
    const char *key;       /* Or NULL. */
    const query **queries; /* By table. */
} agg_filter;

typedef struct agg_filters {
    agg_filter *items; /* In the order of their buckets. */
    size_t count;
    const char *other_key; /* If not NULL, one more bucket has the documents that no filter matches. */
} agg_filters;

typedef struct agg_percents {
    double *items; /* Ascending and distinct. */
    size_t count;
    double compression; /* Of a remote index's digest; 0 if not given. */
} agg_percents;

typedef struct agg_top_hits {
    int64_t from, size;
    sort_order *orders; /* By table. */
    bool scored;        /* Scores are computed. */
    bool shows_scores;  /* Also outside `sort`, which Elasticsearch does here only for `track_scores`. */
    struct fetch_options *fetch;
} agg_top_hits;

struct agg {
    agg_kind kind;
    const char *name;
    const char *type_name; /* As requests spell the kind. */
    json_object *meta;     /* Or NULL. */
    const agg *parent;     /* Or NULL. */
    agg_list children;

    agg_source source; /* Zeroed for filters and top hits. */
    bool keyed;        /* Its buckets or percentiles are written as an object. */
    union {
        agg_terms terms;
        agg_histogram histogram;
        agg_ranges ranges;
        agg_filters filters; /* A `filter` has a list of one. */
        double sigma;
        int64_t precision_threshold; /* Of a remote index's estimate of cardinality; -1 if not given. */
        agg_percents percents;
        agg_top_hits top_hits;
    };

    /* For this folder; see node.h. */
    const struct agg_ops *ops;
    struct agg_work *work;
    bool has_one_owner;
    struct agg_buckets *buckets;
    void *state;
};

/* Members that a key does not use are zero, so one order serves all types. */
static inline int agg_compare_keys(field_value a, field_value b)
{
    return value_compare(a.number == b.number ? FIELD_KEYWORD : FIELD_LONG, a, b);
}

static inline bool agg_has_buckets(const agg *a)
{
    return a->kind <= AGG_MISSING;
}

static inline bool agg_is_single_bucket(const agg *a)
{
    return a->kind == AGG_FILTER || a->kind == AGG_MISSING;
}
