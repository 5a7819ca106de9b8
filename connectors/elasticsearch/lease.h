/* connectors/elasticsearch/lease.h: which process indexes a shared table. The lease is the table's record in the
 * registry, which its holder writes again every two seconds.
 *
 * Taking over: a record that is released, or of this very data folder, is taken at once. Any other is taken
 *              if it stays as it is for ten seconds (takeover.h).
 * Fencing:     a holder sends documents only within eight seconds of a renewal, and at versions below the recorded
 *              sequence plus LEASE_SEQ_GAP. Its successor starts above that, so the cluster refuses a late document
 *              that would replace a newer one. All else that changes an index comes right after a renewal.
 * Ownership:   a lease borrows the registry and the store.
 * Threads:     safe from any thread.
 */
#pragma once
#include "connectors/elasticsearch/registry.h"

typedef struct remote_lease remote_lease;

/* Takes the lease, or with options->read_only just follows it. STATUS_LOCKED if another process holds it. While the
 * cluster is out of reach this succeeds, and the lease is taken later if it is then still this folder's. */
status lease_open(remote_lease **out, remote_registry *registry, const remote_options *options, const char *table,
                  const schema *s, rows_store *store, error_info *err);
void lease_close(remote_lease *lease); /* Releases it. Accepts NULL. */

/* All of these accept NULL, for a table that is not shared. */

index_lease *lease_shown(remote_lease *lease);
/* Succeeds if documents may be sent. With `afresh`, only on the strength of a new renewal. */
status lease_hold(remote_lease *lease, bool afresh, const deadline *limit, error_info *err);

/* Readers cannot see for themselves whether the index has left out any keyword for its length. */
void lease_report_long_keywords(remote_lease *lease, bool has_any);
bool lease_has_long_keywords(remote_lease *lease);
