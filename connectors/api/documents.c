/* connectors/api/documents.c: the routes that write one document. */
#include "connectors/api/route.h"
#include "connectors/api/writes.h"
#include "store/base/text.h"

static status read_parameters(row_write *write, bool *refreshed, api_call *call, error_info *err)
{
    write->has_id = call->id.size != 0;
    write->id = call->id;
    if (api_param(call, "version") != NULL || api_param(call, "version_type") != NULL)
        return api_refuse_version(write->if_taken == TAKEN_REFUSE, err);
    if (!text_is_utf8(call->id))
        return error_set(err, STATUS_INVALID, "an [_id] must be UTF-8; write binary keys through [_row]");
    const status rc = api_write_parameters(refreshed, call, err);
    return rc == STATUS_OK ? api_write_conditions(write, call, err) : rc;
}

static status write_and_reply(api_call *call, row_write *write, const source_choice *source, error_info *err)
{
    bool refreshed = false;
    table *t = NULL;
    const schema *s = NULL;
    status rc = read_parameters(write, &refreshed, call, err);
    const bool may_add = (write->kind == WRITE_PUT && !write->has_if_seq) || write->upsert != NULL;
    if (rc == STATUS_OK)
        rc = api_open_table(&t, call, call->table_name, may_add, err);
    if (rc == STATUS_OK)
        rc = table_write_one(t, write, call->memory, err);
    if (rc == STATUS_OK)
        rc = api_schema(&s, call, t, err);
    if (rc != STATUS_OK)
        return rc;

    call->reply->http_status = api_write_http_status(write);
    buffer_add_u8(call->out, '{');
    rc = api_put_written(call->out, call->table_name, s, write, refreshed, source, err);
    buffer_add_u8(call->out, '}');
    return rc;
}

static status put_document(api_call *call, bool must_be_new, error_info *err)
{
    if (call->body.size == 0)
        return error_typed(err, STATUS_INVALID, "parse_exception", "request body is required");
    row_write write = {.kind = WRITE_PUT, .text = call->body, .if_taken = must_be_new ? TAKEN_REFUSE : TAKEN_REPLACE};
    return write_and_reply(call, &write, NULL, err);
}

static status index_document(api_call *call, error_info *err)
{
    enum { OP_INDEX, OP_CREATE };
    static const char *const operations[] = {[OP_INDEX] = "index", [OP_CREATE] = "create", NULL};
    int operation = OP_INDEX;
    const status rc = api_param_choice(&operation, call, "op_type", operations, err);
    return rc == STATUS_OK ? put_document(call, operation == OP_CREATE, err) : rc;
}

static status create_document(api_call *call, error_info *err)
{
    static const char *const operations[] = {"create", NULL};
    int operation = 0;
    const status rc = api_param_choice(&operation, call, "op_type", operations, err);
    return rc == STATUS_OK ? put_document(call, true, err) : rc;
}

static status update_document(api_call *call, error_info *err)
{
    row_write write = {0};
    source_choice source = {0};
    json_object *body = NULL;
    status rc = api_body_object(&body, call, err);
    if (rc == STATUS_OK)
        rc = api_source_parameters(&source, call, err);
    if (rc == STATUS_OK)
        rc = api_write_read_update(&write, &source, body, call->memory, err);
    return rc == STATUS_OK ? write_and_reply(call, &write, &source, err) : rc;
}

static status delete_document(api_call *call, error_info *err)
{
    row_write write = {.kind = WRITE_DELETE};
    return write_and_reply(call, &write, NULL, err);
}

#define ONE_WRITE API_WRITE_PARAMETERS " if_seq_no if_primary_term version version_type"

const api_route api_document_routes[] = {
    {API_PUT | API_POST, "/{table}/_doc/{id}", API_WRITE, API_BODY, ONE_WRITE " op_type", index_document},
    {API_POST, "/{table}/_doc", API_WRITE, API_BODY, ONE_WRITE " op_type", index_document},
    {API_PUT | API_POST, "/{table}/_create/{id}", API_WRITE, API_BODY, ONE_WRITE " op_type", create_document},
    {API_POST, "/{table}/_update/{id}", API_WRITE, API_BODY, ONE_WRITE " retry_on_conflict " API_SOURCE_PARAMETERS,
     update_document},
    {API_DELETE, "/{table}/_doc/{id}", API_WRITE, 0, ONE_WRITE, delete_document},
    {0},
};
