/* connectors/cli/arguments.h: a command line, as operands and flags.
 *
 * Only `--name value` and `--name=value` are flags, so -5 and '-spam eggs' are operands; so is all after `--`.
 * Ownership: it borrows argv.
 */
#pragma once
#include "store/base/arena.h"
#include "store/base/status.h"

/* The `type` of an error that means wrong usage. */
extern const char USAGE_ERROR[];
#define error_usage(err, ...) error_typed(err, STATUS_INVALID, USAGE_ERROR, __VA_ARGS__)

typedef struct flag_spec {
    const char *name;  /* NULL ends a list. */
    const char *value; /* What it takes, such as "DIR"; NULL for a switch. */
    const char *help;
} flag_spec;

typedef struct flag {
    const char *name;
    const char *value; /* "" for a switch. */
} flag;

typedef struct arguments {
    char **operands;
    size_t operand_count;
    flag *flags;
    size_t flag_count;
} arguments;

/* `lists` ends with NULL. */
status arguments_parse(arguments *out, arena *memory, char **words, size_t count, const flag_spec *const *lists,
                       error_info *err);

status arguments_find_spec(const flag_spec **out, const char *name, const flag_spec *const *lists, error_info *err);

const char *arguments_flag(const arguments *args, const char *name); /* Its last value, or NULL. */

/* An absent flag leaves *out alone. */
status arguments_int(int64_t *out, const arguments *args, const char *name, int64_t least, int64_t most,
                     error_info *err);
