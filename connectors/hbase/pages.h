/* connectors/hbase/pages.h: a range of an HBase table, a page at a time, each fetched while the last is read.
 *
 * Invariant: a range ends only on proof: a row from past its end, having passed the table's last row, or an empty
 *            stateless scan. Short of that it goes on from the last row that it has, or fails.
 * Scanners:  each page has its own, so none is open between pages, and the gateway's crew caps how many are.
 * Threads:   one at a time.
 */
#pragma once
#include "connectors/hbase/cellset.h"
#include "connectors/hbase/pushdown.h"
#include "connectors/hbase/table.h"

/* All that it points to is borrowed until the pages are closed. */
typedef struct pages_options {
    const hbase_table *table;
    const filter_node *filter; /* May be NULL. */
    pushdown_options pushdown;
    bool reverse, once;
    uint64_t rows_expected;     /* Or 0. */
    int64_t since_ms, until_ms; /* Only the cells that are stamped so, if until_ms is not 0. */
} pages_options;

/* How much of each row is wanted. */
typedef enum page_detail { PAGE_WHOLE, PAGE_NO_VALUES } page_detail;

typedef struct pages pages;

status pages_open(pages **out, const pages_options *options, error_info *err);
void pages_close(pages *p); /* Accepts NULL. */

/* Starts to fetch `range`, which is copied. */
status pages_seek(pages *p, key_range range, page_detail detail, error_info *err);

/* The next row, in at least this detail, or STATUS_DONE. It expires at the next call. */
status pages_next(pages *p, const hbase_row **out, page_detail detail, error_info *err);
