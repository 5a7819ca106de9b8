/* query/rows/pager.c: a cursor is the hex text of
 *
 *     format (u8) | key size (varint) | last key | the filter's memory | check (u32)
 *
 * The key has no salt, unless the scan is in stored order. The check is the low half of the XXH3 of
 * all before it, seeded by the scan's bounds, direction and filter, so that a damaged cursor, or one
 * of another scan, is refused and not followed to the wrong rows.
 */
#include "query/rows/pager.h"
#include "query/rows/columns.h"
#include "query/rows/extent.h"
#include "store/base/text.h"
#include "store/filter/filter.h"
#include "store/schema/document.h"
#include <xxhash.h>

enum {
    CURSOR_FORMAT = 1,
    /* How far a full page looks for one more row before it leaves the question to the next page. */
    LOOKAHEAD_ROWS_MAX = 10000,
    CACHED_PAGE_ROWS_MAX = 10000, /* A longer page, with no bound, leaves the block cache alone. */
};

struct pager {
    arena *memory;
    scan *rows;
    filter *filter;
    size_t salt_bytes; /* That a cursor leaves out. */
    uint64_t identity;
    uint64_t rows_left;
    buffer position; /* The cursor after the page's last row. */
    const char *cursor;
    bool ended;
};

typedef struct page_request {
    bool reverse, full_scan;
    int64_t limit;
    slice filter, cursor;
} page_request;

static status read_text(slice *out, json_object *request, const char *name, error_info *err)
{
    json_object *value = json_member(request, name);
    if (value != NULL && !json_object_is_type(value, json_type_string))
        return error_set(err, STATUS_INVALID, "[%s] must be a string", name);
    *out = value != NULL ? json_text(value) : SLICE_EMPTY;
    return STATUS_OK;
}

static status read_request(page_request *out, json_object *request, error_info *err)
{
    static const char *const KEYS[] = {"start",  "stop",  "prefix", "reverse",   "columns",
                                       "filter", "limit", "cursor", "full_scan", NULL};
    *out = (page_request){.limit = INT64_MAX};
    status rc = json_check_keys(request, "_scan", KEYS, err);
    if (rc == STATUS_OK)
        rc = json_option_bool(&out->reverse, json_member(request, "reverse"), "reverse", err);
    if (rc == STATUS_OK)
        rc = json_option_bool(&out->full_scan, json_member(request, "full_scan"), "full_scan", err);
    if (rc == STATUS_OK)
        rc = json_option_int(&out->limit, json_member(request, "limit"), "limit", 1, INT64_MAX, err);
    if (rc == STATUS_OK)
        rc = read_text(&out->filter, request, "filter", err);
    return rc == STATUS_OK ? read_text(&out->cursor, request, "cursor", err) : rc;
}

static uint64_t identify(const page_request *request, const scan_extent *extent)
{
    const slice parts[] = {request->filter, extent->stored.low, extent->stored.high, extent->unsalted.low,
                           extent->unsalted.high};
    uint64_t hash = request->reverse;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        hash = XXH3_64bits_withSeed(parts[i].data, parts[i].size, hash);
    return hash;
}

static uint32_t check_of(const pager *p, slice bytes)
{
    return (uint32_t)XXH3_64bits_withSeed(bytes.data, bytes.size, p->identity);
}

static void remember_position(pager *p, slice stored)
{
    buffer_clear(&p->position);
    buffer_add_u8(&p->position, CURSOR_FORMAT);
    buffer_add_sized(&p->position, slice_drop(stored, p->salt_bytes));
    if (p->filter != NULL)
        filter_save(&p->position, p->filter);
    buffer_add_u32le(&p->position, check_of(p, buffer_slice(&p->position)));
}

/* *after points into p->position. */
static bool restore_position(pager *p, slice *after, slice cursor)
{
    if (!text_parse_hex(&p->position, cursor) || p->position.size < sizeof(uint32_t))
        return false;
    slice body = slice_take(buffer_slice(&p->position), p->position.size - sizeof(uint32_t));
    uint8_t format;
    return check_of(p, body) == load_u32le(body.data + body.size) && take_u8(&format, &body) &&
           format == CURSOR_FORMAT && take_sized(after, &body) &&
           (p->filter != NULL ? filter_restore(p->filter, body) : body.size == 0);
}

static slice cell_bytes(const void *context, buffer *scratch, const cell *c)
{
    return document_cell_bytes(scratch, context, c);
}

/* Also narrows *stored to the keys that the filter can pass. */
static status open_filter(pager *p, key_ranges *stored, const schema *s, const page_request *request, bool bounded,
                          error_info *err)
{
    const filter_options options = {.reverse = request->reverse, .cell_bytes = cell_bytes, .context = s};
    status rc = filter_parse(&p->filter, p->memory, request->filter, &options, err);
    if (rc != STATUS_OK || p->filter == NULL)
        return rc;
    rc = filter_key_ranges(stored, p->memory, p->filter, err);
    if (rc == STATUS_OK && !bounded && key_ranges_are_all(*stored) && !filter_bounds_rows(p->filter) &&
        !request->full_scan)
        return error_set(err, STATUS_INVALID,
                         "this [filter] bounds no key, so it would read the whole table; give [start], [stop] or "
                         "[prefix], or set [full_scan] to true");
    return rc;
}

static status start(pager *p, rows_store *store, const schema *s, json_object *body, const deadline *limit,
                    error_info *err)
{
    page_request request;
    scan_extent extent;
    key_ranges stored = key_ranges_all();
    scan_options options = {.limit = limit};
    json_object *columns = json_member(body, "columns");
    status rc = read_request(&request, body, err);
    if (rc == STATUS_OK && columns != NULL)
        rc = columns_of_json(&options.read.columns, p->memory, columns, err);
    if (rc == STATUS_OK)
        rc = scan_extent_parse(&extent, p->memory, &s->key, body, request.reverse, err);
    if (rc == STATUS_OK)
        rc = open_filter(p, &stored, s, &request, extent.bounded, err);
    if (rc == STATUS_OK)
        rc = scan_extent_apply(&options, p->memory, &s->key, &extent, stored, err);
    if (rc != STATUS_OK)
        return rc;

    p->identity = identify(&request, &extent);
    p->salt_bytes = extent.stored_order ? 0 : s->key.salt_bytes;
    p->rows_left = (uint64_t)request.limit;
    if (request.cursor.size > 0 && !restore_position(p, &options.after, request.cursor))
        return error_set(
            err, STATUS_INVALID,
            "[cursor] is not from this scan; send it back unchanged, with the same bounds, direction and filter");
    if (!arena_copy(&options.after, p->memory, options.after))
        return error_no_memory(err);
    options.reverse = request.reverse;
    options.read.filter = p->filter != NULL ? filter_tree(p->filter) : NULL;
    options.read.rows_expected = p->rows_left + 1;
    options.read.once =
        !extent.bounded && key_ranges_are_all(stored) && (request.limit > CACHED_PAGE_ROWS_MAX || request.full_scan);
    return scan_open(&p->rows, store, &options, err);
}

status pager_open(pager **out, arena *memory, rows_store *store, const schema *s, json_object *request,
                  const deadline *limit, error_info *err)
{
    pager *p = *out = arena_new(memory, pager);
    if (p == NULL)
        return error_no_memory(err);
    p->memory = memory;
    const status rc = start(p, store, s, request, limit, err);
    if (rc != STATUS_OK) {
        pager_close(p);
        *out = NULL;
    }
    return rc;
}

/* Reads on until a row passes the filter or `tries` rows have failed it. */
static status find_row(pager *p, row *out, uint64_t tries, error_info *err)
{
    if (p->filter == NULL)
        return scan_next(p->rows, out, err);
    status rc = STATUS_OK;
    for (bool kept = false; rc == STATUS_OK && !kept && tries > 0; tries--) {
        rc = filter_finished(p->filter) ? STATUS_DONE : scan_next(p->rows, out, err);
        if (rc == STATUS_OK)
            rc = filter_apply(p->filter, out, &kept, err);
    }
    return rc;
}

static status end_full_page(pager *p, error_info *err)
{
    row next;
    const status rc = find_row(p, &next, LOOKAHEAD_ROWS_MAX, err);
    if (rc != STATUS_OK)
        return rc;
    buffer text = {0};
    text_add_hex(&text, buffer_slice(&p->position));
    p->cursor = text.failed || p->position.failed ? NULL : arena_string(p->memory, buffer_slice(&text));
    buffer_free(&text);
    return p->cursor != NULL ? STATUS_DONE : error_no_memory(err);
}

status pager_next(pager *p, row *out, error_info *err)
{
    if (p->ended)
        return STATUS_DONE;
    const status rc = p->rows_left > 0 ? find_row(p, out, UINT64_MAX, err) : end_full_page(p, err);
    p->ended = rc != STATUS_OK;
    if (rc == STATUS_OK && --p->rows_left == 0)
        remember_position(p, out->key);
    return rc;
}

const char *pager_cursor(const pager *p)
{
    return p->cursor;
}

void pager_close(pager *p)
{
    if (p == NULL)
        return;
    scan_close(p->rows);
    p->rows = NULL;
    buffer_free(&p->position);
}
