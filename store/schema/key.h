/* store/schema/key.h: how a table's row keys are built, named and bounded.
 *
 *     stored key = salt | unsalted key        unsalted key = part | part | ...
 *
 * The salt has one size throughout a table, and sorts by bucket. Ties everywhere go by the bytes
 * of the unsalted key. No encoded part starts with another encoding of that part, except the last
 * part of a text key. With no `rowkey` there are no parts and no salt, and a key is any bytes.
 *
 * Ownership: a design belongs to its schema. Functions append to their buffers, and those that
 *            return no status leave it to the caller to ask buffer_status.
 * Threads:   immutable.
 */
#pragma once
#include "store/rows.h"
#include "store/schema/key_part.h"

/* The position of the part that is built from the field, or -1. */
int key_part_of(const key_design *design, const schema_field *field);

/* Whole keys. `values` has one value for each part. */

/* The stored key. A value that the design cannot hold is STATUS_INVALID; so is SALT_UNKNOWN. */
status key_encode(buffer *out, const key_design *design, const field_value *values, error_info *err);
/* STATUS_INVALID if the key is not of this design. A date kept in seconds loses its milliseconds. */
status key_decode(field_value *values, const key_design *design, slice stored, arena *memory, error_info *err);
/* Whether a row may be written under this stored key: its size, its parts and its salt. */
status key_check(const key_design *design, slice stored, error_info *err);

static inline slice key_unsalted(const key_design *design, slice stored)
{
    return slice_drop(stored, stored.size < design->salt_bytes ? stored.size : design->salt_bytes);
}

/* The stored key of an unsalted one. STATUS_INVALID if it is malformed, and for SALT_UNKNOWN. */
status key_from_unsalted(buffer *out, const key_design *design, slice unsalted, error_info *err);

/* Ids. Every key has one `_id`, which is UTF-8, and no two keys of a bucket share one. With no
 * `rowkey` it is the key itself, or its \xNN text if the key is not UTF-8. */

void key_add_id(buffer *out, const key_design *design, slice stored);
void key_add_id_json(buffer *out, const key_design *design, slice stored); /* As a JSON string. */
/* STATUS_INVALID if no row can have this id, which to a read means that the row is absent. */
status key_from_id(buffer *out, const key_design *design, slice id, error_info *err);
/* The same without the salt, so it serves SALT_UNKNOWN too. */
status key_unsalted_from_id(buffer *out, const key_design *design, slice id, error_info *err);

/* Buckets. */

void key_add_salt(buffer *out, const key_design *design, uint32_t bucket);
bool key_bucket(uint32_t *out, const key_design *design, slice stored); /* False if it has no valid salt. */
/* Reads only the values of the salted parts. False for SALT_UNKNOWN: any bucket may hold them. */
bool key_bucket_of_values(uint32_t *out, const key_design *design, const field_value *values);

/* Ranges, for planning and scanning. */

typedef enum key_fit {
    KEY_FIT_NONE,     /* No key can match. */
    KEY_FIT_EXACT,    /* The keys in the range are just those that match. */
    KEY_FIT_SUPERSET, /* Each row needs checking. */
} key_fit;

/* Each appends the bounds [low, high) of what follows the earlier parts in the keys whose part
 * `position` matches. An empty `high` is no bound. Direction is taken care of. */
key_fit key_part_range(buffer *low, buffer *high, const key_design *design, size_t position, const value_range *range);
key_fit key_part_prefix(buffer *low, buffer *high, const key_design *design, size_t position, slice prefix);

/* The bounds [low, high) of the unsalted keys that start with the parts in a JSON array, as in a
 * `_scan`; sets values[0 .. its length). A number for a date is in the part's unit, as in an `_id`.
 * With no `rowkey` the array holds one `_id`. */
status key_leading_range(buffer *low, buffer *high, field_value values[KEY_PARTS_MAX], const key_design *design,
                         json_object *parts, arena *memory, error_info *err);
