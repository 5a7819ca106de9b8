/* connectors/api/contexts.c: scrolls, and points in time by Elasticsearch's paths and by OpenSearch's. */
#include "query/search/contexts.h"
#include "connectors/api/route.h"
#include "connectors/api/searching.h"

static status next_page(api_call *call, error_info *err)
{
    status rc = STATUS_OK;
    if (call->id.size != 0)
        rc = api_call_set(call, (api_parameter){"scroll_id", (const char *)call->id.data}, err);
    search_request request;
    if (rc == STATUS_OK)
        rc = api_search_request(&request, call, err);
    return rc == STATUS_OK ? search_scroll(call->out, &request, err) : rc;
}

/* The ids under `key`, which is all that the body may hold. */
static status read_ids(json_object **out, api_call *call, const char *key, error_info *err)
{
    const char *const known[] = {key, NULL};
    json_object *body = NULL;
    status rc = api_body_object(&body, call, err);
    if (rc == STATUS_OK)
        rc = json_check_keys(body, "request", known, err);
    *out = json_member(body, key);
    return rc;
}

static status no_ids(const char *key, error_info *err)
{
    return error_typed(err, STATUS_INVALID, API_VALIDATION_ERROR, "Validation Failed: 1: no [%s] specified;", key);
}

/* Ends those in the body or, with none there, those in `listed`, between commas. */
static status end_contexts(api_call *call, search_context_kind kind, const char *key, slice listed, error_info *err)
{
    search_contexts *contexts = engine_contexts(call->engine);
    json_object *ids;
    const status rc = read_ids(&ids, call, key, err);
    if (rc != STATUS_OK)
        return rc;
    const size_t count = json_list_count(ids);
    if (count == 0 && listed.size == 0)
        return no_ids(key, err);

    size_t freed = 0;
    for (size_t i = 0; i < count; i++)
        freed += search_contexts_end(contexts, kind, json_text(json_list_at(ids, i)));
    for (slice rest = count == 0 ? listed : SLICE_EMPTY; rest.size != 0;) {
        slice id;
        slice_cut(&id, &rest, ',');
        freed += search_contexts_end(contexts, kind, id);
    }
    call->reply->http_status = freed != 0 || slice_is(listed, "_all") ? HTTP_OK : HTTP_NOT_FOUND;
    buffer_printf(call->out, "{\"succeeded\":true,\"num_freed\":%zu}", freed);
    return STATUS_OK;
}

static status end_scrolls(api_call *call, error_info *err)
{
    const char *parameter = api_param(call, "scroll_id");
    return end_contexts(call, SEARCH_SCROLL, "scroll_id", parameter != NULL ? slice_of_string(parameter) : call->id,
                        err);
}

static status open_point(api_call *call, bool as_elasticsearch, error_info *err)
{
    search_request request;
    api_tables tables;
    status rc = api_search_tables(&request, &tables, call, err);
    if (rc != STATUS_OK)
        return rc;
    buffer_add_u8(call->out, '{');
    json_put_raw(call->out, as_elasticsearch ? "id" : "pit_id", "\"");
    rc = search_point_in_time(call->out, &request, as_elasticsearch, err);
    buffer_printf(call->out, "\",\"_shards\":{\"total\":%zu,\"successful\":%zu,\"skipped\":0,\"failed\":0}",
                  tables.count, tables.count);
    if (!as_elasticsearch && tables.count != 0) {
        rows_store *store = table_store(tables.items[0]);
        json_put_int(call->out, "creation_time", store->ops->now_ms(store));
    }
    buffer_add_u8(call->out, '}');
    return rc;
}

static status open_elasticsearch_point(api_call *call, error_info *err)
{
    return open_point(call, true, err);
}

static status open_opensearch_point(api_call *call, error_info *err)
{
    return open_point(call, false, err);
}

static status end_elasticsearch_point(api_call *call, error_info *err)
{
    return end_contexts(call, SEARCH_POINT_IN_TIME, "id", SLICE_EMPTY, err);
}

/* OpenSearch calls it a success if the point is gone afterwards, even if it already was. */
static void end_opensearch_point(api_call *call, slice id)
{
    search_contexts_end(engine_contexts(call->engine), SEARCH_POINT_IN_TIME, id);
    json_add_comma(call->out);
    buffer_add_string(call->out, "{\"successful\":true");
    json_put_slice(call->out, "pit_id", id);
    buffer_add_u8(call->out, '}');
}

static status end_opensearch_points(api_call *call, error_info *err)
{
    json_object *ids;
    const status rc = read_ids(&ids, call, "pit_id", err);
    if (rc != STATUS_OK)
        return rc;
    if (json_list_count(ids) == 0 && call->id.size == 0)
        return no_ids("pit_id", err);
    buffer_add_string(call->out, "{\"pits\":[");
    if (call->id.size != 0)
        end_opensearch_point(call, call->id);
    for (size_t i = 0; i < json_list_count(ids); i++)
        end_opensearch_point(call, json_text(json_list_at(ids, i)));
    buffer_add_string(call->out, "]}");
    return STATUS_OK;
}

#define FOR_SCROLL "scroll scroll_id rest_total_hits_as_int"
#define FOR_POINT API_TABLES_PARAMETERS " keep_alive preference allow_partial_search_results allow_partial_pit_creation"

const api_route api_context_routes[] = {
    {API_GET | API_POST, "/_search/scroll", API_READ, API_BODY | API_ESSENTIAL, FOR_SCROLL, next_page},
    {API_GET | API_POST, "/_search/scroll/{id}", API_READ, API_BODY | API_ESSENTIAL, FOR_SCROLL, next_page},
    {API_DELETE, "/_search/scroll", API_READ, API_BODY, "scroll_id", end_scrolls},
    {API_DELETE, "/_search/scroll/{id}", API_READ, API_BODY, NULL, end_scrolls},
    {API_POST, "/{table}/_pit", API_READ, 0, FOR_POINT, open_elasticsearch_point},
    {API_DELETE, "/_pit", API_READ, API_BODY, NULL, end_elasticsearch_point},
    {API_POST, "/{table}/_search/point_in_time", API_READ, 0, FOR_POINT, open_opensearch_point},
    {API_DELETE, "/_search/point_in_time", API_READ, API_BODY, NULL, end_opensearch_points},
    {API_DELETE, "/_search/point_in_time/{id}", API_READ, 0, NULL, end_opensearch_points},
    {0},
};
