/* The contract of indexer/writer.h, on the embedded index or the one that ROWBRIDGE_TEST_INDEX_URL names.
 * A table lends its writer and its store, with its indexer paused.
 */
#include "indexer/tailing/live.h"
#include "tests/support/indexing.h"
#include "tests/support/schemas.h"

#define TABLE \
    "{'settings':{'rowkey':{'parts':['k'],'salt':{'buckets':5}}}," \
    "'mappings':{'properties':{'k':{'type':'long'},'at':{'type':'date'}}}}"

enum { KEYS = 400, FIRST_NUMBER = 100 };

typedef struct rig {
    client *c;
    index_writer *w;
    rows_store *store;
    const schema *schema;
    row rows[KEYS];
    int refusals;
} rig;

static int setup(void **state)
{
    rig *r = *state = arena_new(test_arena(), rig);
    r->c = client_open(NULL);
    client_expect(r->c, 200, "PUT /t", TABLE);
    indexer *ix = test_indexer(r->c, "t");
    indexer_pause(ix, true);
    live_detach(ix);
    r->w = ix->table.writer;
    r->store = ix->table.store;
    r->schema = test_keep_schema(core_schema(ix));
    for (int k = 0; k < KEYS; k++) {
        r->rows[k] = test_row(&r->schema, NULL, client_format(r->c, "{'k':%d,'at':%d}", k, 100000 + k));
        r->rows[k].seq = 0;
    }
    return 0;
}

static int teardown(void **state)
{
    client_close(((rig *)*state)->c);
    return schemas_teardown(state);
}

static index_generation *create(rig *r, uint64_t number)
{
    index_stamp stamp = {.number = number, .epoch = r->schema->epoch};
    memcpy(stamp.store_id, r->store->id, sizeof stamp.store_id);
    index_generation *g;
    assert_ok(r->w->ops->create(r->w, &g, &stamp, r->schema, NULL, &err));
    assert_memory_equal(&g->stamp, &stamp, sizeof stamp);
    return g;
}

static status count_refusal(void *context, slice key, const char *reason, error_info *err)
{
    (void)key, (void)reason, (void)err;
    ((rig *)context)->refusals++;
    return STATUS_OK;
}

static index_pass next_pass(rig *r)
{
    assert_ok(r->store->ops->advance(r->store, &err));
    return (index_pass){r->schema, r->store->ops->seq(r->store), NULL, count_refusal, r, false};
}

/* Sends rows[first..end) as they now are, each `copies` times, over two streams at once. */
static void send_rows(rig *r, index_generation *g, const index_pass *pass, int first, int end, int copies)
{
    index_stream *streams[2];
    for (size_t i = 0; i < 2; i++)
        assert_ok(r->w->ops->begin(r->w, &streams[i], g, pass, &err));
    for (int k = end - 1, turn = 0; k >= first; k--)
        for (int copy = 0; copy < copies; copy++, turn = !turn)
            assert_ok(streams[turn]->put(streams[turn], &r->rows[k], &err));
    for (size_t i = 0; i < 2; i++) {
        assert_ok(streams[i]->end(streams[i], &err));
        streams[i]->close(streams[i]);
    }
}

static void put_range(rig *r, index_generation *g, int first, int end)
{
    const index_pass pass = next_pass(r);
    for (int k = first; k < end; k++)
        r->rows[k].seq = pass.version;
    send_rows(r, g, &pass, first, end, 1);
}

static void publish(rig *r, index_generation *g)
{
    rows_snapshot *snapshot;
    assert_ok(r->store->ops->snapshot(r->store, &snapshot, &err));
    assert_ok(r->w->ops->publish(r->w, g, r->schema, snapshot, NULL, &err));
    r->store->ops->release(r->store, snapshot);
}

/* The listing is the rows of [first, end) that exist, in unsalted order. */
static void assert_lists(rig *r, index_generation *g, const index_window *window, int first, int end)
{
    index_entry page[70];
    index_listing listing = {.schema = r->schema, .window = window, .count_max = COUNT_OF(page)};
    int k = first;
    for (size_t count = COUNT_OF(page); count == COUNT_OF(page);) {
        assert_ok(r->w->ops->list(r->w, page, &count, test_arena(), g, &listing, &err));
        for (size_t i = 0; i < count; i++, k++) {
            while (k < end && r->rows[k].seq == 0)
                k++;
            require(k < end);
            assert_slice_equal(page[i].key, r->rows[k].key);
            assert_int_equal(page[i].seq, r->rows[k].seq);
            assert_int_equal(page[i].expires_ms, INT64_MAX);
            listing.after = key_unsalted(&r->schema->key, page[i].key);
        }
    }
    for (; k < end; k++)
        assert_int_equal(r->rows[k].seq, 0);
}

static index_generation *reopen(rig *r, index_generation *g, uint64_t number)
{
    r->w->ops->close_generation(r->w, g);
    assert_ok(r->w->ops->open(r->w, &g, number, NULL, &err));
    publish(r, g);
    return g;
}

static void random_passes_match_a_model(void **state)
{
    rig *r = *state;
    rng random = rng_start(1);
    index_generation *g = create(r, FIRST_NUMBER);
    for (int round = 0; round < 40; round++) {
        const int first = (int)rng_below(&random, KEYS);
        const int end = first + 1 + (int)rng_below(&random, rng_one_in(&random, 3) ? (uint64_t)(KEYS - first) : 1);
        const index_pass pass = next_pass(r);
        for (int k = first; k < end; k++)
            r->rows[k].seq = rng_one_in(&random, 4) ? 0 : pass.version;
        send_rows(r, g, &pass, first, end, 1 + round % 2);
        if (rng_one_in(&random, 4)) {
            assert_ok(r->w->ops->commit(r->w, g, pass.version, NULL, &err));
            assert_int_equal(g->stamp.checkpoint, pass.version);
            g = reopen(r, g, FIRST_NUMBER);
            assert_int_equal(g->stamp.checkpoint, pass.version);
        }
        if (rng_one_in(&random, 8))
            assert_ok(r->w->ops->tidy(r->w, g, true, NULL, &err));
        publish(r, g);
        assert_lists(r, g, NULL, 0, KEYS);
    }
    assert_ok(r->w->ops->check(r->w, g, true, NULL, &err));
    assert_int_equal(r->refusals, 0);
    r->w->ops->close_generation(r->w, g);
}

static void a_window_is_half_open(void **state)
{
    rig *r = *state;
    index_generation *g = create(r, FIRST_NUMBER);
    put_range(r, g, 0, KEYS);
    publish(r, g);
    const index_window window = {schema_find(r->schema, SLICE_LITERAL("at")), 100010, 100200};
    assert_lists(r, g, &window, 10, 200);
    r->w->ops->close_generation(r->w, g);
}

static void generations_are_apart_until_a_swap(void **state)
{
    rig *r = *state;
    index_generation *g[2];
    for (int i = 0; i < 2; i++) {
        g[i] = create(r, FIRST_NUMBER + (uint64_t)i);
        put_range(r, g[i], 10 * i, 10 * i + 10);
        assert_ok(r->w->ops->commit(r->w, g[i], r->store->ops->seq(r->store), NULL, &err));
    }
    for (int i = 0; i < 2; i++) {
        assert_ok(r->w->ops->swap(r->w, g[i], NULL, &err));
        assert_ok(r->w->ops->swap(r->w, g[i], NULL, &err));
        g[i] = reopen(r, g[i], 0);
        assert_int_equal(g[i]->stamp.number, FIRST_NUMBER + i);
        assert_memory_equal(g[i]->stamp.store_id, r->store->id, ROWS_ID_BYTES);
        assert_lists(r, g[i], NULL, 10 * i, 10 * i + 10);
        r->w->ops->close_generation(r->w, g[i]);
    }

    const uint64_t keep = FIRST_NUMBER + 1;
    assert_ok(r->w->ops->sweep(r->w, r->store->id, &keep, 1, NULL, &err));
    assert_status(STATUS_NOT_FOUND, r->w->ops->open(r->w, &g[0], FIRST_NUMBER, NULL, &err), "");
    assert_ok(r->w->ops->open(r->w, &g[1], 0, NULL, &err));
    r->w->ops->close_generation(r->w, g[1]);
    assert_ok(r->w->ops->sweep(r->w, r->store->id, NULL, 0, NULL, &err));
    assert_status(STATUS_NOT_FOUND, r->w->ops->open(r->w, &g[1], 0, NULL, &err), "");
}

static void a_row_that_does_not_fit_is_refused_alone(void **state)
{
    rig *r = *state;
    const schema *loose = test_schema("{'settings':{'rowkey':{'parts':['k'],'salt':{'buckets':5}}},"
                                      "'mappings':{'properties':{'k':{'type':'long'},'at':{'type':'keyword'}}}}");
    index_generation *g = create(r, FIRST_NUMBER);
    put_range(r, g, 0, 3);
    r->rows[2] = test_row(&loose, NULL, "{'k':2,'at':'never'}");
    put_range(r, g, 0, 3);
    publish(r, g);
    assert_int_equal(r->refusals, 1);
    const index_window any_time = {schema_find(r->schema, SLICE_LITERAL("at")), INT64_MIN, INT64_MAX};
    assert_lists(r, g, &any_time, 0, 2);
    r->w->ops->close_generation(r->w, g);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(random_passes_match_a_model),
        TEST(a_window_is_half_open),
        TEST(generations_are_apart_until_a_swap),
        TEST(a_row_that_does_not_fit_is_refused_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
