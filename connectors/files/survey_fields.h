/* connectors/files/survey_fields.h: what the survey's files share. Private to them.
 *
 *     survey_fields.c   the fields, and the hints that name them
 *     survey_cells.c    sees and writes CSV cells
 *     survey_json.c     sees JSON values, and gives dates their zone
 *     survey_decide.c   from evidence to types
 *     survey_report.c   the mapping, and what people are told of it
 */
#pragma once
#include "connectors/files/evidence.h"
#include "connectors/files/hints.h"
#include "connectors/files/notes.h"
#include "store/base/intern.h"

typedef struct survey survey;
typedef struct survey_field survey_field;

/* The first value of some kind, for messages; place.file is NULL until there is one. */
typedef struct example {
    file_place place;
    char text[NUMBER_BYTES_MAX + 1];
} example;

struct survey_field {
    slice name;           /* A NUL follows it. */
    survey_field *parent; /* The object that its dotted name puts it in. */
    const schema_field *mapped;
    bool has_type, is_key; /* By the table or by a hint. */
    bool type_is_hinted;
    bool is_object, in_json;
    uint8_t delimiter;      /* Of the last CSV file that has it. */
    uint64_t last_flat_row; /* To notice a name that is there twice. */

    evidence seen;
    example first;
    example number_doubt, date_doubt; /* Either convention could read these. */
    example fraction, late_minus;
    example misfit;                  /* It fits no type but text. */
    uint32_t sampled, sampled_typed; /* Of the first values. */
    field_type sampled_type;

    /* A column that is typed or named as dates may hold them as numbers. */
    bool may_be_dates;
    const char *guessed_format;
    example guessed; /* The number that gave the guess. */

    field_type type;
    bool is_new; /* It goes into the mapping. */
    uint8_t decimal_mark;
    bool drops_unit;
    bool day_first;
};

struct survey {
    const file_hints *hints;
    arena memory;
    file_dates dates;
    file_place place; /* Of the row that is being seen. */
    uint64_t flat_rows;
    bool has_exported_rows;
    intern_table names;
    survey_field **fields; /* By the number of their name. */
    size_t capacity;
    buffer path, scratch;
};

static inline const char *survey_field_name(const survey_field *field)
{
    return (const char *)field->name.data;
}

static inline bool example_is_set(const example *e)
{
    return e->place.file != NULL;
}

status survey_find_field(survey_field **out, survey *s, slice name, error_info *err); /* Or adds it. */

/* The first field that the hint names, or else the first that agrees with it; or NULL. */
survey_field *survey_field_of_hint(const survey *s, const field_hint *hint);

/* Applies the hints that spell their fields otherwise, and refuses those that name none or contradict the table. */
status survey_settle_hints(survey *s, error_info *err);

void survey_keep_example(const survey *s, example *first, slice text);

/* After the field's evidence has seen a value: keeps it if it is the first of some kind, and samples it. */
void survey_record_value(const survey *s, survey_field *field, const scalar *value, bool is_cell);
