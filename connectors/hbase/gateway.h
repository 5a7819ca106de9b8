/* connectors/hbase/gateway.h: calls to the REST gateways of one HBase.
 *
 * No failure here is STATUS_NOT_FOUND or STATUS_CORRUPT, which callers would take for an absent row or for damage.
 * Ownership: the tables of a process share one gateway, which outlives them.
 * Threads:   safe from any thread.
 */
#pragma once
#include "connectors/remote/endpoints.h"
#include "store/base/json.h"

typedef struct hbase_gateway hbase_gateway;

/* Strings are copied, and all but `urls` may be NULL. */
typedef struct gateway_options {
    const char *urls; /* Between commas. One may hold USER:PASSWORD@, which then serves them all. */
    const char *user, *password;
    const char *ca_file; /* Certificates to trust instead of the system's. */
    bool negotiate;      /* SPNEGO, with the process's Kerberos ticket. */
} gateway_options;

status gateway_open(hbase_gateway **out, const gateway_options *options, error_info *err); /* No network I/O. */
void gateway_close(hbase_gateway *gateway);                                                /* Accepts NULL. */

const char *gateway_urls(const hbase_gateway *gateway); /* Without credentials. */

/* Of a request's body, and of its reply's. Cells cost the gateway less as protocol buffers. */
typedef enum gateway_format { GATEWAY_JSON, GATEWAY_PROTOBUF } gateway_format;

typedef struct gateway_request {
    const char *method;
    const char *table; /* "table" or "namespace:table"; may be NULL. */
    const char *path;  /* The rest, from its slash, with any parameters; may be NULL. */
    slice body;
    gateway_format format;
    endpoint *pinned;      /* If set, the request goes once, and to this gateway. Any other must be safe to repeat. */
    const deadline *limit; /* May be NULL. */
} gateway_request;

/* STATUS_OK for any answer, whatever its status; STATUS_UNAVAILABLE if no gateway gave one, or else the limit's
 * failure. A 502, 503 or 504 is first tried again for a moment. */
status gateway_send(hbase_gateway *gateway, endpoint_reply *reply, const gateway_request *request, error_info *err);

/* The error for an answer that the caller did not expect: STATUS_TOO_LARGE, or else STATUS_UNAVAILABLE. */
status gateway_failure(const endpoint_reply *reply, const char *table, error_info *err);

/* The reply's body, which must be an object; the caller puts *out. */
status gateway_read_json(json_object **out, const endpoint_reply *reply, error_info *err);

/* Gets a JSON resource, such as "/schema"; the caller puts *out. A 404 is STATUS_OK, with *out NULL. */
status gateway_get_json(hbase_gateway *gateway, json_object **out, const char *table, const char *path,
                        error_info *err);

/* Whether any gateway has refused a scanner, as read-only ones do. */
atomic_bool *gateway_refuses_scanners(hbase_gateway *gateway);

/* The threads that fetch pages of scans, whose number caps the open scanners. */
struct crew *gateway_crew(hbase_gateway *gateway);
