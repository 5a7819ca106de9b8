/* connectors/cli/import/design.h: the table that an import goes into: the flags, what is there, and what the files add.
 */
#pragma once
#include "connectors/cli/command.h"
#include "connectors/files/survey.h"

/* Zeroed at first. */
typedef struct table_design {
    bool exists;
    const schema *base; /* The key, the settings and the fields that are settled before the files are read. */
    file_hints hints;
    const schema *result; /* With the files' fields. */
    buffer additions;     /* Those fields, as a mapping; empty if there are none. */
} table_design;

/* `hints` has what the flags say by then. */
status design_start(table_design *design, invocation *call, error_info *err);
status design_finish(table_design *design, invocation *call, const survey *found, error_info *err);

void design_free(table_design *design);
