/* connectors/hbase/run.h: planned writes to distinct keys, and their sending to HBase, by the rules in write.h.
 *
 * Threads: one at a time, which has claimed the keys.
 */
#pragma once
#include "connectors/hbase/cells.h"
#include "connectors/hbase/claims.h"
#include "connectors/hbase/families.h"

enum { RUN_LEAD_MS_MAX = 65536 }; /* A put that a delete hides is stamped up to about so much later. */

/* One mutation of a run, whose condition holds. */
typedef struct run_step {
    mutation *mutation;
    const hbase_row *stored;
    cells_writing writing;
    hbase_change change;
    bool deletes_row;
    bool sweeps;  /* It replaces the row, and an earlier write is in doubt. */
    bool guarded; /* HBase is still to check its condition. */
    bool pending; /* Its put is still to be sent, or to be seen. */
    bool refused; /* By that check. */
} run_step;

typedef struct hbase_run {
    claims *claims;
    families *families;
    const hbase_table *table;
    const schema *schema;
    arena memory;
    buffer scratch, merged;
    int64_t now_ms;   /* For expiry. */
    int64_t stamp_ms; /* The least. */
    run_step *steps;
    slice *keys; /* Of the steps. */
    size_t count;
} hbase_run;

/* Sets each mutation's `seq`. After a failure, every key is in doubt. */
status run_send(hbase_run *r, error_info *err);
