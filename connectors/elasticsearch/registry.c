#include "connectors/elasticsearch/registry.h"
#include "store/base/text.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { RECORD_FORMAT = 1, REGISTRY_NAME_BYTES = 96 };

/* As many as a data folder holds, which is also what one search may return. */
#define LISTING_PATH "/_search?size=10000&seq_no_primary_term=true&allow_partial_search_results=false"
#define SINCE "since_ms"

struct remote_registry {
    remote_cluster *cluster;
    const remote_options *options;
    char name[REGISTRY_NAME_BYTES];
    pthread_mutex_t lock;
    json_object *listed; /* The last listing's hits by table, each with SINCE added; or NULL. */
};

status registry_open(remote_registry **out, remote_cluster *cluster, const remote_options *options, error_info *err)
{
    remote_registry *registry = *out = calloc(1, sizeof *registry);
    if (registry == NULL)
        return error_no_memory(err);
    registry->cluster = cluster;
    registry->options = options;
    (void)snprintf(registry->name, sizeof registry->name, "%s_tables", options->prefix);
    pthread_mutex_init(&registry->lock, NULL);
    return STATUS_OK;
}

void registry_close(remote_registry *registry)
{
    if (registry == NULL)
        return;
    json_object_put(registry->listed);
    pthread_mutex_destroy(&registry->lock);
    free(registry);
}

static int64_t number_in(json_object *object, const char *name)
{
    return json_object_get_int64(json_member(object, name));
}

static record_revision revision_of(json_object *document)
{
    return (record_revision){number_in(document, "_seq_no"), number_in(document, "_primary_term")};
}

static status decode(table_record *out, arena *memory, const remote_registry *registry, json_object *document,
                     error_info *err)
{
    json_object *source = json_member(document, "_source");
    *out = (table_record){
        .table = arena_string(memory, json_text(json_member(document, "_id"))),
        .revision = revision_of(document),
        .seq = (uint64_t)number_in(source, "seq"),
        .has_long_keywords = json_object_get_boolean(json_member(source, "long_keywords")),
        .folder = (uint64_t)number_in(source, "folder"),
        .process = (uint64_t)number_in(source, "process"),
        .host = arena_string(memory, json_text(json_member(source, "host"))),
        .released = json_object_get_boolean(json_member(source, "released")),
        .progress = {(uint64_t)number_in(source, "generation"), (uint64_t)number_in(source, "epoch"),
                     number_in(source, "polled_ms"), number_in(source, "verified_ms"),
                     (uint64_t)number_in(source, "failed_rows")},
    };
    if (out->table == NULL || out->host == NULL ||
        !arena_copy(&out->schema, memory, json_text(json_member(source, "schema"))))
        return error_no_memory(err);
    if (number_in(source, "format") == RECORD_FORMAT &&
        remote_read_store_id(out->store_id, registry->options, json_member(source, "store")))
        return STATUS_OK;
    return error_set(err, STATUS_UNAVAILABLE, "[%.200s] in the remote index [%s] is no record that this version reads",
                     out->table, registry->name);
}

static void encode(buffer *out, const remote_registry *registry, const table_record *record)
{
    buffer_add_u8(out, '{');
    json_put_int(out, "format", RECORD_FORMAT);
    remote_put_store_id(out, registry->options, record->store_id);
    json_put_slice(out, "schema", record->schema);
    json_put_uint(out, "seq", record->seq);
    json_put_bool(out, "long_keywords", record->has_long_keywords);
    json_put_uint(out, "folder", record->folder);
    json_put_uint(out, "process", record->process);
    json_put_string(out, "host", record->host);
    json_put_bool(out, "released", record->released);
    json_put_uint(out, "generation", record->progress.generation);
    json_put_uint(out, "epoch", record->progress.epoch);
    json_put_int(out, "polled_ms", record->progress.polled_ms);
    json_put_int(out, "verified_ms", record->progress.verified_ms);
    json_put_uint(out, "failed_rows", record->progress.failed_rows);
    buffer_add_u8(out, '}');
}

/* `request` lacks its index and its path, which is that of the table's document and then `parameters`. */
static status call_on_record(cluster_reply *reply, remote_registry *registry, cluster_request request,
                             const char *table, const char *parameters, error_info *err)
{
    buffer path = {0};
    buffer_add_string(&path, "/_doc/");
    for (const char *at = table; *at != 0; at++)
        buffer_printf(&path, "%%%02X", (uint8_t)*at);
    buffer_add_string(&path, parameters);
    request.index = registry->name;
    request.path = buffer_string(&path);
    const status rc = path.failed ? error_no_memory(err) : cluster_call(registry->cluster, reply, &request, err);
    buffer_free(&path);
    return rc;
}

status registry_read(table_record *out, arena *memory, remote_registry *registry, const char *table,
                     const deadline *limit, error_info *err)
{
    cluster_reply reply = {0};
    /* A replica may be a write behind, which at worst makes the next conditional write fail. */
    status rc = call_on_record(&reply, registry, (cluster_request){.method = "GET", .limit = limit}, table, "", err);
    if (rc == STATUS_OK)
        rc = decode(out, memory, registry, reply.json, err);
    else if (reply.http_status == REPLY_NOT_FOUND && json_member(reply.json, "found") != NULL)
        rc = error_set(err, STATUS_NOT_FOUND, "the remote cluster has no record of table [%s]", table);
    cluster_reply_free(&reply);
    return rc;
}

static bool note_listed(json_object *listed, json_object *earlier, const char *table, json_object *hit)
{
    json_object *before = json_member(earlier, table);
    const bool is_unchanged = before != NULL && revision_equal(revision_of(before), revision_of(hit));
    json_object *since = json_object_new_int64(is_unchanged ? number_in(before, SINCE) : clock_elapsed_ms());
    if (since == NULL || json_object_object_add(hit, SINCE, since) != 0) {
        json_object_put(since);
        return false;
    }
    return json_object_object_add(listed, table, hit) == 0 && json_object_get(hit) != NULL;
}

/* With the lock held. */
static status take_listing(table_record *records, arena *memory, remote_registry *registry, json_object *hits,
                           error_info *err)
{
    json_object *listed = json_object_new_object();
    status rc = records != NULL && listed != NULL ? STATUS_OK : error_no_memory(err);
    for (size_t i = 0; rc == STATUS_OK && i < json_list_count(hits); i++) {
        rc = decode(&records[i], memory, registry, json_list_at(hits, i), err);
        if (rc == STATUS_OK && !note_listed(listed, registry->listed, records[i].table, json_list_at(hits, i)))
            rc = error_no_memory(err);
    }
    json_object_put(rc == STATUS_OK ? registry->listed : listed);
    if (rc == STATUS_OK)
        registry->listed = listed;
    return rc;
}

status registry_list(table_record **out, size_t *count, arena *memory, remote_registry *registry, const deadline *limit,
                     error_info *err)
{
    cluster_reply reply = {0};
    const cluster_request request = {.method = "GET", .index = registry->name, .path = LISTING_PATH, .limit = limit};
    status rc = cluster_call(registry->cluster, &reply, &request, err);
    if (rc == STATUS_OK)
        rc = cluster_check_shards(reply.json, err);
    json_object *hits = json_member(json_member(reply.json, "hits"), "hits");
    *count = json_list_count(hits);
    *out = arena_array(memory, table_record, *count + 1);
    /* The reply shares its hits with the listing, and json-c counts references for one thread at a time. */
    pthread_mutex_lock(&registry->lock);
    if (rc == STATUS_OK || rc == STATUS_NOT_FOUND)
        rc = take_listing(*out, memory, registry, hits, err);
    cluster_reply_free(&reply);
    pthread_mutex_unlock(&registry->lock);
    return rc;
}

bool registry_recall(table_record *out, int64_t *since_ms, arena *memory, remote_registry *registry, const char *table)
{
    error_info ignored;
    pthread_mutex_lock(&registry->lock);
    json_object *hit = json_member(registry->listed, table);
    const bool found = hit != NULL && decode(out, memory, registry, hit, &ignored) == STATUS_OK;
    *since_ms = number_in(hit, SINCE);
    pthread_mutex_unlock(&registry->lock);
    return found;
}

/* It may be there already. */
static status create_index(remote_registry *registry, const deadline *limit, error_info *err)
{
    const cluster_request request = {
        .method = "PUT",
        .index = registry->name,
        .body = SLICE_LITERAL("{\"settings\":{\"number_of_shards\":1,\"auto_expand_replicas\":\"0-1\","
                              "\"refresh_interval\":\"1s\",\"translog.durability\":\"request\"},"
                              "\"mappings\":{\"dynamic\":false}}"),
        .limit = limit,
    };
    cluster_reply reply = {0};
    const status rc = cluster_call(registry->cluster, &reply, &request, err);
    const bool exists =
        slice_is(json_text(json_member(json_member(reply.json, "error"), "type")), "resource_already_exists_exception");
    cluster_reply_free(&reply);
    return exists ? STATUS_OK : rc;
}

static status change_record(record_revision *revision, remote_registry *registry, cluster_request request,
                            const char *table, bool urgent, error_info *err)
{
    char parameters[128];
    if (revision->primary_term == 0)
        (void)snprintf(parameters, sizeof parameters, "?refresh=true&op_type=create");
    else
        (void)snprintf(parameters, sizeof parameters, "?refresh=%s&if_seq_no=%" PRId64 "&if_primary_term=%" PRId64,
                       urgent ? "true" : "false", revision->seq_no, revision->primary_term);
    cluster_reply reply = {0};
    status rc = call_on_record(&reply, registry, request, table, parameters, err);
    if (rc == STATUS_OK)
        *revision = revision_of(reply.json);
    else if (rc == STATUS_NOT_FOUND || reply.http_status == REPLY_CONFLICT)
        rc = error_set(err, STATUS_CONFLICT, "the remote cluster's record of table [%s] changed meanwhile", table);
    cluster_reply_free(&reply);
    return rc;
}

status registry_write(remote_registry *registry, table_record *record, bool urgent, const deadline *limit,
                      error_info *err)
{
    buffer body = {0};
    encode(&body, registry, record);
    status rc = buffer_status(&body, err);
    if (rc == STATUS_OK && record->revision.primary_term == 0)
        rc = create_index(registry, limit, err);
    const cluster_request request = {.method = "PUT", .body = buffer_slice(&body), .limit = limit};
    if (rc == STATUS_OK)
        rc = change_record(&record->revision, registry, request, record->table, urgent, err);
    buffer_free(&body);
    return rc;
}

status registry_remove(remote_registry *registry, const table_record *record, const deadline *limit, error_info *err)
{
    record_revision revision = record->revision;
    const cluster_request request = {.method = "DELETE", .limit = limit};
    return change_record(&revision, registry, request, record->table, true, err);
}
