/* connectors/http/server.h: the routes over HTTP/1.1, with or without TLS.
 *
 * Access:    with keys, every route but the public ones needs one. Without, it listens on loopback
 *            only, and since any web page can make a browser call loopback, it refuses any other
 *            Host. Either way it refuses requests from another origin.
 * Ownership: a server borrows its api and its keyring, so stop it first.
 * Threads:   its own, on which a request that waits or runs long holds up no other (see loops.h).
 *            They inherit the caller's signal mask, so block SIGTERM before starting.
 */
#pragma once
#include "connectors/http/service.h"

typedef struct http_server http_server;

/* It is accepting connections when this returns. */
status http_server_start(http_server **out, api *routes, const http_options *options, error_info *err);

/* Such as "http://127.0.0.1:9280", with the port that it got. Lives as long as the server. */
const char *http_server_url(const http_server *server);

/* Refuses new work, cancels searches and streams, lets writes in flight finish and answer, and frees
 * the server. Accepts NULL. */
void http_server_stop(http_server *server);
