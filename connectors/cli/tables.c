/* The commands on whole tables: create, tables, drop, flush and compact. */
#include "connectors/cli/command.h"
#include "connectors/cli/grid.h"

static status act(json_object **reply, invocation *call, const char *method, const char *route, const char *done,
                  error_info *err)
{
    status rc = command_connect(call, strcmp(method, "PUT") == 0, err);
    if (rc != STATUS_OK)
        return rc;
    session_target(call->session, call->table, route);
    rc = command_call(reply, call, method, err);
    if (rc == STATUS_OK && !call->json)
        display_line("%s %s", done, call->table);
    return rc;
}

static void print_names(const char *heading, json_object *names)
{
    buffer text = {0};
    for (size_t i = 0; i < json_list_count(names); i++)
        buffer_printf(&text, "%s%s", i > 0 ? ", " : "", json_object_get_string(json_list_at(names, i)));
    if (text.size > 0)
        display_line("%s: %s", heading, buffer_string(&text));
    buffer_free(&text);
}

static void print_attachment(json_object *found)
{
    const uint64_t sampled = member_count(found, "sampled_rows"), misfits = member_count(found, "misfit_rows");
    json_object *rows = json_member(found, "rows");
    display_line("Attached the HBase table %s, and sampled %s row%s%s", member_string(found, "table"),
                 display_count(sampled).text, plural(sampled), json_list_count(rows) > 0 ? ", such as:" : ".");
    for (size_t i = 0; i < json_list_count(rows); i++) {
        const slice source = json_text(json_member(json_list_at(rows, i), "_source"));
        display_line("  %s  %.*s", member_string(json_list_at(rows, i), "key"), SLICE_ARGS(source));
    }
    if (misfits > 0)
        display_line("%s of them did not fit; `status` lists such rows once the index is built.",
                     display_count(misfits).text);
    print_names("In no sampled row", json_member(found, "unseen_fields"));
    print_names("Not mapped, and so not indexed", json_member(found, "unmapped_columns"));
}

static void print_creation(json_object *made)
{
    if (!json_object_get_boolean(json_member(made, "created"))) {
        display_line("Its rows go to the empty HBase table %s.", member_string(made, "table"));
        return;
    }
    display_line("Its HBase table %s has one region. To split it beforehand, drop it, run this in `hbase shell`, and "
                 "create it again:",
                 member_string(made, "table"));
    display_line("  %s", member_string(made, "shell_command"));
}

static status create(invocation *call, error_info *err)
{
    json_object *reply = NULL;
    status rc = call->args.operand_count > 1 ? command_read_json(&call->body, call->args.operands[1], err) : STATUS_OK;
    if (rc == STATUS_OK)
        rc = act(&reply, call, "PUT", "", "Created", err);
    json_object *hbase = json_member(reply, "hbase");
    if (rc == STATUS_OK && !call->json && hbase != NULL)
        (json_member(hbase, "attached") != NULL ? print_attachment : print_creation)(hbase);
    return rc;
}

static status drop(invocation *call, error_info *err)
{
    return act(NULL, call, "DELETE", "", "Dropped", err);
}

static status flush(invocation *call, error_info *err)
{
    return act(NULL, call, "POST", "/_flush", "Flushed", err);
}

static status compact(invocation *call, error_info *err)
{
    return act(NULL, call, "POST", "/_forcemerge", "Compacted", err);
}

static status list_names(invocation *call, error_info *err)
{
    json_object *names = NULL;
    const status rc = session_table_names(&names, call->session, err);
    for (size_t i = 0; rc == STATUS_OK && i < json_list_count(names); i++)
        display_line("%s", member_string(json_list_at(names, i), "index"));
    return rc;
}

static status list(invocation *call, error_info *err)
{
    json_object *reply;
    status rc = command_connect(call, false, err);
    if (rc != STATUS_OK)
        return rc;
    if (arguments_flag(&call->args, "names") != NULL && !call->json)
        return list_names(call, err);
    session_target(call->session, NULL, "/_cat/indices?format=json&bytes=b");
    if ((rc = command_call(&reply, call, "GET", err)) != STATUS_OK || call->json)
        return rc;
    grid g = {0};
    for (size_t i = 0; i < json_list_count(reply); i++) {
        json_object *entry = json_list_at(reply, i);
        const bool opened = json_member(entry, "store.size") != NULL;
        const char *uncounted = opened ? "not counted" : "cannot be opened";
        grid_add_row(&g);
        grid_put(&g, "table", member_string(entry, "index"));
        grid_put(&g, "rows",
                 json_member(entry, "docs.count") ? display_count(member_count(entry, "docs.count")).text : uncounted);
        grid_put(&g, "size", opened ? display_bytes(member_count(entry, "store.size")).text : "");
    }
    if (g.row_count == 0)
        display_line("There are no tables.");
    return grid_print(&g, err);
}

const command COMMAND_CREATE = {
    .name = "create",
    .operands = "TABLE [SCHEMA.json]",
    .operands_least = 1,
    .operands_most = 2,
    .summary = "Create a table from a file of settings and mappings (- is standard input)",
    .examples = "create events schema.json --data data",
    .run = create,
};

const command COMMAND_TABLES = {
    .name = "tables",
    .operands = "",
    .summary = "List the tables",
    .examples = "tables --data data",
    .flags = (const flag_spec[]){{"names", NULL, "only their names, a line each; no rows are counted"}, {0}},
    .run = list,
};

const command COMMAND_DROP = {
    .name = "drop",
    .operands = "TABLE",
    .operands_least = 1,
    .operands_most = 1,
    .summary = "Remove a table, with its rows and its index",
    .examples = "drop events --data data",
    .run = drop,
};

const command COMMAND_FLUSH = {
    .name = "flush",
    .operands = "TABLE",
    .operands_least = 1,
    .operands_most = 1,
    .summary = "Write the memtable to a sorted file, and commit the index",
    .examples = "flush events --data data",
    .run = flush,
};

const command COMMAND_COMPACT = {
    .name = "compact",
    .operands = "TABLE",
    .operands_least = 1,
    .operands_most = 1,
    .summary = "Rewrite a table as one run, freeing deleted and expired rows",
    .examples = "compact events --data data",
    .run = compact,
};
