#include "store/lsm/lookup.h"
#include "store/lsm/catalog.h"

void lsm_lookup_begin(lookup *l, layers where, const rows_settings *settings, int64_t now_ms)
{
    l->layers = where;
    l->settings = settings;
    l->expiry = (expiry){settings->ttl_ms, now_ms};
    l->reader = (block_reader){0};
    l->assembly = (assembly){.reader = &l->reader};
    l->cursor_count = where.runs.count < LOOKUP_CURSORS ? where.runs.count : LOOKUP_CURSORS;
    for (size_t i = 0; i < l->cursor_count; i++)
        l->cursors[i].block = NULL;
}

void lsm_lookup_end(lookup *l)
{
    for (size_t i = 0; i < l->cursor_count; i++)
        file_cursor_clear(&l->cursors[i]);
    assembly_free(&l->assembly);
}

void lsm_lookup_prefetch(const lookup *l, slice key, uint64_t key_hash)
{
    if (l->layers.memtables[1] != NULL)
        memtable_prefetch(l->layers.memtables[1], key_hash);
    for (size_t i = 0; i < l->layers.runs.count; i++) {
        const run *r = l->layers.runs.items[i];
        const size_t found = r->file_count > 1 ? lsm_run_lower_bound(r, key) : 0;
        const file_catalog *catalog = found < r->file_count ? r->files[found]->catalog : NULL;
        if (catalog != NULL)
            bloom_prefetch(&catalog->blooms.filters[BLOOMS_ROWS], key_hash);
    }
}

static status gather_from_run(lookup *l, size_t position, slice key, blooms_query *query, error_info *err)
{
    const run *r = l->layers.runs.items[position];
    const size_t found = lsm_run_lower_bound(r, key);
    if (found == r->file_count || slice_compare(key, r->files[found]->summary.first_key) < 0)
        return STATUS_OK;
    sorted_file *file = r->files[found];

    /* Expiry goes by the row's newest fragment, whichever columns that has. */
    query->columns = l->expiry.ttl_ms == 0 || l->assembly.started ? l->assembly.columns : NULL;
    query->nothing_older = position + 1 == l->layers.runs.count;
    blooms_answer answer;
    status rc = sorted_file_check_blooms(file, &answer, query, &l->reader, err);
    if (rc != STATUS_OK || answer == BLOOMS_ABSENT)
        return rc;

    file_cursor *cursor = &l->cursors[position % LOOKUP_CURSORS];
    rc = file_cursor_find(cursor, file, key, query->key_hash, &l->reader, err);
    if (rc == STATUS_NOT_FOUND) {
        l->reader.bloom_false_positives += answer == BLOOMS_MAYBE;
        return STATUS_OK;
    }
    return rc != STATUS_OK ? rc : assembly_add(&l->assembly, &cursor->value, file, err);
}

status lsm_lookup_gather(lookup *l, slice key, uint64_t key_hash, error_info *err)
{
    assembly *a = &l->assembly;
    assembly_begin(a);
    for (size_t i = 0; i < COUNT_OF(l->layers.memtables); i++) {
        const memtable *table = l->layers.memtables[i];
        const fragment *f = table != NULL ? memtable_find(table, key, key_hash, l->layers.seq) : NULL;
        if (f == NULL)
            continue;
        const status rc = assembly_add(a, f, NULL, err);
        if (rc != STATUS_OK || assembly_is_complete(a))
            return rc;
    }
    blooms_query query = blooms_query_key(l->settings, key, key_hash, a->columns);
    for (size_t i = 0; i < l->layers.runs.count; i++) {
        const status rc = gather_from_run(l, i, key, &query, err);
        if (rc != STATUS_OK || assembly_is_complete(a))
            return rc;
    }
    return STATUS_OK;
}

status lsm_lookup_row(lookup *l, row *out, slice key, uint64_t key_hash, error_info *err)
{
    *out = (row){.key = key};
    const status rc = lsm_lookup_gather(l, key, key_hash, err);
    return rc != STATUS_OK ? rc : assembly_to_row(&l->assembly, out, l->expiry, err);
}
