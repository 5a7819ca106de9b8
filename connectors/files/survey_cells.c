/* connectors/files/survey_cells.c: CSV cells, which are only text: as evidence, and then as typed JSON. */
#include "connectors/files/survey.h"
#include "connectors/files/survey_fields.h"
#include "store/base/text.h"
#include <fnmatch.h>

static bool is_named_like_dates(const char *name)
{
    static const char *const patterns[] = {"*date*", "*time*", "*datum*", "*day",   "*[ _]at", "*[ _]on",
                                           "ts",     "when",   "*fecha*", "*日期*", "*日付*",  "*时间*"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

status survey_column(survey_field **out, survey *s, slice name, uint8_t delimiter, error_info *err)
{
    const status rc = survey_find_field(out, s, name, err);
    if (rc != STATUS_OK)
        return rc;
    survey_field *field = *out;
    if (field->delimiter == 0)
        field->may_be_dates =
            field->has_type ? field->type == FIELD_DATE : is_named_like_dates(survey_field_name(field));
    field->delimiter = delimiter;
    return STATUS_OK;
}

static bool is_null(const survey *s, slice text)
{
    for (size_t i = 0; i < s->hints->null_count; i++)
        if (slice_equal(s->hints->nulls[i], text))
            return true;
    return false;
}

/* A date field with a format of its own takes what fits that as it is. */
static bool fits_mapped_format(const survey_field *field, slice text)
{
    int64_t ms;
    return field->mapped != NULL && field->mapped->format != NULL &&
           date_parse(&ms, text, &(date_reading){.format = field->mapped->format});
}

/* In a date field any one number matters that no format reads; in another, only if all suggest the same format. */
static void guess_format(const survey *s, survey_field *field, slice text)
{
    const char *guess = spelling_guess_date_format(text);
    if (field->has_type && (guess == NULL || file_dates_fit_format(&s->dates, text)))
        return;
    if (!example_is_set(&field->guessed)) {
        field->guessed_format = guess;
        survey_keep_example(s, &field->guessed, text);
    }
    field->may_be_dates = field->has_type || (guess != NULL && guess == field->guessed_format);
}

void survey_see_cell(survey *s, survey_field *field, slice text)
{
    const bool is_settled_text = field->has_type && !field_type_has_number(field->type);
    text = text_trim(text);
    if (is_settled_text || text.size == 0 || is_null(s, text) || fits_mapped_format(field, text))
        return;
    evidence_see_cell(&field->seen, &s->dates, text, field->has_type);
    survey_record_value(s, field, &(scalar){.kind = SCALAR_STRING, .text = text}, true);
    if (field->may_be_dates)
        guess_format(s, field, text);
}

/* Each of these appends nothing if the text is not of its type. */

static void add_boolean(buffer *out, slice text)
{
    bool value;
    if (evidence_read_boolean(&value, text, true))
        json_add_bool(out, value);
}

static void add_date(buffer *out, const survey *s, const survey_field *field, slice text)
{
    const size_t start = out->size;
    buffer_add_u8(out, '"');
    if (!fits_mapped_format(field, text) && file_dates_add(out, &s->dates, text, field->day_first))
        buffer_add_u8(out, '"');
    else
        out->size = start;
}

static void add_number(buffer *out, const survey_field *field, slice text)
{
    spelled_number number;
    if (spelling_read_number(&number, text, field->decimal_mark) == NOT_A_NUMBER ||
        (number.unit[0] != 0 && !field->drops_unit))
        return;
    slice digits = slice_of(number.text, number.size), whole, rest = digits;
    /* 7.0, as data frames write an integer column that has gaps. */
    if (field_type_is_integer(field->type) && slice_cut(&whole, &rest, '.') && text_count_digits(rest) == rest.size)
        digits = whole;
    buffer_add(out, digits);
}

void survey_put_cell(buffer *out, const survey *s, const survey_field *field, slice text)
{
    const slice trimmed = text_trim(text);
    const bool keeps_empty = field->type_is_hinted && (field->type == FIELD_KEYWORD || field->type == FIELD_TEXT);
    if (((field_type_has_number(field->type) ? trimmed.size : text.size) == 0 && !keeps_empty) || is_null(s, trimmed))
        return;
    json_add_key_slice(out, field->name);
    const size_t start = out->size;
    if (field->type == FIELD_BOOLEAN)
        add_boolean(out, trimmed);
    else if (field->type == FIELD_DATE)
        add_date(out, s, field, trimmed);
    else if (field_type_has_number(field->type))
        add_number(out, field, trimmed);
    /* What is not of the field's type goes as a string, for the table to judge. */
    if (out->size == start)
        json_add_string(out, text);
}

bool survey_is_known(const survey_field *field)
{
    return field->mapped != NULL || field->is_key;
}

bool survey_is_typed(const survey_field *field)
{
    return field_type_has_number(field->type) && field->seen.has_values;
}

bool survey_could_hold(const survey_field *field, slice text)
{
    evidence alone = {0};
    evidence_see_cell(&alone, &(file_dates){0}, text, false);
    const field_type type = evidence_type(&alone, &(file_dates){0});
    return type == (field->type == FIELD_DATE || field->type == FIELD_BOOLEAN ? field->type : FIELD_DOUBLE);
}
