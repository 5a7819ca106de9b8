/* connectors/files/spelling.h: the steps by which numbers and dates are read. Private to this folder.
 *
 * Each `take` moves *text past what it finds at the front, and leaves it alone if that is not there.
 */
#pragma once
#include "store/base/text.h"

enum { SPELLING_BYTES_MAX = 128 };

/* ASCII letters in the literal are small, and match either case. */
static inline bool take(slice *text, const char *literal)
{
    size_t size = 0;
    for (; literal[size] != 0; size++) {
        const uint8_t wanted = (uint8_t)literal[size], case_bit = wanted >= 'a' && wanted <= 'z' ? 0x20 : 0;
        if (size == text->size || (text->data[size] | case_bit) != wanted)
            return false;
    }
    *text = slice_drop(*text, size);
    return true;
}

/* Takes one of these ASCII characters and returns it, or returns 0. */
static inline uint8_t take_one_of(slice *text, const char *characters)
{
    for (; text->size > 0 && *characters != 0; characters++) {
        if (text->data[0] == (uint8_t)*characters) {
            *text = slice_drop(*text, 1);
            return (uint8_t)*characters;
        }
    }
    return 0;
}

static inline bool take_space(slice *text)
{
    return take(text, " ") || take(text, "\u00A0") || take(text, "\u202F");
}

static inline slice take_digits(slice *text)
{
    const slice digits = slice_take(*text, text_count_digits(*text));
    *text = slice_drop(*text, digits.size);
    return digits;
}

static inline int32_t spelling_narrow_character(int32_t character)
{
    return character > 0xFF00 && character < 0xFF5F ? character - 0xFEE0 : character;
}

/* The text with ASCII for its full-width characters, as East Asian keyboards type them; empty if it is too long. */
static inline slice spelling_narrow(uint8_t room[SPELLING_BYTES_MAX], slice text)
{
    if (text.size == 0 || text.size > SPELLING_BYTES_MAX)
        return SLICE_EMPTY;
    if (memchr(text.data, 0xEF, text.size) == NULL)
        return text;
    uint8_t *to = room;
    while (text.size > 0) {
        const slice before = text;
        const int32_t character = spelling_narrow_character(text_take_character(&text));
        if (character >= 0 && character < 0x80)
            *to++ = (uint8_t)character;
        else
            to = slice_copy_to(to, slice_take(before, before.size - text.size));
    }
    return slice_of(room, (size_t)(to - room));
}
