/* connectors/files/csv_margins.h: the rows of a spreadsheet that are no data: units under the header, and a total
 * at the foot. Either would turn its columns into text, or double their sums.
 */
#pragma once
#include "connectors/files/csv_records.h"

/* Reads the first rows. Sets *line to that of the first if it holds units, or else to 0. */
status csv_find_units(uint64_t *line, csv_records *rows, error_info *err);

/* Whether the row, which was just read from `in`, is among the last, calls itself a total, and has only numbers else.
 */
status csv_looks_like_total(bool *out, const csv_record *record, input *in, error_info *err);

/* Reads from the first row up to the one on `line`, into *last, and tells whether that has the sum of some column. */
status csv_check_total(bool *adds_up, csv_record *last, csv_records *rows, uint64_t line, error_info *err);
