#include "connectors/cli/help.h"

enum { WIDTH_MOST = 110, WIDTH_LEAST = 50, NAME_WIDTH = 14, FLAG_WIDTH = 26 };

/* Adds the words from column `indent` on, after a line's start that is `used` wide, and ends the line. */
static void add_wrapped(buffer *out, size_t used, size_t indent, const char *text)
{
    const size_t terminal = display_width();
    const size_t width = terminal > WIDTH_MOST ? WIDTH_MOST : terminal < WIDTH_LEAST ? WIDTH_LEAST : terminal;
    bool is_first = true;
    for (slice rest = slice_of_string(text), word; rest.size > 0; is_first = false) {
        slice_cut(&word, &rest, ' ');
        if (is_first ? used > 0 && used >= indent : used + 1 + word.size > width) {
            buffer_add_u8(out, '\n');
            used = 0;
        }
        const size_t gap = is_first || used == 0 ? indent - used : 1;
        buffer_printf(out, "%*s%.*s", (int)gap, "", SLICE_ARGS(word));
        used += gap + word.size;
    }
    buffer_add_u8(out, '\n');
}

static void add_entry(buffer *out, const char *dashes, const char *name, const char *value, size_t indent,
                      const char *text)
{
    buffer_add_string(out, "  ");
    buffer_printf(out, "%s%s%s%s", display_style_code(STYLE_HEADING), dashes, name, display_style_code(STYLE_PLAIN));
    if (value != NULL)
        buffer_printf(out, " %s", value);
    add_wrapped(out, 2 + strlen(dashes) + strlen(name) + (value ? 1 + strlen(value) : 0), indent, text);
}

status help_print_overview(const command *const *commands, error_info *err)
{
    buffer out = {0};
    buffer_add_string(&out, "rowbridge: " HELP_TAGLINE "\n\nusage: rowbridge " HELP_SYNOPSIS "\n\n");
    for (; *commands != NULL; commands++)
        add_entry(&out, "", (*commands)->name, NULL, NAME_WIDTH, (*commands)->summary);
    buffer_add_string(&out, "\n`rowbridge COMMAND --help` gives its flags and examples.\n"
                            "Exit status: " HELP_EXIT_STATUS "\n");
    return display_buffer(&out, err);
}

/* These are many, and a folder remembers them, so only `serve` explains them. */
static bool is_for_backend(const flag_spec *spec)
{
    return strncmp(spec->name, "index-", strlen("index-")) == 0 || strncmp(spec->name, "hbase-", strlen("hbase-")) == 0;
}

status help_print_command(const command *c, error_info *err)
{
    buffer out = {0}, brief = {0};
    buffer_printf(&out, "usage: rowbridge %s%s%s\n\n", c->name, c->operands[0] ? " " : "", c->operands);
    add_wrapped(&out, 0, 0, c->summary);
    buffer_add_string(&out, "\nExamples:\n");
    for (slice rest = slice_of_string(c->examples), line; rest.size > 0;) {
        slice_cut(&line, &rest, '\n');
        buffer_printf(&out, "  rowbridge %.*s\n", SLICE_ARGS(line));
    }
    const flag_lists all = command_flags(c);
    for (const flag_spec *const *list = all.lists; *list != NULL; list++) {
        buffer_add_string(&out, list == all.lists ? "\nFlags:\n" : "\n");
        for (const flag_spec *spec = *list; spec->name != NULL; spec++) {
            if (c != &COMMAND_SERVE && *list != c->flags && is_for_backend(spec))
                buffer_printf(&brief, "--%s ", spec->name);
            else
                add_entry(&out, "--", spec->name, spec->value, FLAG_WIDTH, spec->help);
        }
    }
    if (brief.size > 0) {
        buffer_add_string(&out, "\nFor a folder's backends, as `rowbridge serve --help` explains:\n");
        add_wrapped(&out, 0, 2, buffer_string(&brief));
    }
    out.failed |= brief.failed;
    buffer_free(&brief);
    return display_buffer(&out, err);
}
