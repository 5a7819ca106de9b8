/* query/segments/weight.h: a query tree with all that is the same for every segment worked out:
 * boosts multiplied down, statistics gathered, nested ORs flattened and ids turned into keys.
 *
 * Ownership: weights live in the arena, and borrow the query.
 * Threads:   immutable once made.
 */
#pragma once
#include "query/segments/bm25.h"
#include "query/tree.h"

typedef struct weight weight;

typedef struct weight_list {
    const weight **items;
    size_t count, capacity;
} weight_list;

struct weight {
    const query *query;
    bool scored; /* False where only the matches count; they then score 0. */
    float boost; /* The product of those above it and its own. */
    bm25 scorer; /* Of a scored TERM, SYNONYM or PHRASE. */

    weight_list must, filter, must_not; /* Of a BOOL. A CONSTANT's inner query is its one filter. */
    weight_list should;                 /* Of a BOOL, and a DIS_MAX's clauses. */
    query_terms keys;                   /* Of an IDS: the unsalted keys. */
};

/* Where statistics come from. */
typedef struct weight_corpus {
    const schema *schema;
    const live_segment *segments; /* May be none, if nothing is scored by BM25. */
    size_t segment_count;
} weight_corpus;

status weight_make(const weight **out, arena *memory, const query *q, bool scored, const weight_corpus *corpus,
                   error_info *err);

/* Narrows *range by the bounds that all matches must meet, of a field that has at most one number a document. */
void weight_narrow_range(query_number_range *range, const weight *w, const schema_field *field);
