/* connectors/hbase/survey.h: a look at a table that is in HBase already, before rowbridge takes it on.
 *
 * Ownership: all that it gives lives in `memory`.
 * Threads:   any.
 */
#pragma once
#include "connectors/hbase/gateway.h"
#include "store/base/env.h"
#include "store/schema/schema.h"

/* Whether the reply to GET /TABLE/schema lists this family. */
bool survey_has_family(json_object *description, slice family);

typedef struct row_sample {
    row *rows; /* In key order, each once. */
    size_t count;
} row_sample;

/* A few hundred rows of the schema's table, with their cells as bytes: from its regions, from the buckets of the
 * schema's salt, and from beyond the last of those. It is empty only if the table is. */
status survey_sample(row_sample *out, arena *memory, hbase_gateway *gateway, env *e, const schema *s, error_info *err);
