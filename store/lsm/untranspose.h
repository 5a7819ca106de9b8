/* store/lsm/untranspose.h: makes a row block again from the parts of transpose_format.h.
 *
 * It takes two steps, since only the body says whether the bulk is needed.
 * Ownership: borrows the parts, each of which is followed by BLOCK_SLACK_BYTES that may be read.
 */
#pragma once
#include "store/lsm/transpose_format.h"

typedef struct untransposer {
    bool needs_bulk;

    /* Private. */
    bool is_plain;
    slice body; /* What follows the heads. */
    size_t row_count, column_count;
    uint64_t wanted; /* A bit for each column. */
    column_head heads[TRANSPOSE_COLUMNS_MAX];
} untransposer;

/* False if the body is malformed. The columns of `unneeded`, which may be NULL, may be left out of the block. */
bool untranspose_begin(untransposer *u, slice body, uint32_t entry_count, const column_set *unneeded);

bool untranspose_is_partial(const untransposer *u); /* Whether any would be. */

/* Has none left out after all. Only for a block that needs its bulk, or is not partial. */
void untranspose_want_all(untransposer *u);

/* The caller indexes and releases *out. STATUS_CORRUPT or STATUS_NO_MEMORY, with no message. */
status untranspose_finish(const untransposer *u, block **out, slice noise, slice bulk);
