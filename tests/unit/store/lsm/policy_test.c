/* What the choice of compactions comes to over a long load, on runs that have only sizes. */
#include "store/lsm/policy.h"
#include "tests/support/check.h"

enum { FLUSH_BYTES = 24 << 20 };

typedef struct table_model {
    run runs[RUNS_MAX]; /* Newest first. */
    size_t count;
    uint64_t rewritten_bytes;
} table_model;

static void add_flush(table_model *t)
{
    require(t->count < RUNS_MAX);
    memmove(t->runs + 1, t->runs, t->count++ * sizeof *t->runs);
    t->runs[0] = (run){.plain_bytes = FLUSH_BYTES, .entry_count = FLUSH_BYTES / 300};
}

static void compact(table_model *t, table_state state)
{
    run *items[RUNS_MAX];
    for (size_t i = 0; i < RUNS_MAX; i++)
        items[i] = &t->runs[i];
    for (run_window w; (w = lsm_policy_choose_compaction((run_list){items, t->count}, state)).count > 0;) {
        require(w.count > 1 && w.first + w.count <= t->count);
        t->runs[w.first] = (run){.plain_bytes = w.plain_bytes, .entry_count = w.plain_bytes / 300};
        memmove(t->runs + w.first + 1, t->runs + w.first + w.count, (t->count - w.first - w.count) * sizeof *t->runs);
        t->count -= w.count - 1;
        t->rewritten_bytes += w.plain_bytes;
    }
}

static void a_load_rewrites_little_and_its_close_less(void **state)
{
    (void)state;
    table_model t = {0};
    for (uint64_t flushes = 1; flushes <= 20000; flushes++) {
        add_flush(&t);
        compact(&t, TABLE_BUSY);
        assert_true(t.count <= RUNS_BUSY_MAX);
        const uint64_t most_passes = flushes < 140 ? 1 : flushes < 1700 ? 3 : 5;
        assert_true(t.rewritten_bytes <= most_passes * flushes * FLUSH_BYTES);

        table_model closed = t, rested = t;
        compact(&closed, TABLE_CLOSING);
        assert_true(closed.rewritten_bytes - t.rewritten_bytes <= 24ULL * FLUSH_BYTES);
        compact(&rested, TABLE_AT_REST);
        assert_true(rested.count <= RUNS_TIDY_MAX);
    }
}

static void a_table_that_only_short_commands_open_stays_in_bounds(void **state)
{
    (void)state;
    enum { COMMANDS = 5000 };
    table_model t = {0};
    for (size_t i = 0; i < COMMANDS; i++) {
        add_flush(&t);
        compact(&t, TABLE_CLOSING);
        assert_true(t.count <= RUNS_BUSY_MAX);
    }
    assert_true(t.rewritten_bytes <= 6ULL * COMMANDS * FLUSH_BYTES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_load_rewrites_little_and_its_close_less),
                                       cmocka_unit_test(a_table_that_only_short_commands_open_stays_in_bounds)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
