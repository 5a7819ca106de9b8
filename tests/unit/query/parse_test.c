/* The parsers: the cases in parse_cases.txt, the limits, and query strings of random pieces. */
#include "query/parse/parse.h"
#include "tests/support/query_string.h"
#include "tests/support/schemas.h"
#include <stdio.h>

static const char *const table =
    "{'settings':{'analysis':{'filter':{'uni':{'type':'cjk_bigram','output_unigrams':true}},"
    "'analyzer':{'uni':{'tokenizer':'standard','filter':'uni'}}}},"
    "'mappings':{'properties':{'t':{'type':'text'},'e':{'type':'text','analyzer':'english'},'k':{'type':'keyword'},"
    "'n':{'type':'long'},'d':{'type':'date'},'b':{'type':'boolean'},'ip':{'type':'ip'},"
    "'hidden':{'type':'text','index':false},'o':{'properties':{'x':{'type':'keyword'},'y':{'type':'text'}}}}}}";

static query_context context_of(const char *definition)
{
    return (query_context){.memory = test_arena(), .schema = test_schema(definition), .now_ms = 1700000000000};
}

static status parse_json(const query **out, const query_context *context, slice text, error_info *err)
{
    json_object *dsl;
    const status rc = json_read_in(&dsl, context->memory, text, err);
    return rc == STATUS_OK ? query_parse(out, context, dsl, err) : rc;
}

static void wrap_string(buffer *out, const char *kind, slice text, const char *fields)
{
    buffer_clear(out);
    buffer_printf(out, "{\"%s\":{%s", kind, fields);
    json_put_slice(out, "query", text);
    buffer_add_string(out, "}}");
}

static bool meets_case(const query_context *context, const char *input, const char *expected)
{
    buffer dsl = {0}, got = {0};
    if (input[0] == '{')
        buffer_add_string(&dsl, input);
    else
        wrap_string(&dsl, "query_string", slice_of_string(input), "\"default_field\":\"t\"");
    const query *q = NULL;
    error_info err = {0};
    if (parse_json(&q, context, buffer_slice(&dsl), &err) == STATUS_OK)
        query_describe(&got, q);
    else
        buffer_printf(&got, "! %s: %s", err.type, err.message);
    /* An error's type must be the same, and its message hold the expected one. */
    const size_t type_size = strcspn(expected, ":") + 2;
    const bool met = expected[0] != '!' ? slice_is(buffer_slice(&got), expected)
                                        : strncmp(buffer_string(&got), expected, type_size) == 0 &&
                                              strstr(err.message, expected + type_size) != NULL;
    if (!met)
        print_error("%s\n  expected %s\n  but got  %s\n", input, expected, buffer_string(&got));
    buffer_free(&dsl);
    buffer_free(&got);
    return met;
}

static bool read_line(char *line, int size, FILE *file)
{
    while (fgets(line, size, file) != NULL) {
        line[strcspn(line, "\n")] = '\0';
        if (line[0] != '\0' && line[0] != '#')
            return true;
    }
    return false;
}

static void meets_the_cases(void **state)
{
    const query_context context = context_of(table);
    FILE *file = fopen(ROWBRIDGE_SOURCE_DIR "/tests/unit/query/parse_cases.txt", "r");
    require(file != NULL);
    size_t count = 0, failed = 0;
    for (char input[256], expected[256];
         read_line(input, sizeof input, file) && read_line(expected, sizeof expected, file); count++)
        failed += !meets_case(&context, input, expected + 2);
    fclose(file);
    assert_true(count > 90);
    assert_int_equal(failed, 0);
}

static void ids_of_a_rowkey_have_no_ranges(void **state)
{
    const query_context context =
        context_of("{'settings':{'rowkey':{'parts':['k']}},'mappings':{'properties':{'k':{'type':'keyword'}}}}");
    const query *q;
    assert_status(STATUS_INVALID, query_parse(&q, &context, test_json("{'prefix':{'_id':'a'}}"), &err), "no rowkey");
    assert_ok(query_parse_string(&q, &context, SLICE_LITERAL("k.keyword:a"), &err));
    assert_int_equal(q->kind, QUERY_TERMS);
}

static void bounds_its_work(void **state)
{
    static const struct {
        const char *head, *repeated, *tail;
        int count;
        const char *error; /* Or NULL. */
    } cases[] = {
        {"{'match':{'t':'", "a ", "'}}", 1024, NULL},
        {"{'match':{'t':'", "a ", "'}}", 1025, "maxClauseCount"},
        {"{'multi_match':{'query':'", "x ", "'}}", 600, "maxClauseCount"},
        {"{'bool':{'should':[", "{'term':{'n':1}},", "{'match_all':{}}]}}", 1024, "maxClauseCount"},
        {"{'terms':{'n':[", "1,", "1]}}", 65535, NULL},
        {"{'terms':{'n':[", "1,", "1]}}", 65536, "exceeded"},
        {"{'term':{'k':'", "a", "'}}", 40000, "40000 bytes"},
        {"{'regexp':{'k':'", "a", "'}}", 1001, "at most 1000"},
        {"{'regexp':{'k':'", "(", "'}}", 1000, "unexpected end"},
        {"{'regexp':{'k':'", "a?", "'}}", 500, "too complex"},
        {"{'wildcard':{'k':'", "*a", "'}}", 20000, "too complex"},
        {"{'fuzzy':{'k':'", "a", "'}}", 1001, "at most 1000"},
        {"{'query_string':{'query':'", "(", "'}}", 30000, "too many nested"},
        {"{'query_string':{'query':'", "a", "'}}", 32001, "at most 32000"},
        {"{'simple_query_string':{'query':'", "(", "'}}", 30000, "nested"},
        {"{'simple_query_string':{'fields':['t'],'query':'", "a+b|", "'}}", 200, "nested more than"},
    };
    const query_context context = context_of(table);
    buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const query *q;
        buffer_set(&text, slice_of_string(cases[i].head));
        for (int n = 0; n < cases[i].count; n++)
            buffer_add_string(&text, cases[i].repeated);
        buffer_add_string(&text, cases[i].tail);
        assert_status(cases[i].error ? STATUS_INVALID : STATUS_OK,
                      query_parse(&q, &context, test_json(buffer_string(&text)), &err),
                      cases[i].error ? cases[i].error : "");
    }
    buffer_free(&text);
}

static void check_invariants(const query *q)
{
    const size_t count = query_child_count(q);
    if (q->kind == QUERY_BOOL) {
        assert_true(q->boolean.minimum_should <= q->boolean.should.count);
        assert_true(q->boolean.minimum_should + q->boolean.must.count + q->boolean.filter.count > 0);
    }
    if (q->kind == QUERY_PHRASE)
        assert_true(q->phrase.slot_count >= 2 || q->phrase.expansions > 0);
    for (size_t i = 0; i < count; i++) {
        assert_int_not_equal(query_child(q, i)->kind, QUERY_NONE);
        check_invariants(query_child(q, i));
    }
}

static void any_string_gives_a_sound_tree_or_an_error(void **state)
{
    static const char *const pieces[] = {"a", "the", "1", "月",   " ", " ",  " AND ", " OR ",  "NOT ",
                                         "+", "-",   "|", "(",    ")", "\"", "\\",    "\\u00", "\\ud83d",
                                         "*", "?",   "~", "^2",   ":", "t:", "n:",    "_id:",  "/",
                                         "[", "]",   "{", " TO ", ">", "=",  "\u3000"};
    arena memory = {0};
    query_context context = context_of(table);
    context.memory = &memory;
    rng r = rng_start(1);
    buffer text = {0}, dsl = {0};
    size_t parsed = 0;
    for (int round = 0; round < 10000; round++) {
        buffer_clear(&text);
        for (uint64_t n = rng_below(&r, 8); n > 0; n--)
            buffer_add_string(&text, pieces[rng_below(&r, COUNT_OF(pieces))]);
        wrap_string(&dsl, round % 4 ? "query_string" : "simple_query_string", buffer_slice(&text), "");
        const query *q = NULL;
        error_info err;
        const status rc = parse_json(&q, &context, buffer_slice(&dsl), &err);
        assert_true(rc == STATUS_OK || (rc == STATUS_INVALID && round % 4 != 0));
        if (q != NULL)
            check_invariants(q);
        parsed += rc == STATUS_OK;
        arena_reset(&memory);
    }
    assert_in_range(parsed, 4000, 9000);
    buffer_free(&text);
    buffer_free(&dsl);
    arena_free(&memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(meets_the_cases),
        cmocka_unit_test(ids_of_a_rowkey_have_no_ranges),
        cmocka_unit_test(bounds_its_work),
        cmocka_unit_test(any_string_gives_a_sound_tree_or_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, schemas_teardown);
}
