/* Turns what a client sends into a checked row. */
#include "store/base/text.h"
#include "store/schema/document_private.h"
#include "store/schema/mapping.h"

/* One pass over a row under one schema. */
typedef struct checker {
    walk walk; /* First, so that the walk's callbacks find the rest. */
    field_value key_values[KEY_PARTS_MAX];
    uint32_t key_parts_seen; /* A bit each. */
    json_object *new_fields; /* Definitions by path, or NULL. */
} checker;

/* What is checked: a JSON object, whose cells are then built, or else cells that are ready. */
typedef struct row_input {
    json_object *source;
    slice cells;
    const slice *id;  /* Must name the same key as the fields do. */
    const slice *key; /* Stored; stands in for the key fields that are left out. */
} row_input;

void document_free(document *doc)
{
    buffer_free(&doc->key);
    buffer_free(&doc->cells);
    schema_release(doc->grown);
    doc->grown = NULL;
    arena_free(&doc->scratch);
}

static void document_reset(document *doc)
{
    buffer_clear(&doc->key);
    buffer_clear(&doc->cells);
    schema_release(doc->grown);
    doc->grown = NULL;
    arena_reset(&doc->scratch);
}

static void note_key_value(checker *c, const schema_field *field, const field_value *value)
{
    const int part = key_part_of(&c->walk.schema->key, field);
    if (part < 0)
        return;
    if (value == NULL || (c->key_parts_seen & 1U << part)) {
        walk_fail(&c->walk, error_set(walk_error(&c->walk), STATUS_INVALID,
                                      "key field [%s] must have exactly one value", field->name));
        return;
    }
    c->key_parts_seen |= 1U << part;
    c->key_values[part] = *value;
    if (!arena_copy(&c->key_values[part].bytes, c->walk.scratch, value->bytes))
        walk_fail(&c->walk, error_no_memory(walk_error(&c->walk)));
}

static bool check_value(field_value *out, walk *w, const schema_field *field, const scalar *value)
{
    const status rc = value != NULL ? value_parse(out, field, value, w->scratch, walk_error(w)) : STATUS_DONE;
    if (rc != STATUS_OK && rc != STATUS_DONE)
        walk_fail(w, rc);
    return rc == STATUS_OK;
}

static void check_leaf(walk *w, const schema_field *field, const scalar *value)
{
    field_value parsed;
    note_key_value((checker *)w, field, check_value(&parsed, w, field, value) ? &parsed : NULL);
    for (const schema_field *multi = field->children; multi != NULL; multi = multi->sibling) {
        if (multi->type != FIELD_KEYWORD && multi->type != FIELD_TEXT) /* Those take anything. */
            check_value(&parsed, w, multi, value);
    }
}

static void check_unmapped(walk *w, const schema_field *object, slice name, json_object *value)
{
    checker *c = (checker *)w;
    if (object->dynamic == DYNAMIC_STRICT) {
        walk_fail(w, error_typed(walk_error(w), STATUS_INVALID, "strict_dynamic_mapping_exception",
                                 "mapping set to strict, dynamic introduction of [%.*s] within [%s] is not allowed",
                                 SLICE_ARGS(name), object->name[0] != 0 ? object->name : "_doc"));
        return;
    }
    if (value == NULL && memchr(name.data, '.', name.size) == NULL)
        return;
    if (c->new_fields == NULL)
        c->new_fields = json_object_new_object();
    if (c->new_fields == NULL)
        walk_fail(w, error_no_memory(walk_error(w)));
    else
        dynamic_infer(w, c->new_fields, object, name, value);
}

/* The column of a top-level member that is no field's. */
static slice unmapped_column(walk *w, slice name)
{
    const slice family = SLICE_LITERAL(SCHEMA_DEFAULT_FAMILY "\0");
    uint8_t *bytes = arena_alloc(w->scratch, family.size + name.size);
    if (bytes == NULL) {
        walk_fail(w, error_no_memory(walk_error(w)));
        return SLICE_EMPTY;
    }
    slice_copy_to(slice_copy_to(bytes, family), name);
    const slice column = slice_of(bytes, family.size + name.size);
    const schema_field *owner = schema_find_column(w->schema, column);
    status rc = mapping_check_name(name, true, walk_error(w));
    if (rc == STATUS_OK && owner != NULL)
        rc = error_set(walk_error(w), STATUS_INVALID, "field [%.*s] would be kept in the column of field [%s]",
                       SLICE_ARGS(name), owner->name);
    if (rc != STATUS_OK)
        walk_fail(w, rc);
    return column;
}

static void check_source(checker *c, buffer *cells, json_object *source)
{
    walk *w = &c->walk;
    buffer_clear(cells);
    json_object_iter member;
    json_object_object_foreachC (source, member) {
        const slice name = slice_of_string(member.key);
        const schema_field *field = schema_find_exact(w->schema, name);
        if (field != NULL && field->parent == NULL) {
            cells_add_json(cells, field->column, member.val);
            walk_json(w, field, member.val);
        } else {
            cells_add_json(cells, unmapped_column(w, name), member.val);
            walk_member(w, w->schema->root, name, member.val);
        }
    }
    const status rc = w->outcome == STATUS_OK ? cells_sort(cells, 0, w->err) : STATUS_OK;
    if (rc != STATUS_OK)
        walk_fail(w, rc);
}

/* What is wrong with a cell that a caller built, or NULL. */
static const char *cell_fault(cell *c, const schema_field *field, buffer *scratch)
{
    double number;
    if (c->type > CELL_JSON || (c->type == CELL_NUMBER && !text_parse_double(&number, c->value)))
        return "is not a valid cell";
    if (c->type == CELL_STRING && !text_is_utf8(c->value))
        return "is not UTF-8";
    if (c->type == CELL_BYTES && field != NULL && field->has_own_column && !cell_decode(c, scratch, field))
        return "does not fit its field's type and encoding";
    if (c->type > CELL_BYTES && field == NULL &&
        (!slice_is(column_family(c->column), SCHEMA_DEFAULT_FAMILY) || !text_is_utf8(c->column)))
        return "is not mapped, so its value must be text or bytes";
    return NULL;
}

static void check_cells(checker *c, slice cells)
{
    walk *w = &c->walk;
    buffer scratch = {0};
    slice previous = SLICE_EMPTY;
    cell next;
    for (slice rest = cells; rest.size > 0 && w->outcome == STATUS_OK; previous = next.column) {
        if (!cells_next(&next, &rest) || slice_compare(previous, next.column) >= 0) {
            walk_fail(w, error_set(w->err, STATUS_INVALID, "the cells are malformed or out of order"));
            break;
        }
        const schema_field *field = schema_find_column(w->schema, next.column);
        const char *fault = cell_fault(&next, field, &scratch);
        slice name;
        if (fault != NULL) {
            buffer_clear(&scratch);
            column_format(&scratch, next.column);
            walk_fail(w, error_set(w->err, STATUS_INVALID, "column [%.200s] %s", buffer_string(&scratch), fault));
        } else if (cell_member_name(&name, w->schema, field, &next, cells)) {
            if (field == NULL)
                unmapped_column(w, name);
            walk_cell(w, field, name, &next);
        }
    }
    if (scratch.failed)
        walk_fail(w, error_no_memory(walk_error(w)));
    buffer_free(&scratch);
}

/* Takes the reference to `fields`. */
static status grow_schema(document *doc, const schema *s, json_object *fields, error_info *err)
{
    json_object *mappings = json_object_new_object();
    if (mappings == NULL) {
        json_object_put(fields);
        return error_no_memory(err);
    }
    const status rc = mapping_set(mappings, "properties", fields) ? schema_merge(&doc->grown, s, mappings, err)
                                                                  : error_no_memory(err);
    json_object_put(mappings);
    return rc;
}

static status refuse_disagreement(const key_design *design, size_t part, error_info *err)
{
    return error_set(err, STATUS_INVALID, "key field [%s] disagrees with the row's key, and cannot be changed",
                     design->parts[part].field->name);
}

static status adopt_key(document *doc, const checker *c, slice key, error_info *err)
{
    const key_design *design = &c->walk.schema->key;
    field_value values[KEY_PARTS_MAX];
    status rc = key_check(design, key, err);
    if (rc == STATUS_OK)
        rc = key_decode(values, design, key, &doc->scratch, err);
    for (size_t i = 0; i < design->part_count && rc == STATUS_OK; i++) {
        const key_part *part = &design->parts[i];
        if ((c->key_parts_seen & 1U << i) &&
            (!slice_equal(values[i].bytes, c->key_values[i].bytes) ||
             key_part_number(part, values[i].number) != key_part_number(part, c->key_values[i].number)))
            rc = refuse_disagreement(design, i, err);
    }
    buffer_add(&doc->key, key);
    return rc;
}

static status check_id(const document *doc, const key_design *design, slice id, error_info *err)
{
    buffer due = {0};
    key_add_id(&due, design, buffer_slice(&doc->key));
    status rc = buffer_status(&due, err);
    if (rc == STATUS_OK && !slice_equal(buffer_slice(&due), id))
        rc = error_set(err, STATUS_INVALID, "_id [%.*s] disagrees with the key fields, which make it [%.*s]",
                       SLICE_ARGS(id), SLICE_ARGS(buffer_slice(&due)));
    buffer_free(&due);
    return rc;
}

static status build_key(document *doc, const checker *c, const row_input *in, error_info *err)
{
    const key_design *design = &c->walk.schema->key;
    if (in->key != NULL)
        return adopt_key(doc, c, *in->key, err);
    if (design->part_count == 0)
        return in->id != NULL ? key_from_id(&doc->key, design, *in->id, err) : STATUS_OK;
    for (size_t i = 0; i < design->part_count; i++) {
        if (!(c->key_parts_seen & 1U << i))
            return error_set(err, STATUS_INVALID, "key field [%s] is missing", design->parts[i].field->name);
    }
    const status rc = key_encode(&doc->key, design, c->key_values, err);
    return rc == STATUS_OK && in->id != NULL ? check_id(doc, design, *in->id, err) : rc;
}

status document_check_size(const document *doc, error_info *err)
{
    if (doc->key.failed || doc->cells.failed)
        return error_no_memory(err);
    if (doc->cells.size > ROW_BYTES_MAX)
        return error_set(err, STATUS_TOO_LARGE, "the row has %zu bytes; the limit is %d", doc->cells.size,
                         ROW_BYTES_MAX);
    return STATUS_OK;
}

/* A row with new fields is gone over twice, so that the second pass checks it against them. */
static status check_row(document *doc, const schema *s, const row_input *in, error_info *err)
{
    checker c;
    c.walk.schema = s;
    c.walk.scratch = &doc->scratch;
    c.walk.leaf = check_leaf;
    c.walk.unmapped = check_unmapped;
    c.walk.outcome = STATUS_OK;
    c.walk.err = err;
    c.key_parts_seen = 0;
    c.new_fields = NULL;
    if (in->source != NULL)
        check_source(&c, &doc->cells, in->source);
    else
        check_cells(&c, in->cells);

    status rc = c.walk.outcome;
    if (rc == STATUS_OK && doc->grown == NULL && c.new_fields != NULL && json_object_object_length(c.new_fields) > 0) {
        rc = grow_schema(doc, s, c.new_fields, err);
        return rc == STATUS_OK ? check_row(doc, doc->grown, in, err) : rc;
    }
    json_object_put(c.new_fields);
    if (rc == STATUS_OK)
        rc = build_key(doc, &c, in, err);
    return rc == STATUS_OK ? document_check_size(doc, err) : rc;
}

status document_require_object(json_object *value, const char *what, error_info *err)
{
    if (!json_object_is_type(value, json_type_object))
        return error_typed(err, STATUS_INVALID, MAPPING_ERROR, "%s must be a JSON object", what);
    return STATUS_OK;
}

status document_from_json(document *doc, const schema *s, json_object *source, const slice *id, error_info *err)
{
    document_reset(doc);
    const status rc = document_require_object(source, "a document", err);
    return rc == STATUS_OK ? check_row(doc, s, &(row_input){.source = source, .id = id}, err) : rc;
}

status document_from_source(document *doc, const schema *s, json_object *source, slice key, error_info *err)
{
    document_reset(doc);
    return check_row(doc, s, &(row_input){.source = source, .key = &key}, err);
}

status document_from_cells(document *doc, const schema *s, slice cells, const slice *key, error_info *err)
{
    document_reset(doc);
    buffer_add(&doc->cells, cells);
    return check_row(doc, s, &(row_input){.cells = cells, .key = key}, err);
}

static status add_row_api_cell(buffer *cells, buffer *scratch, const schema *s, slice name, json_object *value,
                               error_info *err)
{
    buffer_set(scratch, SLICE_EMPTY);
    status rc = column_parse(scratch, name, err);
    if (rc != STATUS_OK || scratch->failed)
        return rc != STATUS_OK ? rc : error_no_memory(err);
    const size_t column_size = scratch->size;
    if (column_family(buffer_slice(scratch)).size == column_size)
        return error_set(err, STATUS_INVALID, "a column is written as family:qualifier");
    if (!json_object_is_type(value, json_type_string) || schema_find_column(s, buffer_slice(scratch)) != NULL) {
        cells_add_json(cells, buffer_slice(scratch), value);
        return STATUS_OK;
    }
    rc = text_unescape(scratch, json_text(value), err);
    const slice both = buffer_slice(scratch);
    cells_add(cells, &(cell){slice_take(both, column_size), CELL_BYTES, slice_drop(both, column_size)});
    return rc == STATUS_OK ? buffer_status(scratch, err) : rc;
}

status document_from_row_api(document *doc, const schema *s, slice key, json_object *cells, error_info *err)
{
    document_reset(doc);
    status rc = document_require_object(cells, "[cells]", err);
    if (rc != STATUS_OK)
        return rc;
    buffer scratch = {0};
    json_object_iter member;
    json_object_object_foreachC (cells, member) {
        if (rc == STATUS_OK &&
            add_row_api_cell(&doc->cells, &scratch, s, slice_of_string(member.key), member.val, err) != STATUS_OK)
            rc = error_prefix(err, "column [%.200s]", member.key);
    }
    buffer_free(&scratch);
    if (rc == STATUS_OK)
        rc = doc->cells.failed ? error_no_memory(err) : cells_sort(&doc->cells, 0, err);
    return rc == STATUS_OK ? check_row(doc, s, &(row_input){.cells = buffer_slice(&doc->cells), .key = &key}, err) : rc;
}
