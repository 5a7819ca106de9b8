/* store/row.h: a row and its cells, as they are stored and as every layer passes them around.
 *
 * A column is FAMILY, a zero byte, QUALIFIER, so that byte order is HBase's column order. People
 * write it "family:qualifier". A row's cells are packed in column order, each column once:
 *
 *     column size (varint) | column | type (u8) | value size (varint) | value
 *
 * A cell describes itself, so a change of mapping never changes stored bytes.
 */
#pragma once
#include "store/base/buffer.h"

enum { ROW_KEY_BYTES_MAX = 32767, ROW_BYTES_MAX = 64 * 1024 * 1024 };

/* Stored: never renumber. */
typedef enum cell_type {
    CELL_DELETED = 0, /* In a merge, removes the column. Reads never return it. */
    CELL_BYTES = 1,   /* Any bytes; not part of the row's JSON document. */
    CELL_STRING = 2,  /* UTF-8. */
    CELL_INTEGER = 3, /* An int64, as a zigzag varint. */
    CELL_NULL = 4,
    CELL_FALSE = 5,
    CELL_TRUE = 6,
    CELL_NUMBER = 7, /* Any other JSON number, as it was spelled. */
    CELL_JSON = 8,   /* An array or object, as compact JSON text. */
} cell_type;

typedef struct cell {
    slice column;
    cell_type type;
    slice value;
} cell;

typedef struct row {
    slice key;          /* As stored, salt included. */
    slice cells;        /* Packed. A document with no fields has none. */
    uint64_t seq;       /* Of the last write to the row; never 0 for a row that exists. */
    int64_t written_ms; /* The time of that write, if the table has a TTL. */
} row;

/* Columns and whole families (a FAMILY with no zero byte), sorted, with no overlap. */
typedef struct column_set {
    const slice *items;
    size_t count;
} column_set;

/* Takes the next cell from the front of *cells; false at their end. */
static inline bool cells_next(cell *out, slice *cells)
{
    uint8_t type;
    if (!take_sized(&out->column, cells) || !take_u8(&type, cells) || !take_sized(&out->value, cells))
        return false;
    out->type = (cell_type)type;
    return true;
}

/* The caller adds cells in column order, or calls cells_sort afterwards. */
static inline void cells_add(buffer *cells, const cell *c)
{
    buffer_add_sized(cells, c->column);
    buffer_add_u8(cells, (uint8_t)c->type);
    buffer_add_sized(cells, c->value);
}

void cells_add_integer(buffer *cells, slice column, int64_t value);
int64_t cell_integer(const cell *c); /* Of a CELL_INTEGER. */

/* Sorts the cells from byte `start` of the buffer on. A column that is there twice is STATUS_INVALID. */
status cells_sort(buffer *cells, size_t start, error_info *err);

bool cells_find(cell *out, slice cells, slice column);

/* Appends `older` with `newer` laid over it. Deleted cells stay only if `keep_deleted`. */
void cells_merge(buffer *out, slice older, slice newer, bool keep_deleted);

/* Appends the cells that are in the set if `inside`, or else those that are not. */
void cells_select(buffer *out, slice cells, const column_set *set, bool inside);

slice column_family(slice column);
slice column_qualifier(slice column); /* Empty for a whole family. */
void column_add(buffer *out, slice family, slice qualifier);

/* "family:qualifier" or "family", with \xNN escapes, to its stored form and back; both append. */
status column_parse(buffer *out, slice text, error_info *err);
void column_format(buffer *out, slice column);

/* Sorts `items` in place, drops those that others cover, and returns them as a set. */
column_set column_set_of(slice *items, size_t count);
bool column_set_contains(const column_set *set, slice column);
