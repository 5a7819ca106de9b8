/* store/scan/scan.h: the rows of chosen keys in chosen salt buckets, as one stream.
 *
 * Order:     by unsalted key, or its reverse, unless the caller takes any order.
 * Snapshot:  all buckets are read at one snapshot and one instant: the caller's, or else the scan's own.
 * Ownership: a scan borrows its lanes, their keys and read.columns until it is closed.
 * Threads:   one at a time.
 */
#pragma once
#include "store/base/clock.h"
#include "store/scan/key_set.h"

/* One bucket's share of a scan. A lane with no salt reads stored keys as they are. */
typedef struct scan_lane {
    slice salt;
    key_set keys; /* Unsalted. */
} scan_lane;

/* Each salt at most once, and all of one size. */
typedef struct scan_lanes {
    const scan_lane *items;
    size_t count;
} scan_lanes;

typedef struct scan_options {
    scan_lanes lanes;
    rows_read read;
    key_range window; /* Only these unsalted keys; zeroed for all. Borrowed. */
    slice after;      /* Resumes past this unsalted key, in the direction of travel; empty for none. */
    bool reverse;
    bool any_order;        /* Then a local store is read lane after lane, with one cursor and no merge. */
    const deadline *limit; /* May be NULL. */
    /* If set, rows whose stored keys fail it are left out, and counting has to read them all. */
    bool (*accepts)(const void *context, slice key);
    const void *context;
} scan_options;

typedef struct scan scan;

status scan_open(scan **out, rows_store *store, const scan_options *options, error_info *err);

/* STATUS_DONE at the end. The row, whose key is the stored one, expires at the next call. */
status scan_next(scan *s, row *out, error_info *err);

/* Counts the rows that are left, up to `limit`, without assembling them. Only scan_close may follow. */
status scan_count(scan *s, uint64_t *out, uint64_t limit, error_info *err);

void scan_close(scan *s); /* Accepts NULL. */

/* Opens a scan, counts it and closes it. */
status scan_count_all(uint64_t *out, rows_store *store, const scan_options *options, uint64_t limit, error_info *err);

uint64_t scan_lanes_range_count(scan_lanes lanes); /* At most UINT64_MAX. */
