/* Bulks that are indexed before their replies, and what the searches beside them see. */
#include "tests/support/indexing.h"

enum { BULK = 2 * INDEXER_BULK_WRITES, LOADERS = 3, SEARCHERS = 2, BULKS_EACH = 25 };

#define ALL "{'match_all':{}}"
#define HASTY_COUNT "GET /t/_count?plan=index&timeout=20ms"

static bool send_bulk(client *c, int first, int count)
{
    buffer body = {0};
    for (int n = first; n < first + count; n++)
        buffer_printf(&body, "{'index':{'_id':'r%05d'}}\n{'n':%d,'text':'common'}\n", n, n);
    const int http_status = client_call(c, "POST /t/_bulk?filter_path=errors", buffer_string(&body));
    buffer_free(&body);
    return http_status == 200 && strcmp(client_text(c), "{\"errors\":false}") == 0;
}

/* -1 if the search failed. */
static int64_t count_by(client *c, const char *plan)
{
    const int http_status = client_call(c, client_format(c, "GET /t/_count?plan=%s", plan), NULL);
    return http_status == 200 ? json_object_get_int64(client_json(c, "count")) : -1;
}

/* A bulk that is in the store, and whose indexing is stopped just short of being published. */
typedef struct held_bulk {
    client *c;
    pthread_t loader;
    atomic_bool reached, released;
    bool loaded;
} held_bulk;

static status stop_at_publish(void *context, const index_event *event, error_info *err)
{
    (void)err;
    held_bulk *h = context;
    if (event->step == STEP_PUBLISH && !event->after)
        for (h->reached = true; !h->released;)
            clock_sleep_ms(1);
    return STATUS_OK;
}

static void *load_held(void *context)
{
    held_bulk *h = context;
    h->loaded = send_bulk(h->c, 1, BULK);
    return NULL;
}

static void hold_bulk(held_bulk *h, client *c)
{
    load_numbered(c, 0, 1);
    assert_int_equal(count_found(c, ALL), 1);
    *h = (held_bulk){.c = client_share(c)};
    index_faults_set(c, "t", stop_at_publish, h);
    require(pthread_create(&h->loader, NULL, load_held, h) == 0);
    while (!h->reached)
        clock_sleep_ms(1);
}

static void release_bulk(held_bulk *h, client *c)
{
    h->released = true;
    pthread_join(h->loader, NULL);
    index_faults_set(c, "t", NULL, NULL);
    client_close(h->c);
    assert_true(h->loaded);
    assert_int_equal(count_by(c, "index"), 1 + BULK);
    assert_int_equal(count_by(c, "store"), 1 + BULK);
}

static void neither_plan_waits_for_a_bulk_or_shows_it_early(void **state)
{
    client *c = *state;
    held_bulk h;
    hold_bulk(&h, c);
    const int64_t by_store = count_by(c, "store");
    const int http_status = client_call(c, HASTY_COUNT, NULL);
    const int64_t by_index = json_object_get_int64(client_json(c, "count"));
    release_bulk(&h, c);
    assert_int_equal(http_status, 200);
    assert_int_equal(by_store, 1);
    assert_int_equal(by_index, 1);
}

static void expect_a_wait_after(client *c, const char *request, const char *body, int http_status)
{
    held_bulk h;
    hold_bulk(&h, c);
    const int answered = client_call(c, request, body);
    const int searched = client_call(c, HASTY_COUNT, NULL);
    const int64_t by_store = count_by(c, "store");
    release_bulk(&h, c);
    assert_int_equal(answered, http_status);
    assert_int_equal(searched, 503);
    assert_int_equal(by_store, 1 + BULK);
}

static void a_search_waits_for_a_row_that_a_get_has_shown(void **state)
{
    expect_a_wait_after(*state, "GET /t/_doc/r00001", NULL, 200);
}

static void a_search_waits_for_a_row_that_a_no_op_has_vouched_for(void **state)
{
    expect_a_wait_after(*state, "POST /t/_update/r00001", "{'doc':{'n':1}}", 200);
}

static status be_down(void *context, const index_event *event, error_info *err)
{
    (void)context, (void)event;
    return error_set(err, STATUS_UNAVAILABLE, "nobody answers");
}

static void a_bulk_is_acknowledged_without_the_index_and_then_owed(void **state)
{
    client *c = *state;
    load_numbered(c, 0, 1);
    assert_int_equal(count_found(c, ALL), 1);
    indexer_pause(test_indexer(c, "t"), true);
    load_numbered(c, 1, BULK);
    client_expect(c, 503, HASTY_COUNT, NULL);
    indexer_pause(test_indexer(c, "t"), false);
    assert_int_equal(count_found(c, ALL), 1 + BULK);

    index_faults_set(c, "t", be_down, NULL);
    load_numbered(c, 1 + BULK, BULK);
    client_expect(c, 503, HASTY_COUNT, NULL);
    assert_int_equal(count_by(c, "store"), 1 + 2 * BULK);
    index_faults_set(c, "t", NULL, NULL);
    await_equal(c, "GET /t/_status", "index.pending_rows", 0);
    assert_int_equal(count_found(c, ALL), 1 + 2 * BULK);
}

typedef struct race {
    atomic_int next_row, acknowledged, loading;
    _Atomic int64_t seen; /* The last count that a search gave. */
    atomic_int failures, misses, steps_back;
} race;

typedef struct racer {
    race *race;
    client *c;
    int batch; /* 0 for one that searches. */
} racer;

static void *run_racer(void *context)
{
    const racer *r = context;
    race *shared = r->race;
    for (int i = 0; r->batch != 0 && i < BULKS_EACH; i++) {
        shared->failures += !send_bulk(r->c, atomic_fetch_add(&shared->next_row, r->batch), r->batch);
        shared->acknowledged += r->batch;
    }
    shared->loading -= r->batch != 0;
    for (int i = 0; r->batch == 0 && shared->loading > 0; i++) {
        const int64_t acknowledged = shared->acknowledged;
        const int64_t seen = shared->seen;
        const int64_t count = count_by(r->c, i % 3 == 0 ? "store" : "index");
        shared->misses += count < acknowledged;
        shared->steps_back += count < seen;
        shared->seen = count;
    }
    return NULL;
}

static void searches_miss_nothing_acknowledged_or_seen_before(void **state)
{
    client *c = *state;
    load_numbered(c, 0, 1);
    race shared = {.next_row = 1, .acknowledged = 1, .loading = LOADERS};
    racer racers[LOADERS + SEARCHERS] = {{.batch = BULK}, {.batch = 3 * BULK}, {.batch = 1}};
    pthread_t threads[COUNT_OF(racers)];
    for (size_t i = 0; i < COUNT_OF(racers); i++) {
        racers[i].race = &shared;
        racers[i].c = client_share(c);
        require(pthread_create(&threads[i], NULL, run_racer, &racers[i]) == 0);
    }
    client_expect(c, 200, "POST /t/_flush", NULL);
    run_job(c, "_reindex", NULL);
    for (size_t i = 0; i < COUNT_OF(racers); i++) {
        pthread_join(threads[i], NULL);
        client_close(racers[i].c);
    }
    assert_int_equal(shared.failures, 0);
    assert_int_equal(shared.misses, 0);
    assert_int_equal(shared.steps_back, 0);
    assert_int_equal(count_found(c, ALL), shared.next_row);
    assert_verified(c);
}

/* Only the embedded index holds bulks. */
static int setup_embedded(void **state)
{
    *state = client_open(&(client_options){.index_url = ""});
    return 0;
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, setup_embedded, client_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(neither_plan_waits_for_a_bulk_or_shows_it_early),
        TEST(a_search_waits_for_a_row_that_a_get_has_shown),
        TEST(a_search_waits_for_a_row_that_a_no_op_has_vouched_for),
        TEST(a_bulk_is_acknowledged_without_the_index_and_then_owed),
        TEST(searches_miss_nothing_acknowledged_or_seen_before),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
