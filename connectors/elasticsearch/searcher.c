/* Searches a table's live generation. A view names the generation, and may hold a point in time on it. */
#include "connectors/elasticsearch/aggs.h"
#include "connectors/elasticsearch/dsl.h"
#include "connectors/elasticsearch/identity.h"
#include "connectors/elasticsearch/layout.h"
#include "connectors/elasticsearch/remote.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define WHOLE_ANSWERS "allow_partial_search_results=false"

enum { RELEASE_TIMEOUT_MS = 2000, PATH_TEXT_BYTES = 96 };

typedef struct remote_searcher {
    searcher shown; /* First. */
    remote_index *ix;
} remote_searcher;

typedef struct remote_view {
    searcher_view shown; /* First. */
    index_name alias;
    uint64_t epoch;
    bool has_long_keywords;

    int64_t keep_alive_ms; /* 0 with no point in time. */
    bool is_opensearch;
    pthread_mutex_t lock;
    buffer pit_id; /* Under the lock, since Elasticsearch may change it with each reply. */
} remote_view;

static bool is_reader(const remote_index *ix)
{
    return ix->shown.lease != NULL && ix->shown.lease->role == LEASE_READER;
}

/* As for a damaged index, the search then catches up again, which waits for the rebuild; a reader cannot. */
static status report_loss(const remote_index *ix, error_info *err)
{
    return error_set(err, is_reader(ix) ? STATUS_UNAVAILABLE : STATUS_CORRUPT,
                     "the remote index is missing, and is being rebuilt");
}

static status open_pit(remote_view *view, remote_cluster *cluster, const deadline *limit, error_info *err)
{
    cluster_reply reply = {0};
    status rc = cluster_call(cluster, &reply, &(cluster_request){.method = "GET", .path = "/", .limit = limit}, err);
    view->is_opensearch = json_member(json_member(reply.json, "version"), "distribution") != NULL;
    char path[PATH_TEXT_BYTES];
    (void)snprintf(path, sizeof path, "%s?keep_alive=%lldms", view->is_opensearch ? "/_search/point_in_time" : "/_pit",
                   (long long)view->keep_alive_ms);
    const cluster_request request = {.method = "POST", .index = view->alias.text, .path = path, .limit = limit};
    if (rc == STATUS_OK)
        rc = cluster_call(cluster, &reply, &request, err);
    if (rc == STATUS_OK) {
        buffer_add(&view->pit_id, json_text(json_member(reply.json, view->is_opensearch ? "pit_id" : "id")));
        rc = buffer_status(&view->pit_id, err);
    }
    cluster_reply_free(&reply);
    return rc;
}

/* A failure is left at that, since the cluster ends it by itself in time. */
static void close_pit(remote_view *view, remote_cluster *cluster)
{
    buffer body = {0};
    buffer_add_string(&body, view->is_opensearch ? "{\"pit_id\":[" : "{\"id\":");
    json_add_string(&body, buffer_slice(&view->pit_id));
    buffer_add_string(&body, view->is_opensearch ? "]}" : "}");
    const cluster_request request = {
        .method = "DELETE",
        .path = view->is_opensearch ? "/_search/point_in_time" : "/_pit",
        .body = buffer_slice(&body),
        .limit = &(deadline){.at_ms = clock_elapsed_ms() + RELEASE_TIMEOUT_MS},
    };
    cluster_reply reply = {0};
    error_info ignored;
    if (!body.failed)
        cluster_send(cluster, &reply, &request, &ignored);
    cluster_reply_free(&reply);
    buffer_free(&body);
}

static void release(searcher *s, searcher_view *shown)
{
    remote_view *view = (remote_view *)shown;
    if (view->pit_id.size > 0)
        close_pit(view, ((remote_searcher *)s)->ix->cluster);
    schema_release(shown->schema);
    buffer_free(&view->pit_id);
    pthread_mutex_destroy(&view->lock);
    free(view);
}

/* After a call on this alias failed. If a rebuild has replaced its index by one that answers the
 * same queries, sets *alias to that and returns true. Otherwise notes the loss, if it `is_missing`. */
static bool follow_swap(remote_index *ix, index_name *alias, uint64_t epoch, bool is_missing)
{
    pthread_mutex_lock(&ix->lock);
    remote_generation *live = ix->live;
    const bool is_live = live != NULL && strcmp(live->alias.text, alias->text) == 0;
    const bool follows = live != NULL && !is_live && live->shown.stamp.epoch == epoch;
    if (is_live && is_missing)
        live->lost = true;
    if (follows)
        *alias = live->alias;
    pthread_mutex_unlock(&ix->lock);
    return follows;
}

/* A reader hears of swaps only later, so it leaves them to the cluster, by way of the live alias. */
static status aim(remote_view *view, remote_index *ix, error_info *err)
{
    if (is_reader(ix)) {
        view->alias = identity_live_alias(ix);
        view->has_long_keywords = lease_has_long_keywords(ix->lease);
        return STATUS_OK;
    }
    pthread_mutex_lock(&ix->lock);
    const remote_generation *live = ix->live;
    const status rc = live != NULL ? STATUS_OK : report_loss(ix, err);
    if (live != NULL) {
        view->alias = live->alias;
        view->epoch = live->shown.stamp.epoch;
        view->has_long_keywords = live->has_long_keywords;
        view->shown.schema = live->published != NULL ? schema_retain(live->published) : NULL;
    }
    pthread_mutex_unlock(&ix->lock);
    return rc;
}

static status pin(searcher *s, searcher_view **out, int64_t keep_alive_ms, const deadline *limit, error_info *err)
{
    remote_index *ix = ((remote_searcher *)s)->ix;
    *out = NULL;
    remote_view *view = calloc(1, sizeof *view);
    if (view == NULL)
        return error_no_memory(err);
    pthread_mutex_init(&view->lock, NULL);
    view->keep_alive_ms = keep_alive_ms;

    status rc = aim(view, ix, err);
    if (rc == STATUS_OK && keep_alive_ms > 0) {
        do
            rc = open_pit(view, ix->cluster, limit, err);
        while (rc != STATUS_OK && follow_swap(ix, &view->alias, view->epoch, rc == STATUS_NOT_FOUND));
    }
    if (rc == STATUS_OK)
        *out = &view->shown;
    else
        release(s, &view->shown);
    return rc == STATUS_NOT_FOUND ? report_loss(ix, err) : rc;
}

/* Only rows have a key: tombstones do not, nor does a document that someone else put there. */
static void put_query(buffer *out, const search_spec *spec)
{
    json_put_raw(out, "query", "{\"bool\":{\"filter\":{\"exists\":{\"field\":\"" REMOTE_KEY "\"}}");
    if (spec->schema->rows.ttl_ms > 0)
        buffer_printf(out, ",\"must_not\":{\"range\":{\"" REMOTE_EXPIRES "\":{\"lte\":%lld}}}",
                      (long long)spec->now_ms);
    json_add_key(out, "must");
    remote_add_query(out, spec->schema, spec->query);
    buffer_add_string(out, "}}");
}

static bool asks_if_text_exists(const query *q)
{
    bool asks = q->kind == QUERY_EXISTS && q->field->type == FIELD_TEXT;
    for (size_t i = 0; !asks && i < query_child_count(q); i++)
        asks = asks_if_text_exists(query_child(q, i));
    return asks;
}

static status add_request(buffer *out, remote_view *view, const search_spec *spec, error_info *err)
{
    buffer_add_u8(out, '{');
    put_query(out, spec);
    if (spec->post_filter != NULL) {
        json_add_key(out, "post_filter");
        remote_add_query(out, spec->schema, spec->post_filter);
    } else if (asks_if_text_exists(spec->query)) {
        /* Without one, OpenSearch counts only the rows whose text has a token, though it finds all. */
        json_put_raw(out, "post_filter", "{\"match_all\":{}}");
    }
    if (spec->has_min_score)
        json_put_double(out, "min_score", spec->min_score);
    json_put_uint(out, "size", spec->size < INT32_MAX ? spec->size : INT32_MAX);
    if (spec->count_limit == 0 || spec->count_limit >= INT32_MAX)
        json_put_bool(out, "track_total_hits", spec->count_limit != 0);
    else
        json_put_uint(out, "track_total_hits", spec->count_limit);
    if (spec->size > 0)
        remote_put_hit_options(out, spec->schema, &spec->sort, spec->scores);
    if (spec->size > 0 && spec->after != NULL)
        remote_put_search_after(out, spec->schema, &spec->sort, spec->after, spec->table);
    if (view->keep_alive_ms > 0) {
        buffer_printf(out, ",\"pit\":{\"keep_alive\":\"%lldms\"", (long long)view->keep_alive_ms);
        pthread_mutex_lock(&view->lock);
        json_put_slice(out, "id", buffer_slice(&view->pit_id));
        pthread_mutex_unlock(&view->lock);
        buffer_add_u8(out, '}');
    }
    const status rc = spec->aggs != NULL ? remote_put_aggs(out, spec->aggs, spec->table, err) : STATUS_OK;
    buffer_add_u8(out, '}');
    return rc == STATUS_OK ? buffer_status(out, err) : rc;
}

static status send_search(cluster_reply *reply, remote_index *ix, const remote_view *view, const search_spec *spec,
                          slice body, error_info *err)
{
    index_name alias = view->alias;
    /* Without the first phase, each shard would score by its own term counts. One shard skips it. */
    const cluster_request request = {
        .method = "POST",
        .index = view->keep_alive_ms == 0 ? alias.text : NULL,
        .path = query_needs_statistics(spec->query) ? "/_search?search_type=dfs_query_then_fetch&" WHOLE_ANSWERS
                                                    : "/_search?" WHOLE_ANSWERS,
        .body = body,
        .limit = spec->limit,
    };
    status rc;
    /* An index that is dropped under a search fails it in many ways, so any failure looks for a swap. */
    do {
        rc = cluster_call(ix->cluster, reply, &request, err);
        if (rc == STATUS_OK)
            rc = cluster_check_shards(reply->json, err);
    } while (rc != STATUS_OK && view->keep_alive_ms == 0 &&
             follow_swap(ix, &alias, view->epoch, rc == STATUS_NOT_FOUND));
    if (view->keep_alive_ms > 0 && reply->http_status == REPLY_NOT_FOUND)
        return error_typed(err, STATUS_NOT_FOUND, "search_context_missing_exception",
                           "the remote index no longer has this point in time");
    return rc == STATUS_NOT_FOUND ? report_loss(ix, err) : rc;
}

/* A request that the cluster will never take is the user's to mend, unlike a cluster that is down. */
static status blame(const cluster_reply *reply, status rc, error_info *err)
{
    static const char *const REQUEST_FAULTS[] = {"too_many_buckets", "too_many_clauses", "too_many_nested_clauses"};
    bool is_requests = reply->http_status == REPLY_BAD_REQUEST && strstr(err->message, "index_closed") == NULL;
    for (size_t i = 0; i < COUNT_OF(REQUEST_FAULTS); i++)
        is_requests |= strstr(err->message, REQUEST_FAULTS[i]) != NULL;
    return rc == STATUS_UNAVAILABLE && is_requests ? error_with_code(err, STATUS_INVALID) : rc;
}

static status read_hits(search_result *out, arena *memory, const search_spec *spec, json_object *found, error_info *err)
{
    json_object *hits = json_member(found, "hits");
    json_object *max_score = json_member(found, "max_score");
    out->hit_count = json_list_count(hits) < spec->size ? json_list_count(hits) : spec->size;
    out->total = json_object_get_uint64(json_member(json_member(found, "total"), "value"));
    out->max_score = max_score != NULL && spec->scores ? (float)json_object_get_double(max_score) : NAN;
    out->hits = arena_array(memory, search_hit, out->hit_count + 1);
    status rc = out->hits != NULL ? STATUS_OK : error_no_memory(err);
    for (size_t i = 0; i < out->hit_count && rc == STATUS_OK; i++) {
        rc = remote_read_hit(&out->hits[i], memory, spec->schema, &spec->sort, json_list_at(hits, i), err);
        out->hits[i].table = spec->table;
    }
    return rc;
}

static bool needs_whole_keywords(const search_spec *spec)
{
    return remote_query_needs_whole_keywords(spec->query) || remote_order_needs_whole_keywords(&spec->sort) ||
           (spec->post_filter != NULL && remote_query_needs_whole_keywords(spec->post_filter)) ||
           (spec->aggs != NULL && remote_aggs_need_whole_keywords(spec->aggs, spec->table));
}

static status search(searcher *s, searcher_view *shown, search_result *out, arena *memory, const search_spec *spec,
                     error_info *err)
{
    remote_view *view = (remote_view *)shown;
    buffer body = {0};
    cluster_reply reply = {0};
    *out = (search_result){.approximate = view->has_long_keywords && needs_whole_keywords(spec)};
    status rc = add_request(&body, view, spec, err);
    if (rc == STATUS_OK)
        rc = send_search(&reply, ((remote_searcher *)s)->ix, view, spec, buffer_slice(&body), err);
    if (rc != STATUS_OK) {
        rc = blame(&reply, rc, err);
        goto cleanup;
    }
    json_object *pit_id = json_member(reply.json, "pit_id");
    if (pit_id != NULL) {
        pthread_mutex_lock(&view->lock);
        buffer_set(&view->pit_id, json_text(pit_id));
        pthread_mutex_unlock(&view->lock);
    }
    rc = read_hits(out, memory, spec, json_member(reply.json, "hits"), err);
    if (rc == STATUS_OK && spec->aggs != NULL)
        rc = remote_read_aggs(&out->approximate, spec->aggs, spec->table, memory,
                              json_member(reply.json, "aggregations"), err);
cleanup:
    cluster_reply_free(&reply);
    buffer_free(&body);
    return rc;
}

static void close_searcher(searcher *s)
{
    free(s);
}

status remote_searcher_open(searcher **out, index_writer *writer, error_info *err)
{
    static const searcher_ops OPS = {.pin = pin, .release = release, .search = search, .close = close_searcher};
    remote_searcher *s = calloc(1, sizeof *s);
    *out = (searcher *)s;
    if (s == NULL)
        return error_no_memory(err);
    *s = (remote_searcher){{&OPS}, (remote_index *)writer};
    return STATUS_OK;
}
