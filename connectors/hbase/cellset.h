/* connectors/hbase/cellset.h: rows as HBase holds them, and as the gateway sends and takes them.
 *
 * As protocol buffers, by field number:  CellSet {1: Row...}  Row {1: key, 2: Cell...}
 *                                        Cell {2: "family:qualifier", 3: timestamp, 4: value}
 * As JSON, with bytes in base64:         {"Row": [{"key", "Cell": [{"column", "timestamp", "$"}]}]}
 *
 * Ownership: rows that are read live in the arena, and need nothing of the reply.
 */
#pragma once
#include "store/base/json.h"

typedef struct hbase_cell {
    slice column; /* In its stored form (store/row.h). */
    slice value;
    int64_t stamp_ms;
} hbase_cell;

/* One that is read has its cells in column order, and has some unless it is absent. */
typedef struct hbase_row {
    slice key;
    hbase_cell *cells;
    size_t count;
} hbase_row;

typedef struct hbase_rows {
    hbase_row *items;
    size_t count;
} hbase_rows;

/* A malformed cell set is STATUS_UNAVAILABLE. */
status cellset_read_protobuf(hbase_rows *out, arena *memory, slice body, error_info *err);
status cellset_read_json(hbase_rows *out, arena *memory, json_object *body, error_info *err);

/* Appends a row to a CellSet in protocol buffers. */
void cellset_add_row(buffer *out, const hbase_row *r);

/* The cell in this column, or NULL. */
const hbase_cell *hbase_row_find(const hbase_row *r, slice column);

int64_t hbase_row_newest_ms(const hbase_row *r); /* The highest stamp, or 0. */

/* Bytes in base64: for a URL, and as a member of a JSON object. */
void cellset_add_base64(buffer *path, slice bytes);
void cellset_put_base64(buffer *out, const char *name, slice bytes);
status cellset_read_base64(slice *out, arena *memory, json_object *object, const char *name, error_info *err);

/* These append the steps of a path that ends in CELLSET_PATH_END: "/KEY", and "FAMILY:QUALIFIER" or "FAMILY". */
#define CELLSET_PATH_END "?e=b64"
enum { CELLSET_PATH_BYTES = 7000 }; /* To aim for. The gateway takes 64 KiB, but proxies commonly stop at 8. */
void cellset_add_key_step(buffer *path, slice key);
void cellset_add_column_step(buffer *path, slice column);
