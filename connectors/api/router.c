#include "connectors/api/router.h"
#include "connectors/api/target.h"

enum { SEGMENTS_MAX = 4 };

static const api_route *const route_tables[] = {
    api_get_routes,
    api_search_routes,
    api_document_routes,
    api_bulk_routes,
    api_row_routes,
    api_scan_routes,
    api_context_routes,
    api_export_routes,
    api_import_routes,
    api_backup_routes,
    api_delete_by_query_routes,
    api_admin_routes,
    api_field_caps_routes,
    api_health_routes,
    api_job_routes,
    api_failure_routes,
    api_touch_routes,
    api_cat_routes,
    api_monitoring_routes,
    api_console_routes,
};

static const char common_parameters[] = "pretty filter_path human error_trace";

/* In the order of api_method's bits. */
static const char *const method_names[] = {"GET", "HEAD", "POST", "PUT", "DELETE"};

typedef struct request_path {
    slice segments[SEGMENTS_MAX]; /* Decoded. */
    size_t count;
} request_path;

static status as_string(const char **out, slice decoded, error_info *err)
{
    *out = (const char *)decoded.data;
    if (strlen(*out) != decoded.size)
        return error_set(err, STATUS_INVALID, "a table name or a parameter may not hold a zero byte: [%.200s]", *out);
    return STATUS_OK;
}

/* ---- Paths ---- */

/* Splits before it decodes, so an id may hold %2F. A trailing slash is ignored. */
static status split_path(request_path *out, arena *memory, slice text, error_info *err)
{
    out->count = 0;
    if (!slice_starts_with(text, SLICE_LITERAL("/")))
        return STATUS_NOT_FOUND;
    for (slice rest = slice_drop(text, 1); rest.size != 0;) {
        slice segment;
        slice_cut(&segment, &rest, '/');
        if (segment.size == 0 || out->count == SEGMENTS_MAX)
            return STATUS_NOT_FOUND;
        const status rc = api_target_decode(&out->segments[out->count++], memory, segment, '+', err);
        if (rc != STATUS_OK)
            return rc;
    }
    return STATUS_OK;
}

static bool path_matches(slice *table, slice *id, const char *pattern, const request_path *path)
{
    *table = *id = SLICE_EMPTY;
    pattern += pattern[1] == '\0'; /* "/" has no segment. */
    for (size_t i = 0; i < path->count; i++) {
        if (*pattern++ != '/')
            return false;
        const slice segment = path->segments[i];
        const slice expected = slice_of(pattern, (size_t)(strchrnul(pattern, '/') - pattern));
        if (slice_is(expected, "{table}")) {
            if (segment.data[0] == '_' && !slice_is(segment, "_all"))
                return false;
            *table = segment;
        } else if (*pattern == '{') {
            *id = segment;
        } else if (!slice_equal(expected, segment)) {
            return false;
        }
        pattern += expected.size;
    }
    return *pattern == '\0';
}

static api_method parse_method(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(method_names); i++) {
        if (strcmp(name, method_names[i]) == 0)
            return (api_method)(1U << i);
    }
    return 0;
}

const char *api_method_name(api_method method)
{
    return method_names[__builtin_ctz(method)];
}

/* Without a match, *allowed has the methods that the path does have routes for. */
static const api_route *match(unsigned *allowed, slice *table, api_call *call, const request_path *path)
{
    for (size_t i = 0; i < COUNT_OF(route_tables); i++) {
        for (const api_route *route = route_tables[i]; route->methods != 0; route++) {
            if (!path_matches(table, &call->id, route->path, path))
                continue;
            const unsigned methods = route->methods | (route->methods & API_GET ? API_HEAD : 0);
            if (methods & call->method)
                return route;
            *allowed |= methods;
        }
    }
    return NULL;
}

/* For these two, Elasticsearch's `error` is a plain string. */
static void reply_no_route(api_reply *reply, const api_request *request, unsigned allowed)
{
    buffer reason = {0};
    buffer_printf(&reason, "%s for uri [%.*s] and method [%s]", allowed ? "Incorrect HTTP method" : "no handler found",
                  SLICE_ARGS(request->target), request->method);
    const char *separator = ", allowed: [";
    for (size_t i = 0; i < COUNT_OF(method_names); i++) {
        if (allowed & 1U << i) {
            buffer_printf(&reason, "%s%s", separator, method_names[i]);
            separator = ", ";
        }
    }
    buffer_add_string(&reason, allowed ? "]" : "");

    reply->http_status = allowed ? HTTP_METHOD_NOT_ALLOWED : HTTP_BAD_REQUEST;
    buffer_add_u8(&reply->body, '{');
    json_put_slice(&reply->body, "error", buffer_slice(&reason));
    json_put_int(&reply->body, "status", reply->http_status);
    buffer_add_u8(&reply->body, '}');
    buffer_free(&reason);
}

const api_route *api_route_find(api_call *call, const api_request *request)
{
    slice text;
    slice query = request->target;
    slice_cut(&text, &query, '?');
    call->method = parse_method(request->method);

    error_info err;
    request_path path;
    slice table = SLICE_EMPTY;
    unsigned allowed = 0;
    status rc = split_path(&path, call->memory, text, &err);
    const api_route *route = rc == STATUS_OK ? match(&allowed, &table, call, &path) : NULL;
    if (route != NULL && table.size != 0)
        rc = as_string(&call->table_name, table, &err);

    if (rc != STATUS_OK && rc != STATUS_NOT_FOUND) {
        api_reply_error(call->reply, 0, &err);
        return NULL;
    }
    if (route == NULL)
        reply_no_route(call->reply, request, allowed);
    return route;
}

/* ---- Parameters ---- */

static bool is_listed(const char *list, const char *name)
{
    for (slice rest = list ? slice_of_string(list) : SLICE_EMPTY; rest.size != 0;) {
        slice word;
        slice_cut(&word, &rest, ' ');
        if (slice_is(word, name))
            return true;
    }
    return false;
}

static status decode_string(const char **out, arena *memory, slice text, error_info *err)
{
    slice decoded;
    const status rc = api_target_decode(&decoded, memory, text, ' ', err);
    return rc == STATUS_OK ? as_string(out, decoded, err) : rc;
}

status api_route_bind(api_call *call, const api_route *route, const api_request *request, error_info *err)
{
    slice path;
    slice query = request->target;
    slice_cut(&path, &query, '?');
    while (query.size != 0) {
        slice name;
        slice value;
        slice_cut(&value, &query, '&');
        if (value.size == 0)
            continue;
        slice_cut(&name, &value, '=');
        api_parameter parameter;
        status rc = decode_string(&parameter.name, call->memory, name, err);
        if (rc == STATUS_OK)
            rc = decode_string(&parameter.value, call->memory, value, err);
        if (rc != STATUS_OK)
            return rc;
        if (!is_listed(route->parameters, parameter.name) && !is_listed(common_parameters, parameter.name))
            return error_set(err, STATUS_INVALID, "request [%.*s] contains unrecognized parameter: [%.*s]",
                             SLICE_ARGS(path), SLICE_ARGS(name));
        rc = api_call_set(call, parameter, err);
        if (rc != STATUS_OK)
            return rc;
    }
    /* Some clients send an empty object where they have nothing to say. */
    if (!(route->flags & API_BODY) && request->body.size != 0 && !slice_is(request->body, "{}"))
        return error_set(err, STATUS_INVALID, "request [%s %.*s] does not support having a body", request->method,
                         SLICE_ARGS(path));
    return STATUS_OK;
}
