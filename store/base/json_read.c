/* Reading JSON: one pass over the tokens refuses what json-c would quietly change, and json-c does the rest. */
#include "store/base/json_flat.h"
#include "store/base/text.h"
#include <json-c/json_visit.h>

/* Put after an integer beyond int64, so that json-c reads it as a double and keeps its spelling. */
#define WIDE_MARK "E+000"

typedef struct lexer {
    slice rest;
    size_t member_count;
    int depth, deepest;
    buffer marked; /* The text with each WIDE_MARK put in, up to `copied`; empty if none is due. */
    const uint8_t *copied;
} lexer;

static bool take_literal(slice *text, slice literal)
{
    if (!slice_starts_with(*text, literal))
        return false;
    *text = slice_drop(*text, literal.size);
    return true;
}

/* Takes \uXXXX and returns its value, or -1. */
static int32_t take_code_unit(slice *text)
{
    if (text->size < 6 || text->data[0] != '\\' || text->data[1] != 'u')
        return -1;
    int32_t unit = 0;
    for (size_t i = 2; i < 6; i++) {
        const int digit = text_hex_digit(text->data[i]);
        if (digit < 0)
            return -1;
        unit = unit << 4 | digit;
    }
    *text = slice_drop(*text, 6);
    return unit;
}

/* Each lex_* takes one token, and returns what is wrong with it or NULL. */

static const char *lex_string(slice *text)
{
    bool has_nul = false;
    for (*text = slice_drop(*text, 1);;) {
        *text = slice_drop(*text, json_plain_prefix(*text));
        if (text->size == 0)
            return "a string is not closed";
        if (text->data[0] == '"')
            break;
        if (text->data[0] < ' ')
            return "a string holds an unescaped control character";
        if (text->data[0] != '\\') {
            if (text_take_character(text) < 0)
                return "a string is not valid UTF-8";
        } else if (text->size >= 2 && text->data[1] != 'u') {
            *text = slice_drop(*text, 2);
        } else {
            const int32_t unit = take_code_unit(text);
            if (unit < 0)
                return "a string holds a bad escape";
            if (unit >> 11 == 0xD800 >> 11 && (unit >= 0xDC00 || (take_code_unit(text) & 0x1FC00) != 0xDC00))
                return "a string holds half of a surrogate pair";
            has_nul |= unit == 0;
        }
    }
    *text = slice_drop(*text, 1);
    return has_nul && slice_starts_with(slice_drop(*text, text_count_spaces(*text)), SLICE_LITERAL(":"))
               ? "a field name holds \\u0000"
               : NULL;
}

static bool take_digits(slice *text)
{
    const size_t count = text_count_digits(*text);
    *text = slice_drop(*text, count);
    return count > 0;
}

static const char *lex_number(lexer *lex)
{
    slice *text = &lex->rest;
    const uint8_t *start = text->data;
    take_literal(text, SLICE_LITERAL("-"));
    const uint8_t *first_digit = text->data;
    if (!take_digits(text))
        return "this is not a JSON value";
    if (*first_digit == '0' && text->data - first_digit > 1)
        return "a number has a leading zero";
    const slice whole_part = slice_of(start, (size_t)(text->data - start));
    if (take_literal(text, SLICE_LITERAL(".")) && !take_digits(text))
        return "a number has no digit after its point";
    if (take_literal(text, SLICE_LITERAL("e")) || take_literal(text, SLICE_LITERAL("E"))) {
        (void)(take_literal(text, SLICE_LITERAL("+")) || take_literal(text, SLICE_LITERAL("-")));
        if (!take_digits(text))
            return "a number has no digit in its exponent";
    }
    if (text->size > 0 && text->data[0] == '-')
        return "a number is malformed";
    int64_t value;
    if (whole_part.size > 18 && text->data == start + whole_part.size && !text_parse_int(&value, whole_part)) {
        buffer_add(&lex->marked, slice_of(lex->copied, (size_t)(text->data - lex->copied)));
        buffer_add_string(&lex->marked, WIDE_MARK);
        lex->copied = text->data;
    }
    return NULL;
}

static const char *lex_all(lexer *lex)
{
    const char *problem = NULL;
    for (bool after_comma = false; problem == NULL && lex->rest.size > 0;) {
        const uint8_t byte = lex->rest.data[0];
        const bool opens = byte == '{' || byte == '[', closes = byte == '}' || byte == ']';
        if (closes && after_comma)
            return "nothing follows a comma";
        after_comma = byte == ',' || (after_comma && text_is_space(byte));
        if (byte == '"') {
            problem = lex_string(&lex->rest);
        } else if (byte == ':' || byte == ',' || opens || closes || text_is_space(byte)) {
            lex->member_count += byte == ':';
            lex->depth += opens - (closes && lex->depth > 0);
            lex->deepest = lex->depth > lex->deepest ? lex->depth : lex->deepest;
            lex->rest = slice_drop(lex->rest, 1);
        } else if (!take_literal(&lex->rest, SLICE_LITERAL("true")) &&
                   !take_literal(&lex->rest, SLICE_LITERAL("false")) &&
                   !take_literal(&lex->rest, SLICE_LITERAL("null"))) {
            problem = lex_number(lex);
        }
    }
    return problem;
}

static size_t count_members(json_object *value)
{
    size_t count = 0;
    const json_type type = json_object_get_type(value);
    if (type == json_type_array) {
        for (size_t i = json_object_array_length(value); i-- > 0;)
            count += count_members(json_object_array_get_idx(value, i));
    } else if (type == json_type_object) {
        for (const struct lh_entry *entry = lh_table_head(json_object_get_object(value)); entry;
             entry = lh_entry_next(entry))
            count += 1 + count_members(lh_entry_v(entry));
    }
    return count;
}

static int remove_mark(json_object *value, int flags, json_object *parent, const char *key, size_t *index,
                       void *context)
{
    (void)flags, (void)parent, (void)key, (void)index, (void)context;
    char *spelling = json_object_is_type(value, json_type_double) ? json_object_get_userdata(value) : NULL;
    char *mark = spelling ? strstr(spelling, WIDE_MARK) : NULL;
    int64_t narrow;
    /* A number that was written with this exponent, such as 1.5E+000, keeps it. */
    if (mark != NULL && strcmp(mark, WIDE_MARK) == 0 && strchr(spelling, '.') == NULL &&
        !text_parse_int(&narrow, slice_of(spelling, (size_t)(mark - spelling))))
        *mark = 0;
    return JSON_C_VISIT_RETURN_CONTINUE;
}

static status syntax_error(error_info *err, slice text, size_t offset, const char *problem)
{
    size_t line = 1, column = 1;
    for (size_t i = 0; i < offset && i < text.size; i++) {
        line += text.data[i] == '\n';
        column = text.data[i] == '\n' ? 1 : column + ((text.data[i] & 0xC0) != 0x80);
    }
    if (line == 1)
        return error_typed(err, STATUS_INVALID, "json_parse_exception", "bad JSON at column %zu: %s", column, problem);
    return error_typed(err, STATUS_INVALID, "json_parse_exception", "bad JSON at line %zu, column %zu: %s", line,
                       column, problem);
}

static status parse(json_object **out, slice text, int depth, error_info *err)
{
    /* It clears a stack of the depth that it is given, which for the greatest is much of a short text's time. */
    json_tokener *tokener = json_tokener_new_ex(depth < JSON_DEPTH_MAX ? depth + 1 : JSON_DEPTH_MAX);
    if (tokener == NULL)
        return error_no_memory(err);
    /* Not JSON_TOKENER_STRICT, under which 0.18 refuses all but ASCII. The lexer has been as strict. */
    *out = json_tokener_parse_ex(tokener, text.size ? (const char *)text.data : "", (int)text.size);
    const size_t offset = json_tokener_get_parse_end(tokener);
    if (json_tokener_get_error(tokener) == json_tokener_continue)
        *out = json_tokener_parse_ex(tokener, "", 1); /* The NUL ends a lone number or word. */
    const enum json_tokener_error problem = json_tokener_get_error(tokener);
    json_tokener_free(tokener);
    if (problem != json_tokener_success)
        return syntax_error(err, text, offset, json_tokener_error_desc(problem));
    return offset == text.size ? STATUS_OK : syntax_error(err, text, offset, "more follows the value");
}

status json_read(json_object **out, slice text, error_info *err)
{
    *out = NULL;
    if (text.size > INT32_MAX / 2)
        return error_set(err, STATUS_TOO_LARGE, "JSON text of %zu bytes is too large", text.size);
    lexer lex = {.rest = text, .copied = text.data};
    const char *problem = lex_all(&lex);
    const bool marked = lex.copied != text.data;
    if (marked)
        buffer_add(&lex.marked, slice_drop(text, (size_t)(lex.copied - text.data)));

    status rc = problem ? syntax_error(err, text, text.size - lex.rest.size, problem) : buffer_status(&lex.marked, err);
    if (rc == STATUS_OK)
        rc = parse(out, marked ? buffer_slice(&lex.marked) : text, lex.deepest, err);
    if (rc == STATUS_OK && count_members(*out) != lex.member_count)
        rc = error_typed(err, STATUS_INVALID, "json_parse_exception", "bad JSON: an object has a duplicate field");
    if (rc == STATUS_OK && marked)
        json_c_visit(*out, 0, remove_mark, NULL);
    if (rc != STATUS_OK) {
        json_object_put(*out);
        *out = NULL;
    }
    buffer_free(&lex.marked);
    return rc;
}

static void put_tree(void *tree)
{
    json_object_put(tree);
}

status json_read_in(json_object **out, arena *a, slice text, error_info *err)
{
    const status rc = json_read(out, text, err);
    if (rc != STATUS_OK || arena_own(a, *out, put_tree))
        return rc;
    *out = NULL;
    return error_no_memory(err);
}

static inline bool take_mark(slice *text, uint8_t mark)
{
    while (text->size > 0 && text_is_space(text->data[0]))
        *text = slice_drop(*text, 1);
    if (text->size == 0 || text->data[0] != mark)
        return false;
    *text = slice_drop(*text, 1);
    return true;
}

/* After its opening quote. */
static inline bool take_unescaped_string(slice *out, slice *text)
{
    const uint8_t *start = text->data;
    for (;;) {
        *text = slice_drop(*text, json_plain_prefix(*text));
        if (text->size == 0 || text->data[0] < 0x80)
            break;
        if (text_take_character(text) < 0)
            return false;
    }
    *out = slice_of(start, (size_t)(text->data - start));
    return take_literal(text, SLICE_LITERAL("\""));
}

static bool take_flat_number(json_flat_member *out, slice *text)
{
    lexer lex = {.rest = *text, .copied = text->data};
    const bool is_plain = lex_number(&lex) == NULL && lex.copied == text->data;
    if (lex.copied != text->data)
        buffer_free(&lex.marked);
    if (!is_plain)
        return false;
    take_bytes(&out->text, text, text->size - lex.rest.size);
    out->type = text_parse_int(&out->integer, out->text) ? json_type_int : json_type_double;
    return !slice_is(out->text, "-0");
}

static bool take_flat_value(json_flat_member *out, slice *text)
{
    out->integer = 0;
    if (take_mark(text, '"')) {
        out->type = json_type_string;
        return take_unescaped_string(&out->text, text);
    }
    const slice before = *text;
    if (take_literal(text, SLICE_LITERAL("null"))) {
        out->type = json_type_null;
    } else if (take_literal(text, SLICE_LITERAL("true")) || take_literal(text, SLICE_LITERAL("false"))) {
        out->type = json_type_boolean;
        out->integer = before.data[0] == 't';
    } else {
        return take_flat_number(out, text);
    }
    out->text = slice_take(before, before.size - text->size);
    return true;
}

size_t json_read_flat(json_flat_member members[JSON_FLAT_MEMBERS_MAX], slice text)
{
    size_t count = 0;
    if (!take_mark(&text, '{'))
        return 0;
    do {
        json_flat_member *member = &members[count];
        if (count++ == JSON_FLAT_MEMBERS_MAX || !take_mark(&text, '"') ||
            !take_unescaped_string(&member->name, &text) || !take_mark(&text, ':') || !take_flat_value(member, &text))
            return 0;
    } while (take_mark(&text, ','));
    return take_mark(&text, '}') && text_count_spaces(text) == text.size ? count : 0;
}
