/* `rowbridge export`: a table's rows, or those that match, from one snapshot. */
#include "connectors/cli/query.h"
#include "connectors/files/csv_export.h"
#include "store/base/text.h"

static status keep_piece(void *context, slice piece, error_info *err)
{
    return csv_export_add(context, piece, err);
}

static status print_csv(invocation *call, slice request, error_info *err)
{
    const bool on_terminal = display_width() != SIZE_MAX;
    csv_export *rows;
    status rc = csv_export_open(&rows, err);
    if (rc == STATUS_OK)
        rc = session_receive(call->session, "POST", request, keep_piece, rows, err);
    for (slice record; rc == STATUS_OK && (rc = csv_export_next(rows, &record, err)) == STATUS_OK;) {
        buffer_clear(&call->body);
        (on_terminal ? text_add_printable : buffer_add)(&call->body, record);
        buffer_add_string(&call->body, "\r\n");
        if ((rc = buffer_status(&call->body, err)) == STATUS_OK)
            rc = display_json(buffer_slice(&call->body), err);
    }
    csv_export_close(rows);
    return rc == STATUS_DONE ? STATUS_OK : rc;
}

static status export_rows(invocation *call, error_info *err)
{
    const char *text = arguments_flag(&call->args, "query"), *format = arguments_flag(&call->args, "format");
    const bool as_csv = format != NULL && strcmp(format, "csv") == 0;
    if (format != NULL && !as_csv && strcmp(format, "jsonl") != 0)
        return error_usage(err, "--format takes jsonl or csv");
    json_object *request;
    status rc = query_read_words(&text, call, (const char *[]){text}, text != NULL, err);
    if (rc != STATUS_OK || (rc = command_connect(call, false, err)) != STATUS_OK ||
        (rc = query_make_request(&request, &(field_check){.call = call}, text, err)) != STATUS_OK)
        return rc;
    session_target(call->session, call->table, "/_export");
    return as_csv ? print_csv(call, json_text(request), err)
                  : session_stream(call->session, "POST", json_text(request), err);
}

const command COMMAND_EXPORT = {
    .name = "export",
    .operands = "TABLE",
    .operands_least = 1,
    .operands_most = 1,
    .summary = "Print rows as JSON Lines that import reads back, or as CSV",
    .examples = "export events --data data > events.jsonl\n"
                "export events --query 'ts:[now-1d/d TO now/d}' --format csv --data data",
    .flags =
        (const flag_spec[]){
            {"query", "QUERY", "only the rows that match, as for search"},
            {"format", "jsonl|csv", "csv is for spreadsheets: text that would run as a formula gets a leading '"},
            {0},
        },
    .run = export_rows,
};
