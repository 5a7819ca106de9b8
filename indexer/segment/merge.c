#include "indexer/segment/merge.h"
#include "indexer/segment/interleave.h"
#include "indexer/segment/union.h"
#include <stdlib.h>

enum { CHECK_LIMIT_EVERY = 4096 };

typedef struct merger {
    segment_merge *job;
    segment_footer footer;
    segment_writer writer;
    keys_writer keys;
    terms_writer terms;
    interleaver postings;
    buffer term;
    int64_t *values; /* One column's at a time. */
    size_t value_capacity;
    arena per_field;
    uint32_t steps;
} merger;

/* A column in the new order. */
typedef struct merged_column {
    uint32_t *starts; /* NULL if each document has one value. */
    int64_t *values;
    uint32_t present_count;
} merged_column;

static status take_step(merger *m, error_info *err)
{
    return ++m->steps % CHECK_LIMIT_EVERY == 0 ? deadline_check(m->job->limit, err) : STATUS_OK;
}

static status open_keys(dictionary_union *all, merger *m, error_info *err)
{
    segment_merge *job = m->job;
    job->new_docs = arena_array(job->memory, uint32_t *, job->count);
    if (job->new_docs == NULL || !union_open(all, job->count, &m->per_field))
        return error_no_memory(err);
    for (size_t i = 0; i < job->count; i++) {
        const segment_keys *keys;
        const status rc = segment_get_keys(&keys, job->inputs[i].segment, err);
        if (rc != STATUS_OK)
            return rc;
        job->new_docs[i] = arena_alloc(job->memory, keys->unsalted.count * sizeof(uint32_t));
        if (job->new_docs[i] == NULL || !union_add(all, &keys->unsalted, SLICE_EMPTY, &m->per_field))
            return error_no_memory(err);
        m->footer.doc_count += job->inputs[i].live_count;
        m->footer.salt_bytes = keys->salt_bytes;
    }
    return interleaver_start(&m->postings, m->footer.doc_count) ? STATUS_OK : error_no_memory(err);
}

static status merge_keys(merger *m, error_info *err)
{
    dictionary_union all;
    status rc = open_keys(&all, m, err);
    for (uint32_t next_doc = 0; rc == STATUS_OK && union_peek(&all) != NULL; union_advance(&all)) {
        const dictionary_cursor *key = union_peek(&all);
        const bool live = live_segment_has(&m->job->inputs[union_source(&all)], key->ordinal);
        m->job->new_docs[union_source(&all)][key->ordinal] = live ? next_doc++ : DOC_NONE;
        if (live)
            keys_writer_add(&m->keys, key->term);
        rc = take_step(m, err);
    }
    if (rc == STATUS_OK)
        rc = keys_writer_finish(&m->keys, &m->writer, err);
    keys_writer_free(&m->keys);
    return rc;
}

static status count_values(merged_column *out, merger *m, uint32_t id, error_info *err)
{
    for (size_t i = 0; i < m->job->count; i++) {
        const column *from;
        const status rc = segment_part_column(&from, m->job->inputs[i].segment, id, err);
        if (rc != STATUS_OK)
            return rc;
        const uint32_t *new_docs = m->job->new_docs[i];
        for (uint32_t doc = 0, first; from->present_count != 0 && doc < from->doc_count; doc++)
            if (new_docs[doc] != DOC_NONE)
                out->starts[new_docs[doc] + 1] = from->multi ? column_locate(&first, from, doc) : column_has(from, doc);
    }
    out->present_count = 0;
    for (uint32_t doc = 0; doc < m->footer.doc_count; doc++) {
        out->present_count += out->starts[doc + 1] != 0;
        out->starts[doc + 1] += out->starts[doc];
    }
    return STATUS_OK;
}

/* Sizes the column that part `id` will be. Its values are good until the next one is shaped. */
static status shape_column(merged_column *out, merger *m, uint32_t id, error_info *err)
{
    const uint32_t doc_count = m->footer.doc_count;
    *out = (merged_column){.present_count = doc_count};
    bool dense = true;
    status rc = STATUS_OK;
    for (size_t i = 0; rc == STATUS_OK && i < m->job->count; i++) {
        const column *from;
        rc = segment_part_column(&from, m->job->inputs[i].segment, id, err);
        dense = dense && from->dense;
    }
    if (rc == STATUS_OK && !dense) {
        out->starts = arena_array(&m->per_field, uint32_t, (size_t)doc_count + 1);
        rc = out->starts != NULL ? count_values(out, m, id, err) : error_no_memory(err);
    }
    if (rc != STATUS_OK)
        return rc;
    if (!array_reserve(m->values, m->value_capacity, (size_t)(dense ? doc_count : out->starts[doc_count]) + 1))
        return error_no_memory(err);
    out->values = m->values;
    return STATUS_OK;
}

static void scatter_values(const merged_column *to, const column *from, const uint32_t *new_docs,
                           const uint32_t *new_ordinals)
{
    int64_t block[SERIES_BLOCK];
    uint32_t index = 0;
    for (uint32_t doc = 0, first; index < from->values.count; doc++) {
        const uint32_t count = from->dense ? 1 : column_locate(&first, from, doc);
        const uint32_t new_doc = new_docs[doc];
        for (uint32_t i = 0; i < count; i++, index++) {
            const uint32_t left = from->values.count - index;
            if (index % SERIES_BLOCK == 0)
                series_read(block, &from->values, index, left < SERIES_BLOCK ? left : SERIES_BLOCK);
            const int64_t value = block[index % SERIES_BLOCK];
            if (new_doc != DOC_NONE)
                to->values[(to->starts != NULL ? to->starts[new_doc] : new_doc) + i] =
                    new_ordinals != NULL ? new_ordinals[value] : value;
        }
    }
}

/* `new_ordinals` is by input, or NULL if the values stay as they are. */
static status fill_column(const merged_column *to, merger *m, uint32_t id, uint32_t *const *new_ordinals,
                          error_info *err)
{
    for (size_t i = 0; i < m->job->count; i++) {
        const column *from;
        const status rc = segment_part_column(&from, m->job->inputs[i].segment, id, err);
        if (rc != STATUS_OK)
            return rc;
        scatter_values(to, from, m->job->new_docs[i], new_ordinals != NULL ? new_ordinals[i] : NULL);
    }
    return deadline_check(m->job->limit, err);
}

static status write_column(merger *m, uint32_t id, const merged_column *c, error_info *err)
{
    return segment_writer_add_column(&m->writer, id, c->values, c->starts, m->footer.doc_count, err);
}

static status merge_row_columns(merger *m, error_info *err)
{
    merged_column c;
    status rc = shape_column(&c, m, PART_SALTS, err);
    for (uint32_t id = PART_SALTS; rc == STATUS_OK && id <= PART_EXPIRIES; id++) {
        rc = fill_column(&c, m, id, NULL, err);
        if (rc == STATUS_OK)
            rc = write_column(m, id, &c, err);
    }
    for (uint32_t doc = 0; rc == STATUS_OK && doc < m->footer.doc_count; doc++)
        if (c.values[doc] < m->footer.first_expiry_ms)
            m->footer.first_expiry_ms = c.values[doc];
    return rc;
}

typedef struct field_inputs {
    uint32_t field;
    const field_terms **terms;
    uint32_t **new_ordinals; /* NULL for text, whose column holds no ordinals. */
    bool has_values, has_terms, has_overlaps, is_text;
} field_inputs;

static status open_field(field_inputs *f, merger *m, error_info *err)
{
    f->terms = arena_array(&m->per_field, const field_terms *, m->job->count);
    status rc = f->terms != NULL ? STATUS_OK : error_no_memory(err);
    for (size_t i = 0; rc == STATUS_OK && i < m->job->count; i++) {
        const column *values, *overlaps;
        rc = segment_column(&values, m->job->inputs[i].segment, f->field, err);
        if (rc == STATUS_OK)
            rc = segment_part_column(&overlaps, m->job->inputs[i].segment, part_id(f->field, PART_OVERLAPS), err);
        if (rc == STATUS_OK)
            rc = segment_terms(&f->terms[i], m->job->inputs[i].segment, f->field, err);
        if (rc == STATUS_OK) {
            f->has_values |= values->present_count != 0;
            f->has_overlaps |= overlaps->present_count != 0;
            f->has_terms |= f->terms[i]->dictionary.count != 0;
            f->is_text |= f->terms[i]->is_text;
        }
    }
    if (rc != STATUS_OK || !f->has_terms || f->is_text)
        return rc;
    f->new_ordinals = arena_array(&m->per_field, uint32_t *, m->job->count);
    for (size_t i = 0; f->new_ordinals != NULL && i < m->job->count; i++) {
        f->new_ordinals[i] = arena_array(&m->per_field, uint32_t, (size_t)f->terms[i]->dictionary.count + 1);
        if (f->new_ordinals[i] == NULL)
            return error_no_memory(err);
    }
    return f->new_ordinals != NULL ? STATUS_OK : error_no_memory(err);
}

/* Takes the least term from every input that has it. False if memory ran out. */
static bool merge_term(merger *m, const field_inputs *f, dictionary_union *all)
{
    buffer_set(&m->term, union_peek(all)->term);
    do {
        const uint32_t input = union_source(all);
        const uint32_t ordinal = union_peek(all)->ordinal;
        if (m->term.failed || !interleaver_add(&m->postings, f->terms[input], ordinal, m->job->new_docs[input]))
            return false;
        if (f->new_ordinals != NULL)
            f->new_ordinals[input][ordinal] = m->terms.dictionary.count;
        union_advance(all);
    } while (union_peek(all) != NULL && slice_equal(union_peek(all)->term, buffer_slice(&m->term)));

    term_postings list;
    if (!interleaver_take(&list, &m->postings))
        return false;
    if (list.count != 0)
        terms_writer_add(&m->terms, buffer_slice(&m->term), &list);
    return true;
}

static status merge_terms(merger *m, const field_inputs *f, uint32_t docs_with_terms, error_info *err)
{
    dictionary_union all;
    bool fits = union_open(&all, m->job->count, &m->per_field);
    for (size_t i = 0; fits && i < m->job->count; i++)
        fits = union_add(&all, &f->terms[i]->dictionary, SLICE_EMPTY, &m->per_field);
    status rc = fits ? STATUS_OK : error_no_memory(err);
    while (rc == STATUS_OK && union_peek(&all) != NULL)
        rc = merge_term(m, f, &all) ? take_step(m, err) : error_no_memory(err);
    return rc == STATUS_OK ? terms_writer_finish(&m->terms, &m->writer, f->field, docs_with_terms, err) : rc;
}

/* Leaves *out NULL, and writes nothing, if no live document has any. */
static status merge_overlaps(const int64_t **out, merger *m, const field_inputs *f, merged_column c, error_info *err)
{
    *out = NULL;
    if (!f->has_overlaps)
        return STATUS_OK;
    const uint32_t id = part_id(f->field, PART_OVERLAPS);
    c.values = arena_array(&m->per_field, int64_t, c.present_count);
    if (c.values == NULL)
        return error_no_memory(err);
    const status rc = fill_column(&c, m, id, NULL, err);
    for (uint32_t i = 0; *out == NULL && i < c.present_count; i++)
        *out = c.values[i] != 0 ? c.values : NULL;
    return rc == STATUS_OK && *out != NULL ? write_column(m, id, &c, err) : rc;
}

static status merge_text(merger *m, const field_inputs *f, const merged_column *tokens, error_info *err)
{
    const int64_t *overlaps = NULL;
    status rc = fill_column(tokens, m, part_id(f->field, PART_COLUMN), NULL, err);
    if (rc == STATUS_OK)
        rc = merge_overlaps(&overlaps, m, f, *tokens, err);
    if (rc != STATUS_OK)
        return rc;
    const uint32_t with_terms =
        terms_writer_start_text(&m->terms, tokens->values, overlaps, tokens->starts, m->footer.doc_count);
    return with_terms != DOC_NONE ? merge_terms(m, f, with_terms, err) : error_no_memory(err);
}

static status merge_field(merger *m, uint32_t field, error_info *err)
{
    const uint32_t id = part_id(field, PART_COLUMN);
    field_inputs f = {.field = field};
    merged_column c = {0};
    status rc = open_field(&f, m, err);
    if (rc == STATUS_OK && f.has_values)
        rc = shape_column(&c, m, id, err);
    if (rc != STATUS_OK || c.present_count == 0)
        return rc;
    if (f.is_text)
        rc = merge_text(m, &f, &c, err);
    else if (f.has_terms)
        rc = merge_terms(m, &f, c.present_count, err);
    if (rc == STATUS_OK && !f.is_text)
        rc = fill_column(&c, m, id, f.new_ordinals, err);
    return rc == STATUS_OK ? write_column(m, id, &c, err) : rc;
}

/* With no file, the segment is left in *image. */
static status merge_into(buffer *image, env_file *file, segment_merge *job, error_info *err)
{
    merger m = {.job = job, .writer.file = file, .footer.first_expiry_ms = EXPIRES_NEVER};
    uint32_t field_end = 0;
    for (size_t i = 0; i < job->count; i++)
        if (segment_field_end(job->inputs[i].segment) > field_end)
            field_end = segment_field_end(job->inputs[i].segment);

    segment_writer_start(&m.writer);
    status rc = merge_keys(&m, err);
    if (rc == STATUS_OK)
        rc = merge_row_columns(&m, err);
    for (uint32_t field = 0; rc == STATUS_OK && field < field_end; field++) {
        arena_reset(&m.per_field);
        rc = merge_field(&m, field, err);
    }
    if (rc == STATUS_OK)
        rc = segment_writer_finish(&m.writer, m.footer, err);
    if (rc == STATUS_OK && file == NULL) {
        *image = m.writer.bytes;
        m.writer.bytes = (buffer){0};
    }
    segment_writer_free(&m.writer);
    terms_writer_free(&m.terms);
    interleaver_free(&m.postings);
    buffer_free(&m.term);
    free(m.values);
    arena_free(&m.per_field);
    return rc;
}

status segment_merge_to_memory(segment **out, segment_merge *merge, error_info *err)
{
    *out = NULL;
    buffer image = {0};
    const status rc = merge_into(&image, NULL, merge, err);
    return rc == STATUS_OK ? segment_adopt(out, &image, err) : rc;
}

status segment_merge_to_file(env_file *file, segment_merge *merge, error_info *err)
{
    return merge_into(NULL, file, merge, err);
}
