#include "connectors/files/dates.h"

static const struct {
    const char *pattern;
    day_order order;
} DAYS[] = {
    {"yyyy-M-d", ORDER_UNKNOWN},     {"yyyy/M/d", ORDER_UNKNOWN},   {"d.M.yyyy", ORDER_UNKNOWN},
    {"d MMM yyyy", ORDER_UNKNOWN},   {"d-MMM-yyyy", ORDER_UNKNOWN}, {"MMM d, yyyy", ORDER_UNKNOWN},
    {"MMMM d, yyyy", ORDER_UNKNOWN}, {"d/M/yyyy", ORDER_DAY_FIRST}, {"M/d/yyyy", ORDER_MONTH_FIRST},
};
static const char *const TIMES[] = {"",       " H:mm:ss", " H:mm", " H:mm:ss.SSS", " H:mm:ss.SSSSSS", " H:mm:ssXXX",
                                    " h:mm a"};
_Static_assert(COUNT_OF(DAYS) * COUNT_OF(TIMES) == DATE_PATTERNS, "each pattern is a day and a time");

static void add_pattern(buffer *out, size_t number)
{
    buffer_printf(out, "%s%s", DAYS[number / COUNT_OF(TIMES)].pattern, TIMES[number % COUNT_OF(TIMES)]);
}

static status parse_patterns(file_dates *dates, arena *memory, error_info *err)
{
    buffer text = {0};
    status rc = STATUS_OK;
    for (size_t i = 0; rc == STATUS_OK && i < DATE_PATTERNS; i++) {
        buffer_clear(&text);
        add_pattern(&text, i);
        rc = text.failed ? error_no_memory(err)
                         : date_format_parse(&dates->patterns[i], memory, buffer_slice(&text), err);
    }
    buffer_free(&text);
    return rc;
}

uint64_t file_dates_find_pattern(const file_dates *dates, slice text, bool day_first, uint64_t likely)
{
    const uint64_t rounds[] = {likely, ~likely & ((1ULL << DATE_PATTERNS) - 1)};
    for (size_t round = 0; round < COUNT_OF(rounds); round++) {
        for (uint64_t left = rounds[round]; left != 0; left &= left - 1) {
            const size_t number = (size_t)__builtin_ctzll(left);
            int64_t ms;
            if (DAYS[number / COUNT_OF(TIMES)].order != (day_first ? ORDER_MONTH_FIRST : ORDER_DAY_FIRST) &&
                date_parse(&ms, text, &(date_reading){.format = dates->patterns[number]}))
                return 1ULL << number;
        }
    }
    return 0;
}

void file_dates_add_patterns(buffer *out, uint64_t patterns)
{
    for (; patterns != 0; patterns &= patterns - 1) {
        buffer_add_string(out, "||");
        add_pattern(out, (size_t)__builtin_ctzll(patterns));
    }
}

static day_order order_of(const char *day, const char *month, const char *year)
{
    if (day == NULL || month == NULL || year == NULL || year < day || year < month)
        return ORDER_UNKNOWN;
    return day < month ? ORDER_DAY_FIRST : ORDER_MONTH_FIRST;
}

status file_dates_open(file_dates *out, arena *memory, const char *format, const char *zone, error_info *err)
{
    *out = (file_dates){0};
    if (zone != NULL && date_zone_parse(&out->zone, memory, slice_of_string(zone), err) != STATUS_OK)
        return error_prefix(err, "--time-zone");
    const status rc = parse_patterns(out, memory, err);
    if (rc != STATUS_OK || format == NULL)
        return rc;
    if (strcmp(format, DATE_FORMAT_SERIAL) == 0) {
        out->reads_serials = out->format_is_epoch = true;
        return STATUS_OK;
    }
    /* In these three the letter m can only be the month, whatever its case. */
    const char *year = strpbrk(format, "yY");
    if (strchr(format, '_') == NULL)
        out->order = order_of(strpbrk(format, "dD"), strpbrk(format, "mM"), year);
    if (out->order != ORDER_UNKNOWN &&
        (strchr(format, '%') != NULL || strchr(format, 'M') == NULL || strchr(format, 'd') == NULL))
        return STATUS_OK; /* %d/%m/%Y, dd/mm/yyyy or DD/MM/YYYY: no Java pattern, but clear. */
    out->format_is_epoch = strstr(format, "epoch_") != NULL;
    if (date_format_parse(&out->format, memory, slice_of_string(format), err) != STATUS_OK)
        return error_prefix(err, "--date-format takes a pattern such as dd/MM/yyyy");
    return STATUS_OK;
}

static bool parse_by_format(int64_t *ms, const file_dates *dates, slice text)
{
    return dates->format != NULL && date_parse(ms, text, &(date_reading){.format = dates->format, .zone = dates->zone});
}

bool file_dates_fit_format(const file_dates *dates, slice text)
{
    int64_t ms;
    return dates->reads_serials ? spelling_read_serial(&(spelled_date){0}, text) : parse_by_format(&ms, dates, text);
}

/* The wall time stays as it was written, and gains the offset that the zone had then. */
static void add_spelled(buffer *out, const file_dates *dates, spelled_date date)
{
    const size_t start = out->size;
    spelling_add_date(out, &date);
    int64_t as_utc, in_zone;
    const slice text = slice_drop(buffer_slice(out), start);
    if (dates->zone == NULL || date.has_zone || !date_parse(&as_utc, text, &(date_reading){0}) ||
        !date_parse(&in_zone, text, &(date_reading){.zone = dates->zone}))
        return;
    date.has_time = date.has_zone = true;
    date.zone_minutes = (int32_t)((as_utc - in_zone) / 60000);
    out->size = start;
    spelling_add_date(out, &date);
}

bool file_dates_add(buffer *out, const file_dates *dates, slice text, bool day_first)
{
    spelled_date date;
    const bool spelled =
        spelling_read_date(&date, text, day_first) || (dates->reads_serials && spelling_read_serial(&date, text));
    int64_t ms;
    /* A format with the year last agrees with the usual spellings; any other, such as yy/MM/dd, overrides them. */
    if ((!spelled || dates->order == ORDER_UNKNOWN) && parse_by_format(&ms, dates, text)) {
        date_add_text(out, ms, NULL, dates->zone);
        return true;
    }
    if (spelled)
        add_spelled(out, dates, date);
    return spelled;
}
