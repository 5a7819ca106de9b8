/* query/search/pin.h: one table, held still for a search. Only this folder includes it.
 *
 * Threads: once pinned it does not change, and any number of searches may read it.
 */
#pragma once
#include "query/search/request.h"

typedef struct table_pin {
    search_table table;
    int64_t began_ms;        /* What `now` means in the request's queries. */
    uint64_t target_seq;     /* The last write that was acknowledged before the search began. */
    searcher_view *view;     /* NULL if the index is not needed. */
    rows_snapshot *snapshot; /* Where rows are read; NULL until the table is pinned. */
    int64_t now_ms;          /* The instant for expiry. */
    bool rechecks;           /* The view and the snapshot may differ, so hits are checked against their rows. */
} table_pin;

typedef struct pin_terms {
    bool needs_index;
    bool eventual;
    int64_t keep_alive_ms; /* 0 for one request. */
    const deadline *limit; /* For the wait on the index. */
} pin_terms;

/* Fixes the target sequence, and holds nothing yet. */
table_pin pin_start(const search_table *table);

/* If the index turns out to be of another schema epoch, the pin's table takes the index's schema. */
status pin_table(table_pin *pin, const pin_terms *terms, error_info *err);

void pin_release(table_pin *pin); /* Pinned or not. */
