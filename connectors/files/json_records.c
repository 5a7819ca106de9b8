#include "connectors/files/json_records.h"
#include "store/base/text.h"
#include <inttypes.h>

#define COMMENT SLICE_LITERAL("//")

bool json_records_recognise(const input *in)
{
    if (input_has_extension(in, ".csv") || input_has_extension(in, ".tsv"))
        return false;
    slice text = text_trim(in->text), comment;
    while (slice_starts_with(text, COMMENT) && slice_cut(&comment, &text, in->newline))
        text = text_trim(text);
    return input_has_extension(in, ".json") || input_has_extension(in, ".jsonl") ||
           input_has_extension(in, ".ndjson") || (text.size > 0 && (text.data[0] == '{' || text.data[0] == '['));
}

/* Follows brackets and strings to the end of one value. */
typedef struct outline {
    size_t size;
    size_t depth;
    bool in_string, escaped;
} outline;

static bool outline_ends(outline *o, slice text)
{
    for (; o->size < text.size; o->size++) {
        const uint8_t byte = text.data[o->size];
        if (o->in_string) {
            o->in_string = o->escaped || byte != '"';
            o->escaped = !o->escaped && byte == '\\';
        } else if (byte == '"') {
            o->in_string = true;
        } else if (byte == '{' || byte == '[') {
            o->depth++;
        } else if (o->depth == 0 && o->size > 0 && (byte == ',' || byte == ']')) {
            return true; /* After a string, number or word. */
        } else if (o->depth > 0 && (byte == '}' || byte == ']') && --o->depth == 0) {
            o->size++;
            return true;
        }
    }
    return false;
}

/* And lines of comment, which hold no row. */
static status skip_space(input *in, error_info *err)
{
    status rc = STATUS_OK;
    while (rc == STATUS_OK) {
        input_consume(in, text_count_spaces(in->text));
        if (in->text.size > 0 && in->text.data[0] != '/')
            break;
        slice line;
        if (in->text.size == 0)
            rc = input_more(in, err);
        else if ((rc = input_line(&line, in, 0, err)) == STATUS_OK && slice_starts_with(line, COMMENT))
            input_consume(in, line.size);
        else
            break;
    }
    return rc;
}

status json_records_start(json_records *records, input *in, error_info *err)
{
    *records = (json_records){.in = in, .by_line = true};
    const status rc = skip_space(in, err);
    if (rc != STATUS_OK)
        return rc == STATUS_DONE ? STATUS_OK : rc;
    /* An object that outruns its line is indented, unless the next line starts another: then it is just broken. */
    slice first, rest = in->text;
    const bool has_more = slice_cut(&first, &rest, in->newline);
    rest = text_trim(rest);
    const bool indented =
        first.data[0] == '{' && has_more && !outline_ends(&(outline){0}, first) && rest.size > 0 && rest.data[0] != '{';
    records->by_line = first.data[0] != '[' && !indented;
    return STATUS_OK;
}

/* Passes the brackets and commas of arrays. A missing or extra comma can lose nothing, so it is let be. */
static status find_record(json_records *records, error_info *err)
{
    input *in = records->in;
    for (;;) {
        const status rc = skip_space(in, err);
        if (rc == STATUS_DONE && records->in_array)
            return error_set(err, STATUS_INVALID, "%s:%" PRIu64 ": the file ends before its array does", in->name,
                             in->line);
        if (rc != STATUS_OK || records->by_line)
            return rc;
        if (in->text.data[0] == (records->in_array ? ']' : '['))
            records->in_array = !records->in_array;
        else if (in->text.data[0] != ',')
            return STATUS_OK;
        input_consume(in, 1);
    }
}

status json_records_next(json_records *records, slice *out, error_info *err)
{
    input *in = records->in;
    input_consume(in, records->taken);
    records->taken = 0;
    status rc = find_record(records, err);
    if (rc != STATUS_OK)
        return rc;
    if (records->by_line) {
        rc = input_line(out, in, 0, err);
    } else {
        outline value = {0};
        while (rc == STATUS_OK && !outline_ends(&value, in->text))
            rc = input_more(in, err);
        if (rc == STATUS_DONE)
            return error_set(
                err, STATUS_INVALID,
                "%s:%" PRIu64
                ": the record that starts here never ends: the file is cut short, or a quote or bracket is missing",
                in->name, in->line);
        *out = slice_take(in->text, value.size);
    }
    if (rc == STATUS_OK) {
        records->taken = out->size;
        *out = text_trim(*out);
        /* Lines that were cut from an array keep their commas. */
        out->size -= out->size > 1 && out->data[out->size - 1] == ',';
    }
    return rc;
}
