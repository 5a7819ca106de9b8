/* store/lsm/policy.h: which runs to merge.
 *
 * Runs of like size are merged, as the digits of a counter carry. While writes keep coming it takes many to
 * be worth it, which keeps rewriting low; blooms make an extra run cheap for gets. Once they pause, it takes
 * two, so a table at rest has very few runs for a scan to seek in, and few deleted rows for it to pass.
 */
#pragma once
#include "store/lsm/view.h"

enum {
    RUNS_TIDY_MAX = 12, /* Beyond this, some are merged, whatever their sizes; */
    RUNS_BUSY_MAX = 24, /* and beyond this, even while writes keep coming. */
    RUNS_MAX = 32,      /* At this, writes wait for a compaction. */
    REST_MS = 1000,     /* This long after its last write, a table is at rest. */
};

typedef enum table_state { TABLE_BUSY, TABLE_AT_REST, TABLE_CLOSING } table_state;

/* Adjacent runs; none if `count` is 0. */
typedef struct run_window {
    size_t first, count;
    uint64_t plain_bytes;
} run_window;

run_window lsm_policy_choose_compaction(run_list runs, table_state state);

/* Whether scans have spent as much on passing dead entries as it would cost to rewrite the table without them. */
bool lsm_policy_wants_purge(run_list runs, uint64_t dead_passed);

/* How many of the newest runs of changes a flush should take into its own, which keeps a long backlog from
 * becoming thousands of files. */
size_t lsm_policy_changes_to_absorb(run_list changes);
