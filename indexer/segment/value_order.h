/* indexer/segment/value_order.h: a column's documents in the order of their values.
 *
 * It does what a point tree does for Lucene: the documents of a range are found, and counted, without a
 * scan. A "place" is a position in that order. It is derived (derived.h), and takes about 3 bytes a value.
 *
 * Ownership: as derived.h has it.
 * Threads:   immutable.
 */
#pragma once
#include "indexer/segment/column.h"

typedef struct value_order value_order;

/* Places from `first` up to but without `end`. */
typedef struct value_places {
    uint32_t first, end;
} value_places;

/* Wishes for it. NULL also if the column is small, or some document has several values. */
const value_order *value_order_wish(const column *c, arena *holder);
const value_order *value_order_peek(const column *c, arena *holder);

value_places value_order_between(const value_order *o, int64_t low, int64_t high); /* Both included. */
uint32_t value_order_after(const value_order *o, int64_t value); /* The place of the first greater value. */
int64_t value_order_at(const value_order *o, uint32_t place);

/* Writes the documents at those places, and returns the end of them. */
uint32_t *value_order_list(uint32_t *out, const value_order *o, value_places places);

/* Sorts documents of its segment. `spare` has room for as many; returns whichever of the two has them. */
uint32_t *value_order_sort_docs(uint32_t *docs, uint32_t *spare, uint32_t count, const value_order *o);
