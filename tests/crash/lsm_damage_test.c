/* Files that were cut short, changed or taken away. */
#include "tests/support/lsm_rig.h"

static const char FIRST_LOG[] = "00000001.log";
static lsm_rig rig;
static buffer bytes, names;

static int set_up(void **state)
{
    (void)state;
    rig = rig_start((lsm_options){0}, (rows_settings){0});
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    rig_end(&rig);
    buffer_free(&bytes);
    buffer_free(&names);
    return 0;
}

static size_t offset_of(const char *text)
{
    const uint8_t *found = memmem(bytes.data, bytes.size, text, strlen(text));
    require(found != NULL);
    return (size_t)(found - bytes.data);
}

static void a_log_cut_inside_a_record_takes_new_ones(void **state)
{
    (void)state;
    rows_put(rig.store, "x", "f:v=first");
    rows_put(rig.store, "y", "f:v=second");
    rig_close(&rig);
    rig_read_file(&rig, &bytes, FIRST_LOG);
    const size_t x_end = offset_of("first") + strlen("first"), y_end = offset_of("second") + strlen("second");
    buffer cut = {0};
    for (size_t size = x_end; size < y_end; size++) {
        /* The file ends there, or goes on with the zeros that were laid down ahead. */
        for (size_t zeros = 0; zeros <= 200; zeros += 200) {
            buffer_set(&cut, slice_of(bytes.data, size));
            for (size_t i = 0; i < zeros; i++)
                buffer_add_u8(&cut, 0);
            rig_write_file(&rig, FIRST_LOG, buffer_slice(&cut));
            rig_reopen(&rig);
            rows_put(rig.store, "z", "f:v=3");
            rig_crash(&rig, CRASH_KILL, NULL);
            rig_reopen(&rig);
            assert_string_equal(rows_scan(rig.store, NULL, "", ""), "x{f:v=first} z{f:v=3}");
            rig_close(&rig);
        }
    }
    buffer_free(&cut);
}

static void a_damaged_synced_record_is_reported(void **state)
{
    (void)state;
    const char *const cells[] = {"f:v=one", "f:v=two", "f:v=three", "f:v=four", "f:v=five"};
    for (size_t i = 0; i < COUNT_OF(cells); i++)
        rows_put(rig.store, "k", cells[i]);
    rig_crash(&rig, CRASH_KILL, NULL);
    rig_read_file(&rig, &bytes, FIRST_LOG);
    for (size_t i = 0; i < COUNT_OF(cells); i++) {
        const size_t at = offset_of(cells[i] + strlen("f:v="));
        bytes.data[at] ^= 1;
        rig_write_file(&rig, FIRST_LOG, buffer_slice(&bytes));
        assert_status(STATUS_CORRUPT, rig_open(&rig, &err), "00000001.log: the synced record at offset ");
        rig_read_file(&rig, &names, FIRST_LOG);
        assert_slice_equal(buffer_slice(&names), buffer_slice(&bytes)); /* Left for whoever wants to mend it. */
        bytes.data[at] ^= 1;
    }
}

static void add_row(buffer *out, const row *r)
{
    buffer_add_sized(out, r->key);
    buffer_add_sized(out, r->cells);
    buffer_add_varint(out, r->seq);
}

/* Every row, and every change. */
static status read_everything(buffer *out, error_info *err)
{
    rows_store *store = rig.store;
    rows_cursor *cursor;
    rows_snapshot *snapshot;
    rows_feed *feed = NULL;
    row r;
    assert_ok(store->ops->scan(store, &cursor, &(rows_read){0}, false, &err));
    status rc = cursor->seek(cursor, (key_range){0}, err);
    while (rc == STATUS_OK && (rc = cursor->next(cursor, &r, err)) == STATUS_OK)
        add_row(out, &r);
    cursor->close(cursor);
    if (rc != STATUS_DONE)
        return rc;

    assert_ok(store->ops->snapshot(store, &snapshot, &err));
    rc = store->ops->changes(store, &feed, 0, snapshot, err);
    while (rc == STATUS_OK && (rc = feed->next(feed, &r, err)) == STATUS_OK)
        add_row(out, &r);
    if (feed != NULL)
        feed->close(feed);
    store->ops->release(store, snapshot);
    return rc == STATUS_DONE ? STATUS_OK : rc;
}

static void fill_every_kind_of_file(void)
{
    buffer wide = {0};
    for (int i = 0; i < 60; i++)
        buffer_printf(&wide, "f:c%02d=%0200d ", i, i);
    rows_put(rig.store, "wide", buffer_string(&wide));
    buffer_free(&wide);
    rows_put(rig.store, "a", "f:v=1");
    rows_put(rig.store, "b", "f:v=2");
    rows_flush(rig.store);
    rows_delete(rig.store, "a");
    rows_merge(rig.store, "b", "f:w=3");
    rows_flush(rig.store);
    rows_put(rig.store, "c", "f:v=4");
    rows_put(rig.store, "d", "f:v=5");
}

static void any_flipped_byte_is_harmless_or_reported(void **state)
{
    (void)state;
    fill_every_kind_of_file();
    buffer sound = {0}, got = {0};
    assert_ok(read_everything(&sound, &err));
    rig_close(&rig);
    size_t flips = 0, reports = 0;
    const char *name = rig_list(&rig, &names, "") > 0 ? (const char *)names.data : NULL;
    for (; name != NULL && name < (const char *)names.data + names.size; name += strlen(name) + 1) {
        rig_read_file(&rig, &bytes, name);
        for (size_t at = 0; at < bytes.size; at++, flips++) {
            bytes.data[at] ^= (uint8_t)(1U << at % 8);
            rig_write_file(&rig, name, buffer_slice(&bytes));
            bytes.data[at] ^= (uint8_t)(1U << at % 8);
            error_info failure;
            buffer_clear(&got);
            status rc = rig_open(&rig, &failure);
            if (rc == STATUS_OK)
                rc = read_everything(&got, &failure);
            rig_close(&rig);
            reports += rc != STATUS_OK;
            if (rc == STATUS_OK)
                assert_slice_equal(buffer_slice(&got), buffer_slice(&sound));
            else if (rc != STATUS_CORRUPT || !strstr(failure.message, name) ||
                     (!strstr(failure.message, "offset") && !strstr(failure.message, "format version")))
                check_fail(__FILE__, __LINE__, "byte %zu of %s: %s", at, name, failure.message);
        }
        if (bytes.size > 0)
            rig_write_file(&rig, name, buffer_slice(&bytes));
    }
    print_message("%zu flips, %zu reported\n", flips, reports);
    assert_true(reports > flips * 9 / 10);
    buffer_free(&sound);
    buffer_free(&got);
}

static void a_missing_file_is_reported(void **state)
{
    (void)state;
    fill_every_kind_of_file();
    rig_close(&rig);
    env *e = fault_env_base(rig.machine);
    assert_ok(e->remove(e, RIG_DIR "/00000001.sorted", &err));
    assert_status(STATUS_CORRUPT, rig_open(&rig, &err), "00000001.sorted");
    assert_ok(e->remove(e, RIG_DIR "/MANIFEST", &err));
    assert_status(STATUS_CORRUPT, rig_open(&rig, &err), "MANIFEST is missing");
    assert_int_equal(rig_list(&rig, NULL, ".sorted"), 3);
}

static void a_newer_format_is_refused_by_name(void **state)
{
    (void)state;
    fill_every_kind_of_file();
    rig_close(&rig);
    rig_read_file(&rig, &bytes, "00000001.sorted");
    store_u32le(bytes.data + bytes.size - FILE_MAGIC_BYTES - 4, 200);
    rig_write_file(&rig, "00000001.sorted", buffer_slice(&bytes));
    rig_reopen(&rig);
    assert_status(STATUS_CORRUPT, read_everything(&names, &err), "00000001.sorted has format version 200");
}

#define DAMAGE_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        DAMAGE_TEST(a_log_cut_inside_a_record_takes_new_ones), DAMAGE_TEST(a_damaged_synced_record_is_reported),
        DAMAGE_TEST(any_flipped_byte_is_harmless_or_reported), DAMAGE_TEST(a_missing_file_is_reported),
        DAMAGE_TEST(a_newer_format_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
