#include "connectors/api/target.h"
#include "store/base/text.h"
#include <ctype.h>

void api_target_add(buffer *target, slice text)
{
    for (size_t i = 0; i < text.size; i++) {
        const uint8_t byte = text.data[i];
        /* A dot too, or clients would fold the ids "." and ".." into the path. */
        if (byte < 0x80 &&
            (isalnum(byte) || byte == '-' || byte == '_' || byte == '~' || (byte == '.' && text.size > 2)))
            buffer_add_u8(target, byte);
        else
            buffer_printf(target, "%%%02X", byte);
    }
}

status api_target_decode(slice *out, arena *memory, slice text, uint8_t plus, error_info *err)
{
    uint8_t *bytes = arena_alloc(memory, text.size + 1);
    if (bytes == NULL)
        return error_no_memory(err);
    size_t size = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] != '%') {
            bytes[size++] = text.data[i] == '+' ? plus : text.data[i];
            continue;
        }
        if (text.size - i < 3 || text_hex_digit(text.data[i + 1]) < 0 || text_hex_digit(text.data[i + 2]) < 0)
            return error_set(err, STATUS_INVALID, "invalid escape sequence at index %zu of [%.*s]", i,
                             SLICE_ARGS(text));
        bytes[size++] = (uint8_t)(text_hex_digit(text.data[i + 1]) * 16 + text_hex_digit(text.data[i + 2]));
        i += 2;
    }
    bytes[size] = '\0';
    *out = slice_of(bytes, size);
    return STATUS_OK;
}
