/* The remote index writer: its making, and its calls on a generation as a whole. */
#include "connectors/elasticsearch/aliases.h"
#include "connectors/elasticsearch/bulk.h"
#include "connectors/elasticsearch/generations.h"
#include "connectors/elasticsearch/identity.h"
#include "connectors/elasticsearch/layout.h"
#include "connectors/elasticsearch/listing.h"
#include "connectors/elasticsearch/remote.h"
#include <stdlib.h>

enum {
    STREAMS = 4,
    BULK_BYTES = 4 * 1024 * 1024,
    TOMBSTONE_MS = 24 * 3600 * 1000, /* Longer than any request can be under way. */
};

/* A bulk's own `refresh` reaches only the shards that it wrote to, so this one is always explicit. */
static status publish(index_writer *w, index_generation *generation, const schema *s, rows_snapshot *snapshot,
                      const deadline *limit, error_info *err)
{
    (void)snapshot;
    remote_index *ix = (remote_index *)w;
    remote_generation *g = (remote_generation *)generation;
    cluster_reply reply = {0};
    status rc = lease_hold(ix->lease, false, limit, err);
    if (rc == STATUS_OK)
        rc = generation_map(ix, g, s, limit, err);
    if (rc == STATUS_OK)
        rc = generation_call(&reply, ix, g, "POST", "/_refresh", NULL, limit, err);
    if (rc == STATUS_OK)
        rc = cluster_check_shards(reply.json, err);
    cluster_reply_free(&reply);
    if (rc != STATUS_OK)
        return rc;
    pthread_mutex_lock(&ix->lock);
    const schema *old = g->published;
    g->published = schema_retain(s);
    pthread_mutex_unlock(&ix->lock);
    schema_release(old);
    lease_report_long_keywords(ix->lease, g->has_long_keywords);
    return STATUS_OK;
}

/* Purges old tombstones and long-expired documents, so many at a time. Merging is the cluster's affair. */
static status tidy(index_writer *w, index_generation *generation, bool fully, const deadline *limit, error_info *err)
{
    (void)fully;
    remote_index *ix = (remote_index *)w;
    const long long before_ms = ix->store->ops->now_ms(ix->store) - TOMBSTONE_MS;
    if (before_ms <= 0)
        return STATUS_OK;
    buffer body = {0};
    cluster_reply reply = {0};
    buffer_printf(&body,
                  "{\"query\":{\"bool\":{\"should\":[{\"range\":{\"" REMOTE_DELETED "\":{\"lt\":%lld}}},"
                  "{\"range\":{\"" REMOTE_EXPIRES "\":{\"lt\":%lld}}}]}}}",
                  before_ms, before_ms);
    const status rc = generation_call(&reply, ix, (remote_generation *)generation, "POST",
                                      "/_delete_by_query?conflicts=proceed&max_docs=50000", &body, limit, err);
    cluster_reply_free(&reply);
    buffer_free(&body);
    return rc;
}

static void describe(index_writer *w, buffer *out)
{
    remote_index *ix = (remote_index *)w;
    json_put_string(out, "backend", "remote");
    json_put_string(out, "url", cluster_urls(ix->cluster));
    if (ix->alias_is_denied)
        json_put_string(out, "warning", ALIAS_DENIED);
    else
        json_put_string(out, "alias", ix->read_alias.text);
    pthread_mutex_lock(&ix->lock);
    if (ix->live != NULL)
        json_put_string(out, "name", ix->live->name.text);
    pthread_mutex_unlock(&ix->lock);
    json_put_uint(out, "bulks", ix->bulks);
    json_put_uint(out, "retried_bulks", ix->retried_bulks);
}

static void close_writer(index_writer *w)
{
    remote_index *ix = (remote_index *)w;
    lease_close(ix->lease);
    pthread_mutex_destroy(&ix->lock);
    arena_free(&ix->memory);
    free(ix);
}

/* The bound is stored before the store takes a write, so it holds across restarts while the cluster is out of reach. */
static void bound_sent_writes(remote_index *ix)
{
    remote_note saved;
    error_info ignored;
    ix->note.sent_max = ix->store->ops->seq(ix->store);
    const status rc = note_read(&saved, &ix->memory, ix->options, ix->store->id, &ignored);
    if (rc == STATUS_OK && saved.sent_max <= ix->note.sent_max)
        ix->note.sent_max = saved.sent_max;
    else if (rc != STATUS_NOT_FOUND)
        note_write(ix->options, ix->store->id, &ix->note);
}

static status open_lease(remote_index *ix, const remote_table *table, error_info *err)
{
    const status rc = lease_open(&ix->lease, table->registry, ix->options, table->name, table->schema, ix->store, err);
    ix->shown.lease = lease_shown(ix->lease);
    return rc;
}

status remote_writer_open(index_writer **out, remote_cluster *cluster, const remote_options *options,
                          const remote_table *table, error_info *err)
{
    static const index_writer_ops OPS = {
        .open = remote_open,
        .create = remote_create,
        .swap = aliases_swap,
        .close_generation = remote_close_generation,
        .sweep = remote_sweep,
        .begin = remote_begin,
        .publish = publish,
        .commit = remote_commit,
        .list = remote_list,
        .strays = remote_strays,
        .check = remote_check,
        .tidy = tidy,
        .describe = describe,
        .close = close_writer,
    };
    *out = NULL;
    remote_index *ix = calloc(1, sizeof *ix);
    if (ix == NULL)
        return error_no_memory(err);
    ix->shown = (index_writer){.ops = &OPS, .streams_max = STREAMS, .remote = true};
    ix->cluster = cluster;
    ix->store = table->store;
    ix->options = options;
    ix->bulk_bytes = BULK_BYTES;
    ix->note.table = arena_string(&ix->memory, slice_of_string(table->name));
    ix->note.table_dir = arena_string(&ix->memory, slice_of_string(table->dir));
    pthread_mutex_init(&ix->lock, NULL);
    identity_name_alias(ix, table->name);
    status rc = ix->note.table != NULL && ix->note.table_dir != NULL ? STATUS_OK : error_no_memory(err);
    if (rc == STATUS_OK && table->store->shared != NULL)
        rc = open_lease(ix, table, err);
    else if (rc == STATUS_OK)
        bound_sent_writes(ix);
    if (rc == STATUS_OK)
        *out = &ix->shown;
    else
        close_writer(&ix->shown);
    return rc;
}
