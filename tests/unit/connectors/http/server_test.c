/* The server, in this process, as a client sees it on a socket. */
#include "connectors/http/address.h"
#include "connectors/http/server.h"
#include "indexer/tailing/core.h"
#include "query/engine/engine.h"
#include "tests/support/check.h"
#include "tests/support/client.h"
#include <arpa/inet.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

enum { BODY_BYTES_MAX = 100000, WAIT_MS = 30000, LONG_REPLY_ROWS = 400, LONG_ROW_BYTES = 50000 };

typedef struct fixture {
    client *direct; /* The same routes, with no server between. */
    http_server *server;
    buffer received;
} fixture;

static void serve(fixture *f, http_options options)
{
    http_server_stop(f->server);
    options.listen = "127.0.0.1:0";
    assert_ok(http_server_start(&f->server, client_api(f->direct), &options, &err));
}

static int start(void **state)
{
    fixture *f = calloc(1, sizeof *f);
    require(f != NULL);
    f->direct = client_open(&(client_options){.index_url = ""});
    serve(f, (http_options){.body_bytes_max = BODY_BYTES_MAX});
    *state = f;
    return 0;
}

static int stop(void **state)
{
    fixture *f = *state;
    http_server_stop(f->server);
    client_close(f->direct);
    buffer_free(&f->received);
    free(f);
    return 0;
}

static int dial(const fixture *f)
{
    const long port = strtol(strrchr(http_server_url(f->server), ':') + 1, NULL, 10);
    const struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons((uint16_t)port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    const int fd = socket(AF_INET, SOCK_STREAM, 0);
    require(fd >= 0 && connect(fd, (const struct sockaddr *)&address, sizeof address) == 0);
    return fd;
}

static void say_bytes(int fd, slice bytes)
{
    require(send(fd, bytes.data, bytes.size, MSG_NOSIGNAL) == (ssize_t)bytes.size);
}

static void say(int fd, const char *text)
{
    say_bytes(fd, slice_of_string(text));
}

/* Reads until `end` has come or, if that is NULL, until the server hangs up. */
static const char *hear(fixture *f, int fd, const char *end)
{
    enum { STEP_BYTES = 256 * 1024 };
    buffer_clear(&f->received);
    while (end == NULL || strstr(buffer_string(&f->received), end) == NULL) {
        uint8_t *room = buffer_reserve(&f->received, STEP_BYTES);
        require(room != NULL && poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, WAIT_MS) == 1);
        const ssize_t size = recv(fd, room, STEP_BYTES, 0);
        if (size <= 0)
            break;
        f->received.size += (size_t)size;
    }
    return buffer_string(&f->received);
}

static int heard_status(fixture *f)
{
    require(slice_starts_with(buffer_slice(&f->received), SLICE_LITERAL("HTTP/1.1 ")));
    return (int)strtol(buffer_string(&f->received) + strlen("HTTP/1.1 "), NULL, 10);
}

#define assert_heard(f, part) require(strstr(buffer_string(&(f)->received), part) != NULL)

static int send_request(fixture *f, const char *request, const char *headers, slice body)
{
    const int fd = dial(f);
    say(fd, client_format(f->direct, "%s HTTP/1.1\r\n%s%sConnection: close\r\nContent-Length: %zu\r\n\r\n", request,
                          strstr(headers, "Host:") != NULL ? "" : "Host: localhost:9280\r\n", headers, body.size));
    say_bytes(fd, body);
    return fd;
}

static int finish(fixture *f, int fd)
{
    hear(f, fd, NULL);
    close(fd);
    return heard_status(f);
}

static int ask(fixture *f, const char *request, const char *headers, slice body)
{
    return finish(f, send_request(f, request, headers, body));
}

/* Valid JSON of exactly this size. */
static buffer document_of_size(size_t size)
{
    buffer text = {0};
    buffer_printf(&text, "{\"s\":\"%*s\"}", (int)(size - strlen("{\"s\":\"\"}")), "");
    return text;
}

static void add_gzip(buffer *out, slice plain)
{
    enum { GZIP_WINDOW_BITS = MAX_WBITS + 16, MEMORY_LEVEL = 8 };
    z_stream stream = {.next_in = plain.data, .avail_in = (uInt)plain.size};
    require(deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) ==
            Z_OK);
    stream.avail_out = (uInt)deflateBound(&stream, plain.size);
    stream.next_out = buffer_reserve(out, stream.avail_out);
    require(deflate(&stream, Z_FINISH) == Z_STREAM_END);
    out->size += stream.total_out;
    deflateEnd(&stream);
}

static void replies_carry_what_clients_check(void **state)
{
    fixture *f = *state;
    assert_int_equal(ask(f, "GET /", "", SLICE_EMPTY), 200);
    assert_heard(f, "X-Elastic-Product: Elasticsearch\r\n");
    assert_heard(f, "Content-Type: application/json\r\n");
    assert_int_equal(ask(f, "PUT /t/_doc/a%2Fb",
                         "Accept: application/vnd.elasticsearch+json; compatible-with=9\r\n"
                         "Content-Type: application/vnd.elasticsearch+json; compatible-with=9\r\n",
                         SLICE_LITERAL("{}")),
                     201);
    assert_heard(f, "Content-Type: application/vnd.elasticsearch+json;compatible-with=9\r\n");
    assert_heard(f, "\"_id\":\"a/b\"");
    assert_int_equal(ask(f, "HEAD /t/_doc/absent", "", SLICE_EMPTY), 404);
    assert_heard(f, "X-Elastic-Product");
    assert_string_equal(strstr(buffer_string(&f->received), "\r\n\r\n"), "\r\n\r\n");
    assert_int_equal(ask(f, "PUT /t/_doc/1", "Content-Type: application/yaml\r\n", SLICE_LITERAL("a: 1")), 406);
    assert_int_equal(ask(f, "GET /", "Accept: application/cbor\r\n", SLICE_EMPTY), 406);
}

static void one_connection_takes_requests_in_turn(void **state)
{
    fixture *f = *state;
    const int fd = dial(f);
    say(fd, "PUT /t/_doc/1 HTTP/1.1\r\nHost: [::1]\r\nExpect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n");
    hear(f, fd, "\r\n\r\n");
    assert_int_equal(heard_status(f), 100);
    say(fd, "3\r\n{\"n\r\n4\r\n\":7}\r\n0\r\n\r\n"
            "GET /t/_count HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n"
            "GET /t/_source/1 HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\n\r\n");
    assert_int_equal(finish(f, fd), 201);
    assert_heard(f, "\"count\":1");
    assert_heard(f, "{\"n\":7}");
}

static void web_pages_cannot_reach_it(void **state)
{
    fixture *f = *state;
    static const char *const refused[] = {
        "Host: rebound.example\r\n",
        "Host: localhost.example:9280\r\n",
        "Host: 127.0.0.1.example\r\n",
        "Origin: http://page.example\r\n",
        "Origin: null\r\n",
        "Origin: http://localhost:3000\r\n",
    };
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        assert_int_equal(ask(f, "POST /t/_doc/1", refused[i], SLICE_LITERAL("{}")), 403);
        assert_int_equal(ask(f, "GET /", refused[i], SLICE_EMPTY), 403);
    }
    client_expect(f->direct, 404, "HEAD /t", NULL);
    assert_int_equal(ask(f, "POST /t/_doc/1", "Origin: http://localhost:9280\r\n", SLICE_LITERAL("{}")), 201);
}

static void only_loopback_may_go_without_keys(void **state)
{
    fixture *f = *state;
    http_address address;
    static const char *const others[] = {"0.0.0.0:9280", "[::]:9280", "192.0.2.1:80", "128.0.0.1:80"};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        assert_status(STATUS_INVALID, http_address_parse(&address, others[i], false, &err), "rowbridge keys create");
        assert_ok(http_address_parse(&address, others[i], true, &err));
        assert_false(http_is_loopback(slice_of_string(others[i])));
    }
    static const char *const loopback[] = {"LOCALHOST:0", "127.8.9.1:1", "[::1]:65535"};
    for (size_t i = 0; i < COUNT_OF(loopback); i++)
        assert_ok(http_address_parse(&address, loopback[i], false, &err));
    static const char *const malformed[] = {"localhost", "host.example:80", ":9280", "[::1:80", "localhost:65536", ""};
    for (size_t i = 0; i < COUNT_OF(malformed); i++)
        assert_status(STATUS_INVALID, http_address_parse(&address, malformed[i], true, &err), "HOST:PORT");

    http_server *second;
    const http_options taken = {.listen = http_server_url(f->server) + strlen("http://")};
    assert_status(STATUS_IO, http_server_start(&second, client_api(f->direct), &taken, &err), "in use");
}

static void a_body_is_bounded_as_sent(void **state)
{
    fixture *f = *state;
    buffer fits = document_of_size(BODY_BYTES_MAX);
    buffer over = document_of_size(BODY_BYTES_MAX + 1);
    assert_int_equal(ask(f, "PUT /t/_doc/1", "", buffer_slice(&fits)), 201);
    assert_int_equal(ask(f, "PUT /t/_doc/2", "", buffer_slice(&over)), 413);
    assert_heard(f, "100000 bytes");

    int fd = dial(f);
    say(fd, "PUT /t/_doc/2 HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: 100001\r\n\r\n");
    assert_int_equal(finish(f, fd), 413);
    fd = dial(f);
    say(fd, "PUT /t/_doc/2 HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nTransfer-Encoding: "
            "chunked\r\n\r\n186a1\r\n");
    say_bytes(fd, buffer_slice(&over));
    say(fd, "\r\n0\r\n\r\n");
    assert_int_equal(finish(f, fd), 413);
    client_expect(f->direct, 404, "GET /t/_doc/2", NULL);
    buffer_free(&fits);
    buffer_free(&over);
}

static void a_gzip_body_is_checked_and_bounded_unzipped(void **state)
{
    fixture *f = *state;
    static const char gzip[] = "Content-Encoding: gzip\r\n";
    buffer zipped = {0};
    add_gzip(&zipped, SLICE_LITERAL("{\"n\":"));
    add_gzip(&zipped, SLICE_LITERAL("7}"));
    assert_int_equal(ask(f, "PUT /t/_doc/1", gzip, buffer_slice(&zipped)), 201);
    assert_int_equal(ask(f, "GET /t/_source/1", gzip, SLICE_EMPTY), 200);
    assert_heard(f, "{\"n\":7}");
    assert_int_equal(ask(f, "PUT /t/_doc/2", gzip, slice_of(zipped.data, zipped.size - 1)), 400);
    assert_int_equal(ask(f, "PUT /t/_doc/2", gzip, SLICE_LITERAL("{}")), 400);
    assert_int_equal(ask(f, "PUT /t/_doc/2", "Content-Encoding: br\r\n", SLICE_LITERAL("{}")), 415);

    buffer over = document_of_size(BODY_BYTES_MAX + 1);
    buffer_clear(&zipped);
    add_gzip(&zipped, buffer_slice(&over));
    assert_int_equal(ask(f, "PUT /t/_doc/2", gzip, buffer_slice(&zipped)), 413);
    client_expect(f->direct, 404, "GET /t/_doc/2", NULL);
    buffer_free(&over);
    buffer_free(&zipped);
}

/* The server may answer and hang up before all is sent. */
static int ask_with_head(fixture *f, int target_bytes, int header_bytes)
{
    const int fd = dial(f);
    const char *head = client_format(
        f->direct, "GET /?human=%0*d HTTP/1.1\r\nConnection: close\r\nHost: localhost\r\nX-Long: %0*d\r\n\r\n",
        target_bytes, 0, header_bytes, 0);
    require(send(fd, head, strlen(head), MSG_NOSIGNAL) > 0);
    return finish(f, fd);
}

static void the_head_of_a_request_is_bounded(void **state)
{
    enum { FITS = 60 * 1024, OVER = 64 * 1024 };
    assert_int_equal(ask_with_head(*state, FITS, 1), 200);
    assert_int_equal(ask_with_head(*state, OVER, 1), 414);
    assert_int_equal(ask_with_head(*state, 1, FITS), 200);
    assert_int_equal(ask_with_head(*state, 1, OVER), 431);
}

/* Asks until the status is the one expected, for what the server learns of in its own time. */
static void await_status(fixture *f, int expected, const char *request, slice body)
{
    const int64_t until_ms = clock_elapsed_ms() + WAIT_MS;
    while (ask(f, request, "", body) != expected) {
        require(clock_elapsed_ms() < until_ms);
        clock_sleep_ms(5);
    }
}

static table *table_with_paused_index(fixture *f)
{
    table *t;
    client_expect(f->direct, 201, "PUT /t/_doc/1", "{'s':'word'}");
    assert_ok(engine_table(&t, client_engine(f->direct), "t", &err));
    indexer_pause(table_indexer(t), true);
    client_expect(f->direct, 201, "PUT /t/_doc/2", "{'s':'word'}");
    return t;
}

static uint32_t waiting_searches(indexer *ix)
{
    pthread_mutex_lock(&ix->lock);
    const uint32_t count = ix->waiting_searches;
    pthread_mutex_unlock(&ix->lock);
    return count;
}

static void await_waiting_searches(table *t, uint32_t count)
{
    const int64_t until_ms = clock_elapsed_ms() + WAIT_MS;
    while (waiting_searches(table_indexer(t)) != count) {
        require(clock_elapsed_ms() < until_ms);
        clock_sleep_ms(1);
    }
}

/* A body is held until its search ends, so the 429 shows that the search runs, and the 200 that it has stopped. */
static void a_waiting_search_blocks_nobody_and_stops_when_its_client_leaves(void **state)
{
    fixture *f = *state;
    serve(f, (http_options){.held_bytes_max = BODY_BYTES_MAX * 4}); /* Each needs its body three times. */
    table *t = table_with_paused_index(f);
    buffer padded = {0};
    buffer_printf(&padded, "{%*s}", BODY_BYTES_MAX - 2, "");
    const int waiting = send_request(f, "POST /t/_search?q=word&timeout=10m", "", buffer_slice(&padded));
    const int small = send_request(f, "GET /t/_search?q=word&timeout=10m", "", SLICE_EMPTY);
    await_waiting_searches(t, 2);
    assert_int_equal(ask(f, "PUT /t/_doc/3", "", SLICE_LITERAL("{}")), 201);
    assert_int_equal(ask(f, "GET /t/_doc/3", "", SLICE_EMPTY), 200);
    assert_int_equal(ask(f, "PUT /t/_doc/3", "", buffer_slice(&padded)), 429);
    close(waiting);
    await_status(f, 200, "PUT /t/_doc/3", buffer_slice(&padded));

    indexer_pause(table_indexer(t), false);
    assert_int_equal(finish(f, small), 200);
    assert_heard(f, "\"total\":{\"value\":2");
    table_release(t);
    buffer_free(&padded);
}

static void load_long_reply(fixture *f)
{
    buffer bulk = {0};
    buffer document = document_of_size(LONG_ROW_BYTES);
    for (int i = 0; i < LONG_REPLY_ROWS; i++)
        buffer_printf(&bulk, "{\"index\":{}}\n%s\n", buffer_string(&document));
    client_expect(f->direct, 200, "PUT /long", "{'mappings':{'dynamic':false}}");
    assert_int_equal(client_send(f->direct, "POST", SLICE_LITERAL("/long/_bulk"), buffer_slice(&bulk)), 200);
    buffer_free(&bulk);
    buffer_free(&document);
}

static void a_long_reply_streams_in_chunks(void **state)
{
    fixture *f = *state;
    load_long_reply(f);
    const int leaving = send_request(f, "GET /long/_export", "", SLICE_EMPTY);
    hear(f, leaving, "\r\n\r\n");
    close(leaving);

    assert_int_equal(ask(f, "GET /long/_export", "", SLICE_EMPTY), 200);
    assert_heard(f, "Transfer-Encoding: chunked");
    buffer joined = {0};
    char *at = strstr(buffer_string(&f->received), "\r\n\r\n") + 2;
    for (size_t size; (size = strtoul(at + 2, &at, 16)) != 0; at += 2 + size)
        buffer_add(&joined, slice_of(at + 2, size));
    assert_string_equal(at, "\r\n\r\n");
    client_expect(f->direct, 200, "GET /long/_export", NULL);
    require(joined.size > LONG_REPLY_ROWS * LONG_ROW_BYTES && slice_is(buffer_slice(&joined), client_text(f->direct)));
    buffer_free(&joined);
}

static void a_stop_cancels_searches_and_cuts_streams_visibly(void **state)
{
    fixture *f = *state;
    table *t = table_with_paused_index(f);
    load_long_reply(f);
    const int searching = send_request(f, "GET /t/_search?q=word&timeout=10m", "", SLICE_EMPTY);
    const int reading = send_request(f, "GET /long/_export", "", SLICE_EMPTY);
    const int idle = dial(f);
    hear(f, reading, "\r\n\r\n");
    await_waiting_searches(t, 1);

    http_server_stop(f->server);
    f->server = NULL;
    assert_int_equal(finish(f, searching), 503);
    require(strstr(hear(f, reading, NULL), "\r\n0\r\n\r\n") == NULL);
    assert_string_equal(hear(f, idle, NULL), "");
    close(reading);
    close(idle);
    table_release(t);
}

static void connections_are_bounded_in_number_and_idle_time(void **state)
{
    fixture *f = *state;
    serve(f, (http_options){.connections_max = 1, .idle_seconds = 1});
    const int64_t start_ms = clock_elapsed_ms();
    const int idle = dial(f);
    assert_int_equal(ask(f, "GET /", "", SLICE_EMPTY), 200);
    require(clock_elapsed_ms() - start_ms >= 900); /* It had to wait for the other's place. */
    assert_string_equal(hear(f, idle, NULL), "");
    close(idle);
}

static void a_client_that_vanishes_in_mid_request_frees_its_place(void **state)
{
    fixture *f = *state;
    serve(f, (http_options){.connections_max = 1});
    const int holder = dial(f);
    for (int i = 0; i < 3; i++) { /* These wait their turn, so each one's bytes and hang-up come as one event. */
        const int fd = dial(f);
        say(fd, "GET / HTTP/1.1\r\nHo");
        close(fd);
    }
    close(holder);
    assert_int_equal(ask(f, "GET /", "", SLICE_EMPTY), 200);
}

static void slow_readers_are_bounded_in_number(void **state)
{
    fixture *f = *state;
    serve(f, (http_options){.streams_max = 1});
    load_long_reply(f);
    const int slow = send_request(f, "GET /long/_export", "", SLICE_EMPTY);
    hear(f, slow, "\r\n\r\n");
    assert_int_equal(ask(f, "GET /long/_export", "", SLICE_EMPTY), 429);
    assert_int_equal(ask(f, "GET /long/_count", "", SLICE_EMPTY), 200);
    close(slow);
    await_status(f, 200, "GET /long/_export", SLICE_EMPTY);
}

static void an_unread_reply_counts_against_the_budget(void **state)
{
    fixture *f = *state;
    serve(f, (http_options){.held_bytes_max = LONG_REPLY_ROWS * LONG_ROW_BYTES * 3});
    load_long_reply(f);
    int slow[3];
    size_t count = 0;
    do {
        require(count < COUNT_OF(slow));
        slow[count] = send_request(f, "GET /long/_search?size=1000", "", SLICE_EMPTY);
        hear(f, slow[count++], "\r\n\r\n");
    } while (heard_status(f) == 200);
    assert_int_equal(heard_status(f), 429);
    require(count > 1);
    assert_int_equal(ask(f, "PUT /t/_doc/1", "", SLICE_LITERAL("{}")), 201);
    while (count != 0)
        close(slow[--count]);
    await_status(f, 200, "GET /long/_search?size=1000", SLICE_EMPTY);
}

static void concurrent_writers_are_all_answered(void **state)
{
    enum { WRITERS = 300 }; /* More than there are workers. */
    fixture *f = *state;
    int fds[WRITERS];
    for (int i = 0; i < WRITERS; i++)
        fds[i] = send_request(f, "POST /t/_doc", "", SLICE_LITERAL("{\"n\":1}"));
    for (int i = 0; i < WRITERS; i++)
        assert_int_equal(finish(f, fds[i]), 201);
    client_expect(f->direct, 200, "GET /t/_count", NULL);
    assert_reply(f->direct, "count", "300");
}

static void the_program_keeps_rows_through_both_kinds_of_exit(void **state)
{
    (void)state;
    client *c = client_open(&(client_options){.serve = true, .index_url = ""});
    client_expect(c, 201, "PUT /t/_doc/1", "{'s':'word'}");
    client_restart(c);
    client_expect(c, 201, "PUT /t/_doc/2", "{'s':'word'}");
    client_kill(c);
    client_start(c);
    client_expect(c, 200, "GET /t/_search?q=word", NULL);
    assert_reply(c, "hits.hits.*._id", "['1','2']");
    client_close(c);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(replies_carry_what_clients_check, start, stop),
        cmocka_unit_test_setup_teardown(one_connection_takes_requests_in_turn, start, stop),
        cmocka_unit_test_setup_teardown(web_pages_cannot_reach_it, start, stop),
        cmocka_unit_test_setup_teardown(only_loopback_may_go_without_keys, start, stop),
        cmocka_unit_test_setup_teardown(a_body_is_bounded_as_sent, start, stop),
        cmocka_unit_test_setup_teardown(the_head_of_a_request_is_bounded, start, stop),
        cmocka_unit_test_setup_teardown(a_gzip_body_is_checked_and_bounded_unzipped, start, stop),
        cmocka_unit_test_setup_teardown(a_waiting_search_blocks_nobody_and_stops_when_its_client_leaves, start, stop),
        cmocka_unit_test_setup_teardown(a_long_reply_streams_in_chunks, start, stop),
        cmocka_unit_test_setup_teardown(a_stop_cancels_searches_and_cuts_streams_visibly, start, stop),
        cmocka_unit_test_setup_teardown(connections_are_bounded_in_number_and_idle_time, start, stop),
        cmocka_unit_test_setup_teardown(a_client_that_vanishes_in_mid_request_frees_its_place, start, stop),
        cmocka_unit_test_setup_teardown(slow_readers_are_bounded_in_number, start, stop),
        cmocka_unit_test_setup_teardown(an_unread_reply_counts_against_the_budget, start, stop),
        cmocka_unit_test_setup_teardown(concurrent_writers_are_all_answered, start, stop),
        cmocka_unit_test_setup_teardown(the_program_keeps_rows_through_both_kinds_of_exit, start, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
