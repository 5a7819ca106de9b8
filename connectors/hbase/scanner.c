#include "connectors/hbase/scanner.h"
#include "connectors/hbase/pushdown.h"
#include "store/base/text.h"
#include <ctype.h>
#include <inttypes.h>
#include <unicode/utf8.h>

enum { SURROGATES_START = 0xD800, SURROGATE_COUNT = 0x800, CHARACTER_COUNT = 0x110000 - SURROGATE_COUNT };

static void add_scanner_model(buffer *out, const scanner_query *query)
{
    buffer_add_u8(out, '{');
    cellset_put_base64(out, "startRow", query->range.low);
    if (query->range.high.size > 0)
        cellset_put_base64(out, "endRow", query->range.high);
    json_put_uint(out, "maxVersions", 1);
    /* The gateway looks at one more row than it sends. */
    json_put_uint(out, "caching", query->rows_max + 1);
    json_put_bool(out, "cacheBlocks", !query->once);
    if (query->filter != NULL) {
        buffer text = {0};
        pushdown_add_json(&text, query->filter);
        json_put_slice(out, "filter", buffer_slice(&text));
        out->failed |= text.failed;
        buffer_free(&text);
    }
    buffer_add_u8(out, '}');
}

/* Opening and closing get this long whatever the limit, since a scanner that is lost stays open for an hour. */
enum { GRACE_MS = 2000 };

/* Sets *path to the scanner's. Only the id is taken from the reply, whose host may be wrong behind a proxy. */
static status open_scanner(buffer *path, endpoint_reply *reply, const hbase_table *t, const scanner_query *query,
                           error_info *err)
{
    buffer model = {0};
    add_scanner_model(&model, query);
    buffer_add_string(path, "/scanner");
    const status rc = hbase_table_send(t, reply, (gateway_request){.method = "POST"}, path, &model, err);
    buffer_free(&model);
    if (rc != STATUS_OK)
        return rc;
    if (reply->http_status == REPLY_FORBIDDEN)
        *gateway_refuses_scanners(t->gateway) = true;
    const slice location = buffer_slice(&reply->location);
    size_t id_at = location.size;
    while (id_at > 0 && isalnum(location.data[id_at - 1]))
        id_at--;
    if (id_at == location.size)
        return gateway_failure(reply, t->name, err);
    buffer_add_u8(path, '/');
    buffer_add(path, slice_drop(location, id_at));
    return STATUS_OK;
}

static status read_scanner(scanner_result *out, endpoint_reply *reply, arena *memory, const hbase_table *t,
                           buffer *path, error_info *err)
{
    const gateway_request read = {.method = "GET", .format = GATEWAY_PROTOBUF, .pinned = reply->from};
    const status rc = hbase_table_send(t, reply, read, path, NULL, err);
    *out = (scanner_result){.bytes = reply->body.size, .too_large = reply->too_large};
    if (rc != STATUS_OK || reply->http_status == REPLY_NO_CONTENT)
        return rc;
    return reply->http_status == REPLY_OK ? cellset_read_protobuf(&out->rows, memory, buffer_slice(&reply->body), err)
                                          : gateway_failure(reply, t->name, err);
}

status scanner_read_stateful(scanner_result *out, arena *memory, const hbase_table *t, const scanner_query *query,
                             error_info *err)
{
    *out = (scanner_result){0};
    buffer path = {0};
    endpoint_reply reply = {0};
    const int64_t at_ms = t->limit.at_ms, graced_ms = clock_elapsed_ms() + GRACE_MS;
    const hbase_table opening = hbase_table_until(t, at_ms != 0 && at_ms < graced_ms ? graced_ms : at_ms);
    status rc = deadline_check(&t->limit, err);
    if (rc == STATUS_OK)
        rc = open_scanner(&path, &reply, &opening, query, err);
    if (rc == STATUS_OK) {
        const size_t scanner_size = path.size;
        buffer_printf(&path, "?n=%zu", query->rows_max);
        rc = read_scanner(out, &reply, memory, t, &path, err);
        /* One that cannot be closed expires. */
        error_info ignored;
        path.size = scanner_size;
        const hbase_table closing = hbase_table_until(t, clock_elapsed_ms() + GRACE_MS);
        hbase_table_send(&closing, &reply, (gateway_request){.method = "DELETE", .pinned = reply.from}, &path, NULL,
                         &ignored);
    }
    endpoint_reply_free(&reply);
    buffer_free(&path);
    return rc;
}

/* Characters in the order of their bytes. */
static slice character_at(uint8_t room[U8_MAX_LENGTH], uint32_t rank)
{
    size_t size = 0;
    U8_APPEND_UNSAFE(room, size, rank < SURROGATES_START ? rank : rank + SURROGATE_COUNT);
    return slice_of(room, size);
}

/* The rank of the first character that sorts after these bytes, or CHARACTER_COUNT. */
static uint32_t rank_above(slice bytes)
{
    uint8_t room[U8_MAX_LENGTH];
    uint32_t low = 0;
    for (uint32_t high = CHARACTER_COUNT; low < high;) {
        const uint32_t middle = low + (high - low) / 2;
        if (slice_compare(character_at(room, middle), bytes) > 0)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static size_t count_text_bytes(slice key)
{
    slice rest = key;
    for (slice next = rest; next.size > 0 && text_take_character(&next) >= 0;)
        rest = next;
    return key.size - rest.size;
}

void scanner_add_text_below(buffer *out, slice key)
{
    uint8_t room[U8_MAX_LENGTH];
    const size_t size = count_text_bytes(key);
    buffer_add(out, slice_take(key, size));
    if (size < key.size)
        buffer_add(out, character_at(room, rank_above(slice_drop(key, size)) - 1));
}

void scanner_add_text_above(buffer *out, slice key)
{
    size_t size = count_text_bytes(key);
    if (size == key.size) {
        buffer_add(out, key);
        return;
    }
    uint32_t rank;
    while ((rank = rank_above(slice_drop(key, size))) == CHARACTER_COUNT) {
        if (size == 0)
            return;
        do
            size--;
        while (U8_IS_TRAIL(key.data[size]));
    }
    uint8_t room[U8_MAX_LENGTH];
    buffer_add(out, slice_take(key, size));
    buffer_add(out, character_at(room, rank));
}

/* Returns whether the text is the key itself. */
static bool add_bound(buffer *path, const char *name, slice key, void (*add_text)(buffer *out, slice key))
{
    buffer text = {0};
    add_text(&text, key);
    if (text.size > 0) {
        buffer_printf(path, "&%s=", name);
        endpoints_add_escaped(path, buffer_slice(&text));
    }
    path->failed |= text.failed;
    const bool exact = slice_equal(buffer_slice(&text), key);
    buffer_free(&text);
    return exact;
}

/* Returns the filter that makes the bounds exact. */
static filter_node *add_bounds(buffer *path, arena *memory, key_range range, bool reverse)
{
    filter_node *below = range.high.size > 0 ? pushdown_key(memory, COMPARE_LESS, range.high) : NULL;
    filter_node *above = pushdown_key(memory, COMPARE_GREATER_OR_EQUAL, range.low);
    /* In reverse, HBase takes in the high end and leaves out the low one, which is the opposite of a range. The test
     * of the low end is needed even where there is none: HBase refuses to reverse a scan that tests only values. */
    if (reverse) {
        add_bound(path, "startrow", range.high, scanner_add_text_above);
        return pushdown_both(memory, pushdown_while(memory, above), below);
    }
    const bool starts = add_bound(path, "startrow", range.low, scanner_add_text_below);
    const bool ends = add_bound(path, "endrow", range.high, scanner_add_text_above);
    return pushdown_both(memory, ends ? NULL : pushdown_while(memory, below), starts ? NULL : above);
}

status scanner_read_stateless(scanner_result *out, arena *memory, const hbase_table *t, const scanner_query *query,
                              error_info *err)
{
    buffer path = {0};
    buffer_printf(&path, "/*?limit=%zu&reversed=%s&cacheblocks=%s", query->rows_max, query->reverse ? "true" : "false",
                  query->once ? "false" : "true");
    if (query->until_ms != 0)
        buffer_printf(&path, "&starttime=%" PRId64 "&endtime=%" PRId64, query->since_ms, query->until_ms);
    filter_node *bounds = add_bounds(&path, memory, query->range, query->reverse);
    pushdown_add_parameter(&path, pushdown_both(memory, bounds, query->filter));

    /* As protocol buffers it would send lengths of 16 bits, which ten rows can overflow. */
    endpoint_reply reply = {0};
    json_object *body = NULL;
    status rc = hbase_table_send(t, &reply, (gateway_request){.method = "GET"}, &path, NULL, err);
    *out = (scanner_result){.bytes = reply.body.size, .too_large = reply.too_large};
    if (rc == STATUS_OK)
        rc = reply.http_status == REPLY_OK ? gateway_read_json(&body, &reply, err)
                                           : gateway_failure(&reply, t->name, err);
    if (rc == STATUS_OK)
        rc = cellset_read_json(&out->rows, memory, body, err);
    json_object_put(body);
    endpoint_reply_free(&reply);
    buffer_free(&path);
    return rc;
}
