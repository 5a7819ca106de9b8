#include "connectors/api/api.h"
#include "connectors/api/meter.h"
#include "connectors/api/reply.h"
#include "connectors/api/router.h"
#include "connectors/api/tables.h"
#include "connectors/api/upload.h"
#include "connectors/monitor/monitor.h"
#include <stdlib.h>

struct api {
    engine *engine;
    api_upload_slot uploads;
    monitor *monitor;
};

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
    if (rc == STATUS_OK && !(route->flags & API_ESSENTIAL) && call->out->size > LEASE_FREE_BYTES)
        rc = api_meter_measure(call->meter, err); /* A slow client could keep it for long. */
    return rc == STATUS_OK ? api_reply_filter(call, paths != NULL ? &filter : NULL, err) : rc;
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
    monitor_note_request(call->monitor, &request);
}

static status answer(api_call *call, const api_route *route, const api_request *request, error_info *err)
{
    const int64_t started_ns = clock_elapsed_ns();
    api_reply *reply = call->reply;
    status rc = STATUS_OK;
    if (route != NULL && request->restricted && route->access > request->access) {
        reply_forbidden(reply, route);
    } else if (route != NULL && route->access != API_READ && engine_is_read_only(call->engine)) {
        rc = table_refuse_read_only(err);
    } else if (route != NULL) {
        call->meter->measures = route->access == API_READ || route->flags & API_STOPPABLE;
        rc = run(call, route, request, err);
    }
    rc = api_meter_explain(call->meter, rc, err);
    if (route != NULL)
        note(call, route, started_ns, rc != STATUS_OK ? err : NULL);
    if (rc != STATUS_OK && call->drained)
        return rc;
    if (rc != STATUS_OK)
        api_reply_error(reply, 0, err);
    api_reply_finish(call);
    return STATUS_OK;
}

/* STATUS_DONE if the request is left for a caller that may wait. */
static status handle(api *routes, api_reply *reply, const api_request *request, bool quick_only, error_info *err)
{
    arena memory = {0};
    search_report search = {0};
    api_meter meter;
    api_call call = {
        .monitor = routes->monitor,
        .engine = routes->engine,
        .uploads = &routes->uploads,
        .body = request->body,
        .limit = &meter.limit,
        .meter = &meter,
        .lease = request->lease,
        .memory = &memory,
        .search = &search,
        .reply = reply,
        .out = &reply->body,
    };
    api_meter_start(&meter, &call, &request->limit);
    reply->http_status = HTTP_OK;
    reply->content_type = API_TYPE_JSON;
    reply->page_policy = NULL;
    buffer_clear(&reply->body);

    const api_route *route = api_route_find(&call, request);
    const bool may_wait = route != NULL && route->flags & API_OPEN_TABLE && engine_has_remote_rows(routes->engine);
    const bool is_quick = route == NULL || (route->flags & API_QUICK && !may_wait);
    const status rc = is_quick || !quick_only ? answer(&call, route, request, err) : STATUS_DONE;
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
