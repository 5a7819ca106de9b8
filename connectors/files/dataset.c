#include "connectors/files/dataset.h"
#include "connectors/files/csv_table.h"
#include "connectors/files/envelope.h"
#include "connectors/files/json_records.h"
#include "store/base/text.h"
#include <stdio.h>
#include <stdlib.h>

enum { SURVEY_STEP_ROWS = 4096 };

typedef struct source {
    input *in;
    bool is_json;
    json_records json;
    csv_table csv;
    uint64_t hash, row_count; /* From the survey. */
    char list_name[64];       /* A member of its first record that is an array of objects; or "". */
} source;

struct dataset {
    const file_hints *hints;
    survey *survey;
    source *sources;
    size_t count;

    size_t current;
    bool started;    /* The current source is being read. */
    uint64_t number; /* Of its last row. */
    uint64_t bytes_before, bytes_total;
    bool surveyed;

    arena scratch;
    buffer text, notes;
};

/* A row as its file has it. */
typedef struct raw_row {
    source *from;
    file_place place;
    slice json;
    csv_record csv;
} raw_row;

status dataset_open(dataset **out, char *const *paths, size_t count, const file_hints *hints, error_info *err)
{
    dataset *d = *out = calloc(1, sizeof *d);
    if (d == NULL || (d->sources = calloc(count, sizeof *d->sources)) == NULL)
        return error_no_memory(err);
    d->hints = hints;
    d->count = count;
    status rc = survey_open(&d->survey, hints, err);
    for (size_t i = 0; rc == STATUS_OK && i < count; i++)
        if ((rc = input_open(&d->sources[i].in, paths[i], hints->encoding, err)) == STATUS_OK)
            d->bytes_total += input_size(d->sources[i].in);
    return rc;
}

void dataset_close(dataset *d)
{
    if (d == NULL)
        return;
    for (size_t i = 0; i < d->count; i++) {
        csv_table_free(&d->sources[i].csv);
        input_close(d->sources[i].in);
    }
    survey_close(d->survey);
    arena_free(&d->scratch);
    buffer_free(&d->text);
    buffer_free(&d->notes);
    free(d->sources);
    free(d);
}

static status start_source(dataset *d, source *s, error_info *err)
{
    d->started = true;
    d->number = 0;
    const status rc = input_rewind(s->in, err);
    if (rc != STATUS_OK)
        return rc;
    s->is_json = json_records_recognise(s->in);
    return s->is_json ? json_records_start(&s->json, s->in, err)
                      : csv_table_start(&s->csv, s->in, d->survey, d->hints, err);
}

static status end_source(dataset *d, source *s, error_info *err)
{
    const bool changed = d->surveyed && s->hash != input_hash(s->in);
    s->hash = input_hash(s->in);
    s->row_count = d->number;
    csv_table_rest(&s->csv);
    input_rest(s->in);
    d->bytes_before += input_size(s->in);
    d->current++;
    d->started = false;
    return changed ? error_set(err, STATUS_CONFLICT, "%s changed while it was being imported", s->in->name) : STATUS_OK;
}

static status next_raw(dataset *d, raw_row *out, error_info *err)
{
    while (d->current < d->count) {
        source *s = &d->sources[d->current];
        *out = (raw_row){.from = s};
        status rc = d->started ? STATUS_OK : start_source(d, s, err);
        if (rc == STATUS_OK)
            rc = s->is_json ? json_records_next(&s->json, &out->json, err) : csv_table_next(&s->csv, &out->csv, err);
        out->place = (file_place){s->in->name, s->is_json ? s->in->line : out->csv.line};
        d->number += rc == STATUS_OK;
        if (rc != STATUS_DONE || (rc = end_source(d, s, err)) != STATUS_OK)
            return rc;
    }
    return STATUS_DONE;
}

static void find_list(source *s, json_object *document)
{
    json_object_object_foreach (document, name, value) {
        if (json_list_count(value) > 1 && json_object_is_type(json_list_at(value, 0), json_type_object))
            (void)snprintf(s->list_name, sizeof s->list_name, "%s", name);
    }
}

static status survey_row(dataset *d, const raw_row *raw, error_info *err)
{
    survey_start_row(d->survey, raw->place);
    if (!raw->from->is_json) {
        for (size_t i = 0; raw->csv.problem == NULL && i < raw->csv.count; i++)
            survey_see_cell(d->survey, raw->from->csv.header.columns[i], raw->csv.cells[i]);
        return STATUS_OK;
    }
    slice id, document = raw->json;
    const bool exported = envelope_cut(&id, &document, raw->json);
    if (survey_see_flat(d->survey, document, exported))
        return STATUS_OK;
    envelope record;
    status rc = envelope_read(&record, &d->scratch, raw->json, err);
    if (rc == STATUS_OK && d->number == 1 && !record.wrapped)
        find_list(raw->from, record.source);
    if (rc == STATUS_OK)
        rc = survey_see_document(d->survey, record.source, record.wrapped, err);
    arena_reset(&d->scratch);
    return rc == STATUS_INVALID ? STATUS_OK : rc; /* A bad row is reported when its turn comes to be written. */
}

static status review(dataset *d, const source *s, error_info *err)
{
    if (!s->is_json)
        return csv_table_review(&s->csv, &d->notes, err);
    if (s->row_count == 1 && s->list_name[0] != 0)
        notes_add(&d->notes, (file_place){s->in->name, 1},
                  "the file is one row; for a row from each item of [%s], pipe it through jq '.\"%s\"'", s->list_name,
                  s->list_name);
    return STATUS_OK;
}

status dataset_survey_more(dataset *d, error_info *err)
{
    status rc = STATUS_OK;
    raw_row raw;
    for (size_t i = 0; rc == STATUS_OK && i < SURVEY_STEP_ROWS; i++)
        if ((rc = next_raw(d, &raw, err)) == STATUS_OK)
            rc = survey_row(d, &raw, err);
    if (rc != STATUS_DONE)
        return rc;
    rc = survey_decide(d->survey, err);
    for (size_t i = 0; rc == STATUS_OK && i < d->count; i++)
        rc = review(d, &d->sources[i], err);
    if (rc == STATUS_OK) {
        survey_add_notes(&d->notes, d->survey);
        rc = buffer_status(&d->notes, err);
    }
    d->surveyed = true;
    d->current = 0;
    d->bytes_before = 0;
    return rc == STATUS_OK ? STATUS_DONE : rc;
}

const survey *dataset_survey(const dataset *d)
{
    return d->survey;
}

slice dataset_notes(const dataset *d)
{
    return buffer_slice(&d->notes);
}

static status add_json_row(dataset *d, slice text, error_info *err)
{
    json_object *record = NULL;
    if (d->hints->time_zone != NULL && json_read(&record, text, err) == STATUS_OK &&
        json_object_is_type(record, json_type_object)) {
        json_object *wrapped = json_member(record, "_id") ? json_member(record, "_source") : NULL;
        const status rc =
            survey_apply_time_zone(d->survey, json_object_is_type(wrapped, json_type_object) ? wrapped : record, err);
        json_add_value(&d->text, record);
        json_object_put(record);
        return rc;
    }
    json_object_put(record);
    /* A tab is what a line break is: space between values, and an error inside a string. */
    slice line;
    while (slice_cut(&line, &text, '\n')) {
        buffer_add(&d->text, line);
        buffer_add_u8(&d->text, '\t');
    }
    buffer_add(&d->text, line);
    return STATUS_OK;
}

static void add_csv_row(dataset *d, const raw_row *raw)
{
    buffer_add_u8(&d->text, '{');
    for (size_t i = 0; i < raw->csv.count; i++)
        survey_put_cell(&d->text, d->survey, raw->from->csv.header.columns[i], raw->csv.cells[i]);
    buffer_add_u8(&d->text, '}');
}

status dataset_next(dataset *d, dataset_row *out, error_info *err)
{
    raw_row raw;
    status rc = next_raw(d, &raw, err);
    if (rc != STATUS_OK)
        return rc;
    buffer_clear(&d->text);
    const char *problem = raw.from->is_json && !text_is_utf8(raw.json) ? INPUT_NOT_UTF8 : raw.csv.problem;
    if (problem == NULL && raw.from->is_json)
        rc = add_json_row(d, raw.json, err);
    else if (problem == NULL)
        add_csv_row(d, &raw);
    *out = (dataset_row){raw.place, raw.from->hash, d->number, raw.from->row_count, buffer_slice(&d->text), problem};
    return rc == STATUS_OK ? buffer_status(&d->text, err) : rc;
}

double dataset_progress(const dataset *d)
{
    const uint64_t done = d->bytes_before + (d->current < d->count ? input_position(d->sources[d->current].in) : 0);
    return d->bytes_total ? (double)done / (double)d->bytes_total : 1;
}
