#include "tests/support/client.h"
#include "tests/support/fault_env.h"
#include "tests/support/program.h"
#include <stdlib.h>

#define FILL \
    "rowbridge put t one '{\"msg\":\"red fox\",\"n\":9007199254740993}' && rowbridge flush t && " \
    "rowbridge put t one cf:raw='\\x00\\xFF' && rowbridge put t '\\xFE' cf:a=1 && rowbridge put u x '{}'"

static void a_restored_folder_has_the_same_rows_and_its_own_index(void **state)
{
    shell *sh = *state;
    shell_expect(sh, 0, FILL " && rowbridge backup _my,copy", "Backed up t: 2 rows", "Backed up u: 1 row");
    shell_expect(sh, 0, "rowbridge restore _my,copy --data new", "Restored t: 2 rows", "Restored u: 1 row");
    shell_expect(sh, 0, "rowbridge export t > a && rowbridge export t --data new | diff a - && cat a",
                 "9007199254740993", "cf:raw");
    shell_expect(sh, 0,
                 "rowbridge search t fox --data new && rowbridge verify t --data new && rowbridge check --data new",
                 "1 of 1 hit", "matches", "Checked 2 tables: no damage");
    shell_expect(sh, 0, "stat -c %a _my,copy; ls | grep -c tmp; true", "600\n0\n");
}

static void nothing_is_replaced_unasked(void **state)
{
    shell *sh = *state;
    shell_expect(sh, 0, FILL " && rowbridge backup copy && rowbridge put t one '{\"msg\":\"blue\"}'", "");
    shell_expect(sh, 1, "rowbridge backup copy", "--overwrite");
    shell_expect(sh, 1, "rowbridge backup copy absent --overwrite", "there is no table [absent]");
    shell_expect(sh, 1, "rowbridge restore copy", "--replace", "table [t] exists");
    shell_expect(sh, 1, "rowbridge restore copy t absent --replace", "has no table [absent]");
    shell_expect(sh, 1, "head -c -1 copy > short && rowbridge restore short --replace", "short", "offset");
    shell_expect(sh, 1, "rowbridge restore - --replace < short", "the backup that was sent", "offset");
    shell_expect(sh, 0, "rowbridge search t blue", "1 of 1 hit");

    /* The restored store goes back in its sequence, which must not make the index miss what is written next. */
    shell_expect(sh, 0, "rowbridge restore copy t --replace --json", "{\"tables\":{\"t\":{\"rows\":2}}}");
    shell_expect(sh, 0,
                 "rowbridge search t fox && rowbridge put t one '{\"msg\":\"green\"}' && rowbridge search t 'green OR "
                 "blue OR fox'",
                 "red fox", "green");
}

static void check_names_the_damaged_file(void **state)
{
    shell *sh = *state;
#define SPOIL(files) "for f in " files "; do printf X | dd of=$f bs=1 seek=20 conv=notrunc status=none; done; "
    shell_expect(sh, 1, FILL " && " SPOIL("data/tables/1/index/*/*.seg") "rowbridge check", ".seg", "offset",
                 "rowbridge reindex");
    shell_expect(sh, 0, "rowbridge reindex t && rowbridge check t", "no damage");
    shell_expect(sh, 1, SPOIL("data/tables/1/rows/*.sorted") "rowbridge check", ".sorted: the block at offset 0",
                 "rowbridge restore");
    shell_expect(sh, 1, "rowbridge backup copy", ".sorted");
    shell_expect(sh, 0, "test ! -e copy && rowbridge backup copy u && rowbridge check u --json", "\"clean\":true");
}

/* The second round spoils the files' ends, so that neither the table nor its index will open. */
static void check_names_every_damaged_file(void **state)
{
    shell *sh = *state;
    shell_expect(sh, 0, FILL " && rowbridge flush t && rowbridge keys create k --access read", "");
#define ALL_FILES "data/keys data/tables/1/rows/*.sorted data/tables/1/index/*/*.seg"
#define EACH_IS_NAMED \
    "cp -a data copy; ls " ALL_FILES " | sed s/^data/copy/ > files; rowbridge check --data copy > report 2> log; " \
    "test $(wc -l < files) -ge 4 && for f in $(cat files); do grep -c $f report; done | sort -u && rm -r copy"
    assert_int_equal(shell_run(sh, SPOIL(ALL_FILES) EACH_IS_NAMED), 0);
    assert_string_equal(buffer_string(&sh->output), "1\n");
    assert_int_equal(shell_run(sh, "truncate -s -1 " ALL_FILES "; " EACH_IS_NAMED), 0);
    assert_string_equal(buffer_string(&sh->output), "1\n");
}

static void root_leaves_no_files_in_another_users_folder(void **state)
{
    shell *sh = *state;
    if (shell_run(sh, "mkdir -m 750 data && chown 4321 data") != 0) {
        print_message("Only root can give a folder away.\n");
        skip();
    }
    shell_expect(sh, 1, "rowbridge keys create k --access read", "another user", "sudo -u '#4321'");
    shell_expect(sh, 1, "rowbridge put t one '{}'", "another user");
    shell_expect(sh, 0, "rmdir data && mkdir -m 755 data && chown 4321 data && rowbridge put t one '{}'", "created");
    shell_expect(sh, 1, "chown -R 4321 data && rowbridge get t one", "another user");
}

typedef struct pair_writer {
    client *client;
    atomic_bool stop;
    _Atomic int rounds;
} pair_writer;

/* Gives `a` and then `b` each next number, so at any one moment a is b, or one more. */
static void *write_pairs(void *argument)
{
    pair_writer *w = argument;
    for (; !w->stop; w->rounds++) {
        client_call(w->client, "PUT /t/_doc/a", client_format(w->client, "{'n':%d}", w->rounds));
        client_call(w->client, "PUT /t/_doc/z", client_format(w->client, "{'n':%d}", w->rounds));
    }
    return NULL;
}

static void a_backup_of_a_busy_server_is_of_one_moment(void **state)
{
    shell *sh = *state;
    client *server = client_open(&(client_options){.serve = true});
    require(setenv("SERVER", client_url(server), true) == 0);
    shell_expect(sh, 0,
                 "seq 20000 | sed 's/.*/{\"_id\":\"m&\",\"_source\":{\"text\":\"row & of many\"}}/' > rows.jsonl && "
                 "rowbridge import t rows.jsonl --url $SERVER",
                 "20,000 added");
    pair_writer w = {.client = client_share(server)};
    pthread_t thread;
    require(pthread_create(&thread, NULL, write_pairs, &w) == 0);
    while (w.rounds == 0)
        clock_sleep_ms(1);
    const int backed_up = shell_run(sh, "rowbridge backup copy --url $SERVER && rowbridge check --url $SERVER");
    w.stop = true;
    pthread_join(thread, NULL);
    client_close(w.client);
    client_close(server);
    assert_int_equal(backed_up, 0);

    shell_expect(sh, 0, "rowbridge restore copy && ls data", "20,002 rows");
    assert_null(strstr(buffer_string(&sh->output), "backends"));
    file_path data;
    assert_ok(path_join(&data, &err, sh->dir, "data"));
    client *c = client_open(&(client_options){.dir = data.text, .index_url = ""});
    client_expect(c, 200, "POST /t/_mget", "{'ids':['a','z']}");
    assert_in_range(client_int(c, "docs.0._source.n") - client_int(c, "docs.1._source.n"), 0, 1);
    client_close(c);
}

/* The rows do not compress, so the file is sent in pieces. */
static void a_server_takes_a_restore_while_it_serves(void **state)
{
    shell *sh = *state;
    client *server = client_open(&(client_options){.serve = true});
    require(setenv("SERVER", client_url(server), true) == 0);
    client_expect(server, 201, "PUT /t/_doc/one", "{'msg':'blue'}");
    shell_expect(
        sh, 0,
        FILL
        " && echo '{\"mappings\":{\"dynamic\":false}}' | rowbridge create big - && "
        "head -c 9000000 /dev/urandom | base64 -w 100000 | sed 's/.*/{\"_id\":\"x\",\"_source\":{\"s\":\"&\"}}/' | "
        "awk '{sub(/x/, NR)} 1' | rowbridge import big - && rowbridge backup copy && "
        "test $(stat -c %s copy) -gt 8388608",
        "Backed up big: 120 rows");
    shell_expect(sh, 1, "rowbridge restore copy --url $SERVER", "--replace", "table [t] exists");
    client_expect(server, 404, "HEAD /big", NULL);
    shell_expect(sh, 0, "rowbridge backup - | rowbridge restore - big t --replace --url $SERVER", "big: 120 rows");
    shell_expect(sh, 0, "rowbridge export big > a && rowbridge export big --url $SERVER | cmp a -", "");
    client_expect(server, 200, "GET /t/_search?q=fox", NULL);
    assert_reply(server, "hits.hits.*._id", "['one']");
    client_expect(server, 404, "HEAD /u", NULL);

    client_expect(server, 200, "POST /_restore?more", "RBBA");
    const char *displaced = client_format(server, "POST /_restore?upload=%s", client_string(server, "upload"));
    client_expect(server, 200, "POST /_restore?more", "RBBA");
    client_expect(server, 404, displaced, "CKUP");
    client_close(server);
}

static int restore(client *c, slice archive)
{
    return client_send(c, "POST", SLICE_LITERAL("/_restore?replace"), archive);
}

static void rows_keep_their_age_and_damage_changes_nothing(void **state)
{
    (void)state;
    fault_env *machine = fault_env_create();
    env *e = fault_env_base(machine);
    const int64_t start_ms = e->now_ms(e);
    client *c = client_open(&(client_options){.env = e, .dir = "/data"});
    client_expect(c, 200, "PUT /t", "{'settings':{'ttl':'10s'}}");
    client_expect(c, 201, "PUT /t/_doc/old", "{'n':1}");
    fault_env_set_clock(machine, start_ms + 5000);
    client_expect(c, 201, "PUT /t/_doc/young", "{'n':2}");
    const int64_t seq = client_int(c, "_seq_no");
    api_reply copy = {0};
    assert_ok(
        api_handle(client_api(c), &copy, &(api_request){.method = "GET", .target = SLICE_LITERAL("/_backup")}, &err));
    client_expect(c, 201, "PUT /t/_doc/later", "{'n':3}");

    for (size_t at = 0; at < copy.body.size; at += 1 + at / 64) {
        assert_int_equal(restore(c, slice_of(copy.body.data, at)), 400);
        copy.body.data[at] ^= 1;
        assert_int_equal(restore(c, buffer_slice(&copy.body)), 400);
        copy.body.data[at] ^= 1;
    }
    client_expect(c, 200, "GET /t/_doc/later", NULL);

    assert_int_equal(restore(c, buffer_slice(&copy.body)), 200);
    client_expect(c, 200, "GET /t/_search?q=n:*&plan=index", NULL);
    assert_reply(c, "hits.hits.*._id", "['old','young']");
    fault_env_set_clock(machine, start_ms + 10000);
    client_expect(c, 200, "GET /t/_search?q=n:*&plan=index&seq_no_primary_term", NULL);
    assert_reply(c, "hits.hits.*._id", "['young']");
    assert_int_equal(client_int(c, "hits.hits.0._seq_no"), seq);
    buffer_free(&copy.body);
    client_close(c);
    fault_env_free(machine);
}

int main(void)
{
#define IN_NEW_FOLDER(test) cmocka_unit_test_setup_teardown(test, shell_setup, shell_teardown)
    const struct CMUnitTest tests[] = {
        IN_NEW_FOLDER(a_restored_folder_has_the_same_rows_and_its_own_index),
        IN_NEW_FOLDER(nothing_is_replaced_unasked),
        IN_NEW_FOLDER(check_names_the_damaged_file),
        IN_NEW_FOLDER(check_names_every_damaged_file),
        IN_NEW_FOLDER(root_leaves_no_files_in_another_users_folder),
        IN_NEW_FOLDER(a_backup_of_a_busy_server_is_of_one_moment),
        IN_NEW_FOLDER(a_server_takes_a_restore_while_it_serves),
        cmocka_unit_test(rows_keep_their_age_and_damage_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
