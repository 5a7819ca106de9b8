/* connectors/elasticsearch/remote.h: a table's index, kept in an Elasticsearch or OpenSearch cluster.
 *
 *     PREFIX TABLE                            the read alias: the live generation, less its tombstones
 *     PREFIX TABLE-STORE-live                 the alias that says which generation is live
 *     PREFIX TABLE-STORE-NUMBER-NONCE         a generation; its `_meta` holds its stamp
 *     PREFIX TABLE-STORE-NUMBER-NONCE-write   its own alias, through which alone its writer writes and searches it
 *
 * An index is ours only if both its name and its `_meta` say so, and no other is ever changed. No
 * name is used twice, so a late request can reach only the generation that it was meant for.
 *
 * Ownership: the writer borrows the cluster, the options, the registry and the store.
 *            Close the searcher before the writer.
 */
#pragma once
#include "connectors/elasticsearch/registry.h"
#include "indexer/writer.h"
#include "query/searcher.h"

typedef struct remote_table {
    const char *name;
    const char *dir; /* Under the data folder; it lasts as long as the table does. */
    const schema *schema;
    rows_store *store;
    remote_registry *registry; /* Needed if the store is shared. */
} remote_table;

/* Neither does any network I/O, but to take the lease of a shared table (lease.h). */
status remote_writer_open(index_writer **out, remote_cluster *cluster, const remote_options *options,
                          const remote_table *table, error_info *err);
status remote_searcher_open(searcher **out, index_writer *writer, error_info *err);
