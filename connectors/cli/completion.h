/* connectors/cli/completion.h: a script with which bash completes commands, flags, files and tables. */
#pragma once
#include "connectors/cli/command.h"

status completion_print(const command *const *commands, error_info *err); /* `commands` ends with NULL. */
