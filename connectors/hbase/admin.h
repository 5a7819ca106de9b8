/* connectors/hbase/admin.h: making and dropping the HBase tables that are rowbridge's own.
 *
 * Such a table has the attribute ROWBRIDGE, which the printed shell command sets too. No other is ever dropped, and
 * no table's schema is ever altered.
 * Threads: any.
 */
#pragma once
#include "connectors/hbase/gateway.h"
#include "store/base/env.h"
#include "store/schema/schema.h"

/* Makes the schema's table and sets *made, or takes an empty one that was made beforehand to split it. Appends
 * {"table", "created", "shell_command"}. */
status hbase_create(buffer *report, bool *made, hbase_gateway *gateway, env *e, const schema *s, error_info *err);

/* It may be absent. */
status hbase_drop(hbase_gateway *gateway, const char *table, error_info *err);
