/* connectors/api/backup.c: `_backup`, `_restore` and `_check`. A backup is the reply or the body itself, so no request
 * ever names a path on the server. */
#include "query/engine/backup.h"
#include "connectors/api/tables.h"
#include "connectors/api/upload.h"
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

/* The tables need not exist, so their names are taken as they stand. */
static status list_names(restore_options *out, api_call *call, error_info *err)
{
    const char **names = NULL;
    size_t capacity = 0;
    for (slice rest = slice_of_string(call->table_name != NULL ? call->table_name : ""), name; rest.size != 0;) {
        slice_cut(&name, &rest, ',');
        if (!arena_reserve(call->memory, names, capacity, out->name_count + 1) ||
            (names[out->name_count++] = arena_string(call->memory, name)) == NULL)
            return error_no_memory(err);
    }
    out->names = names;
    return STATUS_OK;
}

static status restore_upload(api_call *call, env_file *archive, bool replace, error_info *err)
{
    restore_options options = {.replace = replace, .limit = call->limit};
    backup_listing listing;
    status rc = list_names(&options, call, err);
    if (rc == STATUS_OK)
        rc = backup_restore(&listing, call->memory, call->engine, archive, &options, err);
    if (rc == STATUS_OK)
        backup_add_listing(call->out, &listing);
    if (rc == STATUS_CORRUPT) { /* The fault is the sender's. */
        error_prefix(err, "the backup that was sent");
        return error_with_code(err, STATUS_INVALID);
    }
    return rc;
}

static status receive_backup(api_call *call, error_info *err)
{
    const engine_place place = engine_get_place(call->engine);
    api_upload upload = {0};
    int64_t id = 0;
    bool more = false;
    bool replace = false;
    status rc = api_param_int(&id, call, "upload", 1, INT64_MAX, err);
    if (rc == STATUS_OK)
        rc = api_param_bool(&more, call, "more", err);
    if (rc == STATUS_OK)
        rc = api_param_bool(&replace, call, "replace", err);
    if (rc == STATUS_OK)
        rc = id != 0 ? api_upload_resume(&upload, call->uploads, id, err)
                     : api_upload_begin(&upload, call->uploads, place.env, place.dir, err);
    if (rc == STATUS_OK)
        rc = api_upload_add(&upload, call->body, err);
    if (rc == STATUS_OK && more) {
        buffer_add_u8(call->out, '{');
        json_put_int(call->out, "upload", upload.id);
        buffer_add_u8(call->out, '}');
        api_upload_park(call->uploads, &upload);
    } else if (rc == STATUS_OK) {
        rc = restore_upload(call, upload.file, replace, err);
    }
    env_file_close(upload.file);
    return rc;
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
    {API_POST, "/_restore", API_ADMIN, API_BODY | API_OWN_LEASE, "upload more replace", receive_backup},
    {API_POST, "/{table}/_restore", API_ADMIN, API_BODY | API_OWN_LEASE, "upload more replace", receive_backup},
    {API_POST, "/_check", API_ADMIN, 0, "", check_files},
    {API_POST, "/{table}/_check", API_ADMIN, 0, "", check_files},
    {0},
};
