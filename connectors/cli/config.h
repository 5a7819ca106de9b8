/* connectors/cli/config.h: the flags of `serve` that do not come from the command line.
 *
 *     --log-level info     overrides     ROWBRIDGE_LOG_LEVEL=info     overrides     {"log-level": "info"}
 *
 * The last is in the file that `config` names. It may hold the flags of `serve`, a switch as true or
 * false, so that one file suits all commands; each takes what it knows.
 */
#pragma once
#include "connectors/cli/arguments.h"

/* Adds them to `args`, in `memory`. A command that calls a server gets none, since that has its own. */
status config_apply(arguments *args, bool is_server, arena *memory, error_info *err);
