/* indexer/segment/union.h: several dictionaries read as one, in order.
 *
 * Ownership: it lives in an arena, and borrows the dictionaries.
 * Threads:   one at a time.
 */
#pragma once
#include "indexer/segment/dictionary.h"

/* A zeroed union is empty. A string that several dictionaries hold comes once from each. */
typedef struct dictionary_union {
    dictionary_cursor *cursors; /* In the order added. */
    struct union_head *heads;
    uint32_t *heap;
    uint32_t count, heap_count;
} dictionary_union;

/* These return false if memory ran out. */
bool union_open(dictionary_union *u, size_t count_max, arena *memory);
bool union_add(dictionary_union *u, const dictionary *d, slice from, arena *memory); /* At or after `from`. */

/* The cursor that is on the least string, or NULL at the end; union_source says which it is. */
static inline const dictionary_cursor *union_peek(const dictionary_union *u)
{
    return u->heap_count ? &u->cursors[u->heap[0]] : NULL;
}

static inline uint32_t union_source(const dictionary_union *u)
{
    return u->heap[0];
}

void union_advance(dictionary_union *u);
