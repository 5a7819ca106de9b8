/* store/lsm/compact.h: merging runs. Any thread may do it; the others wait their turn. */
#pragma once
#include "store/lsm/state.h"

status lsm_compact_make_room(lsm_store *store, error_info *err); /* For one more run, under RUNS_MAX. */
status lsm_compact_for_closing(lsm_store *store, error_info *err);
status lsm_compact_all(lsm_store *store, error_info *err);

/* Tells of dead entries that a scan of `v` passed. Enough of them have the table flushed and merged into one run. */
void lsm_compact_note_dead(lsm_store *store, const view *v, uint64_t count);

bool lsm_compact_is_due(lsm_store *store); /* Now, or once the table is at rest. */

/* The compactor's lsm_worker_task. */
status lsm_compact_in_background(void *context, int64_t *due_ms, error_info *err);
