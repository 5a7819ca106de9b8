/* connectors/http/service.h: a server's options, and the state that all its requests share.
 *
 * Threads: any, through the atomics. The rest is set before the first request.
 */
#pragma once
#include "connectors/api/api.h"
#include "connectors/http/keys.h"

#define HTTP_LISTEN_DEFAULT "127.0.0.1:9280"

/* A zeroed field takes its default. */
typedef struct http_options {
    const char *listen; /* HOST:PORT or [IPV6]:PORT; port 0 takes a free one. */
    keyring *keys;
    const char *certificate_file, *private_key_file; /* PEM, for TLS. */
    size_t body_bytes_max;                           /* Of one body, as sent and as unzipped: 100 MiB. */
    size_t held_bytes_max;    /* The memory of all requests in flight (connectors/api/budget.h): 384 MiB. */
    size_t heap_bytes_max;    /* Of the whole process: no bound. */
    unsigned connections_max; /* 4,096. */
    unsigned streams_max;     /* Long replies being sent at once, each of which holds a thread: 64. */
    unsigned idle_seconds;    /* After which a silent connection is closed: 120. */
} http_options;

typedef struct http_service {
    api *routes;
    http_options options; /* With the defaults filled in. Its strings have expired. */
    api_budget budget;
    atomic_uint streams;
    atomic_bool stopping;
    atomic_size_t unanswered; /* Tasks whose replies are not yet sent in full. */
} http_service;
