#include "connectors/cli/display.h"
#include "store/base/clock.h"
#include "store/base/text.h"
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { BAR_CELLS = 24, REDRAW_MS = 100, WIDTH_DEFAULT = 80 };

const char CLOSED_PIPE_ERROR[] = "closed pipe";

static int bar_width;    /* Of the one that is shown, or 0. */
static int output_errno; /* Of the first write to standard output that failed. */

static const char *style_code(FILE *to, display_style style)
{
    static const char *const codes[] = {
        [STYLE_PLAIN] = "\x1B[0m", [STYLE_HEADING] = "\x1B[1m", [STYLE_KEY] = "\x1B[36m",
        [STYLE_ASIDE] = "\x1B[2m", [STYLE_NOTE] = "\x1B[33m",   [STYLE_ERROR] = "\x1B[31m"};
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
    const bool is_wanted = (refusal == NULL || refusal[0] == 0) && (terminal == NULL || strcmp(terminal, "dumb") != 0);
    return is_wanted && isatty(fileno(to)) ? codes[style] : "";
}

const char *display_style_code(display_style style)
{
    return style_code(stdout, style);
}

static void notice_failure(void)
{
    if (output_errno == 0 && ferror(stdout))
        output_errno = errno ? errno : EIO;
}

static void flush_output(void)
{
    (void)fflush(stdout);
    notice_failure();
}

void display_end_progress(void)
{
    if (bar_width > 0)
        (void)fprintf(stderr, "\r%*s\r", bar_width, "");
    bar_width = 0;
}

PRINTF_LIKE(3, 0) static void print_line(FILE *to, display_style style, const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        return;
    buffer line = {0};
    buffer_add_string(&line, style != STYLE_PLAIN ? style_code(to, style) : "");
    text_add_printable(&line, slice_of_string(text));
    buffer_add_string(&line, style != STYLE_PLAIN ? style_code(to, STYLE_PLAIN) : "");
    buffer_add_u8(&line, '\n');
    display_end_progress();
    flush_output();
    (void)fputs(buffer_string(&line), to);
    notice_failure();
    buffer_free(&line);
    free(text);
}

void display_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(stdout, STYLE_PLAIN, format, arguments);
    va_end(arguments);
}

void display_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(stderr, STYLE_NOTE, format, arguments);
    va_end(arguments);
}

void display_aside(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(stdout, STYLE_ASIDE, format, arguments);
    va_end(arguments);
}

void display_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(stderr, STYLE_ERROR, format, arguments);
    va_end(arguments);
}

void display_text(slice text)
{
    display_end_progress();
    if (text.size > 0)
        (void)fwrite(text.data, 1, text.size, stdout);
    notice_failure();
}

/* JSON may hold DEL and the C1 controls unescaped, and a terminal obeys those. A piece may end inside one. */
static void print_json_for_terminal(slice piece)
{
    static bool holds_lead;
    for (size_t i = 0; i < piece.size; i++) {
        const uint8_t byte = piece.data[i];
        const bool is_control = byte == 0x7F || (holds_lead && byte <= 0x9F);
        if (holds_lead && !is_control)
            putchar(0xC2);
        holds_lead = byte == 0xC2;
        if (is_control)
            printf("\\u%04x", byte);
        else if (!holds_lead)
            putchar(byte);
    }
}

static status output_status(error_info *err)
{
    notice_failure();
    if (output_errno == EPIPE)
        return error_typed(err, STATUS_CANCELLED, CLOSED_PIPE_ERROR, "nobody reads the output");
    return output_errno ? error_from_errno(err, output_errno, "writing the output") : STATUS_OK;
}

status display_json(slice piece, error_info *err)
{
    display_end_progress();
    static int is_terminal = -1; /* Asked once, since this is called for each row of an export. */
    is_terminal = is_terminal < 0 ? isatty(STDOUT_FILENO) : is_terminal;
    if (is_terminal)
        print_json_for_terminal(piece);
    else
        display_text(piece);
    return output_status(err);
}

status display_buffer(buffer *text, error_info *err)
{
    const status rc = buffer_status(text, err);
    if (rc == STATUS_OK)
        display_text(buffer_slice(text));
    buffer_free(text);
    return rc == STATUS_OK ? output_status(err) : rc;
}

status display_flush(error_info *err)
{
    flush_output();
    return output_status(err);
}

static size_t terminal_width(int descriptor)
{
    struct winsize size;
    if (ioctl(descriptor, TIOCGWINSZ, &size) != 0)
        return SIZE_MAX;
    return size.ws_col ? size.ws_col : WIDTH_DEFAULT;
}

size_t display_width(void)
{
    return terminal_width(STDOUT_FILENO);
}

bool display_notes_are_watched(void)
{
    return isatty(STDERR_FILENO);
}

void display_progress(double fraction, const char *format, ...)
{
    static int64_t drawn_ms;
    const int64_t now_ms = clock_elapsed_ms();
    if (now_ms - drawn_ms < REDRAW_MS)
        return;
    drawn_ms = now_ms;
    const size_t width = terminal_width(STDERR_FILENO);
    if (width == SIZE_MAX)
        return;

    char label[160], bar[BAR_CELLS + 16] = "";
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(label, sizeof label, format, arguments);
    va_end(arguments);
    if (fraction >= 0) {
        const int percent = fraction < 1 ? (int)(fraction * 100) : 100;
        (void)snprintf(bar, sizeof bar, "[%-*.*s] %3d%%  ", BAR_CELLS, percent * BAR_CELLS / 100,
                       "########################", percent);
    }
    const size_t room = width > strlen(bar) ? width - strlen(bar) - 1 : 0;
    flush_output();
    display_end_progress();
    bar_width = fprintf(stderr, "%s%.*s", bar, (int)room, label);
}

short_text display_count(uint64_t count)
{
    char digits[24];
    const int size = snprintf(digits, sizeof digits, "%" PRIu64, count);
    short_text out = {""};
    char *to = out.text;
    for (int i = 0; i < size; i++) {
        if (i > 0 && (size - i) % 3 == 0)
            *to++ = ',';
        *to++ = digits[i];
    }
    return out;
}

short_text display_bytes(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        amount /= 1024;
    short_text out;
    (void)snprintf(out.text, sizeof out.text, "%.*f %s", unit > 0, amount, units[unit]);
    return out;
}
