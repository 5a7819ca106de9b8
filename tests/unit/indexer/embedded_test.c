/* What is particular to the embedded index: its files, its merges and its scores. */
#include "store/base/log.h"
#include "tests/support/indexing.h"
#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#define ALL "{'match_all':{}}"
#define STATUS "GET /t/_status"

static glob_t find_files(client *c, const char *pattern)
{
    glob_t found = {0};
    require(glob(table_path(c, pattern).text, 0, NULL, &found) == 0);
    return found;
}

static size_t count_files(client *c, const char *pattern)
{
    glob_t found = find_files(c, pattern);
    const size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static void flip_a_byte(const char *path, rng *r)
{
    env *e = env_posix();
    env_file *file;
    uint64_t size;
    uint8_t byte;
    assert_ok(e->open(e, &file, path, ENV_UPDATE, &err));
    assert_ok(file->size(file, &size, &err));
    const uint64_t at = rng_below(r, size);
    assert_ok(file->read(file, &byte, 1, at, &err));
    byte ^= 0x10;
    assert_ok(file->write(file, slice_of(&byte, 1), at, &err));
    file->close(file);
}

static void damage_to_any_file_is_mended_unasked(void **state)
{
    client *c = *state;
    rng r = rng_start(1);
    const char *patterns[] = {"index/*/*.seg", "index/*/manifest", "index/live", "indexer/state", "index/*/*.seg"};
    load_numbered(c, 0, 300);
    log_set_level(LOG_ERROR);
    for (size_t round = 0; round < 6 * COUNT_OF(patterns); round++) {
        client_stop(c);
        glob_t found = find_files(c, patterns[round % COUNT_OF(patterns)]);
        if (round < COUNT_OF(patterns))
            assert_ok(env_posix()->remove(env_posix(), found.gl_pathv[0], &err));
        else
            flip_a_byte(found.gl_pathv[0], &r);
        globfree(&found);
        client_start(c);
        assert_int_equal(count_found(c, "{'bool':{'must':[{'match':{'text':'w3'}},{'range':{'n':{'lt':100}}}]}}"), 10);
        assert_found(c, "{'match':{'text.keyword':'common w1x'}}", "[]");
        assert_found(c, "{'term':{'n':299}}", "['r00299']");
        assert_verified(c);
    }
    client_stop(c);
    assert_ok(dir_remove(env_posix(), table_path(c, "index").text, &err));
    assert_ok(dir_remove(env_posix(), table_path(c, "indexer").text, &err));
    client_start(c);
    await_at_least(c, STATUS, "index.generation", 1);
    assert_int_equal(count_found(c, ALL), 300);
    log_set_level(LOG_WARN);
}

/* Cutting a mapped file makes its pages as unreadable as a bad sector does. */
static void pages_that_cannot_be_read_are_damage(void **state)
{
    client *c = *state;
    load_numbered(c, 0, 3000);
    client_expect(c, 200, "POST /t/_forcemerge", NULL);
    client_restart(c);
    client_expect(c, 200, "POST /t/_refresh", NULL);
    glob_t found = find_files(c, "index/*/*.seg");
    require(truncate(found.gl_pathv[0], 0) == 0);
    globfree(&found);
    log_set_level(LOG_ERROR);
    assert_found(c, "{'term':{'n':299}}", "['r00299']");
    assert_verified(c);
    log_set_level(LOG_WARN);
}

/* New rows are not looked up, and nor are a batch's keys in a segment that lies apart from them. */
static void no_shortcut_leaves_a_row_two_documents(void **state)
{
    enum { BATCH = 200 };
    client *c = *state;
    load_numbered(c, 1000, BATCH);
    assert_int_equal(count_found(c, ALL), BATCH);
    load_numbered(c, 1001 - BATCH, BATCH);
    assert_int_equal(count_found(c, ALL), 2 * BATCH - 1);
    load_numbered(c, 999 + BATCH, BATCH);
    assert_int_equal(count_found(c, ALL), 3 * BATCH - 2);

    client_expect(c, 200, "DELETE /t/_doc/r01000", NULL);
    client_expect(c, 201, "PUT /t/_doc/r01000", "{'n':1}");
    assert_int_equal(count_found(c, ALL), 3 * BATCH - 2);

    /* Of an overwrite that the index has yet to take, a store that is opened again knows only the log. */
    indexer_pause(test_indexer(c, "t"), true);
    client_expect(c, 200, "PUT /t/_doc/r01000", "{'n':2}");
    client_restart(c);
    client_expect(c, 201, "PUT /t/_doc/new", "{'n':3}");
    assert_int_equal(count_found(c, ALL), 3 * BATCH - 1);
    assert_verified(c);
}

static void merges_keep_segments_and_files_few(void **state)
{
    client *c = *state;
    for (int n = 0; n < 300; n++) {
        load_numbered(c, n % 120 * 3, 3);
        assert_int_equal(count_found(c, ALL), n < 120 ? 3 * (n + 1) : 360);
        if (n % 10 == 0)
            client_expect(c, 200, "POST /t/_flush", NULL);
    }
    client_expect(c, 200, STATUS, NULL);
    assert_in_range(client_int(c, "index.segments"), 1, 8);
    assert_in_range(count_files(c, "index/*/*.seg"), 1, 10);

    client_expect(c, 200, "POST /t/_forcemerge", NULL);
    client_expect(c, 200, STATUS, NULL);
    assert_reply(c, "index.segments", "1");
    assert_reply(c, "index.deleted_documents", "0");
    assert_int_equal(count_files(c, "index/*/*.seg"), 1);
    run_job(c, "_reindex", NULL);
    assert_int_equal(count_files(c, "index/*/manifest"), 1);
}

static void *merge_fully(void *c)
{
    return client_call(c, "POST /t/_forcemerge", NULL) == 200 ? c : NULL;
}

static void deletes_during_a_merge_are_kept(void **state)
{
    client *c = *state;
    enum { BATCH = 3000, BATCHES = 3, ROWS = BATCH * BATCHES };
    for (int batch = 0; batch < BATCHES; batch++) {
        load_numbered(c, batch * BATCH, BATCH);
        client_expect(c, 200, "POST /t/_flush", NULL);
    }
    client *other = client_share(c);
    pthread_t thread;
    void *merged = NULL;
    int deleted = 0;
    require(pthread_create(&thread, NULL, merge_fully, other) == 0);
    while (pthread_tryjoin_np(thread, &merged) != 0) {
        if (deleted < ROWS)
            client_expect(c, 200, client_format(c, "DELETE /t/_doc/r%05d", deleted++ * 7919 % ROWS), NULL);
        assert_int_equal(count_found(c, ALL), ROWS - deleted);
    }
    client_close(other);
    assert_non_null(merged);
    client_restart(c);
    assert_verified(c);
}

static char *scores(client *c)
{
    client_expect(c, 200, "GET /t/_search?q=text:common+text:w3+text:rare&size=20&filter_path=hits.hits", NULL);
    char *text = strdup(client_text(c));
    require(text != NULL);
    return text;
}

static void scores_do_not_depend_on_history(void **state)
{
    client *c = *state;
    load_numbered(c, 0, 1500);
    for (int n = 0; n < 30; n++) {
        client_expect(c, 200, client_format(c, "PUT /t/_doc/r%05d", n * 3), "{'text':'rare but longer, and rare'}");
        client_expect(c, 200, client_format(c, "DELETE /t/_doc/r%05d", 1000 + n * 11), NULL);
        assert_int_equal(count_found(c, ALL), 1499 - n);
    }
    client_expect(c, 200, STATUS, NULL);
    assert_true(client_int(c, "index.deleted_documents") > 0);
    char *scattered = scores(c);
    run_job(c, "_reindex", NULL);
    char *fresh = scores(c);
    assert_string_equal(scattered, fresh);
    free(scattered);
    free(fresh);
}

static void a_closed_table_is_caught_up(void **state)
{
    client *c = *state;
    load_numbered(c, 0, 10);
    client_restart(c);
    client_expect(c, 200, STATUS, NULL);
    assert_reply(c, "index.pending_rows", "0");
    assert_reply(c, "index.documents", "10");
    assert_reply(c, "jobs", "[]");
}

static int setup(void **state)
{
    *state = client_open(&(client_options){.index_url = ""});
    return 0;
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, setup, client_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(damage_to_any_file_is_mended_unasked),   TEST(pages_that_cannot_be_read_are_damage),
        TEST(merges_keep_segments_and_files_few),     TEST(deletes_during_a_merge_are_kept),
        TEST(scores_do_not_depend_on_history),        TEST(a_closed_table_is_caught_up),
        TEST(no_shortcut_leaves_a_row_two_documents),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
