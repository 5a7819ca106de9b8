/* The parts of the HBase store that need no HBase. */
#include "connectors/hbase/cells.h"
#include "connectors/hbase/crew.h"
#include "connectors/hbase/journal.h"
#include "connectors/hbase/scanner.h"
#include "store/base/text.h"
#include "tests/support/fault_env.h"
#include "tests/support/rows_text.h"
#include "tests/support/schemas.h"

static fault_env *machine;
static lsm_shared *shared;
static journal *j;

static void open_journal(void)
{
    assert_ok(journal_open(&j, &(journal_options){fault_env_base(machine), shared, "/journal", NULL, 0}, &err));
}

static int set_up(void **state)
{
    (void)state;
    machine = fault_env_create();
    assert_ok(lsm_shared_create(&shared, &(lsm_options){0}, &err));
    open_journal();
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    journal_close(j);
    lsm_shared_free(shared);
    fault_env_free(machine);
    return 0;
}

static void lose_power(void)
{
    fault_env *after = fault_env_crash(machine, CRASH_DROP, NULL);
    journal_close(j);
    fault_env_free(machine);
    machine = after;
    open_journal();
}

static void touch(const char *key)
{
    const slice one = slice_of_string(key);
    assert_ok(journal_touch(j, &one, 1, &err));
}

static const char *changes_since(uint64_t seq)
{
    return rows_changes(journal_keys(j), journal_to_keys(j, seq));
}

static void a_key_is_durable_before_its_write_and_passed_after_it(void **state)
{
    (void)state;
    const uint64_t origin = journal_seq(j);
    journal_entry entry = {.keys = &SLICE_LITERAL("a"), .count = 1};
    assert_ok(journal_begin(j, &entry, &err));
    assert_int_equal(entry.first_seq, origin + 1);
    assert_int_equal(journal_seq(j), origin);
    lose_power();
    assert_int_equal(journal_seq(j), origin + 1);
    assert_string_equal(changes_since(origin), "a-");
}

static void a_hung_write_is_passed_and_entered_again(void **state)
{
    (void)state;
    journal_entry hung = {.keys = &SLICE_LITERAL("hung"), .count = 1};
    assert_ok(journal_begin(j, &hung, &err));
    touch("quick");
    assert_int_equal(journal_seq(j), hung.first_seq + 1);
    assert_ok(journal_end(j, &hung, &err));
    assert_string_equal(changes_since(hung.first_seq + 1), "hung-");
}

static void changes_can_be_followed_across_jumps(void **state)
{
    (void)state;
    const uint64_t origin = journal_seq(j);
    touch("a");
    assert_ok(journal_raise(j, origin + 1000, &err));
    assert_ok(journal_raise(j, origin + 5, &err));
    touch("b");
    lose_power();
    assert_int_equal(journal_seq(j), origin + 1001);
    assert_string_equal(changes_since(0), "a- b-");
    assert_string_equal(changes_since(origin + 1), "b-");
    assert_string_equal(changes_since(origin + 500), "b-");
    assert_string_equal(changes_since(origin + 1001), "");
    for (uint64_t i = 1; i <= 100; i++)
        assert_ok(journal_raise(j, origin + 2000 * i, &err));
    touch("c");
    lose_power();
    assert_string_equal(changes_since(origin + 2000 * 99), "c-");
    assert_string_equal(changes_since(origin + 1), "a- b- c-");
}

static void text_bounds_enclose_any_key(void **state)
{
    (void)state;
    static const uint8_t BYTES[] = {0,    'a',  0x7F, 0x80, 0x8F, 0x9F, 0xA0, 0xBF,
                                    0xC1, 0xC2, 0xE0, 0xED, 0xF0, 0xF4, 0xFF};
    rng r = rng_start(1);
    buffer below = {0}, above = {0};
    for (int i = 0; i < 20000; i++) {
        uint8_t bytes[6];
        const slice key = slice_of(bytes, 1 + rng_below(&r, sizeof bytes));
        for (size_t at = 0; at < key.size; at++)
            bytes[at] = BYTES[rng_below(&r, sizeof BYTES)];
        below.size = above.size = 0;
        scanner_add_text_below(&below, key);
        scanner_add_text_above(&above, key);
        require(text_is_utf8(buffer_slice(&below)) && text_is_utf8(buffer_slice(&above)));
        require(slice_compare(buffer_slice(&below), key) <= 0);
        require(above.size > 0 ? slice_compare(buffer_slice(&above), key) >= 0 : bytes[0] >= 0xF4);
    }
    buffer_free(&below);
    buffer_free(&above);
}

static void a_damaged_cell_set_is_refused_or_read_within_bounds(void **state)
{
    (void)state;
    hbase_cell cells[] = {{SLICE_LITERAL("f\0a:b"), SLICE_LITERAL("one"), 7}, {SLICE_LITERAL("g\0"), SLICE_EMPTY, -1}};
    buffer body = {0};
    hbase_rows rows;
    cellset_add_row(&body, &(hbase_row){SLICE_LITERAL("k"), cells, 2});
    assert_ok(cellset_read_protobuf(&rows, test_arena(), buffer_slice(&body), &err));
    assert_slice_equal(rows.items[0].cells[0].column, cells[0].column);
    assert_int_equal(rows.items[0].cells[1].stamp_ms, -1);
    for (size_t at = 0; at < body.size; at++) {
        if (at > 0)
            assert_status(STATUS_UNAVAILABLE, cellset_read_protobuf(&rows, test_arena(), slice_of(body.data, at), &err),
                          "malformed");
        for (int bit = 0; bit < 8; bit++) {
            body.data[at] ^= (uint8_t)(1 << bit);
            const status rc = cellset_read_protobuf(&rows, test_arena(), buffer_slice(&body), &(error_info){0});
            require(rc == STATUS_OK || rc == STATUS_UNAVAILABLE);
            body.data[at] ^= (uint8_t)(1 << bit);
        }
    }
    buffer_free(&body);
}

static void a_dropped_column_is_hidden_before_it_is_deleted(void **state)
{
    (void)state;
    const hbase_table table = {.name = "t"};
    const schema *s = test_schema("{}");
    hbase_cell cells[3] = {{SLICE_LITERAL("f\0old"), SLICE_LITERAL("1"), 5}};
    const slice given = text_cells(test_arena(), "f:new=2");
    const cells_writing writing = {
        &table, s, &(hbase_row){SLICE_LITERAL("k"), cells, 1}, {SLICE_LITERAL("k"), given, 9, 0}, given, 10};
    hbase_change change;
    assert_ok(cells_to_hbase(&change, test_arena(), &writing, &err));
    assert_int_equal(change.dropped.count, 1);
    cells[2] = cells[0];
    cells[0] = change.put.cells[1];
    cells[1] = change.put.cells[0];

    buffer packed = {0};
    row r;
    const hbase_row stored = {SLICE_LITERAL("k"), cells, 3};
    assert_ok(cells_from_hbase(&r, &packed, &stored, &(cells_reading){&table, s, NULL, 0}, &err));
    assert_slice_equal(r.cells, given);
    assert_int_equal(r.seq, 9);
    cells[2].stamp_ms = 11; /* Someone has put it back. */
    assert_ok(cells_from_hbase(&r, &packed, &stored, &(cells_reading){&table, s, NULL, 0}, &err));
    assert_true(r.cells.size > given.size && r.seq != 9);
    buffer_free(&packed);
}

static atomic_int running, most_running, finished;

static void count_runners(crew_task *task)
{
    (void)task;
    const int now = ++running;
    for (int most = most_running; most < now && !atomic_compare_exchange_weak(&most_running, &most, now);)
        continue;
    clock_sleep_ms(20);
    running--;
    finished++;
}

static void a_crew_runs_only_so_many_tasks_at_once(void **state)
{
    (void)state;
    crew *c;
    crew_task tasks[4 * CREW_SIZE];
    assert_ok(crew_open(&c, &err));
    for (size_t i = 0; i < COUNT_OF(tasks); i++) {
        tasks[i] = (crew_task){.run = count_runners};
        crew_submit(c, &tasks[i], true);
    }
    for (size_t i = COUNT_OF(tasks); i-- > 0;)
        assert_ok(crew_finish(c, &tasks[i], NULL, &err));
    crew_close(c);
    assert_int_equal(finished, COUNT_OF(tasks));
    assert_in_range(most_running, 2, CREW_SIZE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_key_is_durable_before_its_write_and_passed_after_it, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_hung_write_is_passed_and_entered_again, set_up, tear_down),
        cmocka_unit_test_setup_teardown(changes_can_be_followed_across_jumps, set_up, tear_down),
        cmocka_unit_test(text_bounds_enclose_any_key),
        cmocka_unit_test_teardown(a_damaged_cell_set_is_refused_or_read_within_bounds, schemas_teardown),
        cmocka_unit_test_teardown(a_dropped_column_is_hidden_before_it_is_deleted, schemas_teardown),
        cmocka_unit_test(a_crew_runs_only_so_many_tasks_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
