#include "connectors/library/member.h"
#include "store/base/text.h"
#include <math.h>

static const char *const TYPE_NAMES[] = {
    [ROWBRIDGE_STRING] = "STRING", [ROWBRIDGE_CHARS] = "CHARS", [ROWBRIDGE_BYTES] = "BYTES", [ROWBRIDGE_BOOL] = "BOOL",
    [ROWBRIDGE_INT] = "INT",       [ROWBRIDGE_UINT] = "UINT",   [ROWBRIDGE_FLOAT] = "FLOAT", [ROWBRIDGE_JSON] = "JSON"};

static bool is_integer(const member *m)
{
    return m->type == ROWBRIDGE_INT || m->type == ROWBRIDGE_UINT;
}

static bool holds_bytes(const member *m)
{
    return m->type == ROWBRIDGE_STRING || m->type == ROWBRIDGE_CHARS || m->type == ROWBRIDGE_BYTES;
}

static bool has_size_of_type(const member *m)
{
    switch (m->type) {
    case ROWBRIDGE_CHARS:
        return m->size > 0;
    case ROWBRIDGE_BYTES:
        return m->size == sizeof(rowbridge_bytes);
    case ROWBRIDGE_BOOL:
        return m->size == sizeof(bool);
    case ROWBRIDGE_INT:
    case ROWBRIDGE_UINT:
        return m->size == 1 || m->size == 2 || m->size == 4 || m->size == 8;
    case ROWBRIDGE_FLOAT:
        return m->size == sizeof(float) || m->size == sizeof(double);
    default:
        return m->size == sizeof(const char *);
    }
}

static bool suits(const member *m, field_type type)
{
    if (holds_bytes(m))
        return field_type_has_bytes(type) || type == FIELD_DATE;
    if (is_integer(m))
        return field_type_is_integer(type) || type == FIELD_DATE;
    return m->type == ROWBRIDGE_JSON ||
           (m->type == ROWBRIDGE_BOOL ? type == FIELD_BOOLEAN : field_type_is_floating(type));
}

status member_check(const member *m, error_info *err)
{
    if (m->type < ROWBRIDGE_STRING || m->type > ROWBRIDGE_JSON)
        return error_set(err, STATUS_INVALID, "[%s] has no known type", m->name);
    if (!has_size_of_type(m))
        return error_set(err, STATUS_INVALID, "[%s] has %zu bytes, which no ROWBRIDGE_%s has", m->name, m->size,
                         TYPE_NAMES[m->type]);
    if (m->field != NULL && !suits(m, m->field->type))
        return error_set(err, STATUS_INVALID, "[%s] is mapped as %s, which does not fit a ROWBRIDGE_%s", m->name,
                         field_type_name(m->field->type), TYPE_NAMES[m->type]);
    if (m->is_plain && m->type == ROWBRIDGE_JSON)
        return error_set(err, STATUS_INVALID, "column [%s] is not mapped, so it holds bytes and not JSON", m->name);
    return STATUS_OK;
}

/* From the record. */

slice member_bytes(const member *m, const void *record)
{
    const char *at = (const char *)record + m->offset;
    if (m->type == ROWBRIDGE_CHARS)
        return slice_of(at, strnlen(at, m->size));
    if (m->type == ROWBRIDGE_BYTES) {
        rowbridge_bytes bytes;
        memcpy(&bytes, at, sizeof bytes);
        return slice_of(bytes.data, bytes.data != NULL ? bytes.size : 0);
    }
    const char *text;
    memcpy((void *)&text, at, sizeof text);
    return text != NULL ? slice_of_string(text) : SLICE_EMPTY;
}

/* The low `size` bytes, with their sign if the member has one. */
static uint64_t extend(const member *m, uint64_t bits)
{
    const size_t spare = 64 - 8 * m->size;
    return m->type == ROWBRIDGE_INT ? (uint64_t)((int64_t)(bits << spare) >> spare) : bits << spare >> spare;
}

uint64_t member_bits(const member *m, const void *record)
{
    const uint8_t *at = (const uint8_t *)record + m->offset;
    return extend(m, m->size == 8   ? load_u64le(at)
                     : m->size == 4 ? load_u32le(at)
                     : m->size == 2 ? load_u16le(at)
                                    : *at);
}

static double real_of_bits(const member *m, uint64_t bits)
{
    double wide;
    float narrow;
    memcpy(&wide, &bits, sizeof wide);
    memcpy(&narrow, &bits, sizeof narrow);
    return m->size == sizeof wide ? wide : (double)narrow;
}

static cell plain_number_cell(const member *m, uint64_t bits, buffer *scratch)
{
    uint8_t bytes[sizeof bits];
    store_u64be(bytes, m->type == ROWBRIDGE_BOOL && bits != 0 ? UINT8_MAX : bits);
    buffer_add(scratch, slice_drop(slice_of(bytes, sizeof bytes), sizeof bytes - m->size));
    return (cell){m->column, CELL_BYTES, buffer_slice(scratch)};
}

/* A date's format may read a bare number as something other than milliseconds. */
static bool reads_as_written(const member *m, int64_t number)
{
    const scalar in = {.kind = SCALAR_INTEGER, .integer = number};
    field_value value;
    error_info ignored;
    return m->field == NULL || m->field->type != FIELD_DATE ||
           (value_parse(&value, m->field, &in, NULL, &ignored) == STATUS_OK && value.number == number);
}

static status number_cell(cell *out, const member *m, uint64_t bits, buffer *scratch, error_info *err)
{
    cell_type type = CELL_NUMBER;
    if (m->type == ROWBRIDGE_FLOAT) {
        const double real = real_of_bits(m, bits);
        if (!isfinite(real))
            return error_set(err, STATUS_INVALID, "[%s] is %g, which JSON cannot hold", m->name, real);
        if (m->size == sizeof(float))
            text_add_float(scratch, (float)real);
        else
            text_add_double(scratch, real);
    } else if (m->type == ROWBRIDGE_BOOL) {
        type = bits != 0 ? CELL_TRUE : CELL_FALSE;
    } else if (m->type == ROWBRIDGE_UINT && bits > INT64_MAX) {
        buffer_add_uint(scratch, bits);
    } else if (reads_as_written(m, (int64_t)bits)) {
        type = CELL_INTEGER;
        buffer_add_varint(scratch, zigzag_encode((int64_t)bits));
    } else {
        type = cell_of_value(scratch, m->field, (field_value){.number = (int64_t)bits}).type;
    }
    *out = (cell){m->column, type, buffer_slice(scratch)};
    return STATUS_OK;
}

static status add_json_cell(buffer *cells, const member *m, slice text, error_info *err)
{
    json_object *value;
    if (json_read(&value, text, err) != STATUS_OK)
        return error_prefix(err, "[%s]", m->name);
    cells_add_json(cells, m->column, value);
    json_object_put(value);
    return STATUS_OK;
}

status member_add_cell(buffer *cells, const member *m, const void *record, buffer *scratch, error_info *err)
{
    cell c = {.column = m->column, .type = m->is_plain ? CELL_BYTES : CELL_STRING};
    status rc = STATUS_OK;
    buffer_clear(scratch);
    if (holds_bytes(m) || m->type == ROWBRIDGE_JSON) {
        c.value = member_bytes(m, record);
        if (c.value.data == NULL)
            return STATUS_OK;
        if (m->type == ROWBRIDGE_CHARS && c.value.size == m->size)
            return error_set(err, STATUS_INVALID, "[%s] does not end in a NUL", m->name);
        if (m->type == ROWBRIDGE_JSON)
            return add_json_cell(cells, m, c.value, err);
    } else if (m->is_plain) {
        c = plain_number_cell(m, member_bits(m, record), scratch);
    } else {
        rc = number_cell(&c, m, member_bits(m, record), scratch, err);
    }
    if (rc == STATUS_OK)
        cells_add(cells, &c);
    return rc != STATUS_OK ? rc : buffer_status(scratch, err);
}

/* Into the record. Each setter returns false if the value does not fit. */

static void store_bits(void *record, const member *m, uint64_t bits)
{
    uint8_t *at = (uint8_t *)record + m->offset;
    if (m->size == 8)
        store_u64le(at, bits);
    else if (m->size == 4)
        store_u32le(at, (uint32_t)bits);
    else if (m->size == 2)
        store_u16le(at, (uint16_t)bits);
    else
        *at = (uint8_t)bits;
}

static bool set_real(void *record, const member *m, double real)
{
    if (m->size == sizeof(double)) {
        memcpy((uint8_t *)record + m->offset, &real, sizeof real);
        return true;
    }
    /* The shortest spelling of FLT_MAX is a little above it, and rounds back down. */
    if (fabs(real) >= 0x1.ffffffp127)
        return false;
    const float narrow = (float)real;
    memcpy((uint8_t *)record + m->offset, &narrow, sizeof narrow);
    return true;
}

static bool set_integer(void *record, const member *m, int64_t number)
{
    if (m->type == ROWBRIDGE_FLOAT)
        return set_real(record, m, (double)number);
    if (!is_integer(m) || (m->type == ROWBRIDGE_UINT && number < 0) || extend(m, (uint64_t)number) != (uint64_t)number)
        return false;
    store_bits(record, m, (uint64_t)number);
    return true;
}

static bool parse_unsigned(uint64_t *out, slice digits)
{
    *out = 0;
    for (size_t i = 0; i < digits.size; i++)
        if (__builtin_mul_overflow(*out, 10, out) || __builtin_add_overflow(*out, digits.data[i] - '0', out))
            return false;
    return digits.size > 0 && text_count_digits(digits) == digits.size;
}

static bool set_spelled_number(void *record, const member *m, slice text)
{
    double real;
    int64_t number;
    uint64_t large;
    if (m->type == ROWBRIDGE_FLOAT)
        return text_parse_double(&real, text) && set_real(record, m, real);
    if (text_parse_int(&number, text))
        return set_integer(record, m, number);
    if (m->type == ROWBRIDGE_UINT && m->size == sizeof large && parse_unsigned(&large, text)) {
        store_bits(record, m, large);
        return true;
    }
    return text_parse_double(&real, text) && fabs(real) <= 0x1p53 && real == floor(real) &&
           set_integer(record, m, (int64_t)real);
}

static bool set_plain_number(void *record, const member *m, slice bytes)
{
    if (bytes.size != m->size)
        return false;
    uint64_t bits = 0;
    for (size_t i = 0; i < bytes.size; i++)
        bits = bits << 8 | bytes.data[i];
    store_bits(record, m, m->type == ROWBRIDGE_BOOL ? bits != 0 : bits);
    return true;
}

/* A mapping may take "5" for a number and "true" for a boolean, and a date is spelled in many ways. */
static bool set_number(void *record, const member *m, const cell *c)
{
    if (c->type == CELL_BYTES)
        return set_plain_number(record, m, c->value);
    scalar in;
    if (!document_cell_scalar(&in, c))
        return false;
    if (m->field != NULL && (m->field->type == FIELD_DATE || m->field->type == FIELD_BOOLEAN)) {
        field_value value;
        error_info ignored;
        if (value_parse(&value, m->field, &in, NULL, &ignored) != STATUS_OK)
            return false;
        in = (scalar){.kind = m->field->type == FIELD_DATE ? SCALAR_INTEGER : SCALAR_BOOLEAN, .integer = value.number};
    }
    if (in.kind == SCALAR_BOOLEAN && m->type == ROWBRIDGE_BOOL) {
        store_bits(record, m, (uint64_t)in.integer);
        return true;
    }
    if (in.kind == SCALAR_INTEGER)
        return set_integer(record, m, in.integer);
    return (in.kind == SCALAR_NUMBER || (in.kind == SCALAR_STRING && m->field != NULL)) &&
           set_spelled_number(record, m, in.text);
}

static status misfit(const member *m, const cell *c, error_info *err)
{
    buffer shown = {0};
    if (!cell_add_json(&shown, c))
        text_escape(&shown, c->value);
    error_format(err, NULL, "[%s] is %.*s, which does not fit a ROWBRIDGE_%s of %zu bytes", m->name,
                 SLICE_ARGS(buffer_slice(&shown)), TYPE_NAMES[m->type], m->size);
    buffer_free(&shown);
    return error_with_code(err, STATUS_INVALID);
}

/* `lasts` says that the bytes live as long as the record needs them. */
static status set_bytes(void *record, const member *m, const cell *c, slice bytes, bool lasts, arena *memory,
                        error_info *err)
{
    uint8_t *at = (uint8_t *)record + m->offset;
    if (m->type != ROWBRIDGE_BYTES && bytes.size > 0 && memchr(bytes.data, 0, bytes.size) != NULL)
        return misfit(m, c, err);
    if (m->type == ROWBRIDGE_CHARS) {
        if (bytes.size >= m->size)
            return misfit(m, c, err);
        memset(slice_copy_to(at, bytes), 0, m->size - bytes.size);
        return STATUS_OK;
    }
    if ((m->type != ROWBRIDGE_BYTES || !lasts) && !arena_copy(&bytes, memory, bytes))
        return error_no_memory(err);
    if (m->type == ROWBRIDGE_BYTES)
        member_lend_bytes(record, m, bytes);
    else
        memcpy(at, (const void *)&bytes.data, sizeof bytes.data);
    return STATUS_OK;
}

static status set_decoded(void *record, const member *m, const cell *c, member_space *space, error_info *err)
{
    if (c->type == CELL_NULL) {
        memset((uint8_t *)record + m->offset, 0, m->size);
        return STATUS_OK;
    }
    if (!holds_bytes(m) && m->type != ROWBRIDGE_JSON)
        return set_number(record, m, c) ? STATUS_OK : misfit(m, c, err);
    if (holds_bytes(m) && (c->type == CELL_STRING || c->type == CELL_BYTES))
        return set_bytes(record, m, c, c->value, true, space->memory, err);
    /* A mapped string field takes numbers and booleans too, by their spelling. */
    buffer_clear(&space->scratch);
    if ((m->type != ROWBRIDGE_JSON && (m->field == NULL || c->type == CELL_JSON)) || !cell_add_json(&space->scratch, c))
        return misfit(m, c, err);
    const status rc = buffer_status(&space->scratch, err);
    return rc != STATUS_OK ? rc : set_bytes(record, m, c, buffer_slice(&space->scratch), false, space->memory, err);
}

status member_convert(void *record, const member *m, const cell *c, member_space *space, error_info *err)
{
    if (c->type != CELL_BYTES || m->field == NULL || !m->field->has_own_column)
        return set_decoded(record, m, c, space, err);
    cell decoded = *c;
    if (!cell_decode(&decoded, &space->scratch, m->field))
        return misfit(m, c, err);
    if (space->scratch.failed || !arena_copy(&decoded.value, space->memory, decoded.value))
        return error_no_memory(err);
    return set_decoded(record, m, &decoded, space, err);
}
