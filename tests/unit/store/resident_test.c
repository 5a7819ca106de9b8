/* The bound on mapped pages. It is the process's, so this is a program of its own. */
#include "store/base/clock.h"
#include "store/base/files.h"
#include "store/base/resident.h"
#include "tests/support/check.h"

enum { PIECE_BYTES = 1024 * 1024, PIECES = 48, FILE_BYTES = PIECES * PIECE_BYTES, PATIENCE_MS = 30000 };

static env_file *write_numbered_pieces(void)
{
    static uint8_t piece[PIECE_BYTES];
    file_path path;
    env_file *file;
    assert_ok(path_join(&path, &err, scratch_dir(), "mapped"));
    assert_ok(env_posix()->open(env_posix(), &file, path.text, ENV_CREATE, &err));
    for (int i = 0; i < PIECES; i++) {
        memset(piece, i, sizeof piece);
        assert_ok(file->write(file, slice_of(piece, sizeof piece), (uint64_t)i * PIECE_BYTES, &err));
    }
    return file;
}

static void read_every_page(slice mapped)
{
    for (size_t at = 0; at < mapped.size; at += 4096)
        assert_int_equal(mapped.data[at], at / PIECE_BYTES);
}

static void pages_past_the_target_are_given_up_and_read_the_same(void **state)
{
    (void)state;
    env_file *file = write_numbered_pieces();
    slice mapped;
    assert_ok(file->map(file, &mapped, &err));
    const uint64_t most_bytes = resident_measure().file_bytes + FILE_BYTES / 2;
    read_every_page(mapped);
    assert_true(resident_measure().file_bytes > most_bytes);

    resident_limit(PIECE_BYTES);
    for (int round = 0; round < 2; round++) {
        resident_expect_reads();
        for (const int64_t until_ms = clock_elapsed_ms() + PATIENCE_MS; resident_measure().file_bytes > most_bytes;) {
            assert_true(clock_elapsed_ms() < until_ms);
            clock_sleep_ms(1);
        }
        read_every_page(mapped);
    }
    file->close(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(pages_past_the_target_are_given_up_and_read_the_same)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
