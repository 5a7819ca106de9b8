/* `rowbridge scan`: rows in key order. */
#include "connectors/cli/command.h"
#include "connectors/cli/grid.h"

/* A readable scan is fetched and laid out a page at a time. Past so many columns, each cell gets a line. */
enum { PAGE_ROWS = 500, SIDE_BY_SIDE_MAX = 64 };

static status put_bound(invocation *call, const char *name, error_info *err)
{
    const char *text = arguments_flag(&call->args, name);
    json_object *parts;
    if (text == NULL)
        return STATUS_OK;
    if (text[0] != '[') {
        json_put_string(&call->body, name, text);
        return STATUS_OK;
    }
    if (json_read_in(&parts, call->memory, slice_of_string(text), err) != STATUS_OK)
        return error_usage(
            err, "--%s starts with [, so it must be a JSON array of key parts; a stored key starts with \\x5B: %s",
            name, err->message);
    json_add_key(&call->body, name);
    json_add_value(&call->body, parts);
    return STATUS_OK;
}

static status build_scan(invocation *call, int64_t limit, const char *cursor, error_info *err)
{
    buffer *body = &call->body;
    const arguments *args = &call->args;
    buffer_set(body, SLICE_LITERAL("{"));
    json_put_bool(body, "reverse", arguments_flag(args, "reverse") != NULL);
    json_put_bool(body, "full_scan", arguments_flag(args, "full-scan") != NULL);
    if (arguments_flag(args, "columns") != NULL)
        command_put_list(body, "columns", arguments_flag(args, "columns"));
    if (arguments_flag(args, "filter") != NULL)
        json_put_string(body, "filter", arguments_flag(args, "filter"));
    if (limit > 0)
        json_put_int(body, "limit", limit);
    if (cursor != NULL)
        json_put_string(body, "cursor", cursor);
    status rc = put_bound(call, "start", err);
    if (rc == STATUS_OK && (rc = put_bound(call, "stop", err)) == STATUS_OK)
        rc = put_bound(call, "prefix", err);
    buffer_add_u8(body, '}');
    session_target(call->session, call->table, "/_scan");
    return rc == STATUS_OK ? buffer_status(body, err) : rc;
}

static void lay_out(grid *g, json_object *rows, bool side_by_side)
{
    for (size_t i = 0; i < json_list_count(rows) && g->columns.count <= SIDE_BY_SIDE_MAX; i++) {
        json_object *r = json_list_at(rows, i), *cells = json_member(r, "cells");
        grid_add_row(g);
        grid_put_json(g, "_id", json_member(r, "_id"));
        if (!json_object_is_type(cells, json_type_object))
            continue;
        bool first = true;
        json_object_object_foreach (cells, column, value) {
            if (!side_by_side && !first)
                grid_add_row(g);
            if (!side_by_side)
                grid_put(g, "column", column);
            grid_put_json(g, side_by_side ? column : "value", value);
            first = false;
        }
    }
}

static status print_page(json_object *rows, error_info *err)
{
    grid g = {0};
    lay_out(&g, rows, true);
    if (g.columns.count > SIDE_BY_SIDE_MAX) {
        grid_free(&g);
        lay_out(&g, rows, false);
    }
    const status rc = grid_print(&g, err);
    return rc == STATUS_OK ? display_flush(err) : rc;
}

static status print_pages(invocation *call, int64_t limit, const char *cursor, error_info *err)
{
    uint64_t shown = 0;
    status rc;
    do {
        json_object *reply;
        const int64_t left = limit - (int64_t)shown;
        rc = build_scan(call, limit > 0 && left < PAGE_ROWS ? left : PAGE_ROWS, cursor, err);
        if (rc != STATUS_OK || (rc = command_call(&reply, call, "POST", err)) != STATUS_OK)
            return rc;
        rc = print_page(json_member(reply, "rows"), err);
        shown += json_list_count(json_member(reply, "rows"));
        cursor = json_object_get_string(json_member(reply, "cursor"));
    } while (rc == STATUS_OK && cursor != NULL && (limit == 0 || shown < (uint64_t)limit));
    display_aside("%s row%s%s%s", display_count(shown).text, plural(shown), cursor ? "; for more, add --cursor " : "",
                  cursor ? cursor : "");
    return rc;
}

static status scan(invocation *call, error_info *err)
{
    int64_t limit = 0;
    const char *cursor = arguments_flag(&call->args, "cursor");
    status rc = arguments_int(&limit, &call->args, "limit", 1, INT64_MAX, err);
    if (rc != STATUS_OK || (rc = command_connect(call, false, err)) != STATUS_OK)
        return rc;
    if (!call->json)
        return print_pages(call, limit, cursor, err);
    if ((rc = build_scan(call, limit, cursor, err)) == STATUS_OK &&
        (rc = session_stream(call->session, "POST", buffer_slice(&call->body), err)) == STATUS_OK)
        display_text(SLICE_LITERAL("\n"));
    return rc;
}

const command COMMAND_SCAN = {
    .name = "scan",
    .operands = "TABLE",
    .operands_least = 1,
    .operands_most = 1,
    .summary = "Show rows in key order, between bounds or through an HBase filter",
    .examples = "scan events --prefix '[\"dev-7\"]' --limit 20 --data data\n"
                "scan users --start u1 --stop u5 --filter \"ValueFilter(=,'substring:oslo')\" --data data",
    .flags =
        (const flag_spec[]){
            {"start", "BOUND", "inclusive; a stored key, or a JSON array of leading key parts"},
            {"stop", "BOUND", "exclusive"},
            {"prefix", "BOUND", "only the keys that start with it"},
            {"reverse", NULL, "from the last key to the first"},
            {"columns", "LIST", "such as cf1:col1,cf2"},
            {"filter", "FILTER", "in HBase's filter language"},
            {"full-scan", NULL, "let a filter with no bound read the whole table"},
            {"limit", "N", "at most so many rows"},
            {"cursor", "CURSOR", "go on where an earlier scan stopped"},
            {0},
        },
    .run = scan,
};
