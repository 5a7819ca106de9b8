/* query/engine/write.h: writes to a table, one or many, with their conditions and their dynamic mapping.
 *
 * Order:      writes to one row take effect in the order given. A batch is not atomic.
 * Durability: every write that did not fail is durable, and visible to gets and searches, on return.
 * Threads:    any. Concurrent callers share the store's syncs.
 */
#pragma once
#include "query/engine/row_write.h"
#include "query/engine/table.h"

/* Gives every write its outcome; keys, cells and failures go in `memory`. */
void table_write(table *t, row_write *writes, size_t count, arena *memory);

/* The same for one, with its failure as the status. */
status table_write_one(table *t, row_write *write, arena *memory, error_info *err);

const char *write_outcome_name(write_outcome outcome); /* Elasticsearch's `result`. */
