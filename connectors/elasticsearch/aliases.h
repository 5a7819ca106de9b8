/* connectors/elasticsearch/aliases.h: which generation is live, and which one other readers are shown.
 *
 * Invariant: the read alias is never taken from the index of another data folder, unless the options claim it.
 *            A table whose alias is so held works all the same, through its own.
 * Threads:   one at a time for each generation.
 */
#pragma once
#include "connectors/elasticsearch/index.h"

/* STATUS_CONFLICT if the read alias's name leads to an index that rowbridge did not make. */
status aliases_check(remote_index *ix, const deadline *limit, error_info *err);

/* The writer's `swap`. */
status aliases_swap(index_writer *w, index_generation *g, const deadline *limit, error_info *err);

/* Gives the live generation the read alias if that is free, as after someone removed it, or is claimed. */
void aliases_restore(remote_index *ix, remote_generation *g, const deadline *limit);
