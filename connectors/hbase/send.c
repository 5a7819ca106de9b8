#include "connectors/hbase/send.h"
#include <inttypes.h>

/* The keys in a body count, not the one in the path. */
#define ANY_ROW "/row"

static const gateway_request PUT = {.method = "PUT", .format = GATEWAY_PROTOBUF};

/* `done` is NULL unless the request has a guard. */
static status send_change(bool *done, const hbase_table *t, gateway_request request, buffer *path, const buffer *body,
                          error_info *err)
{
    endpoint_reply reply = {0};
    status rc = hbase_table_send(t, &reply, request, path, body, err);
    if (done != NULL)
        *done = reply.http_status == REPLY_OK;
    if (rc == STATUS_OK && reply.http_status != REPLY_OK && !(done != NULL && reply.http_status == REPLY_NOT_MODIFIED))
        rc = gateway_failure(&reply, t->name, err);
    if (reply.http_status == REPLY_BAD_REQUEST) /* Such as a cell past HBase's limit. */
        rc = error_with_code(err, STATUS_INVALID);
    endpoint_reply_free(&reply);
    return rc;
}

static status send_cells(bool *done, const hbase_table *t, const char *to, const buffer *cell_set, error_info *err)
{
    buffer path = {0};
    buffer_add_string(&path, to);
    const status rc = send_change(done, t, PUT, &path, cell_set, err);
    buffer_free(&path);
    return rc;
}

status hbase_send_puts(const hbase_table *t, const buffer *cell_set, error_info *err)
{
    return cell_set->size > 0 || cell_set->failed ? send_cells(NULL, t, ANY_ROW, cell_set, err) : STATUS_OK;
}

status hbase_send_delete(const hbase_table *t, const hbase_row *columns, int64_t stamp_ms, error_info *err)
{
    buffer path = {0};
    status rc = STATUS_OK;
    for (size_t next = 0; rc == STATUS_OK && next < columns->count;) {
        buffer_clear(&path);
        cellset_add_key_step(&path, columns->key);
        for (const size_t first = next; next < columns->count && (next == first || path.size < CELLSET_PATH_BYTES);) {
            buffer_add_u8(&path, next == first ? '/' : ',');
            cellset_add_column_step(&path, columns->cells[next++].column);
        }
        buffer_printf(&path, "/%" PRId64 CELLSET_PATH_END, stamp_ms);
        rc = send_change(NULL, t, (gateway_request){.method = "DELETE"}, &path, NULL, err);
    }
    buffer_free(&path);
    return rc;
}

static status send_guarded(bool *done, const hbase_table *t, const char *to, hbase_row r, const hbase_cell *guard,
                           error_info *err)
{
    buffer body = {0};
    r.cells[r.count++] = *guard;
    cellset_add_row(&body, &r);
    const status rc = send_cells(done, t, to, &body, err);
    buffer_free(&body);
    return rc;
}

status hbase_send_guarded_put(bool *done, const hbase_table *t, const hbase_row *put, const hbase_cell *guard,
                              error_info *err)
{
    return send_guarded(done, t, ANY_ROW "?check=put", *put, guard, err);
}

status hbase_send_guarded_delete(bool *done, const hbase_table *t, const hbase_row *families, const hbase_cell *guard,
                                 int64_t stamp_ms, error_info *err)
{
    for (size_t i = 0; i < families->count; i++)
        families->cells[i].stamp_ms = stamp_ms;
    return send_guarded(done, t, ANY_ROW "?check=delete", *families, guard, err);
}
