#include "connectors/library/binding.h"
#include "store/base/text.h"
#include <stdlib.h>

static const char *const EXTRA_NAMES[EXTRA_COUNT] = {"_id", "_key", "_seq_no", "_score"};

static status place_member(member *m, arena *memory, const schema *s, error_info *err)
{
    const slice name = slice_of_string(m->name);
    const schema_field *field = schema_find(s, name);
    if (field != NULL && field->parent != NULL)
        return error_set(err, STATUS_INVALID,
                         "[%s] is not a top-level field; bind the one that holds it as ROWBRIDGE_JSON", m->name);
    const bool names_column = field == NULL && strchr(m->name, ':') != NULL;
    buffer column = {0};
    status rc = STATUS_OK;
    if (field != NULL)
        buffer_add(&column, field->column);
    else if (names_column)
        rc = column_parse(&column, name, err);
    else
        column_add(&column, SLICE_LITERAL(SCHEMA_DEFAULT_FAMILY), name);
    if (rc == STATUS_OK && (column.failed || !arena_copy(&m->column, memory, buffer_slice(&column))))
        rc = error_no_memory(err);
    buffer_free(&column);
    m->field = names_column && rc == STATUS_OK ? schema_find_column(s, m->column) : field;
    m->is_plain = m->field == NULL && (names_column || m->type == ROWBRIDGE_BYTES);
    return rc;
}

static status bind_extra(binding *b, arena *memory, binding_extra extra, const member *m, error_info *err)
{
    static const char *const wanted[EXTRA_COUNT] = {"text or bytes", "ROWBRIDGE_BYTES", "a 64-bit integer",
                                                    "ROWBRIDGE_FLOAT"};
    const bool fits[EXTRA_COUNT] = {m->type <= ROWBRIDGE_BYTES, m->type == ROWBRIDGE_BYTES,
                                    (m->type == ROWBRIDGE_INT || m->type == ROWBRIDGE_UINT) &&
                                        m->size == sizeof(uint64_t),
                                    m->type == ROWBRIDGE_FLOAT};
    if (!fits[extra])
        return error_set(err, STATUS_INVALID, "[%s] must be bound as %s", m->name, wanted[extra]);
    if (b->extras[extra] != NULL)
        return error_set(err, STATUS_INVALID, "[%s] is bound twice", m->name);
    member *kept = arena_new(memory, member);
    if (kept == NULL)
        return error_no_memory(err);
    *kept = *m;
    b->extras[extra] = kept;
    return member_check(m, err);
}

static status bind_field(binding *b, arena *memory, const schema *s, const rowbridge_field *given, error_info *err)
{
    if (given->name == NULL || given->name[0] == 0)
        return error_set(err, STATUS_INVALID, "the member at offset %zu has no name", given->offset);
    if (given->size > b->record_size || given->offset > b->record_size - given->size)
        return error_set(err, STATUS_INVALID, "[%s] lies outside a record of %zu bytes", given->name, b->record_size);
    member m = {.name = arena_string(memory, slice_of_string(given->name)),
                .type = given->type,
                .offset = given->offset,
                .size = given->size};
    if (m.name == NULL)
        return error_no_memory(err);
    for (binding_extra extra = 0; extra < EXTRA_COUNT; extra++)
        if (strcmp(m.name, EXTRA_NAMES[extra]) == 0)
            return bind_extra(b, memory, extra, &m, err);
    const status rc = place_member(&m, memory, s, err);
    b->members[b->member_count++] = m;
    return rc != STATUS_OK ? rc : member_check(&m, err);
}

static int compare_columns(const void *a, const void *b)
{
    return slice_compare(((const member *)a)->column, ((const member *)b)->column);
}

static status list_columns(binding *b, arena *memory, error_info *err)
{
    if (b->member_count == 0)
        return error_set(err, STATUS_INVALID, "bound_columns_only is set, but no column is bound");
    column_set *set = arena_new(memory, column_set);
    slice *items = arena_array(memory, slice, b->member_count);
    if (set == NULL || items == NULL)
        return error_no_memory(err);
    for (size_t i = 0; i < b->member_count; i++)
        items[i] = b->members[i].column;
    *set = (column_set){items, b->member_count};
    b->columns = set;
    return STATUS_OK;
}

status binding_make(binding *out, arena *memory, const schema *s, const rowbridge_layout *layout, error_info *err)
{
    if (layout == NULL || layout->field_count == 0)
        return error_set(err, STATUS_INVALID, "a layout needs at least one field");
    *out = (binding){.members = arena_array(memory, member, layout->field_count), .record_size = layout->record_size};
    if (out->members == NULL)
        return error_no_memory(err);
    for (size_t i = 0; i < layout->field_count; i++) {
        const status rc = bind_field(out, memory, s, &layout->fields[i], err);
        if (rc != STATUS_OK)
            return rc;
    }
    qsort(out->members, out->member_count, sizeof *out->members, compare_columns);
    for (size_t i = 1; i < out->member_count; i++)
        if (slice_equal(out->members[i - 1].column, out->members[i].column))
            return error_set(err, STATUS_INVALID, "[%s] is bound twice", out->members[i].name);
    if (layout->bound_columns_only && out->extras[EXTRA_SEQ] != NULL)
        return error_set(err, STATUS_INVALID,
                         "[_seq_no] is the whole row's, and cannot be read with bound_columns_only");
    return layout->bound_columns_only ? list_columns(out, memory, err) : STATUS_OK;
}

status binding_add_cells(buffer *cells, const binding *b, const void *record, buffer *scratch, error_info *err)
{
    for (size_t i = 0; i < b->member_count; i++) {
        const status rc = member_add_cell(cells, &b->members[i], record, scratch, err);
        if (rc != STATUS_OK)
            return rc;
    }
    return buffer_status(cells, err);
}

/* The scratch buffer's contents, as a cell that outlasts it. */
static status set_from_scratch(void *record, const member *m, cell_type type, member_space *space, error_info *err)
{
    cell c = {.type = type};
    if (space->scratch.failed || !arena_copy(&c.value, space->memory, buffer_slice(&space->scratch)))
        return error_no_memory(err);
    return member_set(record, m, &c, space, err);
}

/* A key field that has no cell, as after a write through the row API, has its value in the key. */
static status fill_absent(void *record, const member *m, const schema *s, const row *r, member_space *space,
                          error_info *err)
{
    const schema_field *field = s->key.part_count > 0 ? schema_find_column(s, m->column) : NULL;
    const int part = field != NULL ? key_part_of(&s->key, field) : -1;
    if (part < 0)
        return member_set(record, m, &(cell){.type = CELL_NULL}, space, err);
    field_value values[KEY_PARTS_MAX];
    const status rc = key_decode(values, &s->key, r->key, space->memory, err);
    if (rc != STATUS_OK)
        return rc;
    return set_from_scratch(record, m, cell_of_value(&space->scratch, field, values[part]).type, space, err);
}

static status fill_members(void *record, const binding *b, const schema *s, const row *r, member_space *space,
                           error_info *err)
{
    slice rest = r->cells;
    cell c;
    bool has_cell = cells_next(&c, &rest);
    status rc = STATUS_OK;
    for (size_t i = 0; rc == STATUS_OK && i < b->member_count;) {
        const member *m = &b->members[i];
        const int order = has_cell ? slice_compare(c.column, m->column) : 1;
        if (order >= 0) {
            rc = order == 0 ? member_set(record, m, &c, space, err) : fill_absent(record, m, s, r, space, err);
            i++;
        }
        if (order <= 0)
            has_cell = cells_next(&c, &rest);
    }
    return rc;
}

static status fill_extra(void *record, const member *m, binding_extra extra, const schema *s, const row *r,
                         double score, member_space *space, error_info *err)
{
    if (extra == EXTRA_KEY) {
        member_lend_bytes(record, m, r->key);
        return STATUS_OK;
    }
    if (extra == EXTRA_SCORE && m->type == ROWBRIDGE_FLOAT) {
        const float narrow = (float)score;
        memcpy((char *)record + m->offset, m->size == sizeof narrow ? (const void *)&narrow : &score, m->size);
        return STATUS_OK;
    }
    buffer_clear(&space->scratch);
    if (extra == EXTRA_ID)
        key_add_id(&space->scratch, &s->key, r->key);
    else if (extra == EXTRA_SEQ)
        buffer_add_uint(&space->scratch, r->seq);
    else
        text_add_double(&space->scratch, score);
    return set_from_scratch(record, m, extra == EXTRA_ID ? CELL_STRING : CELL_NUMBER, space, err);
}

status binding_fill(void *record, const binding *b, const schema *s, const row *r, double score, member_space *space,
                    error_info *err)
{
    status rc = fill_members(record, b, s, r, space, err);
    for (binding_extra extra = 0; rc == STATUS_OK && extra < EXTRA_COUNT; extra++)
        if (b->extras[extra] != NULL)
            rc = fill_extra(record, b->extras[extra], extra, s, r, score, space, err);
    if (rc == STATUS_OK)
        return STATUS_OK;
    buffer_clear(&space->scratch);
    key_add_id(&space->scratch, &s->key, r->key);
    return error_prefix(err, "row [%.*s]", SLICE_ARGS(buffer_slice(&space->scratch)));
}
