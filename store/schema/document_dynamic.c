/* Dynamic mapping: the field that a first value makes. */
#include "store/base/text.h"
#include "store/schema/document_private.h"
#include "store/schema/mapping.h"

#define SLASHED_DATES "yyyy/MM/dd HH:mm:ss||yyyy/MM/dd"
#define LONG_FIELD "{\"type\":\"long\"}"

static bool is_key_field(const key_design *design, slice path)
{
    for (size_t i = 0; i < design->part_count; i++) {
        if (slice_is(path, design->parts[i].field->name))
            return true;
    }
    return false;
}

static const char *define_string(walk *w, slice path, slice text)
{
    double number;
    if (schema_body_of(w->schema)->detects_dates && !text_parse_double(&number, text)) {
        int64_t ms;
        date_reading how = {0};
        if (date_parse(&ms, text, &how))
            return "{\"type\":\"date\"}";
        const status rc = date_format_parse(&how.format, w->scratch, SLICE_LITERAL(SLASHED_DATES), walk_error(w));
        if (rc != STATUS_OK)
            walk_fail(w, rc);
        else if (date_parse(&ms, text, &how))
            return "{\"type\":\"date\",\"format\":\"" SLASHED_DATES "||epoch_millis\"}";
    }
    if (is_key_field(&w->schema->key, path))
        return "{\"type\":\"keyword\"}";
    return "{\"type\":\"text\",\"fields\":{\"keyword\":{\"type\":\"keyword\",\"ignore_above\":256}}}";
}

static const char *define(walk *w, slice path, json_object *value)
{
    scalar single;
    if (!scalar_of_json(&single, value))
        return "{\"type\":\"object\"}";
    if (single.kind == SCALAR_STRING)
        return define_string(w, path, single.text);
    if (single.kind == SCALAR_BOOLEAN)
        return "{\"type\":\"boolean\"}";
    return single.kind == SCALAR_INTEGER ? LONG_FIELD : "{\"type\":\"double\"}";
}

/* The first value decides, except that a fraction among whole numbers makes them all doubles.
 * A NULL value stands for an object. */
static void record(walk *w, json_object *found, buffer *whole_path, json_object *value)
{
    const char *name = buffer_string(whole_path);
    const slice path = buffer_slice(whole_path);
    json_object *known = json_member(found, name);
    if (known != NULL && !(json_object_is_type(value, json_type_double) && slice_is(json_text(known), LONG_FIELD)))
        return;
    const uint32_t limit = schema_body_of(w->schema)->field_limit;
    json_object *definition = NULL;
    status rc = json_read(&definition, slice_of_string(define(w, path, value)), walk_error(w));
    if (rc == STATUS_OK && !mapping_set(found, name, definition))
        rc = error_no_memory(walk_error(w));
    /* Building the schema would find this too, but a table at its limit may be sent such rows by the million. */
    if (rc == STATUS_OK && w->schema->field_count + (uint32_t)json_object_object_length(found) > limit)
        rc = error_typed(walk_error(w), STATUS_INVALID, "illegal_argument_exception",
                         "Limit of total fields [%u] has been exceeded by field [%.*s]", limit, SLICE_ARGS(path));
    if (rc != STATUS_OK)
        walk_fail(w, rc);
}

static void infer_member(walk *w, json_object *found, buffer *path, slice name, json_object *value);

static void infer_value(walk *w, json_object *found, buffer *path, json_object *value)
{
    if (json_object_is_type(value, json_type_array)) {
        for (size_t i = 0, count = json_object_array_length(value); i < count; i++)
            infer_value(w, found, path, json_object_array_get_idx(value, i));
    } else if (value != NULL && w->outcome == STATUS_OK) {
        record(w, found, path, value);
    }
    if (json_object_is_type(value, json_type_object)) {
        json_object_iter member;
        json_object_object_foreachC (value, member) {
            infer_member(w, found, path, slice_of_string(member.key), member.val);
        }
    }
}

static void infer_member(walk *w, json_object *found, buffer *path, slice name, json_object *value)
{
    const size_t parent_size = path->size;
    if (parent_size > 0)
        buffer_add_u8(path, '.');
    const size_t name_at = path->size;
    buffer_add(path, name);
    const status rc =
        path->failed ? error_no_memory(walk_error(w)) : mapping_check_name(buffer_slice(path), true, walk_error(w));
    if (rc != STATUS_OK)
        walk_fail(w, rc);
    if (w->outcome == STATUS_OK)
        infer_value(w, found, path, value);
    /* "a.b": null maps no b, but it does make a an object, or a later number there would not fit this row. */
    const uint8_t *dot = w->outcome == STATUS_OK ? memrchr(name.data, '.', name.size) : NULL;
    if (dot != NULL) {
        path->size = name_at + (size_t)(dot - name.data);
        record(w, found, path, NULL);
    }
    path->size = parent_size;
}

void dynamic_infer(walk *w, json_object *found, const schema_field *object, slice name, json_object *value)
{
    buffer path = {0};
    buffer_add_string(&path, object->name);
    infer_member(w, found, &path, name, value);
    buffer_free(&path);
}
