#include "query/parse/dsl.h"
#include "query/parse/leaves.h"
#include "store/base/text.h"

query *dsl_finish(parser *p, query *q, json_object *options)
{
    const float boost = option_float(p, options, "boost", 1);
    return parser_ok(p) ? node_boost(node_or_none(p, q), boost) : NULL;
}

bool dsl_scalar(scalar *out, parser *p, json_object *value, json_object *options, const char *name, const char *kind)
{
    value = value != NULL ? value : json_member(options, name);
    if (value != NULL && scalar_of_json(out, value))
        return parser_ok(p);
    if (value == NULL)
        parser_illegal(p, "[%s] requires a [%s]", kind, name);
    else
        parser_malformed(p, "[%s] query takes one string, number or boolean, not [%.*s]", kind,
                         SLICE_ARGS(json_text(value)));
    return false;
}

bool dsl_text(slice *out, parser *p, json_object *value, json_object *options, const char *name, const char *kind)
{
    scalar given;
    char room[SCALAR_SPELLING_BYTES];
    if (!dsl_scalar(&given, p, value, options, name, kind))
        return false;
    *out = given.kind == SCALAR_STRING ? given.text : parser_keep(p, scalar_text(&given, room));
    return parser_ok(p);
}

bool dsl_query_text(slice *out, parser *p, json_object *body, const char *kind)
{
    if (!dsl_text(out, p, NULL, body, "query", kind))
        return false;
    if (text_utf16_length(*out) > QUERY_STRING_UNITS_MAX)
        parser_unsuited(p, "a query string has at most %d characters", QUERY_STRING_UNITS_MAX);
    return parser_ok(p);
}
