#include "store/rows.h"

void key_prefix_end(buffer *out, slice prefix)
{
    while (prefix.size > 0 && prefix.data[prefix.size - 1] == 0xFF)
        prefix.size--;
    if (prefix.size == 0)
        return;
    const uint8_t last = prefix.data[prefix.size - 1];
    buffer_add(out, slice_take(prefix, prefix.size - 1));
    buffer_add_u8(out, (uint8_t)(last + 1));
}

bool key_range_contains(key_range range, slice key)
{
    return slice_compare(key, range.low) >= 0 && (range.high.size == 0 || slice_compare(key, range.high) < 0);
}

static bool are_well_formed(slice cells)
{
    slice previous = SLICE_EMPTY;
    for (cell c; cells.size > 0; previous = c.column)
        if (!cells_next(&c, &cells) || c.type > CELL_JSON || slice_compare(previous, c.column) >= 0)
            return false;
    return true;
}

status mutation_check(const mutation *m, error_info *err)
{
    if (m->key.size == 0)
        return error_set(err, STATUS_INVALID, "a row key cannot be empty");
    if (m->key.size > ROW_KEY_BYTES_MAX)
        return error_set(err, STATUS_TOO_LARGE, "a row key of %zu bytes is over the limit of %d", m->key.size,
                         ROW_KEY_BYTES_MAX);
    if (m->kind == MUTATION_REMOVE && (m->columns == NULL || m->columns->count == 0))
        return error_set(err, STATUS_INVALID, "the list of columns to delete is empty");
    if (m->kind != MUTATION_PUT && m->kind != MUTATION_MERGE)
        return STATUS_OK;
    if (m->cells.size > ROW_BYTES_MAX)
        return error_set(err, STATUS_TOO_LARGE, "a row of %zu bytes is over the limit of %d", m->cells.size,
                         ROW_BYTES_MAX);
    if (!are_well_formed(m->cells))
        return error_set(err, STATUS_INVALID, "a row's cells are malformed, or not in column order");
    return STATUS_OK;
}
