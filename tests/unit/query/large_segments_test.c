/* What only large segments do, by the order of their values or by counting codes, against the same rows in
 * segments too small for either. JSON is written with ' for ". */
#include "indexer/segment/builder.h"
#include "indexer/segment/value_order.h"
#include "query/aggs/aggs.h"
#include "query/executor/executor.h"
#include "query/parse/parse.h"
#include "tests/support/schemas.h"
#include <pthread.h>
#include <stdio.h>

enum { ROWS = 27000, LARGE = 3, SMALL_ROWS = 120, SMALL_MAX = ROWS / SMALL_ROWS + 1, ROUNDS = 150 };

#define FIRST_MS 1700000000000LL
#define SPAN_MS 20000000000LL /* Wider than 32 bits, and across two changes of clocks. */

static struct {
    rng random;
    fetch_table table;
    live_segment large[LARGE], small[SMALL_MAX];
    size_t small_count;
    uint64_t live[ROWS / 64 + 1];
    arena memory;
} world;

static long long below(long long limit)
{
    return (long long)rng_below(&world.random, (uint64_t)limit);
}

#define ONE_OF(choices) ((choices)[below(COUNT_OF(choices))])

static row some_row(size_t number)
{
    buffer json = {0};
    buffer_printf(&json, "{'ts':%lld", FIRST_MS + below(SPAN_MS));
    buffer_printf(&json, ",'kind':'k%lld'", below(5) / 2);
    buffer_printf(&json, ",'skewed':%lld", 5 * (below(1 + below(600)) - 20));
    buffer_printf(&json, ",'tenths':%.1f", (double)below(300) / 10 - 3);
    buffer_printf(&json, ",'ratio':%.1f", (double)below(40) / 10);
    if (below(4) != 0)
        buffer_printf(&json, ",'sparse':%lld", below(3000));
    if (below(8) != 0)
        buffer_printf(&json, ",'tag':'t%lld'", below(400));
    buffer_printf(&json, ",'body':'%s'}", below(3) ? "a b" : "b a c");
    char id[16];
    snprintf(id, sizeof id, "%06zu", number);
    const row made = test_row(&world.table.context.schema, id, buffer_string(&json));
    buffer_free(&json);
    return made;
}

static live_segment finish(segment_builder *builder)
{
    segment *built;
    assert_ok(segment_builder_finish(&built, builder, &err));
    return live_segment_whole(built);
}

/* The last of the large segments has deletes. */
static int set_up(void **state)
{
    world.random = rng_start(7);
    world.table = (fetch_table){.name = "rows", .context.memory = &world.memory};
    world.table.context.schema = test_schema(
        "{'mappings':{'properties':{'ts':{'type':'date'},'kind':{'type':'keyword'},'skewed':{'type':'long'},"
        "'tenths':{'type':'double'},'ratio':{'type':'float'},'sparse':{'type':'integer'},'tag':{'type':'keyword'},"
        "'body':{'type':'text'}}}}");
    segment_builder *builders[LARGE + 1];
    for (size_t i = 0; i <= LARGE; i++)
        assert_ok(segment_builder_open(&builders[i], world.table.context.schema, NULL, 0, &err));
    for (size_t i = 0; i < ROWS; i++) {
        const row r = some_row(i);
        const size_t home = below(2) ? 0 : 1 + (size_t)below(LARGE - 1);
        const bool live = home != LARGE - 1 || below(5) != 0;
        if (home == LARGE - 1 && live)
            bitmap_set(world.live, segment_builder_count(builders[home]));
        assert_ok(segment_builder_add(builders[home], &r, &err));
        if (live)
            assert_ok(segment_builder_add(builders[LARGE], &r, &err));
        if (segment_builder_count(builders[LARGE]) == SMALL_ROWS)
            world.small[world.small_count++] = finish(builders[LARGE]);
    }
    if (segment_builder_count(builders[LARGE]) > 0)
        world.small[world.small_count++] = finish(builders[LARGE]);
    for (size_t i = 0; i < LARGE; i++)
        world.large[i] = finish(builders[i]);
    world.large[LARGE - 1].live = world.live;
    world.large[LARGE - 1].live_count = (uint32_t)bitmap_count(world.live, COUNT_OF(world.live));
    for (size_t i = 0; i <= LARGE; i++)
        segment_builder_close(builders[i]);
    return 0;
}

static int tear_down(void **state)
{
    for (size_t i = 0; i < LARGE; i++)
        segment_release(world.large[i].segment);
    for (size_t i = 0; i < world.small_count; i++)
        segment_release(world.small[i].segment);
    arena_free(&world.memory);
    return schemas_teardown(state);
}

static void add_range(buffer *out, const char *field)
{
    const bool is_time = strcmp(field, "ts") == 0;
    const long long span = is_time ? SPAN_MS : strcmp(field, "tenths") == 0 ? 30 : 3000;
    const long long low = (is_time ? FIRST_MS : -span / 10) + below(span);
    buffer_printf(out, "{'range':{'%s':{'gte':%lld,'lte':%lld}}}", field, low, low + (span >> below(12)));
}

static void add_query(buffer *out, int depth)
{
    static const char *const numbers[] = {"ts", "ts", "skewed", "tenths", "sparse"};
    static const char *const others[] = {"{'match_all':{}}", "{'match_all':{}}", "{'term':{'kind':'k1'}}",
                                         "{'match_phrase':{'body':'a b'}}", "{'prefix':{'tag':'t1'}}"};
    static const char *const joins[] = {"'filter':[", "'must':[", "'should':[", "'must_not':["};
    const long long kind = below(depth > 0 ? 8 : 6);
    if (kind < 2) {
        add_range(out, ONE_OF(numbers));
    } else if (kind == 2) {
        buffer_printf(out, "{'terms':{'sparse':[%lld,2999]}}", below(3100));
    } else if (kind < 6) {
        buffer_add_string(out, ONE_OF(others));
    } else {
        buffer_printf(out, "{'bool':{%s", ONE_OF(joins));
        add_query(out, depth - 1);
        buffer_add_u8(out, ',');
        add_query(out, depth - 1);
        buffer_add_string(out, "]}}");
    }
}

static search_spec spec_of(buffer *query_text, const char *order)
{
    arena_reset(&world.memory);
    search_spec spec = {.schema = world.table.context.schema, .count_limit = UINT64_MAX};
    assert_ok(query_parse(&spec.query, &world.table.context, test_json(buffer_string(query_text)), &err));
    assert_ok(sort_parse(&spec.sort, &world.memory, &spec.schema, 1, test_json(order), &err));
    return spec;
}

static search_result run(const search_spec *spec, const live_segment *segments, size_t count)
{
    executor *e;
    assert_ok(executor_open(&e, &world.memory, spec, segments, count, &err));
    const size_t first = (size_t)below((long long)count);
    for (size_t i = 0; i < count; i++)
        assert_ok(executor_add(e, &segments[(first + i) % count], &err));
    return executor_result(e);
}

static const column *column_of(const char *field)
{
    const column *values;
    const uint32_t number = schema_find(world.table.context.schema, slice_of_string(field))->number;
    assert_ok(segment_column(&values, world.large[0].segment, number, &err));
    return values;
}

static bool is_ordered(const char *field)
{
    return value_order_peek(column_of(field), &world.memory) != NULL;
}

static void check_page(search_spec *spec, const search_result *expected, size_t start, const char *what)
{
    const sort_position after = start > 0 ? sort_position_of(&expected->hits[start - 1]) : (sort_position){0};
    spec->after = start > 0 ? &after : NULL;
    spec->size = 1 + (size_t)below(below(2) ? 3 : 12);
    spec->count_limit = below(2) ? UINT64_MAX : (uint64_t)below(2000);
    const search_result got = run(spec, world.large, LARGE);
    bool same = got.total == expected->total || (got.total < expected->total && got.total >= spec->count_limit);
    same &= got.hit_count == spec->size || start + got.hit_count == expected->total;
    for (size_t i = 0; same && i < got.hit_count; i++)
        same = slice_equal(got.hits[i].key, expected->hits[start + i].key);
    if (!same)
        check_fail(__FILE__, __LINE__, "%s differs, for %zu from %zu", what, spec->size, start);
    spec->after = NULL;
}

static void sorted_pages_and_totals_agree(void **state)
{
    static const char *const orders[] = {
        "['ts']",
        "[{'ts':'desc'}]",
        "['skewed','ts']",
        "['kind','ts']",
        "[{'kind':'desc'},{'skewed':'desc'},'ts']",
        "['kind',{'sparse':{'missing':'_first'}}]",
        "[{'ratio':'desc'},'sparse']",
        "['kind']",
        "[{'sparse':'desc'}]",
        "[{'sparse':{'missing':4}},'tenths']",
        "[{'tag':{'missing':'t0x'}},'ts']",
        "[{'tag':'desc'}]",
    };
    enum { KNOWN_HITS = 150, SIZE_MAX_TRIED = 12 };
    buffer text = {0};
    for (int round = 0; round < ROUNDS; round++) {
        buffer_clear(&text);
        add_query(&text, 2);
        const char *order = ONE_OF(orders);
        search_spec spec = spec_of(&text, order);
        spec.size = KNOWN_HITS + SIZE_MAX_TRIED;
        const search_result expected = run(&spec, world.small, world.small_count);
        buffer_printf(&text, " by %s", order);
        const long long known = expected.hit_count < KNOWN_HITS ? (long long)expected.hit_count : KNOWN_HITS;
        for (int page = 0; page < 8; page++)
            check_page(&spec, &expected, page < 3 ? 0 : (size_t)below(known + 1), buffer_string(&text));
    }
    buffer_free(&text);
    assert_true(is_ordered("ts") && is_ordered("sparse") && is_ordered("tag") && !is_ordered("kind"));
}

static uint64_t aggregate(buffer *reply, search_spec spec, const char *aggs, const live_segment *segments, size_t count)
{
    assert_ok(aggs_open(&spec.aggs, &world.memory, &world.table, 1, test_json(aggs), &err));
    const uint64_t total = run(&spec, segments, count).total;
    buffer_clear(reply);
    assert_ok(aggs_write(reply, spec.aggs, false, NULL, &err));
    return total;
}

static void aggregations_agree_to_the_byte(void **state)
{
    /* Each with the field on which a range lets it count by order. */
    static const char *const cases[][2] = {
        {"ts", "{'a':{'date_histogram':{'field':'ts','fixed_interval':'50h','offset':'7m'}}}"},
        {"ts", "{'a':{'date_histogram':{'field':'ts','calendar_interval':'day','time_zone':'America/Havana'}}}"},
        {"ts", "{'a':{'date_histogram':{'field':'ts','calendar_interval':'month','hard_bounds':{'min':'2024-01'}}}}"},
        {"skewed", "{'a':{'histogram':{'field':'skewed','interval':33.3,'offset':2}},'b':{'max':{'field':'ratio'}}}"},
        {"tenths", "{'a':{'histogram':{'field':'tenths','interval':0.3,'hard_bounds':{'max':20}}}}"},
        {"sparse", "{'a':{'histogram':{'field':'sparse','interval':100}},'b':{'min':{'field':'sparse'}}}"},
        {"sparse", "{'a':{'histogram':{'field':'sparse','interval':100,'missing':7}}}"},
        {"skewed", "{'a':{'range':{'field':'skewed','ranges':[{'to':0},{'from':-5,'to':1001},{'from':9,'to':9},{}]}}}"},
        {"ts", "{'a':{'terms':{'field':'tag','size':400}},'b':{'cardinality':{'field':'kind'}}}"},
        {"ts", "{'a':{'terms':{'field':'tenths'}},'b':{'histogram':{'field':'ratio','interval':0.7}}}"},
        {"ts", "{'a':{'extended_stats':{'field':'tenths'}},'b':{'stats':{'field':'skewed'}}}"},
        {"ts", "{'a':{'percentiles':{'field':'skewed'}},'b':{'percentiles':{'field':'ratio','percents':[0,33,100]}}}"},
        {"ts", "{'a':{'filter':{'term':{'kind':'k0'}},'aggs':{'b':{'avg':{'field':'ratio'}}}}}"},
    };
    buffer text = {0}, got = {0}, expected = {0};
    for (size_t round = 0; round < ROUNDS; round++) {
        const char *const *chosen = cases[round % COUNT_OF(cases)];
        buffer_clear(&text);
        if (round % 3 == 0)
            add_range(&text, chosen[0]);
        else if (round % 3 == 1)
            add_query(&text, 1);
        else
            buffer_add_string(&text, "{'match_all':{}}");
        search_spec spec = spec_of(&text, "['ts']");
        spec.size = (size_t)below(2);
        const uint64_t total = aggregate(&expected, spec, chosen[1], world.small, world.small_count);
        for (int again = 0; again < 3; again++) {
            assert_int_equal(aggregate(&got, spec, chosen[1], world.large, LARGE), total);
            assert_slice_equal(buffer_slice(&got), buffer_slice(&expected));
        }
    }
    buffer_free(&text);
    buffer_free(&got);
    buffer_free(&expected);
    assert_true(is_ordered("skewed") && is_ordered("tenths"));
}

static const value_order *insist_on_order(const char *field)
{
    const value_order *order = NULL;
    for (int wish = 0; wish < 100 && order == NULL; wish++)
        order = value_order_wish(column_of(field), &world.memory);
    return order;
}

static void only_an_idle_order_makes_way_for_another(void **state)
{
    derived_set_budget(ROWS * 3 / 2); /* For one. */
    assert_non_null(insist_on_order("ts"));
    arena_reset(&world.memory);
    assert_null(insist_on_order("skewed"));
    clock_sleep_ms(DERIVED_IDLE_MS + 10);

    /* One that a search still holds stays sound, and counts until it is let go. */
    const value_order *held = value_order_peek(column_of("ts"), &world.memory);
    assert_null(insist_on_order("skewed"));
    assert_false(is_ordered("ts"));
    assert_int_equal(value_order_at(held, 0), column_of("ts")->values.min);
    arena_reset(&world.memory);
    assert_non_null(insist_on_order("skewed"));
    derived_set_budget(SIZE_MAX);
}

static void *read_greatest(void *wrong)
{
    const column *values = column_of("ratio");
    for (int round = 0; round < 300; round++) {
        arena holder = {0};
        const value_order *order = value_order_wish(values, &holder);
        *(bool *)wrong |= order != NULL && value_order_at(order, values->present_count - 1) != values->values.max;
        arena_free(&holder);
    }
    return NULL;
}

static void threads_share_one_order(void **state)
{
    pthread_t threads[4];
    bool wrong[COUNT_OF(threads)] = {0};
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        require(pthread_create(&threads[i], NULL, read_greatest, &wrong[i]) == 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        require(pthread_join(threads[i], NULL) == 0 && !wrong[i]);
    assert_true(is_ordered("ratio"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_an_idle_order_makes_way_for_another),
        cmocka_unit_test(threads_share_one_order),
        cmocka_unit_test(sorted_pages_and_totals_agree),
        cmocka_unit_test(aggregations_agree_to_the_byte),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
