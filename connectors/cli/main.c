/* The program: picks the command, prints help, and turns the result into an exit status. */
#include "connectors/cli/command.h"
#include "connectors/cli/config.h"
#include "connectors/cli/folder.h"
#include <stdio.h>

enum { EXIT_DONE, EXIT_FAILED, EXIT_USAGE };

static const command *const COMMANDS[] = {
    &COMMAND_SERVE,   &COMMAND_IMPORT, &COMMAND_SEARCH,  &COMMAND_GET,    &COMMAND_PUT,
    &COMMAND_DELETE,  &COMMAND_SCAN,   &COMMAND_EXPORT,  &COMMAND_CREATE, &COMMAND_TABLES,
    &COMMAND_DROP,    &COMMAND_STATUS, &COMMAND_REINDEX, &COMMAND_VERIFY, &COMMAND_FLUSH,
    &COMMAND_COMPACT, &COMMAND_BACKUP, &COMMAND_RESTORE, &COMMAND_CHECK,  &COMMAND_KEYS,
};

static void print_overview(FILE *to)
{
    (void)fputs("rowbridge: a row store and a search index behind one query API\n\n"
                "usage: rowbridge COMMAND ... (--data DIR | --url URL)\n\n",
                to);
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        (void)fprintf(to, "  %-8s %s\n", COMMANDS[i]->name, COMMANDS[i]->summary);
    (void)fputs("\n`rowbridge COMMAND --help` gives its flags and examples.\n"
                "Exit status: 0 done; 1 failed, absent or different; 2 wrong usage.\n",
                to);
}

static void print_help(const command *c, const flag_spec *const *lists)
{
    printf("usage: rowbridge %s%s%s\n\n%s\n\n", c->name, c->operands[0] ? " " : "", c->operands, c->summary);
    for (slice rest = slice_of_string(c->examples), line; rest.size > 0;) {
        slice_cut(&line, &rest, '\n');
        printf("  rowbridge %.*s\n", SLICE_ARGS(line));
    }
    for (; *lists != NULL; lists++) {
        for (const flag_spec *spec = *lists; spec->name != NULL; spec++) {
            const int width =
                printf("%s  --%s %s", spec == *lists ? "\n" : "", spec->name, spec->value ? spec->value : "") -
                (spec == *lists);
            printf("%*s%s\n", width < 27 ? 28 - width : 1, "", spec->help);
        }
    }
}

static bool asks_for_help(char **words, size_t count)
{
    for (size_t i = 0; i < count && strcmp(words[i], "--") != 0; i++)
        if (strcmp(words[i], "--help") == 0 || strcmp(words[i], "-h") == 0)
            return true;
    return false;
}

static status find_command(const command **out, const char *name, error_info *err)
{
    suggestion near = {.typed = name};
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++) {
        if (strcmp(COMMANDS[i]->name, name) == 0) {
            *out = COMMANDS[i];
            return STATUS_OK;
        }
        suggestion_offer(&near, COMMANDS[i]->name);
    }
    return near.best ? error_usage(err, "there is no command %s; did you mean %s?", name, near.best)
                     : error_usage(err, "there is no command %s", name);
}

static status run_command(invocation *call, const command *c, char **words, size_t count, bool help, error_info *err)
{
    static const flag_spec none[] = {{0}};
    const flag_spec *const lists[] = {c->flags ? c->flags : none, c->is_server ? none : CLIENT_FLAGS, FOLDER_FLAGS,
                                      NULL};
    if (help || asks_for_help(words, count)) {
        print_help(c, lists);
        return STATUS_OK;
    }
    status rc = arguments_parse(&call->args, call->memory, words, count, lists, err);
    if (rc == STATUS_OK)
        rc = config_apply(&call->args, c->is_server, call->memory, err);
    if (rc != STATUS_OK)
        return rc;
    const size_t operand_count = call->args.operand_count;
    if (operand_count < c->operands_least || operand_count > c->operands_most)
        return error_usage(err, "%s takes %s", c->name, c->operands[0] ? c->operands : "only flags");
    call->table = operand_count > 0 && !c->starts_with_path ? call->args.operands[0] : NULL;
    /* Routes take lists and wildcards, which `drop` above all must not pass on. */
    if (call->table != NULL && c != &COMMAND_SEARCH &&
        (call->table[0] == 0 || call->table[0] == '_' || strpbrk(call->table, "*,") != NULL))
        return error_usage(err, "[%s] is not the name of one table", call->table);
    call->json = arguments_flag(&call->args, "json") != NULL;
    return c->run(call, err);
}

int main(int argc, char **argv)
{
    const bool help = argc > 1 && (strcmp(argv[1], "help") == 0 || asks_for_help(argv + 1, 1));
    if (argc < 2 + help) {
        print_overview(help ? stdout : stderr);
        return help ? EXIT_DONE : EXIT_USAGE;
    }
    if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "version") == 0)
        return puts("rowbridge " ROWBRIDGE_VERSION) < 0;

    arena memory = {0};
    invocation call = {.memory = &memory};
    const command *c = NULL;
    error_info err = {0};
    status rc = find_command(&c, argv[1 + help], &err);
    if (rc == STATUS_OK)
        rc = run_command(&call, c, argv + 2, (size_t)argc - 2, help, &err);
    if (rc == STATUS_OK)
        rc = display_flush(&err);
    display_end_progress();
    if (rc != STATUS_OK)
        display_note("rowbridge: %s", err.message);
    const bool misused = rc != STATUS_OK && err.type == USAGE_ERROR;
    if (misused)
        display_note("See `rowbridge %s%s--help`.", c ? c->name : "", c ? " " : "");
    session_close(call.session);
    buffer_free(&call.body);
    arena_free(&memory);
    return misused ? EXIT_USAGE : rc != STATUS_OK || call.unmet ? EXIT_FAILED : EXIT_DONE;
}
