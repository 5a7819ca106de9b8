/* connectors/files/date_spelling.h: dates as people and spreadsheets spell them.
 *
 * One value often cannot tell whether its day or its month is first, so the survey asks under both orders.
 */
#pragma once
#include "store/base/buffer.h"

typedef struct spelled_date {
    int32_t year, month, day;
    bool short_year;      /* It had two digits, and is taken as 1969 to 2068. */
    bool is_in_any_order; /* `day_first` had no say in it. */
    bool has_time;
    int32_t hour, minute, second;
    char fraction[10]; /* The digits after the seconds. */
    bool has_zone;
    int32_t zone_minutes;
} spelled_date;

/* 2024-03-15, 2024/3/15, 2024年3月15日, 15.03.2024, 15-MAR-24, March 15, 2024, 3/15/2024 and the like, with or
 * without a weekday, a time and a zone. `day_first` settles only 03/04/2024 and 03-04-2024. */
bool spelling_read_date(spelled_date *out, slice text, bool day_first);

/* A spreadsheet's count of days, such as 45366.4375, to the second. */
bool spelling_read_serial(spelled_date *out, slice text);

/* The --date-format that a number is likely in if it is a date of our times, or NULL. Equal answers are one pointer. */
const char *spelling_guess_date_format(slice number);

#define DATE_FORMAT_SERIAL "excel"

/* In ISO 8601, with just the parts that it has. */
void spelling_add_date(buffer *out, const spelled_date *date);
