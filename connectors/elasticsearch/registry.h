/* connectors/elasticsearch/registry.h: the tables that processes share, as the cluster records them.
 *
 * The index PREFIX_tables, whose name no table can have, holds a document for each, under the table's name:
 *
 *     {"format": 1, "store": HEX, "schema": TEXT, "seq": N, "long_keywords": BOOL,
 *      "folder": N, "process": N, "host": TEXT, "released": BOOL,
 *      "generation": N, "epoch": N, "polled_ms": N, "verified_ms": N, "failed_rows": N}
 *
 * Every write is conditional on the revision that its writer last saw.
 * Ownership: a registry borrows the cluster and the options.
 * Threads:   safe from any thread.
 */
#pragma once
#include "connectors/elasticsearch/options.h"
#include "indexer/lease.h"

typedef struct remote_registry remote_registry;

/* A zeroed one stands for no record. */
typedef struct record_revision {
    int64_t seq_no, primary_term;
} record_revision;

typedef struct table_record {
    const char *table;
    record_revision revision;
    uint8_t store_id[ROWS_ID_BYTES]; /* As this data folder knows it. */
    slice schema;                    /* As schema_save writes it. */
    uint64_t seq;                    /* Of the holder's store. */
    bool has_long_keywords;

    uint64_t folder, process; /* The holder's. */
    const char *host;
    bool released;
    index_progress progress;
} table_record;

status registry_open(remote_registry **out, remote_cluster *cluster, const remote_options *options, error_info *err);
void registry_close(remote_registry *registry); /* Accepts NULL. */

/* Records live in `memory`. A table that has none is STATUS_NOT_FOUND. */
status registry_read(table_record *out, arena *memory, remote_registry *registry, const char *table,
                     const deadline *limit, error_info *err);
status registry_list(table_record **out, size_t *count, arena *memory, remote_registry *registry, const deadline *limit,
                     error_info *err);
/* What the last listing gave, with no I/O; and when, on clock_elapsed_ms, it first gave that revision. */
bool registry_recall(table_record *out, int64_t *since_ms, arena *memory, remote_registry *registry, const char *table);

/* Each is STATUS_CONFLICT unless the cluster has record->revision. A write then sets the new one. Listings show it
 * within a second, or at once if it is `urgent`. */
status registry_write(remote_registry *registry, table_record *record, bool urgent, const deadline *limit,
                      error_info *err);
status registry_remove(remote_registry *registry, const table_record *record, const deadline *limit, error_info *err);

static inline bool revision_equal(record_revision a, record_revision b)
{
    return a.seq_no == b.seq_no && a.primary_term == b.primary_term;
}
