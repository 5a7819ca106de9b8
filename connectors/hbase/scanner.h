/* connectors/hbase/scanner.h: one request for the first rows of a range, by each of the gateway's two kinds of scan.
 *
 * Neither kind proves anything by sending fewer rows than it was asked for: both end so, with no sign, when HBase
 * fails under them. A stateless scan does fail openly before its first row, so its empty answer is proof.
 */
#pragma once
#include "connectors/hbase/cellset.h"
#include "connectors/hbase/table.h"
#include "store/filter/node.h"

typedef struct scanner_query {
    key_range range;
    filter_node *filter; /* May be NULL. It joins a list, so make it anew for each request. */
    size_t rows_max;
    bool once;

    /* For stateless scans alone. */
    bool reverse;
    int64_t since_ms, until_ms; /* Only the cells that are stamped so, if until_ms is not 0. */
} scanner_query;

typedef struct scanner_result {
    hbase_rows rows; /* In the arena. */
    size_t bytes;
    bool too_large; /* Why it failed. */
} scanner_result;

/* Opens a scanner, reads it once and closes it, all at one gateway. */
status scanner_read_stateful(scanner_result *out, arena *memory, const hbase_table *t, const scanner_query *query,
                             error_info *err);

/* Slower, since the gateway asks HBase for ten rows at a time. It also takes only UTF-8 for its bounds, so from
 * the nearest such text to a binary key HBase has to pass over rows; and they must fit in a URL. */
status scanner_read_stateless(scanner_result *out, arena *memory, const hbase_table *t, const scanner_query *query,
                              error_info *err);

/* These append UTF-8 that is at or below a key, and at or above it; the latter appends nothing if there is none. */
void scanner_add_text_below(buffer *out, slice key);
void scanner_add_text_above(buffer *out, slice key);
