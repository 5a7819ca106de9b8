#include "store/schema/mapping.h"
#include "store/schema/schema_data.h"
#include <stdio.h>
#include <stdlib.h>

#define TYPE_BIT(type) (1U << (type))
#define OBJECTS TYPE_BIT(FIELD_OBJECT)
#define LEAVES (TYPE_BIT(FIELD_DATE + 1) - 1 - OBJECTS)
#define TEXTS TYPE_BIT(FIELD_TEXT)
#define ROOT TYPE_BIT(FIELD_DATE + 1)

enum { PATH_SHOWN_BYTES = 256 };

typedef enum option_rule {
    OPTION_FIXED,     /* Only a redefinition changes it. */
    OPTION_REINDEXES, /* It may change, and rows are then indexed anew. */
    OPTION_FREE,
    OPTION_STICKY,    /* Free, and stays if an update leaves it out. */
    OPTION_PERMANENT, /* Stays if an update leaves it out, and never changes. */
    OPTION_DEFAULT,   /* Supported only at its default. */
} option_rule;

typedef struct option {
    const char *name;
    unsigned types;
    option_rule rule;
    const char *default_text; /* Or NULL. */
} option;

/* In the order in which they are printed. */
static const option OPTIONS[] = {
    {"dynamic", OBJECTS | ROOT, OPTION_STICKY, NULL},
    {"_meta", ROOT, OPTION_STICKY, NULL},
    {"date_detection", ROOT, OPTION_STICKY, NULL},
    {"enabled", OBJECTS, OPTION_FIXED, "true"},
    {"column", OBJECTS | LEAVES, OPTION_PERMANENT, NULL},
    {"encoding", LEAVES, OPTION_STICKY, "binary"},
    {"index", LEAVES, OPTION_FIXED, "true"},
    {"analyzer", TEXTS, OPTION_FIXED, NULL},
    {"search_analyzer", TEXTS, OPTION_FREE, NULL},
    {"format", TYPE_BIT(FIELD_DATE), OPTION_FIXED, "strict_date_optional_time||epoch_millis"},
    {"null_value", LEAVES - TEXTS, OPTION_FIXED, NULL},
    {"ignore_above", TYPE_BIT(FIELD_KEYWORD), OPTION_REINDEXES, NULL},
    {"meta", LEAVES, OPTION_FREE, NULL},
    {"doc_values", LEAVES - TEXTS, OPTION_DEFAULT, "true"},
    {"store", LEAVES, OPTION_DEFAULT, "false"},
    {"coerce", LEAVES - TEXTS, OPTION_DEFAULT, "true"},
    {"ignore_malformed", LEAVES - TEXTS, OPTION_DEFAULT, "false"},
    {"fielddata", TEXTS, OPTION_DEFAULT, "false"},
    {"norms", TEXTS, OPTION_DEFAULT, "true"},
    {"norms", TYPE_BIT(FIELD_KEYWORD), OPTION_DEFAULT, "false"},
    {"index_options", TEXTS, OPTION_DEFAULT, "positions"},
    {"position_increment_gap", TEXTS, OPTION_DEFAULT, "100"},
    {"numeric_detection", ROOT, OPTION_DEFAULT, "false"},
    {"_source", ROOT, OPTION_DEFAULT, "{\"enabled\":true}"},
};

typedef struct merger {
    merge_mode mode;
    bool *reindex;
    arena memory;
    error_info *err;
} merger;

/* Where in the mapping a merge is. */
typedef struct place {
    char path[PATH_SHOWN_BYTES];
    int depth;
    bool is_multi_field;
    bool is_new;
} place;

bool mapping_set(json_object *object, const char *name, json_object *value)
{
    if (value != NULL && json_object_object_add(object, name, value) == 0)
        return true;
    json_object_put(value);
    return false;
}

json_object *mapping_child(json_object *object, const char *name)
{
    if (json_member(object, name) == NULL && !mapping_set(object, name, json_object_new_object()))
        return NULL;
    return json_member(object, name);
}

status mapping_check_name(slice name, bool is_top_level, error_info *err)
{
    static const char *const RESERVED[] = {"_id",      "_index",   "_source",       "_seq_no",      "_version",
                                           "_routing", "_ignored", "_primary_term", "_field_names", "_rowbridge"};
    if (name.size > SCHEMA_NAME_BYTES_MAX)
        return error_typed(err, STATUS_INVALID, MAPPING_ERROR, "field name [%.*s] is longer than %d bytes",
                           SLICE_ARGS(name), SCHEMA_NAME_BYTES_MAX);
    size_t dots = 0;
    while (dots < name.size && name.data[name.size - 1 - dots] == '.')
        dots++;
    if (dots > 1 || (dots == 1 && name.size == 1))
        return error_typed(err, STATUS_INVALID, MAPPING_ERROR,
                           "field name cannot contain only the character [.], as at the end of [%.*s]",
                           SLICE_ARGS(name));
    slice rest = name;
    for (bool more = true; more; is_top_level = false) {
        slice step;
        more = slice_cut(&step, &rest, '.');
        size_t spaces = 0;
        while (spaces < step.size && step.data[spaces] == ' ')
            spaces++;
        if (spaces == step.size)
            return error_typed(err, STATUS_INVALID, MAPPING_ERROR,
                               "field name [%.*s] is empty, or has nothing before or after a dot", SLICE_ARGS(name));
        for (size_t i = 0; is_top_level && step.data[0] == '_' && i < COUNT_OF(RESERVED); i++) {
            if (slice_is(step, RESERVED[i]))
                return error_typed(err, STATUS_INVALID, MAPPING_ERROR,
                                   "Field [%s] is a metadata field and cannot be added inside a document", RESERVED[i]);
        }
    }
    return STATUS_OK;
}

static bool same_text(json_object *a, json_object *b)
{
    return a == NULL || b == NULL ? a == b : slice_equal(json_text(a), json_text(b));
}

static const char *shown(json_object *value, const option *o)
{
    return value != NULL ? json_object_get_string(value) : o->default_text != NULL ? o->default_text : "default";
}

static status merge_option(merger *m, json_object *target, json_object *update, const option *o, const place *at)
{
    json_object *old = json_member(target, o->name);
    json_object *given = json_member(update, o->name);
    if (given == NULL && (o->rule == OPTION_STICKY || o->rule == OPTION_PERMANENT || o->types == OBJECTS))
        return STATUS_OK;
    if (given != NULL && o->default_text != NULL && slice_is(json_text(given), o->default_text))
        given = NULL;
    if (same_text(old, given))
        return STATUS_OK;
    if (o->rule == OPTION_DEFAULT)
        return error_typed(m->err, STATUS_INVALID, MAPPING_ERROR,
                           "parameter [%s] on mapper [%s] is supported only as [%s]", o->name, at->path,
                           o->default_text);
    if (!at->is_new && (o->rule == OPTION_PERMANENT || (o->rule == OPTION_FIXED && m->mode == MERGE_EXTEND)))
        return error_set(
            m->err, STATUS_INVALID,
            "Mapper for [%s] conflicts with existing mapper: Cannot update parameter [%s] from [%s] to [%s]", at->path,
            o->name, shown(old, o), shown(given, o));
    *m->reindex |= !at->is_new && (o->rule == OPTION_FIXED || o->rule == OPTION_REINDEXES);
    if (given == NULL) {
        json_object_object_del(target, o->name);
        return STATUS_OK;
    }
    /* Elasticsearch prints `dynamic` as a string, however it was given. */
    json_object *value = strcmp(o->name, "dynamic") == 0 ? json_object_new_string(json_object_get_string(given))
                                                         : json_object_get(given);
    return mapping_set(target, o->name, value) ? STATUS_OK : error_no_memory(m->err);
}

static bool has_option(const char *name, unsigned type_bit)
{
    for (size_t i = 0; i < COUNT_OF(OPTIONS); i++) {
        if ((OPTIONS[i].types & type_bit) && strcmp(OPTIONS[i].name, name) == 0)
            return true;
    }
    return false;
}

static status merge_member(merger *m, json_object *members, slice name, json_object *update, place at);

/* Everything in a definition but its type. */
static status merge_contents(merger *m, json_object *target, json_object *update, unsigned type_bit, place at)
{
    const char *children = type_bit & LEAVES ? "fields" : "properties";
    json_object_iter member;
    json_object_object_foreachC (update, member) {
        if (!has_option(member.key, type_bit) && (strcmp(member.key, children) != 0 || at.is_multi_field) &&
            (strcmp(member.key, "type") != 0 || type_bit == ROOT))
            return error_typed(m->err, STATUS_INVALID, MAPPING_ERROR,
                               "unknown or unsupported parameter [%.200s] on mapper [%s]", member.key, at.path);
    }
    status rc = STATUS_OK;
    for (size_t i = 0; i < COUNT_OF(OPTIONS) && rc == STATUS_OK; i++) {
        if (OPTIONS[i].types & type_bit)
            rc = merge_option(m, target, update, &OPTIONS[i], &at);
        else if (!has_option(OPTIONS[i].name, type_bit))
            json_object_object_del(target, OPTIONS[i].name); /* It belonged to the field's old type. */
    }

    json_object *given = json_member(update, children);
    if (rc != STATUS_OK || given == NULL)
        return rc;
    if (!json_object_is_type(given, json_type_object))
        return error_typed(m->err, STATUS_INVALID, MAPPING_ERROR, "[%s] of mapper [%s] must be an object", children,
                           at.path);
    json_object *members = mapping_child(target, children);
    if (members == NULL)
        return error_no_memory(m->err);
    at.is_multi_field = type_bit & LEAVES;
    json_object_object_foreachC (given, member) {
        rc = mapping_check_name(slice_of_string(member.key), type_bit == ROOT, m->err);
        if (rc == STATUS_OK)
            rc = merge_member(m, members, slice_of_string(member.key), member.val, at);
        if (rc != STATUS_OK)
            break;
    }
    return rc;
}

static status merge_type(merger *m, json_object *target, field_type type, const place *at)
{
    field_type old = type;
    if (!at->is_new)
        field_type_parse(&old, json_text(json_member(target, "type")));
    if (old != type && (m->mode == MERGE_EXTEND || old == FIELD_OBJECT || type == FIELD_OBJECT))
        return error_set(m->err, STATUS_INVALID, "mapper [%s] cannot be changed from type [%s] to [%s]", at->path,
                         field_type_name(old), field_type_name(type));
    if (type == FIELD_OBJECT && at->is_multi_field)
        return error_typed(m->err, STATUS_INVALID, MAPPING_ERROR,
                           "multi-field [%s] needs a type other than object, and no dot in its name", at->path);
    *m->reindex |= old != type;
    return mapping_set(target, "type", json_object_new_string(field_type_name(type))) ? STATUS_OK
                                                                                      : error_no_memory(m->err);
}

static status declared_type(field_type *out, json_object *update, const place *at, error_info *err)
{
    json_object *name = json_member(update, "type");
    *out = FIELD_OBJECT;
    if (!json_object_is_type(update, json_type_object))
        return error_typed(err, STATUS_INVALID, MAPPING_ERROR, "the mapping of field [%s] must be an object", at->path);
    if (name != NULL && !field_type_parse(out, json_text(name)))
        return error_typed(err, STATUS_INVALID, MAPPING_ERROR, "type [%.*s] of field [%s] is not supported",
                           SLICE_ARGS(json_text(name)), at->path);
    return STATUS_OK;
}

/* `at` is the parent's place. A dotted name stands for objects that nest. */
static status merge_member(merger *m, json_object *members, slice name, json_object *update, place at)
{
    slice step;
    const bool nests = slice_cut(&step, &name, '.');
    const char *key = arena_string(&m->memory, step);
    if (key == NULL)
        return error_no_memory(m->err);
    const size_t used = at.depth > 0 ? strlen(at.path) : 0;
    (void)snprintf(at.path + used, sizeof at.path - used, "%s%s", at.depth > 0 ? "." : "", key);
    if (++at.depth > SCHEMA_DEPTH_MAX + (at.is_multi_field ? 1 : 0))
        return error_set(m->err, STATUS_INVALID, "Limit of mapping depth [%d] has been exceeded due to field [%s]",
                         SCHEMA_DEPTH_MAX, at.path);
    at.is_new = json_member(members, key) == NULL;
    json_object *target = mapping_child(members, key);
    if (target == NULL)
        return error_no_memory(m->err);

    field_type type = FIELD_OBJECT;
    status rc = nests ? STATUS_OK : declared_type(&type, update, &at, m->err);
    if (rc == STATUS_OK)
        rc = merge_type(m, target, type, &at);
    if (rc != STATUS_OK)
        return rc;
    if (!nests)
        return merge_contents(m, target, update, TYPE_BIT(type), at);
    members = mapping_child(target, "properties");
    return members != NULL ? merge_member(m, members, name, update, at) : error_no_memory(m->err);
}

status mapping_merge(json_object *target, bool *reindex, json_object *update, merge_mode mode, error_info *err)
{
    *reindex = false;
    if (update == NULL)
        return STATUS_OK;
    if (!json_object_is_type(update, json_type_object))
        return error_typed(err, STATUS_INVALID, MAPPING_ERROR, "[mappings] must be an object");
    if (json_member(update, "_doc") != NULL)
        return error_set(err, STATUS_INVALID, "The mapping definition cannot be nested under a type [_doc]");
    merger m = {.mode = mode, .reindex = reindex, .err = err};
    const status rc = merge_contents(&m, target, update, ROOT, (place){.path = "_doc"});
    arena_free(&m.memory);
    return rc;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

const char **mapping_sorted_names(size_t *count, json_object *members, arena *memory)
{
    *count = 0;
    const char **names =
        arena_array(memory, const char *, members ? (size_t)json_object_object_length(members) + 1 : 1);
    if (names == NULL || members == NULL)
        return names;
    json_object_iter member;
    json_object_object_foreachC (members, member) {
        names[(*count)++] = member.key;
    }
    qsort((void *)names, *count, sizeof *names, compare_names);
    return names;
}

void mapping_add(buffer *out, json_object *mapping, arena *memory)
{
    const char *children = json_member(mapping, "fields") != NULL ? "fields" : "properties";
    json_object *members = json_member(mapping, children);
    json_object *type = json_member(mapping, "type");
    size_t count;
    const char **names = mapping_sorted_names(&count, members, memory);
    out->failed |= names == NULL;

    buffer_add_u8(out, '{');
    if (type != NULL && (count == 0 || !slice_is(json_text(type), "object")))
        json_put_slice(out, "type", json_text(type));
    for (size_t i = 0; i < COUNT_OF(OPTIONS); i++) {
        json_object *value = json_member(mapping, OPTIONS[i].name);
        if (value != NULL) {
            json_add_key(out, OPTIONS[i].name);
            json_add_value(out, value);
        }
    }
    if (names != NULL && count > 0) {
        json_put_raw(out, children, "{");
        for (size_t i = 0; i < count; i++) {
            json_add_key(out, names[i]);
            mapping_add(out, json_member(members, names[i]), memory);
        }
        buffer_add_u8(out, '}');
    }
    buffer_add_u8(out, '}');
}

/* mapping_add leaves out the type of an object that has members. */
static bool restore_object_types(json_object *mapping)
{
    json_object *members = json_member(mapping, "properties");
    if (members == NULL)
        return true;
    json_object_iter member;
    json_object_object_foreachC (members, member) {
        if (json_member(member.val, "type") == NULL &&
            !(mapping_set(member.val, "type", json_object_new_string("object")) && restore_object_types(member.val)))
            return false;
    }
    return true;
}

status mapping_read(json_object **out, slice text, error_info *err)
{
    const status rc = json_read(out, text, err);
    return rc != STATUS_OK || restore_object_types(*out) ? rc : error_no_memory(err);
}
