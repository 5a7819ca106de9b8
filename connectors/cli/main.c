/* The program: the table of commands, the two that describe it, and how a result becomes an exit status. */
#include "connectors/cli/completion.h"
#include "connectors/cli/config.h"
#include "connectors/cli/help.h"
#include "connectors/cli/man_page.h"
#include "store/base/log.h"
#include "store/base/names.h"
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum { EXIT_DONE, EXIT_FAILED, EXIT_USAGE };

static status help(invocation *call, error_info *err);
static status complete(invocation *call, error_info *err);

static const command COMMAND_HELP = {
    .name = "help",
    .operands = "[COMMAND]",
    .operands_most = 1,
    .summary = "List the commands, or show one's flags and examples",
    .examples = "help import\nhelp --man | man -l -",
    .flags = (const flag_spec[]){{"man", NULL, "print the man page"}, {0}},
    .run = help,
    .is_about_itself = true,
};

static const command COMMAND_COMPLETION = {
    .name = "completion",
    .operands = "bash",
    .operands_least = 1,
    .operands_most = 1,
    .summary = "Print a script with which bash completes commands, flags and tables",
    .examples = "completion bash > ~/.local/share/bash-completion/completions/rowbridge",
    .run = complete,
    .is_about_itself = true,
};

static const command *const COMMANDS[] = {
    &COMMAND_SERVE,   &COMMAND_IMPORT,  &COMMAND_SEARCH, &COMMAND_GET,    &COMMAND_PUT,        &COMMAND_DELETE,
    &COMMAND_SCAN,    &COMMAND_EXPORT,  &COMMAND_CREATE, &COMMAND_TABLES, &COMMAND_SCHEMA,     &COMMAND_DROP,
    &COMMAND_STATUS,  &COMMAND_REINDEX, &COMMAND_VERIFY, &COMMAND_FLUSH,  &COMMAND_COMPACT,    &COMMAND_BACKUP,
    &COMMAND_RESTORE, &COMMAND_CHECK,   &COMMAND_KEYS,   &COMMAND_HELP,   &COMMAND_COMPLETION, NULL,
};

static status find_command(const command **out, const char *name, error_info *err)
{
    suggestion near = {.typed = name};
    for (size_t i = 0; COMMANDS[i] != NULL; i++) {
        if (strcmp(COMMANDS[i]->name, name) == 0) {
            *out = COMMANDS[i];
            return STATUS_OK;
        }
        suggestion_offer(&near, COMMANDS[i]->name);
    }
    if (name[0] == '-')
        return error_usage(err, "the command comes first, and flags such as %s after it", name);
    return near.best ? error_usage(err, "there is no command %s; did you mean %s?", name, near.best)
                     : error_usage(err, "there is no command %s", name);
}

static status help(invocation *call, error_info *err)
{
    if (arguments_flag(&call->args, "man") != NULL)
        return man_page_print(COMMANDS, err);
    if (call->args.operand_count == 0)
        return help_print_overview(COMMANDS, err);
    const command *c = NULL;
    const status rc = find_command(&c, call->args.operands[0], err);
    return rc == STATUS_OK ? help_print_command(c, err) : rc;
}

static status complete(invocation *call, error_info *err)
{
    return strcmp(call->args.operands[0], "bash") == 0 ? completion_print(COMMANDS, err)
                                                       : error_usage(err, "there is completion only for bash");
}

static bool asks_for_help(char **words, size_t count)
{
    for (size_t i = 0; i < count && strcmp(words[i], "--") != 0; i++)
        if (strcmp(words[i], "--help") == 0 || strcmp(words[i], "-h") == 0)
            return true;
    return false;
}

static status run_command(invocation *call, const command *c, char **words, size_t count, error_info *err)
{
    if (asks_for_help(words, count))
        return help_print_command(c, err);
    const flag_lists flags = command_flags(c);
    status rc = arguments_parse(&call->args, call->memory, words, count, flags.lists, err);
    if (rc == STATUS_OK && !c->is_about_itself)
        rc = config_apply(&call->args, c->is_server, call->memory, err);
    if (rc != STATUS_OK)
        return rc;
    const size_t operand_count = call->args.operand_count;
    if (operand_count < c->operands_least || operand_count > c->operands_most)
        return error_usage(err, "%s takes %s", c->name, c->operands[0] ? c->operands : "only flags");
    call->table = operand_count > 0 && !c->starts_with_path && !c->is_about_itself ? call->args.operands[0] : NULL;
    /* Routes take lists and wildcards, which `drop` above all must not pass on. */
    if (call->table != NULL && c != &COMMAND_SEARCH &&
        (call->table[0] == 0 || call->table[0] == '_' || strpbrk(call->table, "*,") != NULL))
        return error_usage(err, "[%s] is not the name of one table", call->table);
    call->json = arguments_flag(&call->args, "json") != NULL;
    return c->run(call, err);
}

/* Whoever asked for a log in JSON must be able to read why the server did not start, at any level. */
static bool report_as_json(const invocation *call, const command *c, const error_info *failure)
{
    const char *format = c != NULL && c->is_server ? arguments_flag(&call->args, "log-format") : NULL;
    if (format == NULL || strcmp(format, LOG_FORMAT_NAMES[LOG_JSON]) != 0)
        return false;
    log_set_format(LOG_JSON);
    log_set_level(LOG_ERROR);
    log_write(LOG_ERROR, "%s", failure->message);
    return true;
}

static void report(invocation *call, const command *c, const error_info *failure)
{
    json_object *tables = NULL;
    suggestion near = {.typed = call->table};
    const bool lacks_table = failure->type == NO_TABLE_ERROR && call->table != NULL &&
                             session_table_names(&tables, call->session, &(error_info){0}) == STATUS_OK;
    for (size_t i = 0; lacks_table && i < json_list_count(tables); i++)
        suggestion_offer(&near, member_string(json_list_at(tables, i), "index"));
    if (near.best != NULL)
        display_error("rowbridge: %s; did you mean %s?", failure->message, near.best);
    else
        display_error("rowbridge: %s%s", failure->message, lacks_table ? "; `rowbridge tables` lists them" : "");
    if (failure->type == USAGE_ERROR)
        display_note("See `rowbridge %s%s--help`.", c ? c->name : "", c ? " " : "");
}

/* A file of the data folder would take the place of a closed stream, and then be printed into. */
static void fill_closed_streams(void)
{
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0)
            (void)open("/dev/null", O_RDWR);
}

int main(int argc, char **argv)
{
    fill_closed_streams();
    /* An import must reach its end, and any command close its folder, even if its output is cut off. */
    (void)signal(SIGPIPE, SIG_IGN);
    error_info err = {0};
    if (argc < 2) {
        (void)help_print_overview(COMMANDS, &err);
        display_error("rowbridge: give a command");
        return EXIT_USAGE;
    }
    if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "version") == 0)
        return puts("rowbridge " ROWBRIDGE_VERSION) < 0;

    arena memory = {0};
    invocation call = {.memory = &memory};
    const command *c = NULL;
    status rc = find_command(&c, asks_for_help(argv + 1, 1) ? "help" : argv[1], &err);
    if (rc == STATUS_OK)
        rc = run_command(&call, c, argv + 2, (size_t)argc - 2, &err);
    if (rc == STATUS_OK)
        rc = display_flush(&err);
    display_end_progress();
    const bool failed = rc != STATUS_OK && err.type != CLOSED_PIPE_ERROR, misused = failed && err.type == USAGE_ERROR;
    if (failed && !report_as_json(&call, c, &err))
        report(&call, c, &err);
    session_close(call.session);
    buffer_free(&call.body);
    arena_free(&memory);
    return misused ? EXIT_USAGE : failed || call.unmet ? EXIT_FAILED : EXIT_DONE;
}
