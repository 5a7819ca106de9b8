/* A key's `_id`.
 *
 * With no rowkey, any UTF-8 text is a key and its own id, which leaves no id free for the keys that
 * are not UTF-8. So such a key takes its \xNN text S, and the keys that this displaces each move
 * along by one: the key S has the id S\, the key S\ has S\\, and so on.
 */
#include "store/base/text.h"
#include "store/schema/key.h"

enum { ID_ESCAPE = '\\' };

/* Whether `text`, less any backslashes at its end, is the \xNN text of bytes that are not UTF-8.
 * If so, they are appended to *bytes. */
static bool names_binary_key(buffer *bytes, slice text)
{
    while (text.size > 0 && text.data[text.size - 1] == ID_ESCAPE)
        text.size--;
    if (text.size == 0 || memchr(text.data, ID_ESCAPE, text.size) == NULL)
        return false;
    error_info ignored;
    buffer again = {0};
    bool names = text_unescape(bytes, text, &ignored) == STATUS_OK && !text_is_utf8(buffer_slice(bytes));
    if (names) {
        text_escape(&again, buffer_slice(bytes));
        names = slice_equal(buffer_slice(&again), text);
    }
    bytes->failed |= again.failed;
    buffer_free(&again);
    return names;
}

static void add_id_of_plain_key(buffer *out, slice key)
{
    if (!text_is_utf8(key)) {
        text_escape(out, key);
        return;
    }
    buffer bytes = {0};
    buffer_add(out, key);
    if (names_binary_key(&bytes, key))
        buffer_add_u8(out, ID_ESCAPE);
    out->failed |= bytes.failed;
    buffer_free(&bytes);
}

static void add_plain_key_of_id(buffer *out, slice id)
{
    buffer bytes = {0};
    if (!names_binary_key(&bytes, id))
        buffer_add(out, id);
    else if (id.data[id.size - 1] == ID_ESCAPE)
        buffer_add(out, slice_take(id, id.size - 1));
    else
        buffer_add(out, buffer_slice(&bytes));
    out->failed |= bytes.failed;
    buffer_free(&bytes);
}

static void add_id_string(buffer *out, slice text)
{
    uint8_t *to = buffer_reserve(out, 2 * text.size);
    if (to == NULL)
        return;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == KEY_SEPARATOR || text.data[i] == ID_ESCAPE)
            *to++ = ID_ESCAPE;
        *to++ = text.data[i];
    }
    out->size = (size_t)(to - out->data);
}

void key_add_id(buffer *out, const key_design *design, slice stored)
{
    if (design->part_count == 0) {
        add_id_of_plain_key(out, stored);
        return;
    }
    field_value values[KEY_PARTS_MAX];
    arena memory = {0};
    error_info ignored;
    const bool fits = key_decode(values, design, stored, &memory, &ignored) == STATUS_OK;
    if (!fits)
        text_escape(out, stored); /* Another program's row, which can still be shown. */
    for (size_t i = 0; fits && i < design->part_count; i++) {
        if (i > 0)
            buffer_add_u8(out, KEY_SEPARATOR);
        if (key_part_is_string(design, i))
            add_id_string(out, values[i].bytes);
        else
            buffer_add_int(out, key_part_number(&design->parts[i], values[i].number));
    }
    arena_free(&memory);
}

void key_add_id_json(buffer *out, const key_design *design, slice stored)
{
    const size_t start = out->size;
    buffer_add_u8(out, '"');
    key_add_id(out, design, stored);
    bool is_plain = true;
    for (size_t at = start + 1; at < out->size; at++)
        is_plain &= out->data[at] >= ' ' && out->data[at] != '"' && out->data[at] != '\\';
    if (is_plain) {
        buffer_add_u8(out, '"');
        return;
    }
    buffer id = {0};
    buffer_add(&id, slice_drop(buffer_slice(out), start + 1));
    out->size = start;
    json_add_string(out, buffer_slice(&id));
    out->failed |= id.failed;
    buffer_free(&id);
}

/* Takes all up to the next `|` that is not escaped. */
static bool take_id_part(slice *out, slice *id, arena *memory)
{
    size_t end = 0;
    size_t escapes = 0;
    for (; end < id->size && id->data[end] != KEY_SEPARATOR; end++) {
        if (id->data[end] != ID_ESCAPE)
            continue;
        escapes++;
        end++;
        if (end == id->size || (id->data[end] != KEY_SEPARATOR && id->data[end] != ID_ESCAPE))
            return false;
    }
    const slice escaped = slice_take(*id, end);
    *id = slice_drop(*id, end);
    *out = escaped;
    if (escapes == 0)
        return true;
    uint8_t *text = arena_alloc(memory, end - escapes);
    *out = slice_of(text, end - escapes);
    for (size_t at = 0; text != NULL && at < end; at++) {
        at += escaped.data[at] == ID_ESCAPE;
        *text++ = escaped.data[at];
    }
    return text != NULL;
}

/* One spelling only, or a row would have several ids. */
static bool parse_id_number(int64_t *out, const key_part *part, slice text)
{
    char room[SCALAR_SPELLING_BYTES];
    scalar number = {.kind = SCALAR_INTEGER};
    return text_parse_int(&number.integer, text) && slice_equal(text, scalar_text(&number, room)) &&
           key_part_value(out, part, number.integer);
}

static status parse_id(field_value *values, const key_design *design, slice id, arena *memory, error_info *err)
{
    slice rest = id;
    for (size_t i = 0; i < design->part_count; i++) {
        const key_part *part = &design->parts[i];
        uint8_t separator;
        slice text;
        values[i] = (field_value){0};
        if ((i > 0 && !take_u8(&separator, &rest)) || !take_id_part(&text, &rest, memory) ||
            (!key_part_is_string(design, i) && !parse_id_number(&values[i].number, part, text)))
            return error_set(err, STATUS_INVALID, "_id [%.*s] does not fit the table's rowkey at part [%s]",
                             SLICE_ARGS(id), part->field->name);
        values[i].bytes = text;
    }
    if (rest.size > 0)
        return error_set(err, STATUS_INVALID, "_id [%.*s] has more parts than the table's rowkey, which has %zu",
                         SLICE_ARGS(id), design->part_count);
    return STATUS_OK;
}

static status add_key_of_id(buffer *out, const key_design *design, slice id, bool with_salt, error_info *err)
{
    if (id.size == 0 || !text_is_utf8(id))
        return error_set(err, STATUS_INVALID, "%s", id.size == 0 ? "_id is empty" : "_id is not UTF-8");
    if (design->part_count == 0) {
        const size_t start = out->size;
        add_plain_key_of_id(out, id);
        return out->failed ? error_no_memory(err) : key_check(design, slice_drop(buffer_slice(out), start), err);
    }
    field_value values[KEY_PARTS_MAX];
    arena memory = {0};
    status rc = parse_id(values, design, id, &memory, err);
    if (rc == STATUS_OK)
        rc = with_salt ? key_encode(out, design, values, err)
                       : key_add_parts(out, design, values, design->part_count, err);
    arena_free(&memory);
    return rc;
}

status key_from_id(buffer *out, const key_design *design, slice id, error_info *err)
{
    return add_key_of_id(out, design, id, true, err);
}

status key_unsalted_from_id(buffer *out, const key_design *design, slice id, error_info *err)
{
    return add_key_of_id(out, design, id, false, err);
}
