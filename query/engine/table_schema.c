#include "query/engine/table_schema.h"
#include "query/engine/table_private.h"
#include "store/base/files.h"

static const file_format SCHEMA_FORMAT = {"RBSCHEMA", 1};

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

status table_open_schema(table *t, const schema *create, error_info *err)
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

const schema *table_schema_and_analyzers_in(table *t, const analyzer_set **analyzers, arena *memory)
{
    return held_in(memory, current(t, analyzers));
}
