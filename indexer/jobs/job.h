/* indexer/jobs/job.h: long work on a thread of its own, and the record of it that `_status` shows.
 *
 * Ownership: the indexer keeps its last JOBS_KEPT jobs, and never lets go of one that is running.
 * Threads:   the indexer's lock guards all that is not atomic, but for what is set before the start.
 */
#pragma once
#include "indexer/tailing/core.h"
#include "store/scan/scan.h"

typedef enum job_kind { JOB_REBUILD, JOB_WINDOW, JOB_VERIFY } job_kind;
typedef enum job_state { JOB_RUNNING, JOB_DONE, JOB_FAILED, JOB_CANCELLED } job_state;
typedef enum difference { DIFFERENCE_MISSING, DIFFERENCE_STALE, DIFFERENCE_ORPHANED, DIFFERENCE_KINDS } difference;

enum { JOB_EXAMPLES_MAX = 100 };

typedef struct job job;
struct job {
    /* Set before the start. */
    job_kind kind;
    status (*run)(job *j, error_info *err);
    buffer mapping;
    uint32_t threads;
    bool repair;
    uint32_t time_field;
    int64_t since_ms, until_ms;

    indexer *indexer;
    uint64_t id;
    pthread_t thread;
    deadline limit; /* Passes when it is cancelled or the table closes; safe from any thread. */
    atomic_bool cancelled;
    atomic_bool requested; /* By a user, rather than by the indexer itself. */
    atomic_uint_fast64_t rows_per_second, rows_done, rows_total;

    job_state state;
    const char *phase;
    error_info error;
    int64_t started_ms, ended_ms;
    int64_t paced_since_ms;    /* Its rate is measured from here... */
    uint64_t paced_since_rows; /* ...when this many were done. */
    int64_t due_ns;            /* When the throttle lets the next row go; its own thread's. */
    uint64_t resumed_rows, failed_rows;

    uint64_t differences[DIFFERENCE_KINDS];
    buffer examples[DIFFERENCE_KINDS]; /* Ids as JSON strings, between commas. */
    uint64_t repaired, remaining;
};

job *job_create(job_kind kind, status (*run)(job *j, error_info *err)); /* NULL if memory ran out. */

/* These are called with the indexer's lock held. */
status job_start(indexer *ix, job *j, error_info *err); /* Takes over the job, also on failure. */
job *job_running(const indexer *ix, bool rebuild);      /* The rebuild, or else the check; or NULL. */
job *job_find(const indexer *ix, uint64_t id);          /* Or NULL. */
status job_get(job **out, const indexer *ix, uint64_t id, error_info *err);
void job_cancel(job *j);

void job_free(job *j);        /* One that was never started. */
void jobs_close(indexer *ix); /* Once `closing` is set: waits for them all, and frees them. */

/* For the job's own thread. */
void job_set_phase(job *j, const char *phase);
status job_count_rows(job *j, error_info *err);          /* Sets `rows_total` from the store. */
void job_start_clock(job *j, uint64_t rows_done);        /* For its rate and its pace. */
status job_pace(job *j, uint64_t rows, error_info *err); /* Counts these rows, and waits if they came too fast. */

/* Scans every bucket, setting the options' lanes and limit. The scan closes with `memory`. */
status job_scan(scan **out, arena *memory, job *j, const schema *s, scan_options options, error_info *err);

/* A shared store can have keys that lie in no bucket, which no such scan meets. This notes them as changed, unless
 * they are listed already, so that each generation refuses them. */
status job_touch_outsiders(job *j, const schema *s, failure_set *listed, error_info *err);
