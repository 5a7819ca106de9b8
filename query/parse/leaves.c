#include "query/parse/leaves.h"
#include "indexer/analysis/unicode.h"
#include "query/terms/automaton.h"
#include "store/base/sort.h"
#include "store/base/text.h"
#include <stdlib.h>

enum {
    TERM_BYTES_MAX = 32766,                     /* Lucene's limit; no index holds a longer term. */
    PATTERN_COST_MAX = 4 * EXPRESSION_COST_MAX, /* Of all the patterns in a query. */
};

slice parser_keep(parser *p, slice text)
{
    slice copy = SLICE_EMPTY;
    if (parser_ok(p) && !arena_copy(&copy, p->memory, text))
        p->status = error_no_memory(p->err);
    return copy;
}

/* As in OpenSearch, "index": false still leaves the values of other types to be searched. */
bool field_is_searchable(parser *p, const schema_field *field)
{
    if (field->type == FIELD_TEXT && !field->indexed)
        parser_unsuited(p, "Cannot search on field [%s] since it is not indexed.", field->name);
    return parser_ok(p);
}

/* For an error from store/schema, about a value that does not suit its field. */
static bool note_value(parser *p, status outcome)
{
    if (outcome == STATUS_INVALID && (p->err->type == NULL || strcmp(p->err->type, "parse_exception") != 0))
        p->err->type = "query_shard_exception";
    return parser_note(p, outcome);
}

static int compare_numbers(const void *a, const void *b)
{
    const int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

query_terms terms_distinct(slice *items, size_t count)
{
    return (query_terms){items, sort_distinct(items, count)};
}

static query_numbers numbers_distinct(int64_t *items, size_t count)
{
    qsort(items, count, sizeof *items, compare_numbers);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (kept == 0 || items[kept - 1] != items[i])
            items[kept++] = items[i];
    }
    return (query_numbers){items, kept};
}

static query *set_node(parser *p, const schema_field *field, const field_value *values, size_t count)
{
    if (count == 0)
        return node_new(p, QUERY_NONE, NULL);
    const bool has_bytes = field_type_has_bytes(field->type);
    query *q =
        field == &id_field ? node_new(p, QUERY_IDS, NULL) : node_new(p, has_bytes ? QUERY_TERMS : QUERY_NUMBERS, field);
    slice *terms = has_bytes ? parser_alloc(p, count, sizeof *terms) : NULL;
    int64_t *numbers = has_bytes ? NULL : parser_alloc(p, count, sizeof *numbers);
    if (q == NULL || (terms == NULL && numbers == NULL))
        return NULL;
    for (size_t i = 0; i < count; i++) {
        if (terms != NULL)
            terms[i] = values[i].bytes;
        else
            numbers[i] = values[i].number;
    }
    if (terms != NULL)
        q->terms = terms_distinct(terms, count);
    else
        q->numbers = numbers_distinct(numbers, count);
    return q;
}

static bool is_one_value(const schema_field *field, const value_range *range)
{
    return !range->empty && range->has_low && range->has_high && !range->excludes_low && !range->excludes_high &&
           value_compare(field->type, range->low, range->high) == 0;
}

static query *range_node(parser *p, const schema_field *field, const value_range *range)
{
    if (range->empty)
        return node_new(p, QUERY_NONE, NULL);
    if (is_one_value(field, range))
        return set_node(p, field, &(field_value){range->low.number, parser_keep(p, range->low.bytes)}, 1);
    if (field_type_has_number(field->type)) {
        query *q = node_new(p, QUERY_NUMBER_RANGE, field);
        if (q != NULL) {
            q->number_range.low = range->low.number == value_least(field->type) ? INT64_MIN : range->low.number;
            q->number_range.high = range->high.number == value_greatest(field->type) ? INT64_MAX : range->high.number;
        }
        return q;
    }
    query *q = field == &id_field ? node_new(p, QUERY_ID_RANGE, NULL) : node_new(p, QUERY_TERM_RANGE, field);
    if (q != NULL)
        q->term_range = (query_term_range){.low = range->has_low ? parser_keep(p, range->low.bytes) : SLICE_EMPTY,
                                           .high = range->has_high ? parser_keep(p, range->high.bytes) : SLICE_EMPTY,
                                           .has_high = range->has_high,
                                           .low_excluded = range->has_low && range->excludes_low,
                                           .high_excluded = range->has_high && range->excludes_high};
    return q;
}

static bool read_term(value_range *out, parser *p, const schema_field *field, const scalar *value,
                      const value_dates *dates)
{
    const value_dates plain = {.now_ms = p->now_ms};
    if (!field_is_searchable(p, field) ||
        !note_value(p, value_range_of_term(out, field, value, dates ? dates : &plain, p->memory, p->err)))
        return false;
    if (field != &id_field && field_type_has_bytes(field->type) && out->low.bytes.size > TERM_BYTES_MAX)
        parser_unsuited(p, "field [%s] cannot be searched for a term of %zu bytes; the longest is %d", field->name,
                        out->low.bytes.size, TERM_BYTES_MAX);
    return parser_ok(p);
}

query *leaf_term(parser *p, const schema_field *field, const scalar *value, const value_dates *dates)
{
    value_range range;
    if (field == NULL)
        return node_new(p, QUERY_NONE, NULL);
    if (!read_term(&range, p, field, value, dates))
        return NULL;
    if (field->type != FIELD_TEXT)
        return range_node(p, field, &range);
    query *q = node_new(p, QUERY_TERM, field);
    if (q != NULL)
        q->term.text = parser_keep(p, range.low.bytes);
    return q;
}

query *leaf_terms(parser *p, const schema_field *field, json_object *values)
{
    const size_t count = json_list_count(values);
    if (count > QUERY_VALUES_MAX)
        return parser_unsuited(p, "The number of terms [%zu] has exceeded the allowed maximum of [%d]", count,
                               QUERY_VALUES_MAX);
    field_value *singles = parser_alloc(p, count, sizeof *singles);
    query *any = node_new(p, QUERY_BOOL, NULL);
    if (singles == NULL || any == NULL)
        return NULL;
    size_t single_count = 0;
    for (size_t i = 0; i < count; i++) {
        scalar value;
        value_range range;
        if (!scalar_of_json(&value, json_list_at(values, i)))
            return parser_malformed(p, "a list of terms cannot hold [%.*s]",
                                    SLICE_ARGS(json_text(json_list_at(values, i))));
        if (field == NULL)
            continue;
        if (!read_term(&range, p, field, &value, NULL))
            return NULL;
        /* A date such as 2024-03-15 and a network such as 10.0.0.0/8 are ranges. */
        if (is_one_value(field, &range))
            singles[single_count++] = range.low;
        else if (!range.empty)
            node_add(p, &any->boolean.should, range_node(p, field, &range));
    }
    node_add(p, &any->boolean.should, set_node(p, field, singles, single_count));
    return node_constant(p, any);
}

static bool ids_are_keys(parser *p, const char *kind)
{
    if (p->schema->key.part_count > 0)
        parser_unsuited(p, "a %s query on [_id] needs a table with no rowkey; query the key's fields instead", kind);
    return parser_ok(p);
}

query *leaf_range(parser *p, const schema_field *field, const scalar_bounds *bounds, const value_dates *dates)
{
    if (field == NULL)
        return node_new(p, QUERY_NONE, NULL);
    if (!field_is_searchable(p, field) || (field == &id_field && !ids_are_keys(p, "range")))
        return NULL;
    value_range range;
    const value_dates plain = {.now_ms = p->now_ms};
    if (!note_value(p, value_range_of_bounds(&range, field, bounds, dates ? dates : &plain, p->memory, p->err)))
        return NULL;
    return range_node(p, field, &range);
}

static void add_exists(parser *p, query_list *list, const schema_field *field)
{
    if (field->type != FIELD_OBJECT)
        node_add(p, list, node_new(p, QUERY_EXISTS, field));
    for (const schema_field *child = field->children; child != NULL && field->type == FIELD_OBJECT;
         child = child->sibling)
        add_exists(p, list, child);
}

query *leaf_exists(parser *p, slice name)
{
    field_list fields = {0};
    field_list_add(p, &fields, name, 1);
    if (fields.count == 1 && fields.items[0].field == &id_field)
        return node_new(p, QUERY_ALL, NULL);
    query *any = node_new(p, QUERY_BOOL, NULL);
    if (any == NULL)
        return NULL;
    for (size_t i = 0; i < fields.count; i++)
        add_exists(p, &any->boolean.should, fields.items[i].field);
    const schema_field *object = fields.count == 0 ? schema_find(p->schema, name) : NULL;
    if (object != NULL)
        add_exists(p, &any->boolean.should, object);
    return node_constant(p, any);
}

static bool holds_strings(parser *p, const schema_field *field, const char *kind)
{
    if (field == &id_field || (field->type != FIELD_KEYWORD && field->type != FIELD_TEXT))
        parser_unsuited(p, "Can only use %s queries on keyword and text fields - not on [%s] which is of type [%s]",
                        kind, field->name, field == &id_field ? "_id" : field_type_name(field->type));
    return field_is_searchable(p, field);
}

static query *id_prefix(parser *p, slice prefix)
{
    query *q = ids_are_keys(p, "prefix") ? node_new(p, QUERY_ID_RANGE, NULL) : NULL;
    uint8_t *next = parser_alloc(p, prefix.size, 1);
    if (q == NULL || next == NULL)
        return NULL;
    size_t size = (size_t)(slice_copy_to(next, prefix) - next);
    while (size > 0 && ++next[size - 1] == 0)
        size--;
    q->term_range = (query_term_range){
        .low = parser_keep(p, prefix), .high = slice_of(next, size), .has_high = size > 0, .high_excluded = size > 0};
    return q;
}

query *leaf_prefix(parser *p, const schema_field *field, slice prefix)
{
    if (field == NULL)
        return node_new(p, QUERY_NONE, NULL);
    if (field == &id_field)
        return id_prefix(p, prefix);
    query *q = holds_strings(p, field, "prefix") ? node_new(p, QUERY_PREFIX, field) : NULL;
    if (q != NULL)
        q->prefix = parser_keep(p, prefix);
    return q;
}

static query *pattern_node(parser *p, const schema_field *field, query_pattern pattern, unsigned options)
{
    const bool is_regexp = pattern.syntax == QUERY_SYNTAX_REGEXP;
    if (field == NULL)
        return node_new(p, QUERY_NONE, NULL);
    if (!holds_strings(p, field, is_regexp ? "regexp" : "wildcard"))
        return NULL;
    options |= pattern.ignore_case ? AUTOMATON_IGNORE_CASE : 0;
    const query_pattern *last = &p->last_pattern;
    if (last->automaton == NULL || last->syntax != pattern.syntax || p->last_pattern_options != options ||
        !slice_equal(last->text, pattern.text)) {
        const status compiled = (is_regexp ? automaton_from_regexp : automaton_from_wildcard)(
            &pattern.automaton, p->memory, pattern.text, options, p->err);
        if (note_value(p, compiled) && (p->pattern_cost += automaton_cost(pattern.automaton)) > PATTERN_COST_MAX)
            parser_unsuited(p, "the query's patterns are too complex in all");
        /* A bad pattern is no more the field's fault than the next one's. */
        p->past_limit = !parser_ok(p);
        if (!parser_ok(p))
            return NULL;
        pattern.prefix = automaton_prefix(pattern.automaton);
        pattern.text = parser_keep(p, pattern.text);
        p->last_pattern = pattern;
        p->last_pattern_options = options;
    }
    query *q = node_new(p, QUERY_PATTERN, field);
    if (q != NULL)
        q->pattern = *last;
    return q;
}

static bool is_wildcard_mark(uint8_t c)
{
    return c == '*' || c == '?' || c == '\\';
}

query *leaf_wildcard(parser *p, const schema_field *field, slice pattern, bool ignore_case)
{
    size_t plain = 0;
    while (plain < pattern.size && !is_wildcard_mark(pattern.data[plain]))
        plain++;
    if (!ignore_case && plain + 1 == pattern.size && pattern.data[plain] == '*')
        return leaf_prefix(p, field, slice_take(pattern, plain));
    return pattern_node(p, field, (query_pattern){.text = pattern, .ignore_case = ignore_case}, 0);
}

query *leaf_any_case(parser *p, const schema_field *field, slice literal, bool is_prefix)
{
    uint8_t *const escaped = parser_alloc(p, literal.size + 1, 2);
    if (escaped == NULL)
        return NULL;
    size_t size = 0;
    for (size_t i = 0; i < literal.size; i++) {
        if (is_wildcard_mark(literal.data[i]))
            escaped[size++] = '\\';
        escaped[size++] = literal.data[i];
    }
    escaped[size] = '*';
    return leaf_wildcard(p, field, slice_of(escaped, size + is_prefix), true);
}

query *leaf_regexp(parser *p, const schema_field *field, slice pattern, const char *flags, bool ignore_case)
{
    static const flag_name names[] = {{"ALL", AUTOMATON_ALL_OPERATORS},
                                      {"NONE", 0},
                                      {"INTERSECTION", AUTOMATON_INTERSECTION},
                                      {"COMPLEMENT", AUTOMATON_COMPLEMENT},
                                      {"EMPTY", AUTOMATON_EMPTY},
                                      {"ANYSTRING", AUTOMATON_ANYSTRING},
                                      {"INTERVAL", AUTOMATON_INTERVAL},
                                      {NULL, 0}};
    const unsigned options = option_flags(p, flags != NULL ? slice_of_string(flags) : SLICE_EMPTY, names);
    const query_pattern regexp = {
        .syntax = QUERY_SYNTAX_REGEXP, .text = pattern, .flags = flags, .ignore_case = ignore_case};
    return pattern_node(p, field, regexp, options);
}

void fuzziness_set_edits(fuzziness *how, double edits)
{
    how->one_from = edits >= 1 ? 0 : UINT32_MAX;
    how->two_from = edits >= 2 ? 0 : UINT32_MAX;
}

bool fuzziness_parse(fuzziness *how, slice text)
{
    double edits;
    if (text_parse_double(&edits, text)) {
        fuzziness_set_edits(how, edits);
        return edits >= 0;
    }
    slice word, first;
    int64_t one_from = 3, two_from = 6;
    if (slice_cut(&word, &text, ':') &&
        !(slice_cut(&first, &text, ',') && text_parse_int(&one_from, first) && text_parse_int(&two_from, text)))
        return false;
    how->one_from = (uint32_t)one_from;
    how->two_from = (uint32_t)two_from;
    return option_is_word(word, "AUTO") && one_from >= 0 && one_from <= two_from && two_from <= INT32_MAX;
}

const fuzzy_keys fuzzy_keys_of_strings = {"fuzzy_prefix_length", "fuzzy_max_expansions", "fuzzy_transpositions",
                                          "fuzzy_rewrite"};

fuzziness fuzziness_read(parser *p, json_object *options, const fuzzy_keys *keys)
{
    fuzziness how = {0};
    how.prefix_length = option_count(p, options, keys->prefix_length, 0, 0);
    how.expansions = option_count(p, options, keys->expansions, 1, EXPANSIONS_DEFAULT);
    how.expansions = how.expansions < QUERY_CLAUSES_MAX ? how.expansions : QUERY_CLAUSES_MAX;
    how.transpositions = option_bool(p, options, keys->transpositions, true);
    how.is_constant = option_rewrite(p, options, keys->rewrite);
    json_object *given = json_member(options, "fuzziness");
    const slice text = given != NULL ? json_text(given) : SLICE_LITERAL("AUTO");
    if (!fuzziness_parse(&how, text))
        parser_illegal(p, "[fuzziness] must be 0, 1, 2, AUTO or AUTO:LOW,HIGH, not [%.*s]", SLICE_ARGS(text));
    return how;
}

query *leaf_fuzzy(parser *p, const schema_field *field, slice text, const fuzziness *how)
{
    if (field == NULL)
        return node_new(p, QUERY_NONE, NULL);
    const size_t length = utf8_length(text);
    if (length > QUERY_FUZZY_LENGTH_MAX)
        return parser_unsuited(p, "a fuzzy term has at most %d characters, not %zu", QUERY_FUZZY_LENGTH_MAX, length);
    query *q = holds_strings(p, field, "fuzzy") ? node_new(p, QUERY_FUZZY, field) : NULL;
    if (q != NULL)
        q->fuzzy = (query_fuzzy){.text = parser_keep(p, text),
                                 .edits = length >= how->two_from ? QUERY_FUZZY_EDITS_MAX : length >= how->one_from,
                                 .prefix_length = how->prefix_length,
                                 .expansions = how->is_constant ? INT32_MAX : how->expansions,
                                 .transpositions = how->transpositions};
    return how->is_constant ? node_constant(p, q) : q;
}
