#include "connectors/library/request.h"
#include "store/base/text.h"

/* Takes the reference to `value`, which is NULL if memory ran out. */
static status set_member(json_object *object, const char *name, json_object *value, error_info *err)
{
    if (value != NULL && json_object_object_add(object, name, value) == 0)
        return STATUS_OK;
    json_object_put(value);
    return error_no_memory(err);
}

static status set_text(json_object *object, const char *name, const char *text, error_info *err)
{
    return text != NULL ? set_member(object, name, json_object_new_string(text), err) : STATUS_OK;
}

static status set_bound(json_object *request, const char *name, rowbridge_key key, const rowbridge_table *t,
                        buffer *scratch, error_info *err)
{
    if (key.kind == ROWBRIDGE_KEY_PARTS) {
        json_object *parts;
        status rc = json_read(&parts, library_key_bytes(key), err);
        if (rc == STATUS_OK && json_object_is_type(parts, json_type_array))
            return set_member(request, name, parts, err);
        json_object_put(parts);
        return rc != STATUS_OK ? error_prefix(err, "[%s]", name)
                               : error_set(err, STATUS_INVALID, "[%s]: key parts are a JSON array", name);
    }
    if (key.kind == ROWBRIDGE_KEY_ID && t->schema->key.part_count > 0)
        return error_set(err, STATUS_INVALID, "[%s]: this table has a rowkey, so bound a scan by rowbridge_key_parts",
                         name);
    if (key.kind == 0)
        return STATUS_OK;
    buffer_clear(scratch);
    text_escape(scratch, library_key_bytes(key));
    const char *escaped = buffer_string(scratch);
    return scratch->failed ? error_no_memory(err) : set_text(request, name, escaped, err);
}

static status set_columns(json_object *request, const binding *b, buffer *scratch, error_info *err)
{
    json_object *names = json_object_new_array();
    status rc = set_member(request, "columns", names, err);
    for (size_t i = 0; rc == STATUS_OK && i < b->member_count; i++) {
        buffer_clear(scratch);
        column_format(scratch, b->members[i].column);
        json_object *name = json_object_new_string(buffer_string(scratch));
        if (name == NULL || scratch->failed || json_object_array_add(names, name) != 0) {
            json_object_put(name);
            rc = error_no_memory(err);
        }
    }
    return rc;
}

status library_describe_range(json_object **out, const rowbridge_range *range, const rowbridge_table *t,
                              buffer *scratch, error_info *err)
{
    json_object *request = *out = json_object_new_object();
    status rc = request != NULL ? set_bound(request, "start", range->start, t, scratch, err) : error_no_memory(err);
    if (rc == STATUS_OK)
        rc = set_bound(request, "stop", range->stop, t, scratch, err);
    if (rc == STATUS_OK)
        rc = set_bound(request, "prefix", range->prefix, t, scratch, err);
    if (rc == STATUS_OK)
        rc = set_text(request, "filter", range->filter, err);
    if (rc == STATUS_OK)
        rc = set_text(request, "cursor", range->cursor, err);
    if (rc == STATUS_OK && range->reverse)
        rc = set_member(request, "reverse", json_object_new_boolean(true), err);
    if (rc == STATUS_OK && range->full_scan)
        rc = set_member(request, "full_scan", json_object_new_boolean(true), err);
    if (rc == STATUS_OK && range->limit > 0 && range->limit <= INT64_MAX)
        rc = set_member(request, "limit", json_object_new_int64((int64_t)range->limit), err);
    if (rc == STATUS_OK && t->binding.columns != NULL)
        rc = set_columns(request, &t->binding, scratch, err);
    return rc;
}

status library_describe_query(search_request *out, const rowbridge_query *q, error_info *err)
{
    *out = (search_request){.parameters = json_object_new_object()};
    if (out->parameters == NULL)
        return error_no_memory(err);
    status rc = q->json != NULL ? json_read(&out->body, slice_of_string(q->json), err) : STATUS_OK;
    if (rc == STATUS_OK)
        rc = set_text(out->parameters, "q", q->text, err);
    if (rc == STATUS_OK)
        rc = set_text(out->parameters, "cursor", q->cursor, err);
    if (rc == STATUS_OK && q->size > 0)
        rc = set_member(out->parameters, "size", json_object_new_int64(q->size), err);
    return rc;
}

void library_free_query(search_request *request)
{
    json_object_put(request->body);
    json_object_put(request->parameters);
}
