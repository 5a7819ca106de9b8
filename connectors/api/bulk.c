/* connectors/api/bulk.c: `_bulk`.
 *
 * Items go to the engine in rounds, as one batch for each table, so a round costs a table one sync
 * and memory does not grow with the request. A reply is held until the last round has been written:
 * its `errors` comes before its `items`, where log shippers look for it.
 */
#include "connectors/api/bulk_parse.h"
#include "connectors/api/route.h"
#include "store/base/pace.h"

enum {
    ROUND_ITEMS = 16 * 1024,
    LONG_BODY_BYTES = 64 * 1024,
    REPLY_ITEM_BYTES = 192,  /* About. */
    ROUND_ITEM_BYTES = 1024, /* About what the engine and a round need for each. */
};

typedef struct bulk_table {
    const char *name;
    table *open;
    /* Its part of the round. */
    row_write *writes;
    size_t count;
    bool may_add;
    const schema *schema;
} bulk_table;

typedef struct round_item {
    row_write *write;
    source_choice source;
} round_item;

typedef struct bulk {
    api_call *call;
    bulk_request request;
    bulk_table *tables; /* By number. */
    source_choice source;
    bool refreshed;
    bool errors;
    arena round_memory;
} bulk;

static void fail_write(row_write *write, const error_info *why, arena *memory)
{
    static const error_info no_memory = {.code = STATUS_NO_MEMORY, .message = "out of memory"};
    error_info *kept = arena_new(memory, error_info);
    if (kept != NULL)
        *kept = *why;
    write->outcome = WRITE_FAILED;
    write->failure = kept != NULL ? kept : &no_memory;
}

static status fill_write(row_write *write, source_choice *source, const bulk_item *item, arena *memory, error_info *err)
{
    *write = (row_write){
        .kind = item->action == BULK_DELETE ? WRITE_DELETE : WRITE_PUT,
        .has_id = item->has_id,
        .id = item->id,
        .if_taken = item->action == BULK_CREATE ? TAKEN_REFUSE : TAKEN_REPLACE,
    };
    if (item->has_id && item->id.size == 0)
        return error_set(err, STATUS_INVALID, "if _id is specified it must not be empty");

    status rc = STATUS_OK;
    if (item->action == BULK_UPDATE) {
        json_object *body;
        if (item->options != NULL && item->options->source.given)
            *source = item->options->source;
        rc = api_read_object(&body, memory, item->document, err);
        if (rc == STATUS_OK)
            rc = api_write_read_update(write, source, body, memory, err);
    } else {
        write->text = item->document;
    }
    return rc == STATUS_OK && item->options != NULL ? api_write_set_condition(write, item->options->condition, err)
                                                    : rc;
}

/* Gives each table a run of `writes` that is long enough for its items. */
static void share_out(bulk *b, row_write *writes, const bulk_item *items, size_t count)
{
    const size_t table_count = b->request.table_names.count;
    for (size_t i = 0; i < table_count; i++)
        b->tables[i].count = 0;
    for (size_t i = 0; i < count; i++)
        b->tables[items[i].table].count++;
    for (size_t i = 0; i < table_count; i++) {
        b->tables[i].writes = writes;
        writes += b->tables[i].count;
        b->tables[i].count = 0;
    }
}

static status gather(round_item *out, bulk *b, const bulk_item *items, size_t count, error_info *err)
{
    arena *memory = &b->round_memory;
    row_write *writes = arena_alloc(memory, count * sizeof *writes);
    if (writes == NULL)
        return error_no_memory(err);
    share_out(b, writes, items, count);
    for (size_t i = 0; i < count; i++) {
        bulk_table *target = &b->tables[items[i].table];
        row_write *write = &target->writes[target->count];
        out[i] = (round_item){write, b->source};
        if (fill_write(write, &out[i].source, &items[i], memory, err) == STATUS_OK) {
            target->count++;
            target->may_add |= write->kind == WRITE_PUT || write->upsert != NULL;
            continue;
        }
        /* It moves aside, so that the table's batch has no gap. */
        out[i].write = arena_new(memory, row_write);
        if (out[i].write == NULL)
            return error_no_memory(err);
        *out[i].write = *write;
        fail_write(out[i].write, err, memory);
    }
    return STATUS_OK;
}

static status write_batch(bulk *b, bulk_table *target, error_info *err)
{
    table *t = target->open;
    if (t == NULL && api_open_table(&t, b->call, target->name, target->may_add, err) != STATUS_OK) {
        for (size_t i = 0; i < target->count; i++)
            fail_write(&target->writes[i], err, &b->round_memory);
        return STATUS_OK;
    }
    target->open = t;
    table_write(t, target->writes, target->count, &b->round_memory);
    target->schema = table_schema_in(t, &b->round_memory);
    return target->schema != NULL ? STATUS_OK : error_no_memory(err);
}

static void put_failure(buffer *out, const bulk_table *target, const row_write *write)
{
    json_put_string(out, "_index", target->name);
    json_add_key(out, "_id");
    if (write->has_id)
        json_add_string(out, write->id);
    else if (write->key.size != 0)
        key_add_id_json(out, &target->schema->key, write->key);
    else
        buffer_add_string(out, "null");
    json_put_int(out, "status", api_write_http_status(write));
    json_add_key(out, "error");
    api_add_cause(out, write->failure);
}

static status add_reply_item(bulk *b, const bulk_item *item, const round_item *done, error_info *err)
{
    buffer *out = b->call->out;
    const bulk_table *target = &b->tables[item->table];
    status rc = STATUS_OK;
    buffer_add_string(out, item == b->request.items ? "{\"" : ",{\"");
    buffer_add_string(out, bulk_action_names[item->action]);
    buffer_add_string(out, "\":{");
    if (done->write->outcome == WRITE_FAILED) {
        b->errors = true;
        put_failure(out, target, done->write);
    } else {
        rc = api_put_written(out, target->name, target->schema, done->write, b->refreshed, &done->source, err);
        buffer_add_string(out, ",\"status\":");
        buffer_add_int(out, api_write_http_status(done->write));
    }
    buffer_add_string(out, "}}");
    return rc;
}

static status run_round(bulk *b, const bulk_item *items, size_t count, error_info *err)
{
    round_item *round = arena_alloc(&b->round_memory, count * sizeof *round);
    if (round == NULL || buffer_reserve(b->call->out, count * REPLY_ITEM_BYTES) == NULL)
        return error_no_memory(err);
    status rc = gather(round, b, items, count, err);
    for (size_t i = 0; i < b->request.table_names.count && rc == STATUS_OK; i++) {
        if (b->tables[i].count != 0)
            rc = write_batch(b, &b->tables[i], err);
    }
    for (size_t i = 0; i < count && rc == STATUS_OK; i++)
        rc = add_reply_item(b, &items[i], &round[i], err);
    return rc;
}

/* The trees of a round's updates live together, and those of other documents one at a time. */
static size_t bytes_needed(const bulk_request *request)
{
    size_t round_trees = 0;
    size_t most_trees = 0;
    for (size_t i = 0; i < request->count; i++) {
        const bulk_item *item = &request->items[i];
        const bool is_update = item->action == BULK_UPDATE;
        const size_t tree = is_update || item->document.size > LEASE_FREE_BYTES ? api_tree_bytes(item->document) : 0;
        if (i % ROUND_ITEMS == 0)
            round_trees = 0;
        most_trees = round_trees + tree > most_trees ? round_trees + tree : most_trees;
        round_trees += is_update ? tree : 0;
    }
    const size_t round_items = request->count < ROUND_ITEMS ? request->count : ROUND_ITEMS;
    return most_trees + round_items * ROUND_ITEM_BYTES + request->count * REPLY_ITEM_BYTES;
}

static status name_tables(bulk *b, error_info *err)
{
    const intern_table *names = &b->request.table_names;
    b->tables = arena_array(b->call->memory, bulk_table, names->count);
    if (b->tables == NULL)
        return error_no_memory(err);
    for (size_t i = 0; i < names->count; i++) {
        b->tables[i].name = arena_string(b->call->memory, names->strings[i]);
        if (b->tables[i].name == NULL)
            return error_no_memory(err);
    }
    return STATUS_OK;
}

/* Puts the head of the reply before the items that are already there. */
static status wrap_items(buffer *out, int64_t took_ms, bool errors, error_info *err)
{
    buffer head = {0};
    buffer_add_u8(&head, '{');
    json_put_int(&head, "took", took_ms);
    json_put_bool(&head, "errors", errors);
    json_put_raw(&head, "items", "[");
    buffer_add_string(out, "]}");
    if (buffer_reserve(out, head.size) != NULL) {
        memmove(out->data + head.size, out->data, out->size);
        slice_copy_to(out->data, buffer_slice(&head));
        out->size += head.size;
    }
    const status rc = buffer_status(&head, err);
    buffer_free(&head);
    return rc;
}

static status run_bulk(api_call *call, error_info *err)
{
    const int64_t start_ms = clock_elapsed_ms();
    const pace before = call->body.size >= LONG_BODY_BYTES ? pace_give_way() : (pace){0};
    bulk b = {.call = call};
    status rc = api_write_parameters(&b.refreshed, call, err);
    if (rc == STATUS_OK)
        rc = api_source_parameters(&b.source, call, err);
    if (rc == STATUS_OK)
        rc = bulk_parse(&b.request, call, err);
    if (rc == STATUS_OK)
        rc = api_lease_grow(call->lease, bytes_needed(&b.request), err);
    if (rc == STATUS_OK)
        rc = name_tables(&b, err);
    for (size_t done = 0; rc == STATUS_OK && done < b.request.count; done += ROUND_ITEMS) {
        const size_t left = b.request.count - done;
        arena_reset(&b.round_memory);
        rc = run_round(&b, b.request.items + done, left < ROUND_ITEMS ? left : ROUND_ITEMS, err);
    }
    if (rc == STATUS_OK)
        rc = wrap_items(call->out, clock_elapsed_ms() - start_ms, b.errors, err);
    arena_free(&b.round_memory);
    bulk_request_free(&b.request);
    pace_restore(before);
    return rc;
}

#define BULK_PARAMETERS API_WRITE_PARAMETERS " " API_SOURCE_PARAMETERS

const api_route api_bulk_routes[] = {
    {API_POST | API_PUT, "/_bulk", API_WRITE, API_BODY | API_OWN_LEASE, BULK_PARAMETERS, run_bulk},
    {API_POST | API_PUT, "/{table}/_bulk", API_WRITE, API_BODY | API_OWN_LEASE, BULK_PARAMETERS, run_bulk},
    {0},
};
