#include "tests/support/rows_text.h"
#include "store/base/intern.h"
#include "store/base/sort.h"
#include "store/base/text.h"

static buffer result;

static slice keep(arena *memory, buffer *bytes)
{
    slice kept;
    require(!bytes->failed && arena_copy(&kept, memory, buffer_slice(bytes)));
    buffer_free(bytes);
    return kept;
}

slice text_key(arena *memory, const char *key)
{
    buffer bytes = {0};
    assert_ok(text_unescape(&bytes, slice_of_string(key), &err));
    return keep(memory, &bytes);
}

static slice parse_column(arena *memory, slice text)
{
    buffer column = {0};
    assert_ok(column_parse(&column, text, &err));
    return keep(memory, &column);
}

slice text_cells(arena *memory, const char *cells)
{
    buffer packed = {0};
    for (slice name, value, rest = slice_of_string(cells); rest.size > 0;) {
        slice_cut(&value, &rest, ' ');
        const cell_type type = slice_cut(&name, &value, '=') ? CELL_STRING : CELL_DELETED;
        cells_add(&packed, &(cell){parse_column(memory, name), type, value});
    }
    assert_ok(cells_sort(&packed, 0, &err));
    return keep(memory, &packed);
}

const column_set *text_columns(arena *memory, const char *columns)
{
    if (columns == NULL)
        return NULL;
    column_set *set = arena_new(memory, column_set);
    slice *items = arena_array(memory, slice, strlen(columns) + 1);
    require(set != NULL && items != NULL);
    size_t count = 0;
    for (slice name, rest = slice_of_string(columns); rest.size > 0;) {
        slice_cut(&name, &rest, ' ');
        items[count++] = parse_column(memory, name);
    }
    *set = column_set_of(items, count);
    return set;
}

static void add_cells_text(buffer *out, slice cells)
{
    for (cell c; cells_next(&c, &cells);) {
        column_format(out, c.column);
        if (c.type != CELL_DELETED)
            buffer_add_u8(out, '=');
        buffer_add(out, c.value);
        if (cells.size > 0)
            buffer_add_u8(out, ' ');
    }
}

void text_add_row(buffer *out, const row *r)
{
    text_escape(out, r->key);
    buffer_add_u8(out, r->seq != 0 ? '{' : '-');
    add_cells_text(out, r->cells);
    if (r->seq != 0)
        buffer_add_u8(out, '}');
}

mutation text_mutation(arena *memory, mutation_kind kind, const char *key, const char *argument)
{
    mutation m = {.kind = kind, .key = text_key(memory, key)};
    if (kind == MUTATION_REMOVE)
        m.columns = text_columns(memory, argument);
    else if (argument != NULL)
        m.cells = text_cells(memory, argument);
    return m;
}

status rows_try(rows_store *store, mutation_kind kind, const char *key, const char *argument, error_info *err)
{
    arena memory = {0};
    mutation m = text_mutation(&memory, kind, key, argument);
    const status rc = store->ops->write(store, &m, 1, err);
    arena_free(&memory);
    return rc;
}

typedef struct row_list {
    row *items;
    size_t count, capacity;
} row_list;

static void add_copy(row_list *list, arena *memory, row r)
{
    require(arena_copy(&r.key, memory, r.key) && arena_copy(&r.cells, memory, r.cells));
    require(arena_reserve(memory, list->items, list->capacity, list->count + 1));
    list->items[list->count++] = r;
}

static row_list scan_one_way(rows_store *store, arena *memory, const rows_read *read, key_range range, bool reverse)
{
    row_list rows = {0};
    rows_cursor *cursor;
    assert_ok(store->ops->scan(store, &cursor, read, reverse, &err));
    assert_ok(cursor->seek(cursor, range, &err));
    row r;
    error_info failure;
    status rc;
    while ((rc = cursor->next(cursor, &r, &failure)) == STATUS_OK)
        add_copy(&rows, memory, r);
    if (rc != STATUS_DONE)
        check_fail(__FILE__, __LINE__, "scanning: %s", failure.message);

    uint64_t skipped;
    assert_ok(cursor->seek(cursor, range, &err));
    assert_ok((cursor->skip)(cursor, &skipped, UINT64_MAX, &err));
    assert_int_equal(skipped, rows.count);
    cursor->close(cursor);
    return rows;
}

static row_list scan_both_ways(rows_store *store, arena *memory, const rows_read *read, key_range range)
{
    const row_list forward = scan_one_way(store, memory, read, range, false);
    const row_list backward = scan_one_way(store, memory, read, range, true);
    require(backward.count == forward.count);
    for (size_t i = 0; i < forward.count; i++) {
        assert_slice_equal(backward.items[forward.count - 1 - i].key, forward.items[i].key);
        assert_slice_equal(backward.items[forward.count - 1 - i].cells, forward.items[i].cells);
    }
    return forward;
}

const char *rows_get(rows_store *store, const char *key, const char *columns)
{
    arena memory = {0};
    const slice stored = text_key(&memory, key);
    const rows_read read = {.columns = text_columns(&memory, columns)};
    row one = {0}, many;
    error_info failure;
    const status rc = store->ops->get(store, &one, &memory, stored, &read, &failure);
    if (rc != STATUS_OK && rc != STATUS_NOT_FOUND)
        check_fail(__FILE__, __LINE__, "getting %s: %s", key, failure.message);
    assert_ok(store->ops->get_many(store, &many, &memory, &stored, 1, &read, &err));
    const key_range only_it = {stored, slice_of(stored.data, stored.size + 1)}; /* The copy ends in a NUL. */
    const row_list scanned = scan_both_ways(store, &memory, &read, only_it);
    assert_int_equal(many.seq != 0, rc == STATUS_OK);
    require(scanned.count == (rc == STATUS_OK));

    buffer_set(&result, rc == STATUS_OK ? SLICE_EMPTY : SLICE_LITERAL("absent"));
    if (rc == STATUS_OK) {
        assert_slice_equal(many.cells, one.cells);
        assert_slice_equal(scanned.items[0].cells, one.cells);
        add_cells_text(&result, one.cells);
    }
    arena_free(&memory);
    return buffer_string(&result);
}

static void add_to_result(const row *r)
{
    if (result.size > 0)
        buffer_add_u8(&result, ' ');
    text_add_row(&result, r);
}

const char *rows_scan(rows_store *store, const rows_read *read, const char *low, const char *high)
{
    arena memory = {0};
    const key_range range = {text_key(&memory, low), text_key(&memory, high)};
    const row_list rows = scan_both_ways(store, &memory, read != NULL ? read : &(rows_read){0}, range);
    buffer_clear(&result);
    for (size_t i = 0; i < rows.count; i++)
        add_to_result(&rows.items[i]);
    arena_free(&memory);
    return buffer_string(&result);
}

const char *rows_changes(rows_store *store, uint64_t since_seq)
{
    arena memory = {0};
    intern_table keys = {0};
    row_list rows = {0};
    rows_snapshot *snapshot;
    rows_feed *feed;
    assert_ok(store->ops->snapshot(store, &snapshot, &err));
    assert_ok(store->ops->changes(store, &feed, since_seq, snapshot, &err));
    row r;
    error_info failure;
    status rc;
    while ((rc = feed->next(feed, &r, &failure)) == STATUS_OK)
        if (intern_add(&keys, r.key) == rows.count)
            add_copy(&rows, &memory, r);
    if (rc != STATUS_DONE)
        check_fail(__FILE__, __LINE__, "reading changes: %s", failure.message);
    feed->close(feed);
    store->ops->release(store, snapshot);

    uint32_t *order = arena_array(&memory, uint32_t, rows.count + 1);
    require(order != NULL && sort_slices(order, keys.strings, rows.count));
    buffer_clear(&result);
    for (size_t i = 0; i < rows.count; i++)
        add_to_result(&rows.items[order[i]]);
    intern_free(&keys);
    arena_free(&memory);
    return buffer_string(&result);
}
