/* What the LSM engine does beyond the contract: what reads cost, and the work that it does unasked. */
#include "store/base/clock.h"
#include "store/lsm/policy.h"
#include "tests/support/lsm_rig.h"
#include <stdio.h>

enum { PATIENCE_MS = 20000, NAME_BYTES = 32 };

static lsm_rig rig;
static arena memory;

static int tear_down(void **state)
{
    (void)state;
    rig_end(&rig);
    arena_free(&memory);
    return 0;
}

static rows_stats stats(void)
{
    return rig.store->ops->stats(rig.store);
}

#define await(condition) \
    for (const int64_t until_ms = clock_elapsed_ms() + PATIENCE_MS; !(condition); clock_sleep_ms(1)) \
    require(clock_elapsed_ms() < until_ms)

static const char *numbered(const char *prefix, size_t number, const char *suffix)
{
    char text[NAME_BYTES];
    snprintf(text, sizeof text, "%s%06zu%s", prefix, number, suffix);
    const char *kept = arena_string(&memory, slice_of_string(text));
    require(kept != NULL);
    return kept;
}

/* Keys k<first>, k<first + step>... */
static void put_rows(size_t first, size_t step, size_t count, const char *cells)
{
    mutation *batch = arena_array(&memory, mutation, count);
    require(batch != NULL);
    const slice packed = text_cells(&memory, cells);
    for (size_t i = 0; i < count; i++)
        batch[i] = (mutation){.key = slice_of_string(numbered("k", first + i * step, "")), .cells = packed};
    assert_ok(rig.store->ops->write(rig.store, batch, count, &err));
}

static uint64_t blocks_to_get(const char *key, const char *columns, status expected)
{
    const uint64_t before = stats().blocks_read;
    const rows_read read = {.columns = text_columns(&memory, columns)};
    row r;
    assert_status(expected, rig.store->ops->get(rig.store, &r, &memory, slice_of_string(key), &read, &err), "");
    return stats().blocks_read - before;
}

/* "k" and four digits. */
static size_t entity_size(const void *context, slice key)
{
    (void)context;
    return key.size >= 5 ? 5 : 0;
}

static void start_with_bloom(bloom_kind kind, double rate)
{
    static rows_family family = {.name = "f"};
    rig_end(&rig);
    family.bloom = kind;
    family.false_positive_rate = rate;
    rig = rig_start((lsm_options){0},
                    (rows_settings){.families = &family, .family_count = 1, .prefix_size = entity_size});
}

static double absent_key_read_rate(bloom_kind kind, double rate)
{
    enum { ROWS = 20000 };
    start_with_bloom(kind, rate);
    put_rows(0, 2, ROWS + 1, "f:a=1");
    rows_flush(rig.store);
    for (size_t i = 0; i < ROWS; i++)
        blocks_to_get(numbered("k", 2 * i + 1, ""), NULL, STATUS_NOT_FOUND);
    const rows_stats s = stats();
    assert_int_equal(s.bloom_checks, kind == BLOOM_NONE ? 0 : ROWS);
    assert_int_equal(s.bloom_skips + s.blocks_read, ROWS);
    assert_int_equal(s.bloom_false_positives, s.bloom_checks - s.bloom_skips);
    print_message("asked for %g: read a block for %g of absent keys\n", rate, (double)s.blocks_read / ROWS);
    return (double)s.blocks_read / ROWS;
}

static void absent_keys_seldom_cost_a_block(void **state)
{
    (void)state;
    assert_true(absent_key_read_rate(BLOOM_ROW, 0.01) < 0.015);
    assert_true(absent_key_read_rate(BLOOM_ROW, 0.001) < 0.0015);
    const double loose = absent_key_read_rate(BLOOM_ROW, 0.1);
    assert_true(loose > 0.05 && loose < 0.11);
    assert_true(absent_key_read_rate(BLOOM_NONE, 1) == 1);
}

static uint64_t blocks_for_columns_of_ten_files(bloom_kind kind)
{
    start_with_bloom(kind, 0.01);
    for (size_t i = 0; i < 10; i++) {
        rows_merge(rig.store, "r", numbered("f:c", i, "=v"));
        rows_flush(rig.store);
    }
    assert_int_equal(stats().files, 10);
    uint64_t blocks = 0;
    for (size_t i = 0; i < 10; i++)
        blocks += blocks_to_get("r", numbered("f:c", i, ""), STATUS_OK);
    print_message("10 gets of one column read %d blocks\n", (int)blocks);
    return blocks;
}

static void rowcol_finds_the_one_file_with_a_column(void **state)
{
    (void)state;
    assert_in_range(blocks_for_columns_of_ten_files(BLOOM_ROWCOL), 10, 11);
    assert_int_equal(blocks_to_get("r", "f:other", STATUS_NOT_FOUND), 0);
    assert_int_equal(blocks_for_columns_of_ten_files(BLOOM_ROW), 55);
}

static void a_prefix_bloom_serves_only_scans_inside_one_prefix(void **state)
{
    (void)state;
    start_with_bloom(BLOOM_PREFIX, 0.001);
    for (size_t file = 0; file < 5; file++) {
        put_rows(100 * file, 500, 20, "f:a=1");
        rows_flush(rig.store);
    }
    assert_string_equal(rows_scan(rig.store, NULL, "k0011", "k0012"), "k001100{f:a=1}");
    const rows_stats s = stats();
    assert_true(s.bloom_checks > 0);
    assert_int_equal(s.bloom_skips, s.bloom_checks * 4 / 5);
    assert_string_equal(rows_scan(rig.store, NULL, "k0011", "k0013"), "k001100{f:a=1} k001200{f:a=1}");
    assert_int_equal(stats().bloom_checks, s.bloom_checks);
}

static void one_column_of_a_wide_row_is_read_alone(void **state)
{
    (void)state;
    enum { COLUMNS = 100000 };
    rig = rig_start((lsm_options){0}, (rows_settings){0});
    buffer cells = {0};
    for (size_t i = 0; i < COLUMNS; i++) {
        char column[NAME_BYTES];
        const int size = snprintf(column, sizeof column, "f%cc%06zu", 0, i);
        cells_add(&cells, &(cell){slice_of(column, (size_t)size), CELL_STRING, slice_of(column + 3, 6)});
    }
    mutation m = {.key = SLICE_LITERAL("wide"), .cells = buffer_slice(&cells)};
    assert_ok(rig.store->ops->write(rig.store, &m, 1, &err));
    assert_string_equal(rows_get(rig.store, "wide", "f:c000000 f:c099999 g"), "f:c000000=000000 f:c099999=099999");
    rows_flush(rig.store);
    assert_int_equal(blocks_to_get("wide", "f:c054321", STATUS_OK), 2); /* The directory and one piece. */
    assert_string_equal(rows_get(rig.store, "wide", "f:c054321"), "f:c054321=054321");
    row r;
    assert_ok(rig.store->ops->get(rig.store, &r, &memory, m.key, &(rows_read){0}, &err));
    assert_slice_equal(r.cells, m.cells);
    buffer_free(&cells);

    /* Each of these would take milliseconds, and as many megabytes, if it went through the whole row. */
    for (size_t i = 0; i < 1000; i++)
        rows_remove(rig.store, "wide", numbered("f:c", i, ""));
    assert_true(stats().memtable_bytes < 1 << 20);
    assert_string_equal(rows_get(rig.store, "wide", "f:c000999 f:c001000"), "f:c001000=001000");
}

static void a_small_cell_is_read_without_a_large_one(void **state)
{
    (void)state;
    enum { LARGE_BYTES = 1 << 20 };
    rig = rig_start((lsm_options){0}, (rows_settings){0});
    buffer cells = {0};
    buffer_printf(&cells, "f:a=1 f:b=%0*d f:c=3", LARGE_BYTES, 2);
    rows_put(rig.store, "k", buffer_string(&cells));
    buffer_free(&cells);
    rows_flush(rig.store);
    assert_string_equal(rows_get(rig.store, "k", "f:a f:c"), "f:a=1 f:c=3");
    assert_in_range(block_cache_bytes(rig.shared->cache), 1, 1000);
}

static void a_long_run_is_cut_into_files(void **state)
{
    (void)state;
    enum { ROWS = 45, COLUMNS = 1 << 16 }; /* More hashes than one file's blooms are built from. */
    start_with_bloom(BLOOM_ROWCOL, 0.5);
    buffer cells = {0};
    for (size_t i = 0; i < COLUMNS; i++)
        cells_add(&cells, &(cell){.column = slice_of((uint8_t[]){'f', 0, (uint8_t)(i >> 8), (uint8_t)i}, 4),
                                  .type = CELL_STRING});
    for (size_t i = 0; i < ROWS; i++) {
        mutation m = {.key = slice_of_string(numbered("k", 2 * i, "")), .cells = buffer_slice(&cells)};
        assert_ok(rig.store->ops->write(rig.store, &m, 1, &err));
    }
    buffer_free(&cells);
    rows_compact(rig.store);
    rig_reopen(&rig);
    assert_int_equal(stats().files, 2);
    const rows_read read = {.columns = text_columns(&memory, "f:ab")};
    for (size_t i = 0; i + 2 < ROWS; i++) {
        char expected[4 * NAME_BYTES];
        snprintf(expected, sizeof expected, "k%06zu{f:ab=} k%06zu{f:ab=}", 2 * i + 2, 2 * i + 4);
        assert_string_equal(rows_scan(rig.store, &read, numbered("k", 2 * i + 1, ""), numbered("k", 2 * i + 5, "")),
                            expected);
        assert_string_equal(rows_get(rig.store, numbered("k", 2 * i, ""), "f:ab"), "f:ab=");
        assert_string_equal(rows_get(rig.store, numbered("k", 2 * i + 1, ""), "f:ab"), "absent");
    }
}

static void counting_passes_blocks_unread(void **state)
{
    (void)state;
    rig = rig_start((lsm_options){0}, (rows_settings){0});
    put_rows(0, 1, 20000, "f:a=some-text-to-fill-the-blocks");
    rows_flush(rig.store);
    rows_delete(rig.store, "k010000");
    for (int reverse = 0; reverse < 2; reverse++) {
        rows_cursor *cursor;
        uint64_t skipped;
        row r;
        assert_ok(rig.store->ops->scan(rig.store, &cursor, &(rows_read){0}, reverse, &err));
        assert_ok(cursor->seek(cursor, (key_range){0}, &err));
        assert_ok((cursor->skip)(cursor, &skipped, 15000, &err));
        assert_int_equal(skipped, 15000);
        assert_ok(cursor->next(cursor, &r, &err));
        assert_slice_is(r.key, reverse ? "k004998" : "k015001");
        cursor->close(cursor);
    }
    assert_true(stats().blocks_read <= 8);
}

static void the_cache_keeps_to_its_bound(void **state)
{
    (void)state;
    enum { CACHE_BYTES = 256 << 10 };
    rig = rig_start((lsm_options){.cache_bytes = CACHE_BYTES}, (rows_settings){0});
    put_rows(0, 1, 20000, "f:a=some-text-to-fill-the-blocks");
    rows_flush(rig.store);
    rows_scan(rig.store, &(rows_read){.once = true}, "", "");
    assert_int_equal(block_cache_bytes(rig.shared->cache), 0);
    rows_scan(rig.store, NULL, "", "");
    assert_in_range(block_cache_bytes(rig.shared->cache), CACHE_BYTES / 2, CACHE_BYTES);
    blocks_to_get("k012345", NULL, STATUS_OK);
    const uint64_t misses = stats().cache_misses;
    blocks_to_get("k012345", NULL, STATUS_OK);
    assert_int_equal(stats().cache_misses, misses);
    rig_close(&rig);
    assert_int_equal(block_cache_bytes(rig.shared->cache), 0);
}

/* Scans once, forward, and returns the blocks that were not cached. Every row must have `cells`. */
static uint64_t misses_of_scan(const rows_read *read, const char *low, const char *high, const char *cells)
{
    const uint64_t before = stats().cache_misses;
    const slice expected = text_cells(&memory, cells);
    rows_cursor *cursor;
    assert_ok(rig.store->ops->scan(rig.store, &cursor, read, false, &err));
    assert_ok(cursor->seek(cursor, (key_range){slice_of_string(low), slice_of_string(high)}, &err));
    error_info failure;
    for (row r; cursor->next(cursor, &r, &failure) == STATUS_OK;)
        assert_slice_equal(r.cells, expected);
    cursor->close(cursor);
    return stats().cache_misses - before;
}

static void a_full_cache_takes_only_whole_blocks_that_are_read_again(void **state)
{
    (void)state;
    const char *const cells = "f:a=1 f:b=some-text-to-fill-the-blocks";
    rig = rig_start((lsm_options){.cache_bytes = 256 << 10}, (rows_settings){0});
    put_rows(0, 1, 40000, cells);
    rows_flush(rig.store);
    const rows_read whole = {0}, narrow = {.unneeded = text_columns(&memory, "f:b")};
    misses_of_scan(&whole, "", "k030000", cells);
    assert_int_equal(misses_of_scan(&whole, "", "k001000", cells), 0); /* The long scan did not push these out. */

    for (int i = 0; i < 3; i++) {
        assert_int_equal(misses_of_scan(&narrow, "k038001", "k038002", "f:a=1"), 1);
        assert_int_equal(misses_of_scan(&whole, "k035001", "k035002", cells), i < 2);
        const uint64_t before = stats().cache_misses;
        blocks_to_get("k039001", NULL, STATUS_OK);
        assert_int_equal(stats().cache_misses - before, i < 2);
    }
}

static void a_large_memtable_keeps_rows_of_every_size(void **state)
{
    (void)state;
    enum { ROWS = 240 };
    rig = rig_start((lsm_options){.idle_flush_ms = -1}, (rows_settings){0});
    buffer cells = {0};
    for (size_t i = 0; i < 2 * ROWS; i++) {
        const size_t number = i % ROWS;
        buffer_clear(&cells);
        buffer_printf(&cells, "f:a=%0*zu", (int)(3 + number % 8 * number * 170), number);
        if (i < ROWS)
            rows_put(rig.store, numbered("k", number, ""), buffer_string(&cells));
        else
            assert_string_equal(rows_get(rig.store, numbered("k", number, ""), NULL), buffer_string(&cells));
    }
    assert_true(stats().flushes == 0 && stats().memtable_bytes > 16 << 20);
    buffer_free(&cells);
}

static void it_flushes_when_full_and_when_idle(void **state)
{
    (void)state;
    rig = rig_start((lsm_options){0}, (rows_settings){.flush_bytes = 10000});
    put_rows(0, 1, 200, "f:a=1");
    await(stats().flushed_seq == 200);
    rig_end(&rig);

    rig = rig_start((lsm_options){.idle_flush_ms = 20}, (rows_settings){0});
    for (uint64_t seq = 1; seq <= 2; seq++) {
        rows_put(rig.store, "k", "f:a=1");
        await(stats().flushed_seq == seq);
    }
    await(rig_list(&rig, NULL, ".log") == 0);
}

static void writers_wait_for_flushes_and_compactions(void **state)
{
    (void)state;
    enum { BUDGET_BYTES = 32 << 10, BATCH_BYTES = 8 << 10 };
    rig = rig_start((lsm_options){.memtable_bytes = BUDGET_BYTES}, (rows_settings){0});
    for (size_t i = 0; i < 400; i++) {
        put_rows(i, 400, 40, "f:a=1");
        assert_true(stats().memtable_bytes < BUDGET_BYTES + 2 * BATCH_BYTES);
        assert_true(stats().files <= RUNS_MAX + 1);
    }
    await(stats().files <= RUNS_TIDY_MAX);
    rig_close(&rig);
    assert_int_equal(rig.shared->memtable_bytes, 0);
    assert_true(rig_list(&rig, NULL, ".sorted") < 40); /* With a hundred flushes' changes. */
}

static void a_table_at_rest_merges_its_runs(void **state)
{
    (void)state;
    rig = rig_start((lsm_options){0}, (rows_settings){0});
    char cells[1024];
    snprintf(cells, sizeof cells, "f:a=%01000d", 1);
    for (size_t i = 0; i < 3; i++) {
        put_rows(i, 3, 2000, cells);
        rows_flush(rig.store);
    }
    rig_reopen(&rig);
    await(stats().files == 1);
    assert_string_equal(rows_get(rig.store, "k005999", NULL), cells);
}

static void delete_rows(size_t count)
{
    mutation *batch = arena_array(&memory, mutation, count);
    require(batch != NULL);
    for (size_t i = 0; i < count; i++)
        batch[i] = (mutation){.kind = MUTATION_DELETE, .key = slice_of_string(numbered("k", i, ""))};
    assert_ok(rig.store->ops->write(rig.store, batch, count, &err));
}

static void a_table_at_rest_sheds_its_deleted_rows(void **state)
{
    (void)state;
    rig = rig_start((lsm_options){0}, (rows_settings){0});
    char cells[1024];
    snprintf(cells, sizeof cells, "f:a=%01000d", 1);
    put_rows(0, 1, 5000, cells);
    rows_flush(rig.store);
    delete_rows(2000);
    rows_flush(rig.store);
    await(stats().files == 1);
    assert_string_equal(rows_scan(rig.store, &(rows_read){.columns = text_columns(&memory, "f")}, "", "k002000"), "");
}

static void scans_that_keep_passing_deleted_rows_have_them_purged(void **state)
{
    (void)state;
    rig = rig_start((lsm_options){.idle_flush_ms = -1}, (rows_settings){0});
    put_rows(0, 1, 5001, "f:a=1");
    rows_flush(rig.store);
    delete_rows(5000);
    await(strcmp(rows_scan(rig.store, NULL, "", ""), "k005000{f:a=1}") == 0 && stats().compactions > 0);
    const uint64_t before = stats().blocks_read;
    assert_string_equal(rows_scan(rig.store, NULL, "", ""), "k005000{f:a=1}");
    assert_int_equal(stats().blocks_read - before, 2); /* One each way. */
    assert_int_equal(stats().memtable_bytes, 0);
}

static void a_delete_outlasts_a_compaction_of_the_newer_files(void **state)
{
    (void)state;
    rig = rig_start((lsm_options){0}, (rows_settings){0});
    put_rows(0, 1, 5000, "f:a=1");
    rows_flush(rig.store);
    rows_delete(rig.store, "k000007");
    for (size_t i = 0; i < RUNS_TIDY_MAX; i++) {
        rows_put(rig.store, "other", "f:a=1");
        rows_flush(rig.store);
    }
    await(stats().compactions > 0);
    rig_reopen(&rig);
    assert_true(stats().files > 1);
    assert_string_equal(rows_get(rig.store, "k000007", NULL), "absent");
}

static void a_compaction_keeps_old_cells_that_a_newer_write_renewed(void **state)
{
    (void)state;
    rig = rig_start((lsm_options){0}, (rows_settings){.ttl_ms = 1000});
    const int64_t start_ms = rig.store->ops->now_ms(rig.store);
    rows_put(rig.store, "k", "f:old=1");
    for (size_t i = 0; i < RUNS_TIDY_MAX; i++) {
        rows_put(rig.store, "other", "f:a=1");
        rows_flush(rig.store);
    }
    fault_env_set_clock(rig.machine, start_ms + 999);
    rows_merge(rig.store, "k", "f:new=2");
    fault_env_set_clock(rig.machine, start_ms + 1000);
    put_rows(0, 1, 100, "f:a=1");
    rows_flush(rig.store);
    await(stats().compactions > 0);
    assert_string_equal(rows_scan(rig.store, NULL, "k", "k0"), "k{f:new=2 f:old=1}");
}

static void the_change_log_is_bounded_on_disk(void **state)
{
    (void)state;
    enum { BOUND_BYTES = 1000 };
    rig = rig_start((lsm_options){.change_log_bytes = BOUND_BYTES}, (rows_settings){0});
    for (size_t i = 0; i < 30; i++) {
        put_rows(i, 1, 1, "f:a=1");
        rows_flush(rig.store);
    }
    rig_reopen(&rig);
    assert_in_range(stats().change_log_bytes, 1, BOUND_BYTES);
    rows_snapshot *snapshot;
    rows_feed *feed;
    assert_ok(rig.store->ops->snapshot(rig.store, &snapshot, &err));
    assert_status(STATUS_NOT_FOUND, rig.store->ops->changes(rig.store, &feed, 0, snapshot, &err), "change log");
    rig.store->ops->release(rig.store, snapshot);
    assert_string_equal(rows_changes(rig.store, 28), "k000028{f:a=1} k000029{f:a=1}");
}

static void a_folder_has_one_owner_and_one_kind_of_row(void **state)
{
    (void)state;
    rig = rig_start((lsm_options){0}, (rows_settings){0});
    const char *dir = scratch_dir();
    rows_store *first, *second;
    assert_ok(lsm_open(&first, rig.shared, env_posix(), dir, &rig.settings, &err));
    assert_status(STATUS_LOCKED, lsm_open(&second, rig.shared, env_posix(), dir, &rig.settings, &err), dir);
    rows_put(first, "k", "f:a=1");
    first->ops->close(first);
    assert_status(STATUS_INVALID, lsm_open(&second, rig.shared, env_posix(), dir, &(rows_settings){.ttl_ms = 1}, &err),
                  "TTL");
    assert_ok(lsm_open(&second, rig.shared, env_posix(), dir, &rig.settings, &err));
    assert_string_equal(rows_get(second, "k", NULL), "f:a=1");
    second->ops->close(second);
}

static void count_change(void *context)
{
    ++*(int *)context;
}

static void opening_to_read_writes_nothing(void **state)
{
    (void)state;
    rig = rig_start((lsm_options){0}, (rows_settings){0});
    rows_put(rig.store, "a", "f:a=1");
    rows_flush(rig.store);
    rows_put(rig.store, "b", "f:a=1");
    rig_close(&rig);
    static int changes;
    fault_env_on_change(rig.machine, count_change, &changes);
    rig_reopen(&rig);
    assert_string_equal(rows_scan(rig.store, NULL, "", ""), "a{f:a=1} b{f:a=1}");
    rig_close(&rig);
    assert_int_equal(changes, 0);
}

#define LSM_TEST(test) cmocka_unit_test_teardown(test, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        LSM_TEST(absent_keys_seldom_cost_a_block),
        LSM_TEST(rowcol_finds_the_one_file_with_a_column),
        LSM_TEST(a_prefix_bloom_serves_only_scans_inside_one_prefix),
        LSM_TEST(one_column_of_a_wide_row_is_read_alone),
        LSM_TEST(a_small_cell_is_read_without_a_large_one),
        LSM_TEST(a_long_run_is_cut_into_files),
        LSM_TEST(counting_passes_blocks_unread),
        LSM_TEST(the_cache_keeps_to_its_bound),
        LSM_TEST(a_full_cache_takes_only_whole_blocks_that_are_read_again),
        LSM_TEST(a_large_memtable_keeps_rows_of_every_size),
        LSM_TEST(it_flushes_when_full_and_when_idle),
        LSM_TEST(writers_wait_for_flushes_and_compactions),
        LSM_TEST(a_table_at_rest_merges_its_runs),
        LSM_TEST(a_table_at_rest_sheds_its_deleted_rows),
        LSM_TEST(scans_that_keep_passing_deleted_rows_have_them_purged),
        LSM_TEST(a_delete_outlasts_a_compaction_of_the_newer_files),
        LSM_TEST(a_compaction_keeps_old_cells_that_a_newer_write_renewed),
        LSM_TEST(the_change_log_is_bounded_on_disk),
        LSM_TEST(a_folder_has_one_owner_and_one_kind_of_row),
        LSM_TEST(opening_to_read_writes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
