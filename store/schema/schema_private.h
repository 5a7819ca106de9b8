/* store/schema/schema_private.h: a schema as the files that build it see it.
 *
 * A schema is built from two canonical JSON trees, its settings and its mappings, and keeps them
 * as text: a change parses that text, edits the trees and builds a new schema.
 */
#pragma once
#include "store/base/intern.h"
#include "store/schema/schema_data.h"
#include <stdatomic.h>

typedef struct schema_body {
    schema shown; /* First, so that a schema pointer is one to its body. */
    atomic_uint references;
    arena memory;
    slice settings_json, mappings_json;

    intern_table names; /* Numbered as the fields are. */
    const schema_field **fields;
    size_t field_capacity;
    intern_table columns;
    const schema_field **column_fields; /* By number in `columns`. */
    size_t column_capacity;

    uint32_t field_limit;
    bool detects_dates;
    bool may_hold_unmapped; /* Rows may have members that no field covers, or once could. */
    size_t prefix_parts;    /* What a prefix bloom covers; with no rowkey, */
    size_t prefix_bytes;    /* this instead. */
} schema_body;

static inline const schema_body *schema_body_of(const schema *s)
{
    return (const schema_body *)s;
}

/* As schema_find, but with no alias. */
static inline const schema_field *schema_find_exact(const schema *s, slice name)
{
    const uint32_t number = intern_find(&schema_body_of(s)->names, name);
    return number != INTERN_NONE ? s->fields[number] : NULL;
}

/* Builds the fields of a canonical mapping. Names that are in `names` already keep their numbers. */
status schema_build_fields(schema_body *body, json_object *mappings, error_info *err);

/* Merges `given` into the canonical `target`, undoing dotted names and the "index" level. */
status settings_merge(json_object *target, json_object *given, error_info *err);
/* All but the rowkey; before the fields are built. */
status schema_read_settings(schema_body *body, json_object *settings, error_info *err);
/* After the fields are built. `rowkey` may be NULL. */
status schema_read_rowkey(schema_body *body, json_object *rowkey, error_info *err);
