/* query/engine/table_schema.h: a table's current schema, its file, and its replacement. Safe from any thread. */
#pragma once
#include "indexer/analysis/analyzer.h"

typedef struct table table;

const schema *table_schema(table *t); /* The current one, which the caller releases. */
/* The same, held until the arena's memory ends; NULL if memory ran out. */
const schema *table_schema_in(table *t, arena *memory);
/* The same, with the analyzers that go with that schema. */
const schema *table_schema_and_analyzers_in(table *t, const analyzer_set **analyzers, arena *memory);

/* For the rest of query/engine. */

/* Loads the stored schema, or stores `create` if that is not NULL. */
status table_open_schema(table *t, const schema *create, error_info *err);

/* Makes `next` the table's schema if `base` still is; otherwise STATUS_CONFLICT. */
status table_replace_schema(table *t, const schema *base, const schema *next, error_info *err);

status table_follow_schema(table *t, slice saved, error_info *err); /* Takes another process's, as it saved it. */
