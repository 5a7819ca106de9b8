#include "connectors/api/router.h"
#include "connectors/api/shape.h"
#include "connectors/api/tables.h"
#include "connectors/api/upload.h"
#include "connectors/monitor/monitor.h"
#include <stdlib.h>

enum { STREAM_PIECE_BYTES = 256 * 1024 };

struct api {
    engine *engine;
    api_upload_slot uploads;
    monitor *monitor;
};

/* Long work asks its deadline about once a millisecond, which is when its memory is measured. */
typedef struct metered_call {
    api_call call;
    const api_request *request;
    pthread_t thread;
    bool writes;   /* It is leased what it needs beforehand, since it cannot stop half way. */
    size_t leased; /* For call.memory, call.out and the work's own memory. */
    atomic_size_t working_bytes;
    error_info denial; /* Why it may have no more; its code is STATUS_OK until then. */
} metered_call;

static status meter(const api_call *call, error_info *err)
{
    metered_call *m = call->limit->context;
    const size_t bytes = call->memory->bytes + call->out->size + atomic_load(&m->working_bytes);
    if (m->writes || call->drained || bytes <= m->leased)
        return STATUS_OK;
    const status rc = api_lease_grow(call->lease, bytes - m->leased, err);
    if (rc == STATUS_OK)
        m->leased = bytes;
    return rc;
}

static bool is_abandoned(void *context)
{
    metered_call *m = context;
    const deadline *limit = &m->request->limit;
    if (pthread_equal(pthread_self(), m->thread) && meter(&m->call, &m->denial) != STATUS_OK)
        return true;
    return limit->abandoned != NULL && limit->abandoned(limit->context);
}

status api_open(api **out, engine *eng, error_info *err)
{
    *out = calloc(1, sizeof **out);
    if (*out == NULL)
        return error_no_memory(err);
    (*out)->engine = eng;
    pthread_mutex_init(&(*out)->uploads.lock, NULL);
    const status rc = monitor_open(&(*out)->monitor, err);
    if (rc != STATUS_OK) {
        free(*out);
        *out = NULL;
    }
    return rc;
}

void api_close(api *routes)
{
    if (routes == NULL)
        return;
    monitor_close(routes->monitor);
    env_file_close(routes->uploads.waiting.file);
    pthread_mutex_destroy(&routes->uploads.lock);
    free(routes);
}

monitor *api_monitor(const api *routes)
{
    return routes->monitor;
}

bool api_is_public(const api_request *request)
{
    arena memory = {0};
    api_reply unsent = {0};
    const api_route *route = api_route_find(&(api_call){.memory = &memory, .reply = &unsent}, request);
    buffer_free(&unsent.body);
    arena_free(&memory);
    return route != NULL && route->flags & API_PUBLIC;
}

static bool is_json(const api_reply *reply)
{
    return strcmp(reply->content_type, API_TYPE_JSON) == 0;
}

static bool wants_pretty(const api_call *call)
{
    const char *pretty = api_param(call, "pretty");
    return pretty != NULL && strcmp(pretty, "false") != 0;
}

/* Only a route knows its reply's type, but all that answer in another format merely read. */
static status check_filterable(const api_call *call, error_info *err)
{
    if (is_json(call->reply) || api_param(call, "filter_path") == NULL)
        return STATUS_OK;
    return error_set(err, STATUS_INVALID, "[filter_path] is not supported on a reply of type [%s]",
                     call->reply->content_type);
}

status api_stream(api_call *call, error_info *err)
{
    buffer *out = call->out;
    api_reply *reply = call->reply;
    if (out->size < STREAM_PIECE_BYTES || out->failed)
        return buffer_status(out, err);
    if (check_filterable(call, err) != STATUS_OK || meter(call, err) != STATUS_OK)
        return err->code;
    if (call->method != API_HEAD) {
        if (reply->drain == NULL || (is_json(reply) && (wants_pretty(call) || api_param(call, "filter_path") != NULL)))
            return STATUS_OK;
        const status rc = reply->drain(reply, slice_of(out->data, out->size - 1), err);
        call->drained |= rc != STATUS_BUSY;
        if (rc != STATUS_OK)
            return rc;
    }
    out->data[0] = out->data[out->size - 1];
    out->size = 1;
    return STATUS_OK;
}

/* Makes `shaped` the reply's body, and frees the old one. */
static status replace_body(api_reply *reply, buffer shaped, error_info *err)
{
    buffer_free(&reply->body);
    reply->body = shaped;
    return buffer_status(&shaped, err);
}

/* All that can be refused is refused before the handler runs, so that a refused write is not stored. */
static status run(api_call *call, const api_route *route, const api_request *request, error_info *err)
{
    path_filter filter;
    bool pretty = false;
    status rc = api_route_bind(call, route, request, err);
    const char *paths = api_param(call, "filter_path");
    if (rc == STATUS_OK)
        rc = api_param_bool(&pretty, call, "pretty", err);
    if (rc == STATUS_OK && paths != NULL)
        rc = path_filter_parse(&filter, slice_of_string(paths), err);
    if (rc == STATUS_OK && call->lease != NULL && !(route->flags & API_OWN_LEASE))
        rc = api_lease_grow(call->lease, api_tree_bytes(call->body), err);
    if (rc == STATUS_OK && route->flags & API_OPEN_TABLE)
        rc = api_open_table(&call->table, call, call->table_name, false, err);
    if (rc == STATUS_OK)
        rc = route->handle(call, err);
    if (rc == STATUS_OK)
        rc = buffer_status(call->out, err);
    if (rc == STATUS_OK)
        rc = check_filterable(call, err);
    if (rc == STATUS_OK && !(route->flags & API_ESSENTIAL) && call->out->size > LEASE_FREE_BYTES)
        rc = meter(call, err); /* A slow client could keep it for long. */
    if (rc != STATUS_OK || paths == NULL || call->method == API_HEAD)
        return rc;
    buffer filtered = {0};
    path_filter_apply(&filtered, &filter, buffer_slice(call->out));
    return replace_body(call->reply, filtered, err);
}

static void reply_forbidden(api_reply *reply, const api_route *route)
{
    error_info err;
    (void)error_typed(&err, STATUS_INVALID, "security_exception", "this request needs a key with [%s] access",
                      route->access == API_ADMIN ? "admin" : "write");
    api_reply_error(reply, HTTP_FORBIDDEN, &err);
}

/* `failure` is NULL if the route did not fail. */
static void note(const api_call *call, const api_route *route, int64_t started_ns, const error_info *failure)
{
    const monitor_request request = {
        .route = route->path,
        .method = api_method_name(call->method),
        .tables = call->table_name,
        .http_status = failure != NULL ? api_http_status(failure) : call->reply->http_status,
        .failure = failure != NULL ? failure->message : NULL,
        .took_ns = clock_elapsed_ns() - started_ns,
        .search = call->search,
        .query_string = api_param(call, "q"),
        .body = call->body,
    };
    monitor_note_request(call->routes->monitor, &request);
}

static status answer(metered_call *m, const api_route *route, error_info *err)
{
    const int64_t started_ns = clock_elapsed_ns();
    api_call *call = &m->call;
    api_reply *reply = call->reply;
    status rc = STATUS_OK;
    if (route != NULL && m->request->restricted && route->access > m->request->access) {
        reply_forbidden(reply, route);
    } else if (route != NULL) {
        m->writes = route->access != API_READ;
        rc = run(call, route, m->request, err);
    }
    if (rc == STATUS_CANCELLED && m->denial.code != STATUS_OK) {
        *err = m->denial;
        rc = err->code;
    }
    if (route != NULL)
        note(call, route, started_ns, rc != STATUS_OK ? err : NULL);
    if (rc != STATUS_OK && call->drained)
        return rc;
    if (rc != STATUS_OK)
        api_reply_error(reply, 0, err);

    if (call->method == API_HEAD) {
        buffer_clear(&reply->body);
    } else if (wants_pretty(call) && is_json(reply)) {
        buffer pretty = {0};
        api_add_pretty(&pretty, buffer_slice(&reply->body));
        if (replace_body(reply, pretty, err) != STATUS_OK)
            api_reply_error(reply, 0, err);
    }
    return STATUS_OK;
}

/* STATUS_DONE if the request is left for a caller that may wait. */
static status handle(api *routes, api_reply *reply, const api_request *request, bool quick_only, error_info *err)
{
    arena memory = {0};
    search_report search = {0};
    metered_call m = {.request = request, .thread = pthread_self()};
    const deadline limit = {
        .at_ms = request->limit.at_ms, .abandoned = is_abandoned, .context = &m, .working_bytes = &m.working_bytes};
    m.call = (api_call){
        .routes = routes,
        .engine = routes->engine,
        .uploads = &routes->uploads,
        .body = request->body,
        .limit = &limit,
        .lease = request->lease,
        .memory = &memory,
        .search = &search,
        .reply = reply,
        .out = &reply->body,
    };
    reply->http_status = HTTP_OK;
    reply->content_type = API_TYPE_JSON;
    reply->page_policy = NULL;
    buffer_clear(&reply->body);

    const api_route *route = api_route_find(&m.call, request);
    const bool is_quick = route == NULL || route->flags & API_QUICK;
    const status rc = is_quick || !quick_only ? answer(&m, route, err) : STATUS_DONE;
    arena_free(&memory);
    return rc;
}

status api_handle(api *routes, api_reply *reply, const api_request *request, error_info *err)
{
    return handle(routes, reply, request, false, err);
}

bool api_handle_quick(api *routes, api_reply *reply, const api_request *request)
{
    error_info err;
    return handle(routes, reply, request, true, &err) == STATUS_OK;
}
