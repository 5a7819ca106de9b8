/* indexer/jobs/verify.h: jobs that compare the live generation with the store, and mend it in place. */
#pragma once
#include "indexer/jobs/job.h"

status verify_run(job *j, error_info *err);

/* One round of a shared store's background verify, on the caller's thread: a repair at the schema's pace, which is no
 * listed job, and which goes on where it was after a failure or a restart. */
status verify_run_round(indexer *ix, error_info *err);

/* Sends every row of the job's time window again, and removes the window's documents that have no row. */
status verify_run_window(job *j, error_info *err);
