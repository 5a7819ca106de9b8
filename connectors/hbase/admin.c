#include "connectors/hbase/admin.h"
#include "connectors/hbase/survey.h"
#include "store/base/intern.h"
#include "store/base/log.h"
#include "store/base/text.h"
#include <ctype.h>
#include <inttypes.h>

#define OWNER_ATTRIBUTE "ROWBRIDGE"

enum {
    REGIONS_MAX = 256,
    FAMILY_BYTES_MAX = 127,
    /* Expiry is judged by rowbridge. HBase's own only frees the space, and must never come first. */
    TTL_MARGIN_SECONDS = 24 * 3600,
};

static status add_family(intern_table *families, slice name, error_info *err)
{
    bool is_legal = name.size > 0 && name.size <= FAMILY_BYTES_MAX && name.data[0] != '.';
    for (size_t i = 0; i < name.size; i++)
        is_legal &= name.data[i] >= ' ' && name.data[i] <= '~' && strchr(":/\\", name.data[i]) == NULL;
    if (!is_legal)
        return error_set(err, STATUS_INVALID,
                         "[%.*s] cannot name a family in HBase: use up to %d printable ASCII characters, with no "
                         "slash or backslash, and no dot first",
                         SLICE_ARGS(name), FAMILY_BYTES_MAX);
    return intern_add(families, name) != INTERN_NONE ? STATUS_OK : error_no_memory(err);
}

/* The gateway can add none later without taking the table offline. */
static status find_families(intern_table *families, const schema *s, error_info *err)
{
    status rc = add_family(families, SLICE_LITERAL(SCHEMA_DEFAULT_FAMILY), err);
    for (size_t i = 0; rc == STATUS_OK && i < s->rows.family_count; i++)
        rc = add_family(families, slice_of_string(s->rows.families[i].name), err);
    for (const schema_field *field = s->root->children; rc == STATUS_OK && field != NULL; field = field->sibling)
        rc = add_family(families, column_family(field->column), err);
    return rc;
}

/* HBase's prefix bloom is of a fixed length, which key parts are not. */
static const char *bloom_of(const schema *s, slice family)
{
    for (size_t i = 0; i < s->rows.family_count; i++) {
        const rows_family *listed = &s->rows.families[i];
        if (slice_is(family, listed->name) && (listed->bloom == BLOOM_NONE || listed->bloom == BLOOM_ROWCOL))
            return listed->bloom == BLOOM_NONE ? "NONE" : "ROWCOL";
    }
    return "ROW";
}

/* 0 for none. */
static int64_t ttl_seconds_of(const schema *s)
{
    const int64_t seconds = s->rows.ttl_ms / 1000 + TTL_MARGIN_SECONDS;
    return s->rows.ttl_ms > 0 && seconds < INT32_MAX ? seconds : 0;
}

/* The shell is Ruby, whose double quotes would run #{...}, so all but a few plain characters are escaped. */
static void add_ruby_string(buffer *out, slice text)
{
    buffer_add_u8(out, '"');
    for (size_t i = 0; i < text.size; i++) {
        const uint8_t byte = text.data[i];
        if (byte != 0 && byte < 0x80 && (isalnum(byte) || strchr("_-.:|", byte) != NULL))
            buffer_add_u8(out, byte);
        else
            buffer_printf(out, "\\x%02X", byte);
    }
    buffer_add_u8(out, '"');
}

/* Without a salt, only the user knows how the keys will spread. */
static void add_splits(buffer *out, const key_design *design)
{
    const uint32_t regions = design->buckets < REGIONS_MAX ? design->buckets : REGIONS_MAX;
    buffer_add_string(out, regions > 1 ? "SPLITS => [" : "SPLITS_FILE => \"splits.txt\"");
    buffer salt = {0};
    for (uint32_t i = 1; i < regions; i++) {
        buffer_clear(&salt);
        key_add_salt(&salt, design, i * design->buckets / regions);
        add_ruby_string(out, buffer_slice(&salt));
        buffer_add_string(out, i + 1 < regions ? ", " : "]");
        out->failed |= salt.failed;
    }
    buffer_free(&salt);
}

static void put_shell_command(buffer *out, const schema *s, const intern_table *families)
{
    buffer line = {0};
    buffer_add_string(&line, "create ");
    add_ruby_string(&line, slice_of_string(s->hbase.table));
    for (uint32_t i = 0; i < families->count; i++) {
        buffer_add_string(&line, ", {NAME => ");
        add_ruby_string(&line, families->strings[i]);
        buffer_printf(&line, ", BLOOMFILTER => \"%s\"", bloom_of(s, families->strings[i]));
        if (ttl_seconds_of(s) != 0)
            buffer_printf(&line, ", TTL => %" PRId64, ttl_seconds_of(s));
        buffer_add_u8(&line, '}');
    }
    buffer_add_string(&line, ", {");
    add_splits(&line, &s->key);
    buffer_add_u8(&line, '}');
    json_put_slice(out, "shell_command", buffer_slice(&line));
    out->failed |= line.failed;
    buffer_free(&line);
}

static void add_description(buffer *out, const schema *s, const hbase_owner *owner, const intern_table *families)
{
    buffer_add_u8(out, '{');
    json_put_string(out, "name", s->hbase.table);
    json_put_string(out, OWNER_ATTRIBUTE, owner->text);
    json_put_raw(out, "ColumnSchema", "[");
    for (uint32_t i = 0; i < families->count; i++) {
        json_add_comma(out);
        buffer_add_u8(out, '{');
        json_put_slice(out, "name", families->strings[i]);
        json_put_string(out, "BLOOMFILTER", bloom_of(s, families->strings[i]));
        if (ttl_seconds_of(s) != 0)
            buffer_printf(out, ",\"TTL\":\"%" PRId64 "\"", ttl_seconds_of(s));
        buffer_add_u8(out, '}');
    }
    buffer_add_string(out, "]}");
}

/* The same request alters a table that exists, so it is sent once, to a gateway that has just said there is none. */
static status make_table(hbase_gateway *gateway, const schema *s, const hbase_owner *owner,
                         const intern_table *families, error_info *err)
{
    buffer body = {0};
    endpoint_reply reply = {0};
    add_description(&body, s, owner, families);
    gateway_request request = {.method = "GET", .table = s->hbase.table, .path = "/schema"};
    status rc = body.failed ? error_no_memory(err) : gateway_send(gateway, &reply, &request, err);
    if (rc == STATUS_OK && reply.http_status != REPLY_NOT_FOUND)
        rc = gateway_failure(&reply, s->hbase.table, err);
    request.method = "POST";
    request.body = buffer_slice(&body);
    request.pinned = reply.from;
    if (rc == STATUS_OK)
        rc = gateway_send(gateway, &reply, &request, err);
    if (rc == STATUS_OK && reply.http_status != REPLY_CREATED)
        rc = strstr(buffer_string(&reply.body), "NamespaceNotFoundException") != NULL
                 ? error_set(err, STATUS_INVALID, "HBase has no namespace for [%s]; make it with create_namespace",
                             s->hbase.table)
                 : gateway_failure(&reply, s->hbase.table, err);
    endpoint_reply_free(&reply);
    buffer_free(&body);
    return rc;
}

/* One that `create` made has its owner, even while it is empty. */
static status check_vacant(json_object *description, hbase_gateway *gateway, env *e, const schema *s,
                           const intern_table *families, error_info *err)
{
    arena memory = {0};
    row_sample sample;
    const status rc = survey_sample(&sample, &memory, gateway, e, s, err);
    arena_free(&memory);
    if (rc != STATUS_OK)
        return rc;
    if (sample.count > 0 || json_member(description, OWNER_ATTRIBUTE) != NULL)
        return error_typed(err, STATUS_INVALID, "resource_already_exists_exception",
                           "HBase has a table [%s] already; choose another [hbase.table], or set [hbase.attach] to "
                           "search that one",
                           s->hbase.table);
    for (uint32_t i = 0; i < families->count; i++)
        if (!survey_has_family(description, families->strings[i]))
            return error_set(err, STATUS_INVALID, "the empty table [%s] in HBase lacks the family [%.*s]",
                             s->hbase.table, SLICE_ARGS(families->strings[i]));
    return STATUS_OK;
}

status hbase_create(buffer *report, bool *made, hbase_gateway *gateway, env *e, const schema *s,
                    const hbase_owner *owner, error_info *err)
{
    intern_table families = {0};
    json_object *description = NULL;
    status rc = find_families(&families, s, err);
    if (rc == STATUS_OK)
        rc = gateway_get_json(gateway, &description, s->hbase.table, "/schema", err);
    if (rc == STATUS_OK)
        rc = description != NULL ? check_vacant(description, gateway, e, s, &families, err)
                                 : make_table(gateway, s, owner, &families, err);
    *made = rc == STATUS_OK && description == NULL;
    buffer_add_u8(report, '{');
    json_put_string(report, "table", s->hbase.table);
    json_put_bool(report, "created", *made);
    put_shell_command(report, s, &families);
    buffer_add_u8(report, '}');
    json_object_put(description);
    intern_free(&families);
    return rc;
}

status hbase_drop(hbase_gateway *gateway, const char *table, const hbase_owner *owner, error_info *err)
{
    json_object *description = NULL;
    status rc = gateway_get_json(gateway, &description, table, "/schema", err);
    const bool is_ours = slice_is(json_text(json_member(description, OWNER_ATTRIBUTE)), owner->text);
    if (description != NULL && !is_ours)
        log_write(LOG_WARN, "the table [%s] stays in HBase, since it is not the one that `create` made", table);
    json_object_put(description);
    if (rc != STATUS_OK || !is_ours)
        return rc;
    endpoint_reply reply = {0};
    rc = gateway_send(gateway, &reply, &(gateway_request){.method = "DELETE", .table = table, .path = "/schema"}, err);
    if (rc == STATUS_OK && reply.http_status != REPLY_OK && reply.http_status != REPLY_NOT_FOUND)
        rc = gateway_failure(&reply, table, err);
    endpoint_reply_free(&reply);
    return rc;
}
