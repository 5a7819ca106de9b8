/* connectors/api/route.h: what a route's handler is written against.
 *
 * Each file of handlers exports one table of routes, and the router tries them all. Before a handler
 * runs, the router has decoded the target, refused parameters and bodies that the route does not
 * take, and opened its table. Afterwards it turns a failure into Elasticsearch's error body, applies
 * `pretty` and `filter_path`, and drops the body of a HEAD (every GET route also answers HEAD).
 *
 *     static status flush(api_call *call, error_info *err)
 *     {
 *         buffer_add_string(call->out, "{\"acknowledged\":true}");
 *         return table_flush(call->table, err);
 *     }
 *
 *     const api_route api_flush_routes[] = {
 *         {API_POST, "/{table}/_flush", API_ADMIN, API_OPEN_TABLE, "wait_if_ongoing force", flush},
 *         {0},
 *     };
 */
#pragma once
#include "connectors/api/request.h"
#include "store/base/json.h"

struct search_report;
struct table;

typedef enum api_method { API_GET = 1, API_HEAD = 2, API_POST = 4, API_PUT = 8, API_DELETE = 16 } api_method;

typedef enum api_route_flag {
    API_BODY = 1,       /* It may have a body. */
    API_OPEN_TABLE = 2, /* {table} names one table, which must exist; the router sets call->table. */
    API_QUICK = 4,      /* It neither waits nor runs long, so an event thread may run it. */
    API_OWN_LEASE = 8,  /* It leases memory for the trees that it makes of its body; else the router does. */
    /* Overload must not drop its answer: a retry would get another, or it is how overload is seen. */
    API_ESSENTIAL = 16,
    API_PUBLIC = 32,    /* It needs no API key, so its answer must not depend on what is stored. */
    API_STOPPABLE = 64, /* A write that may stop half way, and so is measured as it runs, as reads are. */
} api_route_flag;

enum {
    HTTP_OK = 200,
    HTTP_CREATED = 201,
    HTTP_ACCEPTED = 202,
    HTTP_BAD_REQUEST = 400,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_METHOD_NOT_ALLOWED = 405,
    HTTP_REQUEST_TIMEOUT = 408,
    HTTP_CONFLICT = 409,
    HTTP_TOO_LARGE = 413,
    HTTP_TOO_MANY_REQUESTS = 429,
    HTTP_INTERNAL_ERROR = 500,
    HTTP_UNAVAILABLE = 503,
};

enum { API_PARAMETERS_MAX = 48 };

typedef struct api_parameter {
    const char *name;
    const char *value; /* Decoded; "" for `?name`. */
} api_parameter;

typedef struct api_call {
    struct engine *engine;
    struct monitor *monitor;
    struct api_upload_slot *uploads;
    api_method method;
    const char *table_name; /* {table}, decoded; NULL if the route's path has none. */
    struct table *table;    /* With API_OPEN_TABLE; the router releases it. */
    slice id;               /* The path's other {placeholder}, decoded; a NUL follows it. */
    api_parameter parameters[API_PARAMETERS_MAX];
    size_t parameter_count;
    slice body;
    const deadline *limit; /* It also passes if the call outgrows its lease. */
    struct api_meter *meter;
    api_lease *lease;             /* May be NULL. */
    arena *memory;                /* Lasts until the handler's reply is complete. */
    struct search_report *search; /* For its searches to say how they were planned. */

    api_reply *reply; /* Its http_status starts as 200, and its content_type as JSON. */
    buffer *out;      /* The reply's body. The router checks it for a failed allocation. */
    bool drained;     /* Part of the body has left. */
} api_call;

typedef struct api_route {
    unsigned methods; /* Of api_method; 0 ends a table. */
    /* Literal segments, {table} and at most one other {placeholder}. {table} never matches a segment
     * that starts with `_`, except `_all`. */
    const char *path;
    api_access access;
    unsigned flags; /* Of api_route_flag. */
    /* The URL parameters that it takes, between spaces, besides those that all routes do: pretty,
     * filter_path, human and error_trace. */
    const char *parameters;
    /* On failure, what it wrote to call->out is dropped. */
    status (*handle)(api_call *call, error_info *err);
} api_route;

extern const api_route api_document_routes[];
extern const api_route api_get_routes[];
extern const api_route api_bulk_routes[];
extern const api_route api_search_routes[];
extern const api_route api_context_routes[];
extern const api_route api_delete_by_query_routes[];
extern const api_route api_admin_routes[];
extern const api_route api_field_caps_routes[];
extern const api_route api_health_routes[];
extern const api_route api_cat_routes[];
extern const api_route api_monitoring_routes[];
extern const api_route api_row_routes[];
extern const api_route api_scan_routes[];
extern const api_route api_export_routes[];
extern const api_route api_job_routes[];
extern const api_route api_failure_routes[];
extern const api_route api_touch_routes[];
extern const api_route api_import_routes[];
extern const api_route api_backup_routes[];
extern const api_route api_console_routes[];

/* A URL parameter, or NULL. */
const char *api_param(const api_call *call, const char *name);

/* Adds a parameter, or replaces the one of that name. The call borrows both strings. */
status api_call_set(api_call *call, api_parameter parameter, error_info *err);

/* An absent parameter leaves *out alone, so set the default first. A bare `?name` is true. */
status api_param_bool(bool *out, const api_call *call, const char *name, error_info *err);
status api_param_int(int64_t *out, const api_call *call, const char *name, int64_t least, int64_t most,
                     error_info *err);
status api_param_duration(int64_t *ms, const api_call *call, const char *name, error_info *err);
/* The position of the value in `choices`, a NULL-ended list. */
status api_param_choice(int *out, const api_call *call, const char *name, const char *const *choices, error_info *err);

/* The body as a JSON object that lives in call->memory; no body is an empty object. */
status api_body_object(json_object **out, api_call *call, error_info *err);
/* Any text that must be a JSON object, such as one line of a body. */
status api_read_object(json_object **out, arena *memory, slice text, error_info *err);

/* For long replies: call it after each item. Once enough has gathered in call->out it passes that to
 * the transport, waiting for a slow client, so memory stays constant. The last byte always stays, so
 * json_add_comma and json_add_key go on working. Set the reply's status and content type first.
 * Fails if the client left. With `pretty` or `filter_path` a JSON reply is held whole instead. */
status api_stream(api_call *call, error_info *err);

int api_http_status(const error_info *failure);
bool api_is_missing_table(const error_info *failure);

/* Appends {"type": ..., "reason": ...}, as the items of a bulk reply hold it. */
void api_add_cause(buffer *out, const error_info *failure);
/* Appends the members "error" and "status" of an error reply. */
void api_put_error(buffer *out, int http_status, const error_info *failure);

#define API_VALIDATION_ERROR "action_request_validation_exception"

#define API_TYPE_JSON "application/json"
#define API_TYPE_NDJSON "application/x-ndjson"
#define API_TYPE_TEXT "text/plain; charset=UTF-8"
