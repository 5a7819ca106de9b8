#include "store/schema/value.h"
#include "store/base/text.h"
#include <arpa/inet.h>
#include <math.h>

enum { IPV4_BYTES = 4, EXPONENT_MAX = 100000 };

static const uint8_t IPV4_PREFIX[IP_BYTES - IPV4_BYTES] = {[10] = 0xFF, [11] = 0xFF};

bool scalar_of_json(scalar *out, json_object *json)
{
    switch (json_object_get_type(json)) {
    case json_type_string:
        *out = scalar_of_text(slice_of(json_object_get_string(json), (size_t)json_object_get_string_len(json)));
        return true;
    case json_type_boolean:
        *out = (scalar){.kind = SCALAR_BOOLEAN, .integer = json_object_get_boolean(json) != 0};
        return true;
    case json_type_int:
        *out = (scalar){.kind = SCALAR_INTEGER, .integer = json_object_get_int64(json)};
        if (out->integer == INT64_MAX && json_object_get_uint64(json) > INT64_MAX)
            *out = (scalar){.kind = SCALAR_NUMBER, .text = json_text(json)};
        return true;
    case json_type_double:
        *out = (scalar){.kind = SCALAR_NUMBER, .text = json_text(json)};
        return true;
    default:
        return false;
    }
}

slice scalar_text(const scalar *in, char room[SCALAR_SPELLING_BYTES])
{
    if (in->kind == SCALAR_BOOLEAN)
        return in->integer ? SLICE_LITERAL("true") : SLICE_LITERAL("false");
    if (in->kind != SCALAR_INTEGER)
        return in->text;
    size_t at = SCALAR_SPELLING_BYTES;
    uint64_t magnitude = in->integer < 0 ? 0 - (uint64_t)in->integer : (uint64_t)in->integer;
    do {
        room[--at] = (char)('0' + magnitude % 10);
        magnitude /= 10;
    } while (magnitude != 0);
    if (in->integer < 0)
        room[--at] = '-';
    return slice_of(room + at, SCALAR_SPELLING_BYTES - at);
}

int64_t value_greatest(field_type type)
{
    switch (type) {
    case FIELD_INTEGER:
        return INT32_MAX;
    case FIELD_SHORT:
        return INT16_MAX;
    case FIELD_BYTE:
        return INT8_MAX;
    case FIELD_BOOLEAN:
        return 1;
    case FIELD_DOUBLE:
        return value_of_double(INFINITY);
    case FIELD_FLOAT:
        return value_of_float(INFINITY);
    default:
        return INT64_MAX;
    }
}

int64_t value_least(field_type type)
{
    return type == FIELD_BOOLEAN ? 0 : -value_greatest(type) - 1;
}

static status misfit(const schema_field *field, const scalar *in, const char *why, error_info *err)
{
    char room[SCALAR_SPELLING_BYTES];
    const slice text = scalar_text(in, room);
    const bool is_date = field->type == FIELD_DATE;
    return error_set(err, STATUS_INVALID, "failed to parse field [%s] of type [%s]: [%.*s] %s%s%s%s", field->name,
                     field_type_name(field->type), SLICE_ARGS(text), why, is_date ? " [" : "",
                     is_date ? date_format_text(field->format) : "", is_date ? "]" : "");
}

/* A number cut toward zero, and the sign of what was cut off. */
typedef struct whole_number {
    int64_t value;
    int fraction_sign;
} whole_number;

/* Works on the digits, since a double has too few: 9007199254740993.5 is 9007199254740993.
 * `text` is a well-formed number. False if it is past 64 bits. */
static bool cut_decimal(whole_number *out, slice text)
{
    const int sign = text.data[0] == '-' ? -1 : 1;
    text = slice_drop(text, text.data[0] == '-' || text.data[0] == '+');
    size_t end = 0;
    while (end < text.size && (text.data[end] | 0x20) != 'e')
        end++;
    int64_t exponent = 0;
    if (end < text.size && (!text_parse_int(&exponent, slice_drop(text, end + 1)) || exponent > EXPONENT_MAX))
        return false;
    const uint8_t *point = memchr(text.data, '.', end);
    int64_t whole_digits = exponent + (point != NULL ? point - text.data : (int64_t)end);

    *out = (whole_number){0};
    for (size_t at = 0; at < end || (whole_digits > 0 && out->value != 0); at++) {
        if (at < end && text.data[at] == '.')
            continue;
        const int digit = at < end ? text.data[at] - '0' : 0;
        if (whole_digits <= 0) {
            out->fraction_sign = digit != 0 ? sign : out->fraction_sign;
            continue;
        }
        whole_digits--;
        if (__builtin_mul_overflow(out->value, 10, &out->value) ||
            __builtin_add_overflow(out->value, sign * digit, &out->value))
            return false;
    }
    return true;
}

static status parse_whole(whole_number *out, const schema_field *field, const scalar *in, error_info *err)
{
    *out = (whole_number){.value = in->integer};
    bool fits = true;
    if (in->kind != SCALAR_INTEGER && (in->kind == SCALAR_BOOLEAN || !text_parse_int(&out->value, in->text))) {
        double real;
        if (in->kind == SCALAR_BOOLEAN || !text_parse_double(&real, in->text))
            return misfit(field, in, "is not a number", err);
        fits = cut_decimal(out, in->text);
    }
    if (!fits || out->value < value_least(field->type) || out->value > value_greatest(field->type))
        return misfit(field, in, "is out of range", err);
    return STATUS_OK;
}

static status parse_floating(int64_t *out, const schema_field *field, const scalar *in, error_info *err)
{
    double real = (double)in->integer;
    if (in->kind == SCALAR_BOOLEAN || (in->kind != SCALAR_INTEGER && !text_parse_double(&real, in->text)))
        return misfit(field, in, "is not a finite number", err);
    if (field->type == FIELD_FLOAT && isinf((float)real))
        return misfit(field, in, "is out of range", err);
    *out = field->type == FIELD_FLOAT ? value_of_float((float)real) : value_of_double(real);
    return STATUS_OK;
}

static status parse_boolean(int64_t *out, const schema_field *field, const scalar *in, error_info *err)
{
    char room[SCALAR_SPELLING_BYTES];
    const slice text = scalar_text(in, room);
    *out = slice_is(text, "true");
    return *out || text.size == 0 || slice_is(text, "false") ? STATUS_OK
                                                             : misfit(field, in, "is neither true nor false", err);
}

static bool parse_address(uint8_t address[IP_BYTES], slice text)
{
    char copy[INET6_ADDRSTRLEN];
    if (text.size == 0 || text.size >= sizeof copy || memchr(text.data, 0, text.size) != NULL)
        return false;
    *slice_copy_to((uint8_t *)copy, text) = 0;
    if (strchr(copy, ':') != NULL)
        return inet_pton(AF_INET6, copy, address) == 1;
    memcpy(address, IPV4_PREFIX, sizeof IPV4_PREFIX);
    return inet_pton(AF_INET, copy, address + sizeof IPV4_PREFIX) == 1;
}

static status parse_ip(slice *out, const schema_field *field, const scalar *in, arena *memory, error_info *err)
{
    uint8_t address[IP_BYTES];
    if (in->kind != SCALAR_STRING || !parse_address(address, in->text))
        return misfit(field, in, "is not an IP address", err);
    return arena_copy(out, memory, slice_of(address, IP_BYTES)) ? STATUS_OK : error_no_memory(err);
}

/* Without the rules for missing values, which a query does not follow. */
static status parse_present(field_value *out, const schema_field *field, const scalar *in, arena *memory,
                            error_info *err)
{
    char room[SCALAR_SPELLING_BYTES];
    *out = (field_value){0};
    switch (field->type) {
    case FIELD_OBJECT:
        return misfit(field, in, "is not an object", err);
    case FIELD_KEYWORD:
    case FIELD_TEXT:
        out->bytes = scalar_text(in, room);
        return in->kind != SCALAR_INTEGER || arena_copy(&out->bytes, memory, out->bytes) ? STATUS_OK
                                                                                         : error_no_memory(err);
    case FIELD_IP:
        return parse_ip(&out->bytes, field, in, memory, err);
    case FIELD_DOUBLE:
    case FIELD_FLOAT:
        return parse_floating(&out->number, field, in, err);
    case FIELD_BOOLEAN:
        return parse_boolean(&out->number, field, in, err);
    case FIELD_DATE:
        /* The default format reads four digits as a year, and a longer integer as itself. */
        out->number = in->integer;
        return (in->kind == SCALAR_INTEGER && field->format == NULL && in->integer > 9999) ||
                       date_parse(&out->number, scalar_text(in, room), &(date_reading){.format = field->format})
                   ? STATUS_OK
                   : misfit(field, in, "does not fit the format", err);
    default: {
        whole_number whole;
        const status rc = parse_whole(&whole, field, in, err);
        out->number = whole.value;
        return rc;
    }
    }
}

status value_parse(field_value *out, const schema_field *field, const scalar *in, arena *memory, error_info *err)
{
    if (in->kind == SCALAR_STRING && in->text.size == 0 &&
        (field_type_is_integer(field->type) || field_type_is_floating(field->type)))
        return STATUS_DONE;
    const status rc = parse_present(out, field, in, memory, err);
    if (rc == STATUS_OK && field->type == FIELD_KEYWORD && out->bytes.size > field->ignore_above &&
        text_utf16_length(out->bytes) > field->ignore_above)
        return STATUS_DONE;
    return rc;
}

/* Sets *out to the nearest number that the bound lets in; `inward` is 1 for a low bound and -1 for
 * a high one. STATUS_DONE if it lets none in. */
static status number_bound(int64_t *out, const schema_field *field, const scalar *in, int inward, bool excluded,
                           const value_dates *dates, error_info *err)
{
    status rc;
    bool steps = excluded;
    if (field->type == FIELD_DATE) {
        char room[SCALAR_SPELLING_BYTES];
        const date_reading how = {
            .format = dates->format != NULL ? dates->format : field->format,
            .zone = dates->zone,
            .round_up = excluded == (inward > 0),
            .now_ms = dates->now_ms,
        };
        rc = date_parse_math(out, scalar_text(in, room), &how, err);
        if (rc != STATUS_OK)
            return error_prefix(err, "field [%s]", field->name);
    } else if (field_type_is_integer(field->type)) {
        whole_number whole;
        rc = parse_whole(&whole, field, in, err);
        *out = whole.value;
        steps = whole.fraction_sign != 0 ? whole.fraction_sign == inward : excluded;
    } else {
        rc = field->type == FIELD_BOOLEAN ? parse_boolean(out, field, in, err) : parse_floating(out, field, in, err);
    }
    return rc == STATUS_OK && steps && __builtin_add_overflow(*out, inward, out) ? STATUS_DONE : rc;
}

static status address_bound(slice *out, const schema_field *field, const scalar *in, int inward, bool excluded,
                            arena *memory, error_info *err)
{
    const status rc = parse_ip(out, field, in, memory, err);
    if (rc != STATUS_OK || !excluded)
        return rc;
    uint8_t address[IP_BYTES];
    slice_copy_to(address, *out);
    for (size_t at = IP_BYTES; at-- > 0;) {
        address[at] = (uint8_t)(address[at] + inward);
        if (address[at] != (inward > 0 ? 0x00 : 0xFF))
            return arena_copy(out, memory, slice_of(address, IP_BYTES)) ? STATUS_OK : error_no_memory(err);
    }
    return STATUS_DONE;
}

static status parse_bound(value_range *range, const schema_field *field, const scalar *in, int inward, bool excluded,
                          const value_dates *dates, arena *memory, error_info *err)
{
    field_value *out = inward > 0 ? &range->low : &range->high;
    status rc;
    if (in == NULL)
        return STATUS_OK;
    if (field_type_has_number(field->type)) {
        rc = number_bound(&out->number, field, in, inward, excluded, dates != NULL ? dates : &(value_dates){0}, err);
    } else if (field->type == FIELD_IP) {
        rc = address_bound(&out->bytes, field, in, inward, excluded, memory, err);
    } else {
        *(inward > 0 ? &range->has_low : &range->has_high) = true;
        *(inward > 0 ? &range->excludes_low : &range->excludes_high) = excluded;
        rc = parse_present(out, field, in, memory, err);
    }
    range->empty |= rc == STATUS_DONE;
    return rc == STATUS_DONE ? STATUS_OK : rc;
}

static value_range whole_range(field_type type)
{
    static const uint8_t FIRST_ADDRESS[IP_BYTES] = {0};
    static const uint64_t LAST_ADDRESS[] = {UINT64_MAX, UINT64_MAX};
    value_range range = {0};
    range.has_low = range.has_high = field_type_has_number(type) || type == FIELD_IP;
    if (type == FIELD_IP) {
        range.low.bytes = slice_of(FIRST_ADDRESS, IP_BYTES);
        range.high.bytes = slice_of(LAST_ADDRESS, IP_BYTES);
    } else if (field_type_has_number(type)) {
        range.low.number = value_least(type);
        range.high.number = value_greatest(type);
    }
    return range;
}

status value_range_of_bounds(value_range *out, const schema_field *field, const scalar_bounds *bounds,
                             const value_dates *dates, arena *memory, error_info *err)
{
    *out = whole_range(field->type);
    status rc = parse_bound(out, field, bounds->low, 1, bounds->excludes_low, dates, memory, err);
    if (rc == STATUS_OK)
        rc = parse_bound(out, field, bounds->high, -1, bounds->excludes_high, dates, memory, err);
    if (rc == STATUS_OK && out->has_low && out->has_high) {
        const int order = value_compare(field->type, out->low, out->high);
        out->empty |= order > 0 || (order == 0 && (out->excludes_low || out->excludes_high));
    }
    return rc;
}

static status range_of_network(value_range *out, const schema_field *field, const scalar *term, slice address,
                               slice prefix, arena *memory, error_info *err)
{
    uint8_t *ends = arena_zalloc(memory, 2, IP_BYTES);
    if (ends == NULL)
        return error_no_memory(err);
    int64_t bits;
    if (!parse_address(ends, address) || !text_parse_int(&bits, prefix))
        return misfit(field, term, "is not a network", err);
    const int64_t address_bits = memchr(address.data, ':', address.size) != NULL ? IP_BYTES * 8 : IPV4_BYTES * 8;
    if (bits < 0 || bits > address_bits)
        return misfit(field, term, "has a prefix length that is out of range", err);
    int64_t free_bits = address_bits - bits;
    for (size_t at = IP_BYTES; at-- > 0; free_bits -= 8) {
        const unsigned mask = free_bits >= 8 ? 0xFF : free_bits > 0 ? (1U << free_bits) - 1 : 0;
        ends[at] &= (uint8_t)~mask;
        ends[IP_BYTES + at] = (uint8_t)(ends[at] | mask);
    }
    *out = whole_range(FIELD_IP);
    out->low.bytes = slice_of(ends, IP_BYTES);
    out->high.bytes = slice_of(ends + IP_BYTES, IP_BYTES);
    return STATUS_OK;
}

status value_range_of_term(value_range *out, const schema_field *field, const scalar *term, const value_dates *dates,
                           arena *memory, error_info *err)
{
    slice address;
    slice prefix = term->text;
    if (field->type == FIELD_IP && term->kind == SCALAR_STRING && slice_cut(&address, &prefix, '/'))
        return range_of_network(out, field, term, address, prefix, memory, err);
    return value_range_of_bounds(out, field, &(scalar_bounds){.low = term, .high = term}, dates, memory, err);
}

static void add_address(buffer *out, slice address)
{
    char text[INET6_ADDRSTRLEN];
    if (address.size != IP_BYTES)
        return;
    if (slice_starts_with(address, slice_of(IPV4_PREFIX, sizeof IPV4_PREFIX)))
        inet_ntop(AF_INET, address.data + sizeof IPV4_PREFIX, text, sizeof text);
    else
        inet_ntop(AF_INET6, address.data, text, sizeof text);
    buffer_add_string(out, text);
}

void value_add_text(buffer *out, const schema_field *field, field_value value, const value_dates *dates)
{
    const double real = value_to_double(field->type, value.number);
    if (field->type == FIELD_IP)
        add_address(out, value.bytes);
    else if (field_type_has_bytes(field->type))
        buffer_add(out, value.bytes);
    else if (field->type == FIELD_BOOLEAN)
        json_add_bool(out, value.number != 0);
    else if (field->type == FIELD_DATE)
        date_add_text(out, value.number, dates != NULL && dates->format != NULL ? dates->format : field->format,
                      dates != NULL ? dates->zone : NULL);
    else if (!isfinite(real))
        buffer_add_string(out, real < 0 ? "-Infinity" : "Infinity");
    else if (field->type == FIELD_FLOAT)
        text_add_float(out, (float)real);
    else if (field->type == FIELD_DOUBLE)
        text_add_double(out, real);
    else
        buffer_add_int(out, value.number);
}

void value_add_json(buffer *out, const schema_field *field, field_value value, const value_dates *dates)
{
    if (field->type == FIELD_KEYWORD || field->type == FIELD_TEXT) {
        json_add_string(out, value.bytes);
    } else if (field->type == FIELD_IP || field->type == FIELD_DATE ||
               !isfinite(value_to_double(field->type, value.number))) {
        buffer text = {0}; /* A date's pattern may hold characters that JSON escapes. */
        value_add_text(&text, field, value, dates);
        json_add_string(out, buffer_slice(&text));
        out->failed |= text.failed;
        buffer_free(&text);
    } else {
        value_add_text(out, field, value, dates);
    }
}
