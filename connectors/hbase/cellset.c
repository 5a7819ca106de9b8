#include "connectors/hbase/cellset.h"
#include <nettle/base64.h>
#include <stdlib.h>

/* A field's number and wire type. The gateway sends no wire type but these two. */
enum { WIRE_VARINT = 0, WIRE_BYTES = 2, WIRE_TYPE_MASK = 7 };
enum {
    TAG_ROW = 1 << 3 | WIRE_BYTES,
    TAG_KEY = 1 << 3 | WIRE_BYTES,
    TAG_CELL = 2 << 3 | WIRE_BYTES,
    TAG_COLUMN = 2 << 3 | WIRE_BYTES,
    TAG_STAMP = 3 << 3 | WIRE_VARINT,
    TAG_VALUE = 4 << 3 | WIRE_BYTES,
};

typedef struct message_field {
    uint64_t tag, number;
    slice bytes;
} message_field;

static status malformed(error_info *err)
{
    return error_set(err, STATUS_UNAVAILABLE, "the HBase gateway sent malformed rows");
}

static bool take_field(message_field *out, slice *message)
{
    if (!take_varint(&out->tag, message))
        return false;
    if ((out->tag & WIRE_TYPE_MASK) == WIRE_VARINT)
        return take_varint(&out->number, message);
    return (out->tag & WIRE_TYPE_MASK) == WIRE_BYTES && take_sized(&out->bytes, message);
}

/* False if the message is malformed; if not, a second walk needs no checks. */
static bool count_fields(size_t *count, slice message, uint64_t tag)
{
    message_field field = {0};
    for (*count = 0; message.size > 0; *count += field.tag == tag) {
        if (!take_field(&field, &message))
            return false;
    }
    return true;
}

/* Turns the columns, which are in memory of our own, into their stored form. */
static bool settle_row(const hbase_row *r)
{
    for (size_t i = 0; i < r->count; i++) {
        const slice column = r->cells[i].column;
        uint8_t *colon = column.size > 0 ? memchr(column.data, ':', column.size) : NULL;
        if (colon == NULL)
            return false;
        *colon = 0;
        if (i > 0 && slice_compare(r->cells[i - 1].column, column) >= 0)
            return false;
    }
    return r->key.size > 0 && r->count > 0;
}

static bool read_cell(hbase_cell *out, slice message)
{
    for (message_field field = {0}; message.size > 0;) {
        if (!take_field(&field, &message))
            return false;
        if (field.tag == TAG_COLUMN)
            out->column = field.bytes;
        else if (field.tag == TAG_STAMP)
            out->stamp_ms = (int64_t)field.number;
        else if (field.tag == TAG_VALUE)
            out->value = field.bytes;
    }
    return true;
}

static status read_row(hbase_row *out, arena *memory, slice message, error_info *err)
{
    size_t count;
    if (!count_fields(&count, message, TAG_CELL) || count == 0)
        return malformed(err);
    if ((out->cells = arena_array(memory, hbase_cell, count)) == NULL)
        return error_no_memory(err);
    for (message_field field = {0}; take_field(&field, &message);) {
        if (field.tag == TAG_KEY)
            out->key = field.bytes;
        else if (field.tag == TAG_CELL && !read_cell(&out->cells[out->count++], field.bytes))
            return malformed(err);
    }
    return settle_row(out) ? STATUS_OK : malformed(err);
}

status cellset_read_protobuf(hbase_rows *out, arena *memory, slice body, error_info *err)
{
    size_t count;
    if (!count_fields(&count, body, TAG_ROW))
        return malformed(err);
    *out = (hbase_rows){.items = arena_array(memory, hbase_row, count + 1)};
    if (out->items == NULL || !arena_copy(&body, memory, body))
        return error_no_memory(err);
    status rc = STATUS_OK;
    for (message_field field = {0}; rc == STATUS_OK && take_field(&field, &body);) {
        if (field.tag == TAG_ROW)
            rc = read_row(&out->items[out->count++], memory, field.bytes, err);
    }
    return rc;
}

status cellset_read_base64(slice *out, arena *memory, json_object *object, const char *name, error_info *err)
{
    json_object *member = json_member(object, name);
    if (!json_object_is_type(member, json_type_string))
        return malformed(err);
    const slice text = json_text(member);
    size_t size = BASE64_DECODE_LENGTH(text.size);
    uint8_t *bytes = arena_alloc(memory, size + 1);
    if (bytes == NULL)
        return error_no_memory(err);
    struct base64_decode_ctx decoder;
    base64_decode_init(&decoder);
    if (!base64_decode_update(&decoder, &size, bytes, text.size, (const char *)text.data) ||
        !base64_decode_final(&decoder))
        return malformed(err);
    *out = slice_of(bytes, size);
    return STATUS_OK;
}

static status read_json_row(hbase_row *out, arena *memory, json_object *given, error_info *err)
{
    json_object *cells = json_member(given, "Cell");
    out->count = json_list_count(cells);
    if ((out->cells = arena_array(memory, hbase_cell, out->count + 1)) == NULL)
        return error_no_memory(err);
    status rc = cellset_read_base64(&out->key, memory, given, "key", err);
    for (size_t i = 0; rc == STATUS_OK && i < out->count; i++) {
        json_object *one = json_list_at(cells, i);
        out->cells[i].stamp_ms = json_object_get_int64(json_member(one, "timestamp"));
        rc = cellset_read_base64(&out->cells[i].column, memory, one, "column", err);
        if (rc == STATUS_OK)
            rc = cellset_read_base64(&out->cells[i].value, memory, one, "$", err);
    }
    return rc != STATUS_OK || settle_row(out) ? rc : malformed(err);
}

status cellset_read_json(hbase_rows *out, arena *memory, json_object *body, error_info *err)
{
    json_object *rows = json_member(body, "Row");
    if (!json_object_is_type(rows, json_type_array))
        return malformed(err);
    out->count = json_list_count(rows);
    if ((out->items = arena_array(memory, hbase_row, out->count + 1)) == NULL)
        return error_no_memory(err);
    status rc = STATUS_OK;
    for (size_t i = 0; rc == STATUS_OK && i < out->count; i++)
        rc = read_json_row(&out->items[i], memory, json_list_at(rows, i), err);
    return rc;
}

static size_t field_size(size_t content_size)
{
    return 1 + varint_size(content_size) + content_size;
}

static size_t cell_size(const hbase_cell *c)
{
    return field_size(c->column.size) + 1 + varint_size((uint64_t)c->stamp_ms) + field_size(c->value.size);
}

/* With a colon for its zero byte. */
static void add_column(buffer *out, slice column)
{
    slice family;
    const bool has_qualifier = slice_cut(&family, &column, 0);
    buffer_add(out, family);
    if (has_qualifier)
        buffer_add_u8(out, ':');
    buffer_add(out, column);
}

static void add_tagged(buffer *out, uint8_t tag, uint64_t number)
{
    buffer_add_u8(out, tag);
    buffer_add_varint(out, number);
}

void cellset_add_row(buffer *out, const hbase_row *r)
{
    size_t size = field_size(r->key.size);
    for (size_t i = 0; i < r->count; i++)
        size += field_size(cell_size(&r->cells[i]));
    add_tagged(out, TAG_ROW, size);
    add_tagged(out, TAG_KEY, r->key.size);
    buffer_add(out, r->key);
    for (const hbase_cell *c = r->cells; c < r->cells + r->count; c++) {
        add_tagged(out, TAG_CELL, cell_size(c));
        add_tagged(out, TAG_COLUMN, c->column.size);
        add_column(out, c->column);
        add_tagged(out, TAG_STAMP, (uint64_t)c->stamp_ms);
        add_tagged(out, TAG_VALUE, c->value.size);
        buffer_add(out, c->value);
    }
}

static int compare_with_cell(const void *column, const void *c)
{
    return slice_compare(*(const slice *)column, ((const hbase_cell *)c)->column);
}

const hbase_cell *hbase_row_find(const hbase_row *r, slice column)
{
    return r->count > 0 ? bsearch(&column, r->cells, r->count, sizeof *r->cells, compare_with_cell) : NULL;
}

int64_t hbase_row_newest_ms(const hbase_row *r)
{
    int64_t newest_ms = 0;
    for (size_t i = 0; i < r->count; i++)
        newest_ms = r->cells[i].stamp_ms > newest_ms ? r->cells[i].stamp_ms : newest_ms;
    return newest_ms;
}

static void add_base64(buffer *out, slice bytes, void (*start)(struct base64_encode_ctx *encoder))
{
    char *text = (char *)buffer_reserve(out, BASE64_ENCODE_LENGTH(bytes.size) + BASE64_ENCODE_FINAL_LENGTH);
    if (text == NULL || bytes.size == 0)
        return;
    struct base64_encode_ctx encoder;
    start(&encoder);
    const size_t size = base64_encode_update(&encoder, text, bytes.size, bytes.data);
    out->size += size + base64_encode_final(&encoder, text + size);
}

void cellset_add_base64(buffer *path, slice bytes)
{
    add_base64(path, bytes, base64url_encode_init);
}

void cellset_put_base64(buffer *out, const char *name, slice bytes)
{
    json_put_raw(out, name, "\"");
    add_base64(out, bytes, base64_encode_init);
    buffer_add_u8(out, '"');
}

/* Padded base64 cannot be "schema" or the name of any other resource, but it can start with "multiget". The gateway
 * chooses the resource before it undoes escapes, so one escape settles that. */
void cellset_add_key_step(buffer *path, slice key)
{
    buffer text = {0};
    cellset_add_base64(&text, key);
    const slice step = buffer_slice(&text);
    const bool collides = slice_starts_with(step, SLICE_LITERAL("multiget"));
    buffer_add_string(path, collides ? "/%6D" : "/");
    buffer_add(path, slice_drop(step, collides));
    path->failed |= text.failed;
    buffer_free(&text);
}

void cellset_add_column_step(buffer *path, slice column)
{
    buffer name = {0};
    add_column(&name, column);
    cellset_add_base64(path, buffer_slice(&name));
    path->failed |= name.failed;
    buffer_free(&name);
}
