/* The commands on one row: get, put and delete. Naming columns leads to `_row`, and otherwise to `_doc`. */
#include "connectors/cli/columns.h"
#include "connectors/cli/grid.h"
#include "store/base/text.h"

static const flag_spec ROW_FLAGS[] = {{"stored", NULL, "ID is the stored key, salt included, with \\xNN escapes"}, {0}};

static bool names_stored_key(const invocation *call)
{
    return arguments_flag(&call->args, "stored") != NULL;
}

static status aim(invocation *call, bool at_cells, bool may_create, error_info *err)
{
    const char *id = call->args.operands[1];
    if (id[0] == 0)
        return error_usage(err, "the ID is empty");
    const status rc = command_connect(call, may_create, err);
    if (rc != STATUS_OK)
        return rc;
    session_target(call->session, call->table, at_cells ? "/_row" : "/_doc");
    session_add_segment(call->session, id);
    session_add_parameter(call->session, "by", at_cells && !names_stored_key(call) ? "id" : NULL);
    return STATUS_OK;
}

/* A get reads both the family and the field of a name. A delete removes only what was surely named. */
static status list_columns(buffer *list, invocation *call, bool with_fields, error_info *err)
{
    status rc = STATUS_OK;
    for (size_t i = 2; rc == STATUS_OK && i < call->args.operand_count; i++) {
        const char *name = call->args.operands[i], *column;
        rc = columns_of_field(&column, call, slice_of_string(name), err);
        if (column != NULL && with_fields)
            buffer_printf(list, "%s%s", list->size ? "," : "", column);
        else if (column != NULL)
            display_note("[%s] is taken as a family; to delete the field, name its column, %s", name, column);
        if (column == NULL || !with_fields || strchr(name, ' ') == NULL)
            buffer_printf(list, "%s%s", list->size ? "," : "", name);
    }
    return rc == STATUS_OK ? buffer_status(list, err) : rc;
}

static status aim_at_columns(invocation *call, bool is_get, error_info *err)
{
    const bool has_columns = call->args.operand_count > 2;
    buffer list = {0};
    status rc = list_columns(&list, call, is_get, err);
    if (rc == STATUS_OK)
        rc = aim(call, (is_get && !call->json) || has_columns || names_stored_key(call), false, err);
    if (rc == STATUS_OK && has_columns)
        session_add_parameter(call->session, "columns", buffer_string(&list));
    buffer_free(&list);
    return rc;
}

static status call_on_row(json_object **reply, invocation *call, const char *method, error_info *err)
{
    const status rc = command_call(reply, call, method, err);
    if (rc == STATUS_NOT_FOUND && err->type != NO_TABLE_ERROR)
        return error_set(err, rc, "%s has no row [%s]%s", call->table, call->args.operands[1],
                         call->args.operand_count > 2 ? " with those columns" : "");
    return rc;
}

static status get(invocation *call, error_info *err)
{
    json_object *reply;
    status rc = aim_at_columns(call, true, err);
    if (rc != STATUS_OK || (rc = call_on_row(&reply, call, "GET", err)) != STATUS_OK || call->json)
        return rc;
    grid g = {0};
    json_object *cells = json_member(reply, "cells");
    if (!json_object_is_type(cells, json_type_object))
        return error_set(err, STATUS_UNAVAILABLE, "the server's reply has no cells");
    json_object_object_foreach (cells, column, value) {
        grid_add_row(&g);
        grid_put(&g, "column", column);
        grid_put(&g, "value", "null");
        grid_put_json(&g, "value", value);
    }
    return grid_print(&g, err);
}

static status report_write(invocation *call, const char *method, error_info *err)
{
    json_object *reply;
    const status rc = call_on_row(&reply, call, method, err);
    if (rc == STATUS_OK && !call->json)
        display_line("%s %s", member_string(reply, "result"), member_string(reply, "_id"));
    return rc;
}

static status put_cells(invocation *call, error_info *err)
{
    buffer_add_string(&call->body, "{\"cells\":{");
    for (size_t i = 2; i < call->args.operand_count; i++) {
        slice column, value = slice_of_string(call->args.operands[i]);
        const bool joined = slice_cut(&column, &value, '=');
        if (!joined && i + 1 < call->args.operand_count)
            value = slice_of_string(call->args.operands[++i]);
        else if (!joined)
            return error_usage(err, "[%s] has no value; write FAMILY:QUALIFIER=VALUE", call->args.operands[i]);
        if (!text_is_utf8(column) || !text_is_utf8(value))
            return error_usage(err, "[%s] is not UTF-8; write other bytes as \\xNN", call->args.operands[i]);
        const bool is_json = joined && column.size > 0 && column.data[column.size - 1] == ':';
        json_object *typed = NULL;
        if (is_json && json_read_in(&typed, call->memory, value, err) != STATUS_OK)
            return error_prefix(err, "%s", call->args.operands[i]);
        const char *of_field;
        column.size -= is_json;
        if (columns_of_field(&of_field, call, column, err) != STATUS_OK)
            return err->code;
        json_add_key_slice(&call->body, of_field ? slice_of_string(of_field) : column);
        if (is_json)
            json_add_value(&call->body, typed);
        else
            json_add_string(&call->body, value);
    }
    buffer_add_string(&call->body, "}}");
    const status rc = aim(call, true, true, err);
    return rc == STATUS_OK ? report_write(call, "PUT", err) : rc;
}

static status put(invocation *call, error_info *err)
{
    const size_t count = call->args.operand_count;
    const char *last = call->args.operands[count - 1];
    const bool from_input = strcmp(last, "-") == 0;
    if (count > 3 || (!from_input && last[text_count_spaces(slice_of_string(last))] != '{'))
        return count > 2 ? put_cells(call, err) : error_usage(err, "put needs a JSON object, or cells after the ID");
    if (names_stored_key(call))
        return error_usage(err, "--stored goes with cells, not with a JSON document");
    status rc = STATUS_OK;
    if (from_input)
        rc = command_read_file(&call->body, last, err);
    else
        buffer_add_string(&call->body, last);
    if (rc == STATUS_OK && count == 3)
        rc = aim(call, false, true, err);
    else if (rc == STATUS_OK && (rc = command_connect(call, true, err)) == STATUS_OK)
        session_target(call->session, call->table, "/_doc");
    return rc == STATUS_OK ? report_write(call, count == 3 ? "PUT" : "POST", err) : rc;
}

static status delete_row(invocation *call, error_info *err)
{
    const status rc = aim_at_columns(call, false, err);
    return rc == STATUS_OK ? report_write(call, "DELETE", err) : rc;
}

const command COMMAND_GET = {
    .name = "get",
    .operands = "TABLE ID [COLUMN...]",
    .operands_least = 2,
    .operands_most = SIZE_MAX,
    .summary = "Show one row, or some of its fields, columns and families",
    .examples = "get events 'dev-7|1700000000000|42' --data data\nget users u1 cf1:name cf2 --data data",
    .flags = ROW_FLAGS,
    .run = get,
};

const command COMMAND_PUT = {
    .name = "put",
    .operands = "TABLE [ID] JSON, or TABLE ID COLUMN=TEXT COLUMN:=JSON...",
    .operands_least = 2,
    .operands_most = SIZE_MAX,
    .summary = "Write a document (- reads it from standard input), or merge cells into a row",
    .examples = "put books 1 '{\"title\": \"Dune\"}' --data data\nput users u1 cf1:city=Oslo d:age:=41 --data data",
    .flags = ROW_FLAGS,
    .run = put,
};

const command COMMAND_DELETE = {
    .name = "delete",
    .operands = "TABLE ID [COLUMN...]",
    .operands_least = 2,
    .operands_most = SIZE_MAX,
    .summary = "Delete one row, or some of its columns and families",
    .examples = "delete books 1 --data data\ndelete users u1 cf1:city --data data",
    .flags = ROW_FLAGS,
    .run = delete_row,
};
