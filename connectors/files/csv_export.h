/* connectors/files/csv_export.h: an export's JSON Lines as CSV that is safe to open in a spreadsheet.
 *
 * The header is known only once every row is seen, so rows wait in a temporary file, and memory stays constant.
 * Text that a spreadsheet would run as a formula gets an apostrophe in front.
 */
#pragma once
#include "store/base/buffer.h"

typedef struct csv_export csv_export;

status csv_export_open(csv_export **out, error_info *err);
status csv_export_add(csv_export *e, slice piece, error_info *err); /* Cut anywhere; every line has its end. */

/* After the last piece: the header, and then each row, without its line end. STATUS_DONE at the end.
 * The record expires at the next call. */
status csv_export_next(csv_export *e, slice *out, error_info *err);

void csv_export_close(csv_export *e); /* Accepts NULL. */
