/* connectors/hbase/write.h: mutations, as HBase's puts and deletes.
 *
 * A batch goes in runs of distinct keys. A run claims its keys, reads their rows, tests the conditions, journals the
 * keys, puts all rows in one request, and then deletes what they drop.
 *
 * Stamps:     we choose them, above the clock and above every cell of the row, so the later write wins and one that
 *             lands late loses. A delete covers only stamps below its own write's. It may also hide a later put, as
 *             may another client's, so new columns are read back, and put again higher up if they do not show.
 * Conditions: are exact among this process's writes. Other clients can write between the read and the put, so HBase
 *             also checks one cell that the write changes; but not for new rows in a batch, which would take a
 *             request each.
 * Threads:    safe from any thread.
 */
#pragma once
#include "connectors/hbase/claims.h"
#include "connectors/hbase/families.h"
#include "connectors/hbase/journal.h"

typedef struct hbase_writer {
    const hbase_table *table;
    env *env;
    journal *journal;
    claims claims;
    families families;
} hbase_writer;

/* As rows_ops.write. A batch that the table cannot hold is refused whole; after any other failure some of it may
 * have been written. */
status hbase_write(hbase_writer *w, mutation *mutations, size_t count, error_info *err);
