#include "connectors/cli/import/design.h"
#include "connectors/cli/import/flags.h"
#include "store/base/names.h"
#include "store/base/text.h"

/* Sets a member to the JSON in call->body, and empties that. */
static status set_member(json_object *object, const char *name, invocation *call, error_info *err)
{
    json_object *value = NULL;
    status rc = buffer_status(&call->body, err);
    if (rc == STATUS_OK && (rc = json_read(&value, buffer_slice(&call->body), err)) == STATUS_OK &&
        json_object_object_add(object, name, value) != 0)
        rc = error_no_memory(err);
    buffer_clear(&call->body);
    return rc;
}

/* The field that a name in a flag means: the one that has just that name, or else one that agrees with it. */
static slice respell(slice name, const schema *known)
{
    if (known == NULL || schema_find(known, name) != NULL)
        return name;
    for (size_t i = 0; i < known->field_count; i++)
        if (names_agree(name, slice_of_string(known->fields[i]->name)))
            return slice_of_string(known->fields[i]->name);
    return name;
}

/* From --key. Its names take their spelling from `known` and `found`, either of which may be NULL. */
static status set_key(json_object *body, invocation *call, const schema *known, const survey *found, error_info *err)
{
    buffer *out = &call->body;
    buffer_add_string(out, "{\"parts\":[");
    for (slice rest = slice_of_string(arguments_flag(&call->args, "key")), part; rest.size > 0;) {
        bool descending;
        slice_cut(&part, &rest, ',');
        const char *name = arena_string(call->memory, respell(command_split_order(&descending, part), known));
        if (name == NULL)
            return error_no_memory(err);
        json_add_comma(out);
        buffer_add_u8(out, '{');
        json_put_string(out, "field", found ? survey_respell(found, name) : name);
        json_put_string(out, "order", descending ? "desc" : "asc");
        buffer_add_u8(out, '}');
    }
    buffer_add_string(out, "]}");
    return set_member(json_member(body, "settings"), "rowkey", call, err);
}

/* Whether inference itself could have written this mapping, so that nobody's choice is lost with it. */
static bool is_inferred(json_object *mapping)
{
    static const char *const plain[] = {
        "{\"type\":\"long\"}", "{\"type\":\"double\"}", "{\"type\":\"boolean\"}", "{\"type\":\"date\"}",
        "{\"type\":\"text\",\"fields\":{\"keyword\":{\"type\":\"keyword\",\"ignore_above\":256}}}"};
    json_object *members = json_member(mapping, "properties");
    if (members != NULL && json_object_object_length(mapping) == 1) {
        json_object_object_foreach (members, name, member) {
            (void)name;
            if (!is_inferred(member))
                return false;
        }
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        if (slice_is(json_text(mapping), plain[i]))
            return true;
    return false;
}

/* A replacement infers its types anew, except those that someone chose and --type leaves alone. */
static void forget_inferred(json_object *mappings, const file_hints *hints)
{
    json_object *properties = json_member(mappings, "properties");
    if (properties == NULL || json_member(mappings, "dynamic") != NULL)
        return;
    json_object_object_foreach (properties, name, mapping) {
        bool forget = is_inferred(mapping);
        for (size_t i = 0; i < hints->field_count; i++)
            forget |= hint_names(&hints->fields[i], name) ||
                      names_agree(slice_of_string(hints->fields[i].name), slice_of_string(name));
        if (forget)
            json_object_object_del(properties, name);
    }
}

/* A table keeps its key; `wanted` has the one that --key gives. */
static status check_same_key(const key_design *have, const key_design *wanted, invocation *call, error_info *err)
{
    int64_t buckets = have->buckets;
    status rc = arguments_int(&buckets, &call->args, "salt", 1, KEY_BUCKETS_MAX, err);
    buffer had = {0}, given = {0};
    command_add_key(&had, have);
    command_add_key(&given, wanted);
    if (rc == STATUS_OK && (buckets != have->buckets || !slice_equal(buffer_slice(&had), buffer_slice(&given))))
        rc = error_set(err, STATUS_CONFLICT,
                       "%s has the key '%s' in %u bucket%s; --replace builds it anew under another", call->table,
                       had.size ? buffer_string(&had) : "_id", have->buckets, plural(have->buckets));
    buffer_free(&had);
    buffer_free(&given);
    return rc;
}

static status make_base(table_design *design, invocation *call, json_object *body, error_info *err)
{
    const char *key = arguments_flag(&call->args, "key");
    const bool keeps_table = design->exists && arguments_flag(&call->args, "replace") == NULL;
    const schema *wanted = NULL;
    const schema *present = NULL;
    status rc = design->exists ? schema_create(&present, body, err) : STATUS_OK;
    design->hints.key_is_open = key != NULL && !keeps_table;
    if (rc == STATUS_OK && keeps_table)
        design->base = schema_retain(present);
    if (rc == STATUS_OK && key != NULL)
        rc = set_key(body, call, present, NULL, err);
    if (keeps_table)
        json_object_object_del(body, "mappings");
    else
        forget_inferred(json_member(body, "mappings"), &design->hints);
    if (rc == STATUS_OK)
        rc = schema_create(keeps_table ? &wanted : &design->base, body, err);
    if (rc == STATUS_OK && keeps_table)
        rc = check_same_key(&design->base->key, &wanted->key, call, err);
    schema_release(wanted);
    schema_release(present);
    return rc;
}

status design_start(table_design *design, invocation *call, error_info *err)
{
    json_object *body;
    status rc = session_table_body(&body, call->session, call->table, err);
    design->exists = rc == STATUS_OK;
    if (rc == STATUS_NOT_FOUND)
        rc = json_read(&body, SLICE_LITERAL("{\"settings\":{}}"), err);
    if (rc == STATUS_OK)
        rc = make_base(design, call, body, err);
    json_object_put(body);
    if (rc != STATUS_OK)
        return rc;
    const key_design *key = &design->base->key;
    if (key->part_count == 0 &&
        (arguments_flag(&call->args, "salt") != NULL || arguments_flag(&call->args, "salt-on") != NULL))
        return error_usage(err, "a salt needs a key; give one with --key");
    design->hints.table = design->base;
    for (size_t i = 0; rc == STATUS_OK && i < key->part_count; i++)
        rc =
            flags_add_hint(&design->hints, call->memory, slice_of_string(key->parts[i].field->name), FIELD_OBJECT, err);
    return rc;
}

static status read_body(json_object **out, invocation *call, const schema *s, error_info *err)
{
    command_add_table_body(&call->body, s);
    const status rc = json_read_in(out, call->memory, buffer_slice(&call->body), err);
    buffer_clear(&call->body);
    return rc;
}

/* The salt goes on the first part that is no date, so that one entity's rows stay in one bucket. */
static status add_salt(table_design *design, invocation *call, error_info *err)
{
    const key_design *key = &design->result->key;
    size_t entity = 0;
    while (entity < key->part_count && key->parts[entity].field->type == FIELD_DATE)
        entity++;
    json_object *body;
    status rc = read_body(&body, call, design->result, err);
    buffer_set(&call->body, SLICE_LITERAL("{"));
    json_put_string(&call->body, "buckets", arguments_flag(&call->args, "salt"));
    json_put_raw(&call->body, "on", "[");
    const char *given = arguments_flag(&call->args, "salt-on");
    if (given == NULL)
        json_add_string(&call->body, slice_of_string(key->parts[entity < key->part_count ? entity : 0].field->name));
    for (slice rest = slice_of_string(given ? given : ""), name; rest.size > 0;) {
        slice_cut(&name, &rest, ',');
        json_add_comma(&call->body);
        json_add_string(&call->body, respell(text_trim(name), design->result));
    }
    buffer_add_string(&call->body, "]}");
    const schema *salted = NULL;
    if (rc != STATUS_OK ||
        (rc = set_member(json_member(json_member(body, "settings"), "rowkey"), "salt", call, err)) != STATUS_OK ||
        (rc = schema_create(&salted, body, err)) != STATUS_OK)
        return rc;
    schema_release(design->result);
    design->result = salted;
    return STATUS_OK;
}

/* JSON keeps its names as written, so it is the key that gives way: --key ID becomes `id`. */
static status respell_key(const schema **out, const table_design *design, invocation *call, const survey *found,
                          error_info *err)
{
    json_object *body;
    status rc = read_body(&body, call, design->base, err);
    if (rc == STATUS_OK)
        rc = set_key(body, call, design->base, found, err);
    return rc == STATUS_OK ? schema_create(out, body, err) : rc;
}

status design_finish(table_design *design, invocation *call, const survey *found, error_info *err)
{
    json_object *additions;
    const size_t count = survey_add_mappings(&design->additions, found);
    const schema *respelled = NULL;
    status rc = buffer_status(&design->additions, err);
    if (rc == STATUS_OK && design->hints.key_is_open)
        rc = respell_key(&respelled, design, call, found, err);
    if (rc == STATUS_OK &&
        (rc = json_read_in(&additions, call->memory, buffer_slice(&design->additions), err)) == STATUS_OK)
        rc = schema_merge(&design->result, respelled ? respelled : design->base, additions, err);
    schema_release(respelled);
    if (count == 0)
        buffer_clear(&design->additions);
    const bool is_new = !design->exists || arguments_flag(&call->args, "replace") != NULL;
    return rc == STATUS_OK && is_new && arguments_flag(&call->args, "salt") != NULL ? add_salt(design, call, err) : rc;
}

void design_free(table_design *design)
{
    schema_release(design->base);
    schema_release(design->result);
    buffer_free(&design->additions);
}
