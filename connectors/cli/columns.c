#include "connectors/cli/columns.h"
#include "store/base/names.h"

/* The top-level field that has this name, or else one that agrees with it; or else NULL, with `near` offered all. */
static const schema_field *find_field(suggestion *near, const schema *s)
{
    const schema_field *meant = NULL;
    for (const schema_field *field = s->root->children; field != NULL; field = field->sibling) {
        suggestion_offer(near, field->name);
        if (strcmp(field->name, near->typed) == 0 ||
            (meant == NULL && names_agree(slice_of_string(field->name), slice_of_string(near->typed))))
            meant = field;
    }
    return meant;
}

status columns_of_field(const char **column, invocation *call, slice name, error_info *err)
{
    *column = NULL;
    if (name.size == 0 || memchr(name.data, ':', name.size) != NULL)
        return STATUS_OK;
    const schema *s = NULL;
    suggestion near = {.typed = arena_string(call->memory, name)};
    status rc = near.typed ? command_connect(call, false, err) : error_no_memory(err);
    if (rc != STATUS_OK || (rc = command_fetch_schema(&s, call, err)) != STATUS_OK)
        return rc;
    const schema_field *field = find_field(&near, s);
    if (field != NULL) {
        buffer text = {0};
        column_format(&text, field->column);
        *column = text.failed ? NULL : arena_string(call->memory, buffer_slice(&text));
        rc = *column ? STATUS_OK : error_no_memory(err);
        buffer_free(&text);
    } else if (near.best != NULL) {
        display_note("[%s] is taken as a family; did you mean the field [%s]?", near.typed, near.best);
    }
    schema_release(s);
    return rc;
}
