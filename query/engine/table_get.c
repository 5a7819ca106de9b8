/* query/engine/table_get.c: a table's rows by their `_id`s. */
#include "query/engine/table.h"
#include "query/engine/table_private.h"

status table_keys_of_id(slice **keys, size_t *count, arena *memory, const schema *s, slice id, error_info *err)
{
    const bool is_anywhere = s->key.hash == SALT_UNKNOWN && s->key.buckets > 1;
    buffer built = {0}, salted = {0};
    *count = is_anywhere ? s->key.buckets : 1;
    *keys = arena_alloc(memory, *count * sizeof **keys);
    status rc = (is_anywhere ? key_unsalted_from_id : key_from_id)(&built, &s->key, id, err);
    for (uint32_t i = 0; rc == STATUS_OK && i < *count; i++) {
        if (is_anywhere) {
            buffer_clear(&salted);
            key_add_salt(&salted, &s->key, i);
            buffer_add(&salted, buffer_slice(&built));
        }
        if (*keys == NULL || salted.failed ||
            !arena_copy(&(*keys)[i], memory, buffer_slice(is_anywhere ? &salted : &built)))
            rc = error_no_memory(err);
    }
    buffer_free(&built);
    buffer_free(&salted);
    return rc;
}

/* An id that no row can have has no keys. */
static status keys_or_none(slice **keys, size_t *count, arena *memory, const schema *s, slice id, error_info *err)
{
    const status rc = table_keys_of_id(keys, count, memory, s, id, err);
    if (rc == STATUS_INVALID)
        *count = 0;
    return rc == STATUS_INVALID ? STATUS_OK : rc;
}

static void note_seen(table *t, const row *r)
{
    if (r->seq != 0 && t->indexer != NULL && t->store->shared == NULL)
        indexer_note_seen(t->indexer, r->seq);
}

status table_get_many(row *out, table *t, const schema *s, const slice *ids, size_t count, const rows_read *read,
                      arena *memory, error_info *err)
{
    slice *keys = NULL;
    size_t key_count = 0, capacity = 0;
    size_t *ends = arena_array(memory, size_t, count); /* Of each id's keys. */
    if (ends == NULL)
        return error_no_memory(err);
    for (size_t i = 0; i < count; ends[i++] = key_count) {
        slice *own;
        size_t own_count;
        const status rc = keys_or_none(&own, &own_count, memory, s, ids[i], err);
        if (rc != STATUS_OK)
            return rc;
        if (!arena_reserve(memory, keys, capacity, key_count + own_count))
            return error_no_memory(err);
        for (size_t k = 0; k < own_count; k++)
            keys[key_count++] = own[k];
    }
    row *rows = arena_array(memory, row, key_count + 1);
    const status rc = rows != NULL ? t->store->ops->get_many(t->store, rows, memory, keys, key_count, read, err)
                                   : error_no_memory(err);
    for (size_t i = 0, k = 0; rc == STATUS_OK && i < count; k = ends[i++]) {
        while (k < ends[i] && rows[k].seq == 0)
            k++;
        out[i] = k < ends[i] ? rows[k] : (row){0};
        note_seen(t, &out[i]);
    }
    return rc;
}

status table_get(row *out, table *t, const schema *s, slice id, const rows_read *read, arena *memory, error_info *err)
{
    static const rows_read whole = {0};
    slice *keys;
    size_t count;
    read = read != NULL ? read : &whole;
    status rc = keys_or_none(&keys, &count, memory, s, id, err);
    if (rc != STATUS_OK)
        return rc;
    rc = count == 1 ? t->store->ops->get(t->store, out, memory, *keys, read, err)
                    : table_get_many(out, t, s, &id, 1, read, memory, err);
    if (rc != STATUS_OK)
        return rc;
    note_seen(t, out);
    return out->seq != 0 ? STATUS_OK : STATUS_NOT_FOUND;
}
