/* connectors/cli/help.h: --help, from the table of commands, wrapped to the terminal.
 *
 * Each prints to standard output, and `commands` ends with NULL.
 */
#pragma once
#include "connectors/cli/command.h"

#define HELP_TAGLINE "a row store and a search index behind one query API"
#define HELP_SYNOPSIS "COMMAND ... (--data DIR | --url URL)"
#define HELP_EXIT_STATUS "0 done; 1 failed, absent or different; 2 wrong usage."

status help_print_overview(const command *const *commands, error_info *err);
status help_print_command(const command *c, error_info *err);
