/* query/engine/check.h: reads a table's files from the disk, to find damage before a request does.
 *
 * Threads: any, while the table is in use.
 */
#pragma once
#include "query/engine/engine.h"

/* Each adds the damaged files to `found`. The rows' files include the schema. */
status engine_check_rows(damage_report *found, engine *eng, const char *name, error_info *err);
/* Call it first, since engine_check_rows opens the table, which starts to rebuild a damaged index. */
status engine_check_index(damage_report *found, engine *eng, const char *name, error_info *err);

/* A sealed file at the top of the data folder. It may be absent. */
status engine_check_file(damage_report *found, engine *eng, const char *name, error_info *err);
