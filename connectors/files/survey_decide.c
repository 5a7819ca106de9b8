/* connectors/files/survey_decide.c: from each field's evidence to its type and its conventions. */
#include "connectors/files/survey.h"
#include "connectors/files/survey_fields.h"
#include <inttypes.h>
#include <stdio.h>

enum { UNDECIDED = -1 };

/* Which of two conventions some values follow. */
static int winner_of(const bool only[2])
{
    return only[0] != only[1] ? only[1] : UNDECIDED;
}

/* The convention of the other fields of numbers, or of dates, if they agree. */
static int custom_of_others(const survey *s, const survey_field *field, bool of_dates)
{
    bool only[2] = {false, false};
    for (size_t i = 0; i < s->names.count; i++) {
        const survey_field *other = s->fields[i];
        const rivalry *theirs = of_dates ? &other->seen.orders : &other->seen.marks;
        if (other != field && field_type_has_number(other->type) && (other->type == FIELD_DATE) == of_dates) {
            only[0] |= theirs->only[0];
            only[1] |= theirs->only[1];
        }
    }
    return winner_of(only);
}

static status refuse_doubt(error_info *err, const survey_field *field, const example *d, const char *question)
{
    return error_set(err, STATUS_INVALID, "%s:%" PRIu64 ": in [%.*s], %s %s", d->place.file, d->place.line,
                     SLICE_ARGS(field->name), d->text, question);
}

static status decide_mark(int *mark, const survey *s, const survey_field *field, error_info *err)
{
    const int own = winner_of(field->seen.marks.only), others = custom_of_others(s, field, false);
    if (s->hints->decimal_mark != 0) {
        *mark = s->hints->decimal_mark == ',' ? MARK_COMMA : MARK_POINT;
        return STATUS_OK;
    }
    if (own != UNDECIDED) {
        /* Between commas, "1,5" beside decimal points is a list, and 12.345.678 with no decimal comma an id. */
        const bool shows_comma = field->seen.has_fraction[MARK_COMMA] || field->seen.dress.is_currency;
        const bool doubts_comma = others == MARK_POINT || (others == UNDECIDED && !shows_comma);
        *mark = field->delimiter == ',' && doubts_comma && !field->has_type ? MARK_POINT : own;
        return STATUS_OK;
    }
    /* Commas separate cells where points mark decimals. Semicolons hint at the opposite, and tabs at nothing. */
    const bool has_comma = strchr(field->number_doubt.text, ',') != NULL;
    const bool is_open =
        field->delimiter == ',' ? others == MARK_COMMA : others == UNDECIDED && (field->delimiter == ';' || has_comma);
    *mark = others == MARK_COMMA ? MARK_COMMA : MARK_POINT;
    if (!field->seen.marks.differ || !is_open)
        return STATUS_OK;
    return refuse_doubt(
        err, field, &field->number_doubt,
        "is ambiguous: its mark may group thousands or start decimals; choose with --decimal . or --decimal ,");
}

static status decide_number(const survey *s, survey_field *field, error_info *err)
{
    const evidence *seen = &field->seen;
    int mark;
    const status rc = decide_mark(&mark, s, field, err);
    if (rc != STATUS_OK)
        return rc;
    field->decimal_mark = mark == MARK_COMMA ? ',' : '.';
    /* 5 beside 6K or 6¢ counts something else, unless the user says that a currency goes for all. */
    field->drops_unit =
        !seen->dress.has_other_units && (seen->dress.has_no_unit ? seen->dress.is_currency && field->type_is_hinted
                                                                 : seen->dress.is_currency || field->type_is_hinted);
    if (field->has_type && field_type_is_integer(field->type) && seen->has_rest[mark] && !s->has_exported_rows)
        return refuse_doubt(err, field, &field->fraction,
                            "has a fraction, which an integer field would not find; make the field a double, with "
                            "`reindex --mapping` or --replace");
    if (!field->has_type && seen->marks.only[1 - mark])
        field->type = FIELD_TEXT;
    else if (!field->has_type && !(field->is_key || seen->dress.has_wide ? seen->has_rest : seen->has_fraction)[mark])
        field->type = FIELD_LONG;
    return STATUS_OK;
}

/* A date field reads any number as milliseconds, which would put these in January 1970. */
static status check_numbers_as_dates(const survey *s, const survey_field *field, error_info *err)
{
    if (s->dates.reads_serials && field->in_json && field->seen.by_format)
        return refuse_doubt(err, field, &field->first, "is in JSON, which is stored as written; serials need CSV");
    if (!field->has_type || field->guessed_format == NULL || strcmp(field->guessed_format, "epoch_millis") == 0)
        return STATUS_OK;
    char question[160];
    (void)snprintf(question, sizeof question,
                   "is a number in a date field; say how it counts, likely with --date-format %s, or else epoch_millis",
                   field->guessed_format);
    return refuse_doubt(err, field, &field->guessed, question);
}

static status decide_date(const survey *s, survey_field *field, error_info *err)
{
    int order = s->dates.order == ORDER_UNKNOWN     ? winner_of(field->seen.orders.only)
                : s->dates.order == ORDER_DAY_FIRST ? DAY_FIRST
                                                    : MONTH_FIRST;
    order = order != UNDECIDED ? order : custom_of_others(s, field, true);
    field->day_first = order != MONTH_FIRST;
    if (order != UNDECIDED || !field->seen.orders.differ)
        return check_numbers_as_dates(s, field, err);
    if (s->has_exported_rows && !field->has_type) {
        field->type = FIELD_TEXT;
        return STATUS_OK;
    }
    return refuse_doubt(err, field, &field->date_doubt,
                        "is ambiguous: the day or the month may be first; choose with --date-format dd/MM/yyyy or "
                        "--date-format MM/dd/yyyy");
}

/* Whether the table, or a field that mixes objects with values, leaves room for mapping this one. */
static bool is_open_to_mapping(const survey *s, const survey_field *field)
{
    if (s->hints->table != NULL && s->hints->table->hbase.attach)
        return false;
    const survey_field *parent = field->parent;
    for (; parent != NULL && parent->mapped == NULL; parent = parent->parent)
        if (parent->seen.has_values)
            return false;
    const schema_field *object = parent ? parent->mapped : s->hints->table ? s->hints->table->root : NULL;
    return object == NULL || (object->type == FIELD_OBJECT && object->enabled && object->dynamic == DYNAMIC_TRUE);
}

static field_type type_of(const survey *s, const survey_field *field)
{
    if (field->is_object && field->mapped == NULL)
        return FIELD_OBJECT;
    if (field->has_type)
        return field->type;
    if (field->may_be_dates && field->guessed_format != NULL && s->hints->date_format != NULL &&
        strcmp(field->guessed_format, s->hints->date_format) == 0)
        return FIELD_DATE;
    return field->seen.has_values ? evidence_type(&field->seen, &s->dates) : FIELD_TEXT;
}

status survey_decide(survey *s, error_info *err)
{
    status rc = survey_settle_hints(s, err);
    for (size_t i = 0; i < s->names.count; i++) {
        survey_field *field = s->fields[i];
        field->type = type_of(s, field);
        field->is_new = field->mapped == NULL && (field->seen.has_values || (field->has_type && !field->is_object)) &&
                        !slice_is(field->name, "_id") && is_open_to_mapping(s, field);
    }
    for (size_t i = 0; rc == STATUS_OK && i < s->names.count; i++) {
        survey_field *field = s->fields[i];
        if (field->type == FIELD_DATE)
            rc = decide_date(s, field, err);
        else if (field_type_is_integer(field->type) || field_type_is_floating(field->type))
            rc = decide_number(s, field, err);
        if (field->is_key && !field->has_type && field->type != FIELD_LONG && field->type != FIELD_DATE)
            field->type = FIELD_KEYWORD;
    }
    return rc;
}
