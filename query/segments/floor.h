/* query/segments/floor.h: a score that a segment's best hits are known to reach, before it is swept.
 *
 * Without one, the common words of an OR are scored in full until the rare ones have filled the page.
 *
 * Threads: one at a time.
 */
#pragma once
#include "query/segments/matcher.h"

typedef struct first_floor {
    float score;   /* No hit scores less; 0 if that is all that is known. */
    uint32_t cost; /* Of the clause that showed it, which is likely to lead from now on. */
} first_floor;

/* Reads the start of the strongest clause, into `room`, and rewinds it; unless earlier segments have
 * made a floor `known`, which is then above 0. */
first_floor floor_find(const matcher *root, const matcher_context *context, matcher_room *room, size_t size,
                       float known);
