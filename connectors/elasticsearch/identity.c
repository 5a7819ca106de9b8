#include "connectors/elasticsearch/identity.h"
#include <stdio.h>
#include <xxhash.h>

enum {
    LAYOUT_FORMAT = 2,
    TABLE_BYTES_SHOWN = 100, /* Leaves room in a name for the prefix and the generation. */
};

/* `settings.index.uuid` keeps an index with no `_meta` in the reply. */
#define LOOKUP "?filter_path=*.mappings._meta,*.aliases,*.settings.index.uuid&expand_wildcards=open,closed"

void identity_name_alias(remote_index *ix, const char *table)
{
    index_name *out = &ix->read_alias;
    const char *prefix = ix->options->prefix;
    const size_t size = strlen(table);
    if (size <= TABLE_BYTES_SHOWN)
        (void)snprintf(out->text, sizeof out->text, "%s%s", prefix, table);
    else
        (void)snprintf(out->text, sizeof out->text, "%s%016llx", prefix, (unsigned long long)XXH3_64bits(table, size));
}

index_name identity_name(const remote_index *ix, const uint8_t store_id[ROWS_ID_BYTES], const char *rest)
{
    uint8_t mixed[ROWS_ID_BYTES];
    remote_mix_id(mixed, ix->options, store_id);
    index_name name;
    (void)snprintf(name.text, sizeof name.text, "%.180s-%08x-%.40s", ix->read_alias.text,
                   (unsigned)(load_u64be(mixed) >> 32), rest);
    return name;
}

index_name identity_live_alias(const remote_index *ix)
{
    return identity_name(ix, ix->store->id, "live");
}

void identity_put(buffer *out, const remote_index *ix, const remote_generation *g, uint64_t checkpoint)
{
    json_put_raw(out, "_meta", "{\"rowbridge\":{");
    json_put_int(out, "format", LAYOUT_FORMAT);
    json_put_string(out, "index", g->name.text);
    json_put_string(out, "alias", ix->read_alias.text);
    remote_put_store_id(out, ix->options, g->shown.stamp.store_id);
    json_put_uint(out, "folder", remote_folder_tag(ix->options));
    json_put_uint(out, "generation", g->shown.stamp.number);
    json_put_uint(out, "epoch", g->shown.stamp.epoch);
    json_put_uint(out, "checkpoint", checkpoint);
    buffer_add_string(out, "}}");
}

status identity_look_up(cluster_reply *reply, remote_index *ix, const char *name, const deadline *limit,
                        error_info *err)
{
    const status rc = cluster_call(
        ix->cluster, reply, &(cluster_request){.method = "GET", .index = name, .path = LOOKUP, .limit = limit}, err);
    if (rc != STATUS_NOT_FOUND)
        return rc;
    cluster_reply_free(reply);
    reply->json = json_object_new_object();
    return reply->json != NULL ? STATUS_OK : error_no_memory(err);
}

bool identity_read(index_identity *out, const remote_index *ix, const char *name, json_object *description)
{
    json_object *meta = json_member(json_member(json_member(description, "mappings"), "_meta"), "rowbridge");
    *out = (index_identity){
        .stamp.number = json_object_get_uint64(json_member(meta, "generation")),
        .stamp.epoch = json_object_get_uint64(json_member(meta, "epoch")),
        .stamp.checkpoint = json_object_get_uint64(json_member(meta, "checkpoint")),
        .is_of_folder = json_object_get_uint64(json_member(meta, "folder")) == remote_folder_tag(ix->options),
        .is_readable = json_object_get_int(json_member(meta, "format")) == LAYOUT_FORMAT,
    };
    return meta != NULL && slice_is(json_text(json_member(meta, "index")), name) &&
           slice_is(json_text(json_member(meta, "alias")), ix->read_alias.text) &&
           strlen(name) + sizeof WRITE_ALIAS_SUFFIX <= INDEX_NAME_BYTES &&
           remote_read_store_id(out->stamp.store_id, ix->options, json_member(meta, "store"));
}

bool identity_is_of_store(const index_identity *identity, const uint8_t store_id[ROWS_ID_BYTES])
{
    return memcmp(identity->stamp.store_id, store_id, ROWS_ID_BYTES) == 0;
}
