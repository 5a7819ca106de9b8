/* connectors/api/field_caps.c: `_field_caps`, which says what each field can do across tables. */
#include "connectors/api/route.h"
#include "connectors/api/tables.h"
#include "store/base/text.h"
#include <stdlib.h>

/* One field of one table. */
typedef struct capability {
    const schema_field *field;
    const char *table;
} capability;

typedef struct capabilities {
    capability *items;
    size_t count;
    size_t capacity;
} capabilities;

static bool fits_any(slice patterns, const char *name)
{
    while (patterns.size != 0) {
        slice pattern;
        slice_cut(&pattern, &patterns, ',');
        if (text_glob(pattern, slice_of_string(name)))
            return true;
    }
    return false;
}

/* An object is listed along with any field in it. */
static bool is_wanted(const schema_field *field, const char *parameter, json_object *listed)
{
    if (parameter != NULL && fits_any(slice_of_string(parameter), field->name))
        return true;
    for (size_t i = 0; i < json_list_count(listed); i++) {
        if (fits_any(json_text(json_list_at(listed, i)), field->name))
            return true;
    }
    for (const schema_field *child = field->children; child != NULL && field->type == FIELD_OBJECT;
         child = child->sibling) {
        if (is_wanted(child, parameter, listed))
            return true;
    }
    return false;
}

static status collect(capabilities *out, api_call *call, table *t, json_object *listed, error_info *err)
{
    const schema *s;
    const status rc = api_schema(&s, call, t, err);
    for (uint32_t i = 0; rc == STATUS_OK && i < s->field_count; i++) {
        if (s->fields[i] == s->root || !is_wanted(s->fields[i], api_param(call, "fields"), listed))
            continue;
        if (!arena_reserve(call->memory, out->items, out->capacity, out->count + 1))
            return error_no_memory(err);
        out->items[out->count++] = (capability){s->fields[i], table_name(t)};
    }
    return rc;
}

static int compare(const void *left, const void *right)
{
    const capability *a = left;
    const capability *b = right;
    int order = strcmp(a->field->name, b->field->name);
    if (order == 0)
        order = (int)a->field->type - (int)b->field->type;
    return order != 0 ? order : strcmp(a->table, b->table);
}

static bool is_searchable(const schema_field *field)
{
    return field->type != FIELD_OBJECT && field->indexed;
}

static void put_tables(buffer *out, const char *name, const capability *run, size_t count, bool only_unsearchable)
{
    json_put_raw(out, name, "[");
    for (size_t i = 0; i < count; i++) {
        if (only_unsearchable && is_searchable(run[i].field))
            continue;
        json_add_comma(out);
        json_add_string(out, slice_of_string(run[i].table));
    }
    buffer_add_u8(out, ']');
}

/* `run` is one field in all the tables that give it one type. */
static void put_type(buffer *out, const capability *run, size_t count, bool has_other_types)
{
    const field_type type = run->field->type;
    size_t searchable = 0;
    for (size_t i = 0; i < count; i++)
        searchable += is_searchable(run[i].field);
    json_put_raw(out, field_type_name(type), "{");
    json_put_string(out, "type", field_type_name(type));
    json_put_bool(out, "metadata_field", false);
    json_put_bool(out, "searchable", searchable == count);
    json_put_bool(out, "aggregatable", type != FIELD_OBJECT && type != FIELD_TEXT);
    if (has_other_types)
        put_tables(out, "indices", run, count, false);
    if (searchable != 0 && searchable != count)
        put_tables(out, "non_searchable_indices", run, count, true);
    buffer_add_u8(out, '}');
}

/* Writes the first field of the sorted list, and returns how many items that took. */
static size_t put_field(buffer *out, const capability *items, size_t count)
{
    size_t end = 1;
    while (end < count && strcmp(items[end].field->name, items->field->name) == 0)
        end++;
    json_add_key_slice(out, slice_of_string(items->field->name));
    buffer_add_u8(out, '{');
    for (size_t start = 0, next = 1; start < end; start = next++) {
        while (next < end && items[next].field->type == items[start].field->type)
            next++;
        put_type(out, items + start, next - start, next - start != end);
    }
    buffer_add_u8(out, '}');
    return end;
}

static status read_fields(json_object **listed, api_call *call, error_info *err)
{
    static const char *const known[] = {"fields", NULL};
    json_object *body = NULL;
    bool include_unmapped = false;
    status rc = api_body_object(&body, call, err);
    if (rc == STATUS_OK)
        rc = json_check_keys(body, "_field_caps", known, err);
    if (rc == STATUS_OK)
        rc = api_param_bool(&include_unmapped, call, "include_unmapped", err);
    if (rc != STATUS_OK)
        return rc;
    if (include_unmapped)
        return error_set(err, STATUS_INVALID, "[include_unmapped] is not supported");
    *listed = json_member(body, "fields");
    if (json_list_count(*listed) == 0 && api_param(call, "fields") == NULL)
        return error_typed(err, STATUS_INVALID, API_VALIDATION_ERROR, "Validation Failed: 1: no fields specified;");
    return STATUS_OK;
}

static status field_caps(api_call *call, error_info *err)
{
    json_object *listed = NULL;
    api_tables tables = {0};
    capabilities found = {0};
    status rc = read_fields(&listed, call, err);
    if (rc == STATUS_OK)
        rc = api_open_tables(&tables, call, call->table_name, err);
    for (size_t i = 0; rc == STATUS_OK && i < tables.count; i++)
        rc = collect(&found, call, tables.items[i], listed, err);
    if (rc != STATUS_OK)
        return rc;
    if (found.count != 0)
        qsort(found.items, found.count, sizeof *found.items, compare);

    buffer *out = call->out;
    buffer_add_string(out, "{\"indices\":[");
    for (size_t i = 0; i < tables.count; i++) {
        json_add_comma(out);
        json_add_string(out, slice_of_string(tables.names[i]));
    }
    buffer_add_string(out, "],\"fields\":{");
    for (size_t i = 0; i < found.count;)
        i += put_field(out, found.items + i, found.count - i);
    buffer_add_string(out, "}}");
    return STATUS_OK;
}

#define FOR_FIELD_CAPS API_TABLES_PARAMETERS " fields include_unmapped"

const api_route api_field_caps_routes[] = {
    {API_GET | API_POST, "/{table}/_field_caps", API_READ, API_BODY, FOR_FIELD_CAPS, field_caps},
    {API_GET | API_POST, "/_field_caps", API_READ, API_BODY, FOR_FIELD_CAPS, field_caps},
    {0},
};
