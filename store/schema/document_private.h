/* store/schema/document_private.h: what the writer and the readers of documents share. */
#pragma once
#include "store/schema/document.h"
#include "store/schema/schema_private.h"

/* Cells. */

/* The cell's value as a tree that lives in `memory`. */
status cell_read_json(json_object **out, const cell *c, arena *memory, error_info *err);

/* The name of the top-level member that a cell holds, or false if it is no part of the document.
 * `field` is that of the cell's column, or NULL; `cells` is the whole row. */
bool cell_member_name(slice *out, const schema *s, const schema_field *field, const cell *c, slice cells);

/* document_add_source without a filter, and without the key fields that have no cell. */
status document_add_cells_source(buffer *out, const schema *s, slice cells, error_info *err);

/* Writing. */

/* As document_from_json, for an object that is some or all of the row with this stored key. */
status document_from_source(document *doc, const schema *s, json_object *source, slice key, error_info *err);
status document_require_object(json_object *value, const char *what, error_info *err);
status document_check_size(const document *doc, error_info *err);

/* A walk takes a document's values to their fields. It goes on after a fault, and keeps the first. */

typedef struct walk walk;
struct walk {
    const schema *schema;
    arena *scratch;
    /* One value of a field that is no object or multi-field; `value` is NULL for a null. */
    void (*leaf)(walk *w, const schema_field *field, const scalar *value);
    /* A member of a strict or dynamic `object` that no field covers. May be NULL. */
    void (*unmapped)(walk *w, const schema_field *object, slice name, json_object *value);
    status outcome;
    error_info *err;
    error_info later_fault;
};

/* Where to put a fault, and how to record one that was put there. */
static inline error_info *walk_error(walk *w)
{
    return w->outcome == STATUS_OK ? w->err : &w->later_fault;
}

void walk_fail(walk *w, status rc);

void walk_json(walk *w, const schema_field *field, json_object *value);
void walk_member(walk *w, const schema_field *object, slice name, json_object *value); /* `name` may have dots. */
/* A cell of the document: that of `field`, or if that is NULL of the top-level member `name`. */
void walk_cell(walk *w, const schema_field *field, slice name, const cell *c);

/* Records the fields that dynamic mapping makes for a member of `object`, as definitions by whole
 * path, in the JSON object `found`. */
void dynamic_infer(walk *w, json_object *found, const schema_field *object, slice name, json_object *value);
