#include "query/engine/attached.h"
#include "query/engine/table_private.h"
#include "store/schema/document.h"

/* The cell as it would read back from HBase. It may point into `scratch`. */
static cell read_back(buffer scratch[2], const schema *s, const cell *c)
{
    cell stored = {c->column, CELL_BYTES, document_cell_bytes(&scratch[0], s, c)};
    const schema_field *field = schema_find_column(s, c->column);
    if (field != NULL)
        cell_decode(&stored, &scratch[1], field);
    return stored;
}

static bool values_agree(const schema *s, const cell *old, const cell *given)
{
    if (given->type == CELL_NULL || given->type == CELL_DELETED || given->type == CELL_JSON)
        return false;
    buffer scratch[4] = {0};
    const cell a = read_back(scratch, s, old), b = read_back(scratch + 2, s, given);
    bool agree = a.type == b.type && slice_equal(a.value, b.value);
    for (size_t i = 0; i < COUNT_OF(scratch); i++) {
        agree &= !scratch[i].failed;
        buffer_free(&scratch[i]);
    }
    return agree;
}

static bool needs_no_cell(const schema *s, const cell *given)
{
    const schema_field *field = given->type != CELL_BYTES ? schema_find_column(s, given->column) : NULL;
    const bool is_in_key = field != NULL && !field->has_own_column && key_part_of(&s->key, field) >= 0;
    return is_in_key || given->type == CELL_NULL || given->type == CELL_DELETED;
}

bool put_is_same(const schema *s, slice old, slice cells)
{
    if (!s->hbase.attach)
        return document_cells_equal(old, cells);
    cell held, given;
    bool has_held = cells_next(&held, &old), has_given = cells_next(&given, &cells), same = true;
    while (same && (has_held || has_given)) {
        const int order = !has_held ? 1 : !has_given ? -1 : slice_compare(held.column, given.column);
        if (order < 0)
            same = schema_find_column(s, held.column) == NULL; /* A put leaves such a cell as it is. */
        else
            same = order > 0 ? needs_no_cell(s, &given) : values_agree(s, &held, &given);
        if (order <= 0)
            has_held = cells_next(&held, &old);
        if (order >= 0)
            has_given = cells_next(&given, &cells);
    }
    return same;
}

uint64_t write_order_of(const schema *s, const row *r)
{
    return s->hbase.attach ? (uint64_t)r->written_ms : r->seq;
}

uint64_t write_order_now(const schema *s, table *t)
{
    /* A write is stamped with the millisecond after its own. */
    return s->hbase.attach ? (uint64_t)t->env->now_ms(t->env) + 1 : t->store->ops->seq(t->store);
}

uint64_t write_order_mark(const schema *s, table *t)
{
    const uint64_t mark = write_order_now(s, t);
    if (s->hbase.attach)
        clock_sleep_ms(1);
    return mark;
}
