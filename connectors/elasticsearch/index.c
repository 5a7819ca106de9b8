#include "connectors/elasticsearch/index.h"
#include "connectors/elasticsearch/layout.h"

void remote_note_table(remote_index *ix)
{
    pthread_mutex_lock(&ix->lock);
    if (ix->note.sent_max != NOTE_SENDING) {
        ix->note.sent_max = NOTE_SENDING;
        note_write(ix->options, ix->store->id, &ix->note);
    }
    pthread_mutex_unlock(&ix->lock);
}

status remote_begin_change(remote_index *ix, bool afresh, const deadline *limit, error_info *err)
{
    if (ix->lease == NULL)
        remote_note_table(ix);
    return lease_hold(ix->lease, afresh, limit, err);
}

void remote_set_live(remote_index *ix, remote_generation *g)
{
    pthread_mutex_lock(&ix->lock);
    ix->live = g;
    pthread_mutex_unlock(&ix->lock);
}

status generation_call(cluster_reply *reply, remote_index *ix, remote_generation *g, const char *method,
                       const char *path, const buffer *body, const deadline *limit, error_info *err)
{
    if (body != NULL && body->failed)
        return error_no_memory(err);
    const cluster_request request = {
        .method = method,
        .index = g->alias.text,
        .path = path,
        .body = body != NULL ? buffer_slice(body) : SLICE_EMPTY,
        .limit = limit,
    };
    const status rc = cluster_call(ix->cluster, reply, &request, err);
    if (rc == STATUS_NOT_FOUND)
        g->lost = true;
    return rc;
}

status generation_search(cluster_reply *reply, remote_index *ix, remote_generation *g, const buffer *body,
                         const deadline *limit, error_info *err)
{
    const status rc =
        generation_call(reply, ix, g, "POST", "/_search?allow_partial_search_results=false", body, limit, err);
    return rc == STATUS_OK ? cluster_check_shards(reply->json, err) : rc;
}

status generation_map(remote_index *ix, remote_generation *g, const schema *s, const deadline *limit, error_info *err)
{
    status rc = STATUS_OK;
    pthread_mutex_lock(&g->mapping_lock);
    if (g->mapped_version != s->version) {
        buffer body = {0};
        cluster_reply reply = {0};
        buffer_add_u8(&body, '{');
        remote_put_properties(&body, s);
        buffer_add_u8(&body, '}');
        rc = generation_call(&reply, ix, g, "PUT", "/_mapping", &body, limit, err);
        /* A node that has yet to hear of a field would drop its values, as the mapping is not dynamic. */
        if (rc == STATUS_OK && !json_object_get_boolean(json_member(reply.json, "acknowledged")))
            rc = error_set(err, STATUS_UNAVAILABLE, "not every node of the remote index has taken the new mapping");
        g->mapped_version = rc == STATUS_OK ? s->version : 0;
        cluster_reply_free(&reply);
        buffer_free(&body);
    }
    pthread_mutex_unlock(&g->mapping_lock);
    return rc;
}
