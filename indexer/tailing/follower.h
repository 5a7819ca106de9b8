/* indexer/tailing/follower.h: one generation being kept up with the store: the live one, or a rebuild's.
 *
 * Threads: one at a time.
 */
#pragma once
#include "indexer/tailing/failures.h"

typedef struct follower {
    const indexer_options *table; /* Its `schema` is not used. */
    failure_set *failures;
    index_generation *generation; /* Or NULL. */
    uint64_t applied_seq;         /* The index has taken every write up to here. */
    /* The next pass may repeat rows at a version that the index has seen, and would ignore. */
    bool resending;
} follower;

/* Whether the status says that a generation is gone, or too far behind to catch up. */
static inline bool generation_is_lost(status rc)
{
    return rc == STATUS_NOT_FOUND || rc == STATUS_CORRUPT;
}

/* Opens generation `number`, or the live one for 0, and loads its refused rows. One that cannot be
 * this store's counts as lost. */
status follower_open(index_generation **out, follower *f, uint64_t number, const deadline *limit, error_info *err);

/* The snapshot for the next pass. Take the schema after it: that one then knows every row's fields. */
status follower_snapshot(rows_snapshot **out, follower *f, const deadline *limit, error_info *err);

typedef struct follower_pass {
    rows_snapshot *snapshot;
    const schema *schema;
    rows_feed *extra; /* More rows to send, read at the snapshot; or NULL. */
    uint32_t threads;
    const deadline *limit;
    bool exact; /* The generation holds nothing newer than `applied_seq`, unless it is `resending`. */
} follower_pass;

/* Sends every row that changed up to the snapshot. */
status follower_apply(follower *f, const follower_pass *pass, error_info *err);

/* Makes the refused rows durable, and then all that is applied. */
status follower_commit(follower *f, const deadline *limit, error_info *err);

/* The rows of some stored keys, those that are gone too. It borrows both. The caller closes *out. */
status follower_feed_of_keys(rows_feed **out, rows_store *store, rows_snapshot *snapshot, const slice *keys,
                             size_t count, error_info *err);
