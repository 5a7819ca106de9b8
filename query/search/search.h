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
#include "query/search/request.h"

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
