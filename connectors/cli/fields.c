#include "connectors/cli/fields.h"
#include "query/parse/field_names.h"
#include "store/base/names.h"
#include "store/base/text.h"

static json_object *known_fields(field_check *check)
{
    invocation *call = check->call;
    json_object *reply = NULL;
    error_info ignored; /* The request itself meets the same failure, and reports it. */
    if (check->fetched)
        return check->known;
    check->fetched = true;
    session_target(call->session, call->table, "/_field_caps?fields=*");
    if (session_call(NULL, call->session, "GET", SLICE_EMPTY, &ignored) == STATUS_OK &&
        json_read_in(&reply, call->memory, session_reply_text(call->session), &ignored) == STATUS_OK &&
        json_object_is_type(json_member(reply, "fields"), json_type_object))
        check->known = json_member(reply, "fields");
    return check->known;
}

/* The field that the name stands for, or NULL after a note. */
static const char *find(field_check *check, const char *name, bool loosely)
{
    const bool is_special = name[0] == 0 || name[0] == '_' || strchr(name, '*') != NULL;
    if (is_special || known_fields(check) == NULL || json_member(check->known, name) != NULL)
        return name;
    const char *agreeing = NULL;
    size_t agreements = 0;
    suggestion near = {.typed = name};
    json_object_object_foreach (check->known, field, types) {
        slice rest = slice_of_string(name);
        /* A string key field also answers to NAME.keyword. */
        if (json_member(types, "keyword") != NULL && slice_starts_with(rest, slice_of_string(field)) &&
            slice_is(slice_drop(rest, strlen(field)), ".keyword"))
            return name;
        if (names_agree(rest, slice_of_string(field)) && agreements++ == 0)
            agreeing = field;
        suggestion_offer(&near, field);
    }
    if (loosely && agreements == 1)
        return agreeing;
    const char *table = check->call->table;
    if (near.best != NULL)
        display_note("%s has no field [%s]; did you mean [%s]?", table, name, near.best);
    else
        display_note("%s has no field [%s]; `rowbridge schema` lists those that it has.", table, name);
    return NULL;
}

slice fields_resolve(field_check *check, slice name)
{
    const char *typed = arena_string(check->call->memory, name), *field = typed ? find(check, typed, true) : NULL;
    return field ? slice_of_string(field) : name;
}

const char *fields_sort_suffix(field_check *check, slice name)
{
    buffer path = {0};
    buffer_add(&path, name);
    const bool is_text = json_member(json_member(check->known, buffer_string(&path)), "text") != NULL;
    buffer_add_string(&path, ".keyword");
    const bool has_keyword = json_member(check->known, buffer_string(&path)) != NULL;
    buffer_free(&path);
    return is_text && has_keyword ? ".keyword" : "";
}

static const char *keep(field_check *check, buffer *text)
{
    const char *kept = text->failed ? NULL : arena_string(check->call->memory, buffer_slice(text));
    buffer_free(text);
    return kept;
}

const char *fields_resolve_list(field_check *check, const char *list)
{
    buffer out = {0};
    if (list == NULL)
        return NULL;
    for (slice rest = slice_of_string(list), item; rest.size > 0;) {
        slice_cut(&item, &rest, ',');
        buffer_add_string(&out, out.size > 0 ? "," : "");
        buffer_add(&out, fields_resolve(check, text_trim(item)));
    }
    return keep(check, &out);
}

const char *fields_resolve_query_string(field_check *check, slice text)
{
    buffer out = {0}, name = {0};
    size_t copied = 0, at = 0;
    for (slice written; query_string_next_field(&written, text, &at);) {
        buffer_set(&name, SLICE_EMPTY);
        query_string_unescape(&name, written);
        const slice field = fields_resolve(check, buffer_slice(&name));
        if (slice_equal(field, buffer_slice(&name)))
            continue;
        const size_t start = (size_t)(written.data - text.data);
        buffer_add(&out, slice_drop(slice_take(text, start), copied));
        query_string_escape(&out, field);
        copied = start + written.size;
    }
    buffer_add(&out, slice_drop(text, copied));
    out.failed |= name.failed;
    buffer_free(&name);
    return keep(check, &out);
}

/* Whether a clause of this kind is {"FIELD": ...}. */
static bool is_keyed_by_field(const char *kind, json_object *clause)
{
    static const char *const kinds[] = {
        "term",   "terms",    "range",  "match", "match_phrase",     "match_phrase_prefix",
        "prefix", "wildcard", "regexp", "fuzzy", "match_bool_prefix"};
    if (!json_object_is_type(clause, json_type_object) || json_member(clause, "field") != NULL)
        return false;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcmp(kinds[i], kind) == 0)
            return true;
    return false;
}

static void check_value(field_check *check, const char *key, json_object *value)
{
    if (json_object_is_type(value, json_type_array)) {
        for (size_t i = 0; i < json_list_count(value); i++)
            check_value(check, "", json_list_at(value, i));
    } else if (json_object_is_type(value, json_type_object)) {
        const bool names_fields = is_keyed_by_field(key, value);
        json_object_object_foreach (value, name, member) {
            if (!names_fields)
                check_value(check, name, member);
            else if (strcmp(name, "boost") != 0)
                find(check, name, false);
        }
    } else if (strcmp(key, "field") == 0 && value != NULL) {
        find(check, json_object_get_string(value), false);
    }
}

void fields_check_request(field_check *check, json_object *request)
{
    check_value(check, "", request);
}
