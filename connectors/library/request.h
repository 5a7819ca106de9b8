/* connectors/library/request.h: a caller's range or query as the request that a route would get, so that both ways
 * in are checked and answered by the same code.
 *
 * Ownership: the caller frees the request, after a failure too.
 */
#pragma once
#include "connectors/library/handles.h"

/* The body of a `_scan`. `scratch` is overwritten. */
status library_describe_range(json_object **out, const rowbridge_range *range, const rowbridge_table *t,
                              buffer *scratch, error_info *err);

/* The body and parameters of a `_search`. */
status library_describe_query(search_request *out, const rowbridge_query *q, error_info *err);
void library_free_query(search_request *request);
