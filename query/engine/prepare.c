#include "query/engine/prepare.h"
#include <errno.h>
#include <sys/random.h>

void preparer_open(preparer *p, table *t)
{
    *p = (preparer){.table = t, .schema = table_schema(t)};
}

void preparer_close(preparer *p)
{
    flat_reader_free(&p->flat);
    document_free(&p->doc);
    schema_release(p->schema);
}

/* Twenty characters that sort by time, which keeps compactions cheap: 48 bits of it, 48 random ones
 * and a count. The write that uses one is conditional, so even a clash would replace nothing. */
static status add_new_id(buffer *out, int64_t now_ms, error_info *err)
{
    static const char digits[] = "-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz";
    static _Thread_local uint64_t noise, count;
    if (count % (1 << 24) == 0 && getrandom(&noise, sizeof noise, 0) != sizeof noise)
        return error_from_errno(err, errno, "making up an id");
    /* The top bit keeps '-' from the front, where it would read as a flag or an exclusion. */
    const struct {
        uint64_t value;
        int bits;
    } parts[] = {{(uint64_t)now_ms | 1ULL << 47, 48}, {noise, 48}, {count++, 24}};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        for (int shift = parts[i].bits - 6; shift >= 0; shift -= 6)
            buffer_add_u8(out, (uint8_t)digits[parts[i].value >> shift & 63]);
    return buffer_status(out, err);
}

/* What to build a document from. */
typedef struct content {
    const row_write *write;
    json_object *json;
    const row *old; /* For an update of a row that exists. */
} content;

static status build_from_cells(preparer *p, const row_write *write, error_info *err)
{
    buffer key = {0};
    status rc = write->has_id ? key_from_id(&key, &p->schema->key, write->id, err) : STATUS_OK;
    const slice stored = write->has_id ? buffer_slice(&key) : write->key;
    const bool keyed = write->has_id || write->key.size > 0 || write->kind == WRITE_MERGE;
    if (rc == STATUS_OK)
        rc = write->has_cells ? document_from_cells(&p->doc, p->schema, write->cells, keyed ? &stored : NULL, err)
                              : document_from_row_api(&p->doc, p->schema, stored, write->json, err);
    buffer_free(&key);
    return rc;
}

static status build(preparer *p, const content *in, error_info *err)
{
    const row_write *write = in->write;
    if (in->old != NULL)
        return document_from_update(&p->doc, p->schema, in->old, in->json, err);
    if (write->kind == WRITE_MERGE || (write->kind == WRITE_PUT && write->has_cells))
        return build_from_cells(p, write, err);
    if (write->has_id || write->key.size == 0)
        return document_from_json(&p->doc, p->schema, in->json, write->has_id ? &write->id : NULL, err);

    buffer id = {0};
    status rc = key_check(&p->schema->key, write->key, err);
    if (rc == STATUS_OK) {
        key_add_id(&id, &p->schema->key, write->key);
        rc = buffer_status(&id, err);
    }
    const slice text = buffer_slice(&id);
    if (rc == STATUS_OK)
        rc = document_from_json(&p->doc, p->schema, in->json, &text, err);
    buffer_free(&id);
    return rc;
}

/* If another write maps its fields first, the row is checked again, against those. */
static status build_and_map(preparer *p, const content *in, error_info *err)
{
    for (;;) {
        status rc = build(p, in, err);
        if (rc != STATUS_OK || p->doc.grown == NULL)
            return rc;
        if ((rc = table_check_writable(p->table, err)) != STATUS_OK)
            return rc;
        /* Only the user knows a new field's column, and mapping one has all the rows indexed again. */
        if (p->schema->hbase.attach)
            return error_typed(err, STATUS_INVALID, "strict_dynamic_mapping_exception",
                               "a write maps no new field in the attached table [%s]; first map it, with its [column]",
                               table_name(p->table));
        rc = table_replace_schema(p->table, p->schema, p->doc.grown, err);
        schema_release(p->schema);
        p->schema = table_schema(p->table);
        if (rc != STATUS_CONFLICT)
            return rc;
    }
}

static status build_put(preparer *p, const row_write *write, error_info *err)
{
    const bool is_text = !write->has_cells && write->json == NULL;
    if (is_text && (write->has_id || write->key.size == 0) &&
        flat_read_document(&p->doc, &p->flat, p->schema, write->text, write->has_id ? &write->id : NULL))
        return STATUS_OK;
    json_object *parsed = NULL;
    if (is_text && json_read(&parsed, write->text, err) != STATUS_OK) {
        if (err->code == STATUS_INVALID)
            err->type = "mapper_parsing_exception";
        return error_prefix(err, "failed to parse");
    }
    const status rc = build_and_map(p, &(content){write, write->json ? write->json : parsed, NULL}, err);
    json_object_put(parsed);
    return rc;
}

static status prepare_put(preparer *p, const row_write *write, error_info *err)
{
    status rc = build_put(p, write, err);
    if (rc == STATUS_OK && write->more_cells.size > 0) {
        buffer merged = {0};
        cells_merge(&merged, buffer_slice(&p->doc.cells), write->more_cells, false);
        buffer_free(&p->doc.cells);
        p->doc.cells = merged;
        rc = buffer_status(&merged, err);
    }
    if (rc == STATUS_OK && p->doc.key.size == 0) {
        rows_store *store = table_store(p->table);
        rc = add_new_id(&p->doc.key, store->ops->now_ms(store), err);
    }
    return rc;
}

static status prepare_key(preparer *p, const row_write *write, error_info *err)
{
    buffer_clear(&p->doc.key);
    buffer_clear(&p->doc.cells);
    if (write->has_id) {
        const status rc = key_from_id(&p->doc.key, &p->schema->key, write->id, err);
        return rc == STATUS_INVALID ? STATUS_NOT_FOUND : rc;
    }
    buffer_add(&p->doc.key, write->key);
    const status rc = key_check(&p->schema->key, write->key, err);
    return rc == STATUS_OK ? buffer_status(&p->doc.key, err) : rc;
}

status prepare_write(preparer *p, const row_write *write, error_info *err)
{
    if (write->kind == WRITE_PUT)
        return prepare_put(p, write, err);
    if (write->kind == WRITE_MERGE)
        return build_and_map(p, &(content){write, write->json, NULL}, err);
    if (write->kind == WRITE_REMOVE && (write->columns == NULL || write->columns->count == 0))
        return error_set(err, STATUS_INVALID, "the list of columns to delete is empty; leave it out to delete the row");
    const status rc = prepare_key(p, write, err);
    /* An upsert may be the first write, which gives the key's parts their types. */
    return rc == STATUS_NOT_FOUND && write->upsert != NULL ? prepare_update(p, write, NULL, err) : rc;
}

status prepare_update(preparer *p, const row_write *write, const row *old, error_info *err)
{
    if (old == NULL || write->json != NULL)
        return build_and_map(p, &(content){write, old ? write->json : write->upsert, old}, err);
    buffer_set(&p->doc.cells, old->cells);
    return buffer_status(&p->doc.cells, err);
}
