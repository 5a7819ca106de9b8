/* The writes of rowbridge.h. */
#include "connectors/library/handles.h"
#include "query/engine/write.h"

enum {
    BATCH_RECORDS = 4096, /* Bounds the copies of a long array. */
    USUAL_RECORD_BYTES = 500,
};

typedef struct record_writer {
    const rowbridge_table *table;
    rowbridge_mode mode;
    bool alone; /* There is one record, so `cells` is not used again. */
    arena memory;
    buffer cells, scratch;
    document keyed;
} record_writer;

/* Only the key is wanted here, but a document knows how to make it and what to say if it cannot. */
static status name_by_fields(record_writer *w, row_write *write, const schema *s, error_info *err)
{
    const status rc = document_from_cells(&w->keyed, s, write->cells, NULL, err);
    if (rc != STATUS_OK)
        return rc;
    return arena_copy(&write->key, &w->memory, buffer_slice(&w->keyed.key)) ? STATUS_OK : error_no_memory(err);
}

static status name_row(record_writer *w, row_write *write, const void *record, error_info *err)
{
    const binding *b = &w->table->binding;
    const member *key = b->extras[EXTRA_KEY], *id = b->extras[EXTRA_ID];
    write->key = key != NULL ? member_bytes(key, record) : SLICE_EMPTY;
    write->id = id != NULL && write->key.size == 0 ? member_bytes(id, record) : SLICE_EMPTY;
    write->has_id = write->id.size > 0;
    if (write->has_id || write->key.size > 0)
        return STATUS_OK;
    write->named_by_fields = w->table->schema->key.part_count > 0;
    if (write->kind == WRITE_PUT)
        return STATUS_OK;
    if (!write->named_by_fields)
        return error_set(err, STATUS_INVALID, "a merge needs an _id or a _key");
    const schema *s = library_key_schema(w->table, &w->memory);
    return s != NULL ? name_by_fields(w, write, s, err) : error_no_memory(err);
}

static status prepare_record(record_writer *w, row_write *write, const void *record, error_info *err)
{
    const binding *b = &w->table->binding;
    *write = (row_write){.kind = w->mode == ROWBRIDGE_REPLACE || w->mode == ROWBRIDGE_CREATE ? WRITE_PUT : WRITE_MERGE,
                         .has_cells = true,
                         .if_taken = w->mode == ROWBRIDGE_CREATE ? TAKEN_REFUSE : TAKEN_REPLACE,
                         .has_if_seq = w->mode == ROWBRIDGE_IF_UNCHANGED,
                         .blind = true};
    if (w->mode > ROWBRIDGE_IF_UNCHANGED)
        return error_set(err, STATUS_INVALID, "there is no write mode %d", (int)w->mode);
    if (write->has_if_seq && b->extras[EXTRA_SEQ] == NULL)
        return error_set(err, STATUS_INVALID, "ROWBRIDGE_IF_UNCHANGED needs [_seq_no] to be bound");
    if (write->has_if_seq)
        write->if_seq = member_bits(b->extras[EXTRA_SEQ], record);
    buffer_clear(&w->cells);
    buffer_reserve(&w->cells, USUAL_RECORD_BYTES);
    const status rc = binding_add_cells(&w->cells, b, record, &w->scratch, err);
    if (rc != STATUS_OK)
        return rc;
    write->cells = buffer_slice(&w->cells);
    if (!w->alone && !arena_copy(&write->cells, &w->memory, write->cells))
        return error_no_memory(err);
    return name_row(w, write, record, err);
}

typedef struct outcomes {
    rowbridge_status *statuses; /* May be NULL. */
    size_t first_failure;       /* SIZE_MAX for none. */
    error_info err;
} outcomes;

static void note_failure(outcomes *o, size_t position, const error_info *err)
{
    if (o->statuses != NULL)
        o->statuses[position] = library_status(err->code);
    if (position < o->first_failure) {
        o->first_failure = position;
        o->err = *err;
    }
}

static void write_batch(record_writer *w, outcomes *o, const uint8_t *records, size_t first, size_t count)
{
    row_write *writes = arena_alloc(&w->memory, count * sizeof *writes);
    size_t *positions = arena_alloc(&w->memory, count * sizeof *positions);
    size_t ready = 0;
    for (size_t i = first; i < first + count; i++) {
        error_info err;
        const status rc = writes != NULL && positions != NULL
                              ? prepare_record(w, &writes[ready], records + i * w->table->binding.record_size, &err)
                              : error_no_memory(&err);
        if (rc == STATUS_OK)
            positions[ready++] = i;
        else
            note_failure(o, i, &err);
    }
    table_write(w->table->table, writes, ready, &w->memory);
    for (size_t i = 0; i < ready; i++) {
        if (writes[i].outcome == WRITE_FAILED)
            note_failure(o, positions[i], writes[i].failure);
        else if (o->statuses != NULL)
            o->statuses[positions[i]] = ROWBRIDGE_OK;
    }
}

rowbridge_status rowbridge_write(rowbridge_table *t, const void *records, size_t count, rowbridge_mode mode,
                                 rowbridge_status *statuses, rowbridge_error *error)
{
    record_writer w = {.table = t, .mode = mode, .alone = count == 1};
    outcomes o;
    o.statuses = statuses;
    o.first_failure = SIZE_MAX;
    for (size_t first = 0; first < count; first += BATCH_RECORDS) {
        arena_reset(&w.memory);
        write_batch(&w, &o, records, first, count - first < BATCH_RECORDS ? count - first : BATCH_RECORDS);
    }
    document_free(&w.keyed);
    buffer_free(&w.cells);
    buffer_free(&w.scratch);
    arena_free(&w.memory);
    if (o.first_failure == SIZE_MAX)
        return ROWBRIDGE_OK;
    return library_report(error, count > 1 ? error_prefix(&o.err, "record %zu", o.first_failure) : o.err.code, &o.err);
}

rowbridge_status rowbridge_put(rowbridge_table *t, const void *record, rowbridge_error *error)
{
    return rowbridge_write(t, record, 1, ROWBRIDGE_REPLACE, NULL, error);
}

rowbridge_status rowbridge_delete(rowbridge_table *t, rowbridge_key key, rowbridge_error *error)
{
    error_info err;
    arena memory = {0};
    row_write write = {.kind = WRITE_DELETE, .has_id = key.kind == ROWBRIDGE_KEY_ID};
    *(write.has_id ? &write.id : &write.key) = library_key_bytes(key);
    status rc = library_check_key(key, &err);
    if (rc == STATUS_OK)
        rc = table_write_one(t->table, &write, &memory, &err);
    if (rc == STATUS_OK && write.outcome == WRITE_ABSENT)
        rc = error_set(&err, STATUS_NOT_FOUND, "there is no such row");
    arena_free(&memory);
    return library_report(error, rc, &err);
}
