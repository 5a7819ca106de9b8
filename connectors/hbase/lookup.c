#include "connectors/hbase/lookup.h"
#include "connectors/hbase/pushdown.h"
#include "store/base/text.h"

static const gateway_request GET = {.method = "GET", .format = GATEWAY_PROTOBUF};

static bool can_be_stored(slice key)
{
    return key.size > 0 && key.size <= ROW_KEY_BYTES_MAX;
}

/* The reply has the rows that exist, in the order asked. */
static status match_rows(hbase_row *out, size_t count, arena *memory, const endpoint_reply *reply, error_info *err)
{
    hbase_rows found;
    const status rc = cellset_read_protobuf(&found, memory, buffer_slice(&reply->body), err);
    if (rc != STATUS_OK)
        return rc;
    size_t matched = 0;
    for (size_t i = 0; i < count && matched < found.count; i++) {
        if (slice_equal(out[i].key, found.items[matched].key)) {
            out[i].cells = found.items[matched].cells;
            out[i].count = found.items[matched++].count;
        }
    }
    if (matched == 0 || matched < found.count)
        return error_set(err, STATUS_UNAVAILABLE, "the HBase gateway sent other rows than it was asked for");
    return STATUS_OK;
}

/* Returns how many of the rows it names, which is at least one. */
static size_t build_path(buffer *path, const hbase_row *rows, size_t count, const filter_node *filter)
{
    buffer_set(path, SLICE_LITERAL("/multiget" CELLSET_PATH_END));
    pushdown_add_parameter(path, filter);
    size_t taken = 0;
    for (; taken < count && (taken == 0 || path->size + rows[taken].key.size / 3 * 4 < CELLSET_PATH_BYTES); taken++) {
        if (can_be_stored(rows[taken].key)) {
            buffer_add_string(path, "&row=");
            cellset_add_base64(path, rows[taken].key);
        }
    }
    return taken;
}

static bool says_all_absent(const endpoint_reply *reply)
{
    return reply->http_status == REPLY_NOT_FOUND && slice_is(text_trim(buffer_slice(&reply->body)), "No rows found.");
}

status hbase_lookup_many(hbase_row *out, arena *memory, const hbase_table *t, const slice *keys, size_t count,
                         const filter_node *filter, error_info *err)
{
    for (size_t i = 0; i < count; i++)
        out[i] = (hbase_row){.key = keys[i]};
    buffer path = {0};
    endpoint_reply reply = {0};
    status rc = STATUS_OK;
    for (size_t done = 0, most = count; rc == STATUS_OK && done < count;) {
        const size_t taken = build_path(&path, out + done, count - done < most ? count - done : most, filter);
        rc = hbase_table_send(t, &reply, GET, &path, NULL, err);
        if (reply.too_large && taken > 1) {
            most = taken / 2;
            rc = STATUS_OK;
            continue;
        }
        if (rc == STATUS_OK && !says_all_absent(&reply))
            rc = reply.http_status == REPLY_OK ? match_rows(out + done, taken, memory, &reply, err)
                                               : gateway_failure(&reply, t->name, err);
        done += taken;
    }
    endpoint_reply_free(&reply);
    buffer_free(&path);
    return rc;
}

status hbase_lookup_one(hbase_row *out, arena *memory, const hbase_table *t, slice key, const filter_node *filter,
                        error_info *err)
{
    if (filter != NULL || !can_be_stored(key))
        return hbase_lookup_many(out, memory, t, &key, 1, filter, err);
    *out = (hbase_row){.key = key};
    buffer path = {0};
    endpoint_reply reply = {0};
    cellset_add_key_step(&path, key);
    buffer_add_string(&path, CELLSET_PATH_END);
    status rc = hbase_table_send(t, &reply, GET, &path, NULL, err);
    if (rc == STATUS_OK && reply.http_status == REPLY_NOT_FOUND)
        rc = hbase_lookup_many(out, memory, t, &key, 1, NULL, err);
    else if (rc == STATUS_OK)
        rc = reply.http_status == REPLY_OK ? match_rows(out, 1, memory, &reply, err)
                                           : gateway_failure(&reply, t->name, err);
    endpoint_reply_free(&reply);
    buffer_free(&path);
    return rc;
}
