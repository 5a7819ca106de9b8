/* query/segments/shortlist.h: a segment's first hits by a field, from the order of that field's values.
 *
 * Where many documents match, the hits are among the few that have the best values. Those are put to
 * the query, in place of putting every match to the sort.
 *
 * Threads: one at a time.
 */
#pragma once
#include "query/segments/matcher.h"
#include "query/segments/top.h"
#include "query/segments/weight.h"

/* Offers list 0 all that can enter it, unscored. `root` is the matcher of `w`, and is left rewound.
 * STATUS_DONE, with nothing offered, if a sweep of the segment would be quicker. */
status shortlist_search(top_collector *top, matcher_context *context, matcher *root, const weight *w);
