#include "connectors/elasticsearch/aliases.h"
#include "connectors/elasticsearch/identity.h"
#include "connectors/elasticsearch/layout.h"
#include "store/base/log.h"

#define READ_FILTER \
    "{\"bool\":{\"must_not\":[{\"exists\":{\"field\":\"" REMOTE_DELETED "\"}}," \
    "{\"range\":{\"" REMOTE_EXPIRES "\":{\"lte\":\"now\"}}}]}}"

/* Sets *is_others if the read alias belongs to another data folder. */
static status find_holders(cluster_reply *holders, bool *is_others, remote_index *ix, const deadline *limit,
                           error_info *err)
{
    *is_others = false;
    const status rc = identity_look_up(holders, ix, ix->read_alias.text, limit, err);
    if (rc != STATUS_OK)
        return rc;
    json_object_iter index;
    json_object_object_foreachC (holders->json, index) {
        index_identity identity;
        if (!identity_read(&identity, ix, index.key, index.val))
            return error_set(err, STATUS_CONFLICT,
                             "[%.200s] in the remote cluster leads to the index [%.200s], which rowbridge did not make "
                             "for this table; choose another --index-prefix",
                             ix->read_alias.text, index.key);
        *is_others |= !identity.is_of_folder && !identity_is_of_store(&identity, ix->store->id);
    }
    const bool is_denied = *is_others && !ix->options->claims_aliases;
    if (!atomic_exchange(&ix->alias_is_denied, is_denied) && is_denied)
        log_write(LOG_WARN, "[%s]: " ALIAS_DENIED, ix->read_alias.text);
    return STATUS_OK;
}

status aliases_check(remote_index *ix, const deadline *limit, error_info *err)
{
    cluster_reply holders = {0};
    bool is_others;
    const status rc = find_holders(&holders, &is_others, ix, limit, err);
    cluster_reply_free(&holders);
    return rc;
}

static void add_action(buffer *out, const char *start, const char *index, const char *alias)
{
    json_add_comma(out);
    buffer_add_string(out, start);
    json_put_string(out, "index", index);
    json_put_string(out, "alias", alias);
    buffer_add_string(out, "}}");
}

/* With `must_exist`, a stale removal fails the whole swap instead of leaving two indices on the alias. */
static void add_move(buffer *out, const char *alias, json_object *holders, const remote_generation *to)
{
    json_object_iter index;
    json_object_object_foreachC (holders, index) {
        if (strcmp(index.key, to->name.text) != 0)
            add_action(out, "{\"remove\":{\"must_exist\":true", index.key, alias);
    }
    add_action(out, "{\"add\":{\"is_write_index\":false,\"filter\":" READ_FILTER, to->name.text, alias);
}

status aliases_swap(index_writer *w, index_generation *generation, const deadline *limit, error_info *err)
{
    remote_index *ix = (remote_index *)w;
    remote_generation *g = (remote_generation *)generation;
    const index_name live_alias = identity_live_alias(ix);
    buffer body = {0};
    cluster_reply shown = {0}, live = {0};
    bool is_others;
    status rc = find_holders(&shown, &is_others, ix, limit, err);
    if (rc == STATUS_OK)
        rc = identity_look_up(&live, ix, live_alias.text, limit, err);
    if (rc == STATUS_OK)
        rc = lease_hold(ix->lease, true, limit, err);
    if (rc != STATUS_OK)
        goto cleanup;
    buffer_add_string(&body, "{\"actions\":[");
    add_move(&body, live_alias.text, live.json, g);
    if (!is_others || ix->options->claims_aliases)
        add_move(&body, ix->read_alias.text, shown.json, g);
    buffer_add_string(&body, "]}");
    const cluster_request request = {
        .method = "POST", .path = "/_aliases", .body = buffer_slice(&body), .limit = limit};
    rc = body.failed ? error_no_memory(err) : cluster_call(ix->cluster, &live, &request, err);
    if (rc == STATUS_OK)
        remote_set_live(ix, g);
cleanup:
    cluster_reply_free(&shown);
    cluster_reply_free(&live);
    buffer_free(&body);
    return rc;
}

void aliases_restore(remote_index *ix, remote_generation *g, const deadline *limit)
{
    pthread_mutex_lock(&ix->lock);
    const bool is_live = ix->live == g;
    pthread_mutex_unlock(&ix->lock);
    cluster_reply holders = {0};
    bool is_others;
    error_info ignored; /* The next check tries again. */
    if (is_live && find_holders(&holders, &is_others, ix, limit, &ignored) == STATUS_OK &&
        (json_object_object_length(holders.json) == 0 || (is_others && ix->options->claims_aliases)))
        aliases_swap(&ix->shown, &g->shown, limit, &ignored);
    cluster_reply_free(&holders);
}
