#include "connectors/files/envelope.h"

bool envelope_is_possible(slice text)
{
    return text.size > 0 && memmem(text.data, text.size, "\"_id\"", 5) != NULL;
}

bool envelope_cut(slice *id, slice *source, slice text)
{
    const slice opening = SLICE_LITERAL("{\"_id\":\""), middle = SLICE_LITERAL("\",\"_source\":");
    if (!slice_starts_with(text, opening) || text.data[text.size - 1] != '}')
        return false;
    text = slice_drop(slice_take(text, text.size - 1), opening.size);
    *id = slice_take(text, json_plain_prefix(text));
    text = slice_drop(text, id->size);
    if (!slice_starts_with(text, middle))
        return false;
    *source = slice_drop(text, middle.size);
    return true;
}

status envelope_read(envelope *out, arena *memory, slice text, error_info *err)
{
    json_object *record;
    *out = (envelope){0};
    const status rc = json_read_in(&record, memory, text, err);
    if (rc != STATUS_OK)
        return rc;
    if (!json_object_is_type(record, json_type_object))
        return error_set(err, STATUS_INVALID, "a row must be a JSON object, not [%.*s]", SLICE_ARGS(text));
    out->source = record;

    json_object *id = json_member(record, "_id");
    if (json_member(id, "$oid") != NULL) /* As MongoDB exports it. */
        id = json_member(id, "$oid");
    if (json_object_is_type(id, json_type_object) || json_object_is_type(id, json_type_array))
        return error_set(err, STATUS_INVALID, "[_id] must be a string or a number, not [%.*s]",
                         SLICE_ARGS(json_text(id)));
    out->has_id = id != NULL;
    if (out->has_id && !arena_copy(&out->id, memory, json_text(id)))
        return error_no_memory(err);

    out->wrapped = out->has_id && json_object_is_type(json_member(record, "_source"), json_type_object);
    if (out->wrapped) {
        out->source = json_member(record, "_source");
        out->cells = json_member(record, "_cells");
    } else {
        json_object_object_del(record, "_id");
    }
    return STATUS_OK;
}
