/* store/lsm/fragment.h: what one memtable or sorted file knows of a row.
 *
 * A row is its fragments laid over one another, from the newest down to the first that is not a delta.
 *
 * The cells of a wide fragment are cut into pieces, so that a column is read without the others.
 * Its directory has an entry for each piece:
 *
 *     first column's size (varint) | first column | place (varint)
 *
 * In a memtable the place is an offset into `cells`. In a file it is a block number, and `cells` is empty.
 */
#pragma once
#include "store/row.h"

enum { PIECE_BYTES = 4096, WIDE_BYTES = 2 * PIECE_BYTES };

/* Stored: never renumber. */
typedef enum fragment_kind {
    FRAGMENT_WHOLE = 0,     /* Hides all that is older. Has no CELL_DELETED. */
    FRAGMENT_DELTA = 1,     /* Laid over what is older. */
    FRAGMENT_TOMBSTONE = 2, /* Hides all that is older, and the row is gone. */
} fragment_kind;

typedef struct fragment {
    slice cells;
    slice directory; /* Empty unless the fragment is wide. */
    uint64_t seq;
    int64_t written_ms;
    const struct fragment *under; /* The next older fragment that counts, in the same memtable. */
    fragment_kind kind;
} fragment;

typedef struct piece {
    slice first_column;
    uint64_t place;
} piece;

/* Takes whole cells from the front of *cells until they make a piece. A cell of that size is one by itself. */
static inline slice piece_take(slice *cells)
{
    const slice all = *cells;
    for (slice rest = all; cells->size > 0 && all.size - cells->size < PIECE_BYTES; *cells = rest) {
        cell next;
        if (!cells_next(&next, &rest))
            rest = SLICE_EMPTY;
        else if (next.value.size >= PIECE_BYTES && cells->size < all.size)
            break;
    }
    return slice_take(all, all.size - cells->size);
}

static inline void directory_add(buffer *directory, slice piece_cells, uint64_t place)
{
    cell first = {0};
    cells_next(&first, &piece_cells);
    buffer_add_sized(directory, first.column);
    buffer_add_varint(directory, place);
}

static inline bool directory_next(piece *out, slice *directory)
{
    return take_sized(&out->first_column, directory) && take_varint(&out->place, directory);
}
