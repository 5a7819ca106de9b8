/* query/aggs/keys.h: collecting for the aggregations whose buckets come from their values.
 *
 * Each distinct key gets an id, which holds for the whole run. Hashing is what costs, so where a
 * segment's values are ordinals or span little, an array remembers the id of each, and a term is
 * decoded and hashed once a segment at most.
 *
 * Where a field holds integers in one table and fractions in another, keys are doubles, which cannot
 * tell large integers apart. Such a "mixed" key also has, as its `bytes`, what rounding took off.
 *
 * A node's `state` starts with its agg_keys.
 * Ownership: they live in the work's arena.
 * Threads:   one at a time.
 */
#pragma once
#include "query/aggs/buckets.h"
#include "query/aggs/term_counts.h"
#include "query/aggs/value_counts.h"
#include "store/base/intern.h"

#define AGG_KEY_NONE (UINT32_MAX - 1) /* The id of a value that belongs in no bucket. */

/* A segment's values, cut into equal stretches that each lie within one bucket. */
typedef struct agg_slots {
    size_t count; /* 0 if there would be too many. */
    int64_t least;
    uint64_t width;
    uint64_t reciprocal; /* Of a `width` above 1, times 2^64. */
} agg_slots;

typedef struct agg_keys {
    /* Turns a value into its key, never reversing the order of two, or returns false to leave it out.
     * If NULL, values are their own keys. */
    bool (*key_of)(const agg *a, field_value *value);
    /* If not NULL, a faster way to the ids of numbers than agg_keys_identify of each. */
    status (*identify_many)(uint32_t *ids, const agg *a, const int64_t *values, size_t count, error_info *err);
    /* If not NULL, the greatest number, at most `limit`, up to which all from `value` on share its key. */
    int64_t (*last_alike)(const agg *a, int64_t value, int64_t limit);

    /* If not 0, the keys of integers are this far apart, and `key_start` gives a value's, wanted or not. */
    uint64_t key_width;
    int64_t (*key_start)(const agg *a, int64_t value);

    bool only_counts; /* A key needs no id before the end of the segment. */
    bool is_mixed;
    bool met_fractions; /* Some mixed key is from a table of fractions. */
    intern_table strings;
    numbering numbers;
    /* If not NULL, it stands in for all of this until agg_keys_finish, and terms need no `strings`. */
    term_counts *counts;
    slice *counted; /* By id. */
    size_t counted_count, counted_capacity;

    /* Of the current segment. */
    agg_reader reader;
    dictionary_cursor cursor;
    value_counts value_counts;
    agg_slots slots;
    uint32_t *known_ids;   /* Each + 1, by slot; or NULL. */
    uint32_t *slot_counts; /* In their place, where nothing but counts is needed before the segment's end. */
} agg_keys;

/* Sets a->state to `state_bytes` of zeroes, and opens the buckets. */
status agg_keys_open(agg *a, size_t state_bytes, error_info *err);

status agg_keys_begin(const agg *a, error_info *err);
status agg_keys_collect(const agg *a, const agg_batch *batch, error_info *err);
/* Under the one owner, counts documents that have what the column stores so. */
status agg_keys_add_count(const agg *a, int64_t stored, uint32_t doc_count, error_info *err);
/* For terms, whose postings know how many documents they have. */
bool agg_keys_can_count_terms(const agg *a, const column_range *range);
status agg_keys_count_terms(const agg *a, error_info *err);
status agg_keys_end(const agg *a, error_info *err);
status agg_keys_finish(const agg *a, error_info *err);

/* Gives ids to the keys of all visible documents of the segment, matching or not. */
status agg_keys_learn_all(const agg *a, error_info *err);

status agg_keys_identify(uint32_t *id, const agg *a, field_value value, error_info *err);
status agg_keys_add(uint32_t *id, const agg *a, field_value key, error_info *err);
status agg_keys_add_mixed(uint32_t *id, const agg *a, field_type type, int64_t number, error_info *err);

uint32_t agg_keys_count(const agg *a);
field_value agg_keys_get(const agg *a, uint32_t id);

/* Whether a mixed key has to be shown as an integer, and which: all do until fractions are met. */
bool agg_keys_as_integer(int64_t *out, const agg *a, field_value key);
