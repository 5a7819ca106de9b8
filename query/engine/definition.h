/* query/engine/definition.h: the schema of a new table. Only this folder includes it. */
#pragma once
#include "query/engine/backends.h"

/* From the body of `PUT /{table}`, which may be NULL. Where the backends keep rows in HBase, the schema names a table
 * there: by default `name`. The caller releases *out. */
status definition_read(const schema **out, const engine_backends *backends, const char *name, json_object *body,
                       error_info *err);
