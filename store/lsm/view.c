#include "store/lsm/view.h"
#include <stdlib.h>

run *lsm_run_create(uint64_t last_seq)
{
    run *r = malloc(sizeof *r);
    if (r != NULL)
        *r = (run){.references = 1, .last_seq = last_seq};
    return r;
}

void lsm_run_release(run *r)
{
    if (r == NULL || atomic_fetch_sub(&r->references, 1) > 1)
        return;
    for (size_t i = 0; i < r->file_count; i++)
        sorted_file_close(r->files[i]);
    free((void *)r->files);
    free(r);
}

status lsm_run_add(run *r, sorted_file *file, error_info *err)
{
    if (!array_reserve(r->files, r->file_capacity, r->file_count + 1)) {
        sorted_file_close(file);
        return error_no_memory(err);
    }
    r->files[r->file_count++] = file;
    r->stored_bytes += file->summary.stored_bytes;
    r->plain_bytes += file->summary.plain_bytes;
    r->entry_count += file->summary.entry_count;
    r->tombstone_count += file->summary.tombstone_count;
    return STATUS_OK;
}

size_t lsm_run_lower_bound(const run *r, slice key)
{
    size_t low = 0, high = r->file_count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (slice_compare(r->files[middle]->summary.last_key, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

layout *lsm_layout_create(size_t row_runs, size_t change_runs)
{
    layout *l = malloc(sizeof *l + (row_runs + change_runs) * sizeof(run *));
    if (l != NULL)
        *l = (layout){.references = 1, .rows.items = l->room, .changes.items = l->room + row_runs};
    return l;
}

void lsm_layout_release(layout *l)
{
    if (l == NULL || atomic_fetch_sub(&l->references, 1) > 1)
        return;
    for (size_t i = 0; i < l->rows.count; i++)
        lsm_run_release(l->rows.items[i]);
    for (size_t i = 0; i < l->changes.count; i++)
        lsm_run_release(l->changes.items[i]);
    free(l);
}

void lsm_layout_add(run_list *list, run *r)
{
    if (r == NULL)
        return;
    atomic_fetch_add(&r->references, 1);
    list->items[list->count++] = r;
}

view *lsm_view_create(void)
{
    view *v = malloc(sizeof *v);
    if (v != NULL)
        *v = (view){.references = 1};
    return v;
}

void lsm_view_fill(view *v, memtable *active, memtable *frozen, layout *l)
{
    v->active = memtable_retain(active);
    v->frozen = frozen != NULL ? memtable_retain(frozen) : NULL;
    v->layout = l;
    atomic_fetch_add(&l->references, 1);
}

view *lsm_view_retain(view *v)
{
    atomic_fetch_add_explicit(&v->references, 1, memory_order_relaxed);
    return v;
}

void lsm_view_release(view *v)
{
    if (v == NULL || atomic_fetch_sub(&v->references, 1) > 1)
        return;
    memtable_release(v->active);
    memtable_release(v->frozen);
    lsm_layout_release(v->layout);
    free(v);
}
