/* connectors/files/dates.h: a file's dates under --date-format and --time-zone, rewritten as ISO 8601. */
#pragma once
#include "connectors/files/date_spelling.h"
#include "store/schema/date.h"

typedef enum day_order { ORDER_UNKNOWN, ORDER_DAY_FIRST, ORDER_MONTH_FIRST } day_order;

/* JSON is stored as written, so its dates need patterns in the mapping. A set of those has a bit for each. */
enum { DATE_PATTERNS = 63 };

typedef struct file_dates {
    const date_format *format; /* Or NULL. */
    bool reads_serials;        /* The format is DATE_FORMAT_SERIAL. */
    bool format_is_epoch;      /* Any integer fits it, so fitting it is no sign of a date. */
    day_order order;           /* As the format has it. */
    const date_zone *zone;     /* NULL for UTC. */
    const date_format *patterns[DATE_PATTERNS];
} file_dates;

/* Either may be NULL. `format` is a Java pattern; of strftime's, only the order of %d and %m counts. */
status file_dates_open(file_dates *out, arena *memory, const char *format, const char *zone, error_info *err);

/* Whether the text fits the format that was given. */
bool file_dates_fit_format(const file_dates *dates, slice text);

/* Appends the text's instant, in the zone that was given unless it has its own. False if it is no date. */
bool file_dates_add(buffer *out, const file_dates *dates, slice text, bool day_first);

/* A pattern that reads the text and suits the order, as a set of one; or 0. Those in `likely` are tried first. */
uint64_t file_dates_find_pattern(const file_dates *dates, slice text, bool day_first, uint64_t likely);
void file_dates_add_patterns(buffer *out, uint64_t patterns); /* Each after "||". */
