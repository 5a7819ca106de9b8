/* store/base/log.h: lines on standard error, for what has no caller to be returned to.
 *
 *     text:  2024-03-15T09:30:00.250Z warning: slow query {"took_ms":1200}
 *     JSON:  {"time":"2024-03-15T09:30:00.250Z","level":"warning","message":"slow query","took_ms":1200}
 *
 * Invariant: an entry is one line, whatever its message quotes.
 * Threads:   any; lines never interleave.
 */
#pragma once
#include "store/base/slice.h"
#include "store/base/status.h"

typedef enum log_level { LOG_DEBUG, LOG_INFO, LOG_WARN, LOG_ERROR, LOG_OFF } log_level;
typedef enum log_format { LOG_TEXT, LOG_JSON } log_format;

/* In the order of the enums; NULL ends each. */
extern const char *const LOG_LEVEL_NAMES[];
extern const char *const LOG_FORMAT_NAMES[];

void log_set_level(log_level least);    /* LOG_WARN at first. */
void log_set_format(log_format format); /* LOG_TEXT at first. */
bool log_shows(log_level level);

PRINTF_LIKE(2, 3) void log_write(log_level level, const char *format, ...);
/* `fields` is a JSON object with at least one member, or is empty. */
void log_event(log_level level, const char *message, slice fields);

uint64_t log_count(log_level level); /* Of the entries so far, shown or not. */
