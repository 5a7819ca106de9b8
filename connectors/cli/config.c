#include "connectors/cli/config.h"
#include "connectors/cli/command.h"
#include "connectors/cli/folder.h"
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

enum { VARIABLE_BYTES_MAX = 64 };

/* A flag's last value counts, so what comes first is overridden. */
static status add_default(arguments *args, arena *memory, flag added, error_info *err)
{
    flag *flags = arena_array(memory, flag, args->flag_count + 1);
    if (flags == NULL)
        return error_no_memory(err);
    flags[0] = added;
    memcpy(flags + 1, args->flags, args->flag_count * sizeof *flags);
    args->flags = flags;
    args->flag_count++;
    return STATUS_OK;
}

/* NULL if it is unset or empty. */
static const char *variable_for(const char *flag_name)
{
    char name[VARIABLE_BYTES_MAX];
    (void)snprintf(name, sizeof name, "ROWBRIDGE_%s", flag_name);
    for (char *at = name; *at != '\0'; at++)
        *at = (char)(*at == '-' ? '_' : toupper(*at));
    const char *value = getenv(name);
    return value != NULL && value[0] != '\0' ? value : NULL;
}

static status add_variables(arguments *args, arena *memory, const flag_spec *const *lists, error_info *err)
{
    status rc = STATUS_OK;
    for (; *lists != NULL; lists++) {
        for (const flag_spec *spec = *lists; spec->name != NULL && rc == STATUS_OK; spec++) {
            const char *value = spec->value != NULL ? variable_for(spec->name) : NULL;
            if (value != NULL)
                rc = add_default(args, memory, (flag){spec->name, value}, err);
        }
    }
    return rc;
}

static status add_member(arguments *args, arena *memory, const flag_spec *spec, json_object *value, error_info *err)
{
    /* A claim that stood in a file would be copied with the folder, and each copy would take the indices. */
    if (strcmp(spec->name, "config") == 0 || strcmp(spec->name, "index-claim") == 0)
        return error_usage(err, "--%s cannot be given in a config file", spec->name);
    if (spec->value == NULL && !json_object_is_type(value, json_type_boolean))
        return error_usage(err, "[%s] must be true or false", spec->name);
    if (spec->value == NULL)
        return json_object_get_boolean(value) ? add_default(args, memory, (flag){spec->name, ""}, err) : STATUS_OK;
    if (!json_object_is_type(value, json_type_string) && !json_object_is_type(value, json_type_int))
        return error_usage(err, "[%s] must be a string or a whole number", spec->name);
    return add_default(args, memory, (flag){spec->name, json_object_get_string(value)}, err);
}

static status add_members(arguments *args, arena *memory, json_object *config, const flag_spec *const *lists,
                          error_info *err)
{
    if (!json_object_is_type(config, json_type_object))
        return error_usage(err, "expected a JSON object of flags");
    json_object_object_foreach (config, name, value) {
        const flag_spec *spec;
        if (arguments_find_spec(&spec, name, lists, err) != STATUS_OK ||
            add_member(args, memory, spec, value, err) != STATUS_OK)
            return err->code;
    }
    return STATUS_OK;
}

static status add_file(arguments *args, arena *memory, const char *path, const flag_spec *const *lists, error_info *err)
{
    buffer text = {0};
    json_object *config = NULL;
    status rc = command_read_file(&text, path, err);
    if (rc == STATUS_OK) {
        rc = json_read_in(&config, memory, buffer_slice(&text), err);
        if (rc == STATUS_OK)
            rc = add_members(args, memory, config, lists, err);
        if (rc != STATUS_OK)
            error_prefix(err, "%s", path);
    }
    buffer_free(&text);
    return rc;
}

static bool calls_a_server(const arguments *args)
{
    const bool names_a_folder = arguments_flag(args, "data") != NULL || arguments_flag(args, "config") != NULL;
    return arguments_flag(args, "url") != NULL || (variable_for("url") != NULL && !names_a_folder);
}

status config_apply(arguments *args, bool is_server, arena *memory, error_info *err)
{
    if (!is_server && calls_a_server(args))
        return STATUS_OK;
    const flag_spec *const lists[] = {COMMAND_SERVE.flags, FOLDER_FLAGS, NULL};
    const status rc = add_variables(args, memory, lists, err);
    const char *path = arguments_flag(args, "config");
    return rc == STATUS_OK && path != NULL ? add_file(args, memory, path, lists, err) : rc;
}
