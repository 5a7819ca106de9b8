#include "connectors/files/number_spelling.h"
#include "connectors/files/spelling.h"
#include <unicode/uchar.h>

static void put(spelled_number *out, slice text)
{
    slice_copy_to((uint8_t *)out->text + out->size, text);
    out->size += text.size;
}

static bool take_minus(slice *text)
{
    return take(text, "-") || take(text, "\u2212");
}

static bool keep_unit(spelled_number *out, slice *text, slice rest, bool is_currency)
{
    const slice unit = slice_take(*text, text->size - rest.size);
    if (unit.size == 0 || unit.size > UNIT_BYTES_MAX || out->unit[0] != 0)
        return false;
    *slice_copy_to((uint8_t *)out->unit, unit) = 0;
    out->is_currency = is_currency;
    *text = rest;
    return true;
}

/* A sign such as €, or R$ and US$. */
static bool take_currency(spelled_number *out, slice *text)
{
    slice rest = *text;
    for (int i = 0; i < 2 && rest.size > 0 && rest.data[0] >= 'A' && rest.data[0] <= 'Z'; i++)
        rest = slice_drop(rest, 1);
    return rest.size > 0 && rest.data[0] != '-' && text_count_digits(rest) == 0 &&
           u_charType(text_take_character(&rest)) == U_CURRENCY_SYMBOL && keep_unit(out, text, rest, true);
}

/* A word such as kg, km/h, °C or %. */
static bool take_unit(spelled_number *out, slice *text)
{
    slice rest = *text;
    while (rest.size > 0 && (rest.data[0] >= 0x80 || u_isalpha(rest.data[0]) || rest.data[0] == '%' ||
                             (rest.data[0] == '/' && rest.size < text->size)))
        rest = slice_drop(rest, 1);
    return keep_unit(out, text, rest, false);
}

static bool take_whole_part(spelled_number *out, slice *text, uint8_t mark)
{
    const slice lead = take_digits(text);
    put(out, lead.size ? lead : SLICE_LITERAL("0"));
    size_t groups = 0;
    for (slice rest = *text; rest.size > 0 && rest.data[0] != mark; *text = rest, groups++) {
        const bool is_space = rest.data[0] == ' ';
        if ((!take_space(&rest) && !take_one_of(&rest, ".,'") && !take(&rest, "\u2019")) ||
            text_count_digits(rest) == 0)
            break;
        const slice group = take_digits(&rest);
        if (group.size != 3 || lead.size == 0 || lead.size > 3 || lead.data[0] == '0')
            return false;
        put(out, group);
        out->is_grouped = true;
        out->is_spaced |= is_space;
    }
    /* 192.168.100.200 is an address. */
    if (groups == 3 && text->size == 0 && mark == ',' && !out->is_spaced && !out->is_currency)
        return false;
    return lead.size > 0 ? lead.size == 1 || lead.data[0] != '0' : text->size > 0 && text->data[0] == mark;
}

/* 12E3 is as likely a code; programs write 1.2E4 or 12e+03. */
static bool take_exponent(spelled_number *out, slice *text, bool has_fraction)
{
    slice rest = *text;
    if (!take(&rest, "e") || (!take_one_of(&rest, "+-") && !has_fraction) || take_digits(&rest).size == 0)
        return false;
    put(out, slice_take(*text, text->size - rest.size));
    *text = rest;
    return true;
}

static number_form take_magnitude(spelled_number *out, slice *text, uint8_t mark)
{
    if (!take_whole_part(out, text, mark))
        return NOT_A_NUMBER;
    const bool has_fraction = take_one_of(text, (char[]){(char)mark, 0});
    if (has_fraction) {
        const slice digits = take_digits(text);
        if (digits.size == 0)
            return NOT_A_NUMBER;
        put(out, SLICE_LITERAL("."));
        put(out, digits);
    }
    if (!take_exponent(out, text, has_fraction))
        return has_fraction ? NUMBER_FRACTION : NUMBER_WHOLE;
    double real;
    return text_parse_double(&real, slice_of(out->text, out->size)) ? NUMBER_FRACTION : NOT_A_NUMBER;
}

/* What may stand before the digits: -$5, $-5, ($5) and $(5) are all in use. */
typedef struct opening {
    bool plus, minus, bracket;
} opening;

static opening take_opening(spelled_number *out, slice *text)
{
    opening found = {0};
    for (int round = 0; round < 2 && text_count_digits(*text) == 0; round++) {
        take_space(text);
        if (!found.plus && !found.minus && !found.bracket)
            (void)((found.plus = take(text, "+")) || (found.minus = take_minus(text)) ||
                   (found.bracket = take(text, "(")));
        if (!take_currency(out, text))
            break;
    }
    return found;
}

static bool take_closing(spelled_number *out, slice text, opening opened)
{
    bool is_open = opened.bracket && !take(&text, ")");
    out->has_late_minus = opened.bracket || (!opened.minus && !opened.plus && take_minus(&text));
    take_space(&text);
    if (text.size > 0 && !take_currency(out, &text))
        take_unit(out, &text);
    is_open = is_open && !take(&text, ")");
    return !is_open && text.size == 0;
}

number_form spelling_read_number(spelled_number *out, slice text, uint8_t mark)
{
    uint8_t room[SPELLING_BYTES_MAX];
    *out = (spelled_number){0};
    text = spelling_narrow(room, text);
    if (text.size > NUMBER_BYTES_MAX)
        return NOT_A_NUMBER;
    const opening opened = take_opening(out, &text);
    const number_form form = take_magnitude(out, &text, mark);
    if (form == NOT_A_NUMBER || !take_closing(out, text, opened))
        return NOT_A_NUMBER;
    if (opened.minus || out->has_late_minus) {
        memmove(out->text + 1, out->text, out->size++);
        out->text[0] = '-';
    }
    int64_t whole;
    return form == NUMBER_FRACTION || (!opened.plus && text_parse_int(&whole, slice_of(out->text, out->size)))
               ? form
               : NOT_A_NUMBER;
}

bool spelling_is_number(slice text)
{
    spelled_number number;
    return spelling_read_number(&number, text, '.') != NOT_A_NUMBER ||
           spelling_read_number(&number, text, ',') != NOT_A_NUMBER;
}

double spelling_number_value(const spelled_number *number)
{
    double value = 0;
    text_parse_double(&value, slice_of(number->text, number->size));
    return value;
}
