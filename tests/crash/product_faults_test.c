/* The whole product under power loss, failing calls, a full disk and flipped bytes. By default each test takes a
 * sample. ROWBRIDGE_TEST_CRASH_POINTS asks for at least that many, and ROWBRIDGE_TEST_STRIDE=1 for every call
 * and every byte. */
#include "connectors/backends.h"
#include "store/base/log.h"
#include "tests/support/lifecycle.h"
#include <stdlib.h>

typedef struct crash_point {
    fault_env *machine;
    size_t steps_done;
} crash_point;

typedef struct crash_points {
    fault_env *machine;
    rng r;
    size_t one_in;
    bool kills_only;
    _Atomic size_t steps_done;
    crash_point *items;
    size_t count, capacity;
} crash_points;

static void note_crash_points(void *context)
{
    crash_points *points = context;
    const size_t steps_done = points->steps_done;
    for (fault_crash how = CRASH_KILL; how <= (points->kills_only ? CRASH_KILL : CRASH_TEAR); how++) {
        if (!rng_one_in(&points->r, points->one_in))
            continue;
        if (!array_reserve(points->items, points->capacity, points->count + 1))
            abort();
        points->items[points->count++] = (crash_point){fault_env_crash(points->machine, how, &points->r), steps_done};
    }
}

/* What it shows after the crash, it must still show after another, which comes during its recovery. */
static void recover_from(crash_point point, rng *r)
{
    client *c = lifecycle_open(point.machine);
    buffer first = {0}, second = {0};
    lifecycle_expect_rows(c, point.steps_done, point.steps_done + 1);
    require(lifecycle_describe(&first, c));
    fault_env *again = rng_one_in(r, 3) ? fault_env_crash(point.machine, CRASH_TEAR, r) : NULL;
    lifecycle_expect_sound(c);
    client_close(c);
    fault_env_free(point.machine);
    if (again != NULL) {
        c = lifecycle_open(again);
        require(lifecycle_describe(&second, c));
        assert_string_equal(buffer_string(&second), buffer_string(&first));
        lifecycle_expect_sound(c);
        client_close(c);
        fault_env_free(again);
    }
    buffer_free(&first);
    buffer_free(&second);
}

static void no_crash_loses_an_acknowledged_change(void **state)
{
    (void)state;
    const size_t wanted = test_size("ROWBRIDGE_TEST_CRASH_POINTS", 0);
    crash_points points = {.r = rng_start(1), .one_in = wanted > 0 ? 1 : 5};
    size_t total = 0;
    do {
        points.machine = fault_env_create();
        points.count = points.steps_done = 0;
        fault_env_on_change(points.machine, note_crash_points, &points);
        client *c = lifecycle_open(points.machine);
        for (; points.steps_done < LIFECYCLE_STEPS; points.steps_done++)
            require(lifecycle_step(c, points.machine, points.steps_done));
        client_close(c);
        fault_env_free(points.machine);
        for (size_t i = 0; i < points.count; i++)
            recover_from(points.items[i], &points.r);
        total += points.count;
    } while (total < wanted);
    free(points.items);
    print_message("%zu crash points\n", total);
}

/* A killed process may have renamed a catalog or a schema without making that durable. */
static void what_a_killed_process_left_is_synced_before_it_is_built_on(void **state)
{
    (void)state;
    crash_points points = {.machine = fault_env_create(), .one_in = 1};
    client *c = lifecycle_open(points.machine);
    fault_env_on_change(points.machine, note_crash_points, &points);
    client_expect(c, 201, "PUT /t/_doc/1", "{'n':1}");
    client_close(c);
    fault_env_free(points.machine);
    for (size_t i = 0; i < points.count; i++) {
        c = lifecycle_open(points.items[i].machine);
        client_expect(c, 201, "PUT /t/_doc/2", "{'n':2}");
        fault_env *after = fault_env_crash(points.items[i].machine, CRASH_DROP, NULL);
        client_close(c);
        fault_env_free(points.items[i].machine);
        c = lifecycle_open(after);
        client_expect(c, 200, "GET /t/_count?q=n:2", NULL);
        assert_reply(c, "count", "1");
        client_close(c);
        fault_env_free(after);
    }
    free(points.items);
}

/* Likewise an index's manifest, or its choice of generation: recovery must not remove what the older one needs. */
static void recovery_removes_nothing_that_a_power_loss_could_need(void **state)
{
    (void)state;
    enum { TEARS = 6 };
    crash_points points = {.machine = fault_env_create(), .r = rng_start(5), .one_in = 1, .kills_only = true};
    client *c = lifecycle_open(points.machine);
    client_expect(c, 201, "PUT /t/_doc/1", "{'n':1}");
    client_expect(c, 200, "POST /t/_flush", NULL);
    client_expect(c, 201, "PUT /t/_doc/2", "{'n':2}");
    client_expect(c, 200, "POST /t/_flush", NULL);
    fault_env_on_change(points.machine, note_crash_points, &points);
    client_expect(c, 200, "POST /t/_forcemerge", NULL);
    client_expect(c, 200, "POST /t/_reindex?wait_for_completion=true", NULL);
    client_close(c);
    fault_env_free(points.machine);
    for (size_t i = 0; i < points.count; i++) {
        fault_env *killed = points.items[i].machine;
        c = lifecycle_open(killed);
        client_expect(c, 200, "GET /t/_count?q=n:2", NULL);
        client_close(c);
        for (int tear = 0; tear < TEARS; tear++) {
            fault_env *after = fault_env_crash(killed, CRASH_TEAR, &points.r);
            c = lifecycle_open(after);
            client_expect(c, 200, "POST /_check", NULL);
            assert_reply(c, "problems", "[]");
            client_close(c);
            fault_env_free(after);
        }
        fault_env_free(killed);
    }
    free(points.items);
}

/* A step that failed left the rows whole, and works when it is done again: at once, or after a restart. */
static void redo(client *c, fault_env *machine, size_t step, size_t *restarts)
{
    lifecycle_expect_rows(c, step, step + 1);
    if (lifecycle_step(c, machine, step))
        return;
    ++*restarts;
    client_restart(c);
    if (!lifecycle_step(c, machine, step))
        check_fail(__FILE__, __LINE__, "step %zu: %s", step, client_text(c));
}

static void expect_end_state(client *c, fault_env *machine, rng *r)
{
    fault_env *after = fault_env_crash(machine, CRASH_TEAR, r);
    lifecycle_expect_rows(c, LIFECYCLE_STEPS, LIFECYCLE_STEPS);
    lifecycle_expect_sound(c);
    client_close(c);
    fault_env_free(machine);
    recover_from((crash_point){after, LIFECYCLE_STEPS}, r);
}

static void any_call_may_fail(void **state)
{
    (void)state;
    rng r = rng_start(2);
    const size_t stride = test_size("ROWBRIDGE_TEST_STRIDE", 23);
    size_t runs = 0, restarts = 0;
    for (bool failed = true; failed; runs++) {
        fault_env *machine = fault_env_create();
        client *c = lifecycle_open(machine);
        fault_env_fail_calls(machine, runs * stride + rng_below(&r, stride), rng_one_in(&r, 3) ? 6 : 1);
        for (size_t step = 0; step < LIFECYCLE_STEPS; step++) {
            if (lifecycle_step(c, machine, step))
                continue;
            fault_env_fail_calls(machine, 0, 0);
            redo(c, machine, step, &restarts);
        }
        fault_env_fail_calls(machine, 0, 0);
        failed = fault_env_failures(machine) > 0;
        expect_end_state(c, machine, &r);
    }
    print_message("%zu calls failed in turn; %zu needed a restart\n", runs - 1, restarts);
}

static void spoil_disk_at_each_step(void (*spoil)(fault_env *machine, bool spoiled), const char *message)
{
    rng r = rng_start(3);
    size_t refusals = 0, restarts = 0;
    for (size_t spoiled = 0; spoiled < LIFECYCLE_STEPS; spoiled++) {
        fault_env *machine = fault_env_create();
        client *c = lifecycle_open(machine);
        for (size_t step = 0; step < LIFECYCLE_STEPS; step++) {
            spoil(machine, step == spoiled);
            const bool done = lifecycle_step(c, machine, step);
            if (step == spoiled) {
                refusals += !done && strstr(client_text(c), message) != NULL;
                lifecycle_expect_rows(c, step + done, step + 1);
                spoil(machine, false);
            }
            if (!done)
                redo(c, machine, step, &restarts);
        }
        expect_end_state(c, machine, &r);
    }
    print_message("%zu of %zu steps refused; %zu needed a restart\n", refusals, LIFECYCLE_STEPS, restarts);
    assert_true(refusals > LIFECYCLE_STEPS / 2);
}

static void a_full_disk_refuses_changes_while_reads_go_on(void **state)
{
    (void)state;
    spoil_disk_at_each_step(fault_env_fill_disk, "no space left");
}

static void so_does_a_disk_that_will_not_sync(void **state)
{
    (void)state;
    spoil_disk_at_each_step(fault_env_fail_syncs, "syncing");
}

typedef struct flipping {
    fault_env *sound;
    const char *dir;
    buffer rows, searches; /* As they should be. */
    rng r;
    size_t stride, flips, reported;
} flipping;

static void expect_named(const char *message, const char *path)
{
    if (strstr(message, path) == NULL ||
        (strstr(message, "offset") == NULL && strstr(message, "format version") == NULL))
        check_fail(__FILE__, __LINE__, "damage to %s gave: %s", path, message);
}

/* Each answer is right, or is an error that names the file. Returns whether all were right. */
static bool expect_no_wrong_answer(const flipping *f, client *c, const char *path)
{
    buffer got = {0};
    bool all_right = true;
    for (int searching = 0; searching < 2; searching++) {
        const bool answered = searching ? lifecycle_describe_searches(&got, c, "index") : lifecycle_describe(&got, c);
        if (answered)
            assert_slice_equal(buffer_slice(&got), buffer_slice(searching ? &f->searches : &f->rows));
        else
            expect_named(client_text(c), path);
        all_right &= answered;
    }
    buffer_free(&got);
    return all_right;
}

static void try_flip(flipping *f, const char *path, uint64_t offset)
{
    fault_env *machine = fault_env_crash(f->sound, CRASH_KILL, NULL);
    env *e = fault_env_base(machine);
    env_file *file;
    uint8_t byte;
    assert_ok(e->open(e, &file, path, ENV_UPDATE, &err));
    assert_ok(file->read(file, &byte, 1, offset, &err));
    byte ^= (uint8_t)(1U << rng_below(&f->r, 8));
    assert_ok(file->write(file, slice_of(&byte, 1), offset, &err));
    env_file_close(file);

    engine *eng;
    error_info failure;
    bool reported =
        backends_open_engine(&eng, &(backends_options){.env = e, .dir = LIFECYCLE_DIR}, &failure) != STATUS_OK;
    engine_close(eng);
    if (reported) {
        expect_named(failure.message, path);
    } else {
        client *c = lifecycle_open(machine);
        client_expect(c, 200, "POST /_check", NULL);
        reported = client_int(c, "problems.#") > 0;
        if (reported)
            expect_named(client_text(c), path);
        assert_true(expect_no_wrong_answer(f, c, path) || reported);
        client_close(c);
    }
    fault_env_free(machine);
    f->flips++;
    f->reported += reported;
}

static status flip_within(void *context, const char *name, bool is_dir, error_info *failure)
{
    flipping *f = context;
    env *e = fault_env_base(f->sound);
    const char *parent = f->dir;
    file_path path;
    assert_ok(path_join(&path, &err, parent, "%s", name));
    if (is_dir) {
        f->dir = path.text;
        const status rc = e->list(e, path.text, flip_within, f, failure);
        f->dir = parent;
        return rc;
    }
    env_file *file;
    uint64_t size;
    assert_ok(e->open(e, &file, path.text, ENV_READ, &err));
    assert_ok(file->size(file, &size, &err));
    env_file_close(file);
    for (uint64_t offset = rng_below(&f->r, f->stride); offset < size; offset += f->stride)
        try_flip(f, path.text, offset);
    return STATUS_OK;
}

static void any_flipped_byte_is_harmless_or_reported(void **state)
{
    (void)state;
    flipping f = {.sound = fault_env_create(),
                  .dir = LIFECYCLE_DIR,
                  .r = rng_start(4),
                  .stride = test_size("ROWBRIDGE_TEST_STRIDE", 11)};
    client *c = lifecycle_open(f.sound);
    for (size_t step = 0; step < LIFECYCLE_STEPS; step++)
        require(lifecycle_step(c, f.sound, step));
    require(lifecycle_describe(&f.rows, c) && lifecycle_describe_searches(&f.searches, c, "store"));
    client_close(c);
    env *e = fault_env_base(f.sound);
    assert_ok(e->list(e, LIFECYCLE_DIR, flip_within, &f, &err));
    print_message("%zu flips, %zu reported\n", f.flips, f.reported);
    assert_true(f.reported > f.flips / 2);
    buffer_free(&f.rows);
    buffer_free(&f.searches);
    fault_env_free(f.sound);
}

int main(int argc, char **argv)
{
    log_set_level(LOG_OFF);
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_crash_loses_an_acknowledged_change),
        cmocka_unit_test(what_a_killed_process_left_is_synced_before_it_is_built_on),
        cmocka_unit_test(recovery_removes_nothing_that_a_power_loss_could_need),
        cmocka_unit_test(any_call_may_fail),
        cmocka_unit_test(a_full_disk_refuses_changes_while_reads_go_on),
        cmocka_unit_test(so_does_a_disk_that_will_not_sync),
        cmocka_unit_test(any_flipped_byte_is_harmless_or_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
