/* query/fetch/fetch.h: hits as the rows that they stand for, and as JSON.
 *
 * Ownership: options and rows live in the arena; all else is borrowed.
 * Threads:   one at a time.
 */
#pragma once
#include "query/fetch/source.h"
#include "query/parse/parse.h"
#include "query/sort.h"
#include "store/base/clock.h"

/* One of a request's tables, as its hits are read and shown. */
typedef struct fetch_table {
    const char *name;
    query_context context; /* Its schema and analyzers. */
    const query *query;    /* The search's, for highlighting. */
    rows_store *store;
    rows_read read;        /* The snapshot and the instant of the search. */
    const deadline *limit; /* May be NULL. */
} fetch_table;

/* The members of a request that fetch_parse reads, for the caller's list of known keys. */
#define FETCH_KEYS \
    "_source", "fields", "docvalue_fields", "stored_fields", "highlight", "version", "seq_no_primary_term"

typedef struct fetch_options fetch_options;

/* From a search's body, or a `top_hits` aggregation's. Of `tables`, which the options borrow, only
 * each `context` has to be filled in yet. */
status fetch_parse(fetch_options **out, arena *memory, const fetch_table *tables, size_t table_count, json_object *body,
                   error_info *err);

/* Sets `row` of each hit that has none. A row that is absent has `seq` 0. */
status fetch_rows(search_hit *hits, size_t count, const fetch_table *tables, arena *memory, error_info *err);

/* Appends the hits as a JSON array, reading the rows that it needs and leaving out any that is gone.
 * Scores are shown if `scored`, and are otherwise null. */
status fetch_add_hits(buffer *out, fetch_options *options, const sort_order *order, search_hit *hits, size_t count,
                      bool scored, error_info *err);

void fetch_put_score(buffer *out, const char *name, float score); /* NAN is null. */
