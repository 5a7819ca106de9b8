#include "connectors/files/csv_layout.h"
#include "connectors/files/csv_records.h"
#include "connectors/files/date_spelling.h"
#include "connectors/files/number_spelling.h"

enum { SAMPLE_RECORDS = 100, COLUMNS_WEIGHED = 64 };

/* What one record shows of its part in the file. */
typedef struct shape {
    csv_record record; /* Without its cells. */
    uint64_t typed;    /* A bit for each column in which it has a number or a date. */
    bool follows_gap;  /* An empty row is above it. */
    bool is_remark;    /* It starts as "Exported:" or "# Source" does. */
} shape;

/* The first records, as one delimiter cuts them. */
typedef struct sample {
    uint8_t delimiter;
    shape shapes[SAMPLE_RECORDS];
    size_t count;
    size_t width; /* The commonest number of cells above 1; or 1 if the delimiter is not to be seen. */
    size_t votes; /* How many records have that width. */
} sample;

static shape shape_of(const csv_record *record, bool follows_gap)
{
    shape out = {.record = *record, .follows_gap = follows_gap};
    for (size_t i = 0; i < record->count && i < COLUMNS_WEIGHED; i++) {
        const slice text = record->cells[i];
        spelled_date date;
        if (spelling_is_number(text) || spelling_read_date(&date, text, true) || spelling_read_date(&date, text, false))
            out.typed |= 1ULL << i;
    }
    const slice first = record->count > 0 ? record->cells[0] : SLICE_EMPTY;
    out.is_remark =
        first.size > 0 && (slice_starts_with(first, SLICE_LITERAL("# ")) || first.data[first.size - 1] == ':');
    return out;
}

/* Whether the delimiter is just text in a file of one column: the first line lacks it, and so do most others; or
 * else what would be the header, right under that line, is 1,5. */
static bool is_one_column(const sample *s)
{
    if (s->count == 0 || s->shapes[0].record.count > 1)
        return false;
    if (s->count == 1 || s->votes * 2 < s->count)
        return true;
    const shape *second = &s->shapes[1];
    return s->delimiter == ',' && s->width == 2 && !second->follows_gap && second->typed == 3;
}

static status take_sample(sample *out, input *in, uint8_t delimiter, uint64_t first_line, error_info *err)
{
    csv_records *records = NULL;
    *out = (sample){.delimiter = delimiter, .width = 1};
    status rc = input_rewind(in, err);
    if (rc == STATUS_OK)
        rc = csv_records_open(&records, in, delimiter, err);
    while (rc == STATUS_OK && out->count < SAMPLE_RECORDS) {
        const uint64_t expected_line = in->line;
        csv_record next;
        if ((rc = csv_records_next(records, &next, err)) == STATUS_OK && next.line >= first_line)
            out->shapes[out->count++] = shape_of(&next, next.line > expected_line);
    }
    csv_records_close(records);

    for (size_t i = 0; i < out->count; i++) {
        const size_t width = out->shapes[i].record.count;
        size_t votes = 0;
        for (size_t j = 0; j < out->count; j++)
            votes += out->shapes[j].record.count == width;
        if (width > 1 && votes > out->votes) {
            out->width = width;
            out->votes = votes;
        }
    }
    if (is_one_column(out)) {
        out->delimiter = out->votes > 0 && delimiter == ',' ? '\t' : delimiter; /* One that leaves the lines whole. */
        out->width = 1;
        out->votes = 0;
    }
    return rc == STATUS_DONE ? STATUS_OK : rc;
}

/* A block of details, such as a bank statement's, or a title with a comma can be as wide as a header. The true
 * header is then a later row that is all words, above columns of numbers or dates, and set apart in some way. */
static size_t pass_details(const sample *s, size_t first, size_t table_width)
{
    const shape *top = &s->shapes[first];
    for (size_t i = first + 1; i + 1 < s->count; i++) {
        const shape *here = &s->shapes[i], *below = &s->shapes[i + 1];
        if (here->record.count != s->width || here->record.filled < table_width || here->is_remark)
            continue;
        if (here->typed != 0)
            return first;
        const int signs = (top->record.filled != table_width) + top->is_remark +
                          (here->follows_gap && !below->follows_gap) +
                          (top->record.is_padded && !here->record.is_padded && !below->record.is_padded);
        const bool is_full = here->record.not_empty == table_width;
        return is_full && signs >= (below->typed != 0 ? 1 : 2) ? i : first;
    }
    return first;
}

/* A title fills no more than half the width of the table under it. A narrow one may leave its first header blank. */
static uint64_t find_header_line(const sample *s)
{
    size_t table_width = 0;
    for (size_t i = 0; i < s->count; i++)
        if (s->shapes[i].record.count == s->width && s->shapes[i].record.filled > table_width)
            table_width = s->shapes[i].record.filled;
    for (size_t i = 0; i < s->count; i++) {
        const csv_record *r = &s->shapes[i].record;
        if (r->problem != NULL)
            return r->line;
        if ((table_width < 4 ? r->filled : r->not_empty) * 2 > table_width)
            return s->shapes[pass_details(s, i, table_width)].record.line;
    }
    return 1;
}

/* Spreadsheets take "sep=;" on the first line as the delimiter. */
static uint8_t declared_delimiter(const input *in)
{
    const slice text = in->text;
    const bool declared = text.size > 5 && slice_starts_with(text, SLICE_LITERAL("sep=")) &&
                          (text.data[5] == '\r' || text.data[5] == '\n');
    return declared ? text.data[4] : 0;
}

status csv_layout_find(csv_layout *layout, input *in, error_info *err)
{
    status rc = input_rewind(in, err);
    const uint8_t declared = rc == STATUS_OK ? declared_delimiter(in) : 0;
    const uint64_t first_line = layout->header_line ? layout->header_line : declared ? 2 : 1;
    const uint8_t given[] = {layout->delimiter ? layout->delimiter : declared, 0};

    sample best = {0}, next;
    uint8_t rival = 0;
    for (const uint8_t *choice = given[0] ? given : (const uint8_t *)",;\t|"; rc == STATUS_OK && *choice != 0;
         choice++) {
        rc = take_sample(&next, in, *choice, first_line, err);
        if (best.delimiter == 0 || next.votes > best.votes || (next.votes == best.votes && next.width > best.width)) {
            best = next;
            rival = 0;
        } else if (next.votes == best.votes && next.width == best.width && next.width > 1) {
            rival = *choice;
        }
    }
    if (rc != STATUS_OK)
        return rc;
    if (rival != 0)
        return error_set(err, STATUS_INVALID,
                         "%s has %zu columns whether '%c' or '%c' separates them; choose with --delimiter", in->name,
                         best.width, best.delimiter, rival);
    layout->delimiter = given[0] ? given[0] : best.delimiter;
    if (layout->header_line == 0)
        layout->header_line = find_header_line(&best);
    return STATUS_OK;
}
