/* connectors/hbase/cells.h: our rows, whose cells describe themselves, as HBase's plain bytes, and back.
 *
 * In a table that we made, each put carries a note, in the column d:_rowbridge:
 *
 *     format (u8) | seq (varint) | written_ms (varint) | entries, in column order
 *     entry:  column size | column | low half of the XXH3 of its bytes (u32) | cell type (u8) [| size | value]
 *
 * The type's top bit says that our value follows, since it is not the bytes themselves: so a later mapping cannot
 * change what a row says. An entry holds only while its column has those bytes; a cell that another client wrote is
 * read by the mapping. The gateway cannot put and delete at once, so a column that a write drops gets an entry of
 * CELL_DELETED, which hides it until the delete that follows has landed. The note also keeps a row with no cells.
 */
#pragma once
#include "connectors/hbase/cellset.h"
#include "connectors/hbase/table.h"

#define CELLS_NOTE_COLUMN SLICE_LITERAL(SCHEMA_DEFAULT_FAMILY "\0_rowbridge")

typedef struct cells_reading {
    const hbase_table *table;
    const schema *schema;
    const column_set *columns; /* May be NULL. */
    int64_t now_ms;
} cells_reading;

/* Sets *out, whose cells replace the contents of `cells`. Its seq is 0 if the row is absent, has expired, or has
 * none of the columns. In an attached table, its written_ms is always its newest timestamp. */
status cells_from_hbase(row *out, buffer *cells, const hbase_row *stored, const cells_reading *reading,
                        error_info *err);

/* Appends those of a write's cells that the table keeps, or refuses one that it could not give back. An attached
 * table has no nulls, and leaves to its keys the fields that have no column. */
status cells_admit(buffer *out, const hbase_table *t, const schema *s, slice cells, error_info *err);

/* A document shows only the mapped cells of an attached table's row, so a put replaces only those. This appends the
 * cells of `old` that stay, and those of `given` that need to be sent. */
void cells_spare_unmapped(buffer *staying, buffer *sent, const schema *s, slice old, slice given);

/* What a write makes of a row. */
typedef struct cells_writing {
    const hbase_table *table;
    const schema *schema;
    const hbase_row *stored; /* Before it. */
    row after;
    slice given; /* The cells that the write names; the others of `after` are in `stored` already. */
    int64_t stamp_ms;
} cells_writing;

typedef struct hbase_change {
    hbase_row put;     /* It may have no cells, and has room for one more. The note comes last. */
    hbase_row dropped; /* The stored cells to delete afterwards. */
    hbase_row result;  /* What HBase then holds, but for the note. */
} hbase_change;

status cells_to_hbase(hbase_change *out, arena *memory, const cells_writing *writing, error_info *err);
