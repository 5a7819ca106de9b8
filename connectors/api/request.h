/* connectors/api/request.h: a request and its reply, as the transports and the routes both see them.
 *
 * Ownership: a request borrows all that it points to.
 * Threads:   one at a time.
 */
#pragma once
#include "connectors/api/budget.h"
#include "store/base/buffer.h"
#include "store/base/clock.h"

/* Each includes those before it. Stored: never renumber. */
typedef enum api_access { API_READ = 0, API_WRITE = 1, API_ADMIN = 2 } api_access;

typedef struct api_request {
    const char *method; /* In capitals. */
    slice target;       /* As on the wire: "/events/_doc/a%2Fb?pretty". */
    slice body;         /* Not compressed. */
    deadline limit;
    bool restricted; /* To the routes that need no more than `access`. */
    api_access access;
    api_lease *lease; /* Grows with what the request needs; its owner shrinks it. NULL for no bound. */
} api_request;

/* Zero it, or set only `drain` and `context`, before first use. It can take one request after
 * another; at the end the caller frees `body`. */
typedef struct api_reply api_reply;
struct api_reply {
    int http_status;
    const char *content_type; /* Static. */
    const char *page_policy;  /* For a page, its Content-Security-Policy; static. Else NULL. */
    buffer body;              /* Empty for HEAD. With `drain`, only what was not yet drained. */

    /* If set, takes a long body piece by piece while the route runs, and may block. The status and
     * the content type are final by its first call. Any failure ends the request; STATUS_BUSY
     * from the first call means that it took nothing, and becomes the reply. */
    status (*drain)(api_reply *reply, slice piece, error_info *err);
    void *context;
};

/* Makes `reply` the error reply for `failure`, as a route's would be. An `http_status` of 0 means
 * the usual one for the failure's code. */
void api_reply_error(api_reply *reply, int http_status, const error_info *failure);
