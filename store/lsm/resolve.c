#include "store/lsm/resolve.h"

/* An absent row has seq 0 and no cells. */
static status read_row(resolver *r, row *out, slice key, uint64_t key_hash, const column_set *columns, error_info *err)
{
    r->rows->assembly.columns = columns;
    const status rc = lsm_lookup_row(r->rows, out, key, key_hash, err);
    r->rows->assembly.columns = NULL;
    return rc == STATUS_NOT_FOUND ? STATUS_OK : rc;
}

static bool has_deleted_cell(slice cells)
{
    for (cell c; cells_next(&c, &cells);)
        if (c.type == CELL_DELETED)
            return true;
    return false;
}

static status make_whole(resolver *r, fragment *out, slice cells, error_info *err)
{
    *out = (fragment){.kind = FRAGMENT_WHOLE, .cells = cells};
    if (!has_deleted_cell(cells))
        return STATUS_OK;
    cells_merge(&r->cells, SLICE_EMPTY, cells, false);
    out->cells = buffer_slice(&r->cells);
    return buffer_status(&r->cells, err);
}

/* Remembers the middle cell, which outlasts the most removals from either end. */
static void remember_survivor(resolver *r, slice cells)
{
    cell c = {0};
    const size_t half = cells.size / 2;
    while (cells.size > half && cells_next(&c, &cells))
        continue;
    buffer_clear(r->survivor);
    buffer_add(r->survivor, c.column);
}

/* Whether the column that survived last time does again, which saves reading all of a wide row to learn
 * that something is left of it. */
static status check_survivor(resolver *r, bool *survives, const mutation *m, uint64_t key_hash, error_info *err)
{
    const slice column = buffer_slice(r->survivor);
    row found = {0};
    status rc = STATUS_OK;
    if (column.size > 0 && !column_set_contains(m->columns, column))
        rc = read_row(r, &found, m->key, key_hash, &(column_set){&column, 1}, err);
    *survives = found.seq != 0;
    return rc;
}

static status resolve_removal(resolver *r, fragment *out, const mutation *m, uint64_t key_hash, error_info *err)
{
    bool survives;
    row current;
    status rc = check_survivor(r, &survives, m, key_hash, err);
    if (rc == STATUS_OK)
        rc = read_row(r, &current, m->key, key_hash, survives ? m->columns : NULL, err);
    if (rc != STATUS_OK)
        return rc;
    if (!survives) {
        cells_select(&r->cells, current.cells, m->columns, false);
        remember_survivor(r, buffer_slice(&r->cells));
        if (r->cells.size <= current.cells.size / 2) {
            *out = (fragment){.kind = r->cells.size > 0 ? FRAGMENT_WHOLE : FRAGMENT_TOMBSTONE,
                              .cells = buffer_slice(&r->cells)};
            return buffer_status(&r->cells, err);
        }
        r->cells.size = 0;
    }
    for (cell c; cells_next(&c, &current.cells);)
        if (column_set_contains(m->columns, c.column))
            cells_add(&r->cells, &(cell){.column = c.column, .type = CELL_DELETED});
    *out = (fragment){.kind = FRAGMENT_DELTA, .cells = buffer_slice(&r->cells)};
    return buffer_status(&r->cells, err);
}

status lsm_resolve(resolver *r, fragment *out, mutation *m, uint64_t key_hash, error_info *err)
{
    buffer_clear(&r->cells);
    row head = {0};
    if (r->rows != NULL) {
        r->rows->assembly.head_only = true;
        const status rc = read_row(r, &head, m->key, key_hash, NULL, err);
        r->rows->assembly.head_only = false;
        if (rc != STATUS_OK)
            return rc;
    }
    m->previous_seq = head.seq;
    if (m->condition == CONDITION_SEQ_IS && head.seq != m->expected_seq)
        return STATUS_CONFLICT;

    const bool known_absent = r->rows != NULL && head.seq == 0;
    if (m->kind == MUTATION_PUT || (m->kind == MUTATION_MERGE && known_absent))
        return make_whole(r, out, m->cells, err);
    if (m->kind == MUTATION_REMOVE && head.seq != 0)
        return resolve_removal(r, out, m, key_hash, err);
    *out = m->kind == MUTATION_MERGE ? (fragment){.kind = FRAGMENT_DELTA, .cells = m->cells}
                                     : (fragment){.kind = FRAGMENT_TOMBSTONE};
    return STATUS_OK;
}
