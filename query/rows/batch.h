/* query/rows/batch.h: rows on their way to the executor, as throwaway segments; private to this folder.
 *
 * Ownership: a batch borrows its spec, and its executor lives in the arena.
 */
#pragma once
#include "indexer/segment/builder.h"
#include "query/executor/executor.h"

typedef struct row_batch {
    segment_builder *builder;
    executor *executor;
    uint32_t capacity; /* Doubles with each segment, so that a search that ends early reads little. */
} row_batch;

/* The columns that a batch for `spec` does not read, for rows_read. NULL if they are not worth listing. */
const column_set *row_batch_unneeded(arena *memory, const search_spec *spec);

/* The first segment takes about `first_rows`. Close the batch after a failure too. */
status row_batch_open(row_batch *batch, arena *memory, const search_spec *spec, uint64_t first_rows, error_info *err);

/* Sets *searched if the row filled a segment, so that the executor has now seen every row added. */
status row_batch_add(row_batch *batch, const row *r, bool *searched, error_info *err);

/* Searches the rows that still wait. The result lives in the arena. */
status row_batch_finish(row_batch *batch, search_result *out, error_info *err);

void row_batch_close(row_batch *batch);
