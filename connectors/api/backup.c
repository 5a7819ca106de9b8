/* connectors/api/backup.c: `_backup` and `_check`. A backup is the reply itself, so no request ever names a path
 * on the server. */
#include "query/engine/backup.h"
#include "connectors/api/tables.h"
#include "query/engine/check.h"

static status pass_on(void *call, error_info *err)
{
    return api_stream(call, err);
}

static status send_backup(api_call *call, error_info *err)
{
    api_tables tables;
    const status rc = api_open_tables(&tables, call, call->table_name, err);
    if (rc != STATUS_OK)
        return rc;
    call->reply->content_type = "application/octet-stream";
    return backup_write(&(backup_sink){call->out, pass_on, call}, tables.items, tables.count, call->limit, err);
}

typedef status check_function(damage_report *found, engine *eng, const char *name, error_info *err);

/* `name` is a table's, or else that of one of the folder's own files, which is then the part too. */
static status add_problems(api_call *call, check_function *check, const char *name, const char *part, error_info *err)
{
    buffer *out = call->out;
    damage_report found = {0};
    status rc = deadline_check(call->limit, err);
    if (rc == STATUS_OK)
        rc = check(&found, call->engine, name, err);
    for (size_t i = 0; i < found.count; i++) {
        json_add_comma(out);
        buffer_add_u8(out, '{');
        if (check != engine_check_file)
            json_put_string(out, "table", name);
        json_put_string(out, "part", part);
        json_put_string(out, "reason", found.items[i].message);
        buffer_add_u8(out, '}');
    }
    damage_report_free(&found);
    return rc;
}

static status check_files(api_call *call, error_info *err)
{
    static const char *const folder_files[] = {"catalog", "backends", "keys"};
    api_tables tables;
    status rc = api_name_tables(&tables, call, call->table_name, err);
    if (rc != STATUS_OK)
        return rc;
    buffer_add_string(call->out, "{\"problems\":[");
    const size_t size_when_clean = call->out->size;
    for (size_t i = 0; rc == STATUS_OK && i < COUNT_OF(folder_files); i++)
        rc = add_problems(call, engine_check_file, folder_files[i], folder_files[i], err);
    for (size_t i = 0; rc == STATUS_OK && i < tables.count; i++) {
        rc = add_problems(call, engine_check_index, tables.names[i], "index", err);
        if (rc == STATUS_OK)
            rc = add_problems(call, engine_check_rows, tables.names[i], "rows", err);
    }
    const bool clean = call->out->size == size_when_clean;
    buffer_add_u8(call->out, ']');
    json_put_uint(call->out, "tables", tables.count);
    json_put_bool(call->out, "clean", clean);
    buffer_add_u8(call->out, '}');
    return rc;
}

const api_route api_backup_routes[] = {
    {API_GET, "/_backup", API_ADMIN, 0, "", send_backup},
    {API_GET, "/{table}/_backup", API_ADMIN, 0, "", send_backup},
    {API_POST, "/_check", API_ADMIN, 0, "", check_files},
    {API_POST, "/{table}/_check", API_ADMIN, 0, "", check_files},
    {0},
};
