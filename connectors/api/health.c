/* connectors/api/health.c: what the server and its tables say of themselves: `GET /`,
 * `_cluster/health` and `_status`. */
#include "connectors/api/health.h"
#include "connectors/api/route.h"

enum { HEALTH_WAIT_MS = 30 * 1000, HEALTH_POLL_MS = 50 };

const char *const api_health_names[] = {"green", "yellow", "red", NULL};

/* `version.number` is the Elasticsearch protocol that is spoken; clients check it. */
static status describe_server(api_call *call, error_info *err)
{
    (void)err;
    buffer_add_string(call->out, "{\"name\":\"rowbridge\",\"cluster_name\":\"rowbridge\",\"cluster_uuid\":\"_na_\","
                                 "\"version\":{\"number\":\"8.19.0\",\"build_flavor\":\"default\","
                                 "\"minimum_wire_compatibility_version\":\"7.17.0\","
                                 "\"minimum_index_compatibility_version\":\"7.0.0\","
                                 "\"rowbridge\":\"" ROWBRIDGE_VERSION "\"},"
                                 "\"tagline\":\"Rows by key, and by everything else\"}");
    return STATUS_OK;
}

/* ---- _cluster/health ---- */

api_health api_table_health(table *t)
{
    if (t == NULL)
        return HEALTH_RED;
    indexer_status index;
    indexer_get_status(&index, table_indexer(t));
    return index.trouble.code == STATUS_OK ? HEALTH_GREEN : HEALTH_YELLOW;
}

static api_health worst_health(size_t *unopened, engine *eng, const api_tables *tables)
{
    api_health worst = HEALTH_GREEN;
    *unopened = 0;
    for (size_t i = 0; i < tables->count; i++) {
        error_info err;
        table *t = NULL;
        const status rc = engine_table(&t, eng, tables->names[i], &err);
        if (rc != STATUS_OK && api_is_missing_table(&err))
            continue;
        const api_health health = api_table_health(t);
        worst = health > worst ? health : worst;
        *unopened += health == HEALTH_RED;
        table_release(t);
    }
    return worst;
}

static void add_cluster(buffer *out, api_health health, bool timed_out, size_t tables, size_t unopened)
{
    buffer_add_string(out, "{\"cluster_name\":\"rowbridge\"");
    json_put_string(out, "status", api_health_names[health]);
    json_put_bool(out, "timed_out", timed_out);
    buffer_add_string(out, ",\"number_of_nodes\":1,\"number_of_data_nodes\":1");
    json_put_uint(out, "active_primary_shards", tables - unopened);
    json_put_uint(out, "active_shards", tables - unopened);
    buffer_add_string(out, ",\"relocating_shards\":0,\"initializing_shards\":0");
    json_put_uint(out, "unassigned_shards", unopened);
    buffer_add_string(out, ",\"delayed_unassigned_shards\":0,\"number_of_pending_tasks\":0,"
                           "\"number_of_in_flight_fetch\":0,\"task_max_waiting_in_queue_millis\":0");
    json_put_double(out, "active_shards_percent_as_number",
                    tables != 0 ? 100.0 * (double)(tables - unopened) / (double)tables : 100.0);
    buffer_add_u8(out, '}');
}

static status cluster_health(api_call *call, error_info *err)
{
    int wanted = HEALTH_RED;
    int64_t wait_ms = HEALTH_WAIT_MS;
    api_tables tables = {0};
    status rc = api_param_choice(&wanted, call, "wait_for_status", api_health_names, err);
    if (rc == STATUS_OK)
        rc = api_param_duration(&wait_ms, call, "timeout", err);
    if (rc == STATUS_OK)
        rc = api_name_tables(&tables, call, call->id.size != 0 ? (const char *)call->id.data : NULL, err);

    const int64_t start_ms = clock_elapsed_ms();
    while (rc == STATUS_OK) {
        size_t unopened;
        const api_health health = worst_health(&unopened, call->engine, &tables);
        const bool reached = (int)health <= wanted;
        if (reached || clock_elapsed_ms() - start_ms >= wait_ms) {
            call->reply->http_status = reached ? HTTP_OK : HTTP_REQUEST_TIMEOUT;
            add_cluster(call->out, health, !reached, tables.count, unopened);
            break;
        }
        clock_sleep_ms(HEALTH_POLL_MS);
        rc = deadline_check(call->limit, err);
    }
    return rc;
}

/* ---- _status ---- */

static void put_store(buffer *out, rows_store *store)
{
    const rows_stats stats = store->ops->stats(store);
    json_put_raw(out, "store", "{");
    json_put_uint(out, "seq", stats.seq);
    json_put_uint(out, "flushed_seq", stats.flushed_seq);
    json_put_uint(out, "files", stats.files);
    json_put_uint(out, "file_bytes", stats.file_bytes);
    json_put_uint(out, "memtable_bytes", stats.memtable_bytes);
    json_put_uint(out, "change_log_bytes", stats.change_log_bytes);
    json_put_uint(out, "flushes", stats.flushes);
    json_put_uint(out, "compactions", stats.compactions);
    json_put_uint(out, "blocks_read", stats.blocks_read);
    json_put_uint(out, "cache_misses", stats.cache_misses);
    json_put_raw(out, "bloom", "{");
    json_put_uint(out, "checks", stats.bloom_checks);
    json_put_uint(out, "skips", stats.bloom_skips);
    json_put_uint(out, "false_positives", stats.bloom_false_positives);
    buffer_add_string(out, "}}");
}

static status put_buckets(api_call *call, error_info *err)
{
    api_row_counts counts;
    const status rc = api_count_rows(&counts, call, call->table, api_param(call, "buckets") != NULL, err);
    if (rc != STATUS_OK || counts.buckets == NULL)
        return rc;
    json_put_uint(call->out, "rows", counts.rows);
    json_put_raw(call->out, "buckets", "[");
    for (size_t i = 0; i < counts.bucket_count; i++) {
        json_add_comma(call->out);
        buffer_add_uint(call->out, counts.buckets[i]);
    }
    buffer_add_u8(call->out, ']');
    return STATUS_OK;
}

static status table_status(api_call *call, error_info *err)
{
    buffer *out = call->out;
    bool with_buckets = true;
    status rc = api_param_bool(&with_buckets, call, "buckets", err);
    buffer_add_u8(out, '{');
    json_put_string(out, "table", call->table_name);
    if (rc == STATUS_OK && with_buckets)
        rc = put_buckets(call, err);
    put_store(out, table_store(call->table));
    json_add_key(out, "index");
    indexer_add_status(out, table_indexer(call->table));
    json_add_key(out, "jobs");
    indexer_add_jobs(out, table_indexer(call->table));
    buffer_add_u8(out, '}');
    return rc;
}

#define FOR_HEALTH \
    API_CLUSTER_PARAMETERS " expand_wildcards wait_for_status wait_for_events wait_for_no_relocating_shards" \
                           " wait_for_no_initializing_shards"

const api_route api_health_routes[] = {
    {API_GET, "/", API_READ, API_QUICK, NULL, describe_server},
    {API_GET, "/_cluster/health", API_READ, 0, FOR_HEALTH, cluster_health},
    {API_GET, "/_cluster/health/{tables}", API_READ, 0, FOR_HEALTH, cluster_health},
    {API_GET, "/{table}/_status", API_READ, API_OPEN_TABLE, "buckets", table_status},
    {0},
};
