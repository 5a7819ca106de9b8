/* connectors/cli/man_page.h: rowbridge(1), from the table of commands. */
#pragma once
#include "connectors/cli/command.h"

status man_page_print(const command *const *commands, error_info *err); /* `commands` ends with NULL. */
