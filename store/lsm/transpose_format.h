/* store/lsm/transpose_format.h: a row block as it is stored, column by column, in three parts.
 *
 * In a small block zstd pays two or three bytes to repeat each column's name in each row, so a column is named
 * once, with its values side by side. They go to the part that suits them:
 *
 *     noise  integers that zstd could not shrink, and that would spoil its codes for the rest; not compressed
 *     bulk   long values; compressed apart, so that a scan that does not need them does not decompress them
 *     body   all else
 *
 *     body:  column count plus 1 (u8)
 *            | for each column: size (varint) | column | type (u8) | coding (u8) | [a bit for each row]
 *            | coding of seq (u8) | coding of written_ms (u8) | each row's flags, as in block.h
 *            | the values that are in no other part
 *            | for each row: bytes shared with the stem before (varint) | size (varint) | rest of the stem
 *
 * In each part, values come in this order: each column's, each row's seq, each timed row's written_ms. An integer is
 * its own varint. Any other value is 0 if it equals the one before, or else its size plus 1 (varint) and its bytes.
 *
 * A key is its stem, and then the columns that have a place in it, as in ordered.h: a key is usually made of
 * fields, and would otherwise store them twice.
 *
 * A block that all this does not suit has only a body: a 0, and then the block as it is.
 */
#pragma once
#include "store/lsm/block.h"

enum {
    TRANSPOSE_COLUMNS_MAX = 64,
    TRANSPOSE_CELLS_MAX = 1024,
    TRANSPOSE_KEY_PLACES_MAX = 7,
    TRANSPOSE_PLAIN_BYTES_MAX = 1 << 20,
};

/* The bits of a coding. */
enum {
    CODING_PARTIAL = 1,    /* Some row lacks the column, and the bits are there. */
    CODING_STEPS = 2,      /* Each integer after the first is the zigzag step from the one before. */
    CODING_APART = 4,      /* Integers are in the noise, and other values in the bulk. */
    CODING_DESCENDING = 8, /* In the key. */
    CODING_PLACE = 16,     /* Times its place in the key: 1 for the last, 2 for the one before, 0 for none. */
};

typedef struct column_head {
    slice bytes;   /* What each of its cells starts with: the sized column, and the type. */
    uint64_t rows; /* A bit for each that has it. */
    uint8_t coding;
} column_head;

static inline bool column_head_is_integer(const column_head *head)
{
    return head->bytes.data[head->bytes.size - 1] == CELL_INTEGER;
}

static inline slice column_head_name(slice bytes)
{
    slice column = SLICE_EMPTY;
    take_sized(&column, &bytes);
    return column;
}

static inline bool column_head_take(slice *bytes, slice *in)
{
    const slice before = *in;
    slice column;
    uint8_t type;
    if (!take_sized(&column, in) || !take_u8(&type, in))
        return false;
    *bytes = slice_take(before, before.size - in->size);
    return true;
}

/* `count` is 1 to BLOCK_ENTRIES_MAX. */
static inline uint64_t transpose_all_rows(size_t count)
{
    return UINT64_MAX >> (64 - count);
}
