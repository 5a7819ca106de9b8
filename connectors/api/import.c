/* The routes behind `rowbridge import`: rows that never replace another by accident, and a table
 * that is built anew and swapped in.
 */
#include "connectors/api/route.h"
#include "connectors/files/envelope.h"
#include "query/engine/attached.h"
#include "query/engine/engine.h"
#include "query/engine/write.h"
#include "store/base/json_flat.h"
#include "store/base/text.h"
#include "store/schema/document.h"
#include <inttypes.h>

enum { ID_DIGITS_MAX = 18, CONFLICTS_COMPARED = 64, OWN_LEAD_MS = 1000 };

typedef struct importer {
    api_call *call;
    table *table;
    const schema *schema;
    uint64_t began_seq; /* A row whose write_order_of is above this is the import's own. */
    bool overwrite;
    bool compare;    /* The rows go to a replacement, and are counted as the table itself would take them. */
    slice id_prefix; /* With the number that ends `first_id`, which counts up by line. */
    int id_digits;
    int64_t first_number;

    row_write *writes;
    uint64_t *lines; /* Of each write, from 1. */
    size_t count;
    buffer errors;
    uint64_t failed;
} importer;

static status read_options(importer *im, error_info *err)
{
    int64_t began = (int64_t)write_order_mark(im->schema, im->table);
    status rc = table_check_writable(im->table, err);
    if (rc == STATUS_OK)
        rc = api_param_int(&began, im->call, "began_seq", 0, began, err);
    im->began_seq = (uint64_t)began;
    if (rc == STATUS_OK)
        rc = api_param_bool(&im->overwrite, im->call, "overwrite", err);
    if (rc == STATUS_OK)
        rc = api_param_bool(&im->compare, im->call, "compare", err);
    if (rc == STATUS_OK && im->compare && api_param(im->call, "replacement") == NULL)
        return error_set(err, STATUS_INVALID, "[compare] needs a [replacement]");
    const char *first_id = api_param(im->call, "first_id");
    if (rc != STATUS_OK || first_id == NULL)
        return rc;
    im->id_prefix = slice_of_string(first_id);
    while (im->id_digits < ID_DIGITS_MAX && im->id_prefix.size > 0 &&
           text_count_digits(slice_drop(im->id_prefix, im->id_prefix.size - 1)) > 0) {
        im->id_prefix.size--;
        im->id_digits++;
    }
    if (!text_parse_int(&im->first_number, slice_of_string(first_id + im->id_prefix.size)))
        return error_set(err, STATUS_INVALID, "[first_id] must end in a digit");
    return STATUS_OK;
}

static status pack_raw_cells(slice *out, json_object *members, arena *memory, error_info *err)
{
    if (!json_object_is_type(members, json_type_object))
        return error_set(err, STATUS_INVALID, "[_cells] must be an object");
    buffer cells = {0}, column = {0}, value = {0};
    status rc = STATUS_OK;
    json_object_object_foreach (members, name, member) {
        buffer_clear(&column);
        buffer_clear(&value);
        if (!json_object_is_type(member, json_type_string) || strchr(name, ':') == NULL)
            rc = error_set(err, STATUS_INVALID, "[%.200s] in [_cells] must be a family:qualifier with a string value",
                           name);
        if (rc != STATUS_OK || (rc = column_parse(&column, slice_of_string(name), err)) != STATUS_OK ||
            (rc = text_unescape(&value, json_text(member), err)) != STATUS_OK)
            break;
        cells_add(&cells, &(cell){buffer_slice(&column), CELL_BYTES, buffer_slice(&value)});
    }
    if (rc == STATUS_OK && (rc = cells_sort(&cells, 0, err)) == STATUS_OK &&
        !arena_copy(out, memory, buffer_slice(&cells)))
        rc = error_no_memory(err);
    buffer_free(&cells);
    buffer_free(&column);
    buffer_free(&value);
    return rc;
}

static status read_envelope(row_write *write, const importer *im, error_info *err)
{
    envelope record = {.has_id = true, .wrapped = true};
    json_flat_member members[JSON_FLAT_MEMBERS_MAX];
    slice source;
    if (envelope_cut(&record.id, &source, write->text) && json_read_flat(members, source) > 0)
        write->text = source;
    else if (envelope_read(&record, im->call->memory, write->text, err) != STATUS_OK)
        return err->code;
    write->json = record.source;
    /* An export's ids are those of the table that it came from, whose key may have been another. */
    write->has_id = record.has_id && !(record.wrapped && im->schema->key.part_count > 0);
    write->id = record.id;
    return record.cells ? pack_raw_cells(&write->more_cells, record.cells, im->call->memory, err) : STATUS_OK;
}

static status number_row(row_write *write, const importer *im, uint64_t line, error_info *err)
{
    uint8_t *id = arena_alloc(im->call->memory, im->id_prefix.size + (size_t)im->id_digits);
    if (id == NULL)
        return error_no_memory(err);
    uint8_t *digits = slice_copy_to(id, im->id_prefix);
    uint64_t number = (uint64_t)im->first_number + line - 1;
    for (int i = im->id_digits; i-- > 0; number /= 10)
        digits[i] = (uint8_t)('0' + number % 10);
    write->has_id = true;
    write->id = slice_of(id, im->id_prefix.size + (size_t)im->id_digits);
    return number == 0 ? STATUS_OK : error_set(err, STATUS_INVALID, "[first_id] has too few digits for this many rows");
}

/* The fields in which a refused row differs from the one that has its key: a better key needs one of them. */
static void put_differences(importer *im, const row_write *write)
{
    arena *memory = im->call->memory;
    rows_store *store = table_store(im->table);
    error_info err; /* The list is only advice, so a failure leaves it out. */
    envelope ours;
    row taken;
    json_object *theirs = NULL;
    buffer source = {0};
    if (envelope_read(&ours, memory, write->text, &err) == STATUS_OK &&
        store->ops->get(store, &taken, memory, write->key, &(rows_read){0}, &err) == STATUS_OK &&
        document_add_source(&source, im->schema, &taken, NULL, &err) == STATUS_OK &&
        json_read_in(&theirs, memory, buffer_slice(&source), &err) == STATUS_OK) {
        json_put_raw(&im->errors, "differs_in", "[");
        json_object_object_foreach (ours.source, name, value) {
            if (json_object_equal(value, json_member(theirs, name)))
                continue;
            json_add_comma(&im->errors);
            json_add_string(&im->errors, slice_of_string(name));
        }
        buffer_add_u8(&im->errors, ']');
    }
    buffer_free(&source);
}

/* Our writes to such a row follow its timestamp and not the clock, so nothing tells whether the import has made one. */
static bool is_stamped_ahead(const importer *im, const row_write *write)
{
    return im->schema->hbase.attach && write->taken_order > write_order_now(im->schema, im->table) + OWN_LEAD_MS;
}

/* `write` is NULL for a row that never got that far. */
static void add_error(importer *im, uint64_t line, const error_info *failure, const row_write *write)
{
    buffer *out = &im->errors;
    im->failed++;
    json_add_comma(out);
    buffer_add_u8(out, '{');
    json_put_uint(out, "line", line);
    const bool is_taken = write != NULL && failure->code == STATUS_CONFLICT;
    const bool is_ahead = is_taken && is_stamped_ahead(im, write);
    json_put_string(out, "reason",
                    is_ahead && im->overwrite
                        ? "a different row has this key, and may be of this import, since HBase has it stamped ahead "
                          "of this machine's clock; put the row by its _id to replace it"
                        : failure->message);
    if (is_taken && !(is_ahead && im->overwrite)) {
        const bool is_own = write->seq != 0 && !is_ahead && write->taken_order > im->began_seq;
        json_put_string(out, "taken_by", is_own ? "import" : "table");
        json_add_key(out, "_id");
        key_add_id_json(out, &im->schema->key, write->key);
        if (write->seq != 0 && im->failed <= CONFLICTS_COMPARED)
            put_differences(im, write);
    }
    buffer_add_u8(out, '}');
}

static status read_rows(importer *im, error_info *err)
{
    size_t write_capacity = 0, line_capacity = 0;
    slice rest = im->call->body;
    for (uint64_t line = 1; rest.size > 0; line++) {
        row_write write = {
            .kind = WRITE_PUT, .if_taken = TAKEN_COMPARE, .replace_upto = im->overwrite ? im->began_seq : 0};
        slice_cut(&write.text, &rest, '\n');
        if (text_count_spaces(write.text) == write.text.size)
            continue;
        status rc = envelope_is_possible(write.text) ? read_envelope(&write, im, err) : STATUS_OK;
        if (rc == STATUS_OK && !write.has_id && im->id_digits > 0 && im->schema->key.part_count == 0)
            rc = number_row(&write, im, line, err);
        if (rc == STATUS_INVALID) {
            add_error(im, line, err, NULL);
            continue;
        }
        if (rc != STATUS_OK)
            return rc;
        if (!arena_reserve(im->call->memory, im->writes, write_capacity, im->count + 1) ||
            !arena_reserve(im->call->memory, im->lines, line_capacity, im->count + 1))
            return error_no_memory(err);
        im->lines[im->count] = line;
        im->writes[im->count++] = write;
    }
    return STATUS_OK;
}

/* Gives a write that the replacement took the outcome that it would have had in the table. */
static void judge_by(row_write *write, const schema *s, const row *ours, const row *theirs, bool overwrite)
{
    static const error_info taken = {STATUS_CONFLICT, NULL, "a different row of the table has this key"};
    if (theirs->seq == 0 || (write->outcome == WRITE_UNCHANGED && overwrite))
        return;
    if (put_is_same(s, theirs->cells, ours->cells)) {
        write->outcome = WRITE_UNCHANGED;
    } else if (overwrite) {
        write->outcome = WRITE_UPDATED;
    } else {
        write->outcome = WRITE_FAILED;
        write->failure = &taken;
        write->seq = 0;
    }
}

static status get_rows(row **out, table *t, const slice *keys, size_t count, arena *memory, error_info *err)
{
    rows_store *store = table_store(t);
    *out = arena_array(memory, row, count);
    return *out ? store->ops->get_many(store, *out, memory, keys, count, &(rows_read){0}, err) : error_no_memory(err);
}

static status compare_with_table(importer *im, error_info *err)
{
    api_call *call = im->call;
    slice *keys = arena_array(call->memory, slice, im->count);
    if (keys == NULL)
        return error_no_memory(err);
    size_t count = 0;
    for (size_t i = 0; i < im->count; i++)
        if (im->writes[i].outcome != WRITE_FAILED)
            keys[count++] = im->writes[i].key;
    table *live = NULL;
    row *ours = NULL, *theirs = NULL;
    status rc = engine_table(&live, call->engine, call->table_name, err);
    const schema *s = rc == STATUS_OK ? table_schema_in(live, call->memory) : NULL;
    if (rc == STATUS_OK && s == NULL)
        rc = error_no_memory(err);
    if (rc == STATUS_OK && (rc = get_rows(&theirs, live, keys, count, call->memory, err)) == STATUS_OK)
        rc = get_rows(&ours, im->table, keys, count, call->memory, err);
    for (size_t i = 0; rc == STATUS_OK && i < im->count; i++)
        if (im->writes[i].outcome != WRITE_FAILED)
            judge_by(&im->writes[i], s, ours++, theirs++, im->overwrite);
    table_release(live);
    return rc;
}

static status add_reply(importer *im, error_info *err)
{
    uint64_t counts[WRITE_ABSENT + 1] = {0};
    for (size_t i = 0; i < im->count; i++) {
        const row_write *write = &im->writes[i];
        counts[write->outcome]++;
        if (write->outcome != WRITE_FAILED)
            continue;
        *err = *write->failure;
        if (err->code != STATUS_INVALID && err->code != STATUS_CONFLICT && err->code != STATUS_TOO_LARGE)
            return err->code; /* No fault of the row's, such as a full disk. */
        add_error(im, im->lines[i], write->failure, write);
    }
    buffer *out = im->call->out;
    buffer_add_u8(out, '{');
    json_put_uint(out, "added", counts[WRITE_CREATED]);
    json_put_uint(out, "changed", counts[WRITE_UPDATED]);
    json_put_uint(out, "unchanged", counts[WRITE_UNCHANGED]);
    json_put_uint(out, "failed", im->failed);
    json_put_uint(out, "began_seq", im->began_seq);
    json_put_raw(out, "errors", "[");
    buffer_add(out, buffer_slice(&im->errors));
    buffer_add_string(out, "]}");
    return buffer_status(&im->errors, err);
}

static status replacement_id(uint64_t *out, slice text, error_info *err)
{
    int64_t id;
    if (!text_parse_int(&id, text) || id <= 0)
        return error_set(err, STATUS_INVALID, "[%.*s] is not the id of a replacement", SLICE_ARGS(text));
    *out = (uint64_t)id;
    return STATUS_OK;
}

static status open_target(table **out, api_call *call, error_info *err)
{
    const char *replacement = api_param(call, "replacement");
    if (replacement == NULL)
        return engine_table(out, call->engine, call->table_name, err);
    uint64_t id;
    const status rc = replacement_id(&id, slice_of_string(replacement), err);
    return rc == STATUS_OK ? engine_staged_table(out, call->engine, call->table_name, id, err) : rc;
}

static status import_rows(api_call *call, error_info *err)
{
    importer im = {.call = call};
    status rc = open_target(&im.table, call, err);
    if (rc == STATUS_OK)
        rc = (im.schema = table_schema_in(im.table, call->memory)) ? read_options(&im, err) : error_no_memory(err);
    if (rc == STATUS_OK)
        rc = read_rows(&im, err);
    if (rc == STATUS_OK) {
        table_write(im.table, im.writes, im.count, call->memory);
        rc = im.compare && im.count > 0 ? compare_with_table(&im, err) : STATUS_OK;
    }
    if (rc == STATUS_OK)
        rc = add_reply(&im, err);
    buffer_free(&im.errors);
    table_release(im.table);
    return rc;
}

static status start_replacement(api_call *call, error_info *err)
{
    json_object *body;
    uint64_t id = 0;
    bool is_trial = false;
    status rc = api_param_bool(&is_trial, call, "dry_run", err);
    if (rc == STATUS_OK)
        rc = api_body_object(&body, call, err);
    if (rc == STATUS_OK)
        rc = (is_trial ? engine_stage_trial : engine_stage)(&id, call->engine, call->table_name, body, err);
    buffer_printf(call->out, "{\"replacement\":%" PRIu64 "}", id);
    return rc;
}

static status end_replacement(api_call *call, error_info *err)
{
    uint64_t id;
    const status rc = replacement_id(&id, call->id, err);
    if (rc != STATUS_OK)
        return rc;
    buffer_add_string(call->out, "{\"acknowledged\":true}");
    return call->method == API_DELETE ? engine_discard_staged(call->engine, call->table_name, id, err)
                                      : engine_commit_staged(call->engine, call->table_name, id, call->limit, err);
}

const api_route api_import_routes[] = {
    {API_POST, "/{table}/_import", API_WRITE, API_BODY, "overwrite began_seq first_id replacement compare",
     import_rows},
    {API_POST, "/{table}/_replacement", API_ADMIN, API_BODY, "dry_run", start_replacement},
    {API_POST | API_DELETE, "/{table}/_replacement/{id}", API_ADMIN, 0, "", end_replacement},
    {0},
};
