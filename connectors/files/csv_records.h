/* connectors/files/csv_records.h: delimited text as records of cells, by libcsv where there are quotes.
 *
 * Spaces around an unquoted cell are dropped, a quote inside one is just a character, and records
 * whose cells are all empty are passed over.
 */
#pragma once
#include "connectors/files/input.h"

typedef struct csv_record {
    uint64_t line;
    const slice *cells; /* They expire at the next call. */
    size_t count;
    size_t filled; /* The count without the empty cells at the end. */
    size_t not_empty;
    bool is_padded;      /* It has no quotes, and a space follows some delimiter. */
    const char *problem; /* Why it cannot be read, or NULL. Reading goes on at the line after its first. */
} csv_record;

typedef struct csv_records csv_records;

status csv_records_open(csv_records **out, input *in, uint8_t delimiter, error_info *err);
status csv_records_next(csv_records *records, csv_record *out, error_info *err); /* STATUS_DONE at the end. */
void csv_records_close(csv_records *records);                                    /* Accepts NULL. */
