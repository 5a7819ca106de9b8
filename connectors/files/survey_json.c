/* connectors/files/survey_json.c: walks JSON rows, to see their values and to give their dates a zone. */
#include "connectors/files/survey.h"
#include "connectors/files/survey_fields.h"
#include "store/base/json_flat.h"
#include "store/base/text.h"

/* Called for each scalar of a document, with its field. It may replace the value by returning another. */
typedef json_object *scalar_visit(survey *s, survey_field *field, json_object *value);

static status walk_object(survey *s, json_object *object, scalar_visit *visit, error_info *err);

static status walk_value(json_object **value, survey *s, survey_field *field, scalar_visit *visit, error_info *err)
{
    status rc = STATUS_OK;
    if (json_object_is_type(*value, json_type_object)) {
        field->is_object = true;
        const bool is_closed =
            field->mapped != NULL && (!field->mapped->enabled || field->mapped->dynamic == DYNAMIC_FALSE);
        buffer_add_u8(&s->path, '.');
        rc = is_closed && field->mapped->children == NULL ? STATUS_OK : walk_object(s, *value, visit, err);
        s->path.size = field->name.size;
    } else if (json_object_is_type(*value, json_type_array)) {
        for (size_t i = 0; rc == STATUS_OK && i < json_object_array_length(*value); i++) {
            json_object *old = json_object_array_get_idx(*value, i), *item = old;
            rc = walk_value(&item, s, field, visit, err);
            if (item != old)
                json_object_array_put_idx(*value, i, item);
        }
    } else if (*value != NULL) {
        *value = visit(s, field, *value);
    }
    return rc;
}

/* The table refuses any other name, row by row, so it must not spoil the mapping for the rest. */
static bool can_be_mapped(slice path)
{
    size_t depth = 0;
    for (bool more = true; more; depth++) {
        slice part;
        more = slice_cut(&part, &path, '.');
        if (text_trim(part).size == 0)
            return false;
    }
    return depth <= SCHEMA_DEPTH_MAX;
}

static status walk_object(survey *s, json_object *object, scalar_visit *visit, error_info *err)
{
    const size_t start = s->path.size;
    status rc = STATUS_OK;
    json_object_object_foreach (object, name, old) {
        s->path.size = start;
        buffer_add_string(&s->path, name);
        if ((rc = buffer_status(&s->path, err)) != STATUS_OK)
            break;
        const uint32_t known = intern_find(&s->names, buffer_slice(&s->path));
        survey_field *field = known != INTERN_NONE ? s->fields[known] : NULL;
        if (field == NULL && !can_be_mapped(buffer_slice(&s->path)))
            continue;
        json_object *value = old;
        if (field != NULL || (rc = survey_find_field(&field, s, buffer_slice(&s->path), err)) == STATUS_OK)
            rc = walk_value(&value, s, field, visit, err);
        if (value != old)
            json_object_object_add(object, name, value);
        if (rc != STATUS_OK)
            break;
    }
    return rc;
}

static void see_value(survey *s, survey_field *field, const scalar *value)
{
    field->in_json = true;
    if (field->mapped != NULL && !field_type_is_integer(field->type))
        return;
    evidence_see_json(&field->seen, &s->dates, value);
    survey_record_value(s, field, value, false);
}

static json_object *see_scalar(survey *s, survey_field *field, json_object *value)
{
    scalar single;
    if (scalar_of_json(&single, value))
        see_value(s, field, &single);
    return value;
}

bool survey_see_flat(survey *s, slice text, bool exported)
{
    static const scalar_kind kinds[] = {[json_type_boolean] = SCALAR_BOOLEAN,
                                        [json_type_double] = SCALAR_NUMBER,
                                        [json_type_int] = SCALAR_INTEGER,
                                        [json_type_string] = SCALAR_STRING};
    json_flat_member members[JSON_FLAT_MEMBERS_MAX];
    survey_field *fields[JSON_FLAT_MEMBERS_MAX];
    const size_t count = json_read_flat(members, text);
    s->has_exported_rows |= exported;
    s->flat_rows++;
    for (size_t i = 0; i < count; i++) {
        const uint32_t known = intern_find(&s->names, members[i].name);
        if (known == INTERN_NONE || s->fields[known]->last_flat_row == s->flat_rows || slice_is(members[i].name, "_id"))
            return false;
        fields[i] = s->fields[known];
        fields[i]->last_flat_row = s->flat_rows;
    }
    for (size_t i = 0; i < count; i++)
        if (members[i].type != json_type_null)
            see_value(s, fields[i], &(scalar){kinds[members[i].type], members[i].text, members[i].integer});
    return count != 0;
}

status survey_see_document(survey *s, json_object *document, bool exported, error_info *err)
{
    s->has_exported_rows |= exported;
    buffer_clear(&s->path);
    return walk_object(s, document, see_scalar, err);
}

static json_object *add_zone(survey *s, survey_field *field, json_object *value)
{
    spelled_date date;
    buffer_clear(&s->scratch);
    if (field->type != FIELD_DATE || !json_object_is_type(value, json_type_string) ||
        (spelling_read_date(&date, json_text(value), field->day_first) && date.has_zone) ||
        !file_dates_add(&s->scratch, &s->dates, json_text(value), field->day_first))
        return value;
    json_object *zoned = json_object_new_string(buffer_string(&s->scratch));
    s->scratch.failed |= zoned == NULL;
    s->path.failed |= s->scratch.failed;
    return zoned;
}

status survey_apply_time_zone(survey *s, json_object *document, error_info *err)
{
    buffer_clear(&s->path);
    const status rc = walk_object(s, document, add_zone, err);
    return rc == STATUS_OK ? buffer_status(&s->path, err) : rc;
}
