/* connectors/cli/keys.c: `rowbridge keys`. It needs the folder's files, and so no route can make a key. */
#include "connectors/http/keys.h"
#include "connectors/cli/command.h"
#include "connectors/cli/folder.h"
#include "connectors/cli/grid.h"

static status create_key(invocation *call, const char *dir, const char *name, error_info *err)
{
    const char *wanted = arguments_flag(&call->args, "access");
    api_access access = API_READ;
    while (api_access_names[access] != NULL && (wanted == NULL || strcmp(wanted, api_access_names[access]) != 0))
        access++;
    if (api_access_names[access] == NULL)
        return error_usage(err, "say what the key may do with --access read, write or admin");
    const status rc = api_keys_create(&call->body, env_posix(), dir, name, access, err);
    if (rc != STATUS_OK)
        return rc;
    display_line("%s", buffer_string(&call->body));
    display_note("Keep this key now: it is not stored. A server on %s refuses requests that have no key.", dir);
    return STATUS_OK;
}

static status list_keys(invocation *call, const char *dir, error_info *err)
{
    json_object *keys = NULL;
    status rc = api_keys_list(&call->body, env_posix(), dir, err);
    if (rc == STATUS_OK)
        rc = json_read_in(&keys, call->memory, buffer_slice(&call->body), err);
    if (rc != STATUS_OK)
        return rc;
    if (json_list_count(keys) == 0) {
        display_note("%s has no keys.", dir);
        return STATUS_OK;
    }
    grid shown = {0};
    for (size_t i = 0; i < json_list_count(keys); i++) {
        grid_add_row(&shown);
        grid_put(&shown, "name", member_string(json_list_at(keys, i), "name"));
        grid_put(&shown, "access", member_string(json_list_at(keys, i), "access"));
    }
    rc = grid_print(&shown, err);
    grid_free(&shown);
    return rc;
}

static status keys(invocation *call, error_info *err)
{
    const char *dir = folder_path(&call->args);
    const char *action = call->args.operands[0];
    const char *name = call->args.operand_count > 1 ? call->args.operands[1] : NULL;
    if (dir == NULL || dir[0] == '\0')
        return error_usage(err, "give the data folder with --data DIR");
    if (folder_check_owner(dir, err) != STATUS_OK)
        return err->code;
    if (strcmp(action, "create") == 0 && name != NULL)
        return create_key(call, dir, name, err);
    if (strcmp(action, "revoke") == 0 && name != NULL)
        return api_keys_revoke(env_posix(), dir, name, err);
    if (strcmp(action, "list") == 0 && name == NULL)
        return list_keys(call, dir, err);
    return error_usage(err, "keys takes %s", COMMAND_KEYS.operands);
}

const command COMMAND_KEYS = {
    .name = "keys",
    .operands = "create NAME | revoke NAME | list",
    .operands_least = 1,
    .operands_most = 2,
    .summary = "Make, revoke or list the API keys of a data folder, even while it is served",
    .examples = "keys create dashboard --access read --data data\nkeys revoke dashboard --data data",
    .flags = (const flag_spec[]){{"access", "LEVEL", "what a new key may do: read, write or admin"}, {0}},
    .run = keys,
    .is_server = true,
};
