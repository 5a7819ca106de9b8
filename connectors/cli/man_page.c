#include "connectors/cli/man_page.h"
#include "connectors/cli/folder.h"
#include "connectors/cli/help.h"

static const flag_spec VARIABLES[] = {
    {"ROWBRIDGE_FLAG", NULL,
     "Stands for a flag of serve that takes a value, as ROWBRIDGE_DATA does for --data. The command line overrides "
     "it, and it overrides the file that --config names."},
    {"NO_COLOR", NULL, "If it is set and not empty, a terminal gets no colour."},
    {0},
};

/* So that what is copied from the page is what a shell takes: roff would set quotes and dashes as a printer does. */
static void add_text(buffer *out, slice text)
{
    static const char special[] = "\\-'`\"^~";
    static const char *const escapes[] = {"\\e", "\\-", "\\(aq", "\\(ga", "\\(dq", "\\(ha", "\\(ti"};
    buffer_add_string(out, "\\&"); /* A line that starts with a dot is a request. */
    for (size_t i = 0; i < text.size; i++) {
        const char *found = strchr(special, text.data[i]);
        buffer_add(out, found ? slice_of_string(escapes[found - special]) : slice_of(text.data + i, 1));
    }
}

static void add_line(buffer *out, const char *request, const char *text)
{
    buffer_add_string(out, request);
    add_text(out, slice_of_string(text));
    buffer_add_u8(out, '\n');
}

static void add_entries(buffer *out, const char *dashes, const flag_spec *specs)
{
    for (; specs != NULL && specs->name != NULL; specs++) {
        buffer_printf(out, ".TP\n\\fB%s", dashes);
        add_text(out, slice_of_string(specs->name));
        add_line(out, "\\fR \\fI", specs->value ? specs->value : "");
        add_line(out, "\\fR", specs->help);
    }
}

static void add_command(buffer *out, const command *c)
{
    buffer_printf(out, ".SS %s", c->name);
    add_line(out, " ", c->operands);
    add_line(out, "", c->summary);
    buffer_add_string(out, ".PP\n");
    for (slice rest = slice_of_string(c->examples), line; rest.size > 0;) {
        slice_cut(&line, &rest, '\n');
        buffer_add_string(out, ".RS 2\n$ rowbridge ");
        add_text(out, line);
        buffer_add_string(out, "\n.RE\n");
    }
    add_entries(out, "\\-\\-", c->flags);
}

status man_page_print(const command *const *commands, error_info *err)
{
    buffer out = {0};
    buffer_add_string(&out, ".TH ROWBRIDGE 1 \"\" \"rowbridge " ROWBRIDGE_VERSION "\" \"User Commands\"\n.nh\n.ad l\n"
                            ".SH NAME\nrowbridge \\- " HELP_TAGLINE "\n");
    add_line(&out, ".SH SYNOPSIS\n.B rowbridge\n", HELP_SYNOPSIS);
    add_line(&out, ".SH DESCRIPTION\n",
             "A command works on a data folder, which one process holds at a time, or on the server that holds it. "
             "A FILE or QUERY of - is standard input.");
    buffer_add_string(&out, ".SH COMMANDS\n");
    for (; *commands != NULL; commands++)
        add_command(&out, *commands);
    buffer_add_string(&out, ".SH FLAGS FOR A SERVER\n");
    add_entries(&out, "\\-\\-", CLIENT_FLAGS);
    buffer_add_string(&out, ".SH FLAGS FOR A DATA FOLDER\n");
    add_entries(&out, "\\-\\-", FOLDER_FLAGS);
    buffer_add_string(&out, ".SH ENVIRONMENT\n");
    add_entries(&out, "", VARIABLES);
    add_line(&out, ".SH EXIT STATUS\n", HELP_EXIT_STATUS);
    return display_buffer(&out, err);
}
