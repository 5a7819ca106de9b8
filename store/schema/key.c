/* Whole keys and their salts.
 *
 * A binary salt is the bucket in one byte, or in two, big-endian, past 256 buckets. A text salt is
 * the bucket zero-padded, then `|`. The salted parts are hashed as text, with numbers in decimal and
 * in the key's unit. The Java hashes take them joined by `|`; XXH3 takes each, seeded by the last.
 */
#include "store/schema/key.h"
#include "store/base/text.h"
#include <stdlib.h>
#include <unicode/utf16.h>
#include <xxhash.h>

int key_part_of(const key_design *design, const schema_field *field)
{
    for (size_t i = 0; i < design->part_count; i++) {
        if (design->parts[i].field->number == field->number)
            return (int)i;
    }
    return -1;
}

/* Carries on String.hashCode, which is over UTF-16. */
static uint32_t java_hash(uint32_t hash, slice text)
{
    while (text.size > 0) {
        const int32_t code = text_take_character(&text);
        hash = U_IS_BMP(code) ? hash * 31 + (uint32_t)code : (hash * 31 + U16_LEAD(code)) * 31 + U16_TRAIL(code);
    }
    return hash;
}

bool key_bucket_of_values(uint32_t *out, const key_design *design, const field_value *values)
{
    *out = 0;
    if (design->buckets == 1 || design->hash == SALT_UNKNOWN)
        return design->buckets == 1;
    uint64_t hash = 0;
    bool first = true;
    for (size_t i = 0; i < design->part_count; i++) {
        const key_part *part = &design->parts[i];
        if (!part->salted)
            continue;
        char room[SCALAR_SPELLING_BYTES];
        const scalar number = {.kind = SCALAR_INTEGER, .integer = key_part_number(part, values[i].number)};
        const slice text = key_part_is_string(design, i) ? values[i].bytes : scalar_text(&number, room);
        if (design->hash == SALT_XXH3)
            hash = XXH3_64bits_withSeed(text.data, text.size, hash);
        else
            hash = java_hash(first ? 0 : (uint32_t)hash * 31 + KEY_SEPARATOR, text);
        first = false;
    }
    if (design->hash == SALT_JAVA)
        *out = (uint32_t)abs((int32_t)(uint32_t)hash % (int32_t)design->buckets);
    else
        *out = (uint32_t)((design->hash == SALT_JAVA_MASK ? hash & INT32_MAX : hash) % design->buckets);
    return true;
}

void key_add_salt(buffer *out, const key_design *design, uint32_t bucket)
{
    uint8_t *to = buffer_reserve(out, design->salt_bytes);
    if (to == NULL || design->salt_bytes == 0)
        return;
    size_t at = design->salt_bytes;
    out->size += at;
    if (design->style == KEY_TEXT)
        to[--at] = KEY_SEPARATOR;
    for (; at > 0; bucket /= design->style == KEY_TEXT ? 10 : 256)
        to[--at] = (uint8_t)(design->style == KEY_TEXT ? '0' + bucket % 10 : bucket);
}

bool key_bucket(uint32_t *out, const key_design *design, slice stored)
{
    *out = 0;
    if (design->salt_bytes == 0 || stored.size < design->salt_bytes)
        return design->salt_bytes == 0;
    const bool is_text = design->style == KEY_TEXT;
    const size_t digits = design->salt_bytes - (is_text ? 1 : 0);
    for (size_t i = 0; i < digits && *out < design->buckets; i++) {
        const uint8_t byte = stored.data[i];
        if (is_text && (byte < '0' || byte > '9'))
            return false;
        *out = is_text ? *out * 10 + (uint32_t)(byte - '0') : *out << 8 | byte;
    }
    return *out < design->buckets && (!is_text || stored.data[digits] == KEY_SEPARATOR);
}

static status check_size(const key_design *design, slice stored, error_info *err)
{
    if (stored.size > ROW_KEY_BYTES_MAX)
        return error_set(err, STATUS_INVALID, "the row key has %zu bytes; the limit is %d", stored.size,
                         ROW_KEY_BYTES_MAX);
    const bool is_terminated = design->part_count == 1 && design->style == KEY_BINARY && key_part_is_string(design, 0);
    if (stored.size <= design->salt_bytes + (is_terminated ? 1 : 0))
        return error_set(err, STATUS_INVALID, "the row key is empty");
    return STATUS_OK;
}

static status add_salt_of_values(buffer *out, const key_design *design, const field_value *values, error_info *err)
{
    uint32_t bucket;
    if (!key_bucket_of_values(&bucket, design, values))
        return error_set(err, STATUS_INVALID,
                         "the salt's hash is [unknown], so a row can be written only under its stored key");
    key_add_salt(out, design, bucket);
    return STATUS_OK;
}

status key_encode(buffer *out, const key_design *design, const field_value *values, error_info *err)
{
    const size_t start = out->size;
    status rc = add_salt_of_values(out, design, values, err);
    if (rc == STATUS_OK)
        rc = key_add_parts(out, design, values, design->part_count, err);
    return rc == STATUS_OK ? check_size(design, slice_drop(buffer_slice(out), start), err) : rc;
}

status key_decode(field_value *values, const key_design *design, slice stored, arena *memory, error_info *err)
{
    uint32_t bucket;
    if (!key_bucket(&bucket, design, stored))
        return error_set(err, STATUS_INVALID, "the key does not start with one of the table's %u buckets",
                         design->buckets);
    return key_decode_unsalted(values, design, key_unsalted(design, stored), memory, err);
}

status key_check(const key_design *design, slice stored, error_info *err)
{
    if (design->pending)
        return error_set(err, STATUS_INVALID, "the key fields have no types yet: map them, or write a document first");
    field_value values[KEY_PARTS_MAX] = {0};
    arena memory = {0};
    status rc = check_size(design, stored, err);
    if (rc == STATUS_OK)
        rc = key_decode(values, design, stored, &memory, err);
    uint32_t given;
    uint32_t due;
    if (rc == STATUS_OK && key_bucket(&given, design, stored) && key_bucket_of_values(&due, design, values) &&
        given != due)
        rc = error_set(err, STATUS_INVALID, "the key is in bucket %u, but its salt puts it in bucket %u", given, due);
    arena_free(&memory);
    return rc;
}

status key_from_unsalted(buffer *out, const key_design *design, slice unsalted, error_info *err)
{
    field_value values[KEY_PARTS_MAX] = {0};
    arena memory = {0};
    const size_t start = out->size;
    status rc = key_decode_unsalted(values, design, unsalted, &memory, err);
    if (rc == STATUS_OK)
        rc = add_salt_of_values(out, design, values, err);
    arena_free(&memory);
    if (rc != STATUS_OK)
        return rc;
    buffer_add(out, unsalted);
    return out->failed ? error_no_memory(err) : check_size(design, slice_drop(buffer_slice(out), start), err);
}
