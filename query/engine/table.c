#include "query/engine/table.h"
#include "query/engine/table_private.h"
#include "store/base/files.h"
#include "store/base/log.h"
#include <stdlib.h>

static void close_table(table *t)
{
    error_info err;
    if (!t->destroy || t->indexer == NULL || (lease_of(t) != NULL && !t->withdrawn))
        indexer_close(t->indexer);
    else if (indexer_destroy(t->indexer, &err) != STATUS_OK)
        log_write(LOG_WARN, "table %s is gone, but its index could not be removed yet: %s", t->name, err.message);
    if (t->searcher != NULL)
        t->searcher->ops->close(t->searcher);
    if (t->writer != NULL)
        t->writer->ops->close(t->writer);
    if (t->store != NULL)
        t->store->ops->close(t->store);
    if (t->destroy && dir_remove(t->env, t->dir, &err) != STATUS_OK)
        log_write(LOG_WARN, "the files of table %s stay until the next start: %s", t->name, err.message);

    schema_release(t->schema);
    schema_release(t->keyed_schema);
    schema_release(t->first_schema);
    pthread_mutex_destroy(&t->growth.lock);
    pthread_mutex_destroy(&t->lock);
    pthread_mutex_destroy(&t->change_lock);
    arena_free(&t->memory);
    free(t);
}

table *table_retain(table *t)
{
    atomic_fetch_add_explicit(&t->references, 1, memory_order_relaxed);
    return t;
}

void table_release(table *t)
{
    if (t != NULL && atomic_fetch_sub(&t->references, 1) == 1)
        close_table(t);
}

static status replace_schema_for_indexer(void *t, const schema *base, const schema *next, error_info *err)
{
    return table_replace_schema(t, base, next, err);
}

status table_start_indexer(table *t, error_info *err)
{
    file_path dir;
    status rc = path_join(&dir, err, t->dir, TABLE_INDEXER_DIR);
    pthread_mutex_lock(&t->change_lock);
    if (rc == STATUS_OK && t->indexer == NULL) {
        const indexer_options options = {.env = t->env,
                                         .dir = dir.text,
                                         .name = t->name,
                                         .store = t->store,
                                         .writer = t->writer,
                                         .schema = t->schema,
                                         .replace_schema = replace_schema_for_indexer,
                                         .context = t};
        indexer *started = NULL;
        if ((rc = indexer_open(&started, &options, err)) == STATUS_OK)
            t->indexer = started;
    }
    pthread_mutex_unlock(&t->change_lock);
    return rc;
}

static size_t bloom_prefix_size(const void *context, slice key)
{
    const schema *keyed = ((const table *)context)->keyed_schema;
    return keyed && keyed->rows.prefix_size ? keyed->rows.prefix_size(keyed->rows.prefix_context, key) : 0;
}

static status visit_nothing(void *context, const char *name, bool is_dir, error_info *err)
{
    (void)context, (void)name, (void)is_dir, (void)err;
    return STATUS_OK;
}

static const schema *schema_for_store(void *t)
{
    return table_schema(t);
}

static status open_backends(table *t, const table_options *options, error_info *err)
{
    engine_backends *backends = options->backends;
    file_path dir;
    const table_place place = {t->env, t->name, dir.text};
    rows_owner owner = {t->first_schema,   t->first_schema->rows, options->staged,
                        options->store_id, schema_for_store,      t};
    owner.settings.prefix_size = bloom_prefix_size;
    owner.settings.prefix_context = t;

    status rc = path_join(&dir, err, t->dir, TABLE_ROWS_DIR);
    /* A store that has gone missing must not be taken for an empty one. */
    if (rc == STATUS_OK && options->create == NULL)
        rc = t->env->list(t->env, dir.text, visit_nothing, NULL, err);
    if (rc == STATUS_OK && options->image != NULL)
        rc = backends->load_rows(backends, &place, &owner.settings, options->image, err);
    if (rc == STATUS_OK)
        rc = backends->open_rows(backends, &t->store, &place, &owner, err);
    if (rc == STATUS_OK)
        rc = path_join(&dir, err, t->dir, TABLE_INDEX_DIR);
    if (rc == STATUS_OK)
        rc = backends->open_index(backends, &t->writer, &t->searcher, &place, t->schema, t->store, err);
    if (rc == STATUS_OK && lease_of(t) != NULL && lease_of(t)->newer_schema != NULL)
        rc = table_replace_schema(t, t->schema, lease_of(t)->newer_schema, err);
    return rc;
}

status table_open(table **out, const table_options *options, error_info *err)
{
    *out = NULL;
    table *t = calloc(1, sizeof *t);
    if (t == NULL)
        return error_no_memory(err);
    t->references = 1;
    t->env = options->env;
    t->read_only = options->backends->read_only;
    pthread_mutex_init(&t->change_lock, NULL);
    pthread_mutex_init(&t->lock, NULL);
    pthread_mutex_init(&t->growth.lock, NULL);
    t->name = arena_string(&t->memory, slice_of_string(options->name));
    t->dir = arena_string(&t->memory, slice_of_string(options->dir));

    status rc = t->name && t->dir ? table_open_schema(t, options->create, err) : error_no_memory(err);
    if (rc == STATUS_OK)
        rc = open_backends(t, options, err);
    if (rc == STATUS_OK && !(options->staged && t->writer->remote))
        rc = table_start_indexer(t, err);
    if (rc == STATUS_OK) {
        *out = t;
        return STATUS_OK;
    }
    t->destroy = options->create != NULL && t->name != NULL && t->dir != NULL;
    close_table(t);
    /* A missing file is damage; to callers, STATUS_NOT_FOUND means that there is no such table. */
    return rc == STATUS_NOT_FOUND ? error_with_code(err, STATUS_CORRUPT) : rc;
}

void table_retire(table *t, const error_info *why, bool destroy)
{
    t->destroy = destroy;
    if (destroy && t->indexer != NULL && t->writer->remote)
        indexer_pause(t->indexer, true); /* Its name in the cluster may pass to another table. */
    if (!t->retired) {
        t->why_retired = *why;
        t->retired = true;
    }
}

static status drop_rows_in_hbase(table *t, engine_backends *backends, error_info *err)
{
    indexer *ix = t->indexer;
    if (ix != NULL)
        indexer_expect_drop(ix, true);
    const status rc = backends->drop_remote_rows(backends, t->first_schema, t->store->id, err);
    if (ix != NULL && rc != STATUS_OK)
        indexer_expect_drop(ix, false);
    return rc;
}

status table_withdraw(table *t, engine_backends *backends, error_info *err)
{
    index_lease *lease = lease_of(t);
    status rc = lease != NULL ? lease->confirm(lease, err) : STATUS_OK;
    if (rc == STATUS_OK && table_in_hbase(t))
        rc = drop_rows_in_hbase(t, backends, err);
    if (rc == STATUS_OK && lease != NULL)
        rc = lease->end(lease, err);
    t->withdrawn = rc == STATUS_OK;
    return rc;
}

status table_refuse_read_only(error_info *err)
{
    return error_typed(err, STATUS_INVALID, TABLE_BLOCKED, "this process is read-only, so it changes nothing");
}

status table_check_lease(const table *t, error_info *err)
{
    return lease_of(t) != NULL ? lease_of(t)->check(lease_of(t), err) : STATUS_OK;
}

static status check_writable_in_hbase(table *t, error_info *err)
{
    const schema *s = table_schema(t);
    const bool is_writable = s->hbase.writable;
    schema_release(s);
    if (!is_writable)
        return error_typed(err, STATUS_INVALID, TABLE_BLOCKED,
                           "table [%s] is read-only, since its setting [hbase.writable] is not true", t->name);
    return table_check_lease(t, err);
}

status table_check_writable(table *t, error_info *err)
{
    if (t->retired) {
        *err = t->why_retired;
        return err->code;
    }
    if (t->read_only)
        return table_refuse_read_only(err);
    return table_in_hbase(t) ? check_writable_in_hbase(t, err) : STATUS_OK;
}

bool table_in_hbase(const table *t)
{
    return t->first_schema->hbase.is_set;
}

const char *table_name(const table *t)
{
    return t->name;
}

rows_store *table_store(const table *t)
{
    return t->store;
}

indexer *table_indexer(const table *t)
{
    return t->indexer;
}

static void retain_owner(void *t)
{
    table_retain(t);
}

static void release_owner(void *t)
{
    table_release(t);
}

status table_for_search(search_table *out, table *t, arena *memory, error_info *err)
{
    *out = (search_table){.name = t->name,
                          .store = t->store,
                          .indexer = t->indexer,
                          .searcher = t->searcher,
                          .owner = t,
                          .retain = retain_owner,
                          .release = release_owner};
    out->schema = table_schema_and_analyzers_in(t, &out->analyzers, memory);
    return out->schema ? STATUS_OK : error_no_memory(err);
}

/* The store's work is done, and a remote index that is down catches up by itself. */
static status excuse_outage(const table *t, status rc)
{
    return rc == STATUS_UNAVAILABLE && t->writer->remote ? STATUS_OK : rc;
}

status table_flush(table *t, const deadline *limit, error_info *err)
{
    const status rc = t->store->ops->flush(t->store, err);
    return rc == STATUS_OK && t->indexer != NULL ? excuse_outage(t, indexer_sync(t->indexer, limit, err)) : rc;
}

status table_compact(table *t, const deadline *limit, error_info *err)
{
    const status rc = t->store->ops->compact(t->store, err);
    return rc == STATUS_OK ? excuse_outage(t, indexer_compact(t->indexer, limit, err)) : rc;
}

status table_admit_merge(table *t, slice key, slice cells, error_info *err)
{
    return row_growth_admit(&t->growth, t->store, key, cells, err);
}

typedef status schema_change(const schema **out, const schema *base, json_object *body, error_info *err);

static status change_schema(table *t, schema_change *change, json_object *body, error_info *err)
{
    status rc = table_check_lease(t, err);
    if (rc != STATUS_OK)
        return rc;
    do {
        const schema *base = table_schema(t), *next = NULL;
        rc = change(&next, base, body, err);
        if (rc == STATUS_OK && next != base)
            rc = table_replace_schema(t, base, next, err);
        schema_release(next);
        schema_release(base);
    } while (rc == STATUS_CONFLICT);
    return rc;
}

status table_put_mapping(table *t, json_object *mappings, error_info *err)
{
    return change_schema(t, schema_merge, mappings, err);
}

status table_put_limits(table *t, json_object *body, error_info *err)
{
    return change_schema(t, schema_remap, body, err);
}
