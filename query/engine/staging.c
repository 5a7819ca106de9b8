/* query/engine/staging.c: replacements, which are filled out of sight and then take a name all at once. */
#include "query/engine/engine.h"
#include "query/engine/roster.h"
#include <inttypes.h>

/* Under change_lock. HBase can neither rename a table nor swap two. */
static status check_embedded(roster *r, const char *name, bool is_for_hbase, error_info *err)
{
    catalog_entry *entry = catalog_find(&r->tables, name);
    const bool opened = entry != NULL && roster_open(r, entry, err) == STATUS_OK;
    if (entry != NULL && !opened && err->code == STATUS_LOCKED)
        return STATUS_LOCKED;
    if (!is_for_hbase && !(opened && table_in_hbase(entry->open)))
        return STATUS_OK;
    return error_set(err, STATUS_INVALID,
                     "a table in HBase cannot be replaced all at once; create [%.255s] or another table, and import "
                     "into that",
                     name);
}

static status reserve(uint64_t *number, roster *r, const table_options *options, bool is_trial, error_info *err)
{
    pthread_mutex_lock(&r->change_lock);
    const bool is_new = catalog_find(&r->tables, options->name) == NULL && options->image == NULL;
    const bool is_for_hbase = options->create->hbase.is_set || (is_new && r->backends->has_remote_rows);
    status rc = is_trial ? STATUS_OK : check_embedded(r, options->name, is_for_hbase, err);
    if (rc == STATUS_OK)
        rc = roster_reserve(number, r, options->name, err);
    pthread_mutex_unlock(&r->change_lock);
    return rc;
}

/* Loading an image can take minutes, so the table opens with no lock held. */
static status stage(uint64_t *id, roster *r, table_options options, bool is_trial, error_info *err)
{
    options.staged = true;
    catalog_entry next = {0};
    status rc = reserve(&next.number, r, &options, is_trial, err);
    if (rc == STATUS_OK)
        rc = roster_open_table(&next.open, r, next.number, options, err);
    if (rc != STATUS_OK)
        return rc;
    *id = next.number;
    table *old = NULL;
    pthread_mutex_lock(&r->change_lock);
    /* Storing next_number keeps a client from before a restart out of a later replacement. */
    rc = catalog_write(&r->tables, r->env, r->dir, NULL, 0, err);
    if (rc == STATUS_OK)
        rc = roster_swap(&old, r, &r->staged, options.name, next, err);
    pthread_mutex_unlock(&r->change_lock);
    roster_destroy(r, rc == STATUS_OK ? old : next.open);
    return rc;
}

static status stage_body(uint64_t *id, engine *eng, const char *name, json_object *body, bool is_trial, error_info *err)
{
    const schema *s = NULL;
    status rc = roster_check_name(name, err);
    if (rc == STATUS_OK)
        rc = schema_create(&s, body, err);
    if (rc == STATUS_OK)
        rc = stage(id, engine_roster(eng), (table_options){.name = name, .create = s}, is_trial, err);
    schema_release(s);
    return rc;
}

status engine_stage(uint64_t *id, engine *eng, const char *name, json_object *body, error_info *err)
{
    return stage_body(id, eng, name, body, false, err);
}

status engine_stage_trial(uint64_t *id, engine *eng, const char *name, json_object *body, error_info *err)
{
    return stage_body(id, eng, name, body, true, err);
}

status engine_stage_image(uint64_t *id, engine *eng, const char *name, const schema *s, const rows_image *image,
                          error_info *err)
{
    return stage(id, engine_roster(eng), (table_options){.name = name, .create = s, .image = image}, false, err);
}

/* With `take`, the replacement leaves the engine's hands for the caller's. */
static status find_staged(table **out, roster *r, const char *name, uint64_t id, bool take, error_info *err)
{
    pthread_mutex_lock(&r->lock);
    catalog_entry *entry = catalog_find(&r->staged, name);
    *out = entry && entry->number == id ? entry->open : NULL;
    if (*out != NULL && take)
        catalog_remove(&r->staged, entry);
    else if (*out != NULL)
        table_retain(*out);
    pthread_mutex_unlock(&r->lock);
    return *out ? STATUS_OK
                : error_typed(err, STATUS_NOT_FOUND, "resource_not_found_exception",
                              "replacement %" PRIu64 " of [%.255s] has ended, or gave way to a later one", id, name);
}

status engine_staged_table(table **out, engine *eng, const char *name, uint64_t id, error_info *err)
{
    roster *r = engine_roster(eng);
    return find_staged(out, r, name, id, false, err);
}

status engine_commit_staged(engine *eng, const char *name, uint64_t id, const deadline *limit, error_info *err)
{
    roster *r = engine_roster(eng);
    table *t, *taken, *old = NULL;
    status rc = find_staged(&t, r, name, id, false, err);
    if (rc == STATUS_OK)
        rc = table_flush(t, limit, err);
    pthread_mutex_lock(&r->change_lock);
    if (rc == STATUS_OK)
        rc = check_embedded(r, name, table_in_hbase(t), err);
    if (rc == STATUS_OK)
        rc = table_start_indexer(t, err);
    if (rc == STATUS_OK && (rc = find_staged(&taken, r, name, id, true, err)) == STATUS_OK)
        rc = roster_supersede(&old, r, name, (catalog_entry){.number = id, .open = taken}, err);
    pthread_mutex_unlock(&r->change_lock);

    /* A remote index is built only now, and the old one serves its other readers meanwhile. The swap stands if that
     * fails. */
    if (old != NULL)
        roster_retire(old, true);
    if (rc == STATUS_OK)
        (void)table_flush(t, limit, &(error_info){0});
    roster_destroy(r, old);
    table_release(t);
    return rc;
}

status engine_discard_staged(engine *eng, const char *name, uint64_t id, error_info *err)
{
    roster *r = engine_roster(eng);
    table *t;
    pthread_mutex_lock(&r->change_lock);
    const status rc = find_staged(&t, r, name, id, true, err);
    pthread_mutex_unlock(&r->change_lock);
    roster_destroy(r, t);
    return rc;
}
