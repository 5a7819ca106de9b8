/* query/engine/prepare.h: one write's content as a checked key and cells, with its new fields mapped.
 *
 * Threads: a preparer belongs to one batch.
 */
#pragma once
#include "query/engine/flat.h"
#include "query/engine/row_write.h"
#include "query/engine/table.h"

typedef struct preparer {
    table *table;
    const schema *schema; /* The table's, as last seen. */
    document doc;         /* The result, until the next call. */
    flat_reader flat;
} preparer;

void preparer_open(preparer *p, table *t);
void preparer_close(preparer *p);

/* Sets doc.key, and for a put or a merge doc.cells. STATUS_NOT_FOUND, with no message, if the write
 * needs a row and none can have its id. */
status prepare_write(preparer *p, const row_write *write, error_info *err);

/* Sets doc.cells to the row after a WRITE_UPDATE. `old` is NULL for an upsert, which sets doc.key too. */
status prepare_update(preparer *p, const row_write *write, const row *old, error_info *err);
