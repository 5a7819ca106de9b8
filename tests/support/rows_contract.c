#include "tests/support/rows_contract.h"
#include "tests/support/rows_text.h"
#include <pthread.h>
#include <stdatomic.h>

#define START_MS INT64_C(1800000000000)
enum { TTL_MS = 10000 };

static const rows_subject *subject;
static rows_store *store;
static arena memory;
static uint64_t origin; /* The sequence number of the new table. */

static void create(rows_settings settings)
{
    if (store != NULL)
        store->ops->close(store);
    store = NULL;
    store = subject->create(&settings);
    subject->set_clock(START_MS);
    origin = store->ops->seq(store);
    assert_true(origin == 0 || store->shared != NULL);
}

static void reopen(void)
{
    store->ops->close(store);
    store = NULL;
    store = subject->reopen();
}

static int set_up(void **state)
{
    (void)state;
    create((rows_settings){0});
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    if (store != NULL)
        store->ops->close(store);
    store = NULL;
    arena_free(&memory);
    return 0;
}

/* The table is the same wherever its rows are kept. */
static void expect_table(const char *rows)
{
    assert_string_equal(rows_scan(store, NULL, "", ""), rows);
    reopen();
    assert_string_equal(rows_scan(store, NULL, "", ""), rows);
    rows_flush(store);
    assert_string_equal(rows_scan(store, NULL, "", ""), rows);
    rows_compact(store);
    assert_string_equal(rows_scan(store, NULL, "", ""), rows);
    reopen();
    assert_string_equal(rows_scan(store, NULL, "", ""), rows);
}

static void an_empty_table_has_no_rows(void **state)
{
    (void)state;
    assert_string_equal(rows_get(store, "k", NULL), "absent");
    assert_string_equal(rows_changes(store, 0), "");
    expect_table("");
    assert_int_equal(store->ops->seq(store), origin);
}

static void each_kind_of_write_does_what_it_says(void **state)
{
    (void)state;
    const char *const keys[] = {"delete", "emptied", "merge", "put", "remove"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        rows_put(store, keys[i], "f:a=1 f:b=2 g:c=3");
    rows_flush(store);
    rows_delete(store, "delete");
    rows_remove(store, "emptied", "f g:c");
    rows_merge(store, "merge", "f:a f:b=x g:d=4");
    rows_put(store, "put", "f:z=9");
    rows_remove(store, "remove", "f:a g h:none");
    rows_merge(store, "new", "f:a f:b=2");
    rows_put(store, "no-fields", "");
    rows_remove(store, "never", "f");
    expect_table("merge{f:b=x g:c=3 g:d=4} new{f:b=2} no-fields{} put{f:z=9} remove{f:b=2}");
}

static void bad_writes_are_refused_whole(void **state)
{
    (void)state;
    rows_put(store, "k", "f:a=1");
    assert_status(STATUS_INVALID, rows_try(store, MUTATION_REMOVE, "k", "", &err), "empty");
    assert_status(STATUS_INVALID, rows_try(store, MUTATION_PUT, "", "f:a=1", &err), "key");
    mutation batch[] = {text_mutation(&memory, MUTATION_DELETE, "k", NULL),
                        text_mutation(&memory, MUTATION_PUT, "l", "f:a=1")};
    batch[1].key = slice_of(arena_zalloc(&memory, 1, ROW_KEY_BYTES_MAX + 1), ROW_KEY_BYTES_MAX + 1);
    assert_status(STATUS_TOO_LARGE, store->ops->write(store, batch, COUNT_OF(batch), &err), "32767");
    expect_table("k{f:a=1}");
}

static void conditions_see_earlier_writes_of_their_batch(void **state)
{
    (void)state;
    mutation batch[] = {
        text_mutation(&memory, MUTATION_PUT, "k", "f:a=1"),   text_mutation(&memory, MUTATION_PUT, "k", "f:a=2"),
        text_mutation(&memory, MUTATION_MERGE, "k", "f:b=3"), text_mutation(&memory, MUTATION_DELETE, "k", NULL),
        text_mutation(&memory, MUTATION_DELETE, "l", NULL),
    };
    const uint64_t one = origin + 1, two = origin + 2;
    const uint64_t expected[] = {0, 0, one, one, 0}, seq[] = {one, 0, two, 0, two + 1},
                   previous[] = {0, one, one, two, 0};
    for (size_t i = 0; i < COUNT_OF(batch); i++) {
        batch[i].condition = i < 4 ? CONDITION_SEQ_IS : CONDITION_ANY;
        batch[i].expected_seq = expected[i];
    }
    assert_ok(store->ops->write(store, batch, COUNT_OF(batch), &err));
    for (size_t i = 0; i < COUNT_OF(batch); i++) {
        assert_int_equal(batch[i].seq, seq[i]);
        assert_int_equal(batch[i].previous_seq, previous[i]);
    }
    expect_table("k{f:a=1 f:b=3}");
    row r;
    assert_ok(store->ops->get(store, &r, &memory, SLICE_LITERAL("k"), &(rows_read){0}, &err));
    assert_int_equal(r.seq, two);
}

static void sequence_numbers_and_the_id_outlast_the_rows(void **state)
{
    (void)state;
    const rows_store before = *store;
    rows_put(store, "k", "f:a=1");
    rows_delete(store, "k");
    assert_ok(store->ops->advance(store, &err));
    expect_table("");
    assert_ok(store->ops->advance(store, &err));
    expect_table("");
    assert_int_equal(store->ops->seq(store), origin + 4);
    assert_memory_equal(store->id, before.id, ROWS_ID_BYTES);
    create((rows_settings){0});
    assert_memory_not_equal(store->id, before.id, ROWS_ID_BYTES);
}

static void the_later_write_wins_whatever_the_clock_says(void **state)
{
    (void)state;
    create((rows_settings){.ttl_ms = TTL_MS});
    rows_put(store, "k", "f:a=1");
    rows_delete(store, "k");
    subject->set_clock(START_MS - 2 * TTL_MS);
    rows_put(store, "k", "f:a=2");
    expect_table("k{f:a=2}");
    assert_int_equal(store->ops->now_ms(store), START_MS);
}

static void keys_sort_as_unsigned_bytes(void **state)
{
    (void)state;
    const char *const keys[] = {"\\xF0", "\\x10", "\\x80", "\\x7F", "A\\xFF\\x00", "A\\xFF\\xFF\\x01", "B\\x00"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        rows_put(store, keys[i], "");
    for (int pass = 0; pass < 2; pass++) {
        assert_string_equal(rows_scan(store, NULL, "\\x7F\\x00", ""), "\\x80{} \\xF0{}");
        assert_string_equal(rows_scan(store, NULL, "A\\xFF", "B"), "A\\xFF\\x00{} A\\xFF\\xFF\\x01{}");
        assert_string_equal(rows_scan(store, NULL, "", "\\x10"), "");
        assert_string_equal(rows_scan(store, NULL, "\\x80", "\\x10"), "");
        rows_flush(store);
    }
}

static void any_byte_may_be_in_a_key(void **state)
{
    (void)state;
    const char *const keys[] = {"a{b", "a b", "a\"b", "a/b", "a\\x0Ab", "a\\x00b", "\\x00"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        rows_put(store, keys[i], "f:a=1");
    rows_flush(store);
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        assert_string_equal(rows_get(store, keys[i], NULL), "f:a=1");
        rows_delete(store, keys[i]);
    }
    expect_table("");
}

static size_t first_byte(const void *context, slice key)
{
    (void)context;
    return key.size > 0;
}

static void no_bloom_hides_a_column_or_a_delete(void **state)
{
    (void)state;
    static rows_family families[] = {{"f", BLOOM_NONE, 0.01}};
    for (bloom_kind kind = BLOOM_NONE; kind <= BLOOM_PREFIX; kind++) {
        tear_down(NULL);
        families[0].bloom = kind;
        create((rows_settings){.families = families, .family_count = 1, .prefix_size = first_byte});
        rows_merge(store, "r", "f:c1=1 f:c2=2 f:c3=3 f:c4=4");
        rows_put(store, "family", "f:q=1 g:q=1");
        rows_put(store, "row", "f:q=1");
        rows_put(store, "replaced", "f:q=1");
        rows_flush(store);
        rows_merge(store, "r", "f:c5=5 f:c6=6");
        rows_remove(store, "r", "f:c4");
        rows_remove(store, "family", "f");
        rows_delete(store, "row");
        rows_put(store, "replaced", "f:other=1");
        rows_flush(store);
        rows_merge(store, "r", "f:c7=7 f:c8=8 f:c9=9");
        rows_flush(store);
        assert_string_equal(rows_get(store, "r", "f:c2 f:c4 f:c8"), "f:c2=2 f:c8=8");
        assert_string_equal(rows_get(store, "family", "f:q"), "absent");
        assert_string_equal(rows_get(store, "family", "g"), "g:q=1");
        assert_string_equal(rows_get(store, "row", "f:q"), "absent");
        assert_string_equal(rows_get(store, "replaced", "f:q"), "absent");
    }
}

static void a_row_expires_from_its_last_write(void **state)
{
    (void)state;
    static const rows_family families[] = {{"f", BLOOM_ROWCOL, 0.01}};
    create((rows_settings){.families = families, .family_count = 1, .ttl_ms = TTL_MS});
    rows_put(store, "expires", "f:x=1");
    rows_put(store, "renewed", "f:x=1");
    rows_put(store, "restarted", "f:x=1");
    rows_flush(store);
    subject->set_clock(START_MS + TTL_MS - 1);
    rows_merge(store, "renewed", "f:y=2");
    rows_flush(store);
    assert_string_equal(rows_get(store, "expires", NULL), "f:x=1");

    subject->set_clock(START_MS + TTL_MS);
    assert_string_equal(rows_get(store, "expires", NULL), "absent");
    assert_string_equal(rows_scan(store, &(rows_read){.now_ms = START_MS + 1}, "", "f"), "expires{f:x=1}");
    assert_string_equal(rows_get(store, "renewed", "f:x"), "f:x=1");
    rows_merge(store, "restarted", "f:y=2");
    expect_table("renewed{f:x=1 f:y=2} restarted{f:y=2}");

    subject->set_clock(START_MS + 2 * TTL_MS);
    expect_table("");
    assert_int_equal(store->ops->stats(store).file_bytes, 0);
}

static void snapshots_and_cursors_stand_still(void **state)
{
    (void)state;
    if (store->shared != NULL)
        skip(); /* The seam promises this only of a store that nobody else writes. */
    rows_put(store, "a", "f:v=1");
    rows_flush(store);
    rows_put(store, "b", "f:v=1");
    rows_read read = {0};
    rows_cursor *cursor;
    assert_ok(store->ops->scan(store, &cursor, &read, false, &err));
    assert_ok(store->ops->snapshot(store, &read.snapshot, &err));
    assert_int_equal(read.snapshot->seq, 2);
    store->ops->retain(store, read.snapshot);
    store->ops->release(store, read.snapshot);

    rows_delete(store, "a");
    rows_merge(store, "b", "f:v=2");
    rows_put(store, "c", "f:v=2");
    rows_compact(store);
    assert_string_equal(rows_scan(store, &read, "", ""), "a{f:v=1} b{f:v=1}");
    row r;
    assert_status(STATUS_DONE, cursor->next(cursor, &r, &err), "");
    assert_ok(cursor->seek(cursor, (key_range){0}, &err));
    assert_ok(cursor->next(cursor, &r, &err));
    assert_slice_is(r.key, "a");
    cursor->close(cursor);
    store->ops->release(store, read.snapshot);
}

static void changes_are_kept_until_they_are_forgotten(void **state)
{
    (void)state;
    rows_put(store, "a", "f:x=1");
    rows_put(store, "b", "f:x=1");
    rows_put(store, "c", "f:x=1");
    rows_flush(store);
    subject->set_clock(START_MS + 5000);
    rows_merge(store, "a", "f:y=2");
    rows_delete(store, "b");
    assert_string_equal(rows_changes(store, origin + 3), "a{f:x=1 f:y=2} b-");
    expect_table("a{f:x=1 f:y=2} c{f:x=1}");
    assert_string_equal(rows_changes(store, 0), "a{f:x=1 f:y=2} b- c{f:x=1}");
    assert_string_equal(rows_changes(store, origin + 4), "b-");
    assert_string_equal(rows_changes(store, origin + 5), "");
    assert_int_equal(store->ops->backlog(store, origin + 1).writes, 4);
    assert_int_equal(store->ops->backlog(store, origin + 1).oldest_ms, START_MS);
    assert_int_equal(store->ops->backlog(store, origin + 3).oldest_ms, START_MS + 5000);
    assert_int_equal(store->ops->backlog(store, origin + 5).oldest_ms, 0);

    store->ops->forget_changes(store, origin + 4);
    reopen();
    assert_string_equal(rows_changes(store, origin + 4), "b-");
    store->ops->forget_changes(store, origin + 5);
    reopen();
    assert_int_equal(store->ops->stats(store).change_log_bytes, 0);
}

static void count_call(void *context)
{
    ++*(atomic_int *)context;
}

static void a_watcher_hears_of_flushes(void **state)
{
    (void)state;
    static atomic_int calls;
    store->ops->watch(store, count_call, &calls);
    rows_put(store, "a", "");
    rows_compact(store);
    store->ops->watch(store, NULL, NULL);
    const int heard = calls;
    assert_true(heard > 0);
    rows_put(store, "b", "");
    rows_compact(store);
    assert_int_equal(calls, heard);
}

enum { THREADS = 4, INCREMENTS = 150 };

/* Adds 1 to a shared counter by compare-and-set, again and again. Returns NULL unless something failed. */
static void *increment(void *unused)
{
    (void)unused;
    arena own = {0};
    buffer cells = {0};
    error_info err;
    status rc = STATUS_OK;
    for (int done = 0; rc == STATUS_OK && done < INCREMENTS; arena_reset(&own)) {
        row r = {0};
        cell c;
        rc = store->ops->get_many(store, &r, &own, &SLICE_LITERAL("counter"), 1, &(rows_read){0}, &err);
        buffer_clear(&cells);
        cells_add_integer(&cells, SLICE_LITERAL("f\0n"), cells_next(&c, &r.cells) ? cell_integer(&c) + 1 : 1);
        mutation m = {.kind = MUTATION_MERGE,
                      .key = r.key,
                      .cells = buffer_slice(&cells),
                      .condition = CONDITION_SEQ_IS,
                      .expected_seq = r.seq};
        if (rc == STATUS_OK)
            rc = store->ops->write(store, &m, 1, &err);
        done += m.seq != 0;
    }
    buffer_free(&cells);
    arena_free(&own);
    return rc == STATUS_OK ? NULL : store;
}

static void racing_writers_lose_no_update(void **state)
{
    (void)state;
    create((rows_settings){.flush_bytes = 4096});
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        require(pthread_create(&threads[i], NULL, increment, NULL) == 0);
    for (size_t i = 0; i < THREADS; i++) {
        void *failure;
        pthread_join(threads[i], &failure);
        assert_null(failure);
    }
    row r;
    cell c;
    assert_ok(store->ops->get(store, &r, &memory, SLICE_LITERAL("counter"), &(rows_read){0}, &err));
    require(cells_next(&c, &r.cells));
    assert_int_equal(cell_integer(&c), THREADS * INCREMENTS);
    assert_int_equal(r.seq, origin + THREADS * INCREMENTS);
}

#define CONTRACT(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int rows_contract_run(const rows_subject *tested)
{
    const struct CMUnitTest tests[] = {
        CONTRACT(an_empty_table_has_no_rows),
        CONTRACT(each_kind_of_write_does_what_it_says),
        CONTRACT(bad_writes_are_refused_whole),
        CONTRACT(conditions_see_earlier_writes_of_their_batch),
        CONTRACT(sequence_numbers_and_the_id_outlast_the_rows),
        CONTRACT(the_later_write_wins_whatever_the_clock_says),
        CONTRACT(keys_sort_as_unsigned_bytes),
        CONTRACT(any_byte_may_be_in_a_key),
        CONTRACT(no_bloom_hides_a_column_or_a_delete),
        CONTRACT(a_row_expires_from_its_last_write),
        CONTRACT(snapshots_and_cursors_stand_still),
        CONTRACT(changes_are_kept_until_they_are_forgotten),
        CONTRACT(a_watcher_hears_of_flushes),
        CONTRACT(racing_writers_lose_no_update),
    };
    subject = tested;
    return cmocka_run_group_tests_name(tested->name, tests, NULL, NULL);
}
