/* Patterns and fuzzy terms against naive matchers, walks against testing every term, and rewriting. */
#include "indexer/analysis/unicode.h"
#include "indexer/segment/builder.h"
#include "query/parse/parse.h"
#include "query/terms/automaton.h"
#include "query/terms/match.h"
#include "query/terms/rewrite.h"
#include "query/terms/walk.h"
#include "store/base/sort.h"
#include "tests/support/schemas.h"

enum { WORD_MAX = 8, TERM_COUNT = 3000 };

typedef struct word {
    uint32_t codes[WORD_MAX];
    size_t length;
    slice text;
} word;

static word random_word(rng *r, bool with_wildcards)
{
    static const uint32_t alphabet[] = {'a', 'b', 'c', 0xE9, 0x6708, 0x1F600, '*', '*', '?'};
    word w = {.length = rng_below(r, WORD_MAX)};
    uint8_t *const text = arena_alloc(test_arena(), WORD_MAX * UTF8_BYTES_MAX), *to = text;
    require(text != NULL);
    for (size_t i = 0; i < w.length; i++) {
        w.codes[i] = alphabet[rng_below(r, with_wildcards ? 9 : 6)];
        to = utf8_put(to, w.codes[i]);
    }
    w.text = slice_of(text, (size_t)(to - text));
    return w;
}

static bool fits_wildcard(const word *pattern, size_t p, const word *term, size_t t)
{
    if (p == pattern->length)
        return t == term->length;
    if (pattern->codes[p] == '*')
        return fits_wildcard(pattern, p + 1, term, t) || (t < term->length && fits_wildcard(pattern, p, term, t + 1));
    return t < term->length && (pattern->codes[p] == '?' || pattern->codes[p] == term->codes[t]) &&
           fits_wildcard(pattern, p + 1, term, t + 1);
}

static bool is_within(const word *a, size_t i, const word *b, size_t j, int edits, bool swaps)
{
    if (edits < 0 || i > a->length || j > b->length)
        return false;
    if (i == a->length && j == b->length)
        return true;
    const bool same = i < a->length && j < b->length && a->codes[i] == b->codes[j];
    const bool swapped = swaps && i + 1 < a->length && j + 1 < b->length && a->codes[i] == b->codes[j + 1] &&
                         a->codes[i + 1] == b->codes[j];
    return is_within(a, i + 1, b, j + 1, edits - !same, swaps) || is_within(a, i + 1, b, j, edits - 1, swaps) ||
           is_within(a, i, b, j + 1, edits - 1, swaps) || (swapped && is_within(a, i + 2, b, j + 2, edits - 1, swaps));
}

static bool naive_match(const query *leaf, const word *given, const word *term)
{
    if (leaf->kind == QUERY_PREFIX)
        return slice_starts_with(term->text, given->text);
    if (leaf->kind == QUERY_PATTERN)
        return fits_wildcard(given, 0, term, 0);
    const size_t exact = leaf->fuzzy.prefix_length < given->length ? leaf->fuzzy.prefix_length : given->length;
    return slice_starts_with(term->text, utf8_take(given->text, exact)) &&
           is_within(given, exact, term, exact, (int)leaf->fuzzy.edits, leaf->fuzzy.transpositions);
}

static status note_visit(void *context, slice term, uint32_t ordinal, uint32_t edits, error_info *err)
{
    ((bool *)context)[ordinal] = true;
    return STATUS_OK;
}

/* Fills `terms` in the dictionary's order. */
static void make_dictionary(dictionary *out, buffer *bytes, word *terms, rng *r)
{
    static word drawn[TERM_COUNT];
    static slice texts[TERM_COUNT];
    static uint32_t order[TERM_COUNT];
    for (size_t i = 0; i < TERM_COUNT; i++) {
        drawn[i] = random_word(r, false);
        texts[i] = drawn[i].text;
    }
    require(sort_slices(order, texts, TERM_COUNT));
    dictionary_writer writer = {0};
    for (size_t i = 0; i < TERM_COUNT; i++) {
        if (i > 0 && slice_equal(texts[order[i]], texts[order[i - 1]]))
            continue;
        terms[writer.count] = drawn[order[i]];
        dictionary_writer_add(&writer, texts[order[i]]);
    }
    dictionary_writer_finish(&writer, bytes);
    buffer_add(bytes, buffer_slice(&writer.blocks));
    dictionary_writer_free(&writer);
    slice rest = buffer_slice(bytes);
    require(dictionary_load(out, &rest));
}

static void walks_find_what_naive_matchers_do(void **state)
{
    static word terms[TERM_COUNT];
    rng r = rng_start(1);
    buffer bytes = {0};
    dictionary all;
    make_dictionary(&all, &bytes, terms, &r);
    derived sketches_of_all = {0};
    size_t matches = 0;
    for (int round = 0; round < 600; round++) {
        all.sketches = rng_one_in(&r, 2) ? &sketches_of_all : NULL;
        query leaf = {.kind = round % 10 == 0 ? QUERY_PREFIX : round % 3 == 0 ? QUERY_PATTERN : QUERY_FUZZY};
        const word given = random_word(&r, leaf.kind == QUERY_PATTERN);
        if (leaf.kind == QUERY_PATTERN) {
            assert_ok(automaton_from_wildcard(&leaf.pattern.automaton, test_arena(), given.text, 0, &err));
            leaf.pattern.prefix = automaton_prefix(leaf.pattern.automaton);
        } else if (leaf.kind == QUERY_FUZZY) {
            leaf.fuzzy = (query_fuzzy){given.text, (uint32_t)rng_below(&r, 3), (uint32_t)rng_below(&r, 5) / 2, 1,
                                       rng_one_in(&r, 2)};
        } else {
            leaf.prefix = given.text;
        }
        bool visited[TERM_COUNT] = {0};
        assert_ok(term_walk(&leaf, &all, note_visit, visited, test_arena(), NULL, &err));
        for (size_t i = 0; i < all.count; i++) {
            assert_int_equal(visited[i], naive_match(&leaf, &given, &terms[i]));
            assert_int_equal(visited[i], term_matches(&leaf, terms[i].text));
            matches += visited[i];
        }
    }
    assert_true(matches > 10000);
    assert_non_null(derived_peek(&sketches_of_all, test_arena()));
    derived_free(&sketches_of_all);
    buffer_free(&bytes);
}

static void check_terms(const automaton *machine, const char *pattern, const char *list, bool accepted)
{
    const sketch required = automaton_sketch(machine);
    slice term, rest = slice_of_string(list);
    for (bool more = rest.size > 0; more;) {
        size_t doomed;
        more = slice_cut(&term, &rest, ',');
        const bool sifted_out =
            (required.classes & ~sketch_of(term).classes) | (required.pairs & ~sketch_of(term).pairs);
        if (automaton_accepts(machine, term, &doomed) != accepted || (accepted && sifted_out))
            fail_msg("/%s/ is wrong about [%.*s]", pattern, SLICE_ARGS(term));
    }
}

static void reads_lucenes_regexps(void **state)
{
    static const struct {
        const char *pattern, *prefix, *accepted, *refused;
    } cases[] = {
        {"ab?c+", "a", "ac,abcc", "ab,abbc,xac,acx"},
        {"月(ab|ac){2,3}", "月a", "月abac,月acacab", "月ab,月abababab"},
        {"[^a-c\\d].", "", "x月,月😀", "ax,1x,x"},
        {"\\w+\\s\\W", "", "a_1 -", "a a, -"},
        {"\"a.b\"\\*", "a.b*", "a.b*", "axb*,a.b"},
        {"*a", "*a", "*a", "a"},
        {"@&~(.*b.*)", "", ",ac", "b,abc"},
        {"#|a()", "a", "a", ",#"},
        {"x<8-120>", "x", "x8,x008,x99,x120", "x7,x121,x"},
        {"<09-11>", "", "09,10,11", "9,08,12,010"},
        {"x(ab|cb)+(de)?f", "x", "xabf,xcbabdef", "xf,xabdf"},
        {"(a*)*b{0,}", "", ",aab,bb", "ba"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const automaton *machine;
        assert_ok(automaton_from_regexp(&machine, test_arena(), slice_of_string(cases[i].pattern),
                                        AUTOMATON_ALL_OPERATORS | AUTOMATON_COMPLEMENT, &err));
        assert_slice_is(automaton_prefix(machine), cases[i].prefix);
        check_terms(machine, cases[i].pattern, cases[i].accepted, true);
        check_terms(machine, cases[i].pattern, cases[i].refused, false);
    }
    static const char *const bad[] = {"a|",  "a)",  "[b-a]", "[a",  "a{2,1}",        "a{",
                                      "\\b", "\"a", "<a>",   "a\\", "a{99999999999}"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        const automaton *machine;
        assert_status(
            STATUS_INVALID,
            automaton_from_regexp(&machine, test_arena(), slice_of_string(bad[i]), AUTOMATON_ALL_OPERATORS, &err),
            "at character");
    }
}

static segment *segment_of(const schema *s, const char *const *rows, size_t count)
{
    segment_builder *builder;
    segment *built;
    assert_ok(segment_builder_open(&builder, s, NULL, 0, &err));
    for (size_t i = 0; i < count; i++) {
        const row r = test_row(&s, (char[]){(char)('a' + i), '\0'}, rows[i]);
        assert_ok(segment_builder_add(builder, &r, &err));
    }
    assert_ok(segment_builder_finish(&built, builder, &err));
    segment_builder_close(builder);
    return built;
}

static void rewrites_from_live_terms(void **state)
{
    static const char *const first[] = {"{'t':'red fox'}", "{'t':'red foal fix','u':'fox'}", "{'t':'foam fax'}"};
    static const char *const second[] = {"{'t':'fox fog','u':'red'}", "{'t':'fox four','u':'red'}"};
    static const char *const cases[][2] = {
        {"{'fuzzy':{'t':{'value':'fox','boost':2}}}", "(t:fox t:fix^0.666667 t:fog^0.666667)^2"},
        {"{'fuzzy':{'t':{'value':'fox','max_expansions':1}}}", "t:fox"},
        {"{'bool':{'must':[{'fuzzy':{'t':'zzz'}},{'match_all':{}}]}}", "none"},
        {"{'match_phrase_prefix':{'t':{'query':'red fo','max_expansions':3}}}", "t:\"red (foal|fog|four)\""},
        {"{'match_phrase_prefix':{'t':'fi'}}", "t:fix"},
        {"{'match_phrase_prefix':{'t':'red foam'}}", "none"},
        {"{'multi_match':{'query':'fox','fields':['t','u'],'type':'cross_fields'}}", "(t:fox | u:fox)"},
    };
    const query_context context = {
        .memory = test_arena(),
        .schema = test_schema("{'mappings':{'properties':{'t':{'type':'text'},'u':{'type':'text'}}}}")};
    const uint64_t without_third = 3;
    const live_segment segments[] = {{segment_of(context.schema, first, 3), &without_third, 2, NULL},
                                     live_segment_whole(segment_of(context.schema, second, 2))};
    buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const query *q;
        assert_ok(query_parse(&q, &context, test_json(cases[i][0]), &err));
        assert_true(query_needs_rewrite(q));
        assert_ok(query_rewrite(&q, segments, COUNT_OF(segments), test_arena(), NULL, &err));
        assert_false(query_needs_rewrite(q));
        buffer_clear(&text);
        query_describe(&text, q);
        assert_slice_is(buffer_slice(&text), cases[i][1]);
        /* Near terms and blended ones take the frequency of "fox" in t. */
        for (size_t n = 0; n < query_child_count(q); n++)
            assert_int_equal(query_child(q, n)->term.doc_freq, 3);
    }
    buffer_free(&text);
    segment_release(segments[0].segment);
    segment_release(segments[1].segment);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(walks_find_what_naive_matchers_do),
        cmocka_unit_test(reads_lucenes_regexps),
        cmocka_unit_test(rewrites_from_live_terms),
    };
    return cmocka_run_group_tests(tests, NULL, schemas_teardown);
}
