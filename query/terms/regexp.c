/* query/terms/regexp.c: Lucene's syntax for regular expressions.
 *
 * From the loosest: a|b, a&b, ab, the repeats ? * + {n} {n,} {n,m}, ~a, and then [classes], ., "text",
 * (groups), # for nothing, @ for anything and <1-100>. An operator out of its place is a plain character.
 */
#include "indexer/analysis/unicode.h"
#include "query/terms/automaton.h"
#include "store/base/text.h"
#include <unicode/uchar.h>

typedef struct regexp_reader {
    expressions *all;
    slice text;
    size_t at;
    unsigned options;
    const char *problem;
    size_t problem_at;
} regexp_reader;

static expression read_union(regexp_reader *r);

static expression complain(regexp_reader *r, const char *problem)
{
    if (r->problem == NULL) {
        r->problem = problem;
        r->problem_at = r->at;
    }
    r->at = r->text.size;
    return EXPRESSION_NOTHING;
}

static bool is_next(const regexp_reader *r, char mark)
{
    return r->at < r->text.size && r->text.data[r->at] == (uint8_t)mark;
}

static bool take(regexp_reader *r, char mark)
{
    const bool found = is_next(r, mark);
    r->at += found;
    return found;
}

static bool take_optional(regexp_reader *r, char mark, automaton_option option)
{
    return (r->options & option) && take(r, mark);
}

static uint32_t take_character(regexp_reader *r)
{
    take(r, '\\');
    return r->at < r->text.size ? utf8_next(r->text, &r->at) : complain(r, "unexpected end");
}

static uint32_t take_number(regexp_reader *r, size_t *digits)
{
    int64_t number = 0;
    const slice rest = slice_drop(r->text, r->at);
    *digits = text_count_digits(rest);
    if (!text_parse_int(&number, slice_take(rest, *digits)) || number > INT32_MAX)
        return complain(r, "expected a number");
    r->at += *digits;
    return (uint32_t)number;
}

static expression character(regexp_reader *r, uint32_t code)
{
    expression e = expression_range(r->all, code, code);
    if (r->options & AUTOMATON_IGNORE_CASE) {
        const uint32_t cases[] = {(uint32_t)u_tolower((UChar32)code), (uint32_t)u_toupper((UChar32)code)};
        for (size_t i = 0; i < COUNT_OF(cases); i++)
            e = expression_or(r->all, e, expression_range(r->all, cases[i], cases[i]));
    }
    return e;
}

static expression any_but(regexp_reader *r, expression set)
{
    return expression_and(r->all, EXPRESSION_ANY_CHARACTER, expression_not(r->all, set));
}

static bool is_letter_escape(const regexp_reader *r)
{
    return is_next(r, '\\') && r->at + 1 < r->text.size && (r->text.data[r->at + 1] | 0x20U) - 'a' < 26;
}

/* \d, \s, \w and their opposites. */
static expression read_letter_escape(regexp_reader *r)
{
    const uint8_t letter = r->text.data[r->at + 1], lower = letter | 0x20;
    const char *ranges = lower == 'd' ? "09" : lower == 's' ? "\t\n\r\r  " : lower == 'w' ? "09AZ__az" : NULL;
    if (ranges == NULL)
        return complain(r, "invalid character class");
    r->at += 2;
    expression set = EXPRESSION_NOTHING;
    for (; *ranges != '\0'; ranges += 2)
        set = expression_or(r->all, set, expression_range(r->all, (uint8_t)ranges[0], (uint8_t)ranges[1]));
    return letter == lower ? set : any_but(r, set);
}

static expression read_class_member(regexp_reader *r)
{
    if (is_letter_escape(r))
        return read_letter_escape(r);
    const uint32_t first = take_character(r);
    if (!take(r, '-'))
        return character(r, first);
    const uint32_t last = take_character(r);
    return first <= last ? expression_range(r->all, first, last) : complain(r, "invalid range");
}

static expression read_class(regexp_reader *r)
{
    const bool negated = take(r, '^');
    expression set = EXPRESSION_NOTHING;
    do
        set = expression_or(r->all, set, read_class_member(r));
    while (r->at < r->text.size && !is_next(r, ']'));
    if (!take(r, ']'))
        return complain(r, "expected ']'");
    return negated ? any_but(r, set) : set;
}

/* The numbers from `low` to `high`, each written with `width` digits. */
static expression digits_between(expressions *all, uint64_t low, uint64_t high, size_t width)
{
    enum { WIDEST = 10 };
    if (width == 0)
        return EXPRESSION_EMPTY_STRING;
    if (width > WIDEST) {
        const expression zeros =
            expression_repeat(all, expression_range(all, '0', '0'), (uint32_t)width - WIDEST, (uint32_t)width - WIDEST);
        return expression_then(all, zeros, digits_between(all, low, high, WIDEST));
    }
    uint64_t unit = 1;
    for (size_t i = 1; i < width; i++)
        unit *= 10;
    if (low == 0 && high == 10 * unit - 1)
        return expression_repeat(all, expression_range(all, '0', '9'), (uint32_t)width, (uint32_t)width);
    expression any = EXPRESSION_NOTHING;
    for (uint64_t digit = low / unit; digit <= high / unit; digit++) {
        const expression rest = digits_between(all, digit == low / unit ? low % unit : 0,
                                               digit == high / unit ? high % unit : unit - 1, width - 1);
        const expression first = expression_range(all, (uint32_t)('0' + digit), (uint32_t)('0' + digit));
        any = expression_or(all, any, expression_then(all, first, rest));
    }
    return any;
}

/* If both ends have as many digits, so must the number; otherwise it may have any leading zeros. */
static expression read_interval(regexp_reader *r)
{
    size_t first_digits, second_digits;
    const uint64_t first = take_number(r, &first_digits);
    if (!take(r, '-'))
        return complain(r, "expected '-'");
    const uint64_t second = take_number(r, &second_digits);
    if (!take(r, '>'))
        return complain(r, "expected '>'");
    const uint64_t low = first < second ? first : second, high = first + second - low;
    if (first_digits == second_digits)
        return digits_between(r->all, low, high, first_digits);
    expression any = EXPRESSION_NOTHING;
    for (uint64_t width = 1, limit = 10; width == 1 || limit / 10 <= high; width++, limit *= 10) {
        if (low < limit)
            any = expression_or(r->all, any, digits_between(r->all, low, high < limit ? high : limit - 1, width));
    }
    return expression_then(r->all, expression_repeat(r->all, expression_range(r->all, '0', '0'), 0, REPEAT_UNBOUNDED),
                           any);
}

static expression read_quoted(regexp_reader *r)
{
    const size_t base = r->all->pending.count;
    while (r->at < r->text.size && !is_next(r, '"'))
        expressions_push(r->all, &r->all->pending, character(r, utf8_next(r->text, &r->at)));
    const expression text = expression_sequence(r->all, base);
    return take(r, '"') ? text : complain(r, "expected '\"'");
}

static expression read_simple(regexp_reader *r)
{
    if (take_optional(r, '~', AUTOMATON_COMPLEMENT))
        return expression_not(r->all, read_simple(r));
    if (take(r, '['))
        return read_class(r);
    if (take(r, '.'))
        return EXPRESSION_ANY_CHARACTER;
    if (take_optional(r, '#', AUTOMATON_EMPTY))
        return EXPRESSION_NOTHING;
    if (take_optional(r, '@', AUTOMATON_ANYSTRING))
        return EXPRESSION_ANY_STRING;
    if (take_optional(r, '<', AUTOMATON_INTERVAL))
        return read_interval(r);
    if (take(r, '"'))
        return read_quoted(r);
    if (take(r, '(')) {
        const expression inner = is_next(r, ')') ? EXPRESSION_EMPTY_STRING : read_union(r);
        return take(r, ')') ? inner : complain(r, "expected ')'");
    }
    return is_letter_escape(r) ? read_letter_escape(r) : character(r, take_character(r));
}

static expression read_repeated(regexp_reader *r)
{
    expression e = read_simple(r);
    for (;;) {
        uint32_t least = is_next(r, '+'), most = is_next(r, '?') ? 1 : REPEAT_UNBOUNDED;
        if (take(r, '{')) {
            size_t digits;
            most = least = take_number(r, &digits);
            if (take(r, ','))
                most = is_next(r, '}') ? REPEAT_UNBOUNDED : take_number(r, &digits);
            if (least > most || !take(r, '}'))
                return complain(r, least > most ? "a repetition range that is out of order" : "expected '}'");
        } else if (!take(r, '?') && !take(r, '*') && !take(r, '+')) {
            return e;
        }
        e = expression_repeat(r->all, e, least, most);
    }
}

static expression read_sequence(regexp_reader *r)
{
    const size_t base = r->all->pending.count;
    do
        expressions_push(r->all, &r->all->pending, read_repeated(r));
    while (r->at < r->text.size && !is_next(r, ')') && !is_next(r, '|') &&
           !((r->options & AUTOMATON_INTERSECTION) && is_next(r, '&')));
    return expression_sequence(r->all, base);
}

static expression read_union(regexp_reader *r)
{
    expression any = EXPRESSION_NOTHING;
    do {
        expression every = read_sequence(r);
        while (take_optional(r, '&', AUTOMATON_INTERSECTION))
            every = expression_and(r->all, every, read_sequence(r));
        any = expression_or(r->all, any, every);
    } while (take(r, '|'));
    return any;
}

status automaton_from_regexp(const automaton **out, arena *a, slice pattern, unsigned options, error_info *err)
{
    *out = NULL;
    if (utf8_length(pattern) > EXPRESSION_LENGTH_MAX)
        return error_set(err, STATUS_INVALID, "a regular expression has at most %d characters", EXPRESSION_LENGTH_MAX);
    expressions all;
    expressions_open(&all);
    regexp_reader r = {.all = &all, .text = pattern, .options = options};
    const expression root = pattern.size > 0 ? read_union(&r) : EXPRESSION_EMPTY_STRING;
    if (r.at < pattern.size)
        complain(&r, "an unmatched ')'");
    const status rc =
        r.problem == NULL
            ? automaton_compile(out, a, &all, root, pattern, err)
            : error_set(err, STATUS_INVALID, "bad regular expression [%.*s]: %s at character %zu", SLICE_ARGS(pattern),
                        r.problem, utf8_length(slice_take(pattern, r.problem_at)) + 1);
    expressions_close(&all);
    return rc;
}
