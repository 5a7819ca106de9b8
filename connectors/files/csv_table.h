/* connectors/files/csv_table.h: a CSV file as rows under named columns. */
#pragma once
#include "connectors/files/csv_header.h"
#include "connectors/files/csv_margins.h"

/* Zeroed at first. It keeps what it found out from one pass to the next. */
typedef struct csv_table {
    input *in;
    const file_hints *hints;
    csv_layout layout;
    csv_header header;
    csv_records *records;
    csv_margin units, total;
    uint64_t first_repeat_line, repeats; /* Of the header, in this pass. */
    char problem[128];
} csv_table;

/* Starts a pass: reads up to the first row, and makes the columns known to the survey. It borrows `in` and `hints`. */
status csv_table_start(csv_table *table, input *in, survey *s, const file_hints *hints, error_info *err);

/* A row with no `problem` has a cell for each named column, and none past the last. STATUS_DONE at the end. */
status csv_table_next(csv_table *table, csv_record *out, error_info *err);

void csv_table_rest(csv_table *table); /* Ends a pass. */

/* After survey_decide: notes the lines that were passed over, and refuses a header that is evidently a row of data. */
status csv_table_review(const csv_table *table, buffer *notes, error_info *err);

void csv_table_free(csv_table *table);
