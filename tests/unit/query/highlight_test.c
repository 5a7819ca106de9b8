/* Highlighting, by cases. tests/live compares it with OpenSearch on real text. */
#include "query/highlight/highlight.h"
#include "tests/support/query_string.h"
#include "tests/support/schemas.h"

static const char *const table = "{'mappings':{'properties':{'t':{'type':'text'},'c':{'type':'text','analyzer':'cjk'},"
                                 "'k':{'type':'keyword'},'n':{'type':'long'}}}}";

#define TAGS "'pre_tags':['['],'post_tags':[']'],"
#define STORY "{'t':'A fox ran. It met a dog! The dog and the fox sat down, e.g. here. The end.'}"

static const struct {
    const char *query, *options, *row, *expected;
} cases[] = {
    {"t:FOX", "{'fields':{'t':{}}}", "{'t':'A Fox.'}", "{'t':['A <em>Fox</em>.']}"},
    {"t:cat", "{'fields':{'t':{}}}", STORY, NULL},
    {"t:cat", "{'fields':{'t':{'no_match_size':3}}}", STORY, "{'t':['A fox']}"},
    {"t:fox", "{" TAGS "'fragment_size':0,'fields':{'t':{}}}", STORY,
     "{'t':['A [fox] ran.','The dog and the [fox] sat down, e.g. here.']}"},
    {"t:ran", "{" TAGS "'fragment_size':30,'fields':{'t':{}}}", STORY, "{'t':['A fox [ran]. It met a dog!']}"},
    {"t:sat", "{" TAGS "'fragment_size':10,'fields':{'t':{}}}", STORY, "{'t':['and the fox [sat]']}"},
    {"t:(a end)", "{" TAGS "'fragment_size':0,'number_of_fragments':2,'order':'score','fields':{'t':{}}}", STORY,
     "{'t':['The [end].','[A] fox ran.']}"},
    {"t:\"the dog\" -t:fox", "{" TAGS "'number_of_fragments':0,'fields':{'t':{}}}", STORY,
     "{'t':['A fox ran. It met a dog! [The] [dog] and the fox sat down, e.g. here. The end.']}"},
    {"t:\"b a\"~2", "{" TAGS "'fields':{'t':{}}}", "{'t':'a b x x x x a'}", "{'t':['[a] [b] x x x x a']}"},
    {"t:(fo* dig~1 /c.t/)", "{" TAGS "'fields':{'t':{}}}", "{'t':['fox','','no','dog cat']}",
     "{'t':['[fox]','[dog] [cat]']}"},
    {"c:\"明月光\"", "{" TAGS "'fields':{'c':{}}}", "{'c':'😀床前明月光。'}", "{'c':['😀床前[明月光]。']}"},
    {"t:b", "{'encoder':'html','fields':{'t':{}}}", "{'t':'<b>x</b> &'}",
     "{'t':['&lt;<em>b</em>&gt;x&lt;&#x2F;<em>b</em>&gt; &amp;']}"},
    {"t:x n:1", "{" TAGS "'fields':{'*':{}}}", "{'t':'x','k':'x','n':1}", "{'t':['[x]']}"},
    {"t:x", "{" TAGS "'require_field_match':false,'fields':[{'k':{}},{'t':{}}]}", "{'t':'x','k':'x'}",
     "{'k':['[x]'],'t':['[x]']}"},
    {"t:x", "{" TAGS "'fields':{'t':{'highlight_query':{'term':{'t':'y'}}}}}", "{'t':'x y'}", "{'t':['x [y]']}"},
};

static void highlight(buffer *out, const query_context *context, const char *text, json_object *options, const row *r)
{
    const query *q;
    highlighter *h;
    assert_ok(query_parse_string(&q, context, slice_of_string(text), &err));
    assert_ok(highlight_parse(&h, context, options, &err));
    buffer_set(out, SLICE_LITERAL("{"));
    assert_ok(highlight_add(out, h, q, r, &err));
    buffer_add_u8(out, '}');
}

static void gives_the_expected_fragments(void **state)
{
    query_context context = {.memory = test_arena(), .schema = test_schema(table)};
    buffer got = {0}, expected = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const row r = test_row(&context.schema, "id", cases[i].row);
        highlight(&got, &context, cases[i].query, test_json(cases[i].options), &r);
        buffer_clear(&expected);
        buffer_printf(&expected, "{%s%s}", cases[i].expected ? "'highlight':" : "",
                      cases[i].expected ? cases[i].expected : "");
        assert_json_is(buffer_slice(&got), buffer_string(&expected));
    }
    buffer_free(&got);
    buffer_free(&expected);
}

static void fragments_are_pieces_of_the_text(void **state)
{
    static const char *const pieces[] = {"a", "B", "1",  " ",  " ",  ".",  "!",      "。",     "-",
                                         "$", "(", "月", "光", "😀", "𠀀", "\u0301", "\u00AD", "\\n"};
    query_context context = {.memory = test_arena(), .schema = test_schema(table)};
    rng r = rng_start(1);
    buffer text = {0}, got = {0};
    size_t seen = 0;
    for (int round = 0; round < 2000; round++) {
        buffer_set(&text, SLICE_LITERAL("{'c':'"));
        for (uint64_t n = rng_below(&r, 40); n > 0; n--)
            buffer_add_string(&text, pieces[rng_below(&r, COUNT_OF(pieces))]);
        buffer_add_string(&text, "'}");
        const slice whole = json_text(json_member(test_json(buffer_string(&text)), "c"));
        const row source = test_row(&context.schema, "id", buffer_string(&text));
        buffer_clear(&text);
        buffer_printf(&text,
                      "{'pre_tags':[''],'post_tags':[''],'boundary_scanner':'%s','fields':{'c':{'fragment_size':%d,'no_"
                      "match_size':%d}}}",
                      round % 5 ? "sentence" : "word", round % 7, round % 3);
        highlight(&got, &context, "c:(a* *月* *𠀀* 😀)", test_json(buffer_string(&text)), &source);
        json_object *fragments = json_member(json_member(test_json(buffer_string(&got)), "highlight"), "c");
        for (size_t i = 0; i < json_list_count(fragments); i++, seen++) {
            const slice fragment = json_text(json_list_at(fragments, i));
            assert_non_null(memmem(whole.data, whole.size, fragment.data, fragment.size));
        }
    }
    assert_true(seen > 2000);
    buffer_free(&text);
    buffer_free(&got);
}

static void refuses_what_it_cannot_do(void **state)
{
    static const char *const bad[][2] = {
        {"{'type':'fvh'}", "[fvh]"},
        {"{'fields':{'t':{'matched_fields':['c']}}}", "[matched_fields]"},
        {"{'pre_tags':['<b>']}", "post_tags"},
        {"{'fields':'t'}", "[highlight.fields]"},
        {"{'fragment_size':-1}", "[fragment_size]"},
        {"{'encoder':'xml'}", "[xml]"},
    };
    const query_context context = {.memory = test_arena(), .schema = test_schema(table)};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        highlighter *h;
        assert_status(STATUS_INVALID, highlight_parse(&h, &context, test_json(bad[i][0]), &err), bad[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gives_the_expected_fragments),
        cmocka_unit_test(fragments_are_pieces_of_the_text),
        cmocka_unit_test(refuses_what_it_cannot_do),
    };
    return cmocka_run_group_tests(tests, NULL, schemas_teardown);
}
