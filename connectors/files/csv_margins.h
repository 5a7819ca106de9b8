/* connectors/files/csv_margins.h: the rows of a spreadsheet that are no data: units under the header, and a total
 * at the foot. Either would turn its columns into text, or double their sums.
 */
#pragma once
#include "connectors/files/csv_records.h"

/* A row that looks like no data. Only one that surely is none may be passed over. */
typedef struct csv_margin {
    uint64_t line; /* Or 0. */
    bool is_sure;
} csv_margin;

/* Reads the first rows, to judge the very first. */
status csv_find_units(csv_margin *units, csv_records *rows, error_info *err);

/* Whether the row, just read from `in`, is among the last, calls itself a total, and has only numbers else. */
status csv_looks_like_total(bool *out, const csv_record *record, input *in, error_info *err);

/* Reads from the first row up to the one on total->line, into *last. It is sure if half of its numbers are sums. */
status csv_check_total(csv_margin *total, csv_record *last, csv_records *rows, error_info *err);
