/* store/schema/key_part.h: the encoding of one key part.
 *
 * Binary style. A descending part has every bit flipped.
 *     string           its UTF-8, with 00 as 01 01 and 01 as 01 02, then 00
 *     number < 0       F5, then 8 bytes of two's complement, big-endian
 *     number >= 0      F6 + N, then its N significant bytes, big-endian
 * UTF-8 has no byte from F5 up, so a key can be cut into parts without knowing their types.
 *
 * Text style. Every part but the last is followed by `|`.
 *     string           its UTF-8; in any part but the last `|` is written `{` FF, which sorts in
 *                      the same place and cannot be taken for the separator
 *     number           zero-padded to the part's width; if descending, all nines less the number
 */
#pragma once
#include "store/schema/key_design.h"

enum { KEY_SEPARATOR = '|', KEY_WIDTH_MAX = 19 };

/* Appends one part, with its terminator. False, appending nothing, if no key can hold the value. */
bool key_add_part(buffer *out, const key_design *design, size_t position, field_value value);

/* Cuts an unsalted key, or the start of one, into encoded parts, and returns how many are whole. */
size_t key_split(slice parts[KEY_PARTS_MAX], const key_design *design, slice unsalted);

/* Whether, among keys with the same earlier parts, this part's bytes are equal only for equal
 * values (a date in seconds is not), and whether they also sort as the values do, or in reverse if
 * it is descending (a string inside a text key does not). */
bool key_part_is_exact(const key_design *design, size_t position);
bool key_part_is_ordered(const key_design *design, size_t position);

/* For the rest of store/schema. */

static inline bool key_part_is_string(const key_design *design, size_t position)
{
    return design->parts[position].field->type == FIELD_KEYWORD;
}

/* How many of the field's units make one of the key's. */
static inline int64_t key_part_scale(const key_part *part)
{
    return part->field->type == FIELD_DATE && part->unit == KEY_UNIT_SECONDS ? 1000 : 1;
}

int64_t key_part_number(const key_part *part, int64_t value);            /* The value in the key's unit. */
bool key_part_value(int64_t *out, const key_part *part, int64_t number); /* The reverse, if the field holds it. */

/* The least and greatest number that the part can hold, in the key's unit. */
void key_part_limits(int64_t *least, int64_t *greatest, const key_design *design, size_t position);

void key_add_string_start(buffer *out, const key_design *design, size_t position, slice text); /* No terminator. */

/* Appends the first `count` parts; STATUS_INVALID names a value that does not fit. */
status key_add_parts(buffer *out, const key_design *design, const field_value *values, size_t count, error_info *err);

status key_decode_unsalted(field_value *values, const key_design *design, slice unsalted, arena *memory,
                           error_info *err);
