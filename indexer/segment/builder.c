#include "indexer/segment/builder.h"
#include "indexer/segment/field_builder.h"
#include "store/base/sort.h"
#include <assert.h>
#include <stdlib.h>

/* Adding up every field's memory is too much work for each row. */
enum { WEIGH_EVERY_BYTES = 64 * 1024 };

typedef struct added_row {
    size_t key_end;                  /* In `key_bytes`. */
    int64_t values[PARTS_PER_FIELD]; /* By part, from PART_SALTS on. */
} added_row;

struct segment_builder {
    const schema *schema;
    document_reader *reader;
    analyzer_set *analyzers;
    token_list tokens;

    field_builder **by_number; /* NULL until a row has the field. */
    uint32_t *numbers_seen;
    uint32_t field_count;

    buffer key_bytes;
    added_row *rows;
    size_t row_count, row_capacity;
    size_t weighed_bytes, unweighed_bytes;

    uint32_t *order;
    size_t order_capacity;
    segment_writer writer;
    keys_writer keys;
    terms_writer terms;
    arena lasting; /* Until the builder closes. */
    arena per_segment, per_field;
};

status segment_builder_open(segment_builder **out, const schema *s, const uint32_t *numbers, size_t count,
                            error_info *err)
{
    *out = NULL;
    segment_builder *b = calloc(1, sizeof *b);
    if (b == NULL)
        return error_no_memory(err);
    b->schema = schema_retain(s);
    b->by_number = arena_array(&b->lasting, field_builder *, s->field_count + 1);
    b->numbers_seen = arena_array(&b->lasting, uint32_t, s->field_count + 1);
    status rc = b->by_number != NULL && b->numbers_seen != NULL ? STATUS_OK : error_no_memory(err);
    if (rc == STATUS_OK)
        rc = document_reader_open(&b->reader, s, numbers, count, err);
    if (rc == STATUS_OK)
        rc = analyzer_set_create(&b->analyzers, s, err);
    if (rc == STATUS_OK)
        *out = b;
    else
        segment_builder_close(b);
    return rc;
}

static field_builder *field_for(segment_builder *b, const schema_field *field)
{
    if (b->by_number[field->number] != NULL)
        return b->by_number[field->number];
    field_builder *f = arena_new(&b->lasting, field_builder);
    if (f == NULL)
        return NULL;
    f->field = field;
    f->analyzer = field->type == FIELD_TEXT ? analyzer_for_index(b->analyzers, field) : NULL;
    b->numbers_seen[b->field_count++] = field->number;
    b->by_number[field->number] = f;
    return f;
}

status segment_builder_keep_terms(segment_builder *b, const schema_field *field, const slice *terms, size_t count,
                                  error_info *err)
{
    field_builder *f = field_for(b, b->schema->fields[field->number]);
    if (f == NULL)
        return error_no_memory(err);
    f->selective = true;
    for (size_t i = 0; i < count; i++)
        if (intern_add(&f->wanted, terms[i]) == INTERN_NONE)
            return error_no_memory(err);
    return STATUS_OK;
}

static status add_key(segment_builder *b, const row *r, error_info *err)
{
    if (!array_reserve(b->rows, b->row_capacity, b->row_count + 1))
        return error_no_memory(err);
    const slice unsalted = key_unsalted(&b->schema->key, r->key);
    uint64_t salt = 0;
    for (size_t i = 0; i < r->key.size - unsalted.size; i++)
        salt = salt << 8 | r->key.data[i];
    buffer_add(&b->key_bytes, unsalted);
    b->rows[b->row_count++] = (added_row){
        .key_end = b->key_bytes.size,
        .values = {[PART_SALTS] = (int64_t)salt,
                   [PART_SEQS] = (int64_t)r->seq,
                   [PART_EXPIRIES] = segment_row_expiry_ms(b->schema, r)},
    };
    return buffer_status(&b->key_bytes, err);
}

static void weigh(segment_builder *b)
{
    b->weighed_bytes = b->key_bytes.size + b->row_count * sizeof *b->rows;
    for (uint32_t i = 0; i < b->field_count; i++)
        b->weighed_bytes += field_builder_bytes(b->by_number[b->numbers_seen[i]]);
    b->unweighed_bytes = 0;
}

status segment_builder_add(segment_builder *b, const row *r, error_info *err)
{
    const document_field *fields;
    size_t count;
    const status fit = document_read(b->reader, &fields, &count, r, err);
    if (fit != STATUS_OK && fit != STATUS_INVALID)
        return fit;
    const uint32_t row_number = (uint32_t)b->row_count;
    status rc = add_key(b, r, err);
    for (size_t i = 0; rc == STATUS_OK && i < count; i++) {
        field_builder *f = field_for(b, fields[i].field);
        rc = f != NULL ? field_builder_add(f, row_number, &fields[i], &b->tokens, err) : error_no_memory(err);
    }
    b->unweighed_bytes += r->key.size + r->cells.size + sizeof *b->rows;
    if (b->unweighed_bytes >= WEIGH_EVERY_BYTES)
        weigh(b);
    return rc != STATUS_OK ? rc : fit;
}

uint32_t segment_builder_count(const segment_builder *b)
{
    return (uint32_t)b->row_count;
}

size_t segment_builder_bytes(const segment_builder *b)
{
    return b->weighed_bytes + b->unweighed_bytes;
}

/* Fills `order`, leaving out replaced rows, and writes the keys. */
static status write_keys(uint32_t *doc_count, uint32_t *doc_of_row, segment_builder *b, error_info *err)
{
    slice *keys = arena_alloc(&b->per_field, b->row_count * sizeof *keys);
    if (keys == NULL || !array_reserve(b->order, b->order_capacity, b->row_count))
        return error_no_memory(err);
    bool sorted = true;
    for (uint32_t i = 0; i < b->row_count; i++) {
        keys[i] = slice_drop(slice_of(b->key_bytes.data, b->rows[i].key_end), i ? b->rows[i - 1].key_end : 0);
        sorted = sorted && (i == 0 || slice_compare(keys[i - 1], keys[i]) < 0);
        b->order[i] = i;
    }
    if (!sorted && !sort_slices(b->order, keys, b->row_count))
        return error_no_memory(err);

    *doc_count = 0;
    for (size_t i = 0; i < b->row_count; i++) {
        const uint32_t row_number = b->order[i];
        if (!sorted && i + 1 < b->row_count && slice_equal(keys[row_number], keys[b->order[i + 1]])) {
            doc_of_row[row_number] = DOC_NONE;
            continue;
        }
        keys_writer_add(&b->keys, keys[row_number]);
        doc_of_row[row_number] = *doc_count;
        b->order[(*doc_count)++] = row_number;
    }
    return keys_writer_finish(&b->keys, &b->writer, err);
}

static status write_row_columns(segment_footer *footer, segment_builder *b, error_info *err)
{
    int64_t *values = arena_alloc(&b->per_field, footer->doc_count * sizeof *values);
    status rc = values != NULL ? STATUS_OK : error_no_memory(err);
    for (uint32_t id = PART_SALTS; rc == STATUS_OK && id <= PART_EXPIRIES; id++) {
        for (uint32_t doc = 0; doc < footer->doc_count; doc++) {
            values[doc] = b->rows[b->order[doc]].values[id];
            if (id == PART_EXPIRIES && values[doc] < footer->first_expiry_ms)
                footer->first_expiry_ms = values[doc];
        }
        rc = segment_writer_add_column(&b->writer, id, values, NULL, footer->doc_count, err);
    }
    return rc;
}

static status write_segment(segment_builder *b, error_info *err)
{
    segment_footer footer = {.salt_bytes = b->schema->key.salt_bytes, .first_expiry_ms = EXPIRES_NEVER};
    uint32_t *doc_of_row = arena_alloc(&b->per_segment, b->row_count * sizeof *doc_of_row);
    if (doc_of_row == NULL)
        return error_no_memory(err);
    segment_writer_start(&b->writer);
    status rc = write_keys(&footer.doc_count, doc_of_row, b, err);
    if (rc == STATUS_OK)
        rc = write_row_columns(&footer, b, err);

    const field_output output = {
        .segment = &b->writer,
        .terms = &b->terms,
        .scratch = &b->per_field,
        .doc_of_row = doc_of_row,
        .row_of_doc = b->order,
        .row_count = (uint32_t)b->row_count,
        .doc_count = footer.doc_count,
    };
    for (uint32_t i = 0; rc == STATUS_OK && i < b->field_count; i++) {
        arena_reset(&b->per_field);
        rc = field_builder_finish(b->by_number[b->numbers_seen[i]], &output, err);
    }
    return rc == STATUS_OK ? segment_writer_finish(&b->writer, footer, err) : rc;
}

status segment_builder_finish(segment **out, segment_builder *b, error_info *err)
{
    assert(b->row_count != 0);
    *out = NULL;
    const status rc = write_segment(b, err);
    arena_reset(&b->per_segment);
    arena_reset(&b->per_field);
    buffer_clear(&b->key_bytes);
    b->row_count = b->weighed_bytes = b->unweighed_bytes = 0;
    return rc == STATUS_OK ? segment_adopt(out, &b->writer.bytes, err) : rc;
}

const uint32_t *segment_builder_order(const segment_builder *b)
{
    return b->order;
}

void segment_builder_close(segment_builder *b)
{
    if (b == NULL)
        return;
    for (uint32_t i = 0; b->by_number != NULL && b->numbers_seen != NULL && i < b->field_count; i++)
        field_builder_free(b->by_number[b->numbers_seen[i]]);
    arena_free(&b->lasting);
    arena_free(&b->per_segment);
    arena_free(&b->per_field);
    terms_writer_free(&b->terms);
    keys_writer_free(&b->keys);
    segment_writer_free(&b->writer);
    free(b->order);
    free(b->rows);
    buffer_free(&b->key_bytes);
    token_list_free(&b->tokens);
    analyzer_set_free(b->analyzers);
    document_reader_close(b->reader);
    schema_release(b->schema);
    free(b);
}
