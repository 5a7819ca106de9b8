/* A schema's life. Its stored form is JSON:
 *
 *     {"version", "epoch", "may_hold_unmapped", "fields": [names by number], "settings", "mappings"}
 */
#include "store/schema/schema.h"
#include "store/schema/mapping.h"
#include "store/schema/schema_private.h"
#include <stdlib.h>

/* A schema in the making, and the trees that it is built from. */
typedef struct draft {
    schema_body *body;
    json_object *settings;
    json_object *mappings;
    bool reindex;
} draft;

const schema *schema_retain(const schema *s)
{
    atomic_fetch_add_explicit(&((schema_body *)s)->references, 1, memory_order_relaxed);
    return s;
}

void schema_release(const schema *s)
{
    schema_body *body = (schema_body *)s;
    if (body == NULL || atomic_fetch_sub_explicit(&body->references, 1, memory_order_acq_rel) != 1)
        return;
    intern_free(&body->names);
    intern_free(&body->columns);
    arena_free(&body->memory);
    free(body);
}

static status draft_open(draft *d, error_info *err)
{
    *d = (draft){calloc(1, sizeof *d->body), json_object_new_object(), json_object_new_object(), false};
    if (d->body != NULL)
        atomic_init(&d->body->references, 1);
    return d->body != NULL && d->settings != NULL && d->mappings != NULL ? STATUS_OK : error_no_memory(err);
}

/* Hands the schema to *out if `rc` is STATUS_OK. */
static status draft_close(const schema **out, draft *d, status rc)
{
    *out = rc == STATUS_OK ? &d->body->shown : NULL;
    if (rc != STATUS_OK)
        schema_release((const schema *)d->body);
    json_object_put(d->settings);
    json_object_put(d->mappings);
    return rc;
}

static status draft_add(draft *d, json_object *table, merge_mode mode, error_info *err)
{
    const status rc = settings_merge(d->settings, json_member(table, "settings"), err);
    return rc == STATUS_OK ? mapping_merge(d->mappings, &d->reindex, json_member(table, "mappings"), mode, err) : rc;
}

/* Others wrote an attached table's cells, so any may hold bytes of any kind. A key field needs no cell. */
static void claim_columns(const schema *s)
{
    for (const schema_field *field = s->root->children; s->hbase.attach && field != NULL; field = field->sibling)
        ((schema_field *)field)->has_own_column |= key_part_of(&s->key, field) < 0;
}

static status draft_build(draft *d, error_info *err)
{
    schema_body *body = d->body;
    status rc = schema_read_settings(body, d->settings, err);
    if (rc == STATUS_OK)
        rc = schema_build_fields(body, d->mappings, err);
    if (rc == STATUS_OK)
        rc = schema_read_rowkey(body, json_member(d->settings, "rowkey"), err);
    if (rc != STATUS_OK)
        return rc;
    claim_columns(&body->shown);
    buffer mappings = {0};
    arena scratch = {0};
    mapping_add(&mappings, d->mappings, &scratch);
    if (mappings.failed || !arena_copy(&body->mappings_json, &body->memory, buffer_slice(&mappings)) ||
        !arena_copy(&body->settings_json, &body->memory, json_text(d->settings)))
        rc = error_no_memory(err);
    arena_free(&scratch);
    buffer_free(&mappings);
    return rc;
}

static status draft_restore_tree(draft *d, json_object *saved, error_info *err)
{
    int64_t version = 0;
    int64_t epoch = 0;
    status rc = json_option_int(&version, json_member(saved, "version"), "version", 1, INT64_MAX, err);
    if (rc == STATUS_OK)
        rc = json_option_int(&epoch, json_member(saved, "epoch"), "epoch", 1, INT64_MAX, err);
    if (rc == STATUS_OK)
        rc = json_option_bool(&d->body->may_hold_unmapped, json_member(saved, "may_hold_unmapped"), "may_hold_unmapped",
                              err);
    if (rc == STATUS_OK && (version == 0 || epoch == 0))
        rc = error_set(err, STATUS_INVALID, "it has no version");
    d->body->shown.version = (uint64_t)version;
    d->body->shown.epoch = (uint64_t)epoch;
    json_object *names = json_member(saved, "fields");
    for (size_t i = 0; i < json_list_count(names) && rc == STATUS_OK; i++) {
        if (intern_add(&d->body->names, json_text(json_list_at(names, i))) == INTERN_NONE)
            rc = error_no_memory(err);
    }
    return rc == STATUS_OK ? draft_add(d, saved, MERGE_EXTEND, err) : rc;
}

static status draft_restore(draft *d, slice saved, error_info *err)
{
    json_object *tree = NULL;
    status rc = draft_open(d, err);
    if (rc == STATUS_OK)
        rc = json_read(&tree, saved, err);
    if (rc == STATUS_OK)
        rc = draft_restore_tree(d, tree, err);
    json_object_put(tree);
    return rc;
}

/* Its trees are canonical already, so they are not merged anew, which would be most of a dynamic mapping's time. */
static status draft_copy(draft *d, const schema *base, error_info *err)
{
    const schema_body *from = schema_body_of(base);
    *d = (draft){.body = calloc(1, sizeof *d->body)};
    if (d->body == NULL)
        return error_no_memory(err);
    atomic_init(&d->body->references, 1);
    d->body->shown.version = base->version;
    d->body->shown.epoch = base->epoch;
    d->body->may_hold_unmapped = from->may_hold_unmapped;
    for (uint32_t i = 0; i < base->field_count; i++)
        if (intern_add(&d->body->names, from->names.strings[i]) == INTERN_NONE)
            return error_no_memory(err);
    const status rc = json_read(&d->settings, from->settings_json, err);
    return rc == STATUS_OK ? mapping_read(&d->mappings, from->mappings_json, err) : rc;
}

status schema_create(const schema **out, json_object *body, error_info *err)
{
    static const char *const KEYS[] = {"settings", "mappings", "aliases", NULL};
    draft d;
    status rc = draft_open(&d, err);
    if (rc == STATUS_OK && body != NULL)
        rc = json_check_keys(body, "table", KEYS, err);
    json_object *aliases = json_member(body, "aliases");
    if (rc == STATUS_OK && aliases != NULL && !slice_is(json_text(aliases), "{}"))
        rc = error_set(err, STATUS_INVALID, "[aliases] are not supported");
    if (rc == STATUS_OK)
        rc = draft_add(&d, body, MERGE_EXTEND, err);
    if (rc == STATUS_OK) {
        d.body->shown.version = d.body->shown.epoch = 1;
        rc = draft_build(&d, err);
    }
    return draft_close(out, &d, rc);
}

/* Whether rows that were written under `base` can have values in this field of a later schema.
 * Under a dynamic or strict mapping they mostly cannot, for it would have been mapped or refused. */
static bool covers_old_rows(const schema *base, const schema_field *field)
{
    return schema_body_of(base)->may_hold_unmapped || field->has_own_column || field->null_value != NULL ||
           (field->is_multi_field && field->parent->number < base->field_count);
}

static status check_key_fields(const schema *base, const schema *next, error_info *err)
{
    for (size_t i = 0; i < base->key.part_count && !base->key.pending; i++) {
        const schema_field *old = base->key.parts[i].field;
        const schema_field *field = next->key.parts[i].field;
        if (old->type != field->type || strcmp(date_format_text(old->format), date_format_text(field->format)) != 0)
            return error_set(err, STATUS_INVALID, "the type and format of key field [%s] cannot change", old->name);
    }
    return STATUS_OK;
}

static bool same_index_settings(const schema *a, const schema *b)
{
    return a->shards == b->shards && a->replicas == b->replicas &&
           strcmp(a->analysis != NULL ? a->analysis : "", b->analysis != NULL ? b->analysis : "") == 0;
}

/* Builds the draft as the successor of `base`, or gives `base` again if nothing changed. */
static status draft_succeed(const schema **out, draft *d, const schema *base, status rc, error_info *err)
{
    if (rc == STATUS_OK)
        rc = draft_build(d, err);
    if (rc == STATUS_OK)
        rc = check_key_fields(base, &d->body->shown, err);
    if (rc == STATUS_OK)
        rc = schema_check_hbase_change(&base->hbase, &d->body->shown.hbase, err);
    if (rc != STATUS_OK)
        return draft_close(out, d, rc);

    schema *next = &d->body->shown;
    if (slice_equal(d->body->mappings_json, schema_body_of(base)->mappings_json) &&
        slice_equal(d->body->settings_json, schema_body_of(base)->settings_json)) {
        draft_close(out, d, STATUS_DONE);
        *out = schema_retain(base);
        return STATUS_OK;
    }
    for (uint32_t i = base->field_count; i < next->field_count; i++)
        d->reindex |= covers_old_rows(base, next->fields[i]);
    d->reindex |= !same_index_settings(base, next);
    next->version++;
    next->epoch += d->reindex;
    return draft_close(out, d, STATUS_OK);
}

status schema_merge(const schema **out, const schema *base, json_object *mappings, error_info *err)
{
    draft d;
    status rc = draft_copy(&d, base, err);
    if (rc == STATUS_OK)
        rc = mapping_merge(d.mappings, &d.reindex, mappings, MERGE_EXTEND, err);
    return draft_succeed(out, &d, base, rc, err);
}

static status check_stored_settings(const schema *base, json_object *settings, error_info *err)
{
    static const char *const FIXED[] = {"rowkey", "families", "ttl", "flush_size"};
    json_object *old;
    status rc = json_read(&old, schema_body_of(base)->settings_json, err);
    for (size_t i = 0; i < COUNT_OF(FIXED) && rc == STATUS_OK; i++) {
        if (!json_object_equal(json_member(old, FIXED[i]), json_member(settings, FIXED[i])))
            rc = error_set(err, STATUS_INVALID, "a reindex cannot change [%s], which belongs to the store", FIXED[i]);
    }
    json_object_put(old);
    return rc;
}

status schema_remap(const schema **out, const schema *base, json_object *body, error_info *err)
{
    static const char *const KEYS[] = {"settings", "mappings", NULL};
    draft d;
    status rc = draft_copy(&d, base, err);
    if (rc == STATUS_OK && json_member(body, "mappings") == NULL && json_member(body, "settings") == NULL) {
        rc = mapping_merge(d.mappings, &d.reindex, body, MERGE_REDEFINE, err);
    } else if (rc == STATUS_OK) {
        rc = json_check_keys(body, "table", KEYS, err);
        if (rc == STATUS_OK)
            rc = draft_add(&d, body, MERGE_REDEFINE, err);
        if (rc == STATUS_OK)
            rc = check_stored_settings(base, d.settings, err);
    }
    return draft_succeed(out, &d, base, rc, err);
}

void schema_save(buffer *out, const schema *s)
{
    buffer_add_u8(out, '{');
    json_put_uint(out, "version", s->version);
    json_put_uint(out, "epoch", s->epoch);
    json_put_bool(out, "may_hold_unmapped", schema_body_of(s)->may_hold_unmapped);
    json_put_raw(out, "fields", "[");
    for (uint32_t i = 0; i < s->field_count; i++) {
        json_add_comma(out);
        json_add_string(out, slice_of_string(s->fields[i]->name));
    }
    buffer_add_u8(out, ']');
    json_add_key(out, "settings");
    schema_add_settings(out, s);
    json_add_key(out, "mappings");
    schema_add_mappings(out, s);
    buffer_add_u8(out, '}');
}

status schema_load(const schema **out, slice saved, error_info *err)
{
    draft d;
    status rc = draft_restore(&d, saved, err);
    if (rc == STATUS_OK)
        rc = draft_build(&d, err);
    if (rc == STATUS_INVALID) {
        err->type = NULL;
        error_prefix(err, "the stored schema is not valid");
        rc = error_with_code(err, STATUS_CORRUPT);
    }
    return draft_close(out, &d, rc);
}

const schema_field *schema_find(const schema *s, slice name)
{
    const slice alias = SLICE_LITERAL(".keyword");
    const schema_field *field = schema_find_exact(s, name);
    if (field != NULL || name.size <= alias.size || !slice_equal(slice_drop(name, name.size - alias.size), alias))
        return field;
    field = schema_find_exact(s, slice_take(name, name.size - alias.size));
    return field != NULL && field->type == FIELD_KEYWORD && key_part_of(&s->key, field) >= 0 ? field : NULL;
}

const schema_field *schema_find_column(const schema *s, slice column)
{
    const schema_body *body = schema_body_of(s);
    const uint32_t number = intern_find(&body->columns, column);
    return number != INTERN_NONE ? body->column_fields[number] : NULL;
}

void schema_add_mappings(buffer *out, const schema *s)
{
    buffer_add(out, schema_body_of(s)->mappings_json);
}

void schema_add_settings(buffer *out, const schema *s)
{
    buffer_add(out, schema_body_of(s)->settings_json);
}
