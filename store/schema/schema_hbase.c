#include "store/schema/schema_hbase.h"
#include "store/base/text.h"

enum {
    POLL_EVERY_MS = 1000,
    VERIFY_EVERY_MS = 15000,
    VERIFY_ROWS_PER_SECOND = 5000,
    INTERVAL_MS_MIN = 100,
    NAME_BYTES_MAX = 255,
};

#define INTERVAL_MS_MAX (INT64_C(365) * 24 * 3600 * 1000)
#define NAMESPACE_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* HBase's own rule, less the letters beyond ASCII. Such a name needs no escape in a URL or in its shell. */
static bool is_table_name(const char *text)
{
    const size_t namespace_size = strspn(text, NAMESPACE_CHARACTERS);
    const char *name = namespace_size > 0 && text[namespace_size] == ':' ? text + namespace_size + 1 : text;
    return strspn(name, NAMESPACE_CHARACTERS) > 0 && name[strspn(name, NAMESPACE_CHARACTERS "-.")] == 0 &&
           strlen(text) <= NAME_BYTES_MAX;
}

static status read_table(const char **out, arena *memory, json_object *given, error_info *err)
{
    if (given == NULL)
        return STATUS_OK;
    const slice text = json_text(given);
    if ((*out = arena_string(memory, text)) == NULL)
        return error_no_memory(err);
    if (strlen(*out) != text.size || !is_table_name(*out))
        return error_set(err, STATUS_INVALID,
                         "[%.*s] cannot name an HBase table: set [hbase.table] to NAME or NAMESPACE:NAME, of letters, "
                         "digits and _, and inside NAME also - and .",
                         SLICE_ARGS(text));
    if (slice_starts_with(text, SLICE_LITERAL("hbase:")))
        return error_set(err, STATUS_INVALID, "[%s] is one of HBase's own tables", *out);
    return STATUS_OK;
}

static status read_interval(int64_t *ms, json_object *settings, const char *name, error_info *err)
{
    json_object *given = json_member(settings, name);
    if (given != NULL && (!text_parse_duration(ms, json_text(given)) || *ms < INTERVAL_MS_MIN || *ms > INTERVAL_MS_MAX))
        return error_set(err, STATUS_INVALID, "[hbase.%s] must be a time from \"100ms\" to \"365d\", not [%.*s]", name,
                         SLICE_ARGS(json_text(given)));
    return STATUS_OK;
}

status schema_read_hbase(schema_hbase *out, arena *memory, json_object *given, error_info *err)
{
    static const char *const KEYS[] = {
        "table", "attach", "writable", "poll_interval", "verify_interval", "verify_rows_per_second", NULL};
    if (given == NULL)
        return STATUS_OK;
    *out = (schema_hbase){.is_set = true, .poll_every_ms = POLL_EVERY_MS, .verify_every_ms = VERIFY_EVERY_MS};
    int64_t rate = VERIFY_ROWS_PER_SECOND;
    status rc = json_check_keys(given, "hbase", KEYS, err);
    if (rc == STATUS_OK)
        rc = read_table(&out->table, memory, json_member(given, "table"), err);
    if (rc == STATUS_OK)
        rc = json_option_bool(&out->attach, json_member(given, "attach"), "hbase.attach", err);
    out->writable = !out->attach;
    if (rc == STATUS_OK)
        rc = json_option_bool(&out->writable, json_member(given, "writable"), "hbase.writable", err);
    if (rc == STATUS_OK)
        rc = read_interval(&out->poll_every_ms, given, "poll_interval", err);
    if (rc == STATUS_OK)
        rc = read_interval(&out->verify_every_ms, given, "verify_interval", err);
    if (rc == STATUS_OK)
        rc = json_option_int(&rate, json_member(given, "verify_rows_per_second"), "hbase.verify_rows_per_second", 1,
                             INT32_MAX, err);
    out->verify_rows_per_second = (uint64_t)rate;
    return rc;
}

status schema_check_hbase_change(const schema_hbase *before, const schema_hbase *after, error_info *err)
{
    if (before->is_set != after->is_set)
        return error_set(err, STATUS_INVALID, "only a table that was created in HBase has [hbase] settings");
    if (before->attach != after->attach ||
        strcmp(before->table != NULL ? before->table : "", after->table != NULL ? after->table : "") != 0)
        return error_set(err, STATUS_INVALID, "[hbase.table] and [hbase.attach] cannot change");
    return STATUS_OK;
}
