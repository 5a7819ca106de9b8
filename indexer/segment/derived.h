/* indexer/segment/derived.h: an index that is worked out from a part of a segment, in memory, once
 * searches have often wished for it.
 *
 * Stored, such indexes would slow every load and fill the disk for fields that nobody searches so.
 * Whoever asks must manage without: the wish that makes one due builds it, while other threads go on.
 *
 * Invariant: all of them together stay within one budget for the process. One makes way for another
 *            only after it has lain idle for far longer than building takes, so they cannot thrash.
 * Ownership: what a call returns lasts until `holder` is reset, but not past its segment.
 * Threads:   any.
 */
#pragma once
#include "store/base/arena.h"
#include <stdatomic.h>

enum { DERIVED_IDLE_MS = 1000 };

/* A zeroed one has not been wished for. */
typedef struct derived {
    unsigned wishes;
    _Atomic(struct derived_index *) built;
} derived;

typedef struct derived_recipe {
    unsigned wishes; /* After which it is built. */
    size_t (*bytes)(const void *source);
    bool (*make)(void *to, const void *source); /* False if memory ran out. */
} derived_recipe;

/* NULL while it is not due, is being built, or does not fit the budget. */
const void *derived_wish(derived *d, const derived_recipe *recipe, const void *source, arena *holder);

/* The same for a search that gains little: this neither brings it about nor keeps it. */
const void *derived_peek(derived *d, arena *holder);

void derived_free(derived *d);
void derived_set_budget(size_t bytes);
