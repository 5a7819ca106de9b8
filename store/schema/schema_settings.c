/* Reads a table's settings, all but its rowkey. */
#include "store/base/text.h"
#include "store/schema/mapping.h"
#include "store/schema/schema_private.h"

enum { RESULT_WINDOW_DEFAULT = 10000, SHARDS_MAX = 1024, FAMILIES_MAX = 256, FLUSH_BYTES_MIN = 1024 };

#define FALSE_POSITIVE_RATE_DEFAULT 0.01
#define FALSE_POSITIVE_RATE_MIN 1e-6
#define FALSE_POSITIVE_RATE_MAX 0.5
#define TTL_MS_MAX (INT64_MAX / 4) /* So that adding it to a time cannot overflow. */

/* Only the first levels take dotted names, since a family or an analyzer may have a dot in its own. */
static status merge_setting(json_object *target, slice name, json_object *value, int depth, arena *memory,
                            error_info *err)
{
    slice step;
    const bool nests = slice_cut(&step, &name, '.');
    const char *key = arena_string(memory, step);
    if (key == NULL)
        return error_no_memory(err);
    if (depth > SCHEMA_DEPTH_MAX)
        return error_set(err, STATUS_INVALID, "settings nest deeper than %d at [%.200s]", SCHEMA_DEPTH_MAX, key);
    const bool is_group = depth == 0 && slice_is(step, "index");
    const bool merges = is_group || slice_is(step, "mapping") || slice_is(step, "hbase");
    if (!nests && !(merges && json_object_is_type(value, json_type_object)))
        return value == NULL || mapping_set(target, key, json_object_get(value)) ? STATUS_OK : error_no_memory(err);

    json_object *inner = is_group ? target : mapping_child(target, key);
    if (!json_object_is_type(inner, json_type_object))
        return error_set(err, STATUS_INVALID, "setting [%.200s] is given both as a value and as a group", key);
    if (nests)
        return merge_setting(inner, name, value, depth + 1, memory, err);
    json_object_iter member;
    json_object_object_foreachC (value, member) {
        const status rc = merge_setting(inner, slice_of_string(member.key), member.val, depth + 1, memory, err);
        if (rc != STATUS_OK)
            return rc;
    }
    return STATUS_OK;
}

status settings_merge(json_object *target, json_object *given, error_info *err)
{
    static const char *const COUNTS[] = {"number_of_shards", "number_of_replicas", "max_result_window"};
    if (given == NULL)
        return STATUS_OK;
    if (!json_object_is_type(given, json_type_object))
        return error_set(err, STATUS_INVALID, "[settings] must be an object");
    arena memory = {0};
    status rc = STATUS_OK;
    json_object *copy = NULL; /* Merging shares parts of the tree, and then adds to them. */
    if (json_object_deep_copy(given, &copy, NULL) != 0)
        return error_no_memory(err);
    json_object_iter member;
    json_object_object_foreachC (copy, member) {
        if (rc == STATUS_OK)
            rc = merge_setting(target, slice_of_string(member.key), member.val, 0, &memory, err);
    }
    /* Elasticsearch prints its own settings as strings. */
    for (size_t i = 0; i < COUNT_OF(COUNTS) && rc == STATUS_OK; i++) {
        json_object *count = json_member(target, COUNTS[i]);
        if (count != NULL && !mapping_set(target, COUNTS[i], json_object_new_string(json_object_get_string(count))))
            rc = error_no_memory(err);
    }
    json_object_put(copy);
    arena_free(&memory);
    return rc;
}

static size_t bloom_prefix_size(const void *context, slice key)
{
    const schema_body *body = context;
    const key_design *design = &body->shown.key;
    if (design->part_count == 0)
        return key.size >= body->prefix_bytes ? body->prefix_bytes : 0;
    /* The last part of a text key has no terminator, so a bound never shows that it is whole. */
    slice parts[KEY_PARTS_MAX];
    if ((design->style == KEY_TEXT && body->prefix_parts == design->part_count) ||
        key_split(parts, design, key_unsalted(design, key)) < body->prefix_parts)
        return 0;
    const slice last = parts[body->prefix_parts - 1];
    return (size_t)(last.data - key.data) + last.size;
}

/* A store has one notion of a key's prefix, so the families that use it must agree. */
static status read_prefix(schema_body *body, json_object *given, bool has_rowkey, error_info *err)
{
    const char *name = has_rowkey ? "prefix_parts" : "prefix_length";
    size_t *setting = has_rowkey ? &body->prefix_parts : &body->prefix_bytes;
    int64_t size = has_rowkey ? 1 : 0;
    const status rc = json_option_int(&size, json_member(given, name), name, 1, ROW_KEY_BYTES_MAX, err);
    if (rc != STATUS_OK)
        return rc;
    if (size == 0 || json_member(given, has_rowkey ? "prefix_length" : "prefix_parts") != NULL)
        return error_set(err, STATUS_INVALID,
                         "a prefix bloom covers [prefix_parts] of a rowkey, or with no rowkey [prefix_length] bytes");
    if (*setting != 0 && *setting != (size_t)size)
        return error_set(err, STATUS_INVALID, "[%s] must be the same in every family", name);
    *setting = (size_t)size;
    body->shown.rows.prefix_size = bloom_prefix_size;
    body->shown.rows.prefix_context = body;
    return STATUS_OK;
}

static status read_family(rows_family *family, schema_body *body, json_object *given, bool has_rowkey, error_info *err)
{
    static const char *const KEYS[] = {"bloom", "false_positive_rate", "prefix_parts", "prefix_length", NULL};
    static const char *const BLOOMS[] = {"none", "row", "rowcol", "prefix", NULL};
    int bloom = BLOOM_ROW;
    family->false_positive_rate = FALSE_POSITIVE_RATE_DEFAULT;
    if (family->name[0] == 0 || strchr(family->name, ':') != NULL)
        return error_set(err, STATUS_INVALID, "a family's name is not empty and has no colon");
    status rc = json_check_keys(given, "family", KEYS, err);
    if (rc == STATUS_OK)
        rc = json_option_choice(&bloom, json_member(given, "bloom"), "bloom", BLOOMS, err);
    if (rc == STATUS_OK)
        rc = json_option_double(&family->false_positive_rate, json_member(given, "false_positive_rate"),
                                "false_positive_rate", err);
    if (rc != STATUS_OK)
        return rc;
    if (family->false_positive_rate < FALSE_POSITIVE_RATE_MIN || family->false_positive_rate > FALSE_POSITIVE_RATE_MAX)
        return error_set(err, STATUS_INVALID, "[false_positive_rate] must be from %g to %g", FALSE_POSITIVE_RATE_MIN,
                         FALSE_POSITIVE_RATE_MAX);
    family->bloom = (bloom_kind)bloom;
    if (family->bloom == BLOOM_PREFIX)
        return read_prefix(body, given, has_rowkey, err);
    if (json_member(given, "prefix_parts") != NULL || json_member(given, "prefix_length") != NULL)
        return error_set(err, STATUS_INVALID, "only a prefix bloom has [prefix_parts] or [prefix_length]");
    return STATUS_OK;
}

static status read_families(schema_body *body, json_object *settings, error_info *err)
{
    json_object *given = json_member(settings, "families");
    if (given == NULL)
        return STATUS_OK;
    if (!json_object_is_type(given, json_type_object) || json_object_object_length(given) > FAMILIES_MAX)
        return error_set(err, STATUS_INVALID, "[families] must be an object of at most %d families", FAMILIES_MAX);
    rows_family *families = arena_array(&body->memory, rows_family, (size_t)json_object_object_length(given) + 1);
    if (families == NULL)
        return error_no_memory(err);
    body->shown.rows.families = families;
    json_object_iter member;
    json_object_object_foreachC (given, member) {
        rows_family *family = &families[body->shown.rows.family_count++];
        family->name = arena_string(&body->memory, slice_of_string(member.key));
        if (family->name == NULL)
            return error_no_memory(err);
        if (read_family(family, body, member.val, json_member(settings, "rowkey") != NULL, err) != STATUS_OK)
            return error_prefix(err, "family [%.200s]", member.key);
    }
    return STATUS_OK;
}

static status read_store_settings(rows_settings *rows, json_object *settings, error_info *err)
{
    json_object *ttl = json_member(settings, "ttl");
    json_object *flush = json_member(settings, "flush_size");
    if (ttl != NULL &&
        (!text_parse_duration(&rows->ttl_ms, json_text(ttl)) || rows->ttl_ms <= 0 || rows->ttl_ms > TTL_MS_MAX))
        return error_set(err, STATUS_INVALID, "[ttl] must be a time such as \"30d\" or \"90s\", not [%.*s]",
                         SLICE_ARGS(json_text(ttl)));
    if (flush != NULL &&
        (!text_parse_size(&rows->flush_bytes, json_text(flush)) || rows->flush_bytes < FLUSH_BYTES_MIN))
        return error_set(err, STATUS_INVALID,
                         "[flush_size] must be a size from \"1kb\" up, such as \"64mb\", not [%.*s]",
                         SLICE_ARGS(json_text(flush)));
    return STATUS_OK;
}

static status read_field_limit(schema_body *body, json_object *mapping, error_info *err)
{
    json_object *total = json_member(mapping, "total_fields");
    int64_t limit = SCHEMA_FIELDS_DEFAULT;
    status rc = STATUS_OK;
    if (mapping != NULL)
        rc = json_check_keys(mapping, "index.mapping", (const char *const[]){"total_fields", NULL}, err);
    if (rc == STATUS_OK && total != NULL)
        rc = json_check_keys(total, "index.mapping.total_fields", (const char *const[]){"limit", NULL}, err);
    if (rc == STATUS_OK)
        rc = json_option_int(&limit, json_member(total, "limit"), "index.mapping.total_fields.limit", 1,
                             SCHEMA_FIELDS_MAX, err);
    body->field_limit = (uint32_t)limit;
    return rc;
}

static status read_index_settings(schema_body *body, json_object *settings, error_info *err)
{
    int64_t shards = -1;
    int64_t replicas = -1;
    int64_t window = RESULT_WINDOW_DEFAULT;
    status rc =
        json_option_int(&shards, json_member(settings, "number_of_shards"), "number_of_shards", 1, SHARDS_MAX, err);
    if (rc == STATUS_OK)
        rc = json_option_int(&replicas, json_member(settings, "number_of_replicas"), "number_of_replicas", 0,
                             SHARDS_MAX, err);
    if (rc == STATUS_OK)
        rc = json_option_int(&window, json_member(settings, "max_result_window"), "max_result_window", 1, INT32_MAX,
                             err);
    body->shown.shards = (int32_t)shards;
    body->shown.replicas = (int32_t)replicas;
    body->shown.max_result_window = (uint32_t)window;

    json_object *analysis = json_member(settings, "analysis");
    if (rc != STATUS_OK || analysis == NULL)
        return rc;
    if (!json_object_is_type(analysis, json_type_object))
        return error_set(err, STATUS_INVALID, "[analysis] must be an object");
    body->shown.analysis = arena_string(&body->memory, json_text(analysis));
    return body->shown.analysis != NULL ? STATUS_OK : error_no_memory(err);
}

status schema_read_settings(schema_body *body, json_object *settings, error_info *err)
{
    static const char *const KEYS[] = {"rowkey",
                                       "families",
                                       "ttl",
                                       "flush_size",
                                       "hbase",
                                       "analysis",
                                       "mapping",
                                       "max_result_window",
                                       "number_of_shards",
                                       "number_of_replicas",
                                       "refresh_interval",
                                       NULL};
    status rc = json_check_keys(settings, "settings", KEYS, err);
    if (rc == STATUS_OK)
        rc = read_store_settings(&body->shown.rows, settings, err);
    if (rc == STATUS_OK)
        rc = read_families(body, settings, err);
    if (rc == STATUS_OK)
        rc = schema_read_hbase(&body->shown.hbase, &body->memory, json_member(settings, "hbase"), err);
    if (rc == STATUS_OK)
        rc = read_field_limit(body, json_member(settings, "mapping"), err);
    return rc == STATUS_OK ? read_index_settings(body, settings, err) : rc;
}
