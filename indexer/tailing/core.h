/* indexer/tailing/core.h: what the indexer's threads share.
 *
 * The turn:  whoever works on the live generation holds the turn, with `lock` released: a search that
 *            catches up, the supervisor, a check or a swap. It is how passes are kept apart.
 * Locks, outermost first: the turn; `saving`; `lock`; the bell's. The store rings the bell, and
 *            nothing else, so `lock` may be held while calling the store.
 */
#pragma once
#include "indexer/tailing/follower.h"
#include "indexer/tailing/state.h"

enum { JOBS_KEPT = 12 };

/* Why the supervisor should wake. */
typedef enum bell_reason {
    BELL_WORK = 1,    /* Writes have piled up, or a job has ended. */
    BELL_FLUSHED = 2, /* The store has flushed or compacted. */
    BELL_PLEA = 4,    /* Someone is waiting, so a back-off should be cut short. */
} bell_reason;

typedef struct bell {
    pthread_mutex_t lock;
    pthread_cond_t rung;
    atomic_uint reasons;
    uint64_t pleas;
} bell;

/* Of a shared store; see supervisor/outside.h. */
typedef struct outside_changes {
    pthread_t threads[2];
    size_t thread_count;
    pthread_cond_t woken; /* With the indexer's lock, which guards the rest. */
    bool poll_wanted, drop_expected;
    uint64_t polls_begun, polls_ended, last_good_poll; /* They are numbered from 1. */
    uint64_t first_polled_seq, polled_seq;             /* The store's, after the first good poll and the last. */
    int64_t indexed_ms; /* The live generation has the puts that were made before this. */
    struct job *round;  /* Of the background verify; or NULL. */
    error_info poll_trouble, verify_trouble;
} outside_changes;

struct indexer {
    indexer_options table;
    arena memory;
    uint64_t opened_seq;
    atomic_bool closing;
    deadline until_closing;
    bell bell;
    pthread_t supervisor;
    pthread_mutex_t saving;
    pthread_rwlock_t keeping_open; /* Shared while using the live generation without the turn. */

    /* The turn's; but `live.generation` changes only with `lock` held too. */
    follower live;
    bool sweep_due; /* Generations may be left that nothing needs. */

    atomic_uint_fast64_t applied_seq; /* The live follower's, for any thread. */

    /* See admission.c. */
    atomic_uint held_writers;
    atomic_uint_fast64_t owed_seq;
    atomic_int_fast64_t searched_until_ms;

    pthread_mutex_t lock; /* Guards the rest. */
    pthread_cond_t changed;
    const schema *schema;
    indexer_state state;
    bool turn_taken, paused;
    uint32_t turn_seekers;
    bool attached; /* It is known whether there is a live generation. */
    uint64_t visible_seq;
    bool visible_whole; /* Searches see just the store as of `visible_seq`, and not only at least that. */
    uint32_t waiting_searches;
    uint64_t searches;
    error_info trouble;
    uint64_t failed_attempts;
    struct job *jobs[JOBS_KEPT]; /* Oldest first. */
    size_t job_count;
    uint64_t last_job_id;
    outside_changes outside;
};

void core_ring(indexer *ix, bell_reason reason);
/* Waits for any of these reasons, or until the time, and returns and clears those of them that are set. */
unsigned core_await_bell(indexer *ix, unsigned reasons, int64_t until_ms);
/* Sleeps after the nth failure in a row, for less if a search pleads or `limit` ends. */
void core_back_off(indexer *ix, uint32_t failures, const deadline *limit);

/* With `lock` held: waits a little for `changed`, and returns what deadline_check says. */
status core_wait(indexer *ix, const deadline *limit, error_info *err);

status core_take_turn(indexer *ix, const deadline *limit, error_info *err); /* Not while paused. */
void core_end_turn(indexer *ix);

const schema *core_schema(indexer *ix); /* The caller releases it. */

/* With `lock` held: whether there is a live generation of the schema's epoch. */
bool core_is_ready(const indexer *ix);
/* With `lock` held: whether it has published every write up to `seq`. */
bool core_shows(const indexer *ix, uint64_t seq);
uint64_t core_lag(const indexer *ix); /* The writes that it has yet to take. */

/* Records how an attempt on the index went, for `_status` and for waiting searches. */
void core_note_attempt(indexer *ix, status rc, const error_info *err);

/* Whether another process indexes the table. No thread then runs here, and no generation is open. */
bool core_only_reads(const indexer *ix);
/* With `lock` held: how far the index is, by this process's account or by the lease's; and telling the lease so. */
index_progress core_progress(const indexer *ix);
void core_report(indexer *ix);
void core_note_verified(indexer *ix, int64_t as_of_ms); /* The live generation has every change before then. */

/* Writes the state, and lets the store forget the changes that no generation needs. */
status core_save_state(indexer *ix, error_info *err);
