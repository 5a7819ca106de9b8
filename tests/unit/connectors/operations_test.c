/* Keys, config files and the environment, from the command line; and readiness. */
#include "connectors/monitor/monitor.h"
#include "tests/support/client.h"
#include "tests/support/program.h"
#include <stdlib.h>

static void keys_are_made_used_and_revoked(void **state)
{
    shell *sh = *state;
    shell_expect(sh, 0, "rowbridge keys list", "has no keys");
    shell_expect(sh, 2, "rowbridge keys create app", "--access read, write or admin");
    shell_expect(sh, 2, "rowbridge keys make app", "create NAME");
    shell_expect(sh, 0, "rowbridge keys create app --access write >app.key", "it is not stored");
    shell_expect(sh, 1, "rowbridge keys create app --access admin", "[app] already");

    file_path data;
    assert_ok(path_join(&data, &err, sh->dir, "data"));
    client *server = client_open(&(client_options){.dir = data.text, .serve = true, .index_url = ""});
    require(setenv("SERVER", client_url(server), true) == 0);
    shell_expect(sh, 1, "rowbridge tables --url $SERVER", "needs an API key");
    shell_expect(sh, 0, "ROWBRIDGE_API_KEY=$(cat app.key) rowbridge put t 1 '{}' --url $SERVER --json", "created");
    shell_file(sh, "a.jsonl", "{\"_id\":\"2\"}\n");
    shell_expect(sh, 0, "rowbridge import t a.jsonl --url $SERVER --api-key $(cat app.key)", "1 added");
    shell_expect(sh, 1, "rowbridge drop t --url $SERVER --api-key $(cat app.key)", "[admin]");
    shell_expect(sh, 0, "rowbridge keys list", "app", "write");
    shell_expect(sh, 1,
                 "rowbridge keys revoke app && sleep 1 && rowbridge get t 1 --url $SERVER --api-key $(cat app.key)",
                 "revoked");
    client_close(server);
    shell_expect(sh, 0, "rowbridge get t 1 --json", "\"_id\":\"1\"");
}

static void a_config_file_gives_flags_that_the_command_line_overrides(void **state)
{
    shell *sh = *state;
    shell_file(sh, "config.json", "{\"data\": \"other\", \"listen\": \"nowhere\", \"memory\": \"512m\"}");
    shell_expect(sh, 0, "ROWBRIDGE_DATA= rowbridge put t 1 '{}' --config config.json", "created");
    shell_expect(sh, 0, "rowbridge get t 1 --data other --json", "\"1\"");
    shell_expect(sh, 1, "rowbridge tables --config config.json --data absent", "no rowbridge data in absent");
    shell_expect(sh, 1, "rowbridge serve --config config.json", "cannot listen on [nowhere]");
    shell_expect(sh, 2, "rowbridge tables --config config.json --memory 1m", "at least 256m");

    shell_file(sh, "typo.json", "{\"lisen\": \"localhost:0\"}");
    shell_expect(sh, 2, "rowbridge tables --config typo.json", "typo.json", "did you mean --listen?");
    shell_file(sh, "list.json", "{\"index-url\": [\"a\"]}");
    shell_expect(sh, 2, "rowbridge tables --config list.json", "[index-url] must be a string");
    shell_file(sh, "replica.json", "{\"read-only\": true}");
    shell_file(sh, "writer.json", "{\"read-only\": false}");
    shell_expect(sh, 0, "rowbridge put t 2 '{}' --config writer.json", "created");
    shell_expect(sh, 1, "rowbridge put t 3 '{}' --config replica.json", "read-only");
    shell_file(sh, "claim.json", "{\"index-claim\": true}");
    shell_expect(sh, 2, "rowbridge tables --config claim.json", "cannot be given in a config file");
    shell_expect(sh, 1, "rowbridge tables --config absent.json", "absent.json");
}

static void the_environment_overrides_the_file_and_flags_override_both(void **state)
{
    shell *sh = *state;
    shell_file(sh, "config.json", "{\"listen\": \"filed\"}");
    shell_expect(sh, 1, "ROWBRIDGE_CONFIG=config.json rowbridge serve", "[filed]");
    shell_expect(sh, 1, "ROWBRIDGE_LISTEN= rowbridge serve --config config.json", "[filed]");
    shell_expect(sh, 1, "ROWBRIDGE_LISTEN=set rowbridge serve --config config.json", "[set]");
    shell_expect(sh, 1, "ROWBRIDGE_LISTEN=set rowbridge serve --config config.json --listen typed", "[typed]");
    shell_expect(sh, 1, "ROWBRIDGE_LISTEN=set ROWBRIDGE_URL=unused rowbridge serve", "[set]");
    shell_expect(sh, 2, "ROWBRIDGE_MEMORY=1m rowbridge tables", "at least 256m");
    shell_expect(sh, 2, "ROWBRIDGE_LOG_LEVEL=loud rowbridge serve", "debug, info, warning, error or off, not [loud]");
    shell_expect(sh, 2, "rowbridge serve --log-format xml", "text or json");
    shell_expect(sh, 2, "rowbridge serve --slow-query 5", "such as 250ms");
}

static void a_server_is_live_before_it_is_ready(void **state)
{
    client *c = *state;
    client_expect(c, 200, "GET /_health/live", NULL);
    client_expect(c, 503, "GET /_health/ready", NULL);
    monitor_set_ready(api_monitor(client_api(c)));
    client_expect(c, 200, "GET /_health/ready", NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(keys_are_made_used_and_revoked, shell_setup, shell_teardown),
        cmocka_unit_test_setup_teardown(a_config_file_gives_flags_that_the_command_line_overrides, shell_setup,
                                        shell_teardown),
        cmocka_unit_test_setup_teardown(the_environment_overrides_the_file_and_flags_override_both, shell_setup,
                                        shell_teardown),
        cmocka_unit_test_setup_teardown(a_server_is_live_before_it_is_ready, client_setup, client_teardown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
