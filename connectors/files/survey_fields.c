#include "connectors/files/survey_fields.h"
#include "store/base/names.h"

enum { VALUES_SAMPLED = 100 };

static void apply_hint(survey_field *field, const field_hint *hint)
{
    if (hint->type == FIELD_OBJECT) {
        field->is_key = true;
    } else {
        field->has_type = field->type_is_hinted = true;
        field->type = field->mapped ? field->mapped->type : hint->type;
    }
}

static void apply_hints(survey_field *field, const file_hints *hints)
{
    field->mapped = hints->table ? schema_find(hints->table, field->name) : NULL;
    for (size_t i = 0; i < hints->field_count; i++)
        if (hint_names(&hints->fields[i], survey_field_name(field)))
            apply_hint(field, &hints->fields[i]);
    if (field->mapped != NULL || slice_is(field->name, "_id")) {
        field->has_type = true;
        field->type = field->mapped ? field->mapped->type : FIELD_KEYWORD;
    }
}

status survey_find_field(survey_field **out, survey *s, slice name, error_info *err)
{
    uint32_t number = intern_find(&s->names, name);
    if (number != INTERN_NONE) {
        *out = s->fields[number];
        return STATUS_OK;
    }
    if (s->names.count >= SCHEMA_FIELDS_MAX)
        return error_set(err, STATUS_TOO_LARGE,
                         "the files have more than %d fields, such as [%.*s]; create the table first, with "
                         "\"enabled\": false on the object whose names vary",
                         SCHEMA_FIELDS_MAX, SLICE_ARGS(name));
    survey_field *field = *out = arena_new(&s->memory, survey_field);
    if (field == NULL)
        return error_no_memory(err);
    const uint8_t *dot = memrchr(name.data, '.', name.size);
    if (dot != NULL) {
        const status rc = survey_find_field(&field->parent, s, slice_take(name, (size_t)(dot - name.data)), err);
        if (rc != STATUS_OK)
            return rc;
        field->parent->is_object = true;
    }
    if (!arena_reserve(&s->memory, s->fields, s->capacity, s->names.count + 1) ||
        (number = intern_add(&s->names, name)) == INTERN_NONE)
        return error_no_memory(err);
    s->fields[number] = field;
    field->name = s->names.strings[number];
    apply_hints(field, s->hints);
    return STATUS_OK;
}

survey_field *survey_field_of_hint(const survey *s, const field_hint *hint)
{
    for (size_t i = 0; i < s->names.count; i++)
        if (hint_names(hint, survey_field_name(s->fields[i])))
            return s->fields[i];
    for (size_t i = 0; i < s->names.count && (hint->type != FIELD_OBJECT || s->hints->key_is_open); i++)
        if (names_agree(slice_of_string(hint->name), s->fields[i]->name))
            return s->fields[i];
    return NULL;
}

static status refuse_unused_hint(const survey *s, const field_hint *hint, error_info *err)
{
    suggestion near = {.typed = hint->name};
    for (size_t i = 0; i < s->names.count; i++)
        suggestion_offer(&near, survey_field_name(s->fields[i]));
    return error_set(err, STATUS_INVALID, "%s names [%s], but no row has that field; the %s is [%s]",
                     hint->type == FIELD_OBJECT ? "the key" : "--type", hint->name, near.best ? "nearest" : "first",
                     near.best ? near.best : survey_field_name(s->fields[0]));
}

status survey_settle_hints(survey *s, error_info *err)
{
    for (size_t i = 0; i < s->hints->field_count && s->names.count > 0; i++) {
        const field_hint *hint = &s->hints->fields[i];
        survey_field *field = survey_field_of_hint(s, hint);
        if (field == NULL)
            return refuse_unused_hint(s, hint, err);
        if (!hint_names(hint, survey_field_name(field)))
            apply_hint(field, hint);
        if (hint->type != FIELD_OBJECT && field->mapped != NULL && field->mapped->type != hint->type &&
            strchr(hint->name, '*') == NULL)
            return error_set(err, STATUS_INVALID,
                             "the table has [%s] as %s; --replace builds it anew with another type", hint->name,
                             field_type_name(field->mapped->type));
    }
    return STATUS_OK;
}

void survey_keep_example(const survey *s, example *first, slice text)
{
    if (example_is_set(first))
        return;
    first->place = s->place;
    slice_copy_to((uint8_t *)first->text,
                  slice_take(text, text.size < NUMBER_BYTES_MAX ? text.size : NUMBER_BYTES_MAX));
}

static void sample(const survey *s, survey_field *field, const scalar *value, bool is_cell)
{
    evidence alone = {0};
    if (is_cell)
        evidence_see_cell(&alone, &s->dates, value->text, false);
    else
        evidence_see_json(&alone, &s->dates, value);
    const field_type type = evidence_type(&alone, &s->dates);
    field->sampled++;
    field->sampled_typed += type != FIELD_TEXT;
    field->sampled_type = type != FIELD_TEXT ? type : field->sampled_type;
}

void survey_record_value(const survey *s, survey_field *field, const scalar *value, bool is_cell)
{
    const evidence *seen = &field->seen;
    const struct {
        example *first;
        bool was_met;
    } kinds[] = {
        {&field->first, true},
        {&field->number_doubt, seen->marks.differ},
        {&field->date_doubt, seen->orders.differ},
        {&field->fraction, seen->has_rest[MARK_POINT] || seen->has_rest[MARK_COMMA]},
        {&field->late_minus, seen->dress.has_late_minus},
        {&field->misfit, !evidence_may_be_typed(seen)},
    };
    char room[SCALAR_SPELLING_BYTES];
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (kinds[i].was_met && !example_is_set(kinds[i].first))
            survey_keep_example(s, kinds[i].first, scalar_text(value, room));
    if (field->sampled < VALUES_SAMPLED)
        sample(s, field, value, is_cell);
}
