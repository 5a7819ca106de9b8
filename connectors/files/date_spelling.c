#include "connectors/files/date_spelling.h"
#include "connectors/files/spelling.h"
#include <math.h>
#include <stdlib.h>
#include <strings.h>
#include <time.h>

enum { DAY_SECONDS = 86400, SERIAL_OF_1970 = 25569, SERIAL_LEAST = 61, SERIAL_MOST = 2958465 };

/* Takes a number of one to four digits, and returns how many it had. */
static size_t take_number(int32_t *out, slice *text)
{
    const slice digits = take_digits(text);
    *out = 0;
    for (size_t i = 0; i < digits.size && i < 4; i++)
        *out = *out * 10 + digits.data[i] - '0';
    return digits.size <= 4 ? digits.size : 0;
}

/* Takes a name, whole or as its first three letters, and returns its place from 1; or 0. */
static int32_t take_name(slice *text, const char *const *names, int32_t count)
{
    size_t size = 0;
    while (size < text->size && (text->data[size] | 0x20) >= 'a' && (text->data[size] | 0x20) <= 'z')
        size++;
    for (int32_t i = 0; i < count && size >= 3; i++) {
        if (strncasecmp(names[i], (const char *)text->data, size) == 0) {
            *text = slice_drop(*text, size);
            take_one_of(text, ".");
            return i + 1;
        }
    }
    return 0;
}

/* One of a date's three parts. */
typedef struct date_part {
    int32_t value;
    size_t digits; /* 0 for a month's name. */
} date_part;

static bool take_date_part(date_part *out, slice *text)
{
    static const char *const months[] = {"january", "february", "march",     "april",   "may",      "june",
                                         "july",    "august",   "september", "october", "november", "december"};
    *out = (date_part){take_name(text, months, 12), 0};
    if (out->value != 0)
        return true;
    out->digits = take_number(&out->value, text);
    if (out->digits <= 2 && text->size > 2)
        (void)(take(text, "st") || take(text, "nd") || take(text, "rd") || take(text, "th"));
    return out->digits > 0 && out->digits != 3;
}

static uint8_t take_date_separator(slice *text)
{
    if (take(text, "年") || take(text, "月"))
        return '/';
    const uint8_t mark = take_one_of(text, "-/.,");
    return take_space(text) && mark != '.' ? ' ' : mark;
}

static bool is_real_day(const spelled_date *date)
{
    static const int32_t lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    const bool leap = date->year % 4 == 0 && (date->year % 100 != 0 || date->year % 400 == 0);
    return date->month >= 1 && date->month <= 12 && date->day >= 1 &&
           date->day <= lengths[date->month - 1] + (leap && date->month == 2);
}

static bool take_day(spelled_date *out, slice *text, bool day_first)
{
    date_part parts[3];
    uint8_t mark;
    if (!take_date_part(&parts[0], text) || (mark = take_date_separator(text)) == 0 || !take_date_part(&parts[1], text))
        return false;
    const uint8_t second_mark = take_date_separator(text);
    const bool named = parts[0].digits == 0 || parts[1].digits == 0, year_first = parts[0].digits == 4;
    if (second_mark == 0 || (!named && (second_mark != mark || mark == ' ' || mark == ',')) ||
        !take_date_part(&parts[2], text))
        return false;

    const size_t month_at = year_first || parts[1].digits == 0 || (!named && (day_first || mark == '.')) ? 1 : 0;
    const date_part year = parts[year_first ? 0 : 2], month = parts[month_at],
                    day = parts[year_first ? 2 : 1 - month_at];
    if (year_first)
        take(text, "日");
    out->is_in_any_order = year_first || named || mark == '.';
    out->short_year = year.digits == 2;
    out->year = year.value + (!out->short_year ? 0 : year.value < 69 ? 2000 : 1900);
    out->month = month.value;
    out->day = day.value;
    /* Versions and part numbers look like these: 1.2.10, 10-11-12, 2024.1.2, 0001-02-03. */
    if (!named && ((out->short_year && mark == '-') ||
                   (mark == '.' && (out->short_year || year_first) && month.digits + day.digits < 4)))
        return false;
    return year.digits >= 2 && out->year >= 1000 && month.digits <= 2 && day.digits >= 1 && day.digits <= 2 &&
           is_real_day(out);
}

static bool take_time(spelled_date *out, slice *text)
{
    const size_t hour_digits = take_number(&out->hour, text);
    if (hour_digits == 0 || hour_digits > 2 || !take_one_of(text, ":") || take_number(&out->minute, text) != 2)
        return false;
    if (take_one_of(text, ":")) {
        if (take_number(&out->second, text) != 2)
            return false;
        if (take_one_of(text, ".,")) {
            const slice digits = take_digits(text);
            if (digits.size == 0 || digits.size >= sizeof out->fraction)
                return false;
            slice_copy_to((uint8_t *)out->fraction, digits);
        }
    }
    take_space(text);
    const bool morning = take(text, "am") || take(text, "a.m."),
               afternoon = !morning && (take(text, "pm") || take(text, "p.m."));
    if (morning || afternoon) {
        if (out->hour < 1 || out->hour > 12)
            return false;
        out->hour = out->hour % 12 + (afternoon ? 12 : 0);
        take_space(text);
    }
    return out->hour < 24 && out->minute < 60 && out->second < 60;
}

static bool take_zone(spelled_date *out, slice *text)
{
    out->has_zone = take(text, "z") || take(text, "utc") || take(text, "gmt");
    const uint8_t sign = take_one_of(text, "+-");
    if (sign == 0)
        return true;
    int32_t hours, minutes = 0;
    const size_t digits = take_number(&hours, text);
    if (digits == 4) {
        minutes = hours % 100;
        hours /= 100;
    } else if (digits == 0 || digits == 3 || (take_one_of(text, ":") && take_number(&minutes, text) != 2)) {
        return false;
    }
    out->has_zone = true;
    out->zone_minutes = (hours * 60 + minutes) * (sign == '-' ? -1 : 1);
    return minutes < 60 && hours * 60 + minutes <= 18 * 60;
}

bool spelling_read_date(spelled_date *out, slice text, bool day_first)
{
    static const char *const weekdays[] = {"monday", "tuesday",  "wednesday", "thursday",
                                           "friday", "saturday", "sunday"};
    uint8_t room[SPELLING_BYTES_MAX];
    text = spelling_narrow(room, text);
    *out = (spelled_date){0};
    if (take_name(&text, weekdays, 7) != 0)
        take_date_separator(&text);
    if (!take_day(out, &text, day_first))
        return false;
    if (text.size == 0)
        return true;
    out->has_time = true;
    take_one_of(&text, ",");
    return (take_one_of(&text, "T") || take(&text, " at ") || take_space(&text)) && take_time(out, &text) &&
           take_zone(out, &text) && text.size == 0;
}

/* Digits, and perhaps a fraction after either mark. */
static bool read_count(int64_t *whole, double *fraction, slice text)
{
    *fraction = 0;
    if (!text_parse_int(whole, take_digits(&text)))
        return false;
    const slice digits = take_one_of(&text, ".,") ? take_digits(&text) : SLICE_EMPTY;
    for (size_t i = digits.size; i-- > 0;)
        *fraction = (*fraction + digits.data[i] - '0') / 10;
    return text.size == 0;
}

/* Spreadsheets count from the end of 1899, and disagree on the days before March 1900. */
bool spelling_read_serial(spelled_date *out, slice text)
{
    int64_t days;
    double fraction;
    if (!read_count(&days, &fraction, text) || days < SERIAL_LEAST || days > SERIAL_MOST)
        return false;
    const time_t seconds = (days - SERIAL_OF_1970) * DAY_SECONDS + llround(fraction * (double)DAY_SECONDS);
    struct tm parts;
    gmtime_r(&seconds, &parts);
    *out = (spelled_date){.year = parts.tm_year + 1900,
                          .month = parts.tm_mon + 1,
                          .day = parts.tm_mday,
                          .has_time = fraction > 0,
                          .hour = parts.tm_hour,
                          .minute = parts.tm_min,
                          .second = parts.tm_sec};
    return true;
}

const char *spelling_guess_date_format(slice number)
{
    static const struct {
        int64_t least, most;
        const char *format;
    } spans[] = {{10000, 73050, DATE_FORMAT_SERIAL},
                 {19000101, 21001231, "yyyyMMdd"},
                 {600000000, 4102444800, "epoch_second"},
                 {600000000000, 4102444800000, "epoch_millis"}};
    int64_t whole;
    double fraction;
    if (!read_count(&whole, &fraction, number))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(spans); i++)
        if (whole >= spans[i].least && whole <= spans[i].most)
            return spans[i].format;
    return NULL;
}

static void add_two_digits(buffer *out, char before, int32_t value)
{
    const char text[] = {before, (char)('0' + value / 10), (char)('0' + value % 10)};
    buffer_add(out, slice_of(text, sizeof text));
}

void spelling_add_date(buffer *out, const spelled_date *date)
{
    buffer_add_int(out, date->year);
    add_two_digits(out, '-', date->month);
    add_two_digits(out, '-', date->day);
    if (!date->has_time)
        return;
    add_two_digits(out, 'T', date->hour);
    add_two_digits(out, ':', date->minute);
    add_two_digits(out, ':', date->second);
    if (date->fraction[0] != 0) {
        buffer_add_u8(out, '.');
        buffer_add_string(out, date->fraction);
    }
    if (date->zone_minutes != 0) {
        add_two_digits(out, date->zone_minutes < 0 ? '-' : '+', abs(date->zone_minutes) / 60);
        add_two_digits(out, ':', abs(date->zone_minutes) % 60);
    } else if (date->has_zone) {
        buffer_add_u8(out, 'Z');
    }
}
