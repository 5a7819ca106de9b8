/* connectors/monitor/tables.h: the metrics of each table's store and index. It reads no rows. */
#pragma once
#include "query/engine/engine.h"

/* A table that cannot be opened has only rowbridge_table_up, at 0. */
status tables_expose(buffer *out, engine *eng, arena *memory, error_info *err);
