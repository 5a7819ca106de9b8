/* connectors/api/search.c: `_search`, `_count`, `_plan`, `_msearch` and `_analyze`. */
#include "connectors/api/route.h"
#include "connectors/api/searching.h"
#include "store/base/pace.h"

enum { MULTI_SEARCHES_MAX = 1000 };

typedef status search_function(buffer *out, const search_request *request, error_info *err);

static status run(api_call *call, search_function *function, error_info *err)
{
    pace_note_search();
    search_request request;
    api_tables tables;
    const status rc = api_search_tables(&request, &tables, call, err);
    return rc == STATUS_OK ? function(call->out, &request, err) : rc;
}

static status search(api_call *call, error_info *err)
{
    return run(call, search_run, err);
}

static status count(api_call *call, error_info *err)
{
    return run(call, search_count, err);
}

static status plan(api_call *call, error_info *err)
{
    return run(call, search_explain, err);
}

static status analyze(api_call *call, error_info *err)
{
    const schema *s = NULL;
    json_object *body = NULL;
    status rc = api_body_object(&body, call, err);
    if (rc == STATUS_OK && call->table != NULL)
        rc = api_schema(&s, call, call->table, err);
    return rc == STATUS_OK ? analyzer_explain(call->out, s, body, err) : rc;
}

/* ---- _msearch ---- */

/* A header's value as it would stand in a URL, where a list has commas. */
static status as_parameter(const char **out, json_object *value, const char *name, arena *memory, error_info *err)
{
    buffer text = {0};
    for (size_t i = 0; i < json_list_count(value); i++) {
        buffer_add_string(&text, i != 0 ? "," : "");
        buffer_add(&text, json_text(json_list_at(value, i)));
    }
    const size_t size = text.size;
    *out = text.failed ? NULL : arena_string(memory, buffer_slice(&text));
    buffer_free(&text);
    if (*out == NULL)
        return error_no_memory(err);
    return strlen(*out) == size ? STATUS_OK : error_set(err, STATUS_INVALID, "[%s] holds a zero byte", name);
}

/* Lays a header line over the table and the parameters of `one`. */
static status apply_header(api_call *one, slice line, error_info *err)
{
    static const char *const known[] = {"index",
                                        "ignore_unavailable",
                                        "allow_no_indices",
                                        "expand_wildcards",
                                        "ignore_throttled",
                                        "search_type",
                                        "preference",
                                        "request_cache",
                                        "allow_partial_search_results",
                                        "ccs_minimize_roundtrips",
                                        "plan",
                                        "consistency",
                                        NULL};
    if (line.size == 0 || slice_is(line, "\r"))
        return STATUS_OK;
    json_object *header;
    status rc = api_read_object(&header, one->memory, line, err);
    if (rc == STATUS_OK)
        rc = json_check_keys(header, "_msearch header", known, err);
    if (rc != STATUS_OK)
        return rc;
    json_object_object_foreach (header, name, value) {
        api_parameter parameter = {.name = name};
        rc = as_parameter(&parameter.value, value, name, one->memory, err);
        if (rc == STATUS_OK && strcmp(name, "index") == 0)
            one->table_name = parameter.value;
        else if (rc == STATUS_OK)
            rc = api_call_set(one, parameter, err);
        if (rc != STATUS_OK)
            return rc;
    }
    return STATUS_OK;
}

/* As in Elasticsearch, a search that cannot be read fails the whole request. One that cannot be run,
 * such as on a missing table, fails alone. */
static bool fails_all(const error_info *failure)
{
    static const char *const unreadable[] = {"json_parse_exception", "parse_exception", "parsing_exception",
                                             "x_content_parse_exception", "action_request_validation_exception"};
    for (size_t i = 0; i < COUNT_OF(unreadable) && failure->type != NULL; i++) {
        if (strcmp(failure->type, unreadable[i]) == 0)
            return true;
    }
    return failure->code == STATUS_CANCELLED;
}

static status add_response(api_call *one, slice header, error_info *err)
{
    buffer *out = one->out;
    status rc = apply_header(one, header, err);
    if (rc != STATUS_OK)
        return rc;
    json_add_comma(out);
    const size_t start = out->size;
    rc = search(one, err);
    if (rc == STATUS_OK && !out->failed) {
        out->size--; /* Reopens the reply. */
        json_put_int(out, "status", HTTP_OK);
    } else if (rc != STATUS_OK) {
        if (fails_all(err))
            return rc;
        out->size = start;
        buffer_add_u8(out, '{');
        api_put_error(out, api_http_status(err), err);
    }
    buffer_add_u8(out, '}');
    return deadline_check(one->limit, err);
}

static status multi_search(api_call *call, error_info *err)
{
    const int64_t start_ms = clock_elapsed_ms();
    arena memory = {0}; /* Each search's in turn. */
    size_t searches = 0;
    status rc = STATUS_OK;
    buffer_add_string(call->out, "{\"responses\":[");
    for (slice rest = call->body; rest.size != 0 && !slice_is(rest, "\n") && rc == STATUS_OK;) {
        slice header;
        api_call one = *call;
        one.memory = &memory;
        slice_cut(&header, &rest, '\n');
        if (++searches > MULTI_SEARCHES_MAX)
            rc = error_set(err, STATUS_INVALID, "[_msearch] may hold at most %d searches", MULTI_SEARCHES_MAX);
        else if (rest.size == 0)
            rc = error_set(err, STATUS_INVALID, "the header has no body after it");
        slice_cut(&one.body, &rest, '\n');
        if (rc == STATUS_OK)
            rc = add_response(&one, header, err);
        if (rc != STATUS_OK)
            error_prefix(err, "search %zu", searches);
        arena_reset(&memory);
    }
    arena_free(&memory);
    if (searches == 0)
        return error_typed(err, STATUS_INVALID, API_VALIDATION_ERROR, "Validation Failed: 1: no requests added;");
    buffer_add_u8(call->out, ']');
    json_put_int(call->out, "took", clock_elapsed_ms() - start_ms);
    buffer_add_u8(call->out, '}');
    return rc;
}

#define GET_OR_POST (API_GET | API_POST)
#define FOR_SEARCH SEARCH_PARAMETERS " " API_TABLES_PARAMETERS
#define FOR_COUNT SEARCH_COUNT_PARAMETERS " " API_TABLES_PARAMETERS
#define FOR_MULTI_SEARCH \
    API_TABLES_PARAMETERS " search_type rest_total_hits_as_int typed_keys plan consistency max_concurrent_searches" \
                          " max_concurrent_shard_requests pre_filter_shard_size ccs_minimize_roundtrips"

const api_route api_search_routes[] = {
    {GET_OR_POST, "/{table}/_search", API_READ, API_BODY, FOR_SEARCH, search},
    {GET_OR_POST, "/{table}/_count", API_READ, API_BODY, FOR_COUNT, count},
    {GET_OR_POST, "/{table}/_plan", API_READ, API_BODY, FOR_SEARCH, plan},
    {GET_OR_POST, "/{table}/_msearch", API_READ, API_BODY, FOR_MULTI_SEARCH, multi_search},
    {GET_OR_POST, "/{table}/_analyze", API_READ, API_BODY | API_OPEN_TABLE, NULL, analyze},
    {GET_OR_POST, "/_search", API_READ, API_BODY, FOR_SEARCH, search},
    {GET_OR_POST, "/_count", API_READ, API_BODY, FOR_COUNT, count},
    {GET_OR_POST, "/_msearch", API_READ, API_BODY, FOR_MULTI_SEARCH, multi_search},
    {GET_OR_POST, "/_analyze", API_READ, API_BODY, NULL, analyze},
    {0},
};
