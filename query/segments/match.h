/* query/segments/match.h: the documents of a segment that a query matches.
 *
 * Threads: any, each with its own context.
 */
#pragma once
#include "query/segments/matcher.h"
#include "query/segments/weight.h"

/* For the context's segment. *out is NULL if nothing matches. */
status matcher_open(matcher **out, matcher_context *context, const weight *w);

/* Sets the bit of each live match. `bits` comes zeroed, with a bit for each document, rounded up
 * to whole words. The query needs no rewrite. */
status match_bitmap(uint64_t *bits, const segment_scope *scope, const query *q, error_info *err);
