/* store/base/names.h: names as people type them: in another letter case, with other spacing, or with a slip. */
#pragma once
#include "store/base/slice.h"

/* Whether they differ at most in letter case, white space, hyphens and underscores, as "Order ID" and order_id do. */
bool names_agree(slice a, slice b);

/* Offer it each known word, which it borrows, and `best` is the nearest to `typed` that could be meant, or NULL. */
typedef struct suggestion {
    const char *typed;
    const char *best;
    size_t edits;
} suggestion;

void suggestion_offer(suggestion *s, const char *word);
