/* connectors/api/api.h: every route, with no transport. The HTTP server, the command line and the
 * tests all hand in a method, a target and a body, and get back a status and a body.
 *
 * Ownership: an api borrows its engine, so close it first. A request is borrowed for the call.
 * Threads:   any number of requests may run at once.
 */
#pragma once
#include "connectors/api/budget.h"
#include "store/base/buffer.h"
#include "store/base/clock.h"

typedef struct api api;
struct engine;
struct monitor;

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

status api_open(api **out, struct engine *eng, error_info *err);
void api_close(api *routes); /* Accepts NULL. */

struct monitor *api_monitor(const api *routes); /* Lives as long as the api. */

/* Whether the request is for a route that needs no API key. */
bool api_is_public(const api_request *request);

/* A request that fails is a reply like any other, with Elasticsearch's error body. This call itself
 * fails only if the body is cut short: something went wrong after part of it was drained. */
status api_handle(api *routes, api_reply *reply, const api_request *request, error_info *err);

/* For event threads. Answers a request that neither waits nor runs long, such as a get, and
 * never drains. For any other it does nothing and returns false. */
bool api_handle_quick(api *routes, api_reply *reply, const api_request *request);

/* Makes `reply` the error reply for `failure`, as a route's would be. An `http_status` of 0 means
 * the usual one for the failure's code. */
void api_reply_error(api_reply *reply, int http_status, const error_info *failure);

/* Appends one path segment or parameter value of a target, percent-encoded. */
void api_target_add(buffer *target, slice text);
