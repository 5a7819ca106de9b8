/* connectors/hbase/families.h: the column families of an HBase table, as last heard from the gateway.
 *
 * Threads: safe from any thread.
 */
#pragma once
#include "connectors/hbase/cellset.h"
#include "connectors/hbase/table.h"
#include "store/base/intern.h"

typedef struct families {
    pthread_mutex_t lock;
    intern_table names;
} families;

void families_init(families *f);
void families_free(families *f);

/* STATUS_INVALID if a cell is in a family that the table lacks, even on asking again. HBase would refuse only that
 * row of a batch, and write the others. */
status families_check(families *f, const hbase_table *t, slice cells, error_info *err);

/* The families that the row has cells in, and if `all` the others too, as a row of columns for a delete. It has
 * room for one more. */
status families_list(hbase_row *out, arena *memory, families *f, const hbase_row *stored, bool all, error_info *err);
