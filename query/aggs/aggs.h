/* query/aggs/aggs.h: a request's aggregations, from their JSON to their part of the reply.
 *
 * A run is fed the matches of one segment after another, of any of the request's tables:
 *
 *     aggs_open, then (aggs_begin, aggs_collect..., aggs_end) for each segment, then aggs_write once
 *
 * Invariant: results are exact, and their bytes depend on the matching rows alone: not on how those
 *            are divided among segments and batches, nor on the order in which the segments come.
 * Ownership: a run lives in its arena, and borrows the tables and the JSON. It keeps nothing of a
 *            segment after aggs_end. After any failure it is good for nothing more.
 * Threads:   one at a time.
 */
#pragma once
#include "query/aggs/tree.h"
#include "query/fetch/fetch.h"
#include "query/segments/matcher.h"

typedef struct aggs_run aggs_run;

/* `definitions` is the value of a request's "aggs". *out is NULL if that is NULL or empty. Of
 * `tables`, only each `context` has to be filled in yet; the rest is for aggs_write. */
status aggs_open(aggs_run **out, arena *memory, const fetch_table *tables, size_t table_count, json_object *definitions,
                 error_info *err);

/* Lowers the bound on memory from AGGS_MEMORY_BYTES_MAX. Past it, calls fail with STATUS_TOO_LARGE. */
void aggs_limit_memory(aggs_run *run, size_t bytes);

/* These three accept NULL. */
bool aggs_need_scores(const aggs_run *run);
/* Whether rows that do not match count too, as for `terms` with a `min_doc_count` of 0. The run must
 * then be shown every segment of the whole table, even those with no match. */
bool aggs_need_all_rows(const aggs_run *run);
/* The number of queries that `filter` and `filters` hold for each table. */
size_t aggs_query_count(const aggs_run *run);

/* Where one of them is kept, so that the caller can rewrite it before the first segment. */
const query **aggs_query(aggs_run *run, uint32_t table, size_t position);

/* Sets used[number] for each field of the table whose values are read; those of the queries above
 * are left to the caller. */
void aggs_mark_fields(bool *used, const aggs_run *run, uint32_t table);

/* For translating a run to a remote index. */
const agg_list *aggs_tree(const aggs_run *run);
size_t aggs_table_count(const aggs_run *run);
const schema *aggs_schema(const aggs_run *run, uint32_t table);

/* Borrows the scope until aggs_end. */
status aggs_begin(aggs_run *run, const segment_scope *scope, error_info *err);
/* Any number of visible matches, ascending from call to call too. `scores` may be NULL unless needed. */
status aggs_collect(aggs_run *run, const uint32_t *docs, const float *scores, size_t count, error_info *err);
/* In place of collecting, for a segment with no deletes whose matches are those of `range`, or all if that
 * is NULL. STATUS_DONE, with nothing done, unless every aggregation can count them without reading them. */
status aggs_count(aggs_run *run, const column_range *range, error_info *err);
status aggs_end(aggs_run *run, error_info *err);

/* Appends the object that is the reply's "aggregations". `top_hits` reads its rows now. With
 * `typed_keys`, names are written as TYPE#NAME. `limit` may be NULL. */
status aggs_write(buffer *out, aggs_run *run, bool typed_keys, const deadline *limit, error_info *err);
