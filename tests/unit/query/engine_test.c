/* The engine: batches, concurrent writers, and the catalog. */
#include "connectors/backends.h"
#include "query/engine/write.h"
#include "store/schema/document.h"
#include "tests/support/check.h"
#include <stdio.h>

enum { THREADS = 4, WRITES_EACH = 25 };

static engine *open_engine(const char *dir)
{
    engine *eng;
    assert_ok(backends_open_engine(&eng, &(backends_options){.dir = dir}, &err));
    return eng;
}

static json_object *json_of(arena *memory, const char *text)
{
    json_object *tree;
    assert_ok(json_read_in(&tree, memory, slice_of_string(text), &err));
    return tree;
}

static row_write write_of(write_kind kind, const char *id, const char *text)
{
    return (row_write){
        .kind = kind, .has_id = id != NULL, .id = slice_of_string(id ? id : ""), .text = slice_of_string(text)};
}

static json_object *source_of(arena *memory, table *t, const char *id)
{
    row found;
    buffer source = {0};
    const schema *s = table_schema_in(t, memory);
    assert_ok(table_get(&found, t, s, slice_of_string(id), NULL, memory, &err));
    assert_ok(document_add_source(&source, s, &found, NULL, &err));
    json_object *tree = json_of(memory, buffer_string(&source));
    buffer_free(&source);
    return tree;
}

static void each_write_of_a_batch_sees_those_before_it(void **state)
{
    arena memory = {0};
    engine *eng = open_engine(scratch_dir());
    table *t;
    assert_ok(engine_create(eng, "t", json_of(&memory, "{\"settings\":{\"rowkey\":{\"parts\":[\"k\"]}}}"), &err));
    assert_ok(engine_table(&t, eng, "t", &err));
    row_write writes[] = {
        write_of(WRITE_PUT, NULL, "{\"k\":\"a\",\"v\":1}"),
        write_of(WRITE_PUT, NULL, "{\"v\":1,\"k\":\"a\"}"),
        write_of(WRITE_PUT, NULL, "{\"k\":\"a\",\"v\":2}"),
        write_of(WRITE_DELETE, "a", ""),
        write_of(WRITE_UPDATE, "a", ""),
        write_of(WRITE_PUT, "a", "{\"k\":\"a\",\"v\":3}"),
        write_of(WRITE_PUT, "b", "{\"k\":\"b\",\"v\":\"x\"}"),
        write_of(WRITE_UPDATE, "a", ""),
        write_of(WRITE_UPDATE, "a", ""),
        write_of(WRITE_DELETE, "b", ""),
    };
    writes[4].json = writes[7].json = writes[8].json = json_of(&memory, "{\"w\":true}");
    table_write(t, writes, COUNT_OF(writes), &memory);

    const write_outcome expected[] = {WRITE_CREATED, WRITE_UNCHANGED, WRITE_FAILED,  WRITE_DELETED,   WRITE_FAILED,
                                      WRITE_CREATED, WRITE_FAILED,    WRITE_UPDATED, WRITE_UNCHANGED, WRITE_ABSENT};
    for (size_t i = 0; i < COUNT_OF(writes); i++)
        assert_int_equal(writes[i].outcome, expected[i]);
    assert_int_equal(writes[2].failure->code, STATUS_CONFLICT);
    assert_int_equal(writes[4].failure->code, STATUS_NOT_FOUND);
    assert_int_equal(writes[6].failure->code, STATUS_INVALID);
    assert_true(json_object_equal(source_of(&memory, t, "a"), json_of(&memory, "{\"k\":\"a\",\"v\":3,\"w\":true}")));
    arena_free(&memory);
    table_release(t);
    engine_close(eng);
}

/* A put that is refused makes the updates behind it lose their bet. */
static void updates_of_one_row_build_on_what_was_really_written(void **state)
{
    static const struct {
        write_kind kind;
        write_outcome outcome;
        const char *text;
    } cases[] = {
        {WRITE_PUT, WRITE_CREATED, "{\"a\":1}"},       {WRITE_UPDATE, WRITE_UPDATED, "{\"b\":2}"},
        {WRITE_UPDATE, WRITE_UNCHANGED, "{\"b\":2}"},  {WRITE_UPDATE, WRITE_UPDATED, "{\"c\":3}"},
        {WRITE_UPDATE, WRITE_FAILED, "{\"a\":\"x\"}"}, {WRITE_PUT, WRITE_FAILED, "{\"lost\":1}"},
        {WRITE_UPDATE, WRITE_UPDATED, "{\"d\":4}"},    {WRITE_UPDATE, WRITE_UPDATED, "{\"a\":5}"},
    };
    arena memory = {0};
    engine *eng = open_engine(scratch_dir());
    table *t;
    assert_ok(engine_table_for_write(&t, eng, "t", &err));
    row_write writes[COUNT_OF(cases)];
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        writes[i] = write_of(cases[i].kind, "row", "");
        writes[i].json = json_of(&memory, cases[i].text);
        writes[i].if_taken = cases[i].kind == WRITE_PUT ? TAKEN_REFUSE : TAKEN_REPLACE;
    }
    table_write(t, writes, COUNT_OF(writes), &memory);
    uint64_t seq = 0;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(writes[i].outcome, cases[i].outcome);
        seq += cases[i].outcome == WRITE_CREATED || cases[i].outcome == WRITE_UPDATED;
        if (cases[i].outcome != WRITE_FAILED)
            assert_int_equal(writes[i].seq, seq);
    }
    assert_true(json_object_equal(source_of(&memory, t, "row"), json_of(&memory, "{\"a\":5,\"b\":2,\"c\":3,\"d\":4}")));
    arena_free(&memory);
    table_release(t);
    engine_close(eng);
}

typedef struct racer {
    engine *engine;
    int number;
    int failures;
} racer;

/* Each update maps a field of its own in the one row. */
static void *race(void *context)
{
    racer *r = context;
    for (int i = 0; i < WRITES_EACH; i++) {
        arena memory = {0};
        error_info err;
        char text[32];
        table *t = NULL;
        row_write write = write_of(WRITE_UPDATE, "row", "");
        (void)snprintf(text, sizeof text, "{\"f%d_%d\":1}", r->number, i);
        r->failures += json_read_in(&write.json, &memory, slice_of_string(text), &err) != STATUS_OK;
        write.upsert = write.json;
        r->failures += engine_table_for_write(&t, r->engine, "t", &err) != STATUS_OK ||
                       table_write_one(t, &write, &memory, &err) != STATUS_OK;
        table_release(t);
        arena_free(&memory);
    }
    return NULL;
}

static void concurrent_updates_lose_no_field_and_no_mapping(void **state)
{
    const char *dir = scratch_dir();
    engine *eng = open_engine(dir);
    pthread_t threads[THREADS];
    racer racers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        racers[i] = (racer){eng, i, 0};
        require(pthread_create(&threads[i], NULL, race, &racers[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(racers[i].failures, 0);
    engine_close(eng);

    arena memory = {0};
    table *t;
    eng = open_engine(dir);
    assert_ok(engine_table(&t, eng, "t", &err));
    assert_int_equal(json_object_object_length(source_of(&memory, t, "row")), THREADS * WRITES_EACH);
    assert_int_equal(table_schema_in(t, &memory)->field_count, THREADS * WRITES_EACH);
    arena_free(&memory);
    table_release(t);
    engine_close(eng);
}

static void put(table *t, const char *id)
{
    arena memory = {0};
    row_write write = write_of(WRITE_PUT, id, "{\"v\":1}");
    assert_ok(table_write_one(t, &write, &memory, &err));
    arena_free(&memory);
}

static void a_replaced_table_stays_readable_but_takes_no_write(void **state)
{
    arena memory = {0};
    engine *eng = open_engine(scratch_dir());
    table *old, *staged, *current;
    uint64_t first, second;
    assert_ok(engine_table_for_write(&old, eng, "t", &err));
    put(old, "old");
    assert_ok(engine_stage(&first, eng, "t", NULL, &err));
    assert_ok(engine_stage(&second, eng, "t", NULL, &err));
    assert_status(STATUS_NOT_FOUND, engine_commit_staged(eng, "t", first, NULL, &err), "gave way");
    assert_ok(engine_staged_table(&staged, eng, "t", second, &err));
    put(staged, "new");
    assert_ok(engine_commit_staged(eng, "t", second, NULL, &err));

    assert_ok(engine_table(&current, eng, "t", &err));
    assert_non_null(source_of(&memory, current, "new"));
    assert_non_null(source_of(&memory, old, "old"));
    row_write late = write_of(WRITE_PUT, "late", "{}");
    assert_status(STATUS_NOT_FOUND, table_write_one(old, &late, &memory, &err), "dropped or replaced");
    arena_free(&memory);
    table_release(old);
    table_release(staged);
    table_release(current);
    engine_close(eng);
}

static void remove_path(const char *dir, const char *name, bool is_dir)
{
    file_path path;
    assert_ok(path_join(&path, &err, dir, "%s", name));
    assert_ok(is_dir ? dir_remove(env_posix(), path.text, &err) : env_posix()->remove(env_posix(), path.text, &err));
}

static void missing_files_are_never_taken_for_no_data(void **state)
{
    const char *dir = scratch_dir();
    engine *eng = open_engine(dir), *second;
    table *t;
    assert_status(STATUS_LOCKED, backends_open_engine(&second, &(backends_options){.dir = dir}, &err), "");
    assert_status(STATUS_INVALID, engine_create(eng, "../up", NULL, &err), "must not contain");
    assert_ok(engine_create(eng, "a", NULL, &err));
    assert_ok(engine_create(eng, "b", NULL, &err));
    engine_close(eng);

    remove_path(dir, "tables/1/rows", true);
    eng = open_engine(dir);
    assert_status(STATUS_CORRUPT, engine_table_for_write(&t, eng, "a", &err), "tables/1/rows");
    assert_ok(engine_drop(eng, "a", &err));
    engine_close(eng);

    remove_path(dir, "catalog", false);
    assert_status(STATUS_CORRUPT, backends_open_engine(&eng, &(backends_options){.dir = dir}, &err), "has tables/2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_write_of_a_batch_sees_those_before_it),
        cmocka_unit_test(updates_of_one_row_build_on_what_was_really_written),
        cmocka_unit_test(concurrent_updates_lose_no_field_and_no_mapping),
        cmocka_unit_test(a_replaced_table_stays_readable_but_takes_no_write),
        cmocka_unit_test(missing_files_are_never_taken_for_no_data),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
