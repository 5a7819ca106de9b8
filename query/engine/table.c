#include "query/engine/table.h"
#include "query/engine/growth.h"
#include "store/base/files.h"
#include "store/base/log.h"
#include <stdlib.h>

static const file_format SCHEMA_FORMAT = {"RBSCHEMA", 1};

struct table {
    atomic_size_t references;
    arena memory; /* Its names, and each analyzer set that it has had: searches borrow those. */
    env *env;
    const char *name, *dir;

    rows_store *store;
    index_writer *writer;
    searcher *searcher;
    indexer *_Atomic indexer;
    row_growth growth;

    /* The store borrows from the first schema, and from the first whose key parts all have types. */
    const schema *first_schema;
    const schema *_Atomic keyed_schema;

    pthread_mutex_t change_lock; /* Orders changes of schema; held over I/O, and taken first. */
    pthread_mutex_t lock;        /* Guards the two below. */
    const schema *schema;
    const analyzer_set *analyzers;

    atomic_bool retired;
    error_info why_retired;
    bool destroy;
    bool read_only; /* The engine is. */
    bool withdrawn; /* Its lease has ended, so no other process will want its index. */
};

static index_lease *lease_of(const table *t)
{
    return t->writer != NULL ? t->writer->lease : NULL;
}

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

static status save_schema(const table *t, const schema *s, error_info *err)
{
    buffer saved = {0};
    schema_save(&saved, s);
    status rc = buffer_status(&saved, err);
    if (rc == STATUS_OK)
        rc = sealed_write(t->env, t->dir, "schema", &SCHEMA_FORMAT, buffer_slice(&saved), err);
    buffer_free(&saved);
    return rc;
}

static status load_schema(const schema **out, const table *t, error_info *err)
{
    buffer saved = {0};
    status rc = sealed_read(&saved, t->env, t->dir, "schema", &SCHEMA_FORMAT, err);
    if (rc == STATUS_OK)
        rc = schema_load(out, buffer_slice(&saved), err);
    if (rc == STATUS_OK)
        dir_settle(t->env, t->dir);
    buffer_free(&saved);
    return rc;
}

static void free_analyzers(void *set)
{
    analyzer_set_free(set);
}

/* Checks the analyzers that `next` names, and gives the set that serves it. */
static status analyzers_for(const analyzer_set **out, table *t, const schema *next, error_info *err)
{
    analyzer_set *set;
    const status rc = analyzer_set_create(&set, next, err);
    if (rc != STATUS_OK)
        return rc;
    if (t->schema != NULL &&
        strcmp(t->schema->analysis ? t->schema->analysis : "", next->analysis ? next->analysis : "") == 0) {
        analyzer_set_free(set);
        *out = t->analyzers;
        return STATUS_OK;
    }
    *out = set;
    return arena_own(&t->memory, set, free_analyzers) ? STATUS_OK : error_no_memory(err);
}

static void publish_schema(table *t, const schema *next, const analyzer_set *analyzers)
{
    if (t->keyed_schema == NULL && !next->key.pending)
        t->keyed_schema = schema_retain(next);
    if (t->indexer != NULL)
        indexer_set_schema(t->indexer, next);
    pthread_mutex_lock(&t->lock);
    const schema *old = t->schema;
    t->schema = schema_retain(next);
    t->analyzers = analyzers;
    pthread_mutex_unlock(&t->lock);
    schema_release(old);
}

status table_replace_schema(table *t, const schema *base, const schema *next, error_info *err)
{
    const analyzer_set *analyzers = NULL;
    pthread_mutex_lock(&t->change_lock);
    status rc = t->schema == base ? analyzers_for(&analyzers, t, next, err)
                                  : error_set(err, STATUS_CONFLICT, "the mapping of [%s] changed meanwhile", t->name);
    if (rc == STATUS_OK)
        rc = save_schema(t, next, err);
    if (rc == STATUS_OK && lease_of(t) != NULL && next != lease_of(t)->newer_schema)
        lease_of(t)->define(lease_of(t), next);
    if (rc == STATUS_OK)
        publish_schema(t, next, analyzers);
    pthread_mutex_unlock(&t->change_lock);
    return rc;
}

status table_follow_schema(table *t, slice saved, error_info *err)
{
    const schema *base = table_schema(t), *next = NULL;
    buffer own = {0};
    schema_save(&own, base);
    status rc = slice_equal(buffer_slice(&own), saved) ? STATUS_OK : schema_load(&next, saved, err);
    if (next != NULL)
        rc = table_replace_schema(t, base, next, err);
    buffer_free(&own);
    schema_release(next);
    schema_release(base);
    return rc;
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

static status open_schema(table *t, const schema *create, error_info *err)
{
    status rc = STATUS_OK;
    if (create != NULL)
        t->first_schema = schema_retain(create);
    else
        rc = load_schema(&t->first_schema, t, err);
    const analyzer_set *analyzers = NULL;
    if (rc == STATUS_OK)
        rc = analyzers_for(&analyzers, t, t->first_schema, err);
    if (rc == STATUS_OK && create != NULL && (rc = dir_create(t->env, t->dir, err)) == STATUS_OK)
        rc = save_schema(t, create, err);
    if (rc == STATUS_OK)
        publish_schema(t, t->first_schema, analyzers);
    return rc;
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

    status rc = t->name && t->dir ? open_schema(t, options->create, err) : error_no_memory(err);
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

status table_withdraw(table *t, engine_backends *backends, error_info *err)
{
    index_lease *lease = lease_of(t);
    status rc = lease != NULL ? lease->confirm(lease, err) : STATUS_OK;
    if (rc == STATUS_OK && table_in_hbase(t))
        rc = backends->drop_remote_rows(backends, t->first_schema, t->store->id, err);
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

static const schema *current(table *t, const analyzer_set **analyzers)
{
    pthread_mutex_lock(&t->lock);
    const schema *s = schema_retain(t->schema);
    *analyzers = t->analyzers;
    pthread_mutex_unlock(&t->lock);
    return s;
}

const schema *table_schema(table *t)
{
    const analyzer_set *unused;
    return current(t, &unused);
}

static void release_schema(void *s)
{
    schema_release(s);
}

static const schema *held_in(arena *memory, const schema *s)
{
    return arena_own(memory, (void *)s, release_schema) ? s : NULL;
}

const schema *table_schema_in(table *t, arena *memory)
{
    return held_in(memory, table_schema(t));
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
    out->schema = held_in(memory, current(t, &out->analyzers));
    return out->schema ? STATUS_OK : error_no_memory(err);
}

status table_keys_of_id(slice **keys, size_t *count, arena *memory, const schema *s, slice id, error_info *err)
{
    const bool is_anywhere = s->key.hash == SALT_UNKNOWN && s->key.buckets > 1;
    buffer built = {0}, salted = {0};
    *count = is_anywhere ? s->key.buckets : 1;
    *keys = arena_alloc(memory, *count * sizeof **keys);
    status rc = (is_anywhere ? key_unsalted_from_id : key_from_id)(&built, &s->key, id, err);
    for (uint32_t i = 0; rc == STATUS_OK && i < *count; i++) {
        if (is_anywhere) {
            buffer_clear(&salted);
            key_add_salt(&salted, &s->key, i);
            buffer_add(&salted, buffer_slice(&built));
        }
        if (*keys == NULL || salted.failed ||
            !arena_copy(&(*keys)[i], memory, buffer_slice(is_anywhere ? &salted : &built)))
            rc = error_no_memory(err);
    }
    buffer_free(&built);
    buffer_free(&salted);
    return rc;
}

/* An id that no row can have has no keys. */
static status keys_or_none(slice **keys, size_t *count, arena *memory, const schema *s, slice id, error_info *err)
{
    const status rc = table_keys_of_id(keys, count, memory, s, id, err);
    if (rc == STATUS_INVALID)
        *count = 0;
    return rc == STATUS_INVALID ? STATUS_OK : rc;
}

static void note_seen(table *t, const row *r)
{
    if (r->seq != 0 && t->indexer != NULL && t->store->shared == NULL)
        indexer_note_seen(t->indexer, r->seq);
}

status table_get_many(row *out, table *t, const schema *s, const slice *ids, size_t count, const rows_read *read,
                      arena *memory, error_info *err)
{
    slice *keys = NULL;
    size_t key_count = 0, capacity = 0;
    size_t *ends = arena_array(memory, size_t, count); /* Of each id's keys. */
    if (ends == NULL)
        return error_no_memory(err);
    for (size_t i = 0; i < count; ends[i++] = key_count) {
        slice *own;
        size_t own_count;
        const status rc = keys_or_none(&own, &own_count, memory, s, ids[i], err);
        if (rc != STATUS_OK)
            return rc;
        if (!arena_reserve(memory, keys, capacity, key_count + own_count))
            return error_no_memory(err);
        for (size_t k = 0; k < own_count; k++)
            keys[key_count++] = own[k];
    }
    row *rows = arena_array(memory, row, key_count + 1);
    const status rc = rows != NULL ? t->store->ops->get_many(t->store, rows, memory, keys, key_count, read, err)
                                   : error_no_memory(err);
    for (size_t i = 0, k = 0; rc == STATUS_OK && i < count; k = ends[i++]) {
        while (k < ends[i] && rows[k].seq == 0)
            k++;
        out[i] = k < ends[i] ? rows[k] : (row){0};
        note_seen(t, &out[i]);
    }
    return rc;
}

status table_get(row *out, table *t, const schema *s, slice id, const rows_read *read, arena *memory, error_info *err)
{
    static const rows_read whole = {0};
    slice *keys;
    size_t count;
    read = read != NULL ? read : &whole;
    status rc = keys_or_none(&keys, &count, memory, s, id, err);
    if (rc != STATUS_OK)
        return rc;
    rc = count == 1 ? t->store->ops->get(t->store, out, memory, *keys, read, err)
                    : table_get_many(out, t, s, &id, 1, read, memory, err);
    if (rc != STATUS_OK)
        return rc;
    note_seen(t, out);
    return out->seq != 0 ? STATUS_OK : STATUS_NOT_FOUND;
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
