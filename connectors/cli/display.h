/* connectors/cli/display.h: what the commands print. Users' text never reaches a terminal with its
 * control characters. A terminal gets colour, unless NO_COLOR is set or TERM is dumb.
 */
#pragma once
#include "store/base/buffer.h"

typedef enum display_style {
    STYLE_PLAIN,
    STYLE_HEADING,
    STYLE_KEY,
    STYLE_ASIDE,
    STYLE_NOTE,
    STYLE_ERROR
} display_style;

/* What switches standard output to the style; "" if that gets no colour. */
const char *display_style_code(display_style style);

PRINTF_LIKE(1, 2) void display_line(const char *format, ...);  /* To standard output. */
PRINTF_LIKE(1, 2) void display_note(const char *format, ...);  /* To standard error. */
PRINTF_LIKE(1, 2) void display_aside(const char *format, ...); /* To standard output, and faint. */
PRINTF_LIKE(1, 2) void display_error(const char *format, ...); /* To standard error. */
void display_text(slice text);                                 /* Already printable; to standard output. */

status display_json(slice piece, error_info *err);    /* To standard output. */
status display_buffer(buffer *text, error_info *err); /* As display_text; it frees the buffer. */
status display_flush(error_info *err);                /* Fails if any output was lost. */

/* The `type` of the error from those three when nobody reads any more, as after `| head`. */
extern const char CLOSED_PIPE_ERROR[];

size_t display_width(void); /* Of the terminal; SIZE_MAX if standard output is none. */
bool display_notes_are_watched(void);

/* A bar on standard error, if that is a terminal; redrawn at most ten times a second, and erased by
 * the next line or note. A negative `fraction` is unknown. */
PRINTF_LIKE(2, 3) void display_progress(double fraction, const char *format, ...);
void display_end_progress(void);

typedef struct short_text {
    char text[32];
} short_text;

short_text display_count(uint64_t count); /* 39,244 */
short_text display_bytes(uint64_t bytes); /* 12.5 MiB */

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
