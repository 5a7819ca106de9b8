/* store/lsm/rewrite.h: merges adjacent layers into one new run. Flushes and compactions are both this. */
#pragma once
#include "store/lsm/lookup.h"

typedef struct rewrite_job {
    const lsm_folder *folder;
    _Atomic uint64_t *next_file;
    const rows_settings *settings; /* NULL for a run of changes, which keeps only keys. */
    layers inputs;
    bool nothing_older; /* Deletes have nothing left to hide, and go. */

    /* If not NULL, expired rows go too. It looks in all that is newer than the inputs, as of an instant
     * after which every write starts an expired row afresh. */
    lookup *newer;

    const atomic_uint *interruptions; /* If not NULL, STATUS_CANCELLED once it is above 0. */
} rewrite_job;

/* *out is NULL if no key is left. The new files are durable, names included. After a failure, some of them
 * may be left over. */
status lsm_rewrite(run **out, const rewrite_job *job, error_info *err);

/* The same from whole rows in key order, in place of the job's input layers. */
status lsm_rewrite_feed(run **out, const rewrite_job *job, rows_feed *rows, error_info *err);
