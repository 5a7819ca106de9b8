#include "connectors/backends.h"
#include "connectors/elasticsearch/janitor.h"
#include "connectors/elasticsearch/remote.h"
#include "connectors/hbase/admin.h"
#include "connectors/hbase/attach.h"
#include "connectors/hbase/store.h"
#include "indexer/embedded/embedded.h"
#include "query/executor/embedded.h"
#include "store/base/files.h"
#include "store/base/text.h"
#include "store/lsm/check.h"
#include <nettle/base16.h>
#include <stdio.h>
#include <stdlib.h>

enum { SHARDS_MAX = 1024, LISTING_MS = 5000 };

typedef struct backends {
    engine_backends base;
    lsm_shared *stores;
    uint64_t memory_bytes;
    hbase_gateway *gateway;  /* NULL if all rows are embedded. */
    remote_cluster *cluster; /* NULL for the embedded index. */
    remote_options remote;
    remote_registry *registry; /* With both. */
    remote_janitor *janitor;
    arena memory;
} backends;

/* ---- Rows ---- */

static status open_rows(engine_backends *base, rows_store **out, const table_place *place, const rows_owner *owner,
                        error_info *err)
{
    backends *chosen = (backends *)base;
    const schema_hbase *hbase = &owner->first_schema->hbase;
    if (!hbase->is_set || owner->is_staged)
        return lsm_open(out, chosen->stores, place->env, place->dir, &owner->settings, err);
    if (chosen->gateway == NULL)
        return error_set(err, STATUS_UNAVAILABLE, "its rows are in HBase, so it needs --hbase-url");
    const hbase_store_options options = {
        .gateway = chosen->gateway,
        .table = hbase->table,
        .attached = hbase->attach,
        .ttl_ms = owner->settings.ttl_ms,
        .env = place->env,
        .current_schema = owner->current_schema,
        .context = owner->context,
        .dir = base->read_only && owner->id != NULL ? NULL : place->dir,
        .shared = chosen->stores,
        .id = owner->id,
    };
    return hbase_store_open(out, &options, err);
}

static status load_rows(engine_backends *base, const table_place *place, const rows_settings *settings,
                        const rows_image *image, error_info *err)
{
    return lsm_load(((backends *)base)->stores, place->env, place->dir, settings, image, err);
}

static status check_rows(engine_backends *base, const table_place *place, damage_report *found, error_info *err)
{
    return lsm_check_closed(((backends *)base)->stores, place->env, place->dir, found, err);
}

/* A store's id differs between the folders that share its table; mixed with the folder's, it does not. */
static hbase_owner owner_of(const backends *chosen, const uint8_t *store_id)
{
    uint8_t id[ROWS_ID_BYTES];
    remote_mix_id(id, &chosen->remote, store_id);
    hbase_owner owner;
    base16_encode_update(owner.text, sizeof id, id);
    owner.text[sizeof owner.text - 1] = 0;
    return owner;
}

static status provide_remote_rows(engine_backends *base, buffer *report, bool *made, const schema *s,
                                  const uint8_t *store_id, error_info *err)
{
    backends *chosen = (backends *)base;
    const hbase_owner owner = owner_of(chosen, store_id);
    *made = false;
    return s->hbase.attach ? hbase_attach(report, chosen->gateway, chosen->remote.env, s, err)
                           : hbase_create(report, made, chosen->gateway, chosen->remote.env, s, &owner, err);
}

static status drop_remote_rows(engine_backends *base, const schema *s, const uint8_t *store_id, error_info *err)
{
    backends *chosen = (backends *)base;
    const hbase_owner owner = owner_of(chosen, store_id);
    return s->hbase.attach ? STATUS_OK : hbase_drop(chosen->gateway, s->hbase.table, &owner, err);
}

/* ---- The index ---- */

static status check_index(engine_backends *base, const table_place *place, damage_report *found, error_info *err)
{
    return ((backends *)base)->cluster == NULL ? embedded_check(place->env, place->dir, found, err) : STATUS_OK;
}

/* The folder that holds a backend's place, from the data folder on. */
static void table_dir_of(file_path *out, const table_place *place, const char *data_dir)
{
    const char *start = place->dir + strlen(data_dir) + 1;
    (void)snprintf(out->text, sizeof out->text, "%.*s", (int)(strrchr(start, '/') - start), start);
}

static status open_index(engine_backends *base, index_writer **writer, searcher **reader, const table_place *place,
                         const schema *s, rows_store *store, error_info *err)
{
    backends *chosen = (backends *)base;
    if (chosen->cluster == NULL) {
        const status rc = embedded_open(writer, place->env, place->dir, store, err);
        if (rc == STATUS_OK && chosen->memory_bytes != 0)
            embedded_limit_memory(*writer, chosen->memory_bytes);
        return rc == STATUS_OK ? embedded_searcher_open(reader, *writer, err) : rc;
    }
    status rc = dir_remove(place->env, place->dir, err); /* An embedded index from before would only go stale. */
    file_path table_dir;
    table_dir_of(&table_dir, place, chosen->remote.dir);
    const remote_table indexed = {place->name, table_dir.text, s, store, chosen->registry};
    if (rc == STATUS_OK)
        rc = remote_writer_open(writer, chosen->cluster, &chosen->remote, &indexed, err);
    return rc == STATUS_OK ? remote_searcher_open(reader, *writer, err) : rc;
}

static status list_shared(engine_backends *base, shared_table **out, size_t *count, arena *memory, error_info *err)
{
    table_record *records;
    const deadline limit = {.at_ms = clock_elapsed_ms() + LISTING_MS};
    const status rc = registry_list(&records, count, memory, ((backends *)base)->registry, &limit, err);
    if (rc != STATUS_OK)
        return rc;
    if ((*out = arena_array(memory, shared_table, *count + 1)) == NULL)
        return error_no_memory(err);
    for (size_t i = 0; i < *count; i++)
        (*out)[i] = (shared_table){records[i].table, records[i].schema, records[i].store_id};
    return STATUS_OK;
}

/* ---- Choosing ---- */

static void close_backends(engine_backends *base)
{
    backends *chosen = (backends *)base;
    janitor_stop(chosen->janitor);
    registry_close(chosen->registry);
    cluster_close(chosen->cluster);
    gateway_close(chosen->gateway);
    lsm_shared_free(chosen->stores);
    arena_free(&chosen->memory);
    free(chosen);
}

static status parse_count(uint32_t *out, const char *text, const char *name, int64_t least, error_info *err)
{
    int64_t count = 0;
    if (text != NULL && (!text_parse_int(&count, slice_of_string(text)) || count < least || count > SHARDS_MAX))
        return error_set(err, STATUS_INVALID, "the index's %s must be from %d to %d, not [%.40s]", name, (int)least,
                         SHARDS_MAX, text);
    *out = (uint32_t)count;
    return STATUS_OK;
}

static status parse_backlog(uint64_t *bytes, const char *text, error_info *err)
{
    if (text != NULL && (!text_parse_size(bytes, slice_of_string(text)) || *bytes == 0))
        return error_set(err, STATUS_INVALID, "the index's backlog must be a size such as 500mb, not [%.40s]", text);
    return STATUS_OK;
}

/* This and the next leave in `options` a URL that holds no credentials. */
static status connect_cluster(backends *chosen, backends_options *options, error_info *err)
{
    const char *prefix = options->index_prefix != NULL ? options->index_prefix : REMOTE_PREFIX_DEFAULT;
    chosen->remote.prefix = arena_string(&chosen->memory, slice_of_string(prefix));
    chosen->remote.dir = arena_string(&chosen->memory, slice_of_string(options->dir));
    chosen->remote.has_replicas = options->index_replicas != NULL;
    chosen->remote.claims_aliases = options->index_claim;
    chosen->remote.read_only = options->read_only;
    status rc = chosen->remote.prefix != NULL && chosen->remote.dir != NULL ? remote_check_prefix(prefix, err)
                                                                            : error_no_memory(err);
    if (rc == STATUS_OK)
        rc = parse_count(&chosen->remote.shards, options->index_shards, "shards", 1, err);
    if (rc == STATUS_OK)
        rc = parse_count(&chosen->remote.replicas, options->index_replicas, "replicas", 0, err);
    const cluster_options cluster = {
        .urls = options->index_url,
        .user = options->index_user,
        .password = options->index_password,
        .api_key = options->index_api_key,
        .token = options->index_token,
        .ca_file = options->index_ca,
    };
    if (rc == STATUS_OK)
        rc = cluster_open(&chosen->cluster, &cluster, err);
    if (rc == STATUS_OK)
        options->index_url = cluster_urls(chosen->cluster);
    return rc;
}

static status connect_gateway(backends *chosen, backends_options *options, error_info *err)
{
    const char *auth = options->hbase_auth != NULL ? options->hbase_auth : "basic";
    const gateway_options gateway = {
        .urls = options->hbase_url,
        .user = options->hbase_user,
        .password = options->hbase_password,
        .ca_file = options->hbase_ca,
        .negotiate = strcmp(auth, "spnego") == 0,
    };
    if (!gateway.negotiate && strcmp(auth, "basic") != 0)
        return error_set(err, STATUS_INVALID, "HBase's authentication must be basic or spnego");
    const status rc = gateway_open(&chosen->gateway, &gateway, err);
    if (rc == STATUS_OK)
        options->hbase_url = gateway_urls(chosen->gateway);
    return rc;
}

static status choose(backends *chosen, backends_options *options, error_info *err)
{
    const bool shares = options->hbase_url != NULL && options->index_url != NULL;
    chosen->base = (engine_backends){
        .has_remote_rows = options->hbase_url != NULL,
        .read_only = options->read_only,
        .open_rows = open_rows,
        .load_rows = load_rows,
        .check_rows = check_rows,
        .check_index = check_index,
        .open_index = open_index,
        .provide_remote_rows = provide_remote_rows,
        .drop_remote_rows = drop_remote_rows,
        .list_shared = shares ? list_shared : NULL,
        .close = close_backends,
    };
    chosen->memory_bytes = options->memory_bytes;
    chosen->remote.env = options->env;
    status rc = options->index_url != NULL ? connect_cluster(chosen, options, err) : STATUS_OK;
    if (rc == STATUS_OK && options->hbase_url != NULL)
        rc = connect_gateway(chosen, options, err);
    if (rc == STATUS_OK && shares)
        rc = registry_open(&chosen->registry, chosen->cluster, &chosen->remote, err);
    if (rc == STATUS_OK)
        rc = parse_backlog(&options->store.change_log_bytes, options->index_backlog, err);
    return rc == STATUS_OK ? lsm_shared_create(&chosen->stores, &options->store, err) : rc;
}

/* Larger memtables would only lengthen recovery, so what is over the default goes to the cache. */
memory_plan backends_plan_memory(uint64_t bytes)
{
    const uint64_t base = bytes < MEMORY_BYTES_DEFAULT ? bytes : MEMORY_BYTES_DEFAULT;
    return (memory_plan){
        .total_bytes = bytes,
        .memtable_bytes = base / 8,
        .cache_bytes = base / 24 + (bytes - base) / 2,
        .request_bytes = bytes / 8 * 3,
        .resident_bytes = MEMORY_BYTES_LEAST + (bytes - base),
    };
}

status backends_open_engine(engine **out, const backends_options *options, error_info *err)
{
    *out = NULL;
    backends *chosen = calloc(1, sizeof *chosen);
    if (chosen == NULL)
        return error_no_memory(err);
    backends_options complete = *options;
    complete.env = options->env != NULL ? options->env : env_posix();
    remembered_settings before;
    status rc = settings_complete(&before, &complete, &chosen->memory, err);
    if (rc == STATUS_OK)
        rc = choose(chosen, &complete, err);
    if (rc == STATUS_OK)
        rc = engine_open(out, complete.env, options->dir, !options->must_exist || chosen->registry != NULL,
                         &chosen->base, err);
    else
        close_backends(&chosen->base);
    /* Only now, with the folder locked, and before any table has opened. */
    if (rc == STATUS_OK)
        rc = settings_remember(chosen->remote.folder_id, &complete, &before, REMOTE_PREFIX_DEFAULT, err);
    if (rc == STATUS_OK && chosen->cluster != NULL)
        rc = janitor_start(&chosen->janitor, chosen->cluster, &chosen->remote, err);
    if (rc == STATUS_OK)
        rc = engine_adopt_tables(*out, err);
    if (rc != STATUS_OK) {
        engine_close(*out);
        *out = NULL;
    }
    return rc;
}
