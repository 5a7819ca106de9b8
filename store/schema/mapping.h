/* store/schema/mapping.h: mappings as JSON trees; private to store/schema.
 *
 * A canonical mapping has no dotted names, a "type" on every field, and no option that is at its
 * default. Its options are known ones, but their values are checked only when fields are built.
 */
#pragma once
#include "store/base/json.h"

#define MAPPING_ERROR "mapper_parsing_exception"

typedef enum merge_mode {
    MERGE_EXTEND,   /* What is indexed must keep its meaning. */
    MERGE_REDEFINE, /* A field may change in all but its column. */
} merge_mode;

/* Merges `update`, which is any mapping and is left alone, into the canonical `target`. Sets
 * *reindex if a field that was there is now indexed in another way. */
status mapping_merge(json_object *target, bool *reindex, json_object *update, merge_mode mode, error_info *err);

/* The names of a "properties" or "fields" object, which may be NULL, in order. NULL if memory ran out. */
const char **mapping_sorted_names(size_t *count, json_object *members, arena *memory);

/* Appends a canonical mapping, with fields in order of name. */
void mapping_add(buffer *out, json_object *mapping, arena *memory);

/* The reverse. The caller puts *out, after a failure too. */
status mapping_read(json_object **out, slice text, error_info *err);

/* Refuses a member's name, or dotted path, that no field may have. */
status mapping_check_name(slice name, bool is_top_level, error_info *err);

/* Sets a member to `value`, whose reference it takes; false if that is NULL or memory ran out. */
bool mapping_set(json_object *object, const char *name, json_object *value);
/* The object that is this member, made if it is absent; NULL if memory ran out. */
json_object *mapping_child(json_object *object, const char *name);
