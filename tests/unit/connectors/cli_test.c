/* The command line, run as a user runs it. */
#include "tests/support/client.h"
#include "tests/support/program.h"
#include <stdlib.h>

#define EVENTS \
    "device,ts,n,message\n" \
    "a,2024-03-01T10:00:00Z,1,disk full\n" \
    "a,2024-03-02T10:00:00Z,2,all well\n" \
    "b,2024-03-01T10:00:00Z,3,full disk\n"

#define IMPORT_EVENTS "rowbridge import events events.csv --key 'device,ts desc' --salt 4"

static shell *with_events(void **state)
{
    shell *sh = *state;
    shell_file(sh, "events.csv", EVENTS);
    shell_expect(sh, 0, IMPORT_EVENTS, "3 added, 0 changed, 0 unchanged, 0 failed", "device   keyword", "ts       date",
                 "UTC");
    return sh;
}

static void rows_come_by_key_by_range_and_by_text(void **state)
{
    shell *sh = with_events(state);
    shell_expect(sh, 0, "rowbridge get events 'a|1709287200000'", "d:message  disk full");
    shell_expect(sh, 0, "rowbridge get events 'a|1709287200000' d:n --json", "\"cells\":{\"d:n\":1}");
    shell_expect(sh, 1, "rowbridge get events 'a|5'", "has no row [a|5]");
    shell_expect(sh, 0, "rowbridge search events device:a --size 1", "all well", "1 of 2 hits", "Plan: store");
    shell_expect(sh, 0, "rowbridge search events '\"disk full\"'", "1 of 1 hit", "Plan: index");
    shell_expect(sh, 0, "rowbridge search events device:a --explain", "Plan: store (1 key range)", "start");
    shell_expect(sh, 0, "rowbridge search events --sort 'n desc' --size 1 --fields n --json", "\"_source\":{\"n\":3}");
    shell_expect(sh, 0, "rowbridge search events '{\"term\":{\"n\":2}}'", "all well");
    shell_expect(sh, 0, "rowbridge scan events --prefix '[\"a\"]' --reverse --limit 1", "disk full",
                 "1 row; for more, add --cursor");
    shell_expect(sh, 0, "rowbridge tables", "events  3");
    shell_expect(sh, 0, "rowbridge status events", "3 rows", "device,ts desc; 4 buckets on device", "no rows pending");
    shell_expect(sh, 0, "rowbridge reindex events && rowbridge verify events", "Reindexed 3 rows", "matches the store");
    shell_expect(sh, 0,
                 "rowbridge flush events && rowbridge compact events && rowbridge drop events && rowbridge tables",
                 "no tables");
}

static void an_import_never_replaces_a_row_by_accident(void **state)
{
    shell *sh = with_events(state);
    shell_expect(sh, 0, IMPORT_EVENTS, "0 added, 0 changed, 3 unchanged");
    shell_file(sh, "more.csv",
               "Device,TS,n,message\na,2024-03-01T10:00:00Z,9,new\nc,2024-03-01T10:00:00Z,x,bad\nd,2024-03-01T10:00:"
               "00Z,4,ok\n");
    shell_expect(sh, 1, "rowbridge import events more.csv",
                 "more.csv:2: the key [a|1709287200000] belongs to a different row", "more.csv:3:", "[n]",
                 "--overwrite", "1 added, 0 changed, 0 unchanged, 2 failed");
    shell_expect(sh, 1, "rowbridge import events more.csv --overwrite", "0 added, 1 changed, 1 unchanged, 1 failed");

    /* The first of the pair is what the table has, so only its being this import's can stop the second. */
    shell_file(sh, "pair.csv", "device,ts,n,message\nd,2024-03-01T10:00:00Z,4,ok\nd,2024-03-01T10:00:00Z,5,ok\n");
    shell_expect(sh, 1, "rowbridge import events pair.csv --overwrite", "pair.csv:3:", "collides",
                 "--key 'device,ts desc,n' --replace");
    shell_expect(sh, 0, "rowbridge get events 'd|1709287200000' --json", "\"n\":4");
    shell_expect(sh, 1, "rowbridge import events events.csv --key n",
                 "has the key 'device,ts desc' in 4 buckets; --replace");
}

static void replace_is_all_or_nothing_and_a_dry_run_stores_nothing(void **state)
{
    shell *sh = *state;
    shell_file(sh, "events.csv", EVENTS);
    shell_expect(sh, 1, "rowbridge import events events.csv --key device --dry-run",
                 "events.csv:3:", "2 good rows, 1 failed");
    shell_expect(sh, 1, "rowbridge tables", "no rowbridge data");
    with_events(state);
    shell_expect(sh, 1, "rowbridge import events events.csv --key device --replace", "left as it was");
    shell_file(sh, "empty.csv", "");
    shell_expect(sh, 1, "rowbridge import events empty.csv --replace", "no rows");
    shell_expect(sh, 0, "rowbridge search events device:a; ls data/tables | wc -l", "2 of 2 hits", "\n1\n");
    shell_file(sh, "new.csv", "n,message\n7,only\n");
    shell_expect(sh, 0, "rowbridge import events new.csv --key n --replace && rowbridge search events", "1 added",
                 "1 of 1 hit", "only");
}

static void a_dry_run_counts_as_the_import_would(void **state)
{
    shell *sh = with_events(state);
    shell_file(sh, "more.csv",
               "device,ts,n,message,extra\na,2024-03-01T10:00:00Z,9,new,\nb,2024-03-01T10:00:00Z,3,full disk,\n"
               "c,2024-03-01T10:00:00Z,4,ok,x\n");
    shell_expect(sh, 1, "rowbridge import events more.csv --dry-run",
                 "more.csv:2: the key [a|1709287200000] belongs to a different row", "--overwrite",
                 "2 good rows, 1 failed; it would add 1 and change 0");
    shell_expect(sh, 0, "rowbridge import events more.csv --dry-run --overwrite --json",
                 "\"added\":1,\"changed\":1,\"unchanged\":1,\"failed\":0");
    shell_expect(sh, 1, "rowbridge schema events | grep extra", "");
    shell_expect(sh, 0, "rowbridge import events more.csv --overwrite", "1 added, 1 changed, 1 unchanged, 0 failed");
}

static void no_exported_value_stops_an_import(void **state)
{
    shell *sh = *state;
    shell_expect(sh, 0,
                 "rowbridge put t 1 '{\"code\":\"03/04/2024\",\"n\":1}' && rowbridge put t 'a\"b' '{\"n\":2.5}' && "
                 "rowbridge export t >1.jsonl && rowbridge import t 1.jsonl && rowbridge import u 1.jsonl && "
                 "rowbridge export u | cmp - 1.jsonl",
                 "2 unchanged", "2 added");
}

static void rows_with_no_key_are_numbered_by_their_file(void **state)
{
    shell *sh = *state;
    shell_file(sh, "a.jsonl", "{\"v\":1}\n{\"v\":1}\n{\"v\":\n[1]\n{\"_id\":\"mine\",\"v\":2}\n");
    shell_expect(sh, 1, "rowbridge import t a.jsonl", "a.jsonl:3: ", "a.jsonl:4: ", "3 added");
    shell_expect(sh, 1, "gzip -c a.jsonl | rowbridge import t -",
                 "standard input:3: ", "0 added, 0 changed, 3 unchanged");
    shell_expect(sh, 0, "rowbridge get t mine --json", "\"_source\":{\"v\":2}");
}

static void export_then_import_keeps_every_cell(void **state)
{
    shell *sh = *state;
    shell_expect(sh, 0,
                 "rowbridge put t one '{\"n\":9223372036854775807,\"x\":null,\"o\":{\"a\":[1.50]}}' && "
                 "rowbridge put t --stored '\\xFF\\x00' 'cf:raw=\\x01' && rowbridge put t one cf:a b && "
                 "rowbridge export t > 1.jsonl && rowbridge import u 1.jsonl && "
                 "rowbridge scan t --json > t.json && rowbridge scan u --json | cmp - t.json && cat t.json",
                 "2 added", "9223372036854775807", "\"cf:raw\":\"\\\\x01\"", "\"cf:a\":\"b\"");
    shell_expect(sh, 0, "rowbridge delete t one cf && rowbridge export t --query 'n:>0'", "\"x\":null}}\n");
    shell_expect(sh, 1, "rowbridge delete t one && rowbridge delete t one", "deleted one", "has no row");
}

static void csv_export_runs_no_formula(void **state)
{
    shell *sh = *state;
    shell_expect(
        sh, 0,
        "rowbridge put t -1 '{\"=a\":\" =1+1\",\"n\":-5,\"q\":\"x\\\"\\ny\"}' >/dev/null && "
        "rowbridge put t 2 '{\"z\":[1],\"q\":\"@x\",\"n\":null}' >/dev/null && rowbridge export t --format csv",
        "");
    assert_slice_is(buffer_slice(&sh->output), "\"_id\",\"'=a\",\"n\",\"q\",\"z\"\r\n"
                                               "\"'-1\",\"' =1+1\",-5,\"x\"\"\ny\",\r\n"
                                               "\"2\",,,\"'@x\",\"[1]\"\r\n");
}

static void use_shared_data(void)
{
    require(setenv("SHARED", shared_data("").text, true) == 0);
}

static void wikipedia_edits_read_back_and_plan_well(void **state)
{
    shell *sh = *state;
    use_shared_data();
    shell_expect(sh, 0, "rowbridge import edits $SHARED/wikipedia-edits.jsonl.gz --key 'user,time desc' --salt 16",
                 "39,244 added");
    shell_expect(sh, 0,
                 "zcat $SHARED/wikipedia-edits.jsonl.gz | jq -cS . | sort >in; rowbridge export edits | jq -cS "
                 "._source | sort | cmp - in && wc -l <in",
                 "39244");
    shell_expect(sh, 0, "rowbridge search edits 'user:\"ClueBot NG\"' --size 200", "129 of 129 hits",
                 "store (1 key range, 129 rows read)");
    shell_expect(sh, 0, "rowbridge search edits comment:vandalism", "of 119 hits", "Plan: index");
}

static void poems_are_found_by_a_phrase(void **state)
{
    shell *sh = *state;
    use_shared_data();
    shell_expect(sh, 0, "rowbridge import poems $SHARED/tang-poems/*.json", "10,008 added");
    shell_expect(sh, 0,
                 "jq -c '.[] | select(any(.paragraphs[]; test(\"明月\")))' $SHARED/tang-poems/*.json | wc -l >count; "
                 "rowbridge search poems paragraphs:明月 | grep \"of $(cat count) hits\"",
                 "10 of");
}

static void storm_events_import_whole_or_say_why_not(void **state)
{
    shell *sh = *state;
    use_shared_data();
    shell_expect(sh, 1, "rowbridge import storm $SHARED/storm-events.csv.gz --key 'WFO,BEGIN_DATE_TIME desc' --dry-run",
                 "8,063 rows collide", "--key 'WFO,BEGIN_DATE_TIME desc,EVENT_ID'");
    shell_expect(sh, 0, "rowbridge import storm $SHARED/storm-events.csv.gz --key EVENT_ID", "15,447 added",
                 "BEGIN_DATE_TIME     date");
    shell_expect(sh, 0, "rowbridge search storm 'BEGIN_DATE_TIME:[2019-01-01 TO 2019-12-31]' --size 0",
                 "of 15,447 hits");
}

static void text_reaches_the_terminal_as_text(void **state)
{
    shell *sh = *state;
    shell_expect(sh, 0, "rowbridge put t 1 '{\"a\\u001b\":\"\\u001b[2J\\u009b\"}' && rowbridge search t", "a\\x1B",
                 "\\x1B[2J\\xC2\\x9B");
    shell_expect(sh, 0,
                 "rowbridge put t .. '{\"p\":\"床前明月光\"}' && rowbridge put t 3 '{\"p\":\"月明\"}' && rowbridge "
                 "search t 明月",
                 "1 of 1 hit");
}

static void wrong_usage_exits_with_2(void **state)
{
    shell *sh = *state;
    shell_expect(sh, 2, "rowbridge", "usage:");
    shell_expect(sh, 2, "rowbridge serch t", "did you mean search?");
    shell_expect(sh, 2, "rowbridge scan t --limt 3", "did you mean --limit?");
    shell_expect(sh, 2, "rowbridge get t", "TABLE ID");
    shell_expect(sh, 2, "rowbridge drop '*'", "not the name of one table");
    shell_expect(sh, 2, "rowbridge reindex t --mapping m.json --since now", "cannot be combined");
    shell_expect(sh, 2, "unset ROWBRIDGE_DATA; rowbridge tables", "--data DIR");
    shell_expect(sh, 0, "rowbridge import --help", "--dry-run", "rowbridge import notes");
}

static void a_server_serves_the_same_commands(void **state)
{
    shell *sh = *state;
    file_path data;
    assert_ok(path_join(&data, &err, sh->dir, "data"));
    client *server = client_open(&(client_options){.dir = data.text, .serve = true, .index_url = ""});
    require(setenv("SERVER", client_url(server), true) == 0);
    shell_file(sh, "events.csv", EVENTS);
    shell_expect(sh, 1, "rowbridge tables", "reach it with --url", client_url(server));
    shell_expect(sh, 0, IMPORT_EVENTS " --replace --url $SERVER", "3 added");
    shell_expect(sh, 0, "rowbridge search events full --url $SERVER/", "2 of 2 hits");
    shell_expect(sh, 0, "rowbridge export events --url $SERVER | wc -l; rowbridge verify events --url $SERVER", "3\n",
                 "matches");
    shell_expect(sh, 1, "rowbridge export absent --url $SERVER", "there is no table [absent]");
    client_close(server);
    shell_expect(sh, 1, "rowbridge tables --url $SERVER", "calling the server");
}

int main(void)
{
#define IN_NEW_FOLDER(test) cmocka_unit_test_setup_teardown(test, shell_setup, shell_teardown)
    const struct CMUnitTest tests[] = {
        IN_NEW_FOLDER(rows_come_by_key_by_range_and_by_text),
        IN_NEW_FOLDER(an_import_never_replaces_a_row_by_accident),
        IN_NEW_FOLDER(replace_is_all_or_nothing_and_a_dry_run_stores_nothing),
        IN_NEW_FOLDER(a_dry_run_counts_as_the_import_would),
        IN_NEW_FOLDER(no_exported_value_stops_an_import),
        IN_NEW_FOLDER(rows_with_no_key_are_numbered_by_their_file),
        IN_NEW_FOLDER(export_then_import_keeps_every_cell),
        IN_NEW_FOLDER(csv_export_runs_no_formula),
        IN_NEW_FOLDER(wikipedia_edits_read_back_and_plan_well),
        IN_NEW_FOLDER(poems_are_found_by_a_phrase),
        IN_NEW_FOLDER(storm_events_import_whole_or_say_why_not),
        IN_NEW_FOLDER(text_reaches_the_terminal_as_text),
        IN_NEW_FOLDER(wrong_usage_exits_with_2),
        IN_NEW_FOLDER(a_server_serves_the_same_commands),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
