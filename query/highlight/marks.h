/* query/highlight/marks.h: the tokens of a field's values that a query looks for. Private to this folder.
 *
 * Every clause counts, whether or not it is why the row matched, except those under a must_not. A word
 * of a phrase is marked only where the phrase stands.
 *
 * A zeroed finder is empty. Threads: one at a time.
 */
#pragma once
#include "indexer/analysis/analyzer.h"
#include "query/tree.h"
#include "store/base/intern.h"

typedef struct mark {
    uint32_t value;      /* Which of the field's values. */
    uint32_t start, end; /* In bytes. */
    uint32_t key;        /* What was found: a term, or a pattern as a whole. Keys are numbered from 0. */
    uintptr_t pattern;   /* Its clause, or 0 for a term. Like patterns share a key, but each has its own marks. */
} mark;

typedef struct mark_finder {
    mark *marks; /* In the order of the text. */
    size_t count, capacity;
    intern_table keys;

    token_list tokens;
    buffer label;
    size_t *cursors; /* A token for each slot of a phrase. */
    size_t cursor_capacity;
} mark_finder;

/* What a query looks for in one field. A zeroed one is nothing. */
typedef struct mark_targets {
    struct {
        slice *items; /* Sorted, so that a token is looked up once, however many there are. */
        size_t count, capacity;
    } words;
    query_list others;
} mark_targets;

/* Sets *out to the leaves of `q` that can mark text: those on `field`, or on any if that is NULL. `q` may be NULL. */
bool marks_gather_targets(mark_targets *out, arena *memory, const query *q, const schema_field *field);

/* Replaces the finder's marks. */
status marks_find(mark_finder *f, const mark_targets *targets, const analyzer *how, const field_value *values,
                  size_t count, error_info *err);

void mark_finder_free(mark_finder *f);
