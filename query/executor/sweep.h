/* query/executor/sweep.h: goes through a segment's matches a window at a time; private to this folder.
 *
 * Each window gets only the work that is still owed:
 *
 *     aggregations, or scores of all matches    every match is listed
 *     only the total                            matches are counted as bits
 *     only hits                                 windows, blocks and documents that cannot enter are passed
 *
 * Ownership: the executor fills a sweeper in, and owns all that it points to.
 * Threads:   one at a time.
 */
#pragma once
#include "query/searcher.h"
#include "query/segments/floor.h"
#include "query/segments/top.h"

typedef struct sweeper {
    const search_spec *spec;
    bool scored;
    bool filters_after; /* The hits and the total are narrowed by `post`. */
    top_collector *top; /* NULL if no hits are wanted. */
    matcher_context matching;
    matcher_room *room; /* Holds the current window's matches. */

    uint64_t total;
    float max_score;
    uint32_t windows; /* Since the deadline was checked. */

    /* The current segment. */
    segment_scope scope;
    matcher *root, *post;
    bool aggregates; /* The aggregations have yet to see its matches. */
    bool lists_all;
    bool counted; /* Its share of the total is in already. */
    first_floor floor;
} sweeper;

static inline bool sweep_is_counting(const sweeper *s)
{
    return !s->counted && s->total < s->spec->count_limit;
}

/* Counts the segment by itself, which frees the search for hits to pass what cannot enter. Rewinds the root. */
status sweep_count(sweeper *s, error_info *err);

status sweep_segment(sweeper *s, error_info *err);
