#include "tests/fuzz/targets.h"
#include "store/base/text.h"
#include "tests/support/schemas.h"

const fuzz_target fuzz_targets[] = {
    {"json", fuzz_json, false},         {"dates", fuzz_dates, false},
    {"keys", fuzz_keys, false},         {"schema", fuzz_schema, true},
    {"analysis", fuzz_analysis, false}, {"import", fuzz_import, false},
    {"search", fuzz_search, true},      {"query_string", fuzz_query_string, false},
    {"filter", fuzz_filter, false},     {"routes", fuzz_routes, false},
    {"log", fuzz_log, false},           {"sorted", fuzz_sorted, false},
    {"segment", fuzz_segment, false},   {"restore", fuzz_restore, false},
    {"hbase", fuzz_hbase, false},       {NULL, NULL, false},
};

arena fuzz_memory;
error_info fuzz_error;

void fuzz_each_seed(const fuzz_target *target, fuzz_function *visit)
{
    file_path path;
    env_file *file;
    slice rest;
    assert_ok(path_join(&path, &err, ROWBRIDGE_SOURCE_DIR, "tests/fuzz/seeds/%s.txt", target->name));
    assert_ok(env_posix()->open(env_posix(), &file, path.text, ENV_READ, &err));
    assert_ok(file->map(file, &rest, &err));
    buffer seed = {0};
    for (slice line; slice_cut(&line, &rest, '\n');) {
        buffer_clear(&seed);
        assert_ok(text_unescape(&seed, line, &err));
        visit(buffer_slice(&seed));
    }
    buffer_free(&seed);
    env_file_close(file);
}

void fuzz_run(const fuzz_target *target, slice input)
{
    target->run(input);
    arena_free(&fuzz_memory);
}

static void release_buffer(void *b)
{
    buffer_free(b);
}

buffer *fuzz_buffer(void)
{
    buffer *b = arena_new(&fuzz_memory, buffer);
    require(b != NULL && arena_own(&fuzz_memory, b, release_buffer));
    return b;
}

json_object *fuzz_sound_json(slice text)
{
    json_object *json;
    error_info err;
    if (json_read_in(&json, &fuzz_memory, text, &err) != STATUS_OK)
        check_fail(__FILE__, __LINE__, "%s, in %.*s", err.message, (int)text.size, (const char *)text.data);
    return json;
}

bool fuzz_accepted(status outcome, const error_info *err)
{
    if (outcome != STATUS_OK && outcome != STATUS_INVALID && outcome != STATUS_TOO_LARGE)
        check_fail(__FILE__, __LINE__, "status %d: %s", outcome, err->message);
    return outcome == STATUS_OK;
}

int fuzz_teardown(void **state)
{
    fuzz_requests_teardown();
    return schemas_teardown(state);
}
