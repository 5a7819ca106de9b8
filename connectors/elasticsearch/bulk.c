/* A stream of rows into one generation, as `_bulk` requests.
 *
 * Every item is an `index` with the pass's version; a delete is a tombstone, because the cluster
 * forgets a real delete's version and would then let a late put revive the row. Versions are
 * `external_gte`, so a resend is applied again and a 409 never stands for success. Since our own
 * versions never fall, a 409 means that someone else has changed or deleted the document, and the
 * item is sent again above their version: unless they are our successor, which the lease tells.
 */
#include "connectors/elasticsearch/bulk.h"
#include "connectors/elasticsearch/layout.h"
#include "store/base/text.h"
#include <stdlib.h>

#define BULK_PATH "/_bulk?require_alias=true&filter_path=items.*.status,items.*.error,error"

enum { BULK_BYTES_MIN = 4096 };

/* Offsets into its batch. */
typedef struct bulk_item {
    size_t action, document, end; /* In `body`. */
    size_t key, key_end;          /* In `keys`. */
    uint64_t version;
    bool is_tombstone;
} bulk_item;

typedef struct batch {
    buffer body, keys;
    bulk_item *items;
    size_t count, capacity;
} batch;

typedef struct bulk_stream {
    index_stream shown; /* First. */
    remote_index *ix;
    remote_generation *g;
    const index_pass *pass;
    document_reader *reader;
    int64_t began_ms;
    batch filling, sending; /* What must be sent again goes from the second to the first. */
    size_t settled;         /* Items of `sending` that were taken or refused. */
    error_info overload;    /* Why some were not; its code is STATUS_OK if none was put off. */
    bool outbids;           /* Some item of `filling` has a version above the pass's. */
} bulk_stream;

static void batch_clear(batch *b)
{
    buffer_clear(&b->body);
    buffer_clear(&b->keys);
    b->count = 0;
}

static void batch_free(batch *b)
{
    buffer_free(&b->body);
    buffer_free(&b->keys);
    free(b->items);
}

/* Writes an action line. The caller appends the document and calls finish_item. */
static bulk_item start_item(bulk_stream *s, slice key, uint64_t version, bool is_tombstone)
{
    batch *b = &s->filling;
    bulk_item item = {.action = b->body.size, .key = b->keys.size, .version = version, .is_tombstone = is_tombstone};
    buffer_add(&b->keys, key);
    buffer_add_string(&b->body, "{\"index\":{\"_id\":");
    remote_add_id(&b->body, &s->pass->schema->key, key);
    buffer_add_string(&b->body, ",\"version_type\":\"external_gte\",\"version\":");
    buffer_add_uint(&b->body, version);
    buffer_add_string(&b->body, "}}\n");
    item.key_end = b->keys.size;
    item.document = b->body.size;
    return item;
}

static status finish_item(bulk_stream *s, bulk_item item, error_info *err)
{
    batch *b = &s->filling;
    buffer_add_u8(&b->body, '\n');
    item.end = b->body.size;
    if (b->body.failed || b->keys.failed || !array_reserve(b->items, b->capacity, b->count + 1))
        return error_no_memory(err);
    b->items[b->count++] = item;
    return STATUS_OK;
}

static status add_tombstone(bulk_stream *s, slice key, uint64_t version, error_info *err)
{
    const bulk_item item = start_item(s, key, version, true);
    remote_add_tombstone(&s->filling.body, s->pass->version, s->began_ms);
    return finish_item(s, item, err);
}

/* The tombstone takes the place of the row's older document. */
static status refuse(bulk_stream *s, slice key, uint64_t version, const char *reason, error_info *err)
{
    const status rc = s->pass->refuse(s->pass->context, key, reason, err);
    return rc == STATUS_OK ? add_tombstone(s, key, version, err) : rc;
}

static slice key_of(const bulk_stream *s, const bulk_item *item)
{
    return slice_of(s->sending.keys.data + item->key, item->key_end - item->key);
}

static status refuse_item(bulk_stream *s, const bulk_item *item, const char *reason, error_info *err)
{
    if (item->is_tombstone)
        return error_set(err, STATUS_UNAVAILABLE, "the remote index refuses even a delete: %s", reason);
    s->settled++;
    return refuse(s, key_of(s, item), item->version, reason, err);
}

static status send_again(bulk_stream *s, const bulk_item *item, uint64_t version, error_info *err)
{
    const bulk_item again = start_item(s, key_of(s, item), version, item->is_tombstone);
    buffer_add(&s->filling.body, slice_of(s->sending.body.data + item->document, item->end - 1 - item->document));
    return finish_item(s, again, err);
}

static status outbid(bulk_stream *s, const bulk_item *item, const char *reason, error_info *err)
{
    const char *label = "current version [";
    const char *at = NULL; /* The last one, since the text starts with the id. */
    for (const char *next = strstr(reason, label); next != NULL; next = strstr(next + 1, label))
        at = next + strlen(label);
    int64_t theirs;
    if (at == NULL || !text_parse_int(&theirs, slice_of(at, strcspn(at, "]"))) || theirs < 0 || theirs == INT64_MAX)
        return error_set(err, STATUS_CORRUPT, "someone else has written to the remote index: %.400s", reason);
    s->outbids = true;
    return send_again(s, item, (uint64_t)theirs + 1, err);
}

static bool is_overload(long http_status)
{
    return http_status == REPLY_TOO_MANY_REQUESTS || http_status == REPLY_UNAVAILABLE;
}

/* Goes by status, since the names of errors vary. Two 400s are the index's fault and not the row's. */
static status settle_item(bulk_stream *s, const bulk_item *item, json_object *result, error_info *err)
{
    const long http_status = json_object_get_int(json_member(result, "status"));
    json_object *error = json_member(result, "error");
    if (http_status / 100 == 2) {
        s->settled++;
        return STATUS_OK;
    }
    if (is_overload(http_status)) {
        cluster_failure(http_status, error, &s->overload);
        return send_again(s, item, item->version, err);
    }
    const char *reason = json_object_get_string(json_member(error, "reason"));
    reason = reason != NULL ? reason : "";
    if (http_status == REPLY_CONFLICT)
        return outbid(s, item, reason, err);
    if (http_status != REPLY_BAD_REQUEST || slice_is(json_text(json_member(error, "type")), "index_closed_exception") ||
        slice_starts_with(slice_of_string(reason), SLICE_LITERAL("no write index")))
        return cluster_failure(http_status, error, err);
    char text[ERROR_MESSAGE_BYTES];
    cluster_describe_error(text, error);
    return refuse_item(s, item, text, err);
}

static status settle_items(bulk_stream *s, const bulk_item *items, size_t count, const cluster_reply *reply,
                           error_info *err)
{
    status rc = STATUS_OK;
    if (reply->http_status == REPLY_TOO_MANY_REQUESTS) {
        cluster_failure(reply->http_status, json_member(reply->json, "error"), &s->overload);
        for (size_t i = 0; i < count && rc == STATUS_OK; i++)
            rc = send_again(s, &items[i], items[i].version, err);
        return rc;
    }
    if (reply->http_status / 100 != 2)
        return cluster_failure(reply->http_status, json_member(reply->json, "error"), err);
    json_object *results = json_member(reply->json, "items");
    if (json_list_count(results) != count)
        return error_set(err, STATUS_UNAVAILABLE, "the remote index answered for %zu of %zu documents",
                         json_list_count(results), count);
    for (size_t i = 0; i < count && rc == STATUS_OK; i++)
        rc = settle_item(s, &items[i], json_member(json_list_at(results, i), "index"), err);
    return rc;
}

static status send_items(bulk_stream *s, const bulk_item *items, size_t count, error_info *err)
{
    const cluster_request request = {
        .method = "POST",
        .index = s->g->alias.text,
        .path = BULK_PATH,
        .body = slice_of(s->sending.body.data + items[0].action, items[count - 1].end - items[0].action),
        .is_bulk = true,
        .limit = s->pass->limit,
    };
    cluster_reply reply = {0};
    s->ix->bulks++;
    status rc = cluster_send(s->ix->cluster, &reply, &request, err);
    const bool is_too_large = rc == STATUS_OK && reply.http_status == REPLY_TOO_LARGE;
    if (rc == STATUS_OK && !is_too_large)
        rc = settle_items(s, items, count, &reply, err);
    cluster_reply_free(&reply);
    if (!is_too_large)
        return rc;
    if (count == 1)
        return refuse_item(s, items, "the row is larger than the remote index takes in one request (413)", err);
    if (request.body.size / 2 < s->ix->bulk_bytes && request.body.size / 2 >= BULK_BYTES_MIN)
        s->ix->bulk_bytes = request.body.size / 2;
    rc = send_items(s, items, count / 2, err);
    return rc == STATUS_OK ? send_items(s, items + count / 2, count - count / 2, err) : rc;
}

/* Sends what has gathered, and again what the cluster puts off, for as long as some of it gets in. */
static status flush(index_stream *stream, error_info *err)
{
    bulk_stream *s = (bulk_stream *)stream;
    status rc = STATUS_OK;
    for (unsigned idle_rounds = 0; rc == STATUS_OK && s->filling.count > 0;) {
        const batch full = s->filling;
        s->filling = s->sending;
        s->sending = full;
        batch_clear(&s->filling);
        s->settled = 0;
        s->overload.code = STATUS_OK;
        rc = lease_hold(s->ix->lease, s->outbids, s->pass->limit, err);
        s->outbids = false;
        if (rc == STATUS_OK)
            rc = send_items(s, full.items, full.count, err);
        idle_rounds = s->settled > 0 ? 0 : idle_rounds + 1;
        if (rc == STATUS_OK && (s->overload.code != STATUS_OK || idle_rounds > 1)) {
            s->ix->retried_bulks++;
            rc = cluster_back_off(idle_rounds, s->pass->limit, err);
        }
    }
    if (rc == STATUS_DONE)
        return error_set(err, STATUS_UNAVAILABLE, "%s",
                         s->overload.code != STATUS_OK ? s->overload.message
                                                       : "someone else keeps writing to the remote index");
    if (rc == STATUS_NOT_FOUND || rc == STATUS_CORRUPT)
        s->g->lost = true;
    return rc;
}

static status add_row(bulk_stream *s, const row *r, error_info *err)
{
    const uint64_t version = s->pass->version;
    if (r->seq == 0)
        return add_tombstone(s, r->key, version, err);
    if (r->key.size > REMOTE_KEY_BYTES_MAX)
        return refuse(s, r->key, version, "the row's key is longer than a remote index can hold", err);
    const document_field *fields;
    size_t count;
    const status rc = document_read(s->reader, &fields, &count, r, err);
    if (rc == STATUS_INVALID) {
        const error_info misfit = *err;
        return refuse(s, r->key, version, misfit.message, err);
    }
    if (rc != STATUS_OK)
        return rc;
    const bulk_item item = start_item(s, r->key, version, false);
    if (remote_add_document(&s->filling.body, s->pass->schema, r, fields, count))
        s->g->has_long_keywords = true;
    return finish_item(s, item, err);
}

static status put(index_stream *stream, const row *r, error_info *err)
{
    bulk_stream *s = (bulk_stream *)stream;
    const status rc = add_row(s, r, err);
    return rc == STATUS_OK && s->filling.body.size >= s->ix->bulk_bytes ? flush(stream, err) : rc;
}

static void close_stream(index_stream *stream)
{
    bulk_stream *s = (bulk_stream *)stream;
    document_reader_close(s->reader);
    batch_free(&s->filling);
    batch_free(&s->sending);
    free(s);
}

status remote_begin(index_writer *w, index_stream **out, index_generation *g, const index_pass *pass, error_info *err)
{
    *out = NULL;
    bulk_stream *s = calloc(1, sizeof *s);
    if (s == NULL)
        return error_no_memory(err);
    s->shown = (index_stream){.put = put, .end = flush, .close = close_stream};
    s->ix = (remote_index *)w;
    s->g = (remote_generation *)g;
    s->pass = pass;
    s->began_ms = s->ix->store->ops->now_ms(s->ix->store);
    status rc = remote_begin_change(s->ix, false, pass->limit, err);
    if (rc == STATUS_OK)
        rc = generation_map(s->ix, s->g, pass->schema, pass->limit, err);
    if (rc == STATUS_OK)
        rc = document_reader_open(&s->reader, pass->schema, NULL, 0, err);
    if (rc == STATUS_OK)
        *out = &s->shown;
    else
        close_stream(&s->shown);
    return rc;
}
