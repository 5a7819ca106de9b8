#include "connectors/files/csv_records.h"
#include "store/base/text.h"
#include <csv.h>
#include <stdlib.h>

struct csv_records {
    input *in;
    struct csv_parser parser;
    buffer bytes; /* The record's cells, end to end. */
    slice *cells; /* Only their sizes are set until the record ends. */
    size_t count, capacity;
    bool is_padded;
};

static int is_space(unsigned char byte)
{
    return byte == ' ';
}

/* Lines are cut beforehand, so libcsv must end a record at nothing else. */
static int is_never(unsigned char byte)
{
    (void)byte;
    return false;
}

static void add_cell(csv_records *records, slice text)
{
    buffer_add(&records->bytes, text);
    if (array_reserve(records->cells, records->capacity, records->count + 1))
        records->cells[records->count++].size = text.size;
    else
        records->bytes.failed = true;
}

static void take_cell(void *data, size_t size, void *context)
{
    add_cell(context, slice_of(data, size));
}

status csv_records_open(csv_records **out, input *in, uint8_t delimiter, error_info *err)
{
    csv_records *records = *out = calloc(1, sizeof *records);
    if (records == NULL)
        return error_no_memory(err);
    records->in = in;
    csv_init(&records->parser, CSV_STRICT | CSV_STRICT_FINI);
    csv_set_delim(&records->parser, delimiter);
    csv_set_space_func(&records->parser, is_space);
    csv_set_term_func(&records->parser, is_never);
    csv_set_blk_size(&records->parser, 1024 * 1024);
    return STATUS_OK;
}

void csv_records_close(csv_records *records)
{
    if (records == NULL)
        return;
    csv_free(&records->parser);
    buffer_free(&records->bytes);
    free(records->cells);
    free(records);
}

/* False if text follows a closing quote. */
static bool feed(csv_records *records, slice text)
{
    struct csv_parser *parser = &records->parser;
    for (;;) {
        text = slice_drop(text, csv_parse(parser, text.data, text.size, take_cell, NULL, records));
        if (text.size == 0)
            return true;
        if (parser->quoted || csv_error(parser) != CSV_EPARSE)
            return false;
        /* Strictness is wanted for quoted cells only; this is 5" in an unquoted one. */
        csv_set_opts(parser, 0);
        text = slice_drop(text, csv_parse(parser, text.data, 1, take_cell, NULL, records));
        csv_set_opts(parser, CSV_STRICT | CSV_STRICT_FINI);
    }
}

static size_t line_end_size(slice line)
{
    size_t size = 0;
    while (size < line.size && (line.data[line.size - size - 1] == '\n' || line.data[line.size - size - 1] == '\r'))
        size++;
    return size;
}

/* A line with no quote needs no parser, and libcsv's call for each byte was a sixth of a whole import. */
static void split_plain_line(csv_records *records, slice line)
{
    for (bool more = true; more;) {
        slice text;
        more = slice_cut(&text, &line, csv_get_delim(&records->parser));
        records->is_padded |= line.size > 0 && is_space(line.data[0]);
        while (text.size > 0 && is_space(text.data[text.size - 1]))
            text.size--;
        while (text.size > 0 && is_space(text.data[0]))
            text = slice_drop(text, 1);
        add_cell(records, text);
    }
}

/* Feeds lines until one ends outside quotes, and consumes them. */
static status parse_record(csv_records *records, const char **problem, error_info *err)
{
    size_t taken = 0, first_size = 0;
    for (*problem = NULL;;) {
        slice line;
        const status rc = input_line(&line, records->in, taken, err);
        if (rc != STATUS_OK && (rc != STATUS_DONE || taken == 0))
            return rc;
        if (rc == STATUS_DONE) {
            *problem = "a quote is never closed";
            break;
        }
        first_size = taken == 0 ? line.size : first_size;
        const size_t content_size = line.size - line_end_size(line);
        if (taken == 0 && memchr(line.data, '"', line.size) == NULL) {
            split_plain_line(records, slice_take(line, content_size));
            taken = line.size;
            break;
        }
        if (!feed(records, slice_take(line, content_size))) {
            *problem = taken == 0 ? "text follows a closing quote; a quote inside a quoted cell is written twice"
                                  : "a quote is not closed where its cell ends";
            break;
        }
        taken += line.size;
        if (csv_fini(&records->parser, take_cell, NULL, records) == 0)
            break;
        feed(records, slice_drop(line, content_size));
    }
    if (*problem != NULL) {
        csv_set_opts(&records->parser, 0);
        csv_fini(&records->parser, NULL, NULL, NULL);
        csv_set_opts(&records->parser, CSV_STRICT | CSV_STRICT_FINI);
    } else if (!text_is_utf8(slice_take(records->in->text, taken))) {
        *problem = INPUT_NOT_UTF8;
        first_size = taken;
    }
    input_consume(records->in, *problem ? first_size : taken);
    return buffer_status(&records->bytes, err);
}

status csv_records_next(csv_records *records, csv_record *out, error_info *err)
{
    do {
        buffer_clear(&records->bytes);
        records->count = 0;
        records->is_padded = false;
        *out = (csv_record){.line = records->in->line};
        const status rc = parse_record(records, &out->problem, err);
        if (rc != STATUS_OK)
            return rc;
        slice rest = buffer_slice(&records->bytes);
        for (size_t i = 0; i < records->count; i++) {
            (void)take_bytes(&records->cells[i], &rest, records->cells[i].size);
            out->filled = records->cells[i].size > 0 ? i + 1 : out->filled;
            out->not_empty += records->cells[i].size > 0;
        }
    } while (out->filled == 0 && out->problem == NULL);
    out->cells = records->cells;
    out->count = records->count;
    out->is_padded = records->is_padded;
    return STATUS_OK;
}
