#include "connectors/api/writes.h"
#include "store/base/names.h"
#include <inttypes.h>

enum { PRIMARY_TERM = 1 }; /* There is one copy of a table, so it never changes hands. */

status api_write_parameters(bool *refreshed, const api_call *call, error_info *err)
{
    static const char *const choices[] = {"false", "wait_for", "true", "", NULL};
    enum { FIRST_FORCING = 2 };
    int choice = 0;
    bool require_alias = false;
    status rc = api_param_choice(&choice, call, "refresh", choices, err);
    *refreshed = choice >= FIRST_FORCING;
    if (rc == STATUS_OK)
        rc = api_param_bool(&require_alias, call, "require_alias", err);
    return rc == STATUS_OK && require_alias ? api_refuse_alias(err) : rc;
}

status api_source_parameters(source_choice *choice, api_call *call, error_info *err)
{
    return source_parse_parameters(choice, call->memory, api_param(call, "_source"),
                                   api_param(call, "_source_includes"), api_param(call, "_source_excludes"), err);
}

status api_refuse_alias(error_info *err)
{
    return error_set(err, STATUS_INVALID, "[require_alias] is not supported: tables have no aliases");
}

status api_refuse_version(bool creates, error_info *err)
{
    if (creates)
        return error_typed(
            err, STATUS_INVALID, API_VALIDATION_ERROR,
            "Validation Failed: 1: create operations only support internal versioning. use index instead;");
    return error_typed(err, STATUS_INVALID, API_VALIDATION_ERROR,
                       "[version] and [version_type] are not supported on a write; use [if_seq_no]");
}

static status check_update_key(const char *key, error_info *err)
{
    static const char *const known[] = {"doc", "upsert", "doc_as_upsert", "detect_noop", "_source"};
    suggestion meant = {.typed = key};
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (strcmp(key, known[i]) == 0)
            return STATUS_OK;
        suggestion_offer(&meant, known[i]);
    }
    if (strcmp(key, "script") == 0 || strcmp(key, "scripted_upsert") == 0)
        return error_set(err, STATUS_INVALID, "[%s] is not supported; send the changed fields as [doc]", key);
    if (meant.best != NULL)
        return error_typed(err, STATUS_INVALID, "x_content_parse_exception",
                           "[UpdateRequest] unknown field [%.200s] did you mean [%s]?", key, meant.best);
    return error_typed(err, STATUS_INVALID, "x_content_parse_exception", "[UpdateRequest] unknown field [%.200s]", key);
}

status api_write_read_update(row_write *write, source_choice *source, json_object *body, arena *memory, error_info *err)
{
    json_object_object_foreach (body, key, value) {
        (void)value;
        if (check_update_key(key, err) != STATUS_OK)
            return err->code;
    }
    write->kind = WRITE_UPDATE;
    write->json = json_member(body, "doc");
    write->upsert = json_member(body, "upsert");
    if (write->json == NULL)
        return error_typed(err, STATUS_INVALID, API_VALIDATION_ERROR,
                           "Validation Failed: 1: script or doc is missing;");
    if (!json_object_is_type(write->json, json_type_object) ||
        (write->upsert != NULL && !json_object_is_type(write->upsert, json_type_object)))
        return error_typed(err, STATUS_INVALID, "x_content_parse_exception", "[doc] and [upsert] must be objects");

    bool doc_as_upsert = false;
    bool detect_noop = true;
    status rc = json_option_bool(&doc_as_upsert, json_member(body, "doc_as_upsert"), "doc_as_upsert", err);
    if (rc == STATUS_OK)
        rc = json_option_bool(&detect_noop, json_member(body, "detect_noop"), "detect_noop", err);
    if (rc == STATUS_OK)
        rc = source_parse(source, memory, json_member(body, "_source"), err);
    if (doc_as_upsert)
        write->upsert = write->json;
    write->always_write = !detect_noop;
    write->wants_cells = source->given && !source->omitted;
    return rc;
}

status api_write_set_condition(row_write *write, api_condition condition, error_info *err)
{
    if (condition.seq == CONDITION_ABSENT && condition.term == CONDITION_ABSENT)
        return STATUS_OK;
    const char *fault = condition.seq == CONDITION_ABSENT        ? "[if_primary_term] needs [if_seq_no]"
                        : !write->has_id && write->key.size == 0 ? "[if_seq_no] needs an id"
                        : write->if_taken == TAKEN_REFUSE        ? "create operations do not support compare and set"
                        : write->upsert != NULL ? "compare and write operations can not be used with upsert"
                                                : NULL;
    if (fault != NULL)
        return error_typed(err, STATUS_INVALID, API_VALIDATION_ERROR, "Validation Failed: 1: %s;", fault);
    if (condition.term != CONDITION_ABSENT && condition.term != PRIMARY_TERM)
        return error_set(err, STATUS_CONFLICT,
                         "[%.*s]: version conflict, required primary term [%" PRId64 "], but it is always [%d]",
                         SLICE_ARGS(write->id), condition.term, PRIMARY_TERM);
    write->has_if_seq = true;
    write->if_seq = (uint64_t)condition.seq;
    return STATUS_OK;
}

status api_write_conditions(row_write *write, const api_call *call, error_info *err)
{
    api_condition condition = {CONDITION_ABSENT, CONDITION_ABSENT};
    status rc = api_param_int(&condition.seq, call, "if_seq_no", 0, INT64_MAX, err);
    if (rc == STATUS_OK)
        rc = api_param_int(&condition.term, call, "if_primary_term", 0, INT64_MAX, err);
    return rc == STATUS_OK ? api_write_set_condition(write, condition, err) : rc;
}

int api_write_http_status(const row_write *write)
{
    if (write->outcome == WRITE_FAILED)
        return api_http_status(write->failure);
    return write->outcome == WRITE_CREATED ? HTTP_CREATED : write->outcome == WRITE_ABSENT ? HTTP_NOT_FOUND : HTTP_OK;
}

/* A bulk reply holds these for every row, so their constant parts are appended whole. */

void api_put_version(buffer *out, uint64_t seq)
{
    buffer_add_string(out, ",\"_version\":");
    buffer_add_uint(out, seq);
    buffer_add_string(out, ",\"_seq_no\":");
    buffer_add_uint(out, seq);
    buffer_add_string(out, ",\"_primary_term\":1");
}

status api_put_written(buffer *out, const char *name, const schema *s, const row_write *write, bool refreshed,
                       const source_choice *source, error_info *err)
{
    buffer_add_string(out, "\"_index\":");
    json_add_string(out, slice_of_string(name));
    buffer_add_string(out, ",\"_id\":");
    if (write->has_id)
        json_add_string(out, write->id);
    else
        key_add_id_json(out, &s->key, write->key);
    api_put_version(out, write->seq);
    buffer_add_string(out, ",\"result\":\"");
    buffer_add_string(out, write_outcome_name(write->outcome));
    if (write->outcome == WRITE_UNCHANGED)
        buffer_add_string(out, "\",\"_shards\":{\"total\":0,\"successful\":0,\"failed\":0}");
    else
        buffer_add_string(out, "\",\"_shards\":" API_ONE_SHARD);
    if (refreshed && write->outcome != WRITE_UNCHANGED)
        json_put_bool(out, "forced_refresh", true);
    if (!write->wants_cells)
        return STATUS_OK;

    const row written = {.key = write->key, .cells = write->cells, .seq = write->seq};
    json_put_raw(out, "get", "{");
    json_put_uint(out, "_seq_no", write->seq);
    json_put_int(out, "_primary_term", PRIMARY_TERM);
    json_put_bool(out, "found", true);
    json_add_key(out, "_source");
    const status rc = document_add_source(out, s, &written, &source->filter, err);
    buffer_add_u8(out, '}');
    return rc;
}
