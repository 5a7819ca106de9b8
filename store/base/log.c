#include "store/base/log.h"
#include "store/base/json.h"
#include "store/base/text.h"
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

enum { NS_PER_MS = 1000 * 1000 };

const char *const LOG_LEVEL_NAMES[] = {"debug", "info", "warning", "error", "off", NULL};
const char *const LOG_FORMAT_NAMES[] = {"text", "json", NULL};

static _Atomic log_level least_level = LOG_WARN;
static _Atomic log_format line_format = LOG_TEXT;
static _Atomic uint64_t counts[LOG_OFF + 1];

void log_set_level(log_level least)
{
    least_level = least;
}

void log_set_format(log_format format)
{
    line_format = format;
}

bool log_shows(log_level level)
{
    return level >= least_level && level < LOG_OFF;
}

uint64_t log_count(log_level level)
{
    return counts[level];
}

static void add_time(buffer *line)
{
    struct timespec now;
    struct tm parts;
    char seconds[32];
    clock_gettime(CLOCK_REALTIME, &now);
    (void)strftime(seconds, sizeof seconds, "%FT%T", gmtime_r(&now.tv_sec, &parts));
    buffer_printf(line, "%s.%03ldZ", seconds, now.tv_nsec / NS_PER_MS);
}

/* Entries quote users' text, which must not forge lines or steer a terminal. */
static void add_text(buffer *line, log_level level, const char *message, slice fields)
{
    add_time(line);
    buffer_printf(line, " %s: ", LOG_LEVEL_NAMES[level]);
    text_add_printable(line, slice_of_string(message));
    buffer_add_string(line, fields.size != 0 ? " " : "");
    text_add_printable(line, fields);
}

static void add_json(buffer *line, log_level level, const char *message, slice fields)
{
    buffer_add_string(line, "{\"time\":\"");
    add_time(line);
    buffer_add_u8(line, '"');
    json_put_string(line, "level", LOG_LEVEL_NAMES[level]);
    json_put_string(line, "message", message);
    buffer_add_u8(line, fields.size != 0 ? ',' : '}');
    if (fields.size != 0)
        buffer_add(line, slice_drop(fields, 1));
}

void log_event(log_level level, const char *message, slice fields)
{
    counts[level]++;
    if (!log_shows(level))
        return;
    buffer line = {0};
    if (line_format == LOG_JSON)
        add_json(&line, level, message, fields);
    else
        add_text(&line, level, message, fields);
    buffer_add_u8(&line, '\n');
    (void)fputs(buffer_string(&line), stderr);
    buffer_free(&line);
}

void log_write(log_level level, const char *format, ...)
{
    char message[2 * ERROR_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    log_event(level, message, SLICE_EMPTY);
}
