#include "query/fetch/fetch.h"
#include "query/fetch/fields.h"
#include "query/highlight/highlight.h"
#include "store/base/text.h"
#include <math.h>

/* Rows are read in batches of about so many bytes, so that a page of large ones is stopped near its limits. */
enum { BATCH_BYTES = 512 * 1024, FIRST_BATCH_ROWS = 16, WRITTEN_BYTES_BETWEEN_CHECKS = 64 * 1024 };

typedef struct table_extras {
    hit_fields *fields;
    highlighter *highlight;
} table_extras;

struct fetch_options {
    arena *memory;
    const fetch_table *tables;
    table_extras *extras; /* By table. */
    source_choice source;
    bool anonymous; /* "stored_fields": "_none_" leaves out even the id. */
    bool version, seq_no;
    bool needs_rows;
};

/* No field is stored apart from its row, so all that this decides is whether `_source` and `_id` come. */
static status parse_stored_fields(fetch_options *options, json_object *names, error_info *err)
{
    bool wants_source = false;
    for (size_t i = 0; i < json_list_count(names); i++) {
        json_object *name = json_list_at(names, i);
        if (!json_object_is_type(name, json_type_string))
            return error_typed(err, STATUS_INVALID, "parsing_exception", "[stored_fields] takes names, as strings");
        options->anonymous |= slice_is(json_text(name), "_none_");
        wants_source |= slice_is(json_text(name), "_source");
    }
    if (options->anonymous && json_list_count(names) > 1)
        return error_set(err, STATUS_INVALID, "cannot combine _none_ with other fields");
    if (options->anonymous && options->source.given && !options->source.omitted)
        return error_set(err, STATUS_INVALID, "[stored_fields] cannot be disabled if [_source] is requested");
    if (names != NULL && !options->source.given)
        options->source.omitted = !wants_source;
    return STATUS_OK;
}

status fetch_parse(fetch_options **out, arena *memory, const fetch_table *tables, size_t table_count, json_object *body,
                   error_info *err)
{
    fetch_options *options = *out = arena_new(memory, fetch_options);
    table_extras *extras = arena_array(memory, table_extras, table_count + 1);
    if (options == NULL || extras == NULL)
        return error_no_memory(err);
    *options = (fetch_options){.memory = memory, .tables = tables, .extras = extras};

    status rc = source_parse(&options->source, memory, json_member(body, "_source"), err);
    if (rc == STATUS_OK)
        rc = parse_stored_fields(options, json_member(body, "stored_fields"), err);
    if (rc == STATUS_OK)
        rc = json_option_bool(&options->version, json_member(body, "version"), "version", err);
    if (rc == STATUS_OK)
        rc = json_option_bool(&options->seq_no, json_member(body, "seq_no_primary_term"), "seq_no_primary_term", err);
    options->needs_rows = !options->source.omitted || options->version || options->seq_no;

    json_object *highlight = json_member(body, "highlight");
    for (size_t i = 0; i < table_count && rc == STATUS_OK; i++) {
        rc = hit_fields_parse(&extras[i].fields, &tables[i].context, body, err);
        if (rc == STATUS_OK && highlight != NULL)
            rc = highlight_parse(&extras[i].highlight, &tables[i].context, highlight, err);
        options->needs_rows |= extras[i].fields != NULL || highlight != NULL;
    }
    return rc;
}

static status read_in_batches(row *out, const slice *keys, size_t count, const fetch_table *table, arena *memory,
                              error_info *err)
{
    rows_store *store = table->store;
    rows_read read = table->read;
    read.give_up_ms = table->limit != NULL ? table->limit->at_ms : 0;
    size_t bytes = 0;
    status rc = STATUS_OK;
    for (size_t done = 0, batch = FIRST_BATCH_ROWS; done < count && rc == STATUS_OK;) {
        const size_t end = count - done < batch ? count : done + batch;
        rc = store->ops->get_many(store, out + done, memory, keys + done, end - done, &read, err);
        for (; rc == STATUS_OK && done < end; done++)
            bytes += sizeof *out + (out[done].seq != 0 ? out[done].cells.size : 0);
        if (rc == STATUS_OK && done < count) {
            batch = BATCH_BYTES * done / bytes + 1;
            rc = deadline_check(table->limit, err);
        }
    }
    return rc;
}

/* Reads the rows of those hits that are of the same table as the first, which has none yet. */
static status fetch_of_table(search_hit *hits, size_t count, const fetch_table *tables, arena *memory, error_info *err)
{
    const uint32_t table = hits->table;
    size_t wanted = 0;
    for (size_t i = 0; i < count; i++)
        wanted += hits[i].row == NULL && hits[i].table == table;
    slice *keys = arena_array(memory, slice, wanted);
    row *rows = arena_array(memory, row, wanted);
    if (keys == NULL || rows == NULL)
        return error_no_memory(err);
    for (size_t i = 0, next = 0; i < count; i++) {
        if (hits[i].row == NULL && hits[i].table == table) {
            keys[next] = hits[i].key;
            hits[i].row = &rows[next++];
        }
    }
    return read_in_batches(rows, keys, wanted, &tables[table], memory, err);
}

status fetch_rows(search_hit *hits, size_t count, const fetch_table *tables, arena *memory, error_info *err)
{
    status rc = STATUS_OK;
    for (size_t i = 0; i < count && rc == STATUS_OK; i++)
        if (hits[i].row == NULL)
            rc = fetch_of_table(hits + i, count - i, tables, memory, err);
    return rc;
}

static status add_contents(buffer *out, const fetch_options *options, const search_hit *hit, error_info *err)
{
    const fetch_table *table = &options->tables[hit->table];
    const table_extras *extras = &options->extras[hit->table];
    status rc = STATUS_OK;
    if (!options->source.omitted) {
        const source_filter *filter = &options->source.filter;
        buffer_add(out, SLICE_LITERAL(",\"_source\":"));
        rc = document_add_source(out, table->context.schema, hit->row,
                                 filter->include_count + filter->exclude_count > 0 ? filter : NULL, err);
    }
    if (rc == STATUS_OK && extras->fields != NULL)
        rc = hit_fields_add(out, extras->fields, hit->row, err);
    if (rc == STATUS_OK && extras->highlight != NULL)
        rc = highlight_add(out, extras->highlight, table->query, hit->row, err);
    return rc;
}

static void add_identity(buffer *out, const fetch_options *options, const search_hit *hit)
{
    const fetch_table *table = &options->tables[hit->table];
    buffer_add(out, SLICE_LITERAL("{\"_index\":"));
    json_add_string(out, slice_of_string(table->name));
    if (!options->anonymous) {
        buffer_add(out, SLICE_LITERAL(",\"_id\":"));
        key_add_id_json(out, &table->context.schema->key, hit->key);
    }
    if (options->version)
        json_put_uint(out, "_version", hit->row->seq);
    if (options->seq_no) {
        json_put_uint(out, "_seq_no", hit->row->seq);
        json_put_uint(out, "_primary_term", 1);
    }
}

void fetch_put_score(buffer *out, const char *name, float score)
{
    json_add_key(out, name);
    if (isfinite(score))
        text_add_float(out, score);
    else
        buffer_add(out, SLICE_LITERAL("null"));
}

status fetch_add_hits(buffer *out, fetch_options *options, const sort_order *order, search_hit *hits, size_t count,
                      bool scored, error_info *err)
{
    status rc = options->needs_rows ? fetch_rows(hits, count, options->tables, options->memory, err) : STATUS_OK;
    size_t checked_size = out->size;
    buffer_add_u8(out, '[');
    for (size_t i = 0; i < count && rc == STATUS_OK; i++) {
        const search_hit *hit = &hits[i];
        if (options->needs_rows && hit->row->seq == 0)
            continue;
        json_add_comma(out);
        add_identity(out, options, hit);
        fetch_put_score(out, "_score", scored ? hit->score : NAN);
        rc = add_contents(out, options, hit, err);
        if (!order->implicit) {
            buffer_add(out, SLICE_LITERAL(",\"sort\":"));
            sort_add_values(out, order, hit);
        }
        buffer_add_u8(out, '}');
        if (rc == STATUS_OK && (out->size - checked_size > WRITTEN_BYTES_BETWEEN_CHECKS ||
                                options->extras[hit->table].highlight != NULL)) {
            checked_size = out->size;
            rc = deadline_check(options->tables[hit->table].limit, err);
        }
    }
    buffer_add_u8(out, ']');
    return rc;
}
