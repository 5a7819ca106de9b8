/* connectors/cli/import/flags.h: what the flags of `import` say about its files. */
#pragma once
#include "connectors/cli/command.h"
#include "connectors/files/hints.h"

/* Checks them too, so call it before anything is opened. The hints live in call->memory. */
status flags_read_hints(file_hints *out, invocation *call, error_info *err);

status flags_add_hint(file_hints *hints, arena *memory, slice name, field_type type, error_info *err);
