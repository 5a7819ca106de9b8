/* store/schema/schema_data.h: what a schema holds. schema.h makes, changes and searches one.
 *
 * Threads: immutable.
 */
#pragma once
#include "store/schema/key.h"
#include "store/schema/schema_hbase.h"

enum { SCHEMA_FIELDS_DEFAULT = 1000, SCHEMA_FIELDS_MAX = 10000, SCHEMA_DEPTH_MAX = 20, SCHEMA_NAME_BYTES_MAX = 4096 };

#define SCHEMA_DEFAULT_FAMILY "d"

typedef struct schema {
    const schema_field *const *fields; /* By number; objects and multi-fields too. */
    uint32_t field_count;
    const schema_field *root; /* The nameless object whose children are the top-level fields. */
    key_design key;
    /* For the store, which borrows it: keep the schema that a store was opened with until it closes. */
    rows_settings rows;
    schema_hbase hbase;

    uint64_t version; /* Rises with every change, from 1. */
    uint64_t epoch;   /* Rises when rows that are already indexed must be indexed anew, from 1. */

    const char *analysis; /* `settings.analysis` as JSON text, or NULL. */
    int32_t shards;       /* For a remote index; -1 if not set. */
    int32_t replicas;
    uint32_t max_result_window;
} schema;
