/* Merges the `doc` of an `_update` into a row, parsing only the cells that it can change. */
#include "store/schema/document_private.h"

/* `target` comes to share parts of `changes`, but adds only to objects of its own. */
static bool merge_objects(json_object *target, json_object *changes)
{
    json_object_iter member;
    json_object_object_foreachC (changes, member) {
        json_object *old = json_member(target, member.key);
        if (json_object_is_type(old, json_type_object) && json_object_is_type(member.val, json_type_object)) {
            if (!merge_objects(old, member.val))
                return false;
        } else if (json_object_object_add(target, member.key, json_object_get(member.val)) != 0) {
            json_object_put(member.val);
            return false;
        }
    }
    return true;
}

static bool has_nested_part(const key_design *design)
{
    for (size_t i = 0; i < design->part_count; i++) {
        if (design->parts[i].field->parent != NULL)
            return true;
    }
    return false;
}

/* Whether an update can leave a cell as it is, unparsed. It cannot if it names the cell's field, or if the cell has no
 * field, which it may now get, or may hide an older one. An object might spell a key field that the update spells
 * again, with dots. */
static bool is_spared(const schema *s, const cell *c, json_object *changes)
{
    const schema_field *field = schema_find_column(s, c->column);
    return field != NULL && (field->type != FIELD_OBJECT || !has_nested_part(&s->key)) && !field->has_own_column &&
           !json_object_object_get_ex(changes, field->name, NULL);
}

/* Raw cells go to both: they stay, unless a field reads them, and its cell then takes their place. */
static void split_cells(buffer *rewritten, buffer *kept, const schema *s, slice cells, json_object *changes)
{
    for (cell c; cells_next(&c, &cells);) {
        const bool spared = is_spared(s, &c, changes);
        if (!spared)
            cells_add(rewritten, &c);
        if (spared || c.type == CELL_BYTES)
            cells_add(kept, &c);
    }
}

static status lay_over(document *doc, slice kept, error_info *err)
{
    buffer merged = {0};
    cells_merge(&merged, kept, buffer_slice(&doc->cells), false);
    buffer_free(&doc->cells);
    doc->cells = merged;
    return document_check_size(doc, err);
}

status document_from_update(document *doc, const schema *s, const row *old, json_object *changes, error_info *err)
{
    status rc = document_require_object(changes, "[doc]", err);
    if (rc != STATUS_OK)
        return rc;
    json_object *source = NULL;
    buffer rewritten = {0};
    buffer kept = {0};
    buffer text = {0};
    split_cells(&rewritten, &kept, s, old->cells, changes);
    rc = rewritten.failed || kept.failed ? error_no_memory(err)
                                         : document_add_cells_source(&text, s, buffer_slice(&rewritten), err);
    if (rc == STATUS_OK)
        rc = json_read(&source, buffer_slice(&text), err);
    if (rc == STATUS_OK && !merge_objects(source, changes))
        rc = error_no_memory(err);
    if (rc == STATUS_OK)
        rc = document_from_source(doc, s, source, old->key, err);
    if (rc == STATUS_OK && kept.size > 0)
        rc = lay_over(doc, buffer_slice(&kept), err);
    json_object_put(source);
    buffer_free(&rewritten);
    buffer_free(&kept);
    buffer_free(&text);
    return rc;
}
