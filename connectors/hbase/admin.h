/* connectors/hbase/admin.h: making and dropping the HBase tables that are rowbridge's own.
 *
 * Such a table has the attribute ROWBRIDGE, whose value names its owner: the one table of ours for which it was made.
 * Only that one drops it, since a name can pass to another's table. No table's schema is ever altered.
 * Threads: any.
 */
#pragma once
#include "connectors/hbase/gateway.h"
#include "store/base/env.h"
#include "store/schema/schema.h"

/* Text that all processes which share a table have alike, and no other table has. */
typedef struct hbase_owner {
    char text[2 * ROWS_ID_BYTES + 1];
} hbase_owner;

/* Makes the schema's table and sets *made, or takes an empty one that was made beforehand to split it. Appends
 * {"table", "created", "shell_command"}. */
status hbase_create(buffer *report, bool *made, hbase_gateway *gateway, env *e, const schema *s,
                    const hbase_owner *owner, error_info *err);

/* It may be absent, or another's, which stays. */
status hbase_drop(hbase_gateway *gateway, const char *table, const hbase_owner *owner, error_info *err);
