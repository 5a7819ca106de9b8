/* indexer/indexer.h: keeps one table's index in step with its store.
 *
 * It pulls: a thread follows the store's changes and moves the durable checkpoint, and a search has
 * the rest applied on demand. An index that is missing, damaged, of another store or of an older
 * schema epoch is rebuilt unasked. Nothing here can fail a write. Others' changes to a shared store are found
 * by polling and by a background verify. Under a reader's lease it only tells how far another process is, and
 * nothing that would change the index may be asked of it.
 *
 * Ownership: it borrows the store and the writer, which close after it. It alone calls the store's
 *            `watch` and `forget_changes`.
 * Threads:   safe from any thread; no call may be under way at indexer_close.
 */
#pragma once
#include "indexer/writer.h"
#include "store/base/env.h"

typedef struct indexer indexer;

typedef struct indexer_options {
    env *env;
    const char *dir;  /* Its own folder, for its state and refused rows; made if absent. */
    const char *name; /* The table's, for messages. */
    rows_store *store;
    index_writer *writer;
    const schema *schema;

    /* Ends a reindex with a new mapping. Under the lock that orders changes of schema, and only if
     * the table's schema is still `base`: stores `next`, makes it the table's and passes it to
     * indexer_set_schema. Otherwise STATUS_CONFLICT. Called from the indexer's own thread. */
    status (*replace_schema)(void *context, const schema *base, const schema *next, error_info *err);
    void *context;
} indexer_options;

/* Never waits for a remote index, or for a rebuild. */
status indexer_open(indexer **out, const indexer_options *options, error_info *err);

/* Stops jobs, of which a rebuild resumes at the next open, and commits what is applied. Accepts NULL. */
void indexer_close(indexer *ix);

/* While the rows are being dropped from a shared store, failing to read them is nothing to log. */
void indexer_expect_drop(indexer *ix, bool expected);

/* For a table that is being dropped: as indexer_close, but removes the index too, if it can. */
status indexer_destroy(indexer *ix, error_info *err);

/* Call it before writing any row that needs the new schema. It does not block. */
void indexer_set_schema(indexer *ix, const schema *s);

/* Writers call these three in turn: before a request's writes, after each batch of them, and before replying.
 * For a bulk the last two may index it, or wait a second at most for an embedded index that is at work. */

enum { INDEXER_BULK_WRITES = 32 };

bool indexer_hold_writes(indexer *ix, size_t count); /* Whether they will be indexed before the reply. */
void indexer_notice_writes(indexer *ix, size_t count);
void indexer_acknowledge(indexer *ix, bool held);

/* The last write that a search which begins now has to see. It leaves out those that are held. */
uint64_t indexer_search_target(indexer *ix);
void indexer_note_seen(indexer *ix, uint64_t seq); /* A reader was shown this write, so later targets cover it. */
void indexer_expect_searches(indexer *ix);         /* Bulks are held for the next ten seconds. */

/* Returns once searches see every write up to `seq`, under the current schema's epoch; callers
 * share the work. With `seq` 0 it only waits until there is a whole index, as an eventual search
 * needs. STATUS_UNAVAILABLE gives the lag and the cause, at once if the index is down and else when
 * `limit`, which may be NULL, runs out. */
status indexer_catch_up(indexer *ix, uint64_t seq, const deadline *limit, error_info *err);

/* Comes before a search of the index, whose target is `seq`. Unless `eventual` it catches up, and on a shared store
 * also with what others wrote before the table opened. */
status indexer_prepare_search(indexer *ix, uint64_t seq, bool eventual, const deadline *limit, error_info *err);

/* Catches up with all writes so far and commits, as at the end of an import or for `_flush`. */
status indexer_sync(indexer *ix, const deadline *limit, error_info *err);
/* The same, and then has the index merge its segments, for `_forcemerge`. */
status indexer_compact(indexer *ix, const deadline *limit, error_info *err);

/* While paused, nothing reaches the live index, and a search that needs more waits. */
void indexer_pause(indexer *ix, bool paused);

typedef struct indexer_status {
    bool ready; /* There is a whole index of the current epoch. */
    bool rebuilding;
    bool paused;
    uint64_t generation;
    uint64_t visible_seq, checkpoint;
    uint64_t pending_rows; /* Writes that the index has yet to take. */
    double lag_seconds;    /* The age of the oldest of them. */
    uint64_t failed_rows;
    error_info trouble; /* Why the last attempt failed; its code is STATUS_OK if it did not. */
    bool only_reads;
    /* Of a shared store; see index_progress. Each is 0 for never. */
    int64_t polled_ms, verified_ms;
} indexer_status;

void indexer_get_status(indexer_status *out, indexer *ix);
void indexer_add_status(buffer *out, indexer *ix); /* Appends the `index` object of `_status`. */

/* Refused rows. A remote index lacks them; the embedded one lacks just the values that do not fit
 * the mapping. An entry goes once its row is indexed whole or deleted. */

uint64_t indexer_failed_rows(indexer *ix); /* Cheap enough for every search reply. */

typedef struct index_failure {
    slice key; /* As stored. */
    const char *reason;
} index_failure;

/* Up to `count_max` of them, in stored key order after `after`, which may be empty; all in `memory`. */
status indexer_list_failures(index_failure **out, size_t *count, arena *memory, indexer *ix, slice after,
                             size_t count_max, error_info *err);
/* Sends them all again, and returns when each is indexed or refused anew. */
status indexer_retry_failures(indexer *ix, const deadline *limit, error_info *err);

/* Jobs run on threads of their own, one rebuild and one check at a time: one more is STATUS_CONFLICT. */

typedef struct reindex_options {
    const char *mapping;      /* JSON text for schema_remap, or NULL. */
    uint64_t rows_per_second; /* 0: as fast as it goes. */
    uint32_t threads;         /* 0: what suits the index. */
    /* With either bound there is no new generation: the live one is repaired for that window. */
    bool has_since, has_until;
    int64_t since_ms, until_ms;
    const char *time_field; /* NULL for the key's date part. */
} reindex_options;

/* The date field of that name, or for NULL the key's first date part. */
status indexer_time_field(const schema_field **out, const schema *s, const char *name, error_info *err);

/* If a rebuild to the same mapping is under way or was interrupted, this goes on with that one. */
status indexer_reindex(uint64_t *job_id, indexer *ix, const reindex_options *options, error_info *err);
status indexer_verify(uint64_t *job_id, indexer *ix, bool repair, error_info *err);

/* The last few jobs are remembered until the table closes; any other id is STATUS_NOT_FOUND. */

/* STATUS_OK once the job has ended, however it did; otherwise what deadline_check says. */
status indexer_wait_job(indexer *ix, uint64_t job_id, const deadline *limit, error_info *err);
status indexer_cancel_job(indexer *ix, uint64_t job_id, error_info *err);           /* Returns when it has ended. */
status indexer_add_job(buffer *out, indexer *ix, uint64_t job_id, error_info *err); /* A JSON object. */
void indexer_add_jobs(buffer *out, indexer *ix); /* Appends the `jobs` array of `_status`. */
