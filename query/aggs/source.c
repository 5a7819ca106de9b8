#include "query/aggs/source.h"
#include "store/base/text.h"

static field_type common_type(field_type type)
{
    if (field_type_has_bytes(type))
        return type;
    return field_type_is_floating(type) ? FIELD_DOUBLE : FIELD_LONG;
}

static status check_field(const agg *a, const schema_field *field, agg_wants wants, error_info *err)
{
    if (field->type == FIELD_TEXT)
        return agg_refuse(err,
                          "Text fields are not optimised for operations that require per-document field data like "
                          "aggregations and sorting. Please use a keyword field instead of [%s]",
                          field->name);
    if (wants != AGG_WANTS_ANY && !field_type_has_number(field->type))
        return agg_refuse(err, "Field [%s] of type [%s] is not supported for aggregation [%s]", field->name,
                          field_type_name(field->type), a->type_name);
    const schema_field *model = a->source.model;
    if (model != NULL && model->type != field->type &&
        !(field_type_has_number(model->type) && field_type_has_number(field->type)))
        return agg_refuse(err, "Field [%s] is of type [%s] in one table and [%s] in another", field->name,
                          field_type_name(model->type), field_type_name(field->type));
    return STATUS_OK;
}

static status take_field(agg *a, const schema_field *field, agg_wants wants, error_info *err)
{
    agg_source *source = &a->source;
    const status rc = check_field(a, field, wants, err);
    if (source->model == NULL)
        source->model = field;
    if (source->type != FIELD_DOUBLE)
        source->type = common_type(field->type);
    return rc;
}

static status find_fields(agg *a, agg_wants wants, error_info *err)
{
    agg_source *source = &a->source;
    agg_work *work = a->work;
    source->fields = arena_array(&work->memory, const schema_field *, work->table_count);
    if (source->fields == NULL)
        return error_no_memory(err);
    status rc = STATUS_OK;
    for (size_t table = 0; table < work->table_count && rc == STATUS_OK; table++) {
        const schema_field *field = schema_find(work->tables[table].context.schema, slice_of_string(source->name));
        if (field != NULL && field->type != FIELD_OBJECT && field->number != FIELD_NUMBER_NONE) {
            source->fields[table] = field;
            rc = take_field(a, field, wants, err);
        }
    }
    return rc;
}

/* "value_type" only says what to take a field for that no table maps. */
static status stand_in(agg *a, json_object *value_type, agg_wants wants, error_info *err)
{
    static const char *const names[] = {"string",  "long",  "date",   "integer", "short",   "byte", "number",
                                        "numeric", "float", "double", "ip",      "boolean", NULL};
    static const field_type types[] = {FIELD_KEYWORD, FIELD_LONG,   FIELD_DATE, FIELD_LONG,
                                       FIELD_LONG,    FIELD_LONG,   FIELD_LONG, FIELD_LONG,
                                       FIELD_DOUBLE,  FIELD_DOUBLE, FIELD_IP,   FIELD_BOOLEAN};
    int choice = (int)wants; /* The first three are in the order of agg_wants. */
    const status rc = json_option_choice(&choice, value_type, "value_type", names, err);
    if (rc != STATUS_OK || a->source.model != NULL)
        return rc;
    schema_field *field = arena_new(&a->work->memory, schema_field);
    if (field == NULL)
        return error_no_memory(err);
    *field = (schema_field){.name = a->source.name, .number = FIELD_NUMBER_NONE, .type = types[choice]};
    return take_field(a, field, wants, err);
}

static status parse_format(agg *a, json_object *body, error_info *err)
{
    const char *pattern = NULL, *zone = NULL;
    agg_work *work = a->work;
    status rc = json_option_string(&pattern, json_member(body, "format"), "format", err);
    if (rc == STATUS_OK)
        rc = json_option_string(&zone, json_member(body, "time_zone"), "time_zone", err);
    if (rc == STATUS_OK)
        rc = agg_format_open(&a->source.format, &work->memory, a->source.model, pattern, zone,
                             work->table_count ? work->tables[0].context.now_ms : 0, err);
    return rc;
}

static status parse_missing(agg *a, json_object *missing, error_info *err)
{
    agg_source *source = &a->source;
    source->has_missing = true;
    status rc = agg_source_value(&source->missing, a, missing, "missing", err);
    if (rc == STATUS_DONE) {
        source->type = FIELD_DOUBLE;
        rc = agg_source_value(&source->missing, a, missing, "missing", err);
    }
    return rc;
}

status agg_source_parse(agg *a, json_object *body, const char *const *known, agg_wants wants, error_info *err)
{
    status rc = agg_check_options(a, body, known, err);
    if (rc == STATUS_OK)
        rc = json_option_string(&a->source.name, json_member(body, "field"), "field", err);
    if (rc != STATUS_OK)
        return rc;
    const char *name = a->source.name;
    if (name == NULL)
        return agg_refuse(err, "Required one of fields [field, script], but none were specified. ");
    if (strcmp(name, "_id") == 0 || strcmp(name, "_index") == 0 || strcmp(name, "_seq_no") == 0)
        return agg_refuse(err, "aggregations on [%s] are not supported", name);

    rc = find_fields(a, wants, err);
    if (rc == STATUS_OK)
        rc = stand_in(a, json_member(body, "value_type"), wants, err);
    if (rc == STATUS_OK)
        rc = parse_format(a, body, err);
    if (rc == STATUS_OK && json_member(body, "missing") != NULL)
        rc = parse_missing(a, json_member(body, "missing"), err);
    return rc;
}

status agg_source_value(field_value *out, const agg *a, json_object *json, const char *name, error_info *err)
{
    const agg_source *source = &a->source;
    scalar given;
    *out = (field_value){0};
    if (!scalar_of_json(&given, json))
        return agg_refuse(err, "[%s] takes strings, numbers and booleans, not [%.*s]", name,
                          SLICE_ARGS(json_text(json)));
    if (source->type == FIELD_KEYWORD)
        return arena_copy(&out->bytes, &a->work->memory, json_text(json)) ? STATUS_OK : error_no_memory(err);
    if (source->type == FIELD_IP)
        return value_parse(out, source->model, &given, &a->work->memory, err);
    /* Not by way of a double, which would lose the low digits of a large one. */
    if (source->type == FIELD_LONG && field_type_is_integer(source->model->type) &&
        text_parse_int(&out->number, json_text(json)))
        return STATUS_OK;

    double real = 0;
    const status rc = agg_format_read(&real, &source->format, json, name, err);
    out->number = source->type == FIELD_DOUBLE ? value_of_double(real) : agg_truncate(real);
    return rc == STATUS_OK && source->type == FIELD_LONG && (double)out->number != real ? STATUS_DONE : rc;
}

void agg_source_add_string(buffer *out, const agg *a, field_value value)
{
    value_add_json(out, a->source.model, value, NULL);
}

status agg_reader_open(agg_reader *out, const agg *a, error_info *err)
{
    static const column no_values;
    static const field_terms no_terms;
    const agg_source *source = &a->source;
    segment *documents = a->work->scope->documents.segment;
    const schema_field *field = source->fields[a->work->scope->table];
    *out = (agg_reader){.column = &no_values, .stored_type = field ? field->type : source->type};

    status rc = field ? segment_column(&out->column, documents, field->number, err) : STATUS_OK;
    if (rc == STATUS_OK && field_type_has_bytes(source->type)) {
        out->postings = &no_terms;
        rc = field ? segment_terms(&out->postings, documents, field->number, err) : STATUS_OK;
        out->terms = &out->postings->dictionary;
    }
    if (rc != STATUS_OK)
        return rc;
    out->widens = source->type == FIELD_DOUBLE && out->stored_type != FIELD_DOUBLE;
    out->fills = source->has_missing && out->column->present_count < segment_doc_count(documents);
    out->missing = out->terms ? out->terms->count : source->missing.number;
    return STATUS_OK;
}

bool agg_reader_find_places(agg_reader *reader, const agg *a, const column_range *range)
{
    if (reader->widens || reader->fills || (range != NULL && range->values != reader->column))
        return false;
    reader->order = value_order_wish(reader->column, &a->work->segment_memory);
    reader->places = range != NULL && reader->order != NULL
                         ? value_order_between(reader->order, range->low, range->high)
                         : (value_places){0, reader->column->present_count};
    return reader->order != NULL;
}

/* The general way, a document at a time; it can take repeated documents, and fill in `missing`. */
static size_t read_each(agg_chunk *chunk, const agg_reader *reader, const agg_batch *batch)
{
    column_position *at = &chunk->at;
    size_t count = 0;
    while (at->doc_index < batch->count && count < AGG_BATCH) {
        const uint32_t position = (uint32_t)at->doc_index;
        uint32_t first;
        const uint32_t held = column_locate(&first, reader->column, batch->docs[position]);
        if (held == 0 && reader->fills) {
            chunk->values[count] = reader->missing;
            chunk->position_room[count++] = position;
        }
        for (; at->values_taken < held && count < AGG_BATCH; at->values_taken++) {
            const int64_t stored = series_get(&reader->column->values, first + at->values_taken);
            chunk->values[count] = agg_reader_convert(reader, stored);
            chunk->position_room[count++] = position;
        }
        if (at->values_taken == held)
            *at = (column_position){.doc_index = at->doc_index + 1};
    }
    return count;
}

/* A dense column's values for documents that repeat, which column_gather could take for a run. */
static size_t read_repeated(agg_chunk *chunk, const agg_reader *reader, const agg_batch *batch)
{
    const size_t count = batch->count - chunk->at.doc_index;
    const series values = reader->column->values; /* A copy, which the stores below cannot alias. */
    for (size_t i = 0; i < count; i++)
        chunk->values[i] = series_get(&values, batch->docs[i]);
    chunk->at.doc_index += count;
    return count;
}

static size_t read_bulk(agg_chunk *chunk, const agg_reader *reader, const agg_batch *batch)
{
    if (reader->column->present_count == 0)
        return 0;
    if (reader->column->dense)
        chunk->positions = NULL;
    const size_t count = batch->repeats
                             ? read_repeated(chunk, reader, batch)
                             : column_gather(chunk->values, chunk->positions ? chunk->position_room : NULL, AGG_BATCH,
                                             &chunk->at, reader->column, batch->docs, batch->count);
    for (size_t i = 0; reader->widens && i < count; i++)
        chunk->values[i] = agg_reader_convert(reader, chunk->values[i]);
    return count;
}

void agg_read_first(agg_chunk *chunk, const agg_reader *reader, const agg_batch *batch)
{
    chunk->at = (column_position){0};
    agg_read_next(chunk, reader, batch);
}

void agg_read_next(agg_chunk *chunk, const agg_reader *reader, const agg_batch *batch)
{
    chunk->positions = chunk->position_room;
    const bool needs_each = reader->fills || (batch->repeats && !reader->column->dense);
    chunk->count = needs_each ? read_each(chunk, reader, batch) : read_bulk(chunk, reader, batch);
    chunk->owners = batch->owners;
    if (batch->owners != NULL && chunk->positions != NULL) {
        for (size_t i = 0; i < chunk->count; i++)
            chunk->owner_room[i] = batch->owners[chunk->positions[i]];
        chunk->owners = chunk->owner_room;
    }
}
