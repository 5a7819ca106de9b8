#include "query/engine/roster.h"
#include "query/search/contexts.h"
#include "store/base/text.h"
#include <unicode/uchar.h>

/* Elasticsearch's rules, so that any table can be indexed there, and `*` and `,` can list tables. */
status roster_check_name(const char *name, error_info *err)
{
    const slice text = slice_of_string(name);
    const char *problem = NULL;
    if (text.size == 0 || text.size > TABLE_NAME_BYTES_MAX)
        problem = "must have 1 to 255 bytes";
    else if (strchr("_-+", name[0]) != NULL)
        problem = "must not start with '_', '-', or '+'";
    else if (slice_is(text, ".") || slice_is(text, ".."))
        problem = "must not be '.' or '..'";
    else if (strpbrk(name, " \\/*?\"<>|,#:") != NULL)
        problem = "must not contain a space or any of \\ / * ? \" < > | , # :";
    for (slice rest = text; problem == NULL && rest.size > 0;) {
        const int32_t character = text_take_character(&rest);
        if (character < ' ' || u_iscntrl(character))
            problem = "must be printable UTF-8";
        else if (u_tolower(character) != character)
            problem = "must be lowercase";
    }
    if (problem == NULL)
        return STATUS_OK;
    return error_typed(err, STATUS_INVALID, "invalid_index_name_exception", "Invalid index name [%.255s], %s", name,
                       problem);
}

void roster_retire(table *t, bool destroy)
{
    error_info why;
    error_typed(&why, STATUS_NOT_FOUND, "index_not_found_exception", "table [%s] was dropped or replaced",
                table_name(t));
    table_retire(t, &why, destroy);
}

void roster_destroy(roster *r, table *t)
{
    if (t == NULL)
        return;
    roster_retire(t, true);
    search_contexts_forget(r->contexts, t);
    table_release(t);
}

status roster_open_table(table **out, roster *r, uint64_t number, table_options options, error_info *err)
{
    file_path dir;
    const status rc = catalog_table_dir(&dir, r->dir, number, err);
    options.env = r->env;
    options.backends = r->backends;
    options.dir = dir.text;
    return rc == STATUS_OK ? table_open(out, &options, err) : rc;
}

status roster_open(roster *r, catalog_entry *entry, error_info *err)
{
    table *t = entry->open;
    if (t == NULL && roster_open_table(&t, r, entry->number, (table_options){.name = entry->name}, err) != STATUS_OK)
        return error_prefix(err, "opening table [%s]", entry->name);
    pthread_mutex_lock(&r->lock);
    entry->open = t;
    pthread_mutex_unlock(&r->lock);
    return STATUS_OK;
}

status roster_swap(table **old, roster *r, catalog *c, const char *name, catalog_entry next, error_info *err)
{
    pthread_mutex_lock(&r->lock);
    catalog_entry *entry = catalog_add(c, name);
    *old = entry ? entry->open : NULL;
    if (entry != NULL && next.open == NULL)
        catalog_remove(c, entry);
    else if (entry != NULL)
        *entry = (catalog_entry){entry->name, next.number, next.open};
    pthread_mutex_unlock(&r->lock);
    return entry ? STATUS_OK : error_no_memory(err);
}

static status change_catalog(table **old, roster *r, const char *name, catalog_entry next, error_info *err)
{
    status rc = catalog_write(&r->tables, r->env, r->dir, name, next.number, err);
    if (rc == STATUS_OK && (rc = roster_swap(old, r, &r->tables, name, next, err)) == STATUS_OK) {
        if (*old != NULL)
            roster_retire(*old, false);
        return STATUS_OK;
    }
    error_info second;
    if (catalog_write(&r->tables, r->env, r->dir, NULL, 0, &second) == STATUS_OK) {
        roster_destroy(r, next.open);
        return rc;
    }
    /* The disk may hold either catalog. Both tables keep their files, and the old one takes no more
     * writes, since a restart might discard it. */
    const catalog_entry *entry = catalog_find(&r->tables, name);
    error_prefix(&second, "table [%s] takes no writes until a restart, since its catalog could not be stored", name);
    if (entry != NULL && entry->open != NULL)
        table_retire(entry->open, &second, false);
    table_release(next.open);
    return rc;
}

status roster_reserve(uint64_t *number, roster *r, const char *name, error_info *err)
{
    const status rc = roster_check_name(name, err);
    if (rc != STATUS_OK)
        return rc;
    if (r->tables.count + r->staged.count >= ENGINE_TABLES_MAX)
        return error_set(err, STATUS_INVALID, "a data folder holds at most %d tables", ENGINE_TABLES_MAX);
    *number = r->tables.next_number++;
    return STATUS_OK;
}

status roster_make(catalog_entry *out, roster *r, table_options options, error_info *err)
{
    *out = (catalog_entry){0};
    const status rc = roster_reserve(&out->number, r, options.name, err);
    return rc == STATUS_OK ? roster_open_table(&out->open, r, out->number, options, err) : rc;
}

/* Only an open table can remove its remote index; a damaged one loses its folder, and the backends see to the rest. */
status roster_supersede(table **old, roster *r, const char *name, catalog_entry next, error_info *err)
{
    catalog_entry *entry = catalog_find(&r->tables, name);
    const uint64_t damaged = entry != NULL && roster_open(r, entry, err) != STATUS_OK ? entry->number : 0;
    status rc = change_catalog(old, r, name, next, err);
    file_path dir;
    if (rc == STATUS_OK && damaged != 0 && (rc = catalog_table_dir(&dir, r->dir, damaged, err)) == STATUS_OK)
        rc = dir_remove(r->env, dir.text, err);
    return rc;
}
