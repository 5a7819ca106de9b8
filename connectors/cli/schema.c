/* `rowbridge schema`: a table's fields and key. */
#include "connectors/cli/command.h"
#include "connectors/cli/grid.h"

static status print_fields(const schema *s, error_info *err)
{
    grid g = {0};
    buffer text = {0};
    for (size_t i = 0; i < s->field_count; i++) {
        const schema_field *field = s->fields[i];
        if (field == s->root || field->is_multi_field || (field->type == FIELD_OBJECT && field->children != NULL))
            continue;
        grid_add_row(&g);
        grid_put(&g, "field", field->name);
        buffer_set(&text, slice_of_string(field_type_name(field->type)));
        for (const schema_field *child = field->children; child != NULL; child = child->sibling)
            buffer_printf(&text, ", %s", child->name + strlen(field->name));
        grid_put(&g, "type", buffer_string(&text));
        buffer_set(&text, SLICE_EMPTY);
        column_format(&text, field->column);
        grid_put(&g, "column", buffer_string(&text));
    }
    const status rc = grid_print(&g, err);
    command_print_key(&s->key, "_id");
    buffer_free(&text);
    return rc;
}

static status show_schema(invocation *call, error_info *err)
{
    const schema *s = NULL;
    status rc = command_connect(call, false, err);
    if (rc == STATUS_OK)
        rc = command_fetch_schema(&s, call, err);
    if (rc == STATUS_OK && call->json) {
        command_add_table_body(&call->body, s);
        buffer_add_u8(&call->body, '\n');
        rc = call->body.failed ? error_no_memory(err) : display_json(buffer_slice(&call->body), err);
    } else if (rc == STATUS_OK) {
        rc = print_fields(s, err);
    }
    schema_release(s);
    return rc;
}

const command COMMAND_SCHEMA = {
    .name = "schema",
    .operands = "TABLE",
    .operands_least = 1,
    .operands_most = 1,
    .summary = "Show a table's fields and key; with --json, as create takes them",
    .examples = "schema events --data data\nschema events --json --data data > schema.json",
    .run = show_schema,
};
