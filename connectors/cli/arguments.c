#include "connectors/cli/arguments.h"
#include "store/base/names.h"
#include "store/base/text.h"
#include <inttypes.h>

const char USAGE_ERROR[] = "usage";

status arguments_find_spec(const flag_spec **out, const char *name, const flag_spec *const *lists, error_info *err)
{
    suggestion near = {.typed = name};
    for (; *lists != NULL; lists++) {
        for (*out = *lists; (*out)->name != NULL; ++*out) {
            if (strcmp((*out)->name, name) == 0)
                return STATUS_OK;
            suggestion_offer(&near, (*out)->name);
        }
    }
    return near.best ? error_usage(err, "there is no flag --%s; did you mean --%s?", name, near.best)
                     : error_usage(err, "there is no flag --%s", name);
}

status arguments_parse(arguments *out, arena *memory, char **words, size_t count, const flag_spec *const *lists,
                       error_info *err)
{
    *out = (arguments){.operands = arena_array(memory, char *, count), .flags = arena_array(memory, flag, count)};
    if (out->operands == NULL || out->flags == NULL)
        return error_no_memory(err);
    bool flags_ended = false;
    for (size_t i = 0; i < count; i++) {
        if (flags_ended || strncmp(words[i], "--", 2) != 0) {
            out->operands[out->operand_count++] = words[i];
            continue;
        }
        flags_ended = words[i][2] == 0;
        if (flags_ended)
            continue;
        const char *equals = strchr(words[i], '=');
        const char *name = arena_string(memory, slice_of(words[i] + 2, strcspn(words[i] + 2, "=")));
        const flag_spec *spec;
        const status rc = name ? arguments_find_spec(&spec, name, lists, err) : error_no_memory(err);
        if (rc != STATUS_OK)
            return rc;
        if (spec->value == NULL && equals != NULL)
            return error_usage(err, "--%s takes no value", name);
        if (spec->value != NULL && equals == NULL && i + 1 == count)
            return error_usage(err, "--%s needs %s", name, spec->value);
        out->flags[out->flag_count++] = (flag){spec->name, spec->value == NULL ? "" : equals ? equals + 1 : words[++i]};
    }
    return STATUS_OK;
}

const char *arguments_flag(const arguments *args, const char *name)
{
    for (size_t i = args->flag_count; i-- > 0;)
        if (strcmp(args->flags[i].name, name) == 0)
            return args->flags[i].value;
    return NULL;
}

status arguments_int(int64_t *out, const arguments *args, const char *name, int64_t least, int64_t most,
                     error_info *err)
{
    const char *text = arguments_flag(args, name);
    if (text == NULL || (text_parse_int(out, slice_of_string(text)) && *out >= least && *out <= most))
        return STATUS_OK;
    return error_usage(err, "--%s takes a whole number from %" PRId64 " to %" PRId64 ", not [%s]", name, least, most,
                       text);
}
