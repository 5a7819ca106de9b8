#include "connectors/elasticsearch/listing.h"
#include "connectors/elasticsearch/layout.h"

enum { STRAYS_MAX = 10000 }; /* Named in one call, and removed in one request. */

static void add_listing_request(buffer *out, const index_listing *listing, json_object *after, size_t size)
{
    buffer_add_string(out, "{\"_source\":false,\"track_total_hits\":false,\"sort\":[\"" REMOTE_KEY "\"],"
                           "\"docvalue_fields\":[\"" REMOTE_SEQ "\",\"" REMOTE_EXPIRES "\"]");
    json_put_uint(out, "size", size);
    json_put_raw(out, "query", "{\"bool\":{\"filter\":[{\"range\":{\"" REMOTE_KEY "\":{\"gt\":");
    if (after != NULL)
        json_add_value(out, after);
    else
        remote_add_key_before(out, listing->after); /* A misplaced copy may tie with the last page's end. */
    buffer_add_string(out, "}}}");
    const index_window *window = listing->window;
    if (window != NULL) {
        char room[REMOTE_NAME_BYTES];
        buffer_add_string(out, ",{\"range\":{");
        json_put_raw(out, remote_field_name(window->field, room), "{");
        if (window->since_ms > INT64_MIN) {
            json_add_key(out, "gte");
            remote_add_value(out, window->field, (field_value){.number = window->since_ms});
        }
        if (window->until_ms < INT64_MAX) {
            json_add_key(out, "lt");
            remote_add_value(out, window->field, (field_value){.number = window->until_ms});
        }
        buffer_add_string(out, "}}}");
    }
    buffer_add_string(out, "]}}}");
}

static json_object *first_of(json_object *list)
{
    return json_list_count(list) > 0 ? json_list_at(list, 0) : NULL;
}

static status note_misplaced(remote_generation *g, json_object *id, error_info *err)
{
    if (g->misplaced == NULL)
        g->misplaced = json_object_new_object();
    if (g->misplaced == NULL || id == NULL)
        return error_no_memory(err);
    if (json_object_object_length(g->misplaced) < STRAYS_MAX &&
        json_object_object_add(g->misplaced, json_object_get_string(id), NULL) != 0)
        return error_no_memory(err);
    return STATUS_DONE;
}

/* STATUS_DONE for a document that is not where its key says that it should be. */
static status read_entry(index_entry *out, arena *memory, buffer *scratch, remote_generation *g, const schema *s,
                         json_object *hit, error_info *err)
{
    json_object *id = json_member(hit, "_id");
    const status rc = remote_read_key(&out->key, memory, &s->key, json_text(first_of(json_member(hit, "sort"))), err);
    if (rc != STATUS_OK)
        return rc == STATUS_DONE ? note_misplaced(g, id, err) : rc;
    buffer_clear(scratch);
    remote_add_id(scratch, &s->key, out->key);
    const size_t due_size = scratch->size;
    json_add_string(scratch, json_text(id));
    if (scratch->failed)
        return error_no_memory(err);
    if (!slice_equal(slice_take(buffer_slice(scratch), due_size), slice_drop(buffer_slice(scratch), due_size)))
        return note_misplaced(g, id, err);

    json_object *fields = json_member(hit, "fields");
    json_object *expires = first_of(json_member(fields, REMOTE_EXPIRES));
    out->seq = json_object_get_uint64(first_of(json_member(fields, REMOTE_SEQ)));
    out->expires_ms = expires != NULL ? json_object_get_int64(expires) : INT64_MAX;
    return STATUS_OK;
}

status remote_list(index_writer *w, index_entry *out, size_t *count, arena *memory, index_generation *generation,
                   const index_listing *listing, error_info *err)
{
    remote_generation *g = (remote_generation *)generation;
    buffer body = {0};
    cluster_reply reply = {0};
    json_object *after = NULL;
    status rc = STATUS_OK;
    *count = 0;
    for (bool more = true; more && rc == STATUS_OK && *count < listing->count_max;) {
        const size_t size = listing->count_max - *count + 1;
        buffer_clear(&body);
        add_listing_request(&body, listing, after, size);
        rc = generation_search(&reply, (remote_index *)w, g, &body, listing->limit, err);
        json_object *hits = json_member(json_member(reply.json, "hits"), "hits");
        more = json_list_count(hits) >= size;
        for (size_t i = 0; i < json_list_count(hits) && *count < listing->count_max && rc == STATUS_OK; i++) {
            after = first_of(json_member(json_list_at(hits, i), "sort"));
            rc = read_entry(&out[*count], memory, &body, g, listing->schema, json_list_at(hits, i), err);
            *count += rc == STATUS_OK &&
                      slice_compare(key_unsalted(&listing->schema->key, out[*count].key), listing->after) > 0;
            rc = rc == STATUS_DONE ? STATUS_OK : rc;
        }
    }
    cluster_reply_free(&reply);
    buffer_free(&body);
    return rc;
}

/* Documents with no key, and those that a listing has found under the wrong one. */
static void put_stray_query(buffer *out, const remote_generation *g)
{
    json_put_raw(out, "query",
                 "{\"bool\":{\"must_not\":{\"exists\":{\"field\":\"" REMOTE_DELETED "\"}},\"should\":["
                 "{\"bool\":{\"must_not\":{\"exists\":{\"field\":\"" REMOTE_KEY "\"}}}},{\"ids\":{\"values\":[");
    json_object_iter id;
    if (g->misplaced != NULL) {
        json_object_object_foreachC (g->misplaced, id) {
            json_add_comma(out);
            json_add_string(out, slice_of_string(id.key));
        }
    }
    buffer_add_string(out, "]}}]}}");
}

/* A stray may have the id of a row, whose repair may come first: so this deletes by the query,
 * which leaves a document alone that has been replaced since the last refresh. */
static status remove_strays(remote_index *ix, remote_generation *g, const deadline *limit, error_info *err)
{
    buffer body = {0};
    cluster_reply reply = {0};
    buffer_add_u8(&body, '{');
    put_stray_query(&body, g);
    buffer_add_u8(&body, '}');
    const status rc =
        generation_call(&reply, ix, g, "POST", "/_delete_by_query?conflicts=proceed&refresh=true", &body, limit, err);
    cluster_reply_free(&reply);
    buffer_free(&body);
    return rc;
}

status remote_strays(index_writer *w, index_generation *generation, bool remove, index_stray_visit *visit,
                     void *context, const deadline *limit, error_info *err)
{
    remote_index *ix = (remote_index *)w;
    remote_generation *g = (remote_generation *)generation;
    buffer body = {0};
    cluster_reply reply = {0};
    buffer_printf(&body, "{\"_source\":false,\"size\":%d", STRAYS_MAX);
    put_stray_query(&body, g);
    buffer_add_u8(&body, '}');
    status rc = generation_search(&reply, ix, g, &body, limit, err);
    json_object *hits = json_member(json_member(reply.json, "hits"), "hits");
    for (size_t i = 0; rc == STATUS_OK && i < json_list_count(hits); i++)
        visit(context, json_text(json_member(json_list_at(hits, i), "_id")));
    if (rc == STATUS_OK && remove && json_list_count(hits) > 0)
        rc = remove_strays(ix, g, limit, err);
    json_object_put(g->misplaced);
    g->misplaced = NULL;
    cluster_reply_free(&reply);
    buffer_free(&body);
    return rc;
}
