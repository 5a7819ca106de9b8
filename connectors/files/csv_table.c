#include "connectors/files/csv_table.h"
#include "connectors/files/csv_margins.h"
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
    return hints->skipped_lines == NULL && has_header(hints) ? csv_find_units(&table->units_line, table->records, err)
                                                             : STATUS_OK;
}

status csv_table_start(csv_table *table, input *in, survey *s, const file_hints *hints, error_info *err)
{
    const bool is_new = table->in == NULL;
    table->in = in;
    table->hints = hints;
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
    return line == table->units_line || (line == table->total_line && table->total_adds_up);
}

/* A firm or a category may be called Total too, so only the sums can tell. Few files have such a row, and so they
 * are worked out in a pass of their own, which ends on the same row. */
static status weigh_total(csv_table *table, csv_record *record, error_info *err)
{
    bool looks_so = false;
    status rc = STATUS_OK;
    if (table->total_line == 0 && table->hints->skipped_lines == NULL && record->problem == NULL)
        rc = csv_looks_like_total(&looks_so, record, table->in, err);
    if (rc != STATUS_OK || !looks_so)
        return rc;
    table->total_line = record->line;
    rc = rewind_rows(table, record, err);
    return rc == STATUS_OK ? csv_check_total(&table->total_adds_up, record, table->records, table->total_line, err)
                           : rc;
}

status csv_table_next(csv_table *table, csv_record *out, error_info *err)
{
    const csv_header *header = &table->header;
    status rc;
    while ((rc = csv_records_next(table->records, out, err)) == STATUS_OK &&
           (rc = weigh_total(table, out, err)) == STATUS_OK) {
        if (is_passed_over(table, out->line) || (out->problem == NULL && csv_header_is_repeated(header, out)))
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

status csv_table_review(const csv_table *table, buffer *notes, error_info *err)
{
    const char *file = table->in->name;
    const file_place header = {file, table->layout.header_line}, units = {file, table->units_line},
                     total = {file, table->total_line};
    const bool header_was_found = table->hints->columns == NULL && table->hints->layout.header_line == 0;
    if (header_was_found && csv_header_looks_like_row(&table->header))
        return error_set(err, STATUS_INVALID,
                         "%s:%" PRIu64 ": this looks like a row, not a header; name the columns with --columns a,b,c, "
                         "or confirm the header with --header %" PRIu64,
                         file, header.line, header.line);
    if (header_was_found && header.line > 1)
        notes_add(notes, header, "taken as the header, under a title; --header chooses another line");
    if (units.line != 0)
        notes_add(notes, units, "passed over as a row of units or dashes; --skip none loads it");
    if (table->total_adds_up)
        notes_add(notes, total, "passed over as the total of the rows above; --skip none loads it");
    else if (total.line != 0)
        notes_add(notes, total, "loaded, as it is no total of the rows above; --skip %" PRIu64 " leaves it out",
                  total.line);
    return STATUS_OK;
}

void csv_table_free(csv_table *table)
{
    csv_table_rest(table);
    csv_header_free(&table->header);
}
