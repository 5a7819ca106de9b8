/* query/segments/top.h: the first hits in a sort order, gathered from one segment after another.
 *
 * One collector keeps any number of separate lists, numbered from 0: a search has one, and a
 * `top_hits` aggregation one for each bucket. A list costs memory only for the hits that it holds.
 *
 * Inside a segment every sort value is an integer, strings by their ordinals, and the document
 * number breaks ties. Only the hits that outlast the segment have their keys and strings copied.
 *
 * Ownership: a collector lives in its arena. It keeps nothing of a segment after top_end.
 * Threads:   one at a time.
 */
#pragma once
#include "query/segments/ranks.h"

typedef struct top_collector top_collector;

/* Each list keeps its first `size` hits (at least 1) after `after`, which may be NULL. */
status top_open(top_collector **out, arena *memory, size_t size, const sort_position *after, error_info *err);

/* `order` is that of the segment's table. Both are borrowed until top_end. */
status top_begin(top_collector *top, const segment_scope *scope, const sort_order *order, error_info *err);

/* Offers matches of the segment, ascending within a call. `scores` may be NULL unless the order uses them. */
status top_collect(top_collector *top, size_t list, const uint32_t *docs, const float *scores, size_t count,
                   error_info *err);

status top_end(top_collector *top, error_info *err);

/* A list's hits in order; none if it was never offered any. They expire at the next top_end. */
search_hit *top_hits(const top_collector *top, size_t list, size_t *count);

/* What a search can leave out, as far as list 0 goes. These are about the current segment. */

/* Whether any document in [first, end), scoring within these bounds, could enter. */
bool top_may_enter(const top_collector *top, uint32_t first, uint32_t end, float least_score, float best_score);

/* The least score with which a document from `first` on could enter; 0 if any could. */
float top_floor(const top_collector *top, uint32_t first);

/* Sets bit d - first for each document in [first, end) that could enter. False, setting none, if
 * that cannot be told cheaply. */
bool top_mark_hopeful(uint64_t *bits, const top_collector *top, uint32_t first, uint32_t end);

/* Where the best documents are likely to be. Offering those first lets the rest be turned away. */
uint32_t top_best_doc(const top_collector *top);

/* A document can enter if its ranks are after `after` and before `bar`. Both may be NULL, and expire at an offer. */
typedef struct top_bounds {
    const ranker *ranker;
    const uint64_t *after, *bar;
    size_t size;
} top_bounds;

top_bounds top_get_bounds(const top_collector *top);

/* Takes back all that list 0 has been offered of this segment. */
void top_forget(top_collector *top);
