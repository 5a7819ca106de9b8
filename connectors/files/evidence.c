#include "connectors/files/evidence.h"
#include "store/base/text.h"
#include <float.h>
#include <math.h>
#include <strings.h>

static void weigh(rivalry *r, bool fits_first, bool fits_second, bool same)
{
    r->neither |= !fits_first && !fits_second;
    r->only[0] |= fits_first && !fits_second;
    r->only[1] |= fits_second && !fits_first;
    r->differ |= fits_first && fits_second && !same;
}

static bool has_winner(const rivalry *r)
{
    return !r->neither && !(r->only[0] && r->only[1]);
}

bool evidence_read_boolean(bool *out, slice text, bool widely)
{
    static const char *const words[] = {"false", "true", "no", "yes", "n", "y", "f", "t", "0", "1"};
    for (size_t i = 0; i < (widely ? COUNT_OF(words) : 2); i++) {
        *out = i % 2 == 1;
        if (text.size == strlen(words[i]) && strncasecmp((const char *)text.data, words[i], text.size) == 0)
            return true;
    }
    return false;
}

static bool has_rest(number_form form, const spelled_number *number)
{
    const double value = form == NUMBER_FRACTION ? spelling_number_value(number) : 0;
    return value != trunc(value);
}

static void see_dress(number_dress *dress, const spelled_number *number, number_form form)
{
    if (dress->unit[0] == 0 && number->unit[0] != 0) {
        memcpy(dress->unit, number->unit, sizeof dress->unit);
        dress->is_currency = number->is_currency;
    }
    dress->has_other_units |= number->unit[0] != 0 && strcmp(dress->unit, number->unit) != 0;
    dress->has_wide |= text_count_digits(slice_of(number->text, number->size)) > DBL_DIG;
    dress->has_no_unit |= number->unit[0] == 0 && strspn(number->text, "-0.") < number->size;
    dress->has_late_minus |= number->has_late_minus;
    dress->has_early_minus |= number->text[0] == '-' && !number->has_late_minus;
    dress->has_no_minus |= number->text[0] != '-';
    dress->has_late_amount |=
        number->has_late_minus && (form == NUMBER_FRACTION || number->is_grouped || number->is_currency);
    dress->not_phone |= form == NUMBER_FRACTION || !number->is_spaced || number->size % 3 != 0 || number->size < 9 ||
                        number->is_currency;
}

/* Whether the values are surely numbers, and lose nothing that the field as a whole does not say: the one currency
 * sign. A unit may be a code's letter, (1) a footnote, and a dash after every price just its end, as in ¥1,000-. */
static bool is_plainly_numeric(const number_dress *dress)
{
    return (dress->unit[0] == 0 || (dress->is_currency && !dress->has_no_unit)) && !dress->has_other_units &&
           dress->not_phone &&
           (!dress->has_late_minus || (dress->has_late_amount && dress->has_no_minus && !dress->has_early_minus));
}

static void see_number(evidence *e, slice text)
{
    spelled_number point, comma;
    const number_form by_point = spelling_read_number(&point, text, '.');
    if (by_point != NOT_A_NUMBER)
        see_dress(&e->dress, &point, by_point);
    if (by_point == NUMBER_WHOLE && !point.is_grouped)
        return;
    const number_form by_comma = spelling_read_number(&comma, text, ',');
    if (by_point == NOT_A_NUMBER && by_comma != NOT_A_NUMBER)
        see_dress(&e->dress, &comma, by_comma);
    weigh(&e->marks, by_point != NOT_A_NUMBER, by_comma != NOT_A_NUMBER, by_point == by_comma);
    e->has_fraction[MARK_POINT] |= by_point == NUMBER_FRACTION;
    e->has_fraction[MARK_COMMA] |= by_comma == NUMBER_FRACTION;
    e->has_rest[MARK_POINT] = e->has_rest[MARK_POINT] || has_rest(by_point, &point);
    e->has_rest[MARK_COMMA] = e->has_rest[MARK_COMMA] || has_rest(by_comma, &comma);
}

static void read_both_ways(bool fits[2], spelled_date read[2], slice text)
{
    fits[MONTH_FIRST] = fits[DAY_FIRST] = spelling_read_date(&read[DAY_FIRST], text, true);
    read[MONTH_FIRST] = read[DAY_FIRST];
    if (!read[DAY_FIRST].is_in_any_order)
        fits[MONTH_FIRST] = spelling_read_date(&read[MONTH_FIRST], text, false);
}

static void see_date(evidence *e, const file_dates *dates, slice text)
{
    spelled_date read[2];
    bool fits[2];
    read_both_ways(fits, read, text);
    const bool by_day = fits[DAY_FIRST], by_month = fits[MONTH_FIRST];
    const bool by_format = file_dates_fit_format(dates, text);
    if (by_format && (dates->order == ORDER_UNKNOWN || !(by_day || by_month))) {
        e->by_format = true;
        return;
    }
    weigh(&e->orders, by_day, by_month, read[DAY_FIRST].day == read[MONTH_FIRST].day);
    const spelled_date *date = &read[by_day ? DAY_FIRST : MONTH_FIRST];
    e->has_short_years |= (by_day || by_month) && date->short_year;
}

void evidence_see_cell(evidence *e, const file_dates *dates, slice text, bool thorough)
{
    bool value;
    e->has_values = true;
    e->not_boolean = e->not_boolean || !evidence_read_boolean(&value, text, false);
    if (thorough || !e->marks.neither)
        see_number(e, text);
    if (thorough || !e->orders.neither)
        see_date(e, dates, text);
}

static void see_json_date(evidence *e, const file_dates *dates, slice text)
{
    int64_t ms;
    spelled_date read[2];
    bool spelled[2];
    read_both_ways(spelled, read, text);
    const bool is_date = spelled[DAY_FIRST] || spelled[MONTH_FIRST];
    if (is_date && date_parse(&ms, text, &(date_reading){0}))
        return;
    if (file_dates_fit_format(dates, text)) {
        e->by_format = true;
        return;
    }
    uint64_t found[2];
    for (int order = DAY_FIRST; order <= MONTH_FIRST; order++) {
        found[order] =
            spelled[order] ? file_dates_find_pattern(dates, text, order == DAY_FIRST, e->patterns[order]) : 0;
        e->patterns[order] |= found[order];
    }
    weigh(&e->orders, found[DAY_FIRST] != 0, found[MONTH_FIRST] != 0, read[DAY_FIRST].day == read[MONTH_FIRST].day);
}

void evidence_see_json(evidence *e, const file_dates *dates, const scalar *value)
{
    e->has_values = true;
    e->dress.not_phone = true;
    e->not_boolean |= value->kind != SCALAR_BOOLEAN;
    e->not_quoted_number = e->not_quoted_number || value->kind != SCALAR_STRING ||
                           spelling_read_number(&(spelled_number){0}, value->text, '.') == NOT_A_NUMBER ||
                           !text_parse_double(&(double){0}, value->text);
    if (value->kind == SCALAR_NUMBER) {
        /* An integer beyond int64 is an id, which a double would round. */
        const slice text = value->text;
        double real = 0;
        const bool is_finite = text_parse_double(&real, text);
        e->marks.neither |= text_count_digits(slice_drop(text, 1)) == text.size - 1 || !is_finite;
        e->has_fraction[MARK_POINT] = e->has_fraction[MARK_COMMA] = true;
        e->has_rest[MARK_POINT] = e->has_rest[MARK_COMMA] = e->has_rest[MARK_POINT] || real != trunc(real);
    } else if (value->kind != SCALAR_INTEGER) {
        e->marks.neither = true;
    }
    char room[SCALAR_SPELLING_BYTES];
    if (value->kind != SCALAR_STRING && (value->kind != SCALAR_INTEGER || dates->format == NULL))
        e->orders.neither = true;
    else if (!e->orders.neither)
        see_json_date(e, dates, scalar_text(value, room));
}

bool evidence_may_be_typed(const evidence *e)
{
    return !e->not_boolean || (has_winner(&e->marks) && !e->dress.has_other_units) || has_winner(&e->orders);
}

field_type evidence_type(const evidence *e, const file_dates *dates)
{
    if (!e->not_boolean)
        return FIELD_BOOLEAN;
    const bool is_number = has_winner(&e->marks) && is_plainly_numeric(&e->dress);
    if (has_winner(&e->orders) && !(is_number && dates->format_is_epoch))
        return FIELD_DATE;
    return is_number ? FIELD_DOUBLE : FIELD_TEXT;
}
