#include "query/engine/check.h"
#include "query/engine/roster.h"

typedef struct sealed_folder {
    env *env;
    const char *dir;
    damage_report *found;
} sealed_folder;

static status check_entry(void *context, const char *name, bool is_dir, error_info *err)
{
    const sealed_folder *folder = context;
    const status rc =
        is_dir || strstr(name, ".tmp") != NULL ? STATUS_OK : sealed_check(folder->env, folder->dir, name, err);
    /* A file may have gone since it was listed. */
    return rc == STATUS_NOT_FOUND ? STATUS_OK : damage_note(folder->found, rc, err);
}

/* Of a folder whose files are all sealed. It may be absent. */
static status check_sealed_files(damage_report *found, env *e, const char *dir, error_info *err)
{
    const status rc = e->list(e, dir, check_entry, &(sealed_folder){e, dir, found}, err);
    return rc == STATUS_NOT_FOUND ? STATUS_OK : damage_note(found, rc, err);
}

static status part_dir(file_path *out, engine *eng, const char *name, const char *part, error_info *err)
{
    file_path table_dir;
    const status rc = engine_table_dir(&table_dir, eng, name, err);
    return rc == STATUS_OK ? path_join(out, err, table_dir.text, "%s", part) : rc;
}

status engine_check_index(damage_report *found, engine *eng, const char *name, error_info *err)
{
    const roster *r = engine_roster(eng);
    file_path dir;
    status rc = part_dir(&dir, eng, name, TABLE_INDEXER_DIR, err);
    if (rc == STATUS_OK)
        rc = check_sealed_files(found, r->env, dir.text, err);
    if (rc == STATUS_OK)
        rc = part_dir(&dir, eng, name, TABLE_INDEX_DIR, err);
    if (rc == STATUS_OK)
        rc = r->backends->check_index(r->backends, &(table_place){r->env, name, dir.text}, found, err);
    return rc;
}

static status check_closed_rows(damage_report *found, engine *eng, const char *name, error_info *err)
{
    const roster *r = engine_roster(eng);
    file_path dir;
    const status rc = part_dir(&dir, eng, name, TABLE_ROWS_DIR, err);
    return rc != STATUS_OK ? rc
                           : r->backends->check_rows(r->backends, &(table_place){r->env, name, dir.text}, found, err);
}

status engine_check_rows(damage_report *found, engine *eng, const char *name, error_info *err)
{
    const size_t found_before = found->count;
    file_path dir;
    status rc = engine_table_dir(&dir, eng, name, err);
    if (rc == STATUS_OK)
        rc = check_sealed_files(found, engine_roster(eng)->env, dir.text, err);
    if (rc != STATUS_OK)
        return rc;
    table *t;
    error_info why_closed;
    if (engine_table(&t, eng, name, &why_closed) == STATUS_OK) {
        rc = table_store(t)->ops->check(table_store(t), found, err);
        table_release(t);
        return rc;
    }
    rc = check_closed_rows(found, eng, name, err);
    if (rc != STATUS_OK || found->count > found_before)
        return rc;
    *err = why_closed; /* No file says why by itself: one is missing, or of a newer format. */
    return damage_note(found, err->code, err);
}

status engine_check_file(damage_report *found, engine *eng, const char *name, error_info *err)
{
    const roster *r = engine_roster(eng);
    return check_entry(&(sealed_folder){r->env, r->dir, found}, name, false, err);
}
