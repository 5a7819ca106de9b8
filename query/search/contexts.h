/* query/search/contexts.h: scrolls and points in time, which hold tables still between requests.
 *
 * A context pins a store snapshot, the index's view of it and one instant for expiry. It ends when
 * it is closed, or once nobody has used it for its keep-alive. search_run opens a scroll for
 * `?scroll=`, and reads a point in time for "pit". An unknown or expired id is STATUS_NOT_FOUND.
 *
 * Threads: any.
 */
#pragma once
#include "query/search/request.h"

enum { SEARCH_CONTEXTS_MAX = 500, SEARCH_KEEP_ALIVE_MS_MAX = 24 * 60 * 60 * 1000 };

status search_contexts_open(search_contexts **out, error_info *err);
/* Ends them all, so call it before closing tables. No request may be running. Accepts NULL. */
void search_contexts_close(search_contexts *contexts);

/* Ends those that hold the table with this `owner`, as when it is dropped. */
void search_contexts_forget(search_contexts *contexts, const void *owner);

/* The next page of a scroll. "scroll_id" and "scroll" are in the body or the parameters; the
 * request has no tables. */
status search_scroll(buffer *out, const search_request *request, error_info *err);

typedef enum search_context_kind { SEARCH_SCROLL, SEARCH_POINT_IN_TIME } search_context_kind;

/* Opens a point in time on the request's tables for its `keep_alive` parameter, and appends the id,
 * which is plain ASCII. With `tiebreak`, as in Elasticsearch but not OpenSearch, each sorted search
 * of it gets `_shard_doc` as a last sort key. */
status search_point_in_time(buffer *id, const search_request *request, bool tiebreak, error_info *err);

/* Ends the context with this id, or all of the kind for "_all", and says how many there were. */
size_t search_contexts_end(search_contexts *contexts, search_context_kind kind, slice id);
