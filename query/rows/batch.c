#include "query/rows/batch.h"
#include "query/aggs/aggs.h"

enum { BATCH_ROWS_MIN = 8, BATCH_ROWS_MAX = 4096, BATCH_BYTES_MAX = 8 * 1024 * 1024, LISTED_FIELDS_MAX = 256 };

static uint32_t capacity_for(uint64_t rows)
{
    return rows < BATCH_ROWS_MIN ? BATCH_ROWS_MIN : rows > BATCH_ROWS_MAX ? BATCH_ROWS_MAX : (uint32_t)rows;
}

static const query *query_at(const search_spec *spec, size_t position)
{
    if (position < 2)
        return position == 0 ? spec->query : spec->post_filter;
    return *aggs_query(spec->aggs, spec->table, position - 2);
}

/* Marks the text fields in which a clause matches terms that it does not spell out. */
static void mark_open_ended(bool *open_ended, const query *q)
{
    if (q->field != NULL && q->field->type == FIELD_TEXT && q->kind != QUERY_TERM && q->kind != QUERY_TERMS &&
        q->kind != QUERY_SYNONYM && q->kind != QUERY_PHRASE && q->kind != QUERY_EXISTS)
        open_ended[q->field->number] = true;
    for (size_t i = 0; i < query_child_count(q); i++)
        mark_open_ended(open_ended, query_child(q, i));
}

static status keep_terms_of(segment_builder *builder, const bool *open_ended, const query *q, error_info *err)
{
    status rc = STATUS_OK;
    for (size_t i = 0; rc == STATUS_OK && i < query_child_count(q); i++)
        rc = keep_terms_of(builder, open_ended, query_child(q, i), err);
    if (q->field == NULL || q->field->type != FIELD_TEXT || open_ended[q->field->number])
        return rc;
    if (q->kind == QUERY_TERM)
        return segment_builder_keep_terms(builder, q->field, &q->term.text, 1, err);
    if (q->kind == QUERY_EXISTS)
        return segment_builder_keep_terms(builder, q->field, NULL, 0, err);
    if (q->kind != QUERY_PHRASE)
        return segment_builder_keep_terms(builder, q->field, q->terms.items, q->terms.count, err);
    for (const query_slot *slot = q->phrase.slots; rc == STATUS_OK && slot < q->phrase.slots + q->phrase.slot_count;
         slot++)
        rc = segment_builder_keep_terms(builder, q->field, slot->terms.items, slot->terms.count, err);
    return rc;
}

/* Indexing only the words that the search asks for halves the cost of testing text. */
static status keep_searched_terms(segment_builder *builder, arena *memory, const search_spec *spec, error_info *err)
{
    const size_t count = 2 + (spec->aggs != NULL ? aggs_query_count(spec->aggs) : 0);
    bool *open_ended = arena_array(memory, bool, spec->schema->field_count + 1);
    if (open_ended == NULL)
        return error_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        if (query_at(spec, i) != NULL)
            mark_open_ended(open_ended, query_at(spec, i));
    }
    status rc = STATUS_OK;
    for (size_t i = 0; rc == STATUS_OK && i < count; i++) {
        if (query_at(spec, i) != NULL)
            rc = keep_terms_of(builder, open_ended, query_at(spec, i), err);
    }
    return rc;
}

const column_set *row_batch_unneeded(arena *memory, const search_spec *spec)
{
    const schema *s = spec->schema;
    if (s->field_count > LISTED_FIELDS_MAX)
        return NULL;
    bool used[LISTED_FIELDS_MAX] = {0};
    executor_mark_fields(used, spec);
    for (uint32_t number = 0; number < s->field_count; number++)
        for (const schema_field *up = s->fields[number]->parent; used[number] && up != NULL; up = up->parent)
            used[up->number] = true;
    column_set *set = arena_new(memory, column_set);
    slice *columns = arena_array(memory, slice, s->field_count + 1);
    if (set == NULL || columns == NULL)
        return NULL;
    size_t count = 0;
    for (uint32_t number = 0; number < s->field_count; number++)
        if (!used[number] && s->fields[number]->parent == NULL)
            columns[count++] = s->fields[number]->column;
    *set = column_set_of(columns, count);
    return set;
}

status row_batch_open(row_batch *batch, arena *memory, const search_spec *spec, uint64_t first_rows, error_info *err)
{
    *batch = (row_batch){.capacity = capacity_for(first_rows)};
    const uint32_t field_count = spec->schema->field_count;
    bool *used = arena_array(memory, bool, field_count + 1);
    uint32_t *numbers = arena_array(memory, uint32_t, field_count + 1);
    if (used == NULL || numbers == NULL)
        return error_no_memory(err);
    executor_mark_fields(used, spec);
    size_t count = 0;
    for (uint32_t number = 0; number < field_count; number++) {
        if (used[number])
            numbers[count++] = number;
    }
    status rc = segment_builder_open(&batch->builder, spec->schema, numbers, count, err);
    if (rc == STATUS_OK)
        rc = keep_searched_terms(batch->builder, memory, spec, err);
    return rc == STATUS_OK ? executor_open(&batch->executor, memory, spec, NULL, 0, err) : rc;
}

static status search_waiting_rows(row_batch *batch, error_info *err)
{
    segment *built;
    status rc = segment_builder_finish(&built, batch->builder, err);
    if (rc != STATUS_OK)
        return rc;
    const live_segment documents = live_segment_whole(built);
    rc = executor_add(batch->executor, &documents, err);
    segment_release(built);
    batch->capacity = capacity_for(2 * (uint64_t)batch->capacity);
    return rc;
}

status row_batch_add(row_batch *batch, const row *r, bool *searched, error_info *err)
{
    *searched = false;
    const status rc = segment_builder_add(batch->builder, r, err);
    /* A value that does not fit its field is left out, just as in the index. */
    if (rc != STATUS_OK && rc != STATUS_INVALID)
        return rc;
    *searched = segment_builder_count(batch->builder) >= batch->capacity ||
                segment_builder_bytes(batch->builder) >= BATCH_BYTES_MAX;
    return *searched ? search_waiting_rows(batch, err) : STATUS_OK;
}

status row_batch_finish(row_batch *batch, search_result *out, error_info *err)
{
    const status rc = segment_builder_count(batch->builder) > 0 ? search_waiting_rows(batch, err) : STATUS_OK;
    if (rc == STATUS_OK)
        *out = executor_result(batch->executor);
    return rc;
}

void row_batch_close(row_batch *batch)
{
    segment_builder_close(batch->builder);
}
