/* connectors/hbase/table.h: what the parts of one HBase store have in common. */
#pragma once
#include "connectors/hbase/gateway.h"
#include "store/schema/schema.h"

typedef struct hbase_table {
    hbase_gateway *gateway;
    const char *name;
    bool attached;
    int64_t ttl_ms;
    const schema *(*current_schema)(void *context); /* Retained. */
    void *context;
    atomic_size_t *row_bytes; /* About what a row took in the last scan, or 0. May be NULL. */
    deadline limit;           /* Of each request; any thread may ask it. */
} hbase_table;

/* The table, for requests that end at `at_ms`; 0 for no such time. */
static inline hbase_table hbase_table_until(const hbase_table *t, int64_t at_ms)
{
    hbase_table timed = *t;
    timed.limit.at_ms = at_ms;
    return timed;
}

/* A request about the table's rows. A path or a body that ran out of memory is not sent. */
static inline status hbase_table_send(const hbase_table *t, endpoint_reply *reply, gateway_request request,
                                      buffer *path, const buffer *body, error_info *err)
{
    request.table = t->name;
    request.limit = &t->limit;
    request.path = buffer_string(path);
    request.body = body != NULL ? buffer_slice(body) : SLICE_EMPTY;
    if (path->failed || (body != NULL && body->failed))
        return error_no_memory(err);
    return gateway_send(t->gateway, reply, &request, err);
}
