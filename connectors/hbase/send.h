/* connectors/hbase/send.h: the requests that change an HBase table. Each names its stamps, so it is safe to repeat. */
#pragma once
#include "connectors/hbase/cellset.h"
#include "connectors/hbase/table.h"

/* `cell_set` is from cellset_add_row. Each row is atomic, but after a failure any of them may have been written. */
status hbase_send_puts(const hbase_table *t, const buffer *cell_set, error_info *err);

/* Deletes the cells that are stamped up to `stamp_ms` in these columns or families, of which there may be none. */
status hbase_send_delete(const hbase_table *t, const hbase_row *columns, int64_t stamp_ms, error_info *err);

/* These act only if the column of `guard`, whose qualifier is not empty, holds its value; to HBase an empty one is
 * as good as none. The row has room for one more cell, and a put writes the guard's column. A request that had to
 * be repeated may not be *done because its first attempt was. */
status hbase_send_guarded_put(bool *done, const hbase_table *t, const hbase_row *put, const hbase_cell *guard,
                              error_info *err);
status hbase_send_guarded_delete(bool *done, const hbase_table *t, const hbase_row *families, const hbase_cell *guard,
                                 int64_t stamp_ms, error_info *err);
