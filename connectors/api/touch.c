/* connectors/api/touch.c: `_touch`, by which other writers of an HBase table say which rows they have changed. */
#include "connectors/api/tables.h"
#include "store/base/text.h"

enum { TOUCHED_MAX = 100000 };

typedef struct key_list {
    slice *keys;
    size_t count, capacity;
    arena *memory;
} key_list;

static status add_key(key_list *list, slice key, error_info *err)
{
    if (key.size == 0 || key.size > ROW_KEY_BYTES_MAX)
        return error_set(err, STATUS_INVALID, "a row key has 1 to %d bytes", ROW_KEY_BYTES_MAX);
    if (list->count == TOUCHED_MAX)
        return error_set(err, STATUS_TOO_LARGE, "one [_touch] takes at most %d keys", TOUCHED_MAX);
    const bool added = arena_reserve(list->memory, list->keys, list->capacity, list->count + 1) &&
                       arena_copy(&list->keys[list->count++], list->memory, key);
    return added ? STATUS_OK : error_no_memory(err);
}

static status add_stored_key(key_list *list, const schema *s, slice text, error_info *err)
{
    (void)s; /* A key that does not fit is taken too, and shows in `_failures`. */
    buffer key = {0};
    status rc = text_unescape(&key, text, err);
    if (rc == STATUS_OK)
        rc = add_key(list, buffer_slice(&key), err);
    buffer_free(&key);
    return rc;
}

static status add_keys_of_id(key_list *list, const schema *s, slice id, error_info *err)
{
    slice *keys;
    size_t count;
    status rc = table_keys_of_id(&keys, &count, list->memory, s, id, err);
    for (size_t i = 0; rc == STATUS_OK && i < count; i++)
        rc = add_key(list, keys[i], err);
    return rc;
}

static status add_all(key_list *list, const schema *s, json_object *body, const char *name,
                      status (*add)(key_list *, const schema *, slice, error_info *), error_info *err)
{
    json_object *items = json_member(body, name);
    for (size_t i = 0; i < json_list_count(items); i++) {
        json_object *item = json_list_at(items, i);
        const status rc = json_object_is_type(item, json_type_string) || json_object_is_type(item, json_type_int)
                              ? add(list, s, json_text(item), err)
                              : error_set(err, STATUS_INVALID, "it must be a string");
        if (rc != STATUS_OK)
            return error_prefix(err, "item %zu of [%s]", i, name);
    }
    return STATUS_OK;
}

static status touch(api_call *call, error_info *err)
{
    static const char *const KEYS[] = {"keys", "ids", NULL};
    rows_store *store = table_store(call->table);
    if (store->shared == NULL)
        return error_set(err, STATUS_INVALID, "[_touch] is for tables in HBase; nobody else writes to [%s]",
                         call->table_name);
    key_list list = {.memory = call->memory};
    json_object *body = NULL;
    const schema *s = NULL;
    status rc = table_check_lease(call->table, err);
    if (rc == STATUS_OK)
        rc = api_body_object(&body, call, err);
    if (rc == STATUS_OK)
        rc = json_check_keys(body, "_touch", KEYS, err);
    if (rc == STATUS_OK && json_member(body, "keys") == NULL && json_member(body, "ids") == NULL)
        rc = error_set(err, STATUS_INVALID, "[_touch] needs a list of stored [keys], or of [ids]");
    if (rc == STATUS_OK)
        rc = api_schema(&s, call, call->table, err);
    if (rc == STATUS_OK)
        rc = add_all(&list, s, body, "keys", add_stored_key, err);
    if (rc == STATUS_OK)
        rc = add_all(&list, s, body, "ids", add_keys_of_id, err);
    if (rc == STATUS_OK && list.count > 0)
        rc = store->shared->touch(store, list.keys, list.count, err);
    if (rc == STATUS_OK)
        indexer_acknowledge(table_indexer(call->table), false);
    buffer_printf(call->out, "{\"touched\":%zu}",
                  json_list_count(json_member(body, "keys")) + json_list_count(json_member(body, "ids")));
    return rc;
}

const api_route api_touch_routes[] = {
    {API_POST, "/{table}/_touch", API_WRITE, API_OPEN_TABLE | API_BODY, "", touch},
    {0},
};
