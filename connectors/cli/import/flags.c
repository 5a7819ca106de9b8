#include "connectors/cli/import/flags.h"
#include "store/base/text.h"

status flags_add_hint(file_hints *hints, arena *memory, slice name, field_type type, error_info *err)
{
    field_hint *fields = arena_array(memory, field_hint, hints->field_count + 1);
    const char *copy = arena_string(memory, name);
    if (fields == NULL || copy == NULL)
        return error_no_memory(err);
    for (size_t i = 0; i < hints->field_count; i++)
        fields[i] = hints->fields[i];
    fields[hints->field_count++] = (field_hint){copy, type};
    hints->fields = fields;
    return STATUS_OK;
}

static status read_type(file_hints *hints, arena *memory, const char *text, error_info *err)
{
    const char *equals = strrchr(text, '=');
    field_type type;
    if (equals == NULL || !field_type_parse(&type, slice_of_string(equals + 1)) || type == FIELD_OBJECT)
        return error_usage(err,
                           "--type takes FIELD=TYPE, not [%s]; the types are keyword, text, long, integer, short, "
                           "byte, double, float, boolean, date and ip",
                           text);
    return flags_add_hint(hints, memory, slice_of(text, (size_t)(equals - text)), type, err);
}

static status read_repeated_flags(file_hints *hints, invocation *call, error_info *err)
{
    slice *nulls = arena_array(call->memory, slice, call->args.flag_count + 1);
    status rc = nulls ? STATUS_OK : error_no_memory(err);
    hints->nulls = nulls;
    for (size_t i = 0; rc == STATUS_OK && i < call->args.flag_count; i++) {
        const flag *given = &call->args.flags[i];
        if (strcmp(given->name, "type") == 0)
            rc = read_type(hints, call->memory, given->value, err);
        else if (strcmp(given->name, "null") == 0)
            nulls[hints->null_count++] = slice_of_string(given->value);
    }
    return rc;
}

static status read_skip(file_hints *hints, arena *memory, const char *list, error_info *err)
{
    uint64_t *lines = arena_array(memory, uint64_t, strlen(list) + 1);
    if (lines == NULL)
        return error_no_memory(err);
    hints->skipped_lines = lines;
    for (slice rest = slice_of_string(strcmp(list, "none") == 0 ? "" : list), item; rest.size > 0;) {
        int64_t line;
        slice_cut(&item, &rest, ',');
        if (!text_parse_int(&line, text_trim(item)) || line < 1)
            return error_usage(err, "--skip takes the numbers of lines, such as 2,57, or `none`; not [%s]", list);
        lines[hints->skipped_count++] = (uint64_t)line;
    }
    return STATUS_OK;
}

status flags_read_hints(file_hints *out, invocation *call, error_info *err)
{
    const arguments *args = &call->args;
    const char *delimiter = arguments_flag(args, "delimiter"), *decimal = arguments_flag(args, "decimal");
    if (delimiter != NULL && (strcmp(delimiter, "tab") == 0 || strcmp(delimiter, "\\t") == 0))
        delimiter = "\t";
    if (delimiter != NULL && (strlen(delimiter) != 1 || strchr("\"\r\n", delimiter[0]) != NULL))
        return error_usage(err, "--delimiter takes one ASCII character, or `tab`");
    if (decimal != NULL && strcmp(decimal, ".") != 0 && strcmp(decimal, ",") != 0)
        return error_usage(err, "--decimal takes . or ,");
    if (arguments_flag(args, "overwrite") != NULL && arguments_flag(args, "replace") != NULL)
        return error_usage(err, "--overwrite and --replace cannot be combined");
    int64_t header_line = 0, buckets = 0;
    status rc = arguments_int(&header_line, args, "header", 1, INT32_MAX, err);
    if (rc == STATUS_OK)
        rc = arguments_int(&buckets, args, "salt", 1, KEY_BUCKETS_MAX, err);
    *out = (file_hints){.encoding = arguments_flag(args, "encoding"),
                        .layout = {delimiter ? (uint8_t)delimiter[0] : 0, (uint64_t)header_line},
                        .columns = arguments_flag(args, "columns"),
                        .decimal_mark = decimal ? (uint8_t)decimal[0] : 0,
                        .date_format = arguments_flag(args, "date-format"),
                        .time_zone = arguments_flag(args, "time-zone")};
    if (rc == STATUS_OK && arguments_flag(args, "skip") != NULL)
        rc = read_skip(out, call->memory, arguments_flag(args, "skip"), err);
    return rc == STATUS_OK ? read_repeated_flags(out, call, err) : rc;
}
