/* Targets that go through the routes, on a machine in memory. No request may be answered with a 500 or with
 * bad JSON, and a search that both plans can run must get the same answer from each.
 */
#include "connectors/api/api.h"
#include "connectors/backends.h"
#include "query/engine/archive.h"
#include "tests/fuzz/targets.h"
#include "tests/support/fault_env.h"

typedef struct site {
    fault_env *machine;
    engine *eng;
    api *routes;
} site;

typedef struct answer {
    int http_status;
    json_object *body;
} answer;

/* A reply may nest deeper than a request can, and may repeat a name that the request did. */
static json_object *parse_reply(buffer *body, int flags)
{
    json_tokener *reader = json_tokener_new_ex(4 * JSON_DEPTH_MAX);
    require(reader != NULL);
    json_tokener_set_flags(reader, flags);
    json_object *tree = json_tokener_parse_ex(reader, buffer_string(body), (int)body->size + 1);
    if (json_tokener_get_error(reader) != json_tokener_success)
        check_fail(__FILE__, __LINE__, "bad JSON: %s", buffer_string(body));
    json_tokener_free(reader);
    return tree;
}

static answer ask(const site *s, const char *method, slice target, slice body)
{
    api_reply reply = {0};
    assert_ok(api_handle(s->routes, &reply, &(api_request){.method = method, .target = target, .body = body}, &err));
    if (reply.http_status == 500)
        check_fail(__FILE__, __LINE__, "%s", buffer_string(&reply.body));
    answer got = {reply.http_status, NULL};
    if (reply.body.size > 0 &&
        slice_starts_with(slice_of_string(reply.content_type), SLICE_LITERAL("application/json"))) {
        got.body = parse_reply(&reply.body, JSON_TOKENER_VALIDATE_UTF8);
        /* When it is strict, json-c 0.18 takes nothing but ASCII. */
        for (size_t i = 0; i < reply.body.size; i++)
            reply.body.data[i] = reply.body.data[i] < 0x80 ? reply.body.data[i] : '?';
        json_object_put(parse_reply(&reply.body, JSON_TOKENER_STRICT));
    }
    buffer_free(&reply.body);
    return got;
}

static void prepare(const site *s, const char *method, const char *target, const char *literal)
{
    buffer *body = fuzz_buffer();
    for (; *literal != '\0'; literal++)
        buffer_add_u8(body, *literal == '\'' ? '"' : (uint8_t)*literal);
    const answer got = ask(s, method, slice_of_string(target), buffer_slice(body));
    if (got.http_status >= 300 || json_object_get_boolean(json_member(got.body, "errors")))
        check_fail(__FILE__, __LINE__, "%s: %s", target, json_object_to_json_string(got.body));
    json_object_put(got.body);
}

static void add_rows(const site *s, int first, int end)
{
    static const char *const texts[] = {"The quick brown fox. It jumps!", "a lazy dog", "床前明月光", "fox fox dog",
                                        ""};
    static const char *const extras[] = {"'f':0.5,'b':true,'ip':'10.0.0.1'",
                                         "'f':[-1.25,8],'b':false,'o':{'x':'a','y':[1,2]}",
                                         "'ip':['::1','10.0.1.7'],'tags':['a','b']",
                                         "'f':null,'tags':'','o':[{'x':'b'}]",
                                         "'f':1024,'tags':['b','é'],'i':-2147483648",
                                         "'i':[7,7,2147483647]",
                                         "'other':1"};
    buffer *lines = fuzz_buffer();
    for (int i = first; i < end; i++)
        buffer_printf(lines, "{'index':{}}\n{'k':'dev-%d','n':%d,'d':%lld,'t':'%s',%s}\n", i % 3, i - 5,
                      1700000000000 + i * 37LL * 3600000, texts[i % 5], extras[i % 7]);
    prepare(s, "POST", "/t/_bulk", buffer_string(lines));
}

/* One table, `t`, with `count` rows. */
static site open_site(int count)
{
    site s = {.machine = fault_env_create()};
    fault_env_set_clock(s.machine, 1701000000000);
    const backends_options options = {.env = fault_env_base(s.machine), .dir = "/data", .store.idle_flush_ms = -1};
    assert_ok(backends_open_engine(&s.eng, &options, &err));
    assert_ok(api_open(&s.routes, s.eng, &err));
    prepare(
        &s, "PUT", "/t",
        "{'settings':{'rowkey':{'parts':['k','n desc'],'salt':{'buckets':2}}},'mappings':{'properties':{"
        "'k':{'type':'keyword'},'n':{'type':'long'},'d':{'type':'date'},'f':{'type':'double'},'i':{'type':'integer'},"
        "'b':{'type':'boolean'},'ip':{'type':'ip'},'tags':{'type':'keyword'},"
        "'t':{'type':'text','fields':{'en':{'type':'text','analyzer':'english'}}},"
        "'o':{'properties':{'x':{'type':'keyword'},'y':{'type':'float'}}}}}}");
    add_rows(&s, 0, count);
    return s;
}

static void close_site(site *s)
{
    api_close(s->routes);
    engine_close(s->eng);
    fault_env_free(s->machine);
    *s = (site){0};
}

static site searched;

/* Its rows are partly flushed, and one is deleted. */
static const site *searched_site(void)
{
    if (searched.routes == NULL) {
        searched = open_site(16);
        prepare(&searched, "POST", "/t/_flush", "");
        add_rows(&searched, 16, 24);
        prepare(&searched, "DELETE", "/t/_doc/dev-0%7C1", "");
    }
    return &searched;
}

void fuzz_requests_teardown(void)
{
    if (searched.routes != NULL)
        close_site(&searched);
}

void fuzz_search(slice input)
{
    static const char *const compared[] = {"hits", "aggregations", "cursor"};
    const answer index = ask(searched_site(), "POST", SLICE_LITERAL("/t/_search?plan=index"), input);
    const answer store = ask(searched_site(), "POST", SLICE_LITERAL("/t/_search?plan=store"), input);
    const bool both_ran = index.http_status == 200 && store.http_status == 200 &&
                          !json_object_get_boolean(json_member(index.body, "timed_out")) &&
                          !json_object_get_boolean(json_member(store.body, "timed_out"));
    for (size_t i = 0; both_ran && i < COUNT_OF(compared); i++) {
        json_object *a = json_member(index.body, compared[i]), *b = json_member(store.body, compared[i]);
        if (!json_object_equal(a, b))
            check_fail(__FILE__, __LINE__, "the index gives\n%s\nand the store\n%s", json_object_to_json_string(a),
                       json_object_to_json_string(b));
    }
    json_object_put(index.body);
    json_object_put(store.body);
}

/* A byte that chooses the syntax, and then the text. */
void fuzz_query_string(slice input)
{
    static const char *const openings[] = {
        "\"query_string\":{\"han_phrases\":true,\"query\":",
        ("\"query_string\":{\"fields\":[\"t.en^2\",\"k\"],\"default_operator\":\"and\",\"analyze_wildcard\":true,"
         "\"query\":"),
        "\"simple_query_string\":{\"query\":", "\"regexp\":{\"k\":", "\"wildcard\":{\"t\":"};
    uint8_t choice;
    if (!take_u8(&choice, &input))
        return;
    buffer *body = fuzz_buffer();
    buffer_printf(body, "{\"size\":3,\"sort\":\"_doc\",\"highlight\":{\"fields\":{\"t\":{}}},\"query\":{%s",
                  openings[choice % COUNT_OF(openings)]);
    json_add_string(body, input);
    buffer_add_string(body, "}}}");
    fuzz_search(buffer_slice(body));
}

/* Appends the rows of a scan, whose pages have at most `limit` rows. False if it is refused. */
static bool scan_rows(buffer *out, slice filter, int limit)
{
    buffer *body = fuzz_buffer(), *cursor = fuzz_buffer();
    bool ok = true;
    do {
        buffer_clear(body);
        buffer_printf(body, "{\"full_scan\":true,\"limit\":%d,\"reverse\":%s", limit,
                      filter.size % 2 ? "true" : "false");
        json_put_slice(body, "filter", filter);
        if (cursor->size > 0)
            json_put_slice(body, "cursor", buffer_slice(cursor));
        buffer_add_u8(body, '}');
        const answer got = ask(searched_site(), "POST", SLICE_LITERAL("/t/_scan"), buffer_slice(body));
        json_object *rows = json_member(got.body, "rows"), *next = json_member(got.body, "cursor");
        ok = got.http_status == 200;
        for (size_t i = 0; i < json_list_count(rows); i++)
            json_add_value(out, json_list_at(rows, i));
        buffer_set(cursor, next != NULL ? json_text(next) : SLICE_EMPTY);
        json_object_put(got.body);
    } while (cursor->size > 0);
    return ok;
}

/* A filter gives the same rows however the scan is cut into pages. */
void fuzz_filter(slice input)
{
    buffer *whole = fuzz_buffer(), *paged = fuzz_buffer();
    if (scan_rows(whole, input, 100) && scan_rows(paged, input, 7))
        assert_slice_equal(buffer_slice(paged), buffer_slice(whole));
}

/* Requests between tabs, each "METHOD TARGET BODY", to a new table. */
void fuzz_routes(slice input)
{
    site s = open_site(3);
    while (input.size > 0) {
        slice request, method, target;
        slice_cut(&request, &input, '\t');
        slice_cut(&method, &request, ' ');
        slice_cut(&target, &request, ' ');
        json_object_put(ask(&s, arena_string(&fuzz_memory, method), target, request).body);
    }
    close_site(&s);
}

/* The rows of a backup of `t`, under sound checksums. A row that is taken may be nonsense, so replies go unread. */
void fuzz_restore(slice input)
{
    static const char *const targets[] = {"/t/_search?q=fox", "/t/_search?q=k:a", "/t/_export"};
    site s = open_site(1);
    table *t;
    buffer *saved = fuzz_buffer();
    assert_ok(engine_table(&t, s.eng, "t", &err));
    schema_save(saved, table_schema_in(t, &fuzz_memory));
    table_release(t);

    archive_writer w = {.out = fuzz_buffer()};
    assert_ok(archive_add_table(&w, &(archive_table){SLICE_LITERAL("t"), buffer_slice(saved), 1000, 0}, &err));
    buffer_add(&w.rows, input);
    assert_ok(archive_finish(&w, &err));
    archive_writer_free(&w);
    json_object_put(ask(&s, "POST", SLICE_LITERAL("/_restore?replace"), buffer_slice(w.out)).body);
    api_reply reply = {0};
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        assert_ok(
            api_handle(s.routes, &reply, &(api_request){.method = "GET", .target = slice_of_string(targets[i])}, &err));
    buffer_free(&reply.body);
    close_site(&s);
}
