#include "connectors/hbase/cells.h"
#include "store/schema/document.h"
#include <xxhash.h>

enum { NOTE_FORMAT = 1, VALUE_FOLLOWS = 0x80, FOREIGN_SEQ_BITS = 48, STAMP_MULTIPLIER = 1000003 };

typedef struct note_entry {
    cell ours; /* Its value is set only if `has_value`. */
    uint32_t check;
    bool has_value;
} note_entry;

/* Walks a note beside its row's cells. */
typedef struct note_reader {
    const hbase_cell *note; /* NULL if the row has none. */
    uint64_t seq;
    int64_t written_ms;
    slice rest;
    note_entry entry; /* The next, if `has_entry`. */
    bool has_entry;
    bool intact; /* So far, the row is as the note says. */
} note_reader;

static uint32_t check_of(slice bytes)
{
    return (uint32_t)XXH3_64bits(bytes.data, bytes.size);
}

/* The seq of a row that is not just as we wrote it. */
static uint64_t foreign_seq(slice cells, const hbase_row *stored)
{
    uint64_t stamps = 0;
    for (size_t i = 0; i < stored->count; i++)
        stamps = stamps * STAMP_MULTIPLIER + (uint64_t)stored->cells[i].stamp_ms;
    return (XXH3_64bits_withSeed(cells.data, cells.size, stamps) >> (64 - FOREIGN_SEQ_BITS)) + 1;
}

static void next_entry(note_reader *reader)
{
    note_entry *entry = &reader->entry;
    uint8_t type = 0;
    reader->has_entry = take_sized(&entry->ours.column, &reader->rest) && take_u32le(&entry->check, &reader->rest) &&
                        take_u8(&type, &reader->rest) && (type & ~VALUE_FOLLOWS) <= CELL_JSON &&
                        (!(type & VALUE_FOLLOWS) || take_sized(&entry->ours.value, &reader->rest));
    entry->ours.type = (cell_type)(type & ~VALUE_FOLLOWS);
    entry->has_value = type & VALUE_FOLLOWS;
}

static status open_note(note_reader *out, const hbase_table *t, const hbase_row *stored, error_info *err)
{
    *out = (note_reader){.note = t->attached ? NULL : hbase_row_find(stored, CELLS_NOTE_COLUMN)};
    if (out->note == NULL)
        return STATUS_OK;
    out->rest = out->note->value;
    uint8_t format = 0;
    if (!take_u8(&format, &out->rest) || format != NOTE_FORMAT || !take_varint(&out->seq, &out->rest) ||
        !take_natural(&out->written_ms, &out->rest) || out->seq == 0)
        return error_set(err, STATUS_IO, "a row of HBase table [%s] has a cell d:_rowbridge of unknown format %d",
                         t->name, format);
    out->intact = true;
    next_entry(out);
    return STATUS_OK;
}

/* Passes the entries before `column`, or all if it is NULL: their cells are gone. */
static void pass_entries(note_reader *reader, const slice *column, const column_set *wanted)
{
    for (; reader->has_entry && (column == NULL || slice_compare(reader->entry.ours.column, *column) < 0);
         next_entry(reader)) {
        const cell *gone = &reader->entry.ours;
        if (gone->type != CELL_DELETED && (wanted == NULL || column_set_contains(wanted, gone->column)))
            reader->intact = false;
    }
}

/* False if the note does not speak for this cell. */
static bool read_by_note(cell *out, note_reader *reader, const hbase_cell *stored, const column_set *wanted)
{
    pass_entries(reader, &stored->column, wanted);
    const note_entry *entry = &reader->entry;
    if (!reader->has_entry || !slice_equal(entry->ours.column, stored->column))
        return false;
    const bool holds = entry->check == check_of(stored->value) &&
                       (entry->ours.type != CELL_DELETED || stored->stamp_ms < reader->note->stamp_ms);
    *out = (cell){stored->column, entry->ours.type, entry->has_value ? entry->ours.value : stored->value};
    next_entry(reader);
    return holds;
}

/* A column that a mapping names stays bytes, which documents read by whatever mapping they are given. */
static void read_by_mapping(cell *out, buffer *scratch, const schema *s, const hbase_cell *stored)
{
    *out = (cell){stored->column, CELL_BYTES, stored->value};
    if (!slice_starts_with(stored->column, SLICE_LITERAL(SCHEMA_DEFAULT_FAMILY "\0")))
        return;
    const schema_field *field = schema_find_column(s, stored->column);
    if (field != NULL && !field->has_own_column)
        cell_decode(out, scratch, field);
}

status cells_from_hbase(row *out, buffer *cells, const hbase_row *stored, const cells_reading *reading, error_info *err)
{
    note_reader reader;
    const status rc = open_note(&reader, reading->table, stored, err);
    if (rc != STATUS_OK)
        return rc;
    buffer scratch = {0};
    buffer_clear(cells);
    for (const hbase_cell *from = stored->cells; from < stored->cells + stored->count; from++) {
        if (from == reader.note)
            continue;
        cell c;
        if (!read_by_note(&c, &reader, from, reading->columns)) {
            reader.intact = false;
            read_by_mapping(&c, &scratch, reading->schema, from);
        }
        if (c.type != CELL_DELETED && (reading->columns == NULL || column_set_contains(reading->columns, c.column)))
            cells_add(cells, &c);
    }
    pass_entries(&reader, NULL, reading->columns);
    cells->failed |= scratch.failed;
    buffer_free(&scratch);

    const int64_t ttl_ms = reading->table->ttl_ms;
    *out = (row){.key = stored->key};
    if (ttl_ms > 0 || reading->table->attached)
        out->written_ms = reader.intact && reader.written_ms > 0 ? reader.written_ms : hbase_row_newest_ms(stored);
    /* A note alone is a row only if we wrote it so: otherwise another client has deleted all its cells. */
    const bool exists = cells->size > 0 || (reader.intact && reading->columns == NULL);
    if (exists && (ttl_ms == 0 || out->written_ms > reading->now_ms - ttl_ms)) {
        out->seq = reader.intact ? reader.seq : foreign_seq(buffer_slice(cells), stored);
        out->cells = buffer_slice(cells);
    }
    return buffer_status(cells, err);
}

static bool reads_back(const schema *s, const schema_field *field, const cell *c)
{
    if (field == NULL || c->type == CELL_JSON)
        return false;
    buffer bytes = {0};
    buffer scratch = {0};
    cell stored = {c->column, CELL_BYTES, document_cell_bytes(&bytes, s, c)};
    const bool fits = cell_decode(&stored, &scratch, field);
    buffer_free(&bytes);
    buffer_free(&scratch);
    return fits;
}

status cells_admit(buffer *out, const hbase_table *t, const schema *s, slice cells, error_info *err)
{
    for (cell c; cells_next(&c, &cells);) {
        if (!t->attached && slice_equal(c.column, CELLS_NOTE_COLUMN))
            return error_set(err, STATUS_INVALID, "the column [d:_rowbridge] is rowbridge's own in HBase");
        if (t->attached && c.type != CELL_BYTES && c.type != CELL_DELETED) {
            const schema_field *field = schema_find_column(s, c.column);
            if (field != NULL && !field->has_own_column && key_part_of(&s->key, field) >= 0)
                continue;
            if (c.type == CELL_NULL)
                c.type = CELL_DELETED;
            else if (!reads_back(s, field, &c))
                return error_set(err, STATUS_INVALID,
                                 "the attached table [%s] cannot hold the value for [%.*s:%.*s]: it takes single "
                                 "values of mapped fields, and no arrays or objects",
                                 t->name, SLICE_ARGS(column_family(c.column)), SLICE_ARGS(column_qualifier(c.column)));
        }
        cells_add(out, &c);
    }
    return buffer_status(out, err);
}

void cells_spare_unmapped(buffer *staying, buffer *sent, const schema *s, slice old, slice given)
{
    const size_t start = staying->size;
    for (cell c; cells_next(&c, &old);) {
        if (schema_find_column(s, c.column) == NULL)
            cells_add(staying, &c);
    }
    slice rest = slice_drop(buffer_slice(staying), start);
    cell kept = {0};
    bool has_kept = cells_next(&kept, &rest);
    for (cell c; cells_next(&c, &given);) {
        while (has_kept && slice_compare(kept.column, c.column) < 0)
            has_kept = cells_next(&kept, &rest);
        if (!has_kept || !slice_equal(kept.column, c.column) || kept.type != c.type ||
            !slice_equal(kept.value, c.value))
            cells_add(sent, &c);
    }
}

typedef struct change_builder {
    hbase_change *change;
    const cells_writing *writing;
    arena *memory;
    size_t passed; /* Of the stored cells. */
    slice given;   /* Those that are still ahead. */
    buffer note, scratch;
} change_builder;

static void add_entry(buffer *note, const cell *ours, slice bytes)
{
    const bool differs = ours->type != CELL_DELETED && !slice_equal(ours->value, bytes);
    buffer_add_sized(note, ours->column);
    buffer_add_u32le(note, check_of(bytes));
    buffer_add_u8(note, (uint8_t)(ours->type | (differs ? VALUE_FOLLOWS : 0)));
    if (differs)
        buffer_add_sized(note, ours->value);
}

static void append(hbase_row *r, hbase_cell c)
{
    r->cells[r->count++] = c;
}

/* Drops the stored cells before `column`, or all that are left if it is NULL, and returns the one in it, if any. */
static const hbase_cell *drop_until(change_builder *b, const slice *column)
{
    const hbase_row *stored = b->writing->stored;
    while (b->passed < stored->count) {
        const hbase_cell *c = &stored->cells[b->passed];
        const int order = column != NULL ? slice_compare(c->column, *column) : -1;
        if (order > 0)
            break;
        b->passed++;
        if (order == 0)
            return c;
        if (b->writing->table->attached || !slice_equal(c->column, CELLS_NOTE_COLUMN)) {
            append(&b->change->dropped, *c);
            add_entry(&b->note, &(cell){.column = c->column}, c->value);
        }
    }
    return NULL;
}

static bool is_given(change_builder *b, slice column)
{
    cell c;
    for (slice rest = b->given; cells_next(&c, &rest); b->given = rest) {
        const int order = slice_compare(c.column, column);
        if (order >= 0)
            return order == 0;
    }
    return false;
}

static void add_cell(change_builder *b, const cell *ours)
{
    const cells_writing *w = b->writing;
    const hbase_cell *stored = drop_until(b, &ours->column);
    const bool given = is_given(b, ours->column) || stored == NULL;
    hbase_cell c = {ours->column, given ? document_cell_bytes(&b->scratch, w->schema, ours) : stored->value,
                    w->stamp_ms};
    if (given && c.value.data != ours->value.data && !arena_copy(&c.value, b->memory, c.value))
        b->scratch.failed = true;
    /* HBase lets each cell expire by itself, so a write that renews our row renews them all. */
    const bool sent = given || (w->table->ttl_ms > 0 && !w->table->attached);
    if (sent)
        append(&b->change->put, c);
    append(&b->change->result, sent ? c : *stored);
    add_entry(&b->note, ours, c.value);
}

status cells_to_hbase(hbase_change *out, arena *memory, const cells_writing *writing, error_info *err)
{
    cell c;
    size_t count = 0;
    for (slice cells = writing->after.cells; cells_next(&c, &cells);)
        count++;
    /* A put has room for the note, and for a cell to check. */
    hbase_cell *room = arena_array(memory, hbase_cell, 2 * count + 2 + writing->stored->count);
    if (room == NULL)
        return error_no_memory(err);
    const slice key = writing->after.key;
    *out = (hbase_change){
        .result = {key, room, 0}, .put = {key, room + count, 0}, .dropped = {key, room + 2 * count + 2, 0}};

    change_builder b = {.change = out, .writing = writing, .memory = memory, .given = writing->given};
    buffer_add_u8(&b.note, NOTE_FORMAT);
    buffer_add_varint(&b.note, writing->after.seq);
    buffer_add_varint(&b.note, (uint64_t)writing->after.written_ms);
    for (slice cells = writing->after.cells; cells_next(&c, &cells);)
        add_cell(&b, &c);
    drop_until(&b, NULL);

    bool built = !b.note.failed && !b.scratch.failed;
    if (built && !writing->table->attached) {
        hbase_cell note = {.column = CELLS_NOTE_COLUMN, .stamp_ms = writing->stamp_ms};
        built = arena_copy(&note.value, memory, buffer_slice(&b.note));
        append(&out->put, note);
    }
    buffer_free(&b.note);
    buffer_free(&b.scratch);
    return built ? STATUS_OK : error_no_memory(err);
}
