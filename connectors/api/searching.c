#include "connectors/api/searching.h"

static status parameters_as_json(json_object **out, api_call *call, error_info *err)
{
    *out = NULL;
    if (call->parameter_count == 0)
        return STATUS_OK;
    const status rc = api_read_object(out, call->memory, SLICE_LITERAL("{}"), err);
    for (size_t i = 0; i < call->parameter_count && rc == STATUS_OK; i++) {
        json_object *value = json_object_new_string(call->parameters[i].value);
        if (value == NULL || json_object_object_add(*out, call->parameters[i].name, value) != 0) {
            json_object_put(value);
            return error_no_memory(err);
        }
    }
    return rc;
}

status api_search_request(search_request *out, api_call *call, error_info *err)
{
    *out = (search_request){.contexts = engine_contexts(call->engine),
                            .limit = call->limit,
                            .memory = call->memory,
                            .report = call->search};
    const status rc = api_body_object(&out->body, call, err);
    return rc == STATUS_OK ? parameters_as_json(&out->parameters, call, err) : rc;
}

status api_search_tables(search_request *out, api_tables *tables, api_call *call, error_info *err)
{
    *tables = (api_tables){0};
    status rc = api_search_request(out, call, err);
    if (rc != STATUS_OK || (call->table_name == NULL && json_member(out->body, "pit") != NULL))
        return rc;
    rc = api_open_tables(tables, call, call->table_name, err);
    if (rc != STATUS_OK)
        return rc;
    search_table *searched = arena_array(call->memory, search_table, tables->count + 1);
    if (searched == NULL)
        return error_no_memory(err);
    for (size_t i = 0; i < tables->count && rc == STATUS_OK; i++)
        rc = table_for_search(&searched[i], tables->items[i], call->memory, err);
    out->tables = searched;
    out->table_count = tables->count;
    return rc;
}
