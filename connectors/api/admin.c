/* connectors/api/admin.c: the routes that create, describe, flush and drop tables. */
#include "connectors/api/route.h"
#include "connectors/api/tables.h"

enum { REFRESH_WAIT_MS = 30 * 1000 };

static status create_table(api_call *call, error_info *err)
{
    json_object *body = NULL;
    bool is_automatic = false; /* As for an import, whose user asked for no table. */
    buffer report = {0};
    status rc = api_param_bool(&is_automatic, call, "auto_create", err);
    if (rc == STATUS_OK && is_automatic)
        rc = engine_check_auto_create(call->engine, call->table_name, err);
    if (rc == STATUS_OK)
        rc = api_body_object(&body, call, err);
    if (rc == STATUS_OK)
        rc = engine_create_reporting(&report, call->engine, call->table_name, body, err);
    buffer_add_string(call->out, "{\"acknowledged\":true,\"shards_acknowledged\":true");
    json_put_string(call->out, "index", call->table_name);
    if (report.size > 0 && !report.failed)
        json_put_raw(call->out, "hbase", buffer_string(&report));
    buffer_add_u8(call->out, '}');
    buffer_free(&report);
    return rc;
}

/* It opens none of them, so a damaged table can be dropped. */
static status drop_tables(api_call *call, error_info *err)
{
    const char *names = call->table_name;
    if (strchr(names, '*') != NULL || strcmp(names, "_all") == 0)
        return error_set(err, STATUS_INVALID, "Wildcard expressions or all indices are not allowed; name each table");
    api_tables tables = {0};
    status rc = api_name_tables(&tables, call, names, err);
    for (size_t i = 0; rc == STATUS_OK && i < tables.count; i++)
        rc = engine_drop(call->engine, tables.names[i], err);
    buffer_add_string(call->out, API_ACKNOWLEDGED);
    return rc;
}

static status table_exists(api_call *call, error_info *err)
{
    api_tables tables;
    const status rc = api_name_tables(&tables, call, call->table_name, err);
    if (rc == STATUS_OK && tables.count == 0)
        call->reply->http_status = HTTP_NOT_FOUND;
    return rc;
}

/* ---- Descriptions ---- */

enum { SHOW_MAPPINGS = 1, SHOW_SETTINGS = 2, SHOW_ALIASES = 4 };

static status describe(api_call *call, unsigned parts, error_info *err)
{
    buffer *out = call->out;
    api_tables tables = {0};
    status rc = api_open_tables(&tables, call, call->table_name, err);
    buffer_add_u8(out, '{');
    for (size_t i = 0; rc == STATUS_OK && i < tables.count; i++) {
        const schema *s = table_schema(tables.items[i]);
        json_add_key_slice(out, slice_of_string(tables.names[i]));
        buffer_add_u8(out, '{');
        if (parts & SHOW_ALIASES)
            json_put_raw(out, "aliases", "{}");
        if (parts & SHOW_MAPPINGS) {
            json_add_key(out, "mappings");
            schema_add_mappings(out, s);
        }
        if (parts & SHOW_SETTINGS) {
            json_put_raw(out, "settings", "{\"index\":");
            schema_add_settings(out, s);
            buffer_add_u8(out, '}');
        }
        buffer_add_u8(out, '}');
        schema_release(s);
    }
    buffer_add_u8(out, '}');
    return rc;
}

static status get_tables(api_call *call, error_info *err)
{
    return describe(call, SHOW_ALIASES | SHOW_MAPPINGS | SHOW_SETTINGS, err);
}

static status get_mappings(api_call *call, error_info *err)
{
    return describe(call, SHOW_MAPPINGS, err);
}

static status get_settings(api_call *call, error_info *err)
{
    return describe(call, SHOW_SETTINGS, err);
}

static status put_mapping(api_call *call, error_info *err)
{
    json_object *body = NULL;
    api_tables tables = {0};
    if (call->body.size == 0)
        return error_typed(err, STATUS_INVALID, "parse_exception", "request body is required");
    status rc = api_body_object(&body, call, err);
    if (rc == STATUS_OK)
        rc = api_open_tables(&tables, call, call->table_name, err);
    for (size_t i = 0; rc == STATUS_OK && i < tables.count; i++) {
        rc = table_put_mapping(tables.items[i], body, err);
        if (rc != STATUS_OK && tables.count > 1)
            error_prefix(err, "table [%s]", tables.names[i]);
    }
    buffer_add_string(call->out, API_ACKNOWLEDGED);
    return rc;
}

/* The object takes a reference of its own. */
static status add_member(json_object *object, const char *name, json_object *value, error_info *err)
{
    if (object == NULL || value == NULL || json_object_object_add(object, name, value) != 0)
        return error_no_memory(err);
    json_object_get(value);
    return STATUS_OK;
}

static bool is_under(const char *name, const char *group)
{
    return slice_is(slice_of(name, strcspn(name, ".")), group);
}

/* Sets the limits among `settings` in `limits`. Loaders turn refreshes and replicas off for a load
 * and on after it, which here changes nothing. */
static status pick_limits(json_object *limits, json_object *settings, error_info *err)
{
    status rc = STATUS_OK;
    json_object_object_foreach (settings, key, value) {
        const char *name = strncmp(key, "index.", strlen("index.")) == 0 ? key + strlen("index.") : key;
        const bool is_group = strcmp(key, "index") == 0 || strcmp(key, "settings") == 0;
        const bool is_limit =
            strcmp(name, "max_result_window") == 0 || is_under(name, "mapping") || is_under(name, "hbase");
        if (is_group && json_object_is_type(value, json_type_object))
            rc = pick_limits(limits, value, err);
        else if (is_limit && value == NULL)
            rc = error_set(err, STATUS_INVALID, "the setting [%.200s] needs a value", key);
        else if (is_limit)
            rc = add_member(limits, name, value, err);
        else if (strcmp(name, "refresh_interval") != 0 && strcmp(name, "number_of_replicas") != 0)
            rc = error_set(err, STATUS_INVALID, "the setting [%.200s] cannot be changed on an existing table", key);
        if (rc != STATUS_OK)
            break;
    }
    return rc;
}

static status put_settings(api_call *call, error_info *err)
{
    json_object *body = NULL;
    api_tables tables = {0};
    json_object *change = json_object_new_object();
    json_object *limits = json_object_new_object();
    status rc = add_member(change, "settings", limits, err);
    if (rc == STATUS_OK)
        rc = api_body_object(&body, call, err);
    if (rc == STATUS_OK)
        rc = api_open_tables(&tables, call, call->table_name, err);
    if (rc == STATUS_OK)
        rc = pick_limits(limits, body, err);
    for (size_t i = 0; rc == STATUS_OK && i < tables.count; i++) {
        rc = table_put_limits(tables.items[i], change, err);
        if (rc != STATUS_OK && tables.count > 1)
            error_prefix(err, "table [%s]", tables.names[i]);
    }
    json_object_put(limits);
    json_object_put(change);
    buffer_add_string(call->out, API_ACKNOWLEDGED);
    return rc;
}

/* ---- Upkeep ---- */

static void open_shards(buffer *out, size_t total, size_t failed)
{
    buffer_printf(out, "{\"_shards\":{\"total\":%zu,\"successful\":%zu,\"failed\":%zu", total, total - failed, failed);
}

static status for_each_table(api_call *call, status (*work)(table *, const deadline *, error_info *), error_info *err)
{
    api_tables tables = {0};
    status rc = api_open_tables(&tables, call, call->table_name, err);
    for (size_t i = 0; rc == STATUS_OK && i < tables.count; i++)
        rc = work(tables.items[i], call->limit, err);
    open_shards(call->out, tables.count, 0);
    buffer_add_string(call->out, "}}");
    return rc;
}

static status flush(api_call *call, error_info *err)
{
    return for_each_table(call, table_flush, err);
}

static status compact(api_call *call, error_info *err)
{
    bool waits = true;
    const status rc = api_param_bool(&waits, call, "wait_for_completion", err);
    if (rc == STATUS_OK && !waits)
        return error_set(err, STATUS_INVALID, "[wait_for_completion=false] is not supported on [_forcemerge]");
    return rc == STATUS_OK ? for_each_table(call, table_compact, err) : rc;
}

/* No search needs it but one with `consistency=eventual`. An index that is down is a failed shard
 * and not a failed request, since loaders refresh after writes that have all succeeded. */
static status refresh(api_call *call, error_info *err)
{
    api_tables tables;
    status rc = api_open_tables(&tables, call, call->table_name, err);
    if (rc != STATUS_OK)
        return rc;
    deadline limit = *call->limit;
    if (limit.at_ms == 0)
        limit.at_ms = clock_elapsed_ms() + REFRESH_WAIT_MS;

    buffer failures = {0};
    size_t failed = 0;
    for (size_t i = 0; i < tables.count; i++) {
        rows_store *store = table_store(tables.items[i]);
        if (indexer_catch_up(table_indexer(tables.items[i]), store->ops->seq(store), &limit, err) == STATUS_OK)
            continue;
        buffer_add_string(&failures, failed++ == 0 ? ",\"failures\":[{\"shard\":0" : ",{\"shard\":0");
        json_put_string(&failures, "index", tables.names[i]);
        json_add_key(&failures, "reason");
        api_add_cause(&failures, err);
        buffer_add_u8(&failures, '}');
    }
    open_shards(call->out, tables.count, failed);
    buffer_add(call->out, buffer_slice(&failures));
    buffer_add_string(call->out, failed != 0 ? "]}}" : "}}");
    rc = buffer_status(&failures, err);
    buffer_free(&failures);
    return rc;
}

#define FOR_TABLES API_TABLES_PARAMETERS " " API_CLUSTER_PARAMETERS
#define FOR_FLUSH API_TABLES_PARAMETERS " force wait_if_ongoing"
#define FOR_MERGE API_TABLES_PARAMETERS " max_num_segments only_expunge_deletes flush wait_for_completion"

const api_route api_admin_routes[] = {
    {API_PUT, "/{table}", API_ADMIN, API_BODY, API_CLUSTER_PARAMETERS " auto_create", create_table},
    {API_DELETE, "/{table}", API_ADMIN, 0, FOR_TABLES, drop_tables},
    {API_HEAD, "/{table}", API_READ, 0, FOR_TABLES, table_exists},
    {API_GET, "/{table}", API_READ, 0, FOR_TABLES, get_tables},
    {API_GET, "/{table}/_mapping", API_READ, 0, FOR_TABLES, get_mappings},
    {API_GET, "/_mapping", API_READ, 0, FOR_TABLES, get_mappings},
    {API_PUT | API_POST, "/{table}/_mapping", API_ADMIN, API_BODY, FOR_TABLES, put_mapping},
    {API_GET, "/{table}/_settings", API_READ, 0, FOR_TABLES, get_settings},
    {API_GET, "/_settings", API_READ, 0, FOR_TABLES, get_settings},
    {API_PUT, "/{table}/_settings", API_ADMIN, API_BODY, FOR_TABLES, put_settings},
    {API_GET | API_POST, "/{table}/_refresh", API_WRITE, 0, API_TABLES_PARAMETERS, refresh},
    {API_GET | API_POST, "/_refresh", API_WRITE, 0, API_TABLES_PARAMETERS, refresh},
    {API_GET | API_POST, "/{table}/_flush", API_ADMIN, 0, FOR_FLUSH, flush},
    {API_GET | API_POST, "/_flush", API_ADMIN, 0, FOR_FLUSH, flush},
    {API_POST, "/{table}/_forcemerge", API_ADMIN, 0, FOR_MERGE, compact},
    {API_POST, "/_forcemerge", API_ADMIN, 0, FOR_MERGE, compact},
    {0},
};
