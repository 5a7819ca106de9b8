/* connectors/hbase/journal.h: which keys of an HBase table have changed, and in what order.
 *
 * It is an LSM store in DIR/keys, to which each change is a delete: its change log keeps the key, and nothing else
 * stays. DIR/numbering, a sealed file, maps that store's sequence to the table's, which may jump:
 *
 *     id (16 bytes) | for each jump, oldest first: the store's seq at it (varint) | what is added from there (varint)
 *
 * Invariant: a key is durable here before its write is sent. The table's seq passes it only once HBase has
 *            answered, so that whoever follows the changes reads the row as written. A write that takes too long
 *            is passed all the same, and its keys are entered again when it ends. One that failed but lands later
 *            is found as another client's would be.
 * Threads:   safe from any thread.
 */
#pragma once
#include "store/lsm/lsm.h"

typedef struct journal journal;

typedef struct journal_options {
    env *env;
    lsm_shared *shared;
    const char *dir;
    const uint8_t *id; /* For a new journal; NULL for a random one. */
    int64_t ttl_ms;    /* The table's. With one, the clock of journal_keys does not go back even over a restart. */
} journal_options;

status journal_open(journal **out, const journal_options *options, error_info *err);
void journal_close(journal *j); /* Accepts NULL. */

const uint8_t *journal_id(const journal *j);

/* For all that takes or gives no sequence number. */
rows_store *journal_keys(const journal *j);

/* Writes that are on their way. It stays in place, and so do its keys, from `begin` to `end`. */
typedef struct journal_entry {
    const slice *keys; /* With none, it uses up one sequence number. */
    size_t count;
    uint64_t first_seq; /* Set by `begin`; the other keys have those that follow. */

    /* Private. */
    uint64_t before, last; /* In the store's sequence. */
    bool passed;
    struct journal_entry *next;
} journal_entry;

/* Only if it succeeds must `end` follow. That returns once journal_seq has reached the entry. */
status journal_begin(journal *j, journal_entry *entry, error_info *err);
status journal_end(journal *j, journal_entry *entry, error_info *err);

status journal_touch(journal *j, const slice *keys, size_t count, error_info *err); /* Both, with nothing between. */
status journal_raise(journal *j, uint64_t seq, error_info *err);

uint64_t journal_seq(journal *j);

/* Between the table's sequence and that of journal_keys. */
uint64_t journal_to_keys(journal *j, uint64_t seq);
uint64_t journal_from_keys(journal *j, uint64_t keys_seq);
