/* connectors/api/get.c: the routes that read documents by `_id`. */
#include "connectors/api/route.h"
#include "connectors/api/writes.h"
#include <inttypes.h>

typedef struct wanted {
    const char *table_name;
    slice id;
    source_choice source;
} wanted;

/* An absent row has `seq` 0. */
static status read_row(row *out, table *t, const schema *s, slice id, arena *memory, error_info *err)
{
    const status rc = table_get(out, t, s, id, NULL, memory, err);
    if (rc == STATUS_NOT_FOUND)
        *out = (row){0};
    return rc == STATUS_NOT_FOUND ? STATUS_OK : rc;
}

static void open_document(buffer *out, const wanted *doc)
{
    buffer_add_u8(out, '{');
    json_put_string(out, "_index", doc->table_name);
    json_put_slice(out, "_id", doc->id);
}

static status add_document(buffer *out, const wanted *doc, const schema *s, const row *r, error_info *err)
{
    status rc = STATUS_OK;
    open_document(out, doc);
    if (r->seq != 0)
        api_put_version(out, r->seq);
    json_put_bool(out, "found", r->seq != 0);
    if (r->seq != 0 && !doc->source.omitted) {
        json_add_key(out, "_source");
        rc = document_add_source(out, s, r, &doc->source.filter, err);
    }
    buffer_add_u8(out, '}');
    return rc;
}

/* ---- One document ---- */

static status read_one(row *out, const schema **s, wanted *doc, api_call *call, error_info *err)
{
    int64_t version = 0;
    *doc = (wanted){.table_name = call->table_name, .id = call->id};
    status rc = api_source_parameters(&doc->source, call, err);
    if (rc == STATUS_OK)
        rc = api_param_int(&version, call, "version", 1, INT64_MAX, err);
    if (rc == STATUS_OK)
        rc = api_schema(s, call, call->table, err);
    if (rc == STATUS_OK)
        rc = read_row(out, call->table, *s, call->id, call->memory, err);
    if (rc == STATUS_OK && version != 0 && out->seq != 0 && out->seq != (uint64_t)version)
        return error_set(err, STATUS_CONFLICT,
                         "[%.*s]: version conflict, current version [%" PRIu64
                         "] is different than the one provided [%" PRId64 "]",
                         SLICE_ARGS(call->id), out->seq, version);
    return rc;
}

static status get_document(api_call *call, error_info *err)
{
    row r;
    const schema *s;
    wanted doc;
    const status rc = read_one(&r, &s, &doc, call, err);
    if (rc != STATUS_OK)
        return rc;
    call->reply->http_status = r.seq != 0 ? HTTP_OK : HTTP_NOT_FOUND;
    return add_document(call->out, &doc, s, &r, err);
}

static status get_source(api_call *call, error_info *err)
{
    row r;
    const schema *s;
    wanted doc;
    const status rc = read_one(&r, &s, &doc, call, err);
    if (rc != STATUS_OK)
        return rc;
    if (doc.source.omitted)
        return error_typed(err, STATUS_INVALID, API_VALIDATION_ERROR,
                           "Validation Failed: 1: fetching source can not be disabled;");
    if (r.seq == 0)
        return error_set(err, STATUS_NOT_FOUND, "Document not found [%s]/[%.*s]", doc.table_name, SLICE_ARGS(doc.id));
    return document_add_source(call->out, s, &r, &doc.source.filter, err);
}

/* ---- _mget ---- */

static status missing(const char *what, size_t position, error_info *err)
{
    return error_typed(err, STATUS_INVALID, API_VALIDATION_ERROR, "Validation Failed: 1: %s is missing for doc %zu;",
                       what, position);
}

/* An item of "docs", or with `is_id` of "ids". *doc holds the request's defaults. */
static status read_wanted(wanted *doc, json_object *item, bool is_id, size_t position, arena *memory, error_info *err)
{
    static const char *const known[] = {"_index", "_id", "_source", NULL};
    if (!is_id) {
        status rc = json_check_keys(item, "docs", known, err);
        if (rc == STATUS_OK)
            rc = json_option_string(&doc->table_name, json_member(item, "_index"), "_index", err);
        if (rc == STATUS_OK && json_member(item, "_source") != NULL) {
            doc->source = (source_choice){0};
            rc = source_parse(&doc->source, memory, json_member(item, "_source"), err);
        }
        if (rc != STATUS_OK)
            return rc;
    }
    json_object *id = is_id ? item : json_member(item, "_id");
    if (id == NULL || json_object_is_type(id, json_type_object) || json_object_is_type(id, json_type_array))
        return missing("id", position, err);
    doc->id = json_text(id);
    return doc->table_name != NULL ? STATUS_OK : missing("index", position, err);
}

static status read_all_wanted(wanted **out, size_t *count, api_call *call, error_info *err)
{
    static const char *const known[] = {"docs", "ids", NULL};
    wanted defaults = {.table_name = call->table_name};
    json_object *body = NULL;
    status rc = api_body_object(&body, call, err);
    if (rc == STATUS_OK)
        rc = json_check_keys(body, "_mget", known, err);
    if (rc == STATUS_OK)
        rc = api_source_parameters(&defaults.source, call, err);
    if (rc != STATUS_OK)
        return rc;

    json_object *docs = json_member(body, "docs");
    json_object *ids = json_member(body, "ids");
    const size_t doc_count = json_list_count(docs);
    *count = doc_count + json_list_count(ids);
    if (*count == 0)
        return error_typed(err, STATUS_INVALID, API_VALIDATION_ERROR, "Validation Failed: 1: no documents to get;");
    *out = arena_array(call->memory, wanted, *count);
    if (*out == NULL)
        return error_no_memory(err);
    for (size_t i = 0; i < *count && rc == STATUS_OK; i++) {
        const bool is_id = i >= doc_count;
        (*out)[i] = defaults;
        rc = read_wanted(&(*out)[i], is_id ? json_list_at(ids, i - doc_count) : json_list_at(docs, i), is_id, i,
                         call->memory, err);
    }
    return rc;
}

/* A store across a network is asked for so many rows at once. */
enum { REMOTE_BATCH_DOCS = 256 };

/* The rows of some documents in a row that name the same table. */
typedef struct doc_batch {
    const schema *schema; /* Kept with call->table from one batch to the next, since most name the same table. */
    row rows[REMOTE_BATCH_DOCS];
    size_t count; /* At least 1, after a failure too. */
    arena memory;
} doc_batch;

static status read_batch(doc_batch *batch, api_call *call, const wanted *docs, size_t count, error_info *err)
{
    arena_reset(&batch->memory);
    batch->count = 1;
    if (batch->schema == NULL || strcmp(table_name(call->table), docs->table_name) != 0) {
        batch->schema = NULL;
        status rc = api_open_table(&call->table, call, docs->table_name, false, err);
        if (rc == STATUS_OK)
            rc = api_schema(&batch->schema, call, call->table, err);
        if (rc != STATUS_OK)
            return rc;
    }
    if (table_store(call->table)->shared == NULL)
        return read_row(batch->rows, call->table, batch->schema, docs->id, &batch->memory, err);
    slice ids[REMOTE_BATCH_DOCS] = {docs->id};
    for (; batch->count < count && batch->count < REMOTE_BATCH_DOCS &&
           strcmp(docs[batch->count].table_name, docs->table_name) == 0;
         batch->count++)
        ids[batch->count] = docs[batch->count].id;
    return table_get_many(batch->rows, call->table, batch->schema, ids, batch->count, &(rows_read){0}, &batch->memory,
                          err);
}

/* `failure` is the batch's, or NULL. */
static void add_wanted(buffer *out, const wanted *doc, const schema *s, const row *r, const error_info *failure)
{
    error_info err;
    json_add_comma(out);
    const size_t start = out->size;
    if (failure == NULL && add_document(out, doc, s, r, &err) == STATUS_OK)
        return;
    failure = failure != NULL ? failure : &err;
    out->size = start;
    open_document(out, doc);
    api_put_error(out, api_http_status(failure), failure);
    buffer_add_u8(out, '}');
}

static status get_many(api_call *call, error_info *err)
{
    wanted *docs = NULL;
    size_t count = 0;
    doc_batch batch = {0};
    status rc = read_all_wanted(&docs, &count, call, err);
    buffer_add_string(call->out, "{\"docs\":[");
    for (size_t done = 0; done < count && rc == STATUS_OK; done += batch.count) {
        error_info failure;
        const bool read = read_batch(&batch, call, docs + done, count - done, &failure) == STATUS_OK;
        for (size_t i = 0; i < batch.count && rc == STATUS_OK; i++) {
            add_wanted(call->out, &docs[done + i], batch.schema, &batch.rows[i], read ? NULL : &failure);
            rc = api_stream(call, err);
        }
    }
    buffer_add_string(call->out, "]}");
    arena_free(&batch.memory);
    return rc;
}

/* A get is always as fresh as these could make it. */
#define ANY_GET API_SOURCE_PARAMETERS " realtime refresh preference"
#define ONE_GET ANY_GET " version version_type"

const api_route api_get_routes[] = {
    {API_GET, "/{table}/_doc/{id}", API_READ, API_OPEN_TABLE | API_QUICK, ONE_GET, get_document},
    {API_GET, "/{table}/_source/{id}", API_READ, API_OPEN_TABLE | API_QUICK, ONE_GET, get_source},
    {API_GET | API_POST, "/{table}/_mget", API_READ, API_BODY, ANY_GET, get_many},
    {API_GET | API_POST, "/_mget", API_READ, API_BODY, ANY_GET, get_many},
    {0},
};
