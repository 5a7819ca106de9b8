#include "query/engine/engine.h"
#include "query/engine/definition.h"
#include "query/engine/sharing.h"
#include "query/search/contexts.h"
#include "store/base/log.h"
#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>

struct engine {
    roster roster;
    env_file *folder_lock;
    sharing *sharing;
    error_info refusal; /* Of a shared table at the start; its code is STATUS_OK if there was none. */
};

static status any_entry(void *context, const char *name, bool is_dir, error_info *err)
{
    (void)is_dir;
    return error_set(err, STATUS_CORRUPT, "%s/catalog is missing, but its folder has tables/%s", (char *)context, name);
}

static status start_catalog(engine *eng, error_info *err)
{
    file_path tables;
    status rc = catalog_tables_dir(&tables, eng->roster.dir, err);
    if (rc == STATUS_OK)
        rc = eng->roster.env->list(eng->roster.env, tables.text, any_entry, eng->roster.dir, err);
    if (rc != STATUS_OK && rc != STATUS_NOT_FOUND)
        return rc;
    eng->roster.tables.next_number = 1;
    return catalog_write(&eng->roster.tables, eng->roster.env, eng->roster.dir, NULL, 0, err);
}

static status lock_folder(engine *eng, bool create, error_info *err)
{
    file_path path;
    status rc = path_join(&path, err, eng->roster.dir, "catalog");
    env_file *probe = NULL;
    if (rc == STATUS_OK)
        rc = eng->roster.env->open(eng->roster.env, &probe, path.text, ENV_READ, err);
    env_file_close(probe);
    if (rc == STATUS_NOT_FOUND)
        rc = create ? dir_create(eng->roster.env, eng->roster.dir, err)
                    : error_set(err, STATUS_NOT_FOUND, "there is no rowbridge data in %s", eng->roster.dir);
    if (rc == STATUS_OK)
        rc = path_join(&path, err, eng->roster.dir, "lock");
    return rc == STATUS_OK ? eng->roster.env->open(eng->roster.env, &eng->folder_lock, path.text, ENV_LOCK, err) : rc;
}

status engine_open(engine **out, env *e, const char *dir, bool create, engine_backends *backends, error_info *err)
{
    *out = NULL;
    engine *eng = calloc(1, sizeof *eng);
    if (eng == NULL) {
        backends->close(backends);
        return error_no_memory(err);
    }
    eng->roster.env = e;
    eng->roster.backends = backends;
    pthread_mutex_init(&eng->roster.change_lock, NULL);
    pthread_mutex_init(&eng->roster.lock, NULL);
    eng->roster.dir = strdup(dir);

    status rc = eng->roster.dir ? lock_folder(eng, create, err) : error_no_memory(err);
    if (rc == STATUS_OK)
        dir_settle(e, dir);
    if (rc == STATUS_OK && (rc = catalog_read(&eng->roster.tables, e, dir, err)) == STATUS_NOT_FOUND)
        rc = start_catalog(eng, err);
    if (rc == STATUS_OK)
        rc = catalog_sweep(&eng->roster.tables, e, dir, err);
    if (rc == STATUS_OK)
        rc = search_contexts_open(&eng->roster.contexts, err);
    if (rc == STATUS_OK)
        rc = sharing_open(&eng->sharing, &eng->roster, err);
    if (rc == STATUS_OK)
        *out = eng;
    else
        engine_close(eng);
    return rc;
}

void engine_close(engine *eng)
{
    if (eng == NULL)
        return;
    sharing_close(eng->sharing);
    for (size_t i = 0; i < eng->roster.staged.count; i++)
        roster_destroy(&eng->roster, eng->roster.staged.entries[i].open);
    search_contexts_close(eng->roster.contexts);
    for (size_t i = 0; i < eng->roster.tables.count; i++)
        table_release(eng->roster.tables.entries[i].open);
    catalog_free(&eng->roster.staged);
    catalog_free(&eng->roster.tables);
    eng->roster.backends->close(eng->roster.backends);
    env_file_close(eng->folder_lock);
    pthread_mutex_destroy(&eng->roster.lock);
    pthread_mutex_destroy(&eng->roster.change_lock);
    free(eng->roster.dir);
    free(eng);
}

status engine_adopt_tables(engine *eng, error_info *err)
{
    return sharing_start(eng->sharing, &eng->refusal, err);
}

engine_place engine_get_place(const engine *eng)
{
    return (engine_place){eng->roster.env, eng->roster.dir};
}

bool engine_is_read_only(const engine *eng)
{
    return eng->roster.backends->read_only;
}

bool engine_has_remote_rows(const engine *eng)
{
    return eng->roster.backends->has_remote_rows;
}

search_contexts *engine_contexts(engine *eng)
{
    return eng->roster.contexts;
}

static status no_such_table(error_info *err, const char *name)
{
    return error_typed(err, STATUS_NOT_FOUND, "index_not_found_exception", "no such index [%.255s]", name);
}

status engine_check_auto_create(const engine *eng, const char *name, error_info *err)
{
    if (!engine_has_remote_rows(eng))
        return STATUS_OK;
    return error_typed(err, STATUS_NOT_FOUND, "index_not_found_exception",
                       "no such index [%.255s], and only `create` (PUT /TABLE) makes one in HBase", name);
}

/* Under change_lock. */
static status create_table(buffer *report, roster *r, const char *name, json_object *body, error_info *err)
{
    engine_backends *backends = r->backends;
    const schema *s = NULL;
    uint8_t id[ROWS_ID_BYTES];
    bool made = false;
    catalog_entry next;
    status rc = backends->read_only ? table_refuse_read_only(err) : roster_check_name(name, err);
    if (rc == STATUS_OK)
        rc = definition_read(&s, backends, name, body, err);
    const bool in_hbase = rc == STATUS_OK && s->hbase.is_set;
    if (in_hbase)
        rc = getrandom(id, sizeof id, 0) == sizeof id
                 ? backends->provide_remote_rows(backends, report, &made, s, id, err)
                 : error_from_errno(err, errno, "making the id of a table");
    if (rc == STATUS_OK)
        rc = roster_make(&next, r, (table_options){.name = name, .create = s, .store_id = in_hbase ? id : NULL}, err);
    table *none;
    error_info second;
    if (rc == STATUS_OK)
        rc = roster_supersede(&none, r, name, next, err);
    else if (made && backends->drop_remote_rows(backends, s, id, &second) != STATUS_OK)
        log_write(LOG_WARN, "the empty table [%s] stays in HBase: %s", s->hbase.table, second.message);
    schema_release(s);
    return rc;
}

static status find_or_make(table **out, engine *eng, const char *name, bool create, error_info *err)
{
    roster *r = &eng->roster;
    status rc = sharing_adopt(eng->sharing, name, err);
    if (rc == STATUS_OK && create && catalog_find(&r->tables, name) == NULL &&
        (rc = engine_check_auto_create(eng, name, err)) == STATUS_OK)
        rc = create_table(NULL, r, name, NULL, err);
    catalog_entry *entry = catalog_find(&r->tables, name);
    if (rc == STATUS_OK)
        rc = entry ? roster_open(r, entry, err) : no_such_table(err, name);
    if (rc == STATUS_OK)
        *out = table_retain(entry->open);
    return rc;
}

static status find_table(table **out, engine *eng, const char *name, bool create, error_info *err)
{
    roster *r = &eng->roster;
    pthread_mutex_lock(&r->lock);
    const catalog_entry *entry = catalog_find(&r->tables, name);
    *out = entry && entry->open ? table_retain(entry->open) : NULL;
    pthread_mutex_unlock(&r->lock);
    if (*out != NULL)
        return STATUS_OK;
    if (entry == NULL && !create && eng->sharing == NULL)
        return no_such_table(err, name);
    pthread_mutex_lock(&r->change_lock);
    const status rc = find_or_make(out, eng, name, create, err);
    pthread_mutex_unlock(&r->change_lock);
    return rc;
}

status engine_table(table **out, engine *eng, const char *name, error_info *err)
{
    return find_table(out, eng, name, false, err);
}

status engine_table_for_write(table **out, engine *eng, const char *name, error_info *err)
{
    return find_table(out, eng, name, true, err);
}

status engine_open_tables(engine *eng, error_info *err)
{
    roster *r = &eng->roster;
    error_info refusal = eng->refusal;
    bool serves_any = false;
    pthread_mutex_lock(&r->change_lock);
    for (size_t i = 0; i < r->tables.count; i++) {
        const status rc = roster_open(r, &r->tables.entries[i], err);
        serves_any |= rc == STATUS_OK;
        if (rc == STATUS_LOCKED)
            refusal = *err;
        if (rc != STATUS_OK)
            log_write(LOG_ERROR, "%s", err->message);
    }
    pthread_mutex_unlock(&r->change_lock);
    *err = refusal;
    return serves_any ? STATUS_OK : refusal.code;
}

status engine_table_names(const char ***out, size_t *count, engine *eng, arena *memory, error_info *err)
{
    pthread_mutex_lock(&eng->roster.lock);
    *count = eng->roster.tables.count;
    const char **names = arena_array(memory, const char *, *count);
    for (size_t i = 0; names != NULL && i < *count; i++)
        if ((names[i] = arena_string(memory, slice_of_string(eng->roster.tables.entries[i].name))) == NULL)
            names = NULL;
    pthread_mutex_unlock(&eng->roster.lock);
    *out = names;
    return names ? STATUS_OK : error_no_memory(err);
}

status engine_create_reporting(buffer *report, engine *eng, const char *name, json_object *body, error_info *err)
{
    roster *r = &eng->roster;
    pthread_mutex_lock(&r->change_lock);
    status rc = sharing_adopt(eng->sharing, name, err);
    if (rc == STATUS_OK && catalog_find(&r->tables, name) != NULL)
        rc = error_typed(err, STATUS_INVALID, "resource_already_exists_exception", "index [%s] already exists", name);
    if (rc == STATUS_OK)
        rc = create_table(report, r, name, body, err);
    pthread_mutex_unlock(&r->change_lock);
    return rc;
}

status engine_create(engine *eng, const char *name, json_object *body, error_info *err)
{
    buffer report = {0};
    const status rc = engine_create_reporting(&report, eng, name, body, err);
    buffer_free(&report);
    return rc;
}

/* What a table has outside the folder goes first, so that a failure leaves it listed, to be dropped again. */
static status drop_table(table **old, roster *r, const char *name, error_info *err)
{
    catalog_entry *entry = catalog_find(&r->tables, name);
    if (entry == NULL)
        return no_such_table(err, name);
    if (r->backends->read_only)
        return table_refuse_read_only(err);
    status rc = roster_open(r, entry, err);
    if (rc == STATUS_OK)
        rc = table_withdraw(entry->open, r->backends, err);
    else if (rc != STATUS_LOCKED)
        rc = STATUS_OK;
    return rc == STATUS_OK ? roster_supersede(old, r, name, (catalog_entry){0}, err) : rc;
}

status engine_drop(engine *eng, const char *name, error_info *err)
{
    roster *r = &eng->roster;
    table *old = NULL;
    pthread_mutex_lock(&r->change_lock);
    const status rc = drop_table(&old, r, name, err);
    pthread_mutex_unlock(&r->change_lock);
    roster_destroy(r, old);
    return rc;
}

roster *engine_roster(engine *eng)
{
    return &eng->roster;
}

status engine_table_dir(file_path *out, engine *eng, const char *name, error_info *err)
{
    pthread_mutex_lock(&eng->roster.lock);
    const catalog_entry *entry = catalog_find(&eng->roster.tables, name);
    const status rc =
        entry != NULL ? catalog_table_dir(out, eng->roster.dir, entry->number, err) : no_such_table(err, name);
    pthread_mutex_unlock(&eng->roster.lock);
    return rc;
}
