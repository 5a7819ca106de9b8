#include "connectors/files/csv_margins.h"
#include "connectors/files/number_spelling.h"
#include "store/base/text.h"
#include <ctype.h>
#include <math.h>
#include <strings.h>
#include <unicode/uchar.h>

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

static bool is_blank(slice cell)
{
    return cell.size == 0 || slice_is(cell, "-");
}

/* As in ---, which underlines the header in Markdown and in what databases print. */
static bool is_rule(slice cell)
{
    return cell.size >= 3 && memmem(cell.data, cell.size, "--", 2) != NULL && !has_words(cell);
}

static bool is_bracketed(slice cell)
{
    const uint8_t last = cell.size >= 2 ? cell.data[cell.size - 1] : 0;
    return (last == ')' && cell.data[0] == '(') || (last == ']' && cell.data[0] == '[');
}

/* Any short word may be a unit, but so may it be a value: only those that everybody knows cost a row its place. */
static bool is_known_unit(slice cell)
{
    static const char *const symbols[] = {
        "%",   "°",   "°C",  "°F",    "degC", "mm",    "cm",  "m",   "km",  "ft",  "mi",  "m2", "m²",
        "m3",  "m³",  "ha",  "ml",    "l",    "mg",    "g",   "kg",  "lb",  "lbs", "oz",  "ms", "s",
        "sec", "min", "h",   "days",  "Hz",   "kHz",   "MHz", "rpm", "mph", "V",   "mV",  "mA", "W",
        "kW",  "MW",  "kWh", "MWh",   "kJ",   "kcal",  "Pa",  "hPa", "kPa", "bar", "psi", "dB", "ppm",
        "kB",  "MB",  "GB",  "bytes", "pcs",  "years", "USD", "EUR", "GBP", "JPY", "CNY", "CHF"};
    slice unit = is_bracketed(cell) ? slice_take(slice_drop(cell, 1), cell.size - 2) : cell, top;
    slice_cut(&top, &unit, '/');
    return is_among(top, symbols, COUNT_OF(symbols)) ||
           (top.size > 0 && u_charType(text_take_character(&top)) == U_CURRENCY_SYMBOL && top.size == 0);
}

typedef struct column_top {
    bool is_blank, is_bracketed, is_known_unit; /* Its cell in the first row. */
    size_t numbers, others;                     /* Below that. */
} column_top;

static bool could_be_unit(slice cell)
{
    static const char *const missing[] = {"n/a", "na", "nan", "null", "none", "nil", "?", "tbd", "inf", "x"};
    return !spelling_is_number(cell) && !isdigit(cell.data[0]) && cell.data[0] != '#' &&
           !is_among(cell, missing, COUNT_OF(missing)) && (is_bracketed(cell) || cell.size <= UNIT_BYTES_MAX);
}

static bool underlines_header(const csv_record *record)
{
    size_t rules = 0;
    for (size_t i = 0; i < record->count; i++)
        rules += is_rule(record->cells[i]);
    return rules >= 2 && rules == record->not_empty;
}

/* Units stand over numbers. Over text there is nothing, or a word in brackets. */
static void judge_units(csv_margin *units, uint64_t line, const column_top *tops, size_t width)
{
    bool has_word = false, has_known = false;
    for (const column_top *top = tops; top < tops + width; top++) {
        const bool is_over_numbers = top->numbers > top->others;
        if (!top->is_blank && !top->is_bracketed && !is_over_numbers)
            return;
        has_word |= !top->is_blank && is_over_numbers;
        has_known |= top->is_known_unit && is_over_numbers;
    }
    *units = (csv_margin){has_word ? line : 0, has_known};
}

status csv_find_units(csv_margin *units, csv_records *rows, error_info *err)
{
    column_top tops[COLUMNS_WEIGHED];
    csv_record record;
    *units = (csv_margin){0};
    status rc = csv_records_next(rows, &record, err);
    if (rc != STATUS_OK || record.problem != NULL || record.count < 2 || record.count > COLUMNS_WEIGHED)
        return rc == STATUS_DONE ? STATUS_OK : rc;
    const uint64_t line = record.line;
    const size_t width = record.count;
    if (underlines_header(&record)) {
        *units = (csv_margin){line, true};
        return STATUS_OK;
    }
    for (size_t i = 0; i < width; i++) {
        const slice cell = record.cells[i];
        if (!is_blank(cell) && !could_be_unit(cell))
            return STATUS_OK;
        tops[i] = (column_top){is_blank(cell), is_bracketed(cell), is_known_unit(cell), 0, 0};
    }
    for (size_t read = 0; read < SAMPLE_ROWS && (rc = csv_records_next(rows, &record, err)) == STATUS_OK; read++)
        for (size_t i = 0; record.problem == NULL && i < width && i < record.count; i++)
            *(spelling_is_number(record.cells[i]) ? &tops[i].numbers : &tops[i].others) += record.cells[i].size > 0;
    judge_units(units, line, tops, width);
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
        if (!is_blank(record->cells[at]) && !spelling_is_number(record->cells[at]))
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

/* A column's numbers so far, under one decimal mark. */
typedef struct column_sum {
    double sum, last;
    size_t terms;   /* That are not zero. */
    bool is_uneven; /* They do not just count up, as ranks and ids do, where 1 and 2 make 3 by chance. */
} column_sum;

static void add_term(column_sum *column, slice cell, uint8_t mark)
{
    spelled_number number;
    const double value = spelling_read_number(&number, cell, mark) != NOT_A_NUMBER ? spelling_number_value(&number) : 0;
    if (value == 0)
        return;
    column->is_uneven |= value != column->last + 1;
    column->sum += value;
    column->last = value;
    column->terms++;
}

static bool is_sum_of(const column_sum *column, slice cell, uint8_t mark)
{
    spelled_number number;
    if (spelling_read_number(&number, cell, mark) == NOT_A_NUMBER || column->terms < 2)
        return false;
    const double value = spelling_number_value(&number);
    const char *point = strchr(number.text, '.');
    /* A sheet adds up more decimals than it shows: each term may be off by half of its last digit. */
    const double rounding = point ? (double)column->terms * pow(10, 1 - (double)strlen(point)) / 2 : 0;
    const double leeway = fmin(rounding, fabs(value) * 1e-3) + fabs(value) * 1e-9;
    return (column->is_uneven || value != column->last + 1) && fabs(column->sum - value) <= leeway;
}

status csv_check_total(csv_margin *total, csv_record *last, csv_records *rows, error_info *err)
{
    column_sum columns[COLUMNS_WEIGHED][COUNT_OF(MARKS)] = {0};
    status rc;
    while ((rc = csv_records_next(rows, last, err)) == STATUS_OK && last->line < total->line)
        for (size_t i = 0; last->problem == NULL && i < last->count && i < COLUMNS_WEIGHED; i++)
            for (size_t mark = 0; mark < COUNT_OF(MARKS); mark++)
                add_term(&columns[i][mark], last->cells[i], MARKS[mark]);
    /* Some cells of a total are means or shares. */
    size_t sums = 0, numbers = 0;
    for (size_t i = 0; rc == STATUS_OK && i < last->count && i < COLUMNS_WEIGHED; i++) {
        const slice cell = last->cells[i];
        numbers += spelling_is_number(cell);
        sums += is_sum_of(&columns[i][0], cell, MARKS[0]) || is_sum_of(&columns[i][1], cell, MARKS[1]);
    }
    total->is_sure = sums > 0 && sums * 2 >= numbers;
    return rc;
}
