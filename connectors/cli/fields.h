/* connectors/cli/fields.h: the names of fields that someone typed, checked against the table's.
 *
 * A search on a field that no table has finds nothing, and is no error, which looks just like a true answer. So a
 * name that differs from a field's only in case or spacing (names.h) is taken as that field, and any other gets a
 * note, with the nearest. Names are only advice: if they cannot be fetched, all stays as typed.
 *
 * Ownership: all that these return lives in call->memory. They use the session, so call them before aiming it.
 */
#pragma once
#include "connectors/cli/command.h"

/* Set only `call`. The table's names are fetched when the first is needed. */
typedef struct field_check {
    invocation *call;
    bool fetched;
    json_object *known; /* An object with a member for each field; or NULL. */
} field_check;

slice fields_resolve(field_check *check, slice name);

/* What to add to a field's name to sort by it: ".keyword" for text that has one, or else "". */
const char *fields_sort_suffix(field_check *check, slice name);

/* Each returns its text with the names resolved, or NULL if memory ran out. A NULL list stays NULL. */
const char *fields_resolve_list(field_check *check, const char *list); /* Between commas. */
const char *fields_resolve_query_string(field_check *check, slice text);

/* A request in JSON is sent as written, so this only notes. */
void fields_check_request(field_check *check, json_object *request);
