/* query/search/search.h: a search request, from its JSON to its reply, over one table or several.
 *
 * A search parses its request against each table's schema, plans it, waits until the index has
 * every write that was acknowledged before it began (if it needs the index at all), runs it on the
 * store or the index, and fills the hits from the store.
 *
 * Ownership: a request and its tables are borrowed for the call. Each function appends a whole JSON
 *            reply to `out`, and on failure may leave a part of one.
 * Threads:   any.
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

status search_run(buffer *out, const search_request *request, error_info *err);   /* _search */
status search_count(buffer *out, const search_request *request, error_info *err); /* _count */
/* _plan: how one table would answer a search, without running it. */
status search_explain(buffer *out, const search_request *request, error_info *err);

/* A search's page as rows. It all lives in the request's arena. */
typedef struct search_page {
    const search_hit *hits; /* Each has its `row`. */
    size_t hit_count;
    uint64_t total;
    bool total_is_exact;
    bool from_store;    /* The plan's source. */
    const char *cursor; /* NULL on the last page. */
} search_page;

status search_rows(search_page *out, const search_request *request, error_info *err);

/* Takes some hits, each with its `row`; they expire when it returns. STATUS_DONE ends the walk
 * early, and any other status but STATUS_OK fails it. */
typedef status search_visit(void *context, const search_hit *hits, size_t count, error_info *err);

/* Visits every match of the request's query, in key order, at one snapshot and in constant memory.
 * Of the body only "query" is read. The visitor may write to the tables. */
status search_walk(const search_request *request, search_visit *visit, void *context, error_info *err);
