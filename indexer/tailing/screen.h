/* indexer/tailing/screen.h: what an index is given of a shared store's rows.
 *
 * A row's `seq` becomes its fingerprint, since others' writes have no sequence. A key that is not of the table's design
 * is refused, and reaches the index not even as a delete: it may differ from a good one only in its salt.
 * Threads: as the feed that it reads.
 */
#pragma once
#include "indexer/tailing/failures.h"

/* Borrows all three. It needs no closing. */
typedef struct screened_feed {
    rows_feed base;
    rows_feed *rows;
    const schema *schema;
    failure_set *failures;
} screened_feed;

screened_feed screen_feed(rows_feed *rows, const schema *s, failure_set *failures);
