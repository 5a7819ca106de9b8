/* connectors/files/csv_header.h: a CSV file's header as the names of fields.
 *
 * A header that agrees (names.h) with a field of the table, of a flag or of an earlier file takes that field's
 * name. Any other keeps its own spelling, less stray spaces and invisible characters.
 */
#pragma once
#include "connectors/files/csv_records.h"
#include "connectors/files/survey.h"

/* Zeroed at first. */
typedef struct csv_header {
    survey_field **columns;
    slice *titles; /* As written or given, and tidied. */
    size_t count;
    size_t named; /* Without the empty titles at the end. */
    arena memory;
} csv_header;

/* From the record, or from hints->columns if that is set. It makes the columns known to the survey. */
status csv_header_read(csv_header *header, const csv_record *record, csv_layout layout, survey *s,
                       const file_hints *hints, error_info *err);

/* Files that were joined end to end repeat their header. */
bool csv_header_is_repeated(const csv_header *header, const csv_record *record);

typedef enum header_likeness {
    LIKE_HEADER, /* It names a known field, or has only words over numbers, dates and booleans. */
    LIKE_ROW,    /* Each column of those is headed by one more of them. */
    LIKE_EITHER, /* As when all is text. */
} header_likeness;

header_likeness csv_header_likeness(const csv_header *header); /* After survey_decide. */

void csv_header_free(csv_header *header);
