#include "connectors/files/csv_export.h"
#include "connectors/files/envelope.h"
#include "connectors/files/spelling.h"
#include "store/base/intern.h"
#include "store/base/json_flat.h"
#include <csv.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum { COLUMNS_MAX = 16384 }; /* A spreadsheet's own limit. */

typedef struct sheet_cell {
    json_type type;
    slice text;
} sheet_cell;

/* Precedes each record in the spool. A record has the columns that were known by its time, and is padded later. */
typedef struct spooled {
    size_t size, column_count;
} spooled;

struct csv_export {
    FILE *spool;
    bool has_header;
    intern_table columns; /* After `_id`. */
    sheet_cell *cells;    /* Of one row, by column. */
    size_t cell_capacity;
    arena memory; /* For one row. */
    buffer line;  /* What a piece has left of one. */
    buffer record, guarded;
};

static status spool_error(error_info *err)
{
    return error_from_errno(err, errno, "keeping the rows in a temporary file");
}

status csv_export_open(csv_export **out, error_info *err)
{
    csv_export *e = *out = calloc(1, sizeof *e);
    if (e == NULL)
        return error_no_memory(err);
    e->spool = tmpfile();
    return e->spool ? STATUS_OK : spool_error(err);
}

void csv_export_close(csv_export *e)
{
    if (e == NULL)
        return;
    if (e->spool != NULL)
        (void)fclose(e->spool);
    intern_free(&e->columns);
    arena_free(&e->memory);
    buffer_free(&e->record);
    buffer_free(&e->guarded);
    buffer_free(&e->line);
    free(e->cells);
    free(e);
}

/* Spreadsheets pass over leading spaces, and some take the full-width signs too. */
static bool looks_like_formula(slice text)
{
    if (text.size > 0 && (text.data[0] == '\t' || text.data[0] == '\r'))
        return true;
    text = text_trim(text);
    const int32_t first = text.size ? spelling_narrow_character(text_take_character(&text)) : 0;
    return first == '=' || first == '+' || first == '-' || first == '@';
}

static void add_text(csv_export *e, slice text)
{
    buffer_set(&e->guarded, looks_like_formula(text) ? SLICE_LITERAL("'") : SLICE_EMPTY);
    buffer_add(&e->guarded, text);
    const size_t room = 2 * e->guarded.size + 2;
    uint8_t *to = e->guarded.failed ? NULL : buffer_reserve(&e->record, room);
    if (to != NULL)
        e->record.size += csv_write(to, room, e->guarded.data, e->guarded.size);
    e->record.failed |= to == NULL;
}

static status place_cell(csv_export *e, slice name, sheet_cell value, error_info *err)
{
    const uint32_t known = e->columns.count, column = intern_add(&e->columns, name);
    if (column == INTERN_NONE || !array_reserve(e->cells, e->cell_capacity, e->columns.count))
        return error_no_memory(err);
    if (column + 1 >= COLUMNS_MAX)
        return error_set(err, STATUS_TOO_LARGE, "the rows have more than %d columns; export them as JSON Lines",
                         COLUMNS_MAX);
    if (column < known && e->cells[column].type != json_type_null)
        return error_set(err, STATUS_INVALID, "[%.*s] is both a field and a column; export as JSON Lines",
                         SLICE_ARGS(name));
    e->cells[column] = value;
    return STATUS_OK;
}

static status place_members(csv_export *e, json_object *object, error_info *err)
{
    status rc = STATUS_OK;
    if (!json_object_is_type(object, json_type_object))
        return rc;
    json_object_object_foreach (object, name, value) {
        const sheet_cell placed = {json_object_get_type(value), value ? json_text(value) : SLICE_EMPTY};
        if ((rc = place_cell(e, slice_of_string(name), placed, err)) != STATUS_OK)
            break;
    }
    return rc;
}

static status place_row(csv_export *e, slice *id, slice line, error_info *err)
{
    json_flat_member members[JSON_FLAT_MEMBERS_MAX];
    slice source;
    const size_t count = envelope_cut(id, &source, line) ? json_read_flat(members, source) : 0;
    status rc = STATUS_OK;
    for (size_t i = 0; rc == STATUS_OK && i < count; i++)
        rc = place_cell(e, members[i].name, (sheet_cell){members[i].type, members[i].text}, err);
    envelope record;
    if (count > 0 || (rc = envelope_read(&record, &e->memory, line, err)) != STATUS_OK)
        return rc;
    *id = record.id;
    rc = place_members(e, record.source, err);
    return rc == STATUS_OK ? place_members(e, record.cells, err) : rc;
}

static status spool_row(csv_export *e, slice line, error_info *err)
{
    slice id;
    arena_reset(&e->memory);
    const status rc = place_row(e, &id, line, err);
    if (rc != STATUS_OK)
        return rc;
    buffer_clear(&e->record);
    add_text(e, id);
    for (uint32_t i = 0; i < e->columns.count; i++) {
        const json_type type = e->cells[i].type;
        buffer_add_u8(&e->record, ',');
        if (type == json_type_int || type == json_type_double || type == json_type_boolean)
            buffer_add(&e->record, e->cells[i].text);
        else if (type != json_type_null)
            add_text(e, e->cells[i].text);
        e->cells[i].type = json_type_null;
    }
    if (e->record.failed)
        return error_no_memory(err);
    const spooled head = {e->record.size, e->columns.count};
    return fwrite(&head, sizeof head, 1, e->spool) == 1 && fwrite(e->record.data, head.size, 1, e->spool) == 1
               ? STATUS_OK
               : spool_error(err);
}

status csv_export_add(csv_export *e, slice piece, error_info *err)
{
    status rc = STATUS_OK;
    while (rc == STATUS_OK && piece.size > 0) {
        slice part;
        const bool is_whole = slice_cut(&part, &piece, '\n');
        buffer_add(&e->line, part);
        if ((rc = buffer_status(&e->line, err)) == STATUS_OK && is_whole) {
            rc = spool_row(e, buffer_slice(&e->line), err);
            buffer_clear(&e->line);
        }
    }
    return rc;
}

static status add_header(csv_export *e, error_info *err)
{
    add_text(e, SLICE_LITERAL("_id"));
    for (uint32_t i = 0; i < e->columns.count; i++) {
        buffer_add_u8(&e->record, ',');
        add_text(e, e->columns.strings[i]);
    }
    e->has_header = true;
    return fflush(e->spool) == 0 && fseek(e->spool, 0, SEEK_SET) == 0 ? STATUS_OK : spool_error(err);
}

static status add_spooled_row(csv_export *e, error_info *err)
{
    spooled head;
    if (fread(&head, sizeof head, 1, e->spool) != 1)
        return feof(e->spool) ? STATUS_DONE : spool_error(err);
    const size_t padding = e->columns.count - head.column_count;
    uint8_t *to = buffer_reserve(&e->record, head.size + padding);
    if (to == NULL)
        return error_no_memory(err);
    if (fread(to, head.size, 1, e->spool) != 1)
        return spool_error(err);
    memset(to + head.size, ',', padding);
    e->record.size = head.size + padding;
    return STATUS_OK;
}

status csv_export_next(csv_export *e, slice *out, error_info *err)
{
    buffer_clear(&e->record);
    const status rc = e->has_header ? add_spooled_row(e, err) : add_header(e, err);
    *out = buffer_slice(&e->record);
    return rc == STATUS_OK ? buffer_status(&e->record, err) : rc;
}
