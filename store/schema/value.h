/* store/schema/value.h: what people write, as a field's values, and back; by Elasticsearch's rules.
 *
 * Ownership: a value's bytes are the scalar's own, or live in the arena that was passed.
 * Errors are STATUS_INVALID, and name the field and the text.
 */
#pragma once
#include "store/base/json.h"
#include "store/schema/field.h"

typedef enum scalar_kind { SCALAR_STRING, SCALAR_INTEGER, SCALAR_NUMBER, SCALAR_BOOLEAN } scalar_kind;

/* A JSON scalar other than null. */
typedef struct scalar {
    scalar_kind kind;
    slice text;      /* A string's bytes, or the spelling of a SCALAR_NUMBER. */
    int64_t integer; /* Of a SCALAR_INTEGER; 0 or 1 for a SCALAR_BOOLEAN. */
} scalar;

static inline scalar scalar_of_text(slice text)
{
    return (scalar){.kind = SCALAR_STRING, .text = text};
}

/* False for null, an array or an object. Lives as long as the JSON value. */
bool scalar_of_json(scalar *out, json_object *json);

enum { SCALAR_SPELLING_BYTES = 24 };

/* The scalar as text, which may be put in `room`. */
slice scalar_text(const scalar *in, char room[SCALAR_SPELLING_BYTES]);

/* The value that a document's scalar is indexed as: 5.9 is 5 in an integer field. STATUS_DONE if
 * it counts as missing: "" in a number field, or a keyword past `ignore_above`. */
status value_parse(field_value *out, const schema_field *field, const scalar *in, arena *memory, error_info *err);

/* The values between two bounds. Numbers and addresses always come with both bounds, inclusive;
 * only strings can lack a bound or exclude it. */
typedef struct value_range {
    field_value low, high;
    bool has_low, has_high;
    bool excludes_low, excludes_high;
    bool empty; /* No value fits, as for 5.9 in an integer field. */
} value_range;

/* How a query's dates are read. */
typedef struct value_dates {
    const date_format *format; /* NULL for the field's own. */
    const date_zone *zone;
    int64_t now_ms;
} value_dates;

/* The values that a `term` matches: one or none, but a span for a date such as 2024-03-15 and
 * for an address such as 10.0.0.0/8. */
status value_range_of_term(value_range *out, const schema_field *field, const scalar *term, const value_dates *dates,
                           arena *memory, error_info *err);

/* A `range` query's bounds; either may be NULL. */
typedef struct scalar_bounds {
    const scalar *low, *high;
    bool excludes_low, excludes_high;
} scalar_bounds;

status value_range_of_bounds(value_range *out, const schema_field *field, const scalar_bounds *bounds,
                             const value_dates *dates, arena *memory, error_info *err);

static inline int value_compare(field_type type, field_value a, field_value b)
{
    return field_type_has_bytes(type) ? slice_compare(a.bytes, b.bytes) : (a.number > b.number) - (a.number < b.number);
}

/* The least and the greatest `number` of a type. Those of double and float are the infinities. */
int64_t value_least(field_type type);
int64_t value_greatest(field_type type);

/* A negative number's bits sort backwards, so all but its sign are flipped. */
static inline int64_t value_of_double(double real)
{
    int64_t bits;
    memcpy(&bits, &real, sizeof bits);
    return bits < 0 ? bits ^ INT64_MAX : bits;
}

static inline int64_t value_of_float(float real)
{
    int32_t bits;
    memcpy(&bits, &real, sizeof bits);
    return bits < 0 ? bits ^ INT32_MAX : bits;
}

/* The `number` of any type as a double; a float is widened. */
static inline double value_to_double(field_type type, int64_t number)
{
    if (type == FIELD_DOUBLE) {
        const int64_t bits = number < 0 ? number ^ INT64_MAX : number;
        double real;
        memcpy(&real, &bits, sizeof real);
        return real;
    }
    if (type == FIELD_FLOAT) {
        const int32_t bits = (int32_t)(number < 0 ? number ^ INT32_MAX : number);
        float real;
        memcpy(&real, &bits, sizeof real);
        return real;
    }
    return (double)number;
}

/* Appends the value as people read it. A date is in `dates`' format and zone; that may be NULL. */
void value_add_text(buffer *out, const schema_field *field, field_value value, const value_dates *dates);
/* The same as JSON, as in a hit's `fields`: numbers and booleans bare, all else a string. */
void value_add_json(buffer *out, const schema_field *field, field_value value, const value_dates *dates);
