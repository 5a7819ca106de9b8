#include "connectors/files/csv_margins.h"
#include "connectors/files/number_spelling.h"
#include "store/base/text.h"
#include <ctype.h>
#include <math.h>
#include <strings.h>

enum { COLUMNS_WEIGHED = 256, SAMPLE_ROWS = 20, FOOT_LINES_MAX = 4, FOOT_BYTES_MAX = 64 * 1024 };

static const uint8_t MARKS[] = {'.', ','};

static bool is_among(slice text, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strlen(words[i]) == text.size && strncasecmp(words[i], (const char *)text.data, text.size) == 0)
            return true;
    return false;
}

static bool has_words(slice text)
{
    for (size_t i = 0; i < text.size; i++)
        if (isalnum(text.data[i]) || text.data[i] >= 0x80)
            return true;
    return false;
}

typedef enum unit_sign {
    UNIT_NONE,     /* The cell is empty, or a dash. */
    UNIT_BRACKETS, /* As in (name) and [m], which may stand over any column. */
    UNIT_SHORT,    /* As in kg and m/s, which stands over numbers. */
    UNIT_RULE,     /* As in ---, which underlines the header in Markdown and in what databases print. */
    UNIT_NEVER,
} unit_sign;

static unit_sign unit_sign_of(slice cell)
{
    static const char *const missing[] = {"n/a", "na", "nan", "null", "none", "nil", "?", "tbd", "#n/a", "inf", "x"};
    if (cell.size == 0 || slice_is(cell, "-"))
        return UNIT_NONE;
    if (spelling_is_number(cell) || isdigit(cell.data[0]) || is_among(cell, missing, COUNT_OF(missing)))
        return UNIT_NEVER;
    if (cell.size >= 3 && memmem(cell.data, cell.size, "--", 2) != NULL && !has_words(cell))
        return UNIT_RULE;
    const uint8_t last = cell.data[cell.size - 1];
    if ((cell.data[0] == '(' && last == ')') || (cell.data[0] == '[' && last == ']'))
        return UNIT_BRACKETS;
    return cell.size <= UNIT_BYTES_MAX && cell.data[0] != '#' ? UNIT_SHORT : UNIT_NEVER;
}

status csv_find_units(uint64_t *line, csv_records *rows, error_info *err)
{
    unit_sign signs[COLUMNS_WEIGHED] = {0};
    size_t numbers[COLUMNS_WEIGHED] = {0}, others[COLUMNS_WEIGHED] = {0};
    csv_record record;
    *line = 0;
    status rc = csv_records_next(rows, &record, err);
    if (rc != STATUS_OK || record.problem != NULL || record.count < 2)
        return rc == STATUS_DONE ? STATUS_OK : rc;
    const uint64_t first_line = record.line;
    const size_t width = record.count < COLUMNS_WEIGHED ? record.count : COLUMNS_WEIGHED;
    for (size_t i = 0; i < width; i++)
        if ((signs[i] = unit_sign_of(record.cells[i])) == UNIT_NEVER)
            return STATUS_OK;

    for (size_t read = 0; read < SAMPLE_ROWS && (rc = csv_records_next(rows, &record, err)) == STATUS_OK; read++)
        for (size_t i = 0; record.problem == NULL && i < width && i < record.count; i++)
            (spelling_is_number(record.cells[i]) ? numbers : others)[i] += record.cells[i].size > 0;
    bool has_unit = false, has_data = false;
    for (size_t i = 0; i < width; i++) {
        const bool is_over_numbers = numbers[i] > others[i];
        has_unit |= signs[i] == UNIT_RULE || (signs[i] != UNIT_NONE && is_over_numbers);
        has_data |= signs[i] == UNIT_SHORT && !is_over_numbers;
    }
    *line = has_unit && !has_data ? first_line : 0;
    return rc == STATUS_DONE ? STATUS_OK : rc;
}

static bool is_labelled_total(const csv_record *record)
{
    static const char *const labels[] = {"total",  "totals", "grand total", "sum",  "summe", "gesamt", "totale",
                                         "totaal", "Итого",  "合计",        "合計", "总计",  "總計",   "합계"};
    size_t at = 0;
    while (record->cells[at].size == 0)
        at++;
    slice label = record->cells[at];
    label.size -= label.data[label.size - 1] == ':';
    if (isdigit(label.data[0]) || !is_among(label, labels, COUNT_OF(labels)))
        return false;
    while (++at < record->count)
        if (unit_sign_of(record->cells[at]) != UNIT_NONE && !spelling_is_number(record->cells[at]))
            return false;
    return record->not_empty > 1;
}

status csv_looks_like_total(bool *out, const csv_record *record, input *in, error_info *err)
{
    *out = false;
    if (in->text.size > FOOT_BYTES_MAX || !is_labelled_total(record))
        return STATUS_OK;
    status rc = STATUS_OK;
    slice line;
    for (size_t offset = 0, lines = 0;
         lines <= FOOT_LINES_MAX && offset <= FOOT_BYTES_MAX && (rc = input_line(&line, in, offset, err)) == STATUS_OK;
         offset += line.size)
        lines += has_words(line);
    *out = rc == STATUS_DONE;
    return rc == STATUS_DONE ? STATUS_OK : rc;
}

status csv_check_total(bool *adds_up, csv_record *last, csv_records *rows, uint64_t line, error_info *err)
{
    double sums[COLUMNS_WEIGHED][COUNT_OF(MARKS)] = {{0}};
    *adds_up = false;
    status rc;
    do {
        rc = csv_records_next(rows, last, err);
        for (size_t i = 0; rc == STATUS_OK && last->problem == NULL && i < last->count && i < COLUMNS_WEIGHED; i++) {
            for (size_t mark = 0; mark < COUNT_OF(MARKS); mark++) {
                spelled_number number;
                const number_form form = spelling_read_number(&number, last->cells[i], MARKS[mark]);
                const double value = form != NOT_A_NUMBER ? spelling_number_value(&number) : 0;
                /* A sheet adds up more decimals than it shows. */
                const double leeway = fabs(value) * (form == NUMBER_FRACTION ? 1e-3 : 1e-9);
                *adds_up |= last->line == line && value != 0 && fabs(sums[i][mark] - value) <= leeway;
                sums[i][mark] += value;
            }
        }
    } while (rc == STATUS_OK && last->line < line);
    return rc;
}
