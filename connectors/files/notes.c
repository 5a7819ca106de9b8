#include "connectors/files/notes.h"
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

void notes_add(buffer *notes, file_place place, const char *format, ...)
{
    char text[ERROR_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    buffer_printf(notes, "%s:%" PRIu64 ": %s", place.file, place.line, text);
    buffer_add_u8(notes, 0);
}
