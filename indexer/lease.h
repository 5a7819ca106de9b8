/* indexer/lease.h: the right to index a table that several processes can reach, and what its holder tells the others.
 *
 * Invariant: a lease that has passed to another process never comes back to this one.
 * Ownership: it belongs to the index writer, which renews it and heeds it by itself.
 * Threads:   safe from any thread.
 */
#pragma once
#include "store/schema/schema.h"

typedef struct index_progress {
    uint64_t generation, epoch; /* Of the live generation; the first is 0 if there is none. */
    int64_t polled_ms;          /* It has the puts that other clients made up to this time... */
    int64_t verified_ms;        /* ...and every change that they made up to this one. */
    uint64_t failed_rows;
} index_progress;

typedef enum lease_role {
    LEASE_KEPT,      /* This data folder had it last, or nobody has had it. */
    LEASE_INHERITED, /* Another did, so the folder's own record of the index is out of date. */
    LEASE_READER,    /* This process only searches. */
} lease_role;

typedef struct index_lease index_lease;
struct index_lease {
    lease_role role;
    const schema *newer_schema; /* What other processes have made of the table's since this folder had it; or NULL. */

    /* These three do no I/O. `check` is STATUS_LOCKED once another process is known to hold it. */
    index_progress (*progress)(index_lease *lease); /* As its holder last reported it. */
    void (*report)(index_lease *lease, const index_progress *progress);
    status (*check)(index_lease *lease, error_info *err);

    /* Tells the others of a new schema: before it returns, unless the index is down. */
    void (*define)(index_lease *lease, const schema *s);
    /* For a drop: makes sure that it is still held, and then withdraws the table from the others. */
    status (*confirm)(index_lease *lease, error_info *err);
    status (*end)(index_lease *lease, error_info *err);
};
