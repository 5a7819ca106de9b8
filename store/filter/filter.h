/* store/filter/filter.h: HBase's filter language, applied to whole rows.
 *
 * A filter is given the cells that are still in play and keeps some: AND hands each member what the
 * one before it kept, OR unites what its members keep, and a test of the key or of one column keeps
 * all or none. So, unlike in HBase, no mix of filters can return part of a row by accident, and
 * PageFilter counts the rows of the whole scan.
 *
 * Ownership: a filter lives in the arena that it was parsed into.
 * Threads:   one at a time; it remembers the rows that it has seen.
 */
#pragma once
#include "store/scan/key_set.h"

enum { FILTER_DEPTH_MAX = 64, FILTER_TERMS_MAX = 4096 };

typedef struct filter filter;

typedef struct filter_options {
    bool reverse; /* The direction of the scan, on which InclusiveStopFilter depends. */
    /* The bytes that comparators see for a cell, in the cell or in `scratch`. NULL: its stored value. */
    slice (*cell_bytes)(const void *context, buffer *scratch, const cell *c);
    const void *context;
} filter_options;

/* Blank text gives a NULL filter, which the caller does not apply. Errors give the position, from 1. */
status filter_parse(filter **out, arena *memory, slice text, const filter_options *options, error_info *err);

/* The stored keys outside which the filter neither keeps nor notices a row. */
status filter_key_ranges(key_ranges *out, arena *memory, const filter *f, error_info *err);

/* For rows_read.filter. It lives as long as the filter. */
const struct filter_node *filter_tree(const filter *f);

/* Whether it ends a scan after a fixed number of rows read, wherever they lie. */
bool filter_bounds_rows(const filter *f);

/* Sets *kept, and narrows r->cells, which then expire at the next call. */
status filter_apply(filter *f, row *r, bool *kept, error_info *err);

bool filter_finished(const filter *f); /* No later row can pass. */

/* What PageFilter and WHILE remember, so that a cursor can carry it to the next page. */
void filter_save(buffer *out, const filter *f);
bool filter_restore(filter *f, slice saved);
