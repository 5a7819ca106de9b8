#include "connectors/elasticsearch/generations.h"
#include "connectors/elasticsearch/aliases.h"
#include "connectors/elasticsearch/identity.h"
#include "connectors/elasticsearch/layout.h"
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

enum { OWN_FIELDS_MAX = 16 };

static status new_generation(remote_generation **out, const char *name, const index_stamp *stamp, error_info *err)
{
    remote_generation *g = calloc(1, sizeof *g);
    *out = g;
    if (g == NULL)
        return error_no_memory(err);
    g->shown.stamp = *stamp;
    (void)snprintf(g->name.text, sizeof g->name.text, "%s", name);
    (void)snprintf(g->alias.text, sizeof g->alias.text, "%.249s" WRITE_ALIAS_SUFFIX, name);
    pthread_mutex_init(&g->mapping_lock, NULL);
    return STATUS_OK;
}

void remote_close_generation(index_writer *w, index_generation *generation)
{
    remote_index *ix = (remote_index *)w;
    remote_generation *g = (remote_generation *)generation;
    if (g == NULL)
        return;
    pthread_mutex_lock(&ix->lock);
    ix->live = ix->live != g ? ix->live : NULL;
    pthread_mutex_unlock(&ix->lock);
    pthread_mutex_destroy(&g->mapping_lock);
    schema_release(g->published);
    json_object_put(g->misplaced);
    free(g);
}

/* Learns what the documents can tell and the stamp cannot. A write that this folder never sent means
 * that it was put back to an older copy of itself; of a shared table, the lease tells that. */
static status survey(remote_index *ix, remote_generation *g, const deadline *limit, error_info *err)
{
    buffer body = {0};
    cluster_reply reply = {0};
    buffer_add_string(&body, "{\"size\":0,\"aggs\":{\"newest\":{\"max\":{\"field\":\"" REMOTE_SEQ "\"}},"
                             "\"long\":{\"filter\":{\"exists\":{\"field\":\"" REMOTE_LONG "\"}}}}}");
    status rc = generation_call(&reply, ix, g, "POST", "/_refresh", NULL, limit, err);
    if (rc == STATUS_OK)
        rc = generation_search(&reply, ix, g, &body, limit, err);
    const uint64_t store_seq = ix->store->ops->seq(ix->store);
    pthread_mutex_lock(&ix->lock);
    const uint64_t sent_max = ix->note.sent_max < store_seq ? ix->note.sent_max : store_seq;
    pthread_mutex_unlock(&ix->lock);
    json_object *found = json_member(reply.json, "aggregations");
    g->has_long_keywords = json_object_get_int64(json_member(json_member(found, "long"), "doc_count")) > 0;
    if (rc == STATUS_OK && ix->lease == NULL &&
        (g->shown.stamp.checkpoint > sent_max ||
         json_object_get_double(json_member(json_member(found, "newest"), "value")) > (double)sent_max))
        rc = error_set(err, STATUS_CORRUPT, "the remote index [%s] holds writes that the store does not", g->name.text);
    cluster_reply_free(&reply);
    buffer_free(&body);
    return rc;
}

static void keep_shown(remote_index *ix, remote_generation *g, json_object *description, const deadline *limit)
{
    if (json_member(json_member(description, "aliases"), ix->read_alias.text) == NULL)
        aliases_restore(ix, g, limit);
}

static status choose_generation(remote_generation **out, remote_index *ix, json_object *indices, uint64_t number,
                                error_info *err)
{
    json_object_iter index;
    json_object_object_foreachC (indices, index) {
        index_identity identity;
        if (!identity_read(&identity, ix, index.key, index.val) || !identity_is_of_store(&identity, ix->store->id) ||
            (number != 0 && identity.stamp.number != number))
            continue;
        if (!identity.is_readable)
            return error_set(err, STATUS_CORRUPT, "the remote index [%s] is of another format", index.key);
        return new_generation(out, index.key, &identity.stamp, err);
    }
    return error_set(err, STATUS_NOT_FOUND, "the remote cluster has no such generation of [%s]", ix->read_alias.text);
}

status remote_open(index_writer *w, index_generation **out, uint64_t number, const deadline *limit, error_info *err)
{
    remote_index *ix = (remote_index *)w;
    remote_generation *g = NULL;
    cluster_reply reply = {0};
    const index_name name = number == 0 ? identity_live_alias(ix) : identity_name(ix, ix->store->id, "*");
    status rc = lease_hold(ix->lease, false, limit, err);
    if (rc == STATUS_OK && number == 0)
        rc = aliases_check(ix, limit, err);
    if (rc == STATUS_OK)
        rc = identity_look_up(&reply, ix, name.text, limit, err);
    if (rc == STATUS_OK)
        rc = choose_generation(&g, ix, reply.json, number, err);
    if (rc == STATUS_OK)
        rc = survey(ix, g, limit, err);
    if (rc == STATUS_OK && number == 0) {
        remote_set_live(ix, g);
        keep_shown(ix, g, json_member(reply.json, g->name.text), limit);
    }
    cluster_reply_free(&reply);
    if (rc != STATUS_OK)
        remote_close_generation(w, (index_generation *)g);
    *out = rc == STATUS_OK ? &g->shown : NULL;
    return rc;
}

/* Drops the store's generations that are listed if `listed`, or else those that are not. */
static status drop(remote_index *ix, const uint8_t store_id[ROWS_ID_BYTES], const uint64_t *numbers, size_t count,
                   bool listed, const deadline *limit, error_info *err)
{
    cluster_reply indices = {0};
    cluster_reply reply = {0};
    const index_name pattern = identity_name(ix, store_id, "*");
    status rc = identity_look_up(&indices, ix, pattern.text, limit, err);
    if (rc != STATUS_OK)
        goto cleanup;
    json_object_iter index;
    json_object_object_foreachC (indices.json, index) {
        index_identity identity;
        if (rc != STATUS_OK || !identity_read(&identity, ix, index.key, index.val) ||
            !identity_is_of_store(&identity, store_id))
            continue;
        bool is_listed = false;
        for (size_t i = 0; i < count; i++)
            is_listed |= numbers[i] == identity.stamp.number;
        if (is_listed == listed && (rc = lease_hold(ix->lease, true, limit, err)) == STATUS_OK)
            rc = cluster_call(ix->cluster, &reply,
                              &(cluster_request){.method = "DELETE", .index = index.key, .limit = limit}, err);
        rc = rc == STATUS_NOT_FOUND ? STATUS_OK : rc;
    }
cleanup:
    cluster_reply_free(&indices);
    cluster_reply_free(&reply);
    return rc;
}

status remote_sweep(index_writer *w, const uint8_t store_id[ROWS_ID_BYTES], const uint64_t *keep, size_t count,
                    const deadline *limit, error_info *err)
{
    remote_index *ix = (remote_index *)w;
    if (count == 0 && ix->lease != NULL)
        remote_note_table(ix);
    const status rc = drop(ix, store_id, keep, count, false, limit, err);
    if (rc == STATUS_OK && count == 0) {
        note_remove(ix->options, store_id);
        pthread_mutex_lock(&ix->lock);
        ix->note.sent_max = 0;
        pthread_mutex_unlock(&ix->lock);
    }
    return rc;
}

static void put_settings(buffer *out, const remote_options *options, const schema *s)
{
    json_put_raw(out, "settings", "{");
    if (s->shards > 0 || options->shards > 0)
        json_put_int(out, "number_of_shards", s->shards > 0 ? (int64_t)s->shards : options->shards);
    if (s->replicas >= 0 || options->has_replicas)
        json_put_int(out, "number_of_replicas", s->replicas >= 0 ? (int64_t)s->replicas : options->replicas);
    else
        json_put_string(out, "auto_expand_replicas", "0-1");
    /* A checkpoint counts on this, whatever the cluster's templates prefer. */
    json_put_string(out, "translog.durability", "request");
    /* The table's own limits have been applied by the time a request gets here. */
    json_put_int(out, "max_result_window", INT32_MAX);
    json_put_int(out, "mapping.total_fields.limit", SCHEMA_FIELDS_MAX + OWN_FIELDS_MAX);
    json_put_int(out, "mapping.depth.limit", SCHEMA_DEPTH_MAX + 1);
    if (s->analysis != NULL)
        json_put_raw(out, "analysis", s->analysis);
    buffer_add_u8(out, '}');
}

static status create_index(remote_index *ix, remote_generation *g, const schema *s, const deadline *limit,
                           error_info *err)
{
    buffer body = {0};
    cluster_reply reply = {0};
    buffer_add_u8(&body, '{');
    put_settings(&body, ix->options, s);
    json_put_raw(&body, "aliases", "{");
    json_put_raw(&body, g->alias.text, "{}}");
    json_put_raw(&body, "mappings", "{\"dynamic\":false,\"_source\":{\"enabled\":false}");
    identity_put(&body, ix, g, g->shown.stamp.checkpoint);
    remote_put_properties(&body, s);
    buffer_add_string(&body, "}}");
    const cluster_request request = {
        .method = "PUT", .index = g->name.text, .body = buffer_slice(&body), .limit = limit};
    const status rc = body.failed ? error_no_memory(err) : cluster_call(ix->cluster, &reply, &request, err);
    g->mapped_version = s->version;
    cluster_reply_free(&reply);
    buffer_free(&body);
    return rc;
}

status remote_create(index_writer *w, index_generation **out, const index_stamp *stamp, const schema *s,
                     const deadline *limit, error_info *err)
{
    remote_index *ix = (remote_index *)w;
    *out = NULL;
    uint32_t nonce;
    if (getrandom(&nonce, sizeof nonce, 0) != sizeof nonce)
        return error_from_errno(err, errno, "naming a remote index");
    char rest[REMOTE_NAME_BYTES];
    (void)snprintf(rest, sizeof rest, "%llu-%08x", (unsigned long long)stamp->number, nonce);
    const index_name name = identity_name(ix, stamp->store_id, rest);

    remote_generation *g = NULL;
    /* An earlier attempt may have made an index and never heard so. */
    status rc = drop(ix, stamp->store_id, &stamp->number, 1, true, limit, err);
    if (rc == STATUS_OK)
        rc = new_generation(&g, name.text, stamp, err);
    if (rc == STATUS_OK)
        rc = remote_begin_change(ix, true, limit, err);
    if (rc == STATUS_OK)
        rc = create_index(ix, g, s, limit, err);
    if (rc == STATUS_OK)
        *out = &g->shown;
    else
        remote_close_generation(w, (index_generation *)g);
    return rc;
}

/* Every bulk is durable once it is acknowledged, so only the checkpoint is left to record. */
status remote_commit(index_writer *w, index_generation *generation, uint64_t checkpoint, const deadline *limit,
                     error_info *err)
{
    remote_index *ix = (remote_index *)w;
    remote_generation *g = (remote_generation *)generation;
    buffer body = {0};
    cluster_reply reply = {0};
    buffer_add_u8(&body, '{');
    identity_put(&body, ix, g, checkpoint);
    buffer_add_u8(&body, '}');
    status rc = remote_begin_change(ix, true, limit, err);
    if (rc == STATUS_OK)
        rc = generation_call(&reply, ix, g, "PUT", "/_mapping", &body, limit, err);
    if (rc == STATUS_OK)
        generation->stamp.checkpoint = checkpoint;
    cluster_reply_free(&reply);
    buffer_free(&body);
    return rc;
}

status remote_check(index_writer *w, index_generation *generation, bool thorough, const deadline *limit,
                    error_info *err)
{
    remote_index *ix = (remote_index *)w;
    remote_generation *g = (remote_generation *)generation;
    if (thorough && !g->lost) {
        const uint64_t checkpoint = generation->stamp.checkpoint;
        cluster_reply reply = {0};
        index_identity found;
        status rc = lease_hold(ix->lease, false, limit, err);
        if (rc == STATUS_OK)
            rc = identity_look_up(&reply, ix, g->alias.text, limit, err);
        json_object *description = json_member(reply.json, g->name.text);
        /* An older checkpoint means that the cluster was put back to a snapshot. */
        if (rc == STATUS_OK &&
            (!identity_read(&found, ix, g->name.text, description) || found.stamp.checkpoint < checkpoint))
            g->lost = true;
        else if (rc == STATUS_OK)
            keep_shown(ix, g, description, limit);
        cluster_reply_free(&reply);
        if (rc != STATUS_OK)
            return rc;
    }
    if (g->lost)
        return error_set(err, STATUS_NOT_FOUND, "the remote index [%s] was deleted or replaced", g->name.text);
    return STATUS_OK;
}
