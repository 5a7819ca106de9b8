#include "store/schema/key_part.h"
#include "store/base/ordered.h"
#include "store/base/text.h"
#include "store/schema/calendar.h"

enum { STRING_END = 0x00, STRING_ESCAPE = 0x01, NUMBER_BYTES = 8 };

static const uint8_t ESCAPED_SEPARATOR[] = {KEY_SEPARATOR - 1, 0xFF};

static bool is_last(const key_design *design, size_t position)
{
    return position + 1 == design->part_count;
}

static uint8_t flip_of(const key_design *design, size_t position)
{
    return design->parts[position].descending ? 0xFF : 0x00;
}

static uint64_t all_nines(size_t width)
{
    uint64_t nines = 0;
    while (width-- > 0)
        nines = nines * 10 + 9;
    return nines;
}

int64_t key_part_number(const key_part *part, int64_t value)
{
    return key_part_scale(part) == 1 ? value : floor_divide(value, key_part_scale(part));
}

bool key_part_value(int64_t *out, const key_part *part, int64_t number)
{
    return !__builtin_mul_overflow(number, key_part_scale(part), out) && *out >= value_least(part->field->type) &&
           *out <= value_greatest(part->field->type);
}

void key_part_limits(int64_t *least, int64_t *greatest, const key_design *design, size_t position)
{
    const key_part *part = &design->parts[position];
    *least = design->style == KEY_TEXT ? 0 : value_least(part->field->type) / key_part_scale(part);
    *greatest = value_greatest(part->field->type) / key_part_scale(part);
    if (design->style == KEY_TEXT && all_nines(part->width) < (uint64_t)*greatest)
        *greatest = (int64_t)all_nines(part->width);
}

static void add_number(buffer *out, const key_design *design, size_t position, int64_t number)
{
    const key_part *part = &design->parts[position];
    uint8_t *to = buffer_reserve(out, KEY_WIDTH_MAX + 1);
    if (to == NULL)
        return;
    if (design->style == KEY_TEXT) {
        uint64_t digits = part->descending ? all_nines(part->width) - (uint64_t)number : (uint64_t)number;
        for (size_t at = part->width; at-- > 0; digits /= 10)
            to[at] = (uint8_t)('0' + digits % 10);
        to[part->width] = KEY_SEPARATOR;
        out->size += part->width + (is_last(design, position) ? 0U : 1U);
        return;
    }
    out->size += (size_t)(store_ordered(to, number, part->descending) - to);
}

void key_add_string_start(buffer *out, const key_design *design, size_t position, slice text)
{
    uint8_t *to = buffer_reserve(out, 2 * text.size);
    if (to == NULL)
        return;
    const uint8_t flip = flip_of(design, position);
    for (size_t i = 0; i < text.size; i++) {
        const uint8_t byte = text.data[i];
        if (design->style == KEY_BINARY && byte <= STRING_ESCAPE) {
            *to++ = STRING_ESCAPE ^ flip;
            *to++ = (uint8_t)((byte + 1) ^ flip);
        } else if (design->style == KEY_TEXT && byte == KEY_SEPARATOR && !is_last(design, position)) {
            to = slice_copy_to(to, slice_of(ESCAPED_SEPARATOR, sizeof ESCAPED_SEPARATOR));
        } else {
            *to++ = byte ^ flip;
        }
    }
    out->size = (size_t)(to - out->data);
}

bool key_add_part(buffer *out, const key_design *design, size_t position, field_value value)
{
    if (key_part_is_string(design, position)) {
        key_add_string_start(out, design, position, value.bytes);
        if (design->style == KEY_BINARY)
            buffer_add_u8(out, STRING_END ^ flip_of(design, position));
        else if (!is_last(design, position))
            buffer_add_u8(out, KEY_SEPARATOR);
        return true;
    }
    const int64_t number = key_part_number(&design->parts[position], value.number);
    int64_t least;
    int64_t greatest;
    key_part_limits(&least, &greatest, design, position);
    if (number < least || number > greatest)
        return false;
    add_number(out, design, position, number);
    return true;
}

status key_add_parts(buffer *out, const key_design *design, const field_value *values, size_t count, error_info *err)
{
    for (size_t i = 0; i < count; i++) {
        if (key_add_part(out, design, i, values[i]))
            continue;
        int64_t least;
        int64_t greatest;
        key_part_limits(&least, &greatest, design, i);
        return error_set(err, STATUS_INVALID, "key field [%s] is %lld, but the key holds only %lld to %lld",
                         design->parts[i].field->name, (long long)key_part_number(&design->parts[i], values[i].number),
                         (long long)least, (long long)greatest);
    }
    return buffer_status(out, err);
}

/* Of the part at the front of `rest`, with its terminator; SIZE_MAX if it is cut short. */
static size_t part_size(const key_design *design, size_t position, slice rest)
{
    if (design->style == KEY_TEXT && is_last(design, position))
        return key_part_is_string(design, position) || rest.size >= design->parts[position].width ? rest.size
                                                                                                  : SIZE_MAX;
    if (rest.size == 0)
        return SIZE_MAX;
    const uint8_t flip = flip_of(design, position);
    const size_t tag = rest.data[0] ^ flip;
    if (design->style == KEY_BINARY && tag >= ORDERED_TAG_NEGATIVE)
        return 1 + (tag == ORDERED_TAG_NEGATIVE ? NUMBER_BYTES : tag - ORDERED_TAG_ZERO);
    const uint8_t *end = memchr(rest.data, design->style == KEY_TEXT ? KEY_SEPARATOR : STRING_END ^ flip, rest.size);
    return end != NULL ? (size_t)(end - rest.data) + 1 : SIZE_MAX;
}

size_t key_split(slice parts[KEY_PARTS_MAX], const key_design *design, slice unsalted)
{
    size_t count = 0;
    while (count < design->part_count && take_bytes(&parts[count], &unsalted, part_size(design, count, unsalted)))
        count++;
    return count;
}

static bool decode_binary_number(int64_t *out, slice part, uint8_t flip)
{
    const size_t tag = part.data[0] ^ flip;
    if (tag < ORDERED_TAG_NEGATIVE || part.size > 1 + NUMBER_BYTES)
        return false;
    uint64_t bits = 0;
    for (size_t i = 1; i < part.size; i++)
        bits = bits << 8 | (uint8_t)(part.data[i] ^ flip);
    *out = (int64_t)bits;
    return (*out < 0) == (tag == ORDERED_TAG_NEGATIVE) && (part.size == 1 || part.data[1] != flip);
}

static bool decode_text_number(int64_t *out, slice digits, const key_part *part)
{
    uint64_t number = 0;
    if (digits.size != part->width)
        return false;
    for (size_t i = 0; i < digits.size; i++) {
        if (digits.data[i] < '0' || digits.data[i] > '9')
            return false;
        number = number * 10 + (uint64_t)(digits.data[i] - '0');
    }
    *out = (int64_t)(part->descending ? all_nines(part->width) - number : number);
    return *out >= 0;
}

/* `body` has no terminator. */
static bool decode_string(slice *out, const key_design *design, size_t position, slice body, arena *memory)
{
    const bool is_binary = design->style == KEY_BINARY;
    const uint8_t flip = flip_of(design, position);
    *out = body;
    if (body.size == 0 || (!is_binary && is_last(design, position)) ||
        (flip == 0 && memchr(body.data, is_binary ? STRING_ESCAPE : ESCAPED_SEPARATOR[1], body.size) == NULL))
        return true;
    uint8_t *text = arena_alloc(memory, body.size);
    if (text == NULL)
        return false;
    size_t size = 0;
    for (uint8_t byte; take_u8(&byte, &body);) {
        byte ^= flip;
        if (is_binary && byte == STRING_ESCAPE) {
            if (!take_u8(&byte, &body) || (uint8_t)((byte ^ flip) - 1) > STRING_ESCAPE)
                return false;
            byte = (uint8_t)((byte ^ flip) - 1);
        } else if (!is_binary && byte == ESCAPED_SEPARATOR[0] && body.size > 0 &&
                   body.data[0] == ESCAPED_SEPARATOR[1]) {
            body = slice_drop(body, 1);
            byte = KEY_SEPARATOR;
        }
        text[size++] = byte;
    }
    *out = slice_of(text, size);
    return true;
}

/* `part` is one of key_split's. A string is its bytes, or lives in `memory`. */
static bool decode_part(field_value *out, const key_design *design, size_t position, slice part, arena *memory)
{
    const bool is_binary = design->style == KEY_BINARY;
    const slice body = is_binary || !is_last(design, position) ? slice_take(part, part.size - 1) : part;
    *out = (field_value){0};
    if (key_part_is_string(design, position))
        return (!is_binary || (part.data[0] ^ flip_of(design, position)) < ORDERED_TAG_NEGATIVE) &&
               decode_string(&out->bytes, design, position, body, memory) && text_is_utf8(out->bytes);
    int64_t number;
    return (is_binary ? decode_binary_number(&number, part, flip_of(design, position))
                      : decode_text_number(&number, body, &design->parts[position])) &&
           key_part_value(&out->number, &design->parts[position], number);
}

status key_decode_unsalted(field_value *values, const key_design *design, slice unsalted, arena *memory,
                           error_info *err)
{
    slice parts[KEY_PARTS_MAX];
    const size_t count = key_split(parts, design, unsalted);
    size_t size = 0;
    for (size_t i = 0; i < design->part_count; i++) {
        if (i >= count || !decode_part(&values[i], design, i, parts[i], memory))
            return error_set(err, STATUS_INVALID, "the key does not fit the table's rowkey at part [%s]",
                             design->parts[i].field->name);
        size += parts[i].size;
    }
    if (design->part_count > 0 && size != unsalted.size)
        return error_set(err, STATUS_INVALID, "the key goes on after the last part of the table's rowkey");
    return STATUS_OK;
}

bool key_part_is_exact(const key_design *design, size_t position)
{
    return key_part_scale(&design->parts[position]) == 1;
}

bool key_part_is_ordered(const key_design *design, size_t position)
{
    return key_part_is_exact(design, position) &&
           (design->style == KEY_BINARY || !key_part_is_string(design, position) || is_last(design, position));
}
