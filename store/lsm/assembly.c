#include "store/lsm/assembly.h"

static void add_wanted(assembly *a, slice cells)
{
    if (a->columns != NULL)
        cells_select(&a->read, cells, a->columns, true);
    else
        buffer_add(&a->read, cells);
}

/* Whether a piece, which runs up to `next` (NULL for the last), may have a wanted cell. Pieces are asked
 * about in order, and *item keeps the place in the set. */
static bool is_wanted(const column_set *set, size_t *item, const piece *current, const piece *next)
{
    if (set == NULL)
        return true;
    while (*item < set->count && slice_compare(set->items[*item], current->first_column) < 0 &&
           !slice_equal(set->items[*item], column_family(current->first_column)))
        ++*item;
    return *item < set->count && (next == NULL || slice_compare(set->items[*item], next->first_column) < 0);
}

static status read_pieces(assembly *a, const fragment *f, sorted_file *file, error_info *err)
{
    slice directory = f->directory;
    piece current, next;
    size_t item = 0;
    for (bool more = directory_next(&next, &directory); more;) {
        current = next;
        more = directory_next(&next, &directory);
        if (!is_wanted(a->columns, &item, &current, more ? &next : NULL))
            continue;
        if (file == NULL) {
            add_wanted(a, slice_drop(slice_take(f->cells, more ? next.place : f->cells.size), current.place));
            continue;
        }
        block *b;
        const status rc = sorted_file_read(file, &b, current.place, BLOCK_FOR_PIECE, a->reader, err);
        if (rc != STATUS_OK)
            return rc;
        add_wanted(a, block_bytes(b));
        block_release(b);
    }
    return STATUS_OK;
}

static status read_cells(assembly *a, slice *out, const fragment *f, sorted_file *file, error_info *err)
{
    *out = f->cells;
    if (a->columns == NULL && (file == NULL || f->directory.size == 0))
        return STATUS_OK;
    buffer_clear(&a->read);
    status rc = STATUS_OK;
    if (f->directory.size > 0)
        rc = read_pieces(a, f, file, err);
    else
        add_wanted(a, f->cells);
    *out = buffer_slice(&a->read);
    return rc != STATUS_OK ? rc : buffer_status(&a->read, err);
}

static status lay_beneath(assembly *a, slice older, fragment_kind kind, error_info *err)
{
    a->row.kind = kind == FRAGMENT_DELTA ? FRAGMENT_DELTA : FRAGMENT_WHOLE;
    buffer result = a->spare;
    buffer_clear(&result);
    cells_merge(&result, older, a->row.cells, a->row.kind == FRAGMENT_DELTA);
    a->spare = a->merged;
    a->merged = result;
    a->row.cells = buffer_slice(&result);
    return buffer_status(&result, err);
}

static status add_one(assembly *a, const fragment *f, sorted_file *file, error_info *err)
{
    slice cells = SLICE_EMPTY;
    const status rc = a->head_only ? STATUS_OK : read_cells(a, &cells, f, file, err);
    if (rc != STATUS_OK)
        return rc;
    if (!a->started) {
        a->started = true;
        a->row = (fragment){.kind = f->kind, .seq = f->seq, .written_ms = f->written_ms};
        if (f->kind != FRAGMENT_DELTA) {
            a->row.cells = cells;
            return STATUS_OK;
        }
    }
    return lay_beneath(a, cells, f->kind, err);
}

status assembly_add(assembly *a, const fragment *f, sorted_file *file, error_info *err)
{
    status rc = add_one(a, f, file, err);
    for (f = f->under; rc == STATUS_OK && f != NULL && !assembly_is_complete(a); f = f->under)
        rc = add_one(a, f, NULL, err);
    return rc;
}

/* Deleted cells count: they settle their column as well as any. */
static bool has_every_column(slice cells, const column_set *set)
{
    cell c;
    for (size_t i = 0; i < set->count; i++)
        if (!cells_next(&c, &cells) || !slice_equal(c.column, set->items[i]))
            return false;
    return true;
}

bool assembly_is_complete(const assembly *a)
{
    return a->started && (a->row.kind != FRAGMENT_DELTA || a->head_only ||
                          (a->columns != NULL && has_every_column(a->row.cells, a->columns)));
}

status assembly_end(assembly *a, error_info *err)
{
    return a->row.kind == FRAGMENT_DELTA ? lay_beneath(a, SLICE_EMPTY, FRAGMENT_WHOLE, err) : STATUS_OK;
}

status assembly_to_row(assembly *a, row *out, expiry e, error_info *err)
{
    if (!a->started || a->row.kind == FRAGMENT_TOMBSTONE || has_expired(e, a->row.written_ms))
        return STATUS_NOT_FOUND;
    const status rc = assembly_end(a, err);
    if (rc != STATUS_OK)
        return rc;
    if (a->columns != NULL && a->row.cells.size == 0)
        return STATUS_NOT_FOUND;
    out->cells = a->row.cells;
    out->seq = a->row.seq;
    out->written_ms = a->row.written_ms;
    return STATUS_OK;
}

void assembly_free(assembly *a)
{
    buffer_free(&a->read);
    buffer_free(&a->merged);
    buffer_free(&a->spare);
}
