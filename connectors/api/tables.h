/* connectors/api/tables.h: the tables that a request names.
 *
 * An expression is a list such as "events,logs-*,-logs-old"; NULL, "" and "_all" are every table.
 * Ownership: all that these return, open tables included, lasts as long as call->memory.
 */
#pragma once
#include "connectors/api/route.h"
#include "query/engine/engine.h"

/* The parameters of a route whose {table} is an expression. */
#define API_TABLES_PARAMETERS "ignore_unavailable allow_no_indices expand_wildcards ignore_throttled"

/* Those that only say how long to wait for a cluster, which one process never does. */
#define API_CLUSTER_PARAMETERS "timeout master_timeout cluster_manager_timeout wait_for_active_shards local"

#define API_ONE_SHARD "{\"total\":1,\"successful\":1,\"failed\":0}"
#define API_ACKNOWLEDGED "{\"acknowledged\":true}"

typedef struct api_tables {
    const char **names; /* Sorted, each once. */
    table **items;      /* Set by api_open_tables. */
    size_t count;
} api_tables;

/* With `create`, a missing table is made, as by a first write. */
status api_open_table(table **out, api_call *call, const char *name, bool create, error_info *err);

/* The tables that exist and fit the expression, given the call's API_TABLES_PARAMETERS. */
status api_name_tables(api_tables *out, api_call *call, const char *expression, error_info *err);
status api_open_tables(api_tables *out, api_call *call, const char *expression, error_info *err);

/* The table's current schema. */
status api_schema(const schema **out, api_call *call, table *t, error_info *err);

/* The live rows in each of the table's buckets, and their sum. It reads every key, which in HBase can take hours or
 * fail: unless `insist`, it then gives up after a moment. */
typedef struct api_row_counts {
    uint64_t *buckets; /* NULL if it gave up. */
    size_t bucket_count;
    uint64_t rows;
} api_row_counts;

status api_count_rows(api_row_counts *out, api_call *call, table *t, bool insist, error_info *err);
