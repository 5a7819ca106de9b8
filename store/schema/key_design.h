/* store/schema/key_design.h: the parts and the salt that a table's row keys are made of. key.h builds keys from them.
 *
 * Ownership: a design belongs to its schema.
 * Threads:   immutable.
 */
#pragma once
#include "store/schema/value.h"

enum { KEY_PARTS_MAX = 16, KEY_BUCKETS_MAX = 4096 };

typedef enum key_style { KEY_BINARY, KEY_TEXT } key_style;
typedef enum salt_hash { SALT_XXH3, SALT_JAVA, SALT_JAVA_MASK, SALT_UNKNOWN } salt_hash;
typedef enum key_unit { KEY_UNIT_NONE, KEY_UNIT_MILLISECONDS, KEY_UNIT_SECONDS } key_unit;

typedef struct key_part {
    const schema_field *field; /* A keyword, integer or date. */
    bool descending;
    bool salted; /* The bucket depends on it. */
    key_unit unit;
    uint8_t width; /* Of a number in a text key, in digits. */
} key_part;

typedef struct key_design {
    key_part parts[KEY_PARTS_MAX];
    size_t part_count; /* 0 with no `rowkey`. */
    key_style style;
    uint32_t buckets; /* 1 with no salt. */
    size_t salt_bytes;
    salt_hash hash;
    /* Some key field awaits its type from the first write, so the table has no rows. Its part has
     * a stand-in field, numbered FIELD_NUMBER_NONE. */
    bool pending;
} key_design;
