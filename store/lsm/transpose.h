/* store/lsm/transpose.h: turns a row block into the parts of transpose_format.h. */
#pragma once
#include "store/lsm/sorted_format.h"

/* Kept from one block to the next. Zeroed, it is ready. */
typedef struct transposer {
    buffer noise, body, bulk, values;
} transposer;

/* The parts expire at the next call. */
status transposer_pack(transposer *t, block_parts *out, slice entries, error_info *err);
void transposer_free(transposer *t);
