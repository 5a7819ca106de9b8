/* query/search/request.h: what a search is asked, and of which tables.
 *
 * Ownership: a request and its tables are borrowed for the call that takes them.
 */
#pragma once
#include "query/parse/parse.h"
#include "query/search/report.h"
#include "query/searcher.h"

struct indexer;

/* What a search needs of an open table. */
typedef struct search_table {
    const char *name;
    const schema *schema;          /* Its current one. */
    const analyzer_set *analyzers; /* That schema's; if NULL, each search makes its own. */
    rows_store *store;
    struct indexer *indexer;
    searcher *searcher;
    /* A scroll or a point in time retains the schema, and has `owner` keep the name, the store, the
     * indexer and the searcher until it ends. Both functions may be NULL. */
    void *owner;
    void (*retain)(void *owner);
    void (*release)(void *owner);
} search_table;

/* The open scrolls and points in time of one process (query/search/contexts.h). */
typedef struct search_contexts search_contexts;

/* The URL parameters that each kind of request reads, between spaces. */
#define SEARCH_QUERY_PARAMETERS \
    "q df default_operator analyzer analyze_wildcard lenient plan consistency timeout preference request_cache"
#define SEARCH_COUNT_PARAMETERS SEARCH_QUERY_PARAMETERS " min_score"
#define SEARCH_PARAMETERS \
    SEARCH_QUERY_PARAMETERS \
    " from size sort cursor scroll track_total_hits track_scores rest_total_hits_as_int typed_keys version" \
    " seq_no_primary_term _source _source_includes _source_excludes stored_fields docvalue_fields search_type" \
    " allow_partial_search_results batched_reduce_size max_concurrent_shard_requests pre_filter_shard_size" \
    " ccs_minimize_roundtrips"

typedef struct search_request {
    const search_table *tables; /* None is an empty result, unless the body names a point in time. */
    size_t table_count;
    json_object *body;         /* May be NULL. Parameters that override its members are written into it. */
    json_object *parameters;   /* The URL's, as an object of strings; may be NULL. Others are ignored. */
    search_contexts *contexts; /* May be NULL if the request has no `scroll` or `pit`. */
    const deadline *limit;     /* May be NULL. */
    arena *memory;             /* For all that the search allocates. */
    search_report *report;     /* Is told how it was planned; may be NULL. */
    bool keys_only;            /* For search_rows: a hit's row need have no cells. */
} search_request;
