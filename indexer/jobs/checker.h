/* indexer/jobs/checker.h: compares the live generation with the store, a page at a time, and mends it in place.
 *
 * Each page is listed while holding the turn, just after the index was brought to a snapshot, and is compared with
 * that snapshot. So writes cannot cause a false alarm, and memory does not grow with the table. A shared store's
 * snapshots do not stand still, so there a difference counts only if the row is not among the changes since.
 *
 * Threads: that of its job.
 */
#pragma once
#include "indexer/jobs/job.h"

typedef struct suspect {
    difference kind;
    slice key;
} suspect;

typedef struct checker {
    job *job;
    indexer *ix;
    const schema *schema;
    bool mending;    /* Differences are put right... */
    bool confirming; /* ...or only counted as remaining, in the walk after a repair. */
    buffer after;    /* The unsalted key that the next page follows; empty for the first. */

    slice *keys; /* To send again. */
    size_t key_count;
    arena key_memory;

    /* The page. */
    index_entry *entries;
    size_t entry_count;
    rows_snapshot *snapshot;
    int64_t now_ms;
    suspect *suspects;
    size_t suspect_count, suspect_capacity;
    arena page_memory, suspect_memory;
} checker;

checker checker_open(job *j, bool mending);
void checker_close(checker *c);

/* Compares the next page, of all documents if `window` is NULL. STATUS_DONE once that was the last. */
status checker_compare_page(checker *c, const index_window *window, error_info *err);

status checker_mend(checker *c, slice key, error_info *err); /* Sends the row again, with others. */
status checker_send(checker *c, error_info *err);            /* Sends those that are still waiting. */

void checker_count_stray(void *c, slice name); /* An index_stray_visit. */
