/* connectors/files/envelope.h: the parts of a JSON record that names its row.
 *
 *     {"_id": "7", "_source": {"a": 1}, "_cells": {"f:q": "\\x00"}}     an export, or a search hit
 *     {"_id": "7", "a": 1}
 */
#pragma once
#include "store/base/json.h"

/* The members live as long as the arena's memory. */
typedef struct envelope {
    json_object *source;
    json_object *cells; /* Or NULL. */
    bool has_id;
    bool wrapped; /* It is of the first kind. */
    slice id;
} envelope;

/* False if the text is surely a plain document, which is far quicker to tell than to parse it. */
bool envelope_is_possible(slice text);

/* For a line that may be just {"_id":"7","_source":TEXT}, with nothing escaped in its id. Nothing is parsed, so it
 * is that only if *source turns out to be one JSON value. */
bool envelope_cut(slice *id, slice *source, slice text);

/* Takes a plain document too. STATUS_INVALID if the text is no JSON object. */
status envelope_read(envelope *out, arena *memory, slice text, error_info *err);
