/* connectors/hbase/attach.h: whether a schema fits someone else's table, judged on a sample of its rows.
 *
 * A few stray rows are no reason to refuse a table; they end up in `_failures`. A wrong salt is refused on less
 * evidence than a wrong layout or type, since it hides rows from gets and scans without a word.
 * Threads: any.
 */
#pragma once
#include "connectors/hbase/gateway.h"
#include "store/base/env.h"
#include "store/schema/schema.h"

/* STATUS_INVALID, with an example, if it does not fit. It only reads. Appends {"table", "attached", "sampled_rows",
 * "misfit_rows", "rows": [{"key", "_id", "_source"}], "unseen_fields", "unmapped_columns"}. */
status hbase_attach(buffer *report, hbase_gateway *gateway, env *e, const schema *s, error_info *err);
