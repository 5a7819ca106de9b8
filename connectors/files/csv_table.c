#include "connectors/files/csv_table.h"
#include <inttypes.h>
#include <stdio.h>

static bool has_header(const file_hints *hints)
{
    return hints->columns == NULL || hints->layout.header_line != 0;
}

/* Goes to the first row. STATUS_DONE if the file has not even a header. */
static status rewind_rows(csv_table *table, csv_record *header, error_info *err)
{
    input *in = table->in;
    csv_table_rest(table);
    status rc = input_rewind(in, err);
    if (rc == STATUS_OK)
        rc = csv_records_open(&table->records, in, table->layout.delimiter, err);
    for (slice line;
         rc == STATUS_OK && in->line < table->layout.header_line && (rc = input_line(&line, in, 0, err)) == STATUS_OK;)
        input_consume(in, line.size);
    return rc == STATUS_OK && has_header(table->hints) ? csv_records_next(table->records, header, err) : rc;
}

static status explore(csv_table *table, survey *s, error_info *err)
{
    const file_hints *hints = table->hints;
    csv_record header = {0};
    table->layout = hints->layout;
    table->layout.header_line += !has_header(hints);
    status rc = csv_layout_find(&table->layout, table->in, err);
    if (rc != STATUS_OK || (rc = rewind_rows(table, &header, err)) != STATUS_OK)
        return rc;
    if (header.problem != NULL)
        return error_set(err, STATUS_INVALID, "%s:%" PRIu64 ": in the header, %s", table->in->name, header.line,
                         header.problem);
    if (csv_header_read(&table->header, &header, table->layout, s, hints, err) != STATUS_OK)
        return error_prefix(err, "%s:%" PRIu64, table->in->name, table->layout.header_line);
    return hints->skipped_lines == NULL && has_header(hints) ? csv_find_units(&table->units, table->records, err)
                                                             : STATUS_OK;
}

status csv_table_start(csv_table *table, input *in, survey *s, const file_hints *hints, error_info *err)
{
    const bool is_new = table->in == NULL;
    table->in = in;
    table->hints = hints;
    table->repeats = 0;
    status rc = is_new ? explore(table, s, err) : STATUS_OK;
    if (rc == STATUS_OK)
        rc = rewind_rows(table, &(csv_record){0}, err);
    return rc == STATUS_DONE ? STATUS_OK : rc;
}

static bool is_passed_over(const csv_table *table, uint64_t line)
{
    for (size_t i = 0; i < table->hints->skipped_count; i++)
        if (table->hints->skipped_lines[i] == line)
            return true;
    return (line == table->units.line && table->units.is_sure) || (line == table->total.line && table->total.is_sure);
}

static bool pass_repeated_header(csv_table *table, const csv_record *record)
{
    const bool loads_all = table->hints->skipped_lines != NULL && table->hints->skipped_count == 0;
    if (loads_all || record->problem != NULL || !csv_header_is_repeated(&table->header, record))
        return false;
    if (table->repeats++ == 0)
        table->first_repeat_line = record->line;
    return true;
}

/* A firm or a category may be called Total too, so only the sums can tell. Few files have such a row, and so they
 * are worked out in a pass of their own, which ends on the same row. */
static status weigh_total(csv_table *table, csv_record *record, error_info *err)
{
    bool looks_so = false;
    status rc = STATUS_OK;
    if (table->total.line == 0 && table->hints->skipped_lines == NULL && record->problem == NULL)
        rc = csv_looks_like_total(&looks_so, record, table->in, err);
    if (rc != STATUS_OK || !looks_so)
        return rc;
    table->total.line = record->line;
    rc = rewind_rows(table, record, err);
    return rc == STATUS_OK ? csv_check_total(&table->total, record, table->records, err) : rc;
}

status csv_table_next(csv_table *table, csv_record *out, error_info *err)
{
    const csv_header *header = &table->header;
    status rc;
    while ((rc = csv_records_next(table->records, out, err)) == STATUS_OK &&
           (rc = weigh_total(table, out, err)) == STATUS_OK) {
        if (is_passed_over(table, out->line) || pass_repeated_header(table, out))
            continue;
        if (out->problem == NULL && (out->count < header->named || out->filled > header->count)) {
            (void)snprintf(table->problem, sizeof table->problem, "the row has %zu cell%s, and the header %zu",
                           out->count, out->count == 1 ? "" : "s", header->named);
            out->problem = table->problem;
        }
        out->count = out->count < header->count ? out->count : header->count;
        break;
    }
    return rc;
}

void csv_table_rest(csv_table *table)
{
    csv_records_close(table->records);
    table->records = NULL;
}

static void note_margin(buffer *notes, const char *file, csv_margin margin, const char *what)
{
    const file_place place = {file, margin.line};
    if (margin.is_sure)
        notes_add(notes, place, "passed over as %s; --skip none loads it", what);
    else if (margin.line != 0)
        notes_add(notes, place, "loaded, though it may be %s; --skip %" PRIu64 " leaves it out", what, margin.line);
}

status csv_table_review(const csv_table *table, buffer *notes, error_info *err)
{
    const char *file = table->in->name;
    const file_place header = {file, table->layout.header_line};
    const bool header_was_found = table->hints->columns == NULL && table->hints->layout.header_line == 0;
    const header_likeness likeness = header_was_found ? csv_header_likeness(&table->header) : LIKE_HEADER;
    if (likeness == LIKE_ROW)
        return error_set(err, STATUS_INVALID,
                         "%s:%" PRIu64 ": this looks like a row, not a header; name the columns with --columns a,b,c, "
                         "or confirm the header with --header %" PRIu64,
                         file, header.line, header.line);
    if (header_was_found && header.line > 1)
        notes_add(notes, header, "taken as the header, under a title; --header chooses another line");
    else if (likeness == LIKE_EITHER)
        notes_add(notes, header, "taken as the header; if it is a row, name the columns with --columns a,b,c");
    note_margin(notes, file, table->units, "a row of units or dashes");
    note_margin(notes, file, table->total, "the total of the rows above");
    if (table->repeats > 0)
        notes_add(notes, (file_place){file, table->first_repeat_line},
                  "passed over as a repeat of the header (%" PRIu64 " in all); --skip none loads it", table->repeats);
    return STATUS_OK;
}

void csv_table_free(csv_table *table)
{
    csv_table_rest(table);
    csv_header_free(&table->header);
}
