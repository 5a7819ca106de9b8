#include "connectors/cli/command.h"
#include "connectors/cli/folder.h"
#include "connectors/files/input.h"
#include "store/base/text.h"
#include <strings.h>

flag_lists command_flags(const command *c)
{
    flag_lists all = {0};
    size_t count = 0;
    if (c->flags != NULL)
        all.lists[count++] = c->flags;
    if (!c->is_about_itself && !c->is_server)
        all.lists[count++] = CLIENT_FLAGS;
    if (!c->is_about_itself)
        all.lists[count] = FOLDER_FLAGS;
    return all;
}

status command_connect(invocation *call, bool may_create, error_info *err)
{
    return call->session != NULL ? STATUS_OK : session_open(&call->session, &call->args, !may_create, err);
}

status command_call(json_object **reply, invocation *call, const char *method, error_info *err)
{
    json_object *parsed = NULL;
    status rc = buffer_status(&call->body, err);
    if (rc == STATUS_OK)
        rc = session_call(&parsed, call->session, method, buffer_slice(&call->body), err);
    buffer_clear(&call->body);
    if (call->json && parsed != NULL) {
        (void)display_json(text_trim(session_reply_text(call->session)),
                           &(error_info){0}); /* The last flush reports it. */
        display_text(SLICE_LITERAL("\n"));
    }
    if (reply != NULL)
        *reply = parsed;
    return rc;
}

status command_fetch_schema(const schema **out, invocation *call, error_info *err)
{
    json_object *body;
    *out = NULL;
    status rc = session_table_body(&body, call->session, call->table, err);
    if (rc == STATUS_OK)
        rc = schema_create(out, body, err);
    json_object_put(body);
    return rc;
}

void command_add_table_body(buffer *out, const schema *s)
{
    buffer_add_string(out, "{\"settings\":");
    schema_add_settings(out, s);
    json_add_key(out, "mappings");
    schema_add_mappings(out, s);
    buffer_add_u8(out, '}');
}

status command_read_file(buffer *out, const char *path, error_info *err)
{
    input *in;
    status rc = input_open(&in, path, NULL, err);
    if (rc == STATUS_OK)
        rc = input_rewind(in, err);
    while (rc == STATUS_OK)
        rc = input_more(in, err);
    if (rc == STATUS_DONE) {
        buffer_add(out, in->text);
        rc = buffer_status(out, err);
    }
    input_close(in);
    return rc;
}

status command_read_json(buffer *out, const char *path, error_info *err)
{
    const size_t start = out->size;
    json_object *checked = NULL;
    status rc = command_read_file(out, path, err);
    if (rc == STATUS_OK && json_read(&checked, slice_drop(buffer_slice(out), start), err) != STATUS_OK)
        rc = error_prefix(err, "%s", strcmp(path, "-") == 0 ? "standard input" : path);
    json_object_put(checked);
    return rc;
}

void command_put_list(buffer *out, const char *name, const char *list)
{
    json_put_raw(out, name, "[");
    for (slice rest = slice_of_string(list), item; rest.size > 0;) {
        slice_cut(&item, &rest, ',');
        json_add_comma(out);
        json_add_string(out, text_trim(item));
    }
    buffer_add_u8(out, ']');
}

slice command_split_order(bool *descending, slice text)
{
    text = text_trim(text);
    size_t start = text.size;
    while (start > 0 && text.data[start - 1] != ' ' && text.data[start - 1] != ':')
        start--;
    const slice word = slice_drop(text, start);
    *descending = start > 0 && word.size == 4 && strncasecmp((const char *)word.data, "desc", 4) == 0;
    const bool ascending = start > 0 && word.size == 3 && strncasecmp((const char *)word.data, "asc", 3) == 0;
    return *descending || ascending ? text_trim(slice_take(text, start - 1)) : text;
}

void command_add_key(buffer *out, const key_design *key)
{
    for (size_t i = 0; i < key->part_count; i++)
        buffer_printf(out, "%s%s%s", i ? "," : "", key->parts[i].field->name, key->parts[i].descending ? " desc" : "");
}

void command_print_key(const key_design *key, const char *if_none)
{
    buffer text = {0};
    command_add_key(&text, key);
    if (key->buckets > 1)
        buffer_printf(&text, ", in %u buckets", key->buckets);
    display_line("Key: %s", key->part_count > 0 ? buffer_string(&text) : if_none);
    buffer_free(&text);
}

const char *member_string(json_object *object, const char *name)
{
    json_object *member = json_member(object, name);
    return member ? json_object_get_string(member) : "";
}

uint64_t member_count(json_object *object, const char *name)
{
    return json_object_get_uint64(json_member(object, name));
}
