/* connectors/api/api.h: every route, with no transport. The HTTP server, the command line and the
 * tests all hand in a method, a target and a body, and get back a status and a body.
 *
 * Ownership: an api borrows its engine, so close it first. A request is borrowed for the call.
 * Threads:   any number of requests may run at once.
 */
#pragma once
#include "connectors/api/request.h"
#include "connectors/api/target.h"

typedef struct api api;
struct engine;
struct monitor;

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
