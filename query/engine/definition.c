#include "query/engine/definition.h"
#include "indexer/analysis/analyzer.h"

/* The later of two settings counts, however each is spelled, so the name goes last. */
static status read_with_default_table(const schema **out, const char *name, json_object *body, error_info *err)
{
    static const char *const KEY = "index.hbase.table";
    buffer text = {0};
    buffer_add_string(&text, "{\"settings\":{");
    json_object_iter member;
    if (json_member(body, "settings") != NULL) {
        json_object_object_foreachC (json_member(body, "settings"), member) {
            if (strcmp(member.key, KEY) == 0)
                continue;
            json_add_key_slice(&text, slice_of_string(member.key));
            json_add_value(&text, member.val);
        }
    }
    json_put_string(&text, KEY, name);
    buffer_add_u8(&text, '}');
    json_add_key(&text, "mappings");
    json_add_value(&text, json_member(body, "mappings"));
    buffer_add_u8(&text, '}');

    json_object *named = NULL;
    status rc = text.failed ? error_no_memory(err) : json_read(&named, buffer_slice(&text), err);
    if (rc == STATUS_OK)
        rc = schema_create(out, named, err);
    json_object_put(named);
    buffer_free(&text);
    return rc;
}

status definition_read(const schema **out, const engine_backends *backends, const char *name, json_object *body,
                       error_info *err)
{
    status rc = schema_create(out, body, err);
    if (rc == STATUS_OK && (*out)->hbase.is_set && !backends->has_remote_rows)
        rc = error_set(err, STATUS_INVALID, "the setting [hbase] needs a server or a command that has --hbase-url");
    if (rc == STATUS_OK && (*out)->hbase.table == NULL && backends->has_remote_rows) {
        schema_release(*out);
        *out = NULL;
        rc = read_with_default_table(out, name, body, err);
    }
    /* All that can be refused is, before anything is made in HBase. */
    analyzer_set *analyzers = NULL;
    if (rc == STATUS_OK)
        rc = analyzer_set_create(&analyzers, *out, err);
    analyzer_set_free(analyzers);
    if (rc != STATUS_OK) {
        schema_release(*out);
        *out = NULL;
    }
    return rc;
}
