/* connectors/files/hints.h: what is known of some files before they are read. Zero infers each. */
#pragma once
#include "connectors/files/csv_layout.h"
#include "store/schema/schema.h"

typedef struct field_hint {
    const char *name; /* In a type's hint, `*` is a wildcard. */
    field_type type;  /* FIELD_OBJECT if it names a part of the key, and no type. */
} field_hint;

typedef struct file_hints {
    const char *encoding;
    csv_layout layout;
    const char *columns;           /* Names between commas, for files with no header. */
    const uint64_t *skipped_lines; /* Of CSV files. If it is set, even to none, no units or totals are looked for. */
    size_t skipped_count;
    const slice *nulls; /* Cells that count as empty, such as n/a. */
    size_t null_count;
    uint8_t decimal_mark;
    const char *date_format;
    const char *time_zone;
    const field_hint *fields; /* A later one overrides an earlier. */
    size_t field_count;
    bool key_is_open;    /* Its parts can still take the names that the files have. */
    const schema *table; /* Its fields keep their types. */
} file_hints;

/* Whether the hint has just this name, or a wildcard that fits it in any letter case. */
bool hint_names(const field_hint *hint, const char *name);
