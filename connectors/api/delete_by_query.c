/* connectors/api/delete_by_query.c: `_delete_by_query`.
 *
 * It finds its rows at one snapshot, and deletes each only if it has not been written since: a row
 * that changed meanwhile may no longer match.
 */
#include "connectors/api/meter.h"
#include "connectors/api/searching.h"
#include "connectors/api/writes.h"

enum { FAILURES_LISTED_MAX = 100 };
enum { CONFLICTS_ABORT, CONFLICTS_PROCEED };

typedef struct purge {
    const search_request *request;
    const api_tables *tables;
    int on_conflict;
    int64_t rows_max;
    uint64_t matched, deleted, batches, conflicts;
    buffer failures; /* A JSON array, not yet closed. */
    size_t failure_count;
    int http_status;
    arena memory;
} purge;

static status read_options(purge *p, api_call *call, error_info *err)
{
    static const char *const known[] = {"query", "max_docs", "conflicts", NULL};
    static const char *const conflicts[] = {[CONFLICTS_ABORT] = "abort", [CONFLICTS_PROCEED] = "proceed", NULL};
    json_object *body = p->request->body;
    bool refreshed;
    bool waits = true;
    status rc = json_check_keys(body, "_delete_by_query", known, err);
    if (rc == STATUS_OK)
        rc = json_option_int(&p->rows_max, json_member(body, "max_docs"), "max_docs", 1, INT64_MAX, err);
    if (rc == STATUS_OK)
        rc = api_param_int(&p->rows_max, call, "max_docs", 1, INT64_MAX, err);
    if (rc == STATUS_OK)
        rc = json_option_choice(&p->on_conflict, json_member(body, "conflicts"), "conflicts", conflicts, err);
    if (rc == STATUS_OK)
        rc = api_param_choice(&p->on_conflict, call, "conflicts", conflicts, err);
    if (rc == STATUS_OK)
        rc = api_write_parameters(&refreshed, call, err);
    if (rc == STATUS_OK)
        rc = api_param_bool(&waits, call, "wait_for_completion", err);
    if (rc != STATUS_OK)
        return rc;
    if (!waits)
        return error_set(err, STATUS_INVALID, "[wait_for_completion=false] is not supported on [_delete_by_query]");
    if (json_member(body, "query") == NULL && api_param(call, "q") == NULL)
        return error_typed(err, STATUS_INVALID, API_VALIDATION_ERROR, "Validation Failed: 1: query is missing;");
    return STATUS_OK;
}

static void list_failure(purge *p, const search_table *from, slice key, const error_info *failure)
{
    const int http_status = api_http_status(failure);
    p->http_status = http_status > p->http_status ? http_status : p->http_status;
    if (p->failure_count++ >= FAILURES_LISTED_MAX)
        return;
    buffer *out = &p->failures;
    json_add_comma(out);
    buffer_add_u8(out, '{');
    json_put_string(out, "index", from->name);
    json_add_key(out, "id");
    key_add_id_json(out, &from->schema->key, key);
    json_add_key(out, "cause");
    api_add_cause(out, failure);
    json_put_int(out, "status", http_status);
    buffer_add_u8(out, '}');
}

/* `writes` has room for every hit. */
static void delete_from(purge *p, uint32_t number, row_write *writes, const search_hit *hits, size_t hit_count)
{
    size_t count = 0;
    for (size_t i = 0; i < hit_count; i++) {
        if (hits[i].table == number)
            writes[count++] =
                (row_write){.kind = WRITE_DELETE, .key = hits[i].key, .has_if_seq = true, .if_seq = hits[i].row->seq};
    }
    if (count != 0)
        table_write(p->tables->items[number], writes, count, &p->memory);
    for (size_t i = 0; i < count; i++) {
        const bool failed = writes[i].outcome == WRITE_FAILED;
        const bool conflict = failed && writes[i].failure->code == STATUS_CONFLICT;
        p->deleted += writes[i].outcome == WRITE_DELETED;
        p->conflicts += conflict;
        if (failed && !(conflict && p->on_conflict == CONFLICTS_PROCEED))
            list_failure(p, &p->request->tables[number], writes[i].key, writes[i].failure);
    }
}

static status delete_hits(void *context, const search_hit *hits, size_t count, error_info *err)
{
    purge *p = context;
    while (count != 0 && p->failure_count == 0 && p->deleted < (uint64_t)p->rows_max) {
        const uint64_t left = (uint64_t)p->rows_max - p->deleted;
        const size_t taken = count < left ? count : left;
        arena_reset(&p->memory);
        row_write *writes = arena_array(&p->memory, row_write, taken);
        if (writes == NULL)
            return error_no_memory(err);
        for (uint32_t number = 0; number < p->tables->count; number++)
            delete_from(p, number, writes, hits, taken);
        p->matched += taken;
        p->batches++;
        hits += taken;
        count -= taken;
    }
    return p->failure_count == 0 && p->deleted < (uint64_t)p->rows_max ? STATUS_OK : STATUS_DONE;
}

static void add_reply(buffer *out, const purge *p, int64_t took_ms)
{
    buffer_add_u8(out, '{');
    json_put_int(out, "took", took_ms);
    json_put_bool(out, "timed_out", false);
    json_put_uint(out, "total", p->matched);
    json_put_uint(out, "deleted", p->deleted);
    json_put_uint(out, "batches", p->batches);
    json_put_uint(out, "version_conflicts", p->conflicts);
    buffer_add_string(out, ",\"noops\":0,\"retries\":{\"bulk\":0,\"search\":0},\"throttled_millis\":0,"
                           "\"requests_per_second\":-1.0,\"throttled_until_millis\":0,\"failures\":");
    buffer_add(out, buffer_slice(&p->failures));
    buffer_add_string(out, "]}");
}

static status delete_by_query(api_call *call, error_info *err)
{
    const int64_t start_ms = clock_elapsed_ms();
    search_request request;
    api_tables tables;
    purge p = {.request = &request, .tables = &tables, .rows_max = INT64_MAX, .http_status = HTTP_OK};
    buffer_add_u8(&p.failures, '[');
    status rc = api_search_tables(&request, &tables, call, err);
    if (rc == STATUS_OK)
        rc = read_options(&p, call, err);
    if (rc == STATUS_OK)
        rc = search_walk(&request, delete_hits, &p, err);
    if (rc == STATUS_OK || rc == STATUS_DONE)
        rc = buffer_status(&p.failures, err);
    if (rc == STATUS_OK) {
        call->reply->http_status = p.http_status;
        add_reply(call->out, &p, clock_elapsed_ms() - start_ms);
    } else if (p.deleted != 0) {
        rc = api_meter_explain(call->meter, rc, err);
        error_prefix(err, "stopped after deleting %ju rows", (uintmax_t)p.deleted);
    }
    buffer_free(&p.failures);
    arena_free(&p.memory);
    return rc;
}

const api_route api_delete_by_query_routes[] = {
    {API_POST, "/{table}/_delete_by_query", API_WRITE, API_BODY | API_STOPPABLE | API_ESSENTIAL,
     SEARCH_QUERY_PARAMETERS " " API_TABLES_PARAMETERS " " API_WRITE_PARAMETERS
                             " conflicts max_docs wait_for_completion slices scroll scroll_size search_type",
     delete_by_query},
    {0},
};
