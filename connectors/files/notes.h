/* connectors/files/notes.h: what a reader of files decided on its own, or doubts. Each note names the flag that
 * settles it otherwise. They gather in a buffer, each ended by a NUL.
 */
#pragma once
#include "store/base/buffer.h"
#include <inttypes.h>

typedef struct file_place {
    const char *file;
    uint64_t line;
} file_place;

#define notes_add(notes, place, format, ...) \
    (buffer_printf(notes, "%s:%" PRIu64 ": " format, (place).file, (place).line, __VA_ARGS__), buffer_add_u8(notes, 0))
