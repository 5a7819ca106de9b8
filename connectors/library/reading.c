/* The gets, scans and searches of rowbridge.h. */
#include "connectors/library/handles.h"
#include "connectors/library/request.h"
#include "query/rows/pager.h"
#include <math.h>
#include <stdlib.h>

/* All of it is kept from one read to the next, so that a get allocates nothing. */
struct rowbridge_memory {
    arena of_call;
    arena of_record; /* While a visitor has it. */
    member_space space;
    buffer text; /* A stored key, a cursor or a reply. */
};

rowbridge_memory *rowbridge_memory_create(void)
{
    return calloc(1, sizeof(rowbridge_memory));
}

void rowbridge_memory_free(rowbridge_memory *memory)
{
    if (memory == NULL)
        return;
    arena_free(&memory->of_call);
    arena_free(&memory->of_record);
    buffer_free(&memory->space.scratch);
    buffer_free(&memory->text);
    free(memory);
}

/* A call's arguments may be the last one's results, so each call is done with them before it resets the memory. */

/* Leaves the stored key in memory->text. */
static status resolve_key(const schema **s, rowbridge_table *t, rowbridge_key key, rowbridge_memory *memory,
                          error_info *err)
{
    buffer given = memory->space.scratch;
    buffer_clear(&given);
    buffer_add(&given, library_key_bytes(key));
    const bool is_stored = key.kind == ROWBRIDGE_KEY_STORED;
    memory->space.scratch = is_stored ? memory->text : given;
    memory->text = is_stored ? given : memory->text;
    arena_reset(&memory->of_call);
    *s = library_key_schema(t, &memory->of_call);
    if (*s == NULL || given.failed)
        return error_no_memory(err);
    if (is_stored)
        return STATUS_OK;
    buffer_clear(&memory->text);
    const status rc = key_from_id(&memory->text, &(*s)->key, buffer_slice(&given), err);
    return rc == STATUS_INVALID ? STATUS_NOT_FOUND : rc != STATUS_OK ? rc : buffer_status(&memory->text, err);
}

static status get_record(rowbridge_table *t, void *record, rowbridge_key key, rowbridge_memory *memory, error_info *err)
{
    const schema *s;
    status rc = resolve_key(&s, t, key, memory, err);
    if (rc != STATUS_OK)
        return rc;
    rows_store *store = table_store(t->table);
    const rows_read read = {.columns = t->binding.columns};
    row r;
    rc = store->ops->get(store, &r, &memory->of_call, buffer_slice(&memory->text), &read, err);
    memory->space.memory = &memory->of_call;
    return rc != STATUS_OK ? rc : binding_fill(record, &t->binding, s, &r, 0, &memory->space, err);
}

rowbridge_status rowbridge_get(rowbridge_table *t, void *record, rowbridge_key key, rowbridge_memory *memory,
                               rowbridge_error *error)
{
    static const error_info absent = {STATUS_NOT_FOUND, NULL, "there is no such row"};
    error_info err;
    status rc = library_check_key(key, &err);
    if (rc == STATUS_OK)
        rc = get_record(t, record, key, memory, &err);
    return library_report(error, rc, rc == STATUS_NOT_FOUND ? &absent : &err);
}

/* Hands rows to the caller as records. */
typedef struct visitor {
    const rowbridge_table *table;
    rowbridge_memory *memory;
    rowbridge_visit *visit;
    void *context;
    rowbridge_page page;
    const schema *schema;
    void *record;
} visitor;

static status start_visits(visitor *v, error_info *err)
{
    arena_reset(&v->memory->of_call);
    v->memory->space.memory = &v->memory->of_record;
    v->schema = table_schema_in(v->table->table, &v->memory->of_call);
    /* An arena's alignment is less than a struct may need. */
    v->record = calloc(1, v->table->binding.record_size);
    return v->record != NULL && arena_own(&v->memory->of_call, v->record, free) && v->schema != NULL
               ? STATUS_OK
               : error_no_memory(err);
}

/* STATUS_DONE if the visitor has had enough. */
static status visit_row(visitor *v, const row *r, double score, error_info *err)
{
    if (v->memory->of_record.next != NULL)
        arena_reset(&v->memory->of_record);
    const status rc = binding_fill(v->record, &v->table->binding, v->schema, r, score, &v->memory->space, err);
    if (rc != STATUS_OK)
        return rc;
    v->page.count++;
    return v->visit(v->context, v->record) ? STATUS_OK : STATUS_DONE;
}

/* Lets go of the table's schema and snapshots, since the memory may outlive them. */
static rowbridge_status end_visits(visitor *v, rowbridge_page *page, status rc, error_info *err, rowbridge_error *error)
{
    buffer *text = &v->memory->text;
    buffer_clear(text);
    if (v->page.cursor != NULL) {
        buffer_add_string(text, v->page.cursor);
        v->page.cursor = buffer_string(text);
    }
    arena_reset(&v->memory->of_call);
    if (page != NULL)
        *page = v->page;
    return library_report(error, text->failed ? error_no_memory(err) : rc, err);
}

static status visit_page(visitor *v, pager *rows, error_info *err)
{
    for (;;) {
        row r;
        status rc = pager_next(rows, &r, err);
        if (rc == STATUS_DONE)
            v->page.cursor = pager_cursor(rows);
        if (rc == STATUS_OK)
            rc = visit_row(v, &r, 0, err);
        if (rc != STATUS_OK)
            return rc;
    }
}

rowbridge_status rowbridge_scan(rowbridge_table *t, rowbridge_page *page, const rowbridge_range *range,
                                rowbridge_visit *visit, void *context, rowbridge_memory *memory, rowbridge_error *error)
{
    error_info err;
    visitor v = {.table = t, .memory = memory, .visit = visit, .context = context};
    pager *rows = NULL;
    json_object *request;
    status rc = library_describe_range(&request, range, t, &memory->space.scratch, &err);
    if (rc == STATUS_OK)
        rc = start_visits(&v, &err);
    if (rc == STATUS_OK)
        rc = pager_open(&rows, &memory->of_call, table_store(t->table), v.schema, request, NULL, &err);
    if (rc == STATUS_OK)
        rc = visit_page(&v, rows, &err);
    pager_close(rows);
    json_object_put(request);
    return end_visits(&v, page, rc, &err, error);
}

static status aim_request(search_request *request, search_table *searched, const rowbridge_table *t, arena *memory,
                          error_info *err)
{
    request->tables = searched;
    request->table_count = 1;
    request->memory = memory;
    return table_for_search(searched, t->table, memory, err);
}

static status visit_hits(visitor *v, const search_page *found, error_info *err)
{
    v->page = (rowbridge_page){
        .total = found->total, .total_is_exact = found->total_is_exact, .from_store = found->from_store};
    for (size_t i = 0; i < found->hit_count; i++) {
        const search_hit *hit = &found->hits[i];
        const status rc = visit_row(v, hit->row, isfinite(hit->score) ? (double)hit->score : 0, err);
        if (rc != STATUS_OK)
            return rc;
    }
    v->page.cursor = found->cursor;
    return STATUS_OK;
}

rowbridge_status rowbridge_search(rowbridge_table *t, rowbridge_page *page, const rowbridge_query *q,
                                  rowbridge_visit *visit, void *context, rowbridge_memory *memory,
                                  rowbridge_error *error)
{
    error_info err;
    visitor v = {.table = t, .memory = memory, .visit = visit, .context = context};
    search_request request;
    search_table searched;
    search_page found;
    status rc = library_describe_query(&request, q, &err);
    if (rc == STATUS_OK)
        rc = start_visits(&v, &err);
    if (rc == STATUS_OK)
        rc = aim_request(&request, &searched, t, &memory->of_call, &err);
    request.keys_only = t->binding.member_count == 0;
    if (rc == STATUS_OK)
        rc = search_rows(&found, &request, &err);
    if (rc == STATUS_OK) {
        v.schema = searched.schema;
        rc = visit_hits(&v, &found, &err);
    }
    library_free_query(&request);
    return end_visits(&v, page, rc, &err, error);
}

rowbridge_status rowbridge_search_json(rowbridge_table *t, const char **reply, const rowbridge_query *q,
                                       rowbridge_memory *memory, rowbridge_error *error)
{
    error_info err;
    search_request request;
    search_table searched;
    status rc = library_describe_query(&request, q, &err);
    buffer_clear(&memory->text);
    if (rc == STATUS_OK)
        rc = aim_request(&request, &searched, t, &memory->of_call, &err);
    if (rc == STATUS_OK)
        rc = search_run(&memory->text, &request, &err);
    const char *text = buffer_string(&memory->text);
    if (rc == STATUS_OK)
        rc = buffer_status(&memory->text, &err);
    *reply = rc == STATUS_OK ? text : NULL;
    arena_reset(&memory->of_call);
    library_free_query(&request);
    return library_report(error, rc, &err);
}
