/* The command line at a terminal and in pipes: suggestions, colour, widths, the man page and completion. */
#include "tests/support/program.h"

#define PROGRAM "'" ROWBRIDGE_PROGRAM "'"
#define AT_TERMINAL(variables, words) \
    "script -qec \"stty cols 40; TERM=xterm NO_COLOR= " variables " " PROGRAM " " words "\" /dev/null"

static int with_orders(void **state)
{
    shell_setup(state);
    shell *sh = *state;
    shell_file(sh, "orders.csv",
               "ID,Customer Name,city\n1,Ann,Oslo\n2,Bo,床前明月光疑是地上霜举头望明月低头思故乡\n3,Cy,Rome\n");
    shell_expect(sh, 0, "rowbridge import orders orders.csv --key ID", "3 added");
    return 0;
}

static void expect_only(shell *sh, const char *command, const char *output)
{
    shell_expect(sh, 0, command, "");
    assert_slice_is(buffer_slice(&sh->output), output);
}

static void a_mistyped_name_gets_a_suggestion(void **state)
{
    shell *sh = *state;
    shell_expect(sh, 2, "rowbridge gte orders 1", "did you mean get?");
    shell_expect(sh, 2, "rowbridge --data data tables", "the command comes first");
    shell_expect(sh, 2, "rowbridge search orders --size x", "--size takes a whole number");
    shell_expect(sh, 1, "rowbridge create t orders.csv", "orders.csv: bad JSON");
    shell_expect(sh, 1, "rowbridge search odrers", "there is no table [odrers]; did you mean orders?");
    shell_expect(sh, 1, "rowbridge get Orders 1", "did you mean orders?");
    shell_expect(sh, 1, "rowbridge status zebra", "`rowbridge tables` lists them");
    shell_expect(sh, 0, "rowbridge search orders 'ctiy:Oslo OR _exists_:zebra' --fields citty",
                 "no field [ctiy]; did you mean [city]?", "no field [zebra]; `rowbridge schema`", "no field [citty]");
    shell_expect(sh, 0, "rowbridge export orders --query '{\"match\":{\"City\":\"Oslo\"}}'", "did you mean [city]?");
    shell_expect(sh, 1, "rowbridge search orders --sort IDD", "did you mean [ID]?");
    shell_expect(sh, 1, "rowbridge get orders 1 ctiy", "did you mean the field [city]?");
    shell_expect(sh, 1, "rowbridge import more orders.csv --key cty", "the nearest is [city]");
    expect_only(
        sh, "rowbridge search orders 'city:\"a:b\" OR c\\*:x OR _id:1 OR city.keyword:[a:b TO c]' 2>&1 >/dev/null", "");
}

static void a_field_answers_to_any_case_and_spacing(void **state)
{
    shell *sh = *state;
    shell_expect(sh, 0, "rowbridge search orders 'customer_name:(ann OR bo) AND id:>0' --sort 'id desc' --fields CITY",
                 "2 of 2 hits", "city\n2");
    shell_expect(sh, 0, "rowbridge get orders 1 customer_name", "d:Customer Name  Ann");
    shell_expect(sh, 0, "rowbridge search orders --sort 'customer_name desc' --size 1", "Rome", "--from show others");
    shell_expect(sh, 0, "rowbridge put notes 1 '{\"Text\":\"a\"}' && rowbridge put notes 1 text=b", "updated 1");
    shell_expect(sh, 0, "rowbridge delete notes 1 Text && rowbridge get notes 1 --json", "name its column, d:Text",
                 "{\"Text\":\"b\"}");
    shell_expect(sh, 0, "rowbridge schema orders", "Customer Name  text, .keyword  d:Customer Name", "Key: ID");
}

static void a_terminal_gets_colour_and_tables_that_fit(void **state)
{
    shell *sh = *state;
    shell_expect(sh, 0, AT_TERMINAL("", "search orders"), "\x1B[1m_id\x1B[0m", "\x1B[36m1\x1B[0m");
    shell_expect(sh, 1, AT_TERMINAL("", "get orders 9"), "\x1B[31mrowbridge: ");
    shell_expect(sh, 0, AT_TERMINAL("NO_COLOR=1", "search orders --fields city"),
                 "\n2    床前明月光疑是地上霜举头望明月低头…\r\n");
    assert_null(strchr(buffer_string(&sh->output), '\x1B'));
    shell_expect(sh, 0, AT_TERMINAL("TERM=dumb", "import orders orders.csv"), "3 unchanged");
    assert_null(strchr(buffer_string(&sh->output), '\x1B'));
    shell_expect(sh, 0, "rowbridge search orders", "故乡");
    assert_null(strchr(buffer_string(&sh->output), '\x1B'));
}

static void a_dash_is_standard_input(void **state)
{
    shell *sh = *state;
    shell_expect(sh, 0, "rowbridge schema orders --json | rowbridge create copy -", "Created");
    shell_expect(sh, 0, "rowbridge export orders | rowbridge import copy -", "3 added");
    shell_expect(sh, 0, "echo '{\"ID\":4,\"city\":\"Rome\"}' | rowbridge put copy -", "created 4");
    shell_expect(sh, 0, "echo city:rome | rowbridge search copy -", "2 of 2 hits");
    shell_expect(sh, 0, "echo ID:4 | rowbridge export copy --query - --format csv", "\"4\",4,\"Rome\"");
    shell_expect(sh, 0,
                 "echo '{\"properties\":{\"city\":{\"type\":\"keyword\"}}}' | rowbridge reindex copy --mapping -",
                 "Reindexed 4 rows");
}

static void output_that_nobody_reads_ends_quietly_and_loses_nothing(void **state)
{
    shell *sh = *state;
    shell_expect(
        sh, 0,
        "(echo n,text; seq 3000 | sed 's/$/,long enough for the rows to fill more than a pipe holds/') >n.csv; "
        "(rowbridge import n n.csv; echo $? >status) | true; cat status; rowbridge tables",
        "0\n", "3,000");
    expect_only(sh,
                "for words in 'export n' 'export n --format csv' 'scan n' 'scan n --json' 'search n --size 3000'; do "
                "(rowbridge $words; echo $? >&2) | true; done",
                "0\n0\n0\n0\n0\n");
    shell_expect(sh, 1, "rowbridge export n >/dev/full", "writing the output: No space left");
    shell_expect(sh, 0, "rowbridge import n n.csv >&- 2>&-; rowbridge check", "no damage");
}

static void every_command_has_help_and_a_place_in_the_man_page(void **state)
{
    shell *sh = *state;
    expect_only(sh, "rowbridge help --man >rowbridge.1 && MANWIDTH=80 man --warnings=w -l rowbridge.1 >page", "");
    expect_only(sh,
                "for name in $(rowbridge help | sed -n 's/^  \\([a-z]\\+\\)  .*/\\1/p'); do "
                "rowbridge $name --help >help && grep -q \"^  rowbridge $name\" help && grep -q \"^   $name\" page || "
                "echo $name; for flag in $(grep -o '^  --[a-z-]*' help); do grep -qe $flag page || echo $flag; done; "
                "done",
                "");
    shell_expect(sh, 0, "cat page", "--key 'user,time desc'", "\\xNN", "NO_COLOR");
}

static void bash_completes_commands_flags_files_and_tables(void **state)
{
    static const char *const cases[][2] = {
        {"rowbridge se", "serve search"},
        {"rowbridge import orders --dr", "--dry-run"},
        {"rowbridge import --dry-run --key ID t orders.c", "orders.csv"},
        {"rowbridge search --data data or", "orders"},
        {"rowbridge search --data absent or", ""},
        {"rowbridge search orders --plan ", "store index"},
        {"rowbridge search orders --size ", ""},
        {"rowbridge tables --data da", "data"},
        {"rowbridge keys ", "create revoke list"},
        {"rowbridge help imp", "import"},
    };
    shell *sh = *state;
    expect_only(sh, "rowbridge completion bash >completion && shellcheck completion", "");
    shell_file(sh, "tab",
               "source completion; COMP_LINE=$2 COMP_POINT=${#2}; read -ra COMP_WORDS <<<\"$2\"; COMP_WORDS[0]=$1\n"
               "[[ $2 == *' ' ]] && COMP_WORDS+=(''); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))\n"
               "_rowbridge \"$1\" \"${COMP_WORDS[-1]}\"; printf %s \"${COMPREPLY[*]}\"\n");
    buffer command = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        buffer_clear(&command);
        buffer_printf(&command, "bash tab " PROGRAM " '%s'", cases[i][0]);
        expect_only(sh, buffer_string(&command), cases[i][1]);
    }
    buffer_free(&command);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mistyped_name_gets_a_suggestion),
        cmocka_unit_test(a_field_answers_to_any_case_and_spacing),
        cmocka_unit_test(a_terminal_gets_colour_and_tables_that_fit),
        cmocka_unit_test(a_dash_is_standard_input),
        cmocka_unit_test(output_that_nobody_reads_ends_quietly_and_loses_nothing),
        cmocka_unit_test(every_command_has_help_and_a_place_in_the_man_page),
        cmocka_unit_test(bash_completes_commands_flags_files_and_tables),
    };
    return cmocka_run_group_tests(tests, with_orders, shell_teardown);
}
