/* connectors/remote/endpoints.h: HTTP calls to the equal nodes of one service, over libcurl.
 *
 * A call goes to the next node in turn on a kept connection, and to the others if that one does not
 * answer, so every request must be safe to repeat unless it is pinned to a node. TLS is always verified, and
 * redirects are never followed. No message or description holds a secret.
 * Threads: endpoints are safe from any thread; a reply belongs to one.
 */
#pragma once
#include "store/base/buffer.h"
#include "store/base/clock.h"

typedef struct endpoints endpoints;
typedef struct endpoint endpoint;

/* Strings are copied, and all but the first three may be NULL. */
typedef struct endpoints_options {
    const char *kind;    /* For messages about the options, as in "index URL". */
    const char *service; /* For messages about calls, as in "the remote index at...". */
    const char *urls;    /* Between commas. One may hold USER:PASSWORD@, which then serves them all. */
    const char *user, *password;
    const char *ca_file; /* Certificates to trust instead of the system's. */
    bool negotiate;      /* SPNEGO, with the process's Kerberos ticket. */
} endpoints_options;

status endpoints_open(endpoints **out, const endpoints_options *options, error_info *err); /* No network I/O. */
void endpoints_close(endpoints *service);                                                  /* Accepts NULL. */

const char *endpoints_urls(const endpoints *service); /* Without credentials. */
bool endpoints_have_user(const endpoints *service);

/* Header lines, from a NULL-ended list, in the form that requests take. They live as long as the endpoints, and
 * are made before any call. NULL if memory ran out. */
const struct curl_slist *endpoints_headers(endpoints *service, const char *const *lines);

void endpoints_add_escaped(buffer *url, slice bytes); /* Percent-encoded. */

typedef struct endpoint_request {
    const char *method;
    const char *first_step; /* Of the path, which gets escaped; may be NULL. */
    const char *path;       /* The rest, from its slash, with any parameters; may be NULL. */
    const struct curl_slist *headers;
    slice body;
    endpoint *pinned;      /* If set, the request goes once, and to this node. */
    const deadline *limit; /* May be NULL. */
} endpoint_request;

enum {
    REPLY_OK = 200,
    REPLY_CREATED = 201,
    REPLY_NO_CONTENT = 204,
    REPLY_NOT_MODIFIED = 304,
    REPLY_BAD_REQUEST = 400,
    REPLY_UNAUTHORIZED = 401,
    REPLY_FORBIDDEN = 403,
    REPLY_NOT_FOUND = 404,
    REPLY_CONFLICT = 409,
    REPLY_TOO_LARGE = 413,
    REPLY_URL_TOO_LONG = 414,
    REPLY_TOO_MANY_REQUESTS = 429,
    REPLY_HEADERS_TOO_LARGE = 431,
    REPLY_SERVER_ERROR = 500,
    REPLY_BAD_GATEWAY = 502,
    REPLY_UNAVAILABLE = 503,
    REPLY_GATEWAY_TIMEOUT = 504,
};

/* A zeroed reply is empty, and each call replaces its contents. */
typedef struct endpoint_reply {
    long http_status;
    buffer body;
    buffer location; /* The header, of a 201. */
    endpoint *from;
    bool too_large; /* The call failed because the body was past the limit. */
} endpoint_reply;

void endpoint_reply_free(endpoint_reply *reply);

static inline bool endpoint_reply_is_unavailable(const endpoint_reply *reply)
{
    return reply->http_status >= REPLY_BAD_GATEWAY && reply->http_status <= REPLY_GATEWAY_TIMEOUT;
}

/* STATUS_OK for any answer, whatever its status; STATUS_UNAVAILABLE if no node gave one. */
status endpoints_send(endpoints *service, endpoint_reply *reply, const endpoint_request *request, error_info *err);
