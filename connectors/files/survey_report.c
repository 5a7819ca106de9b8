/* connectors/files/survey_report.c: the survey's results: as a mapping, and for people to check. */
#include "connectors/files/survey.h"
#include "connectors/files/survey_fields.h"
#include "store/base/text.h"
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

static void put_mapping(buffer *out, const survey *s, const survey_field *field)
{
    json_add_key_slice(out, field->name);
    buffer_add_u8(out, '{');
    json_put_string(out, "type", field_type_name(field->type));
    if (field->type == FIELD_OBJECT)
        json_put_bool(out, "enabled", false);
    if (field->type == FIELD_TEXT)
        json_put_raw(out, "fields", "{\"keyword\":{\"type\":\"keyword\",\"ignore_above\":256}}");
    const bool by_format = s->dates.format != NULL && (field->seen.by_format || field->has_type);
    const uint64_t patterns = field->seen.patterns[field->day_first ? DAY_FIRST : MONTH_FIRST];
    if (field->type == FIELD_DATE && field->in_json && (patterns != 0 || by_format)) {
        buffer format = {0};
        buffer_printf(&format, "strict_date_optional_time%s%s", by_format ? "||" : "",
                      by_format ? s->hints->date_format : "");
        file_dates_add_patterns(&format, patterns);
        buffer_add_string(&format, by_format && s->dates.format_is_epoch ? "" : "||epoch_millis");
        json_put_slice(out, "format", buffer_slice(&format));
        out->failed |= format.failed;
        buffer_free(&format);
    }
    buffer_add_u8(out, '}');
}

size_t survey_add_mappings(buffer *out, const survey *s)
{
    size_t count = 0;
    buffer_add_string(out, "{\"properties\":{");
    for (size_t i = 0; i < s->names.count; i++) {
        if (s->fields[i]->is_new) {
            put_mapping(out, s, s->fields[i]);
            count++;
        }
    }
    buffer_add_string(out, "}}");
    return count;
}

/* Whether a few values made text of a field whose first ones are mostly numbers, dates or booleans. */
static bool is_spoiled(const survey_field *field)
{
    return !field->has_type && example_is_set(&field->misfit) && field->sampled_typed * 2 >= field->sampled;
}

/* Adds a remark, after a semicolon if there is one already. */
PRINTF_LIKE(2, 3) static void remark(survey_finding *out, const char *format, ...)
{
    size_t used = strlen(out->reading);
    if (used > 0 && used + strlen("; ") < sizeof out->reading)
        used = (size_t)(stpcpy(out->reading + used, "; ") - out->reading);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(out->reading + used, sizeof out->reading - used, format, arguments);
    va_end(arguments);
}

static void describe_dates(survey_finding *out, const survey_field *field)
{
    const rivalry *orders = &field->seen.orders;
    if (orders->differ || orders->only[DAY_FIRST] || orders->only[MONTH_FIRST])
        remark(out, "%s first", field->day_first ? "day" : "month");
    if (field->seen.has_short_years)
        remark(out, "years 1969 to 2068");
}

static void describe_numbers(survey_finding *out, const survey_field *field)
{
    const evidence *seen = &field->seen;
    if (field->decimal_mark == ',' && seen->has_fraction[MARK_COMMA] && !field->in_json)
        remark(out, "decimal comma");
    if (seen->marks.differ && strchr(field->number_doubt.text, field->decimal_mark) == NULL)
        remark(out, "thousands in %s", field->number_doubt.text);
    if (field->drops_unit && seen->dress.unit[0] != 0)
        remark(out, "in %s", seen->dress.unit);
    if (seen->dress.has_late_minus)
        remark(out, "%s is negative", field->late_minus.text);
}

static void describe(survey_finding *out, const survey_field *field)
{
    if (field->type == FIELD_OBJECT)
        remark(out, "stored, but not searchable: it mixes objects and values");
    else if (field->type == FIELD_DATE)
        describe_dates(out, field);
    else if (field_type_has_number(field->type))
        describe_numbers(out, field);
    else if (is_spoiled(field))
        remark(out, "for [%s] on line %" PRIu64, field->misfit.text, field->misfit.place.line);
    else if (field->type == FIELD_TEXT && !field->has_type && field->in_json && !field->seen.not_quoted_number)
        remark(out, "numbers in quotes; --type compares them as numbers");
}

bool survey_next_finding(survey_finding *out, const survey *s, size_t *position)
{
    while (*position < s->names.count) {
        const survey_field *field = s->fields[(*position)++];
        if (field->is_new || (field->mapped != NULL && field->type != FIELD_OBJECT)) {
            *out = (survey_finding){survey_field_name(field), field->type, ""};
            describe(out, field);
            return true;
        }
    }
    return false;
}

/* Such as 01234 and +4930123, which are text by right. */
static bool is_code(const char *text)
{
    text += text[0] == '+';
    return text_count_digits(slice_of_string(text)) == strlen(text);
}

static void note_text(buffer *notes, const survey_field *field)
{
    const char *name = survey_field_name(field), *misfit = field->misfit.text;
    const evidence *seen = &field->seen;
    if (is_spoiled(field) && !is_code(misfit)) {
        const char *type = field_type_name(field->sampled_type);
        const bool is_placeholder = !field->in_json && strpbrk(misfit, "123456789") == NULL; /* Such as n/a. */
        if (!is_placeholder)
            notes_add(notes, field->misfit.place, "[%s] makes [%s] text; --type '%s=%s' reports such rows instead",
                      misfit, name, name, type);
        else
            notes_add(notes, field->misfit.place,
                      "[%s] makes [%s] text; --null '%s' takes it as empty, or --type '%s=%s' reports such rows",
                      misfit, name, misfit, name, type);
    } else if (!evidence_may_be_typed(seen) || field->type != FIELD_TEXT) {
        return;
    } else if (seen->dress.is_currency && seen->dress.has_no_unit) {
        notes_add(notes, field->first.place, "[%s] is text, as only some of it is in %s; --type '%s=double' drops that",
                  name, seen->dress.unit, name);
    } else if (seen->dress.unit[0] != 0 && !seen->dress.is_currency && !seen->dress.has_no_unit) {
        notes_add(notes, field->first.place, "[%s] makes [%s] text; --type '%s=double' reads numbers in %s",
                  field->first.text, name, name, seen->dress.unit);
    } else if (seen->dress.has_late_minus) {
        notes_add(notes, field->late_minus.place, "[%s] makes [%s] text; --type '%s=double' reads it as negative",
                  field->late_minus.text, name, name);
    } else if (field->decimal_mark != 0) {
        notes_add(notes, field->first.place, "[%s] is text, for its other decimal mark; --type '%s=double' reads it",
                  name, name);
    } else if (seen->orders.differ) {
        notes_add(notes, field->date_doubt.place, "[%s] makes [%s] text; --date-format says if the day is first",
                  field->date_doubt.text, name);
    }
}

/* What the stored numbers no longer show. */
static void note_undressing(buffer *notes, const survey_field *field)
{
    const char *name = survey_field_name(field);
    const number_dress *dress = &field->seen.dress;
    const char *otherwise = field->mapped != NULL ? "--replace with " : "";
    if (field->drops_unit && dress->unit[0] != 0)
        notes_add(notes, field->first.place, "[%s] is stored without its %s; %s--type '%s=keyword' keeps it", name,
                  dress->unit, otherwise, name);
    if (dress->has_late_minus)
        notes_add(notes, field->late_minus.place, "[%s] is read as negative; %s--type '%s=keyword' keeps it as text",
                  field->late_minus.text, otherwise, name);
}

void survey_add_notes(buffer *notes, const survey *s)
{
    for (size_t i = 0; i < s->names.count; i++) {
        const survey_field *field = s->fields[i];
        if (field->decimal_mark != 0 && field_type_has_number(field->type) && !field->type_is_hinted)
            note_undressing(notes, field);
        if (!field->is_new || field->has_type || field->type == FIELD_DATE || field->type == FIELD_OBJECT)
            continue;
        if (!field_type_has_number(field->type))
            note_text(notes, field);
        else if (field->may_be_dates && field->guessed_format != NULL)
            notes_add(notes, field->guessed.place, "[%s] is read as numbers, such as %s; --date-format %s reads dates",
                      survey_field_name(field), field->guessed.text, field->guessed_format);
    }
}
