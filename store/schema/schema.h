/* store/schema/schema.h: a table's settings and mappings.
 *
 * Invariant: a schema never changes; a change of mapping makes a new one. Fields keep their
 *            numbers and columns in it, and the key, families and TTL stay as they are.
 * Ownership: reference-counted. All that a schema points to lives as long as it does.
 * Threads:   safe from any thread.
 *
 * Analyzer names are not checked here, since analysis belongs to the indexer.
 */
#pragma once
#include "store/schema/schema_data.h"

/* From the body of `PUT /{table}`, which may be NULL. The caller releases *out. */
status schema_create(const schema **out, json_object *body, error_info *err);

/* With the body of `PUT /{table}/_mapping` merged in; a change of type or analyzer is refused.
 * If that changes nothing, *out is `base` again, retained. */
status schema_merge(const schema **out, const schema *base, json_object *mappings, error_info *err);

/* For a reindex: the fields that `body` names are defined anew, and the others stay. `body` is a
 * mapping, or {"mappings", "settings"}, of whose settings analysis, shards and replicas may differ. */
status schema_remap(const schema **out, const schema *base, json_object *body, error_info *err);

const schema *schema_retain(const schema *s);
void schema_release(const schema *s); /* Accepts NULL. */

/* The stored form, which has field numbers, version and epoch too. A bad one is STATUS_CORRUPT. */
void schema_save(buffer *out, const schema *s);
status schema_load(const schema **out, slice saved, error_info *err);

/* By whole path, or NULL. A string key field also answers to NAME.keyword. */
const schema_field *schema_find(const schema *s, slice name);
/* The top-level field that is kept in this column, or NULL. */
const schema_field *schema_find_column(const schema *s, slice column);

/* Each appends a JSON object; schema_create takes both back. */
void schema_add_mappings(buffer *out, const schema *s); /* As `GET /{table}/_mapping` has it. */
void schema_add_settings(buffer *out, const schema *s); /* What goes under "settings"."index". */
