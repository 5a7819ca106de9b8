/* tests/support/hbase_rig.h: a new table in the real HBase at ROWBRIDGE_TEST_HBASE_URL, with a store on it whose
 * journal is on a machine in memory. Main thread only. */
#pragma once
#include "connectors/hbase/cellset.h"
#include "connectors/hbase/store.h"
#include "tests/support/fault_env.h"

typedef struct hbase_rig_options {
    const char *definition; /* As for test_schema; may be NULL. */
    bool attached;
    int64_t ttl_ms;
    int64_t clock_ms; /* At which the machine's clock stands; 0 for the real time. */
} hbase_rig_options;

typedef struct hbase_rig {
    hbase_rig_options options;
    hbase_gateway *gateway;
    char name[64];
    const schema *schema;
    fault_env *machine;
    lsm_shared *shared;
    rows_store *store; /* A test that closes it sets it to NULL. */
} hbase_rig;

/* Ends the program as skipped, saying so, if no HBase is named. */
const char *hbase_url_or_skip(void);

/* The table has the families d, f, g and h, which keep three versions if it is attached. */
void hbase_rig_start(hbase_rig *rig, hbase_rig_options options);
void hbase_rig_end(hbase_rig *rig); /* Drops the table. Accepts a zeroed rig. */

void hbase_rig_reopen(hbase_rig *rig); /* After a power loss. */

/* A request about the table, as another client would make it. Returns its status. */
long hbase_rig_call(hbase_rig *rig, const char *method, const char *path, const char *json);

/* As another client. `cells` are as in rows_text.h, but with \xNN in values too; a stamp of 0 is HBase's own time. */
void hbase_rig_put(hbase_rig *rig, const char *key, const char *cells, int64_t stamp_ms);
void hbase_rig_put_rows(hbase_rig *rig, const hbase_row *rows, size_t count);

/* What HBase holds of a row, in that same form and without our note. Lasts until the next call. */
const char *hbase_rig_stored(hbase_rig *rig, const char *key);
