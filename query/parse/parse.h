/* query/parse/parse.h: Elasticsearch's query DSL, and its query strings, to a query tree.
 *
 * Bad input, and any query or option that is not supported, is STATUS_INVALID with
 * Elasticsearch's error type and a message that names it.
 *
 * Ownership: the tree lives in `memory`, and borrows the schema and the JSON or text.
 * Threads:   any, each with its own arena.
 */
#pragma once
#include "indexer/analysis/analyzer.h"
#include "query/tree.h"

typedef struct query_context {
    arena *memory;
    const schema *schema;
    const analyzer_set *analyzers; /* The schema's. If NULL, a set is made in `memory`. */
    int64_t now_ms;                /* What `now` means in date math. */
} query_context;

/* `dsl` is the value of a request's "query". NULL matches everything. */
status query_parse(const query **out, const query_context *context, json_object *dsl, error_info *err);

/* Makes `analyzers` if it is NULL and the schema defines any. The parsers do this for themselves. */
status query_context_complete(query_context *context, error_info *err);
