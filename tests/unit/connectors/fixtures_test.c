/* What each released version stored still opens, whole. tests/fixtures/make says what a fixture holds. */
#include "tests/support/program.h"

#define FIXTURES "'" ROWBRIDGE_SOURCE_DIR "/tests/fixtures'"

/* Runs `commands` in a fresh copy of each fixture. */
#define IN_EACH(commands) \
    "set -e; for fixture in " FIXTURES "/*/; do cp -r \"$fixture\" copy; (cd copy; " commands "); rm -r copy; done"

#define ANSWERS_AGREE(folder) \
    "for table in events wide; do " FIXTURES "/questions $table --data " folder " | diff $table.answers -; " \
    "rowbridge verify $table --data " folder "; done"

static void a_folder_is_undamaged_and_gives_its_answers(void **state)
{
    shell_expect(*state, 0, IN_EACH("rowbridge check --data data; " ANSWERS_AGREE("data")), "no damage", "matches");
}

static void a_folder_keeps_its_keys_and_its_refused_rows(void **state)
{
    shell_expect(*state, 0, IN_EACH("rowbridge keys list --data data; rowbridge status wide --json --data data"),
                 "fixture", "admin", "\"failed_rows\":1");
}

static void a_folder_can_be_rewritten(void **state)
{
    shell_expect(*state, 0,
                 IN_EACH("for table in events wide; do rowbridge compact $table --data data; done; " //
                         ANSWERS_AGREE("data")),
                 "matches");
}

static void a_backup_gives_its_answers(void **state)
{
    shell_expect(*state, 0, IN_EACH("rowbridge restore data.backup --data new; " ANSWERS_AGREE("new")), "matches");
}

/* So a new format, or a new version of one, cannot be released without a fixture. A footer has the version first. */
static void every_format_in_the_source_is_in_a_fixture(void **state)
{
    shell_expect(*state, 0,
                 "cd '" ROWBRIDGE_SOURCE_DIR "'; grep -rhoP 'file_format \\w+ = \\{\"\\K\\w{8}\", \\d+' store indexer "
                 "query connectors | tr -d '\",' | while read -r magic version; do "
                 "number=$(printf '\\\\x%02x\\\\0\\\\0\\\\0' $version); "
                 "LC_ALL=C grep -rqaP \"$magic$number|$number$magic\" " FIXTURES " || "
                 "{ echo \"no fixture has $magic $version\"; exit 1; }; echo $magic; done",
                 "RBSORTED", "RBSEGMNT");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_folder_is_undamaged_and_gives_its_answers, shell_setup, shell_teardown),
        cmocka_unit_test_setup_teardown(a_folder_keeps_its_keys_and_its_refused_rows, shell_setup, shell_teardown),
        cmocka_unit_test_setup_teardown(a_folder_can_be_rewritten, shell_setup, shell_teardown),
        cmocka_unit_test_setup_teardown(a_backup_gives_its_answers, shell_setup, shell_teardown),
        cmocka_unit_test_setup_teardown(every_format_in_the_source_is_in_a_fixture, shell_setup, shell_teardown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
