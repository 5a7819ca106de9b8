/* connectors/files/survey.h: infers each field's type from all of its values, and then writes values by it.
 *
 * Invariant: a field gets a type only if every value fits it without loss; the rest are text. What
 *            the files leave open, such as 03/04/2024, is an error that names the flag to settle it.
 * Ownership: it borrows its hints and the names of files. Fields live as long as it does.
 * Threads:   one at a time.
 */
#pragma once
#include "connectors/files/hints.h"
#include "connectors/files/notes.h"
#include "store/base/intern.h"

typedef struct survey survey;
typedef struct survey_field survey_field;

status survey_open(survey **out, const file_hints *hints, error_info *err);
void survey_close(survey *s); /* Accepts NULL. */

/* First, every value is seen. */

const intern_table *survey_names(const survey *s); /* Of the fields met so far. */
status survey_column(survey_field **out, survey *s, slice name, uint8_t delimiter, error_info *err);
void survey_start_row(survey *s, file_place place);
void survey_see_cell(survey *s, survey_field *field, slice text);
/* A table once took an `exported` row, so no doubt about its values stops the import. */
status survey_see_document(survey *s, json_object *document, bool exported, error_info *err);
/* The same for the text of a flat row with no new field; false, having seen nothing, for any other. */
bool survey_see_flat(survey *s, slice text, bool exported);
status survey_decide(survey *s, error_info *err);

/* Then the results. */

const char *survey_respell(const survey *s, const char *name); /* The field that a hint means; or else `name`. */

bool survey_is_known(const survey_field *field);               /* The table has it, or the key names it. */
bool survey_is_typed(const survey_field *field);               /* It holds numbers, dates or booleans. */
bool survey_could_hold(const survey_field *field, slice text); /* Of such a field. */

/* The mapping of the fields that the table lacks, as {"properties": ...}; returns how many there are. */
size_t survey_add_mappings(buffer *out, const survey *s);

typedef struct survey_finding {
    const char *name;
    field_type type;
    char reading[128]; /* How its values were read, or "". */
} survey_finding;

/* The fields that have a type, in the order met. Start *position at 0; false at the end. */
bool survey_next_finding(survey_finding *out, const survey *s, size_t *position);

/* Notes the fields whose type is likely not the one that was meant. */
void survey_add_notes(buffer *notes, const survey *s);

/* Appends a CSV cell as a member of a JSON object; an empty one is left out. */
void survey_put_cell(buffer *out, const survey *s, const survey_field *field, slice text);

/* JSON is stored as written, except that --time-zone gives its offset to dates that have none. */
status survey_apply_time_zone(survey *s, json_object *document, error_info *err);
