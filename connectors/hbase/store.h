/* connectors/hbase/store.h: a rows_store whose rows are in an HBase table.
 *
 * Cells:     HBase holds each as filters see it (document_cell_bytes). In a table that we made, one more cell of
 *            each row says what those bytes cannot: types, spellings and the row's seq (cells.h). An attached table
 *            gets nothing of ours, so it takes only values that its mapping can read back.
 * Seq:       a row that is not just as we wrote it has a hash of its cells and their stamps, below all of ours.
 * Writes:    read the row, journal its key, then put, stamped above all that was read (write.h). They and their
 *            conditions are exact among themselves; one process must make them all.
 * Changes:   the journal is a local LSM store of keys, never values (journal.h). A new one numbers from the clock,
 *            in microseconds, and so starts above any that it replaces.
 * Snapshots: there are none; see rows_shared_ops.
 * Expiry:    is judged here, by the row's last write. A TTL on HBase's families only frees the space, and so must
 *            be the longer.
 */
#pragma once
#include "connectors/hbase/gateway.h"
#include "store/lsm/lsm.h"
#include "store/schema/schema.h"

/* Strings are copied. The gateway, the env and `shared` outlive the store. */
typedef struct hbase_store_options {
    hbase_gateway *gateway;
    const char *table; /* "table" or "namespace:table". Unless attached, it has SCHEMA_DEFAULT_FAMILY. */
    bool attached;
    int64_t ttl_ms;
    env *env;

    /* Gives the table's schema as it is now, retained. Not called before the first read or write. */
    const schema *(*current_schema)(void *context);
    void *context;

    /* A folder for the journal alone, which may not exist yet. With none, the store only reads: `write`, `advance`,
     * `touch` and `changes` are refused, and its sequence is whatever `raise` has made it. */
    const char *dir;
    lsm_shared *shared;
    const uint8_t *id; /* ROWS_ID_BYTES for a new journal or for none; NULL for random ones. */
} hbase_store_options;

/* Does no network I/O. *out is closed by its `close`. */
status hbase_store_open(rows_store **out, const hbase_store_options *options, error_info *err);
