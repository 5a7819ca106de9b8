/* connectors/hbase/read.h: the reading half of the row seam, over an HBase table. Each is as in store/rows.h, but
 * takes a read whose `now_ms` is set. The table outlives the cursors and feeds. */
#pragma once
#include "connectors/hbase/table.h"

status hbase_get_many(const hbase_table *t, row *out, arena *memory, const slice *keys, size_t count,
                      const rows_read *read, error_info *err);
status hbase_scan(const hbase_table *t, rows_cursor **out, const rows_read *read, bool reverse, error_info *err);
status hbase_written(const hbase_table *t, rows_feed **out, int64_t since_ms, int64_t until_ms, error_info *err);

/* The rows of the keys that `keys` gives. It takes that feed, even if it fails. */
status hbase_feed_rows(const hbase_table *t, rows_feed **out, rows_feed *keys, int64_t now_ms, error_info *err);
