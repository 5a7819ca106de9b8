/* The limits that docs/operations.md states: at each a request works, and just past it is refused. */
#include "tests/support/check.h"
#include "tests/support/client.h"

/* `head`, then `count` of `item` with its number for %d, then `tail`. It lasts as client_format's does. */
static const char *repeated(client *c, const char *head, const char *item, int count, const char *tail)
{
    buffer text = {0};
    buffer_add_string(&text, head);
    for (int i = 0; i < count; i++)
        buffer_printf(&text, item, i);
    const char *whole = client_format(c, "%s%s", buffer_string(&text), tail);
    buffer_free(&text);
    return whole;
}

static void assert_limit(client *c, const char *request, const char *head, const char *item, int most, const char *tail,
                         const char *cited)
{
    const int at_limit = client_call(c, request, repeated(c, head, item, most, tail));
    if (at_limit != 200 && at_limit != 201)
        check_fail(__FILE__, __LINE__, "%s with %d gave %d: %.500s", head, most, at_limit, client_text(c));
    client_expect(c, 400, request, repeated(c, head, item, most + 1, tail));
    assert_reply_has(c, cited);
}

static void keys_names_and_rows(void **state)
{
    client *c = *state;
    client_expect(c, 201, repeated(c, "PUT /t/_doc/", "k", 32767, ""), "{}");
    client_expect(c, 400, repeated(c, "PUT /t/_doc/", "k", 32768, ""), "{}");
    assert_reply_has(c, "32767");
    client_expect(c, 200, repeated(c, "PUT /", "n", 255, ""), NULL);
    client_expect(c, 400, repeated(c, "PUT /", "n", 256, ""), NULL);

    client_expect(c, 200, "PUT /raw", "{'mappings':{'dynamic':false}}");
    buffer row = {0};
    buffer_printf(&row, "{\"s\":\"%*s\"}", 64 * 1024 * 1024, "");
    assert_int_equal(client_send(c, "PUT", SLICE_LITERAL("/raw/_doc/1"), buffer_slice(&row)), 413);
    assert_reply_has(c, "67108864");
    buffer_free(&row);
}

static int merge_cell(client *c, int column, int bytes)
{
    buffer body = {0};
    buffer_printf(&body, "{\"cells\":{\"x:%d\":\"%*s\"}}", column, bytes, "");
    const int http_status = client_send(c, "PUT", SLICE_LITERAL("/t/_row/k"), buffer_slice(&body));
    buffer_free(&body);
    return http_status;
}

static void a_row_that_grows_by_merges(void **state)
{
    enum { KIB = 1024, LARGE = 32 * KIB * KIB - 4 * KIB };
    client *c = *state;
    assert_int_equal(merge_cell(c, 1, LARGE), 201);
    assert_int_equal(merge_cell(c, 2, LARGE), 200);
    assert_int_equal(merge_cell(c, 3, 5 * KIB), 200);
    assert_int_equal(merge_cell(c, 4, 5 * KIB), 413);
    assert_reply_has(c, "67108864");
    client_expect(c, 404, "GET /t/_row/k?columns=x:4", NULL);
    assert_int_equal(merge_cell(c, 3, 6 * KIB), 200); /* It takes another's place. */
    client_expect(c, 200, "DELETE /t/_row/k?columns=x:3", NULL);
    assert_int_equal(merge_cell(c, 4, 5 * KIB), 200);
}

static void fields_and_nesting(void **state)
{
    client *c = *state;
    assert_limit(c, "PUT /wide/_doc/1", "{'last':0", ",'f%d':0", 999, "}", "1000");
    client_expect(c, 201, "PUT /deep/_doc/1", repeated(c, repeated(c, "", "{'a':", 20, "1"), "}", 20, ""));
    client_expect(c, 400, "PUT /deeper/_doc/1", repeated(c, repeated(c, "", "{'a':", 21, "1"), "}", 21, ""));
    assert_reply_has(c, "20");
    client_expect(c, 201, "PUT /t/_doc/1", repeated(c, repeated(c, "{'a':", "[", 127, ""), "]", 127, "}"));
    client_expect(c, 400, "PUT /t/_doc/1", repeated(c, repeated(c, "{'a':", "[", 128, ""), "]", 128, "}"));
    client_expect(c, 400, "POST /t/_search", repeated(c, "", "{'query':", 100000, ""));
}

static void queries(void **state)
{
    client *c = *state;
    const char *search = "POST /t/_search";
    client_expect(c, 201, "PUT /t/_doc/1", "{'s':'word','n':1}");
    assert_limit(c, search, "{'query':{'match':{'s':'", "w%d ", 1024, "'}}}", "1024");
    assert_limit(c, search, "{'query':{'bool':{'should':[{'term':{'s':'x'}}", ",{'term':{'s':'w%d'}}", 1023, "]}}}",
                 "1024");
    assert_limit(c, search, "{'query':{'terms':{'n':[-1", ",%d", 65535, "]}}}", "65536");
    assert_limit(c, search, "{'query':{'regexp':{'s':'", "a", 1000, "'}}}", "1000");
    assert_limit(c, "POST /t/_msearch", "", "{}\n{'size':0}\n", 1000, "", "1000");
    client_expect(c, 400, search, "{'query':{'regexp':{'s':'[ab]*a[ab]{30}'}}}");
    client_expect(c, 200, search, "{'from':9990,'size':10}");
    client_expect(c, 400, search, "{'from':9991,'size':10}");
    assert_reply_has(c, "10000");
}

static void buckets(void **state)
{
    client *c = *state;
    client_expect(c, 201, "PUT /t/_doc/1", "{'n':1}");
    static const char histogram[] =
        "{'aggs':{'h':{'histogram':{'field':'n','interval':1,'extended_bounds':{'min':1,'max':%d}}}}}";
    client_expect(c, 200, "POST /t/_search", client_format(c, histogram, 65535));
    client_expect(c, 400, "POST /t/_search", client_format(c, histogram, 65536));
    assert_reply(c, "error.type", "'too_many_buckets_exception'");
}

static void open_scrolls(void **state)
{
    client *c = *state;
    client_expect(c, 201, "PUT /t/_doc/1", "{'n':1}");
    client_expect(c, 400, "GET /t/_search?scroll=25h", NULL);
    for (int i = 0; i < 500; i++)
        client_expect(c, 200, "GET /t/_search?scroll=24h&plan=store", NULL);
    client_expect(c, 429, "GET /t/_search?scroll=1m", NULL);
    client_expect(c, 429, "POST /t/_pit?keep_alive=1m", NULL);
    client_expect(c, 200, "DELETE /_search/scroll/_all", NULL);
    client_expect(c, 200, "GET /t/_search?scroll=1m", NULL);
}

static void actions_in_a_bulk(void **state)
{
    client *c = *state;
    buffer body = {0};
    for (int i = 0; i <= 2000000; i++)
        buffer_add_string(&body, "{\"index\":{}}\n{}\n");
    assert_int_equal(client_send(c, "POST", SLICE_LITERAL("/t/_bulk"), buffer_slice(&body)), 413);
    client_expect(c, 404, "HEAD /t", NULL);
    buffer_free(&body);
}

enum { BUDGET_BYTES = 4 * 1024 * 1024 };

/* The status under a budget of which others hold `taken` bytes. The body is sent as it is. */
static int within_budget(client *c, size_t taken, const char *target, const char *body)
{
    api_budget budget = {.bytes_max = BUDGET_BYTES, .bytes = taken};
    api_lease lease = {.budget = &budget};
    api_reply reply = {0};
    const api_request request = {
        .method = "POST", .target = slice_of_string(target), .body = slice_of_string(body), .lease = &lease};
    assert_ok(api_handle(client_api(c), &reply, &request, &err));
    api_lease_set(&lease, 0);
    assert_int_equal(atomic_load(&budget.bytes), taken);
    buffer_free(&reply.body);
    return reply.http_status;
}

static void a_write_past_the_budget_stores_nothing(void **state)
{
    client *c = *state;
    const char *objects = repeated(c, "{\"a\":[{}", ",{}", 10000, "]}"); /* 30 KB of text, and 9 MB as a tree. */
    const char *text = repeated(c, "{\"a\":\"", "\\\",{}", 10000, "\"}");
    const char *rows = repeated(c, "", "{\"index\":{}}\n{\"n\":%d}\n", 1000, "");
    assert_int_equal(within_budget(c, 0, "/t/_doc", objects), 413);
    assert_int_equal(within_budget(c, 0, "/t/_bulk", client_format(c, "{\"index\":{}}\n%s\n", objects)), 413);
    assert_int_equal(within_budget(c, 0, "/t/_import", objects), 413);
    assert_int_equal(within_budget(c, BUDGET_BYTES, "/t/_bulk", rows), 429);
    client_expect(c, 404, "HEAD /t", NULL);

    assert_int_equal(within_budget(c, 0, "/t/_doc", text), 201);
    assert_int_equal(within_budget(c, 0, "/t/_bulk", rows), 200);
    assert_int_equal(within_budget(c, BUDGET_BYTES, "/t/_doc", "{}"), 201);
}

static void a_search_past_the_budget_is_stopped_but_a_scroll_loses_no_page(void **state)
{
    client *c = *state;
    client_expect(c, 200, "POST /t/_bulk", repeated(c, "", "{'index':{}}\n{'n':%d}\n", 20000, ""));
    const char *distinct =
        repeated(c, "{\"size\":0,\"aggs\":{", "\"a%d\":{\"cardinality\":{\"field\":\"n\"}},", 8,
                 "\"b\":{\"max\":{\"field\":\"n\"}}}}"); /* Its reply is short, so only its working memory counts. */
    assert_int_equal(client_send(c, "POST", SLICE_LITERAL("/t/_search"), slice_of_string(distinct)), 200);
    assert_int_equal(within_budget(c, BUDGET_BYTES, "/t/_search", distinct), 429);
    assert_int_equal(within_budget(c, BUDGET_BYTES, "/t/_search?size=1000", ""), 429);

    client_expect(c, 200, "GET /t/_search?scroll=1m&size=1000&sort=n", NULL);
    const char *next = client_format(c, "/_search/scroll?scroll=1m&scroll_id=%s", client_string(c, "_scroll_id"));
    const bool answered = within_budget(c, BUDGET_BYTES, next, "") == 200;
    client_expect(c, 200, client_format(c, "GET %s", next), NULL);
    assert_reply(c, "hits.hits.0._source.n", answered ? "2000" : "1000");
}

/* Each prefix stands for many terms, and so takes a bit for every row. Its reply is a few bytes. */
static void the_bitmaps_of_a_search_count(void **state)
{
    client *c = *state;
    client_expect(c, 200, "POST /t/_bulk", repeated(c, "", "{'index':{}}\n{'s':'w%d'}\n", 40000, ""));
    client_expect(c, 200, "POST /t/_forcemerge", NULL);
    const char *head = "{\"query\":{\"bool\":{\"should\":[{\"match_none\":{}}";
    const char *words = repeated(c, head, ",{\"term\":{\"s\":\"w1%03d\"}}", 400, "]}}}");
    const char *prefixes = repeated(c, head, ",{\"prefix\":{\"s\":\"w1%03d\"}}", 400, "]}}}");
    assert_int_equal(within_budget(c, BUDGET_BYTES / 4, "/t/_count", words), 200);
    assert_int_equal(within_budget(c, BUDGET_BYTES / 4, "/t/_count", prefixes), 429);
    assert_int_equal(within_budget(c, BUDGET_BYTES / 4, "/t/_delete_by_query", prefixes), 429);
    assert_int_equal(within_budget(c, 0, "/t/_count", prefixes), 200);
}

/* The reply would be refused at its end in any case. The rows that were read show that it did not get so far. */
static void a_page_of_large_rows_is_stopped_early(void **state)
{
    enum { ROWS = 100 };
    client *c = *state;
    client_expect(c, 200, "PUT /t", "{'mappings':{'dynamic':false}}");
    const char *line = client_format(c, "{'index':{}}\n{'s':'%*s'}\n", BUDGET_BYTES / 20, "%d");
    client_expect(c, 200, "POST /t/_bulk", repeated(c, "", line, ROWS, ""));
    client_expect(c, 200, "POST /t/_flush", NULL);
    client_expect(c, 200, "GET /t/_status?buckets=false", NULL);
    const int64_t before = client_int(c, "store.blocks_read");
    assert_int_equal(within_budget(c, 0, "/t/_search?size=100&plan=index", ""), 413);
    client_expect(c, 200, "GET /t/_status?buckets=false", NULL);
    assert_in_range(client_int(c, "store.blocks_read") - before, 1, ROWS / 2);
}

static void arriving_bodies_leave_room_for_those_that_have_arrived(void **state)
{
    (void)state;
    api_budget budget = {.bytes_max = BUDGET_BYTES};
    api_lease first = {.budget = &budget}, second = {.budget = &budget};
    assert_ok(api_lease_receive(&first, BUDGET_BYTES / 4 * 3, &err));
    assert_ok(api_lease_receive(&second, LEASE_FREE_BYTES, &err));
    assert_status(STATUS_BUSY, api_lease_receive(&second, 1, &err), "try again");
    assert_ok(api_lease_grow(&first, BUDGET_BYTES / 4, &err));
    api_lease_set(&first, 0);
    assert_ok(api_lease_receive(&second, 1, &err));
}

static void reads_leave_room_for_writes(void **state)
{
    (void)state;
    api_budget budget = {.bytes_max = BUDGET_BYTES};
    api_lease first = {.budget = &budget}, second = {.budget = &budget}, write = {.budget = &budget};
    assert_ok(api_lease_read(&first, BUDGET_BYTES / 2, &err));
    assert_ok(api_lease_read(&second, BUDGET_BYTES / 4, &err));
    assert_status(STATUS_BUSY, api_lease_read(&second, BUDGET_BYTES / 8, &err), "try again");
    assert_ok(api_lease_receive(&write, BUDGET_BYTES / 4, &err));
}

static void a_full_heap_admits_one_request_at_a_time(void **state)
{
    (void)state;
    api_budget budget = {.bytes_max = BUDGET_BYTES, .heap_bytes_max = 1};
    api_lease first = {.budget = &budget}, second = {.budget = &budget};
    assert_ok(api_lease_grow(&first, 2 * LEASE_FREE_BYTES, &err));
    assert_ok(api_lease_grow(&second, LEASE_FREE_BYTES, &err));
    assert_status(STATUS_BUSY, api_lease_grow(&second, 1, &err), "--memory");
    assert_ok(api_lease_grow(&first, 1, &err));
    api_lease_set(&first, 0);
    assert_ok(api_lease_grow(&second, 1, &err));
}

/* Its body is short, but each update reads and rewrites a whole row, so they cannot all be sent at once. */
static void updates_of_more_rows_than_a_round_holds_all_apply(void **state)
{
    enum { ROWS = 24, ROW_BYTES = 1000 * 1000 };
    client *c = *state;
    client_expect(c, 200, "PUT /t", "{'mappings':{'properties':{'s':{'type':'keyword','ignore_above':1}}}}");
    for (int i = 0; i < ROWS; i++)
        client_expect(c, 201, client_format(c, "PUT /t/_doc/%d", i), client_format(c, "{'s':'%*s'}", ROW_BYTES, ""));
    client_expect(c, 200, "POST /t/_bulk", repeated(c, "", "{'update':{'_id':'%d'}}\n{'doc':{'n':1}}\n", ROWS, ""));
    assert_reply(c, "errors", "false");
    client_expect(c, 200, "GET /t/_count?q=n:1", NULL);
    assert_int_equal(client_int(c, "count"), ROWS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(keys_names_and_rows, client_setup, client_teardown),
        cmocka_unit_test_setup_teardown(a_row_that_grows_by_merges, client_setup, client_teardown),
        cmocka_unit_test_setup_teardown(fields_and_nesting, client_setup, client_teardown),
        cmocka_unit_test_setup_teardown(queries, client_setup, client_teardown),
        cmocka_unit_test_setup_teardown(buckets, client_setup, client_teardown),
        cmocka_unit_test_setup_teardown(open_scrolls, client_setup, client_teardown),
        cmocka_unit_test_setup_teardown(actions_in_a_bulk, client_setup, client_teardown),
        cmocka_unit_test_setup_teardown(the_bitmaps_of_a_search_count, client_setup, client_teardown),
        cmocka_unit_test_setup_teardown(a_page_of_large_rows_is_stopped_early, client_setup, client_teardown),
        cmocka_unit_test(arriving_bodies_leave_room_for_those_that_have_arrived),
        cmocka_unit_test(reads_leave_room_for_writes),
        cmocka_unit_test(a_full_heap_admits_one_request_at_a_time),
        cmocka_unit_test_setup_teardown(updates_of_more_rows_than_a_round_holds_all_apply, client_setup,
                                        client_teardown),
        cmocka_unit_test_setup_teardown(a_write_past_the_budget_stores_nothing, client_setup, client_teardown),
        cmocka_unit_test_setup_teardown(a_search_past_the_budget_is_stopped_but_a_scroll_loses_no_page, client_setup,
                                        client_teardown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
