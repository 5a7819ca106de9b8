/* connectors/files/notes.h: what a reader of files decided on its own, or doubts. Each note names the flag that
 * settles it otherwise. They gather in a buffer, each ended by a NUL.
 */
#pragma once
#include "store/base/buffer.h"

typedef struct file_place {
    const char *file;
    uint64_t line;
} file_place;

PRINTF_LIKE(3, 4) void notes_add(buffer *notes, file_place place, const char *format, ...);
