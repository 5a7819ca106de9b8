/* connectors/api/cat.c: `_cat/indices`, as aligned text or as JSON. */
#include "connectors/api/health.h"
#include "connectors/api/route.h"
#include "store/base/text.h"
#include <stdlib.h>

enum { KIBI_SHIFT = 10 };

typedef enum column {
    HEALTH,
    STATUS,
    INDEX,
    UUID,
    PRIMARIES,
    REPLICAS,
    ROWS,
    DELETED,
    SIZE,
    PRIMARY_SIZE,
    COLUMNS
} column;

static const struct {
    const char *name;
    const char *alias;
} columns[COLUMNS] = {
    {"health", "h"}, {"status", "s"},      {"index", "i"},         {"uuid", "id"},       {"pri", "p"},
    {"rep", "r"},    {"docs.count", "dc"}, {"docs.deleted", "dd"}, {"store.size", "ss"}, {"pri.store.size", "pss"},
};

static const char *const units[] = {"b", "kb", "mb", "gb", "tb", "pb", NULL};

typedef struct line {
    slice texts[COLUMNS]; /* Empty where there is no value. */
    uint64_t numbers[COLUMNS];
} line;

typedef struct column_list {
    column items[COLUMNS];
    bool descending[COLUMNS];
    size_t count;
} column_list;

typedef struct listing {
    column_list shown;
    column_list order;
    int unit; /* Of sizes, in `units`; -1 for whichever suits each. */
    line *lines;
    size_t count;
} listing;

static bool is_number(column c)
{
    return c >= PRIMARIES;
}

static bool is_listed(const column_list *list, column c)
{
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i] == c)
            return true;
    }
    return false;
}

/* From "index,docs.*", or for an order "docs.count:desc,index". */
static status read_columns(column_list *out, const char *text, error_info *err)
{
    for (slice rest = slice_of_string(text); rest.size != 0;) {
        slice name;
        slice direction;
        slice_cut(&direction, &rest, ',');
        slice_cut(&name, &direction, ':');
        bool known = false;
        for (column c = 0; c < COLUMNS; c++) {
            if (!text_glob(name, slice_of_string(columns[c].name)) && !slice_is(name, columns[c].alias))
                continue;
            known = direction.size == 0 || slice_is(direction, "asc") || slice_is(direction, "desc");
            if (!is_listed(out, c)) {
                out->descending[out->count] = slice_is(direction, "desc");
                out->items[out->count++] = c;
            }
        }
        if (!known)
            return error_set(err, STATUS_INVALID, "[_cat/indices] has no such column or order: [%.200s]", text);
    }
    return STATUS_OK;
}

static void add_size(buffer *out, uint64_t bytes, int unit)
{
    if (unit >= 0) {
        buffer_add_uint(out, bytes >> (KIBI_SHIFT * unit));
        return;
    }
    unit = 0;
    while (units[unit + 1] != NULL && bytes >> (KIBI_SHIFT * (unit + 1)) != 0)
        unit++;
    const uint64_t tenths = bytes * 10 >> (KIBI_SHIFT * unit);
    buffer_add_uint(out, tenths / 10);
    if (tenths % 10 != 0)
        buffer_printf(out, ".%d", (int)(tenths % 10));
    buffer_add_string(out, units[unit]);
}

static status fill_figures(line *out, const listing *list, api_call *call, table *t, error_info *err)
{
    rows_store *store = table_store(t);
    api_row_counts counts = {0};
    if ((is_listed(&list->shown, ROWS) || is_listed(&list->order, ROWS)) &&
        api_count_rows(&counts, call, t, false, err) != STATUS_OK)
        return err->code;
    const rows_stats stats = store->ops->stats(store);
    out->numbers[PRIMARIES] = 1;
    out->numbers[ROWS] = counts.rows;
    out->numbers[SIZE] = out->numbers[PRIMARY_SIZE] = stats.file_bytes + stats.memtable_bytes;

    buffer text = {0};
    for (column c = UUID; c < COLUMNS && !text.failed; c++) {
        text.size = 0;
        if (c == ROWS && counts.buckets == NULL)
            continue;
        if (c == UUID)
            text_add_hex(&text, slice_of(store->id, sizeof store->id));
        else if (c >= SIZE)
            add_size(&text, out->numbers[c], list->unit);
        else
            buffer_add_uint(&text, out->numbers[c]);
        text.failed |= !arena_copy(&out->texts[c], call->memory, buffer_slice(&text));
    }
    const status rc = buffer_status(&text, err);
    buffer_free(&text);
    return rc;
}

/* A table that does not open is listed as red, with no figures. */
static status add_line(listing *list, api_call *call, const char *name, int only_health, error_info *err)
{
    table *t = NULL;
    if (api_open_table(&t, call, name, false, err) != STATUS_OK) {
        if (api_is_missing_table(err))
            return STATUS_OK;
        t = NULL;
    }
    const api_health health = api_table_health(t);
    if (only_health >= 0 && (int)health != only_health)
        return STATUS_OK;
    line *added = &list->lines[list->count++];
    added->texts[HEALTH] = slice_of_string(api_health_names[health]);
    added->texts[STATUS] = SLICE_LITERAL("open");
    added->texts[INDEX] = slice_of_string(name);
    return t != NULL ? fill_figures(added, list, call, t, err) : STATUS_OK;
}

static int compare_lines(const void *left, const void *right, void *context)
{
    const line *a = left;
    const line *b = right;
    const column_list *order = context;
    for (size_t i = 0; i < order->count; i++) {
        const column c = order->items[i];
        const int result = is_number(c) ? (a->numbers[c] > b->numbers[c]) - (a->numbers[c] < b->numbers[c])
                                        : slice_compare(a->texts[c], b->texts[c]);
        if (result != 0)
            return order->descending[i] == (result < 0) ? 1 : -1;
    }
    return slice_compare(a->texts[INDEX], b->texts[INDEX]);
}

static void add_json(buffer *out, const listing *list)
{
    buffer_add_u8(out, '[');
    for (size_t i = 0; i < list->count; i++) {
        json_add_comma(out);
        buffer_add_u8(out, '{');
        for (size_t j = 0; j < list->shown.count; j++) {
            const column c = list->shown.items[j];
            if (list->lines[i].texts[c].size != 0)
                json_put_slice(out, columns[c].name, list->lines[i].texts[c]);
            else
                json_put_raw(out, columns[c].name, "null");
        }
        buffer_add_u8(out, '}');
    }
    buffer_add_u8(out, ']');
}

static void add_text_line(buffer *out, const line *l, const column_list *shown, const size_t *widths)
{
    for (size_t i = 0; i < shown->count; i++) {
        const column c = shown->items[i];
        const int padding = (int)(widths[c] - l->texts[c].size);
        const bool last = i + 1 == shown->count;
        buffer_printf(out, "%*s", is_number(c) ? padding : 0, "");
        buffer_add(out, l->texts[c]);
        buffer_printf(out, "%*s%c", is_number(c) || last ? 0 : padding, "", last ? '\n' : ' ');
    }
}

static void add_text(buffer *out, const listing *list, bool with_heading)
{
    line heading = {0};
    size_t widths[COLUMNS] = {0};
    for (column c = 0; c < COLUMNS; c++) {
        heading.texts[c] = slice_of_string(columns[c].name);
        widths[c] = with_heading ? heading.texts[c].size : 0;
        for (size_t i = 0; i < list->count; i++)
            widths[c] = list->lines[i].texts[c].size > widths[c] ? list->lines[i].texts[c].size : widths[c];
    }
    if (with_heading)
        add_text_line(out, &heading, &list->shown, widths);
    for (size_t i = 0; i < list->count; i++)
        add_text_line(out, &list->lines[i], &list->shown, widths);
}

static status read_listing(listing *out, api_call *call, error_info *err)
{
    const char *shown = api_param(call, "h");
    const char *order = api_param(call, "s");
    int only_health = -1;
    api_tables tables = {0};
    status rc = read_columns(&out->shown, shown != NULL ? shown : "*", err);
    if (rc == STATUS_OK && order != NULL)
        rc = read_columns(&out->order, order, err);
    if (rc == STATUS_OK)
        rc = api_param_choice(&out->unit, call, "bytes", units, err);
    if (rc == STATUS_OK)
        rc = api_param_choice(&only_health, call, "health", api_health_names, err);
    if (rc == STATUS_OK)
        rc = api_name_tables(&tables, call, call->id.size != 0 ? (const char *)call->id.data : NULL, err);
    if (rc != STATUS_OK)
        return rc;
    out->lines = arena_array(call->memory, line, tables.count + 1);
    if (out->lines == NULL)
        return error_no_memory(err);
    for (size_t i = 0; rc == STATUS_OK && i < tables.count; i++)
        rc = add_line(out, call, tables.names[i], only_health, err);
    qsort_r(out->lines, out->count, sizeof *out->lines, compare_lines, &out->order);
    return rc;
}

static status cat_tables(api_call *call, error_info *err)
{
    enum { FORMAT_JSON };
    static const char *const formats[] = {[FORMAT_JSON] = "json", "text", "txt", NULL};
    int format = -1;
    bool with_heading = false;
    listing list = {.unit = -1};
    status rc = api_param_choice(&format, call, "format", formats, err);
    if (rc == STATUS_OK)
        rc = api_param_bool(&with_heading, call, "v", err);
    if (rc == STATUS_OK)
        rc = read_listing(&list, call, err);
    if (rc != STATUS_OK)
        return rc;
    if (format == FORMAT_JSON) {
        add_json(call->out, &list);
    } else {
        call->reply->content_type = API_TYPE_TEXT;
        add_text(call->out, &list, with_heading);
    }
    return STATUS_OK;
}

#define FOR_CAT API_CLUSTER_PARAMETERS " format v h s bytes health pri expand_wildcards"

const api_route api_cat_routes[] = {
    {API_GET, "/_cat/indices", API_READ, 0, FOR_CAT, cat_tables},
    {API_GET, "/_cat/indices/{tables}", API_READ, 0, FOR_CAT, cat_tables},
    {0},
};
