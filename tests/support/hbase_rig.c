#include "tests/support/hbase_rig.h"
#include "connectors/hbase/cells.h"
#include "connectors/hbase/lookup.h"
#include "store/base/text.h"
#include "tests/support/rows_text.h"
#include "tests/support/schemas.h"
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { EXIT_SKIPPED = 77 };

const char *hbase_url_or_skip(void)
{
    const char *url = getenv("ROWBRIDGE_TEST_HBASE_URL");
    if (url == NULL) {
        puts("Skipped: ROWBRIDGE_TEST_HBASE_URL is not set. `./run test --live` runs this on a real HBase.");
        exit(EXIT_SKIPPED);
    }
    return url;
}

static long send_to_table(hbase_rig *rig, gateway_request request)
{
    endpoint_reply reply = {0};
    request.table = rig->name;
    assert_ok(gateway_send(rig->gateway, &reply, &request, &err));
    const long http_status = reply.http_status;
    endpoint_reply_free(&reply);
    return http_status;
}

long hbase_rig_call(hbase_rig *rig, const char *method, const char *path, const char *json)
{
    return send_to_table(
        rig, (gateway_request){.method = method, .path = path, .body = json ? slice_of_string(json) : SLICE_EMPTY});
}

static const schema *current_schema(void *rig)
{
    return schema_retain(((hbase_rig *)rig)->schema);
}

static void open_store(hbase_rig *rig)
{
    const hbase_store_options options = {.gateway = rig->gateway,
                                         .table = rig->name,
                                         .attached = rig->options.attached,
                                         .ttl_ms = rig->options.ttl_ms,
                                         .env = fault_env_base(rig->machine),
                                         .current_schema = current_schema,
                                         .context = rig,
                                         .dir = "/journal",
                                         .shared = rig->shared};
    assert_ok(hbase_store_open(&rig->store, &options, &err));
}

void hbase_rig_start(hbase_rig *rig, hbase_rig_options options)
{
    static int made;
    const int64_t now_ms = env_posix()->now_ms(env_posix());
    *rig = (hbase_rig){.options = options, .machine = fault_env_create()};
    snprintf(rig->name, sizeof rig->name, "rig_%d_%d_%lld", getpid(), made++, (long long)now_ms);
    fault_env_set_clock(rig->machine, options.clock_ms != 0 ? options.clock_ms : now_ms);
    rig->schema = schema_retain(test_schema(options.definition != NULL ? options.definition : "{}"));
    assert_ok(gateway_open(&rig->gateway, &(gateway_options){.urls = hbase_url_or_skip()}, &err));
    assert_ok(lsm_shared_create(&rig->shared, &(lsm_options){.idle_flush_ms = -1}, &err));

    buffer body = {0};
    buffer_add_string(&body, "{\"ColumnSchema\":[");
    for (const char *family = "dfgh"; *family != 0; family++)
        buffer_printf(&body, "{\"name\":\"%c\",\"VERSIONS\":\"%d\"}%s", *family, options.attached ? 3 : 1,
                      family[1] != 0 ? "," : "]}");
    assert_int_equal(hbase_rig_call(rig, "POST", "/schema", buffer_string(&body)), REPLY_CREATED);
    buffer_free(&body);
    open_store(rig);
}

void hbase_rig_end(hbase_rig *rig)
{
    if (rig->store != NULL)
        rig->store->ops->close(rig->store);
    if (rig->gateway != NULL)
        hbase_rig_call(rig, "DELETE", "/schema", NULL);
    gateway_close(rig->gateway);
    lsm_shared_free(rig->shared);
    fault_env_free(rig->machine);
    schema_release(rig->schema);
    schemas_teardown(NULL);
    *rig = (hbase_rig){0};
}

void hbase_rig_reopen(hbase_rig *rig)
{
    fault_env *after = fault_env_crash(rig->machine, CRASH_DROP, NULL);
    if (rig->store != NULL)
        rig->store->ops->close(rig->store);
    fault_env_free(rig->machine);
    rig->machine = after;
    open_store(rig);
}

void hbase_rig_put_rows(hbase_rig *rig, const hbase_row *rows, size_t count)
{
    buffer body = {0};
    for (size_t i = 0; i < count; i++)
        cellset_add_row(&body, &rows[i]);
    const gateway_request put = {
        .method = "PUT", .path = "/row", .body = buffer_slice(&body), .format = GATEWAY_PROTOBUF};
    assert_int_equal(send_to_table(rig, put), REPLY_OK);
    buffer_free(&body);
}

void hbase_rig_put(hbase_rig *rig, const char *key, const char *cells, int64_t stamp_ms)
{
    arena memory = {0};
    hbase_cell given[16];
    hbase_row r = {text_key(&memory, key), given, 0};
    cell c;
    for (slice packed = text_cells(&memory, cells); cells_next(&c, &packed);) {
        require(r.count < COUNT_OF(given));
        given[r.count++] = (hbase_cell){c.column, text_key(&memory, arena_string(&memory, c.value)),
                                        stamp_ms != 0 ? stamp_ms : INT64_MAX};
    }
    hbase_rig_put_rows(rig, &r, 1);
    arena_free(&memory);
}

const char *hbase_rig_stored(hbase_rig *rig, const char *key)
{
    static buffer text;
    arena memory = {0};
    hbase_row r;
    const hbase_table table = {.gateway = rig->gateway, .name = rig->name};
    assert_ok(hbase_lookup_one(&r, &memory, &table, text_key(&memory, key), NULL, &err));
    buffer_clear(&text);
    for (const hbase_cell *c = r.cells; c < r.cells + r.count; c++) {
        if (!rig->options.attached && slice_equal(c->column, CELLS_NOTE_COLUMN))
            continue;
        buffer_add_string(&text, text.size > 0 ? " " : "");
        column_format(&text, c->column);
        buffer_add_u8(&text, '=');
        text_escape(&text, c->value);
    }
    arena_free(&memory);
    return buffer_string(&text);
}
