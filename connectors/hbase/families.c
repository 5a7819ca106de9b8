#include "connectors/hbase/families.h"

void families_init(families *f)
{
    *f = (families){0};
    pthread_mutex_init(&f->lock, NULL);
}

void families_free(families *f)
{
    intern_free(&f->names);
    pthread_mutex_destroy(&f->lock);
}

static status refresh(families *f, const hbase_table *t, error_info *err)
{
    json_object *described;
    status rc = gateway_get_json(t->gateway, &described, t->name, "/schema", err);
    if (rc == STATUS_OK && described == NULL)
        rc = error_set(err, STATUS_UNAVAILABLE, "HBase has no table [%s]", t->name);
    json_object *list = json_member(described, "ColumnSchema");
    intern_table names = {0};
    for (size_t i = 0; rc == STATUS_OK && i < json_list_count(list); i++) {
        json_object *name = json_member(json_list_at(list, i), "name");
        if (name != NULL && intern_add(&names, json_text(name)) == INTERN_NONE)
            rc = error_no_memory(err);
    }
    if (rc == STATUS_OK) {
        pthread_mutex_lock(&f->lock);
        const intern_table old = f->names;
        f->names = names;
        names = old;
        pthread_mutex_unlock(&f->lock);
    }
    intern_free(&names);
    json_object_put(described);
    return rc;
}

static bool find_unknown(slice *family, families *f, slice cells)
{
    bool found = false;
    pthread_mutex_lock(&f->lock);
    for (cell c; !found && cells_next(&c, &cells);) {
        *family = column_family(c.column);
        found = c.type != CELL_DELETED && intern_find(&f->names, *family) == INTERN_NONE;
    }
    pthread_mutex_unlock(&f->lock);
    return found;
}

status families_check(families *f, const hbase_table *t, slice cells, error_info *err)
{
    slice family;
    if (!find_unknown(&family, f, cells))
        return STATUS_OK;
    const status rc = refresh(f, t, err);
    if (rc != STATUS_OK || !find_unknown(&family, f, cells))
        return rc;
    return error_set(err, STATUS_INVALID, "HBase table [%s] has no family [%.*s]; add it with HBase's `alter`", t->name,
                     SLICE_ARGS(family));
}

status families_list(hbase_row *out, arena *memory, families *f, const hbase_row *stored, bool all, error_info *err)
{
    pthread_mutex_lock(&f->lock);
    const uint32_t known = all ? f->names.count : 0;
    *out = (hbase_row){.key = stored->key, .cells = arena_array(memory, hbase_cell, known + stored->count + 1)};
    bool listed = out->cells != NULL;
    for (uint32_t i = 0; listed && i < known; i++)
        listed = arena_copy(&out->cells[out->count++].column, memory, f->names.strings[i]);
    pthread_mutex_unlock(&f->lock);
    for (size_t i = 0; listed && i < stored->count; i++) {
        const slice family = column_family(stored->cells[i].column);
        if (out->count == 0 || !slice_equal(family, out->cells[out->count - 1].column))
            out->cells[out->count++].column = family;
    }
    return listed ? STATUS_OK : error_no_memory(err);
}
