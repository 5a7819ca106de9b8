#include "connectors/hbase/pages.h"
#include "connectors/hbase/crew.h"
#include "connectors/hbase/lookup.h"
#include "connectors/hbase/scanner.h"
#include <stdlib.h>

enum {
    FIRST_ROWS = 64,
    FIRST_ROWS_MAX = 2048, /* Until a page has shown how large the rows are. */
    ROWS_MAX = 8192,
    GROWTH = 4,
    PAGE_BYTES_LEAST = 32 * 1024,
    PAGE_BYTES_MAX = 1024 * 1024,       /* About what a region server sends at once: for more it is asked twice. */
    ALL_PAGES_BYTES = 32 * 1024 * 1024, /* Shared by the process's open ranges. */
    OVERRUN_BYTES = 64 * 1024,          /* Reading so much past a range costs about as much as another scanner. */

    STATEFUL_ATTEMPTS = 3, /* Then a stateless scan is tried, which needs no gateway to remember it. */
    ATTEMPTS = 5,
    PAUSE_MS = 20,
    SLOW_MS = 30000,
};

static atomic_size_t open_count;

typedef struct page {
    arena memory;
    hbase_rows rows;
    page_detail detail;
    bool last;
} page;

struct pages {
    crew_task task; /* Fills `coming`. While it may run, it alone touches the members from there on. */
    pages_options options;
    bool fetching;
    page current;
    size_t taken;        /* Of its rows. */
    uint64_t rows_given; /* Since the seek. */

    page coming;
    status outcome;
    error_info failure;
    key_bounds left; /* What is still to fetch. */
    size_t rows_max;
    bool wants_proof; /* A scanner has stopped short of a full page, as it would at the range's end. */
    buffer table_end; /* The table's last key when it was asked for; empty if it was not, or there is none. */
};

static filter_node *node_of(arena *memory, node_kind kind)
{
    return pushdown_node(memory, (filter_node){.kind = kind});
}

static filter_node *wanted_cells(pages *p)
{
    arena *memory = &p->coming.memory;
    return pushdown_both(memory, pushdown_rows(memory, p->options.filter, &p->options.pushdown),
                         pushdown_columns(memory, &p->options.pushdown));
}

static scanner_query query_of(pages *p, filter_node *filter)
{
    arena *memory = &p->coming.memory;
    if (p->coming.detail == PAGE_NO_VALUES)
        filter = pushdown_both(memory, filter, node_of(memory, NODE_KEY_ONLY));
    return (scanner_query){.range = key_bounds_range(&p->left),
                           .filter = filter,
                           .rows_max = p->rows_max,
                           .once = p->options.once,
                           .reverse = p->options.reverse,
                           .since_ms = p->options.since_ms,
                           .until_ms = p->options.until_ms};
}

/* Leaves out of `left` all up to this key. */
static void move_past(pages *p, slice key)
{
    buffer_set(p->options.reverse ? &p->left.high : &p->left.low, key);
    if (!p->options.reverse)
        buffer_add_u8(&p->left.low, 0);
}

static bool is_empty(key_range range)
{
    return range.high.size > 0 && slice_compare(range.low, range.high) >= 0;
}

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

static void size_next_page(pages *p, const scanner_result *result)
{
    const size_t row_bytes = result->bytes / result->rows.count + 1;
    if (p->options.table->row_bytes != NULL && p->coming.detail == PAGE_WHOLE)
        *p->options.table->row_bytes = row_bytes;
    const size_t bytes = least(PAGE_BYTES_LEAST + ALL_PAGES_BYTES / open_count, PAGE_BYTES_MAX);
    if (result->rows.count == p->rows_max)
        p->rows_max = least(least(p->rows_max * GROWTH, ROWS_MAX), bytes / row_bytes + 1);
}

/* Takes the rows that are in the range. */
static status accept_rows(pages *p, const scanner_result *result, error_info *err)
{
    page *coming = &p->coming;
    coming->rows = (hbase_rows){.items = result->rows.items};
    for (const hbase_row *r = result->rows.items; coming->rows.count < result->rows.count; r++) {
        const key_range left = key_bounds_range(&p->left);
        if (!key_range_contains(left, r->key)) {
            coming->last = (slice_compare(r->key, left.low) < 0) == p->options.reverse;
            if (!coming->last)
                return error_set(err, STATUS_IO, "the HBase gateway sent rows out of order");
            break;
        }
        move_past(p, r->key);
        coming->rows.count++;
    }
    if (key_bounds_failed(&p->left))
        return error_no_memory(err);
    coming->last |= is_empty(key_bounds_range(&p->left));
    if (result->rows.count > 0)
        size_next_page(p, result);
    return STATUS_OK;
}

static status fetch_stateless(pages *p, scanner_result *result, error_info *err)
{
    const scanner_query query = query_of(p, wanted_cells(p));
    const status rc = scanner_read_stateless(result, &p->coming.memory, p->options.table, &query, err);
    p->coming.last = rc == STATUS_OK && result->rows.count == 0;
    return rc == STATUS_OK ? accept_rows(p, result, err) : rc;
}

static status find_table_end(pages *p, error_info *err)
{
    arena *memory = &p->coming.memory;
    const scanner_query query = {.filter =
                                     pushdown_both(memory, node_of(memory, NODE_SLICE), node_of(memory, NODE_KEY_ONLY)),
                                 .rows_max = 1,
                                 .reverse = true};
    scanner_result result;
    const status rc = scanner_read_stateless(&result, memory, p->options.table, &query, err);
    if (rc != STATUS_OK)
        return rc;
    buffer_set(&p->table_end, result.rows.count > 0 ? result.rows.items[0].key : SLICE_EMPTY);
    return buffer_status(&p->table_end, err);
}

/* Lets through, whatever they hold, the rows that can prove the end. */
static filter_node *or_proof(pages *p, filter_node *wanted)
{
    const slice high = buffer_slice(&p->left.high);
    const slice end = buffer_slice(&p->table_end);
    const slice first = high.size == 0 || (end.size > 0 && slice_compare(end, high) < 0) ? end : high;
    arena *memory = &p->coming.memory;
    return first.size > 0 ? pushdown_either(memory, pushdown_key(memory, COMPARE_GREATER_OR_EQUAL, first), wanted)
                          : wanted;
}

static bool has_passed_table_end(const pages *p)
{
    return slice_compare(buffer_slice(&p->table_end), buffer_slice(&p->left.low)) < 0;
}

/* How many rows past the range may be read in vain; none until their size is known. */
static size_t overrun_rows(const pages *p)
{
    const size_t row_bytes = p->options.table->row_bytes != NULL ? *p->options.table->row_bytes : 0;
    return row_bytes > 0 ? OVERRUN_BYTES / row_bytes : 0;
}

/* A scanner that runs on past the range proves its end at once. So a small page does that, and so does a filtered
 * one, since a second scanner would test all the rows after the last match again. Any other stops at the end, and
 * if it is not full, one more row is asked for. */
static scanner_query stateful_query(pages *p, filter_node *wanted)
{
    const bool sifts = wanted != NULL && p->options.filter != NULL;
    scanner_query query = query_of(p, or_proof(p, wanted));
    if (p->wants_proof)
        query.rows_max = 1;
    if (p->wants_proof || sifts || query.rows_max <= overrun_rows(p) || query.range.high.size > ROW_KEY_BYTES_MAX)
        query.range.high = SLICE_EMPTY;
    return query;
}

static status fetch_stateful(pages *p, scanner_result *result, error_info *err)
{
    filter_node *wanted = wanted_cells(p);
    status rc = STATUS_OK;
    if (wanted != NULL && p->left.high.size == 0 && p->table_end.size == 0)
        rc = find_table_end(p, err);
    const scanner_query query = stateful_query(p, wanted);
    if (rc == STATUS_OK)
        rc = scanner_read_stateful(result, &p->coming.memory, p->options.table, &query, err);
    if (rc == STATUS_OK)
        rc = accept_rows(p, result, err);
    const bool is_full = result->rows.count == query.rows_max;
    p->wants_proof = rc == STATUS_OK && !is_full && query.range.high.size > 0;
    if (rc != STATUS_OK || p->coming.last || is_full || p->wants_proof)
        return rc;
    /* An end that was found before will do: rows that have come since need not be seen. */
    if (p->table_end.size == 0 || !has_passed_table_end(p))
        rc = find_table_end(p, err);
    p->coming.last = rc == STATUS_OK && (p->table_end.size == 0 || has_passed_table_end(p));
    /* The rows that came are good, and the next page will meet the trouble again. */
    return p->coming.rows.count > 0 ? STATUS_OK : rc;
}

static bool is_one_key(key_range range)
{
    return range.high.size == range.low.size + 1 && slice_starts_with(range.high, range.low) &&
           range.high.data[range.low.size] == 0;
}

/* A get can use HBase's blooms. */
static status fetch_one_key(pages *p, error_info *err)
{
    page *coming = &p->coming;
    hbase_row *r = coming->rows.items = arena_new(&coming->memory, hbase_row);
    slice key;
    if (r == NULL || !arena_copy(&key, &coming->memory, buffer_slice(&p->left.low)))
        return error_no_memory(err);
    const filter_node *filter = pushdown_columns(&coming->memory, &p->options.pushdown);
    const status rc = hbase_lookup_many(r, &coming->memory, p->options.table, &key, 1, filter, err);
    coming->rows.count = r->count > 0;
    coming->last = true;
    return rc;
}

/* HBase refuses to start at more bytes than a key can have. False if no key comes after them. */
static bool shorten_start(pages *p)
{
    buffer *low = &p->left.low;
    if (low->size <= ROW_KEY_BYTES_MAX)
        return true;
    buffer next = {0};
    key_prefix_end(&next, slice_take(buffer_slice(low), ROW_KEY_BYTES_MAX));
    const bool exists = next.size > 0 || next.failed;
    buffer_free(low);
    *low = next;
    return exists && !is_empty(key_bounds_range(&p->left));
}

/* Succeeds with some rows, or with the last page. */
static status fetch_page(pages *p, error_info *err)
{
    page *coming = &p->coming;
    const bool timed = p->options.until_ms != 0;
    for (int64_t attempt = 0;; attempt++) {
        arena_reset(&coming->memory);
        coming->rows.count = 0;
        coming->last = !shorten_start(p);
        if (coming->last || p->left.low.failed)
            return buffer_status(&p->left.low, err);
        if (!timed && is_one_key(key_bounds_range(&p->left)))
            return fetch_one_key(p, err);
        /* No row from outside a time range can be let through as proof. */
        const bool stateless = p->options.reverse || timed || attempt >= STATEFUL_ATTEMPTS ||
                               *gateway_refuses_scanners(p->options.table->gateway);
        const int64_t began_ms = clock_elapsed_ms();
        scanner_result result = {0};
        const status rc = stateless ? fetch_stateless(p, &result, err) : fetch_stateful(p, &result, err);
        if (rc == STATUS_OK ? coming->last || coming->rows.count > 0 : rc != STATUS_UNAVAILABLE)
            return rc;
        const bool slow = clock_elapsed_ms() - began_ms > SLOW_MS;
        if (result.too_large && p->rows_max > 1)
            p->rows_max = (p->rows_max + GROWTH * GROWTH - 1) / (GROWTH * GROWTH);
        else if (slow && p->options.filter != NULL)
            p->options.filter = NULL; /* It passes too few rows for a page to fill in time. */
        else if (stateless && (slow || attempt + 1 >= ATTEMPTS))
            return rc;
        else if (rc != STATUS_OK)
            clock_sleep_ms(PAUSE_MS * attempt);
    }
}

static void run_fetch(crew_task *task)
{
    pages *p = (pages *)task;
    p->outcome = fetch_page(p, &p->failure);
}

static crew *crew_of(const pages *p)
{
    return gateway_crew(p->options.table->gateway);
}

static void start_fetch(pages *p, page_detail detail, bool awaited)
{
    p->coming.detail = detail;
    p->fetching = true;
    crew_submit(crew_of(p), &p->task, awaited);
}

static void cancel_fetch(pages *p)
{
    if (p->fetching)
        crew_cancel(crew_of(p), &p->task);
    p->fetching = false;
}

status pages_open(pages **out, const pages_options *options, error_info *err)
{
    pages *p = *out = calloc(1, sizeof *p);
    if (p == NULL)
        return error_no_memory(err);
    p->task.run = run_fetch;
    p->options = *options;
    p->current.last = true;
    open_count++;
    return STATUS_OK;
}

void pages_close(pages *p)
{
    if (p == NULL)
        return;
    cancel_fetch(p);
    open_count--;
    arena_free(&p->current.memory);
    arena_free(&p->coming.memory);
    key_bounds_free(&p->left);
    buffer_free(&p->table_end);
    free(p);
}

status pages_seek(pages *p, key_range range, page_detail detail, error_info *err)
{
    cancel_fetch(p);
    buffer_set(&p->left.low, range.low);
    buffer_set(&p->left.high, range.high);
    const uint64_t expected = p->options.rows_expected;
    const size_t most = p->options.filter != NULL ? FIRST_ROWS + overrun_rows(p) : FIRST_ROWS_MAX;
    p->rows_max = expected == 0 ? FIRST_ROWS : least(expected, most);
    p->wants_proof = false;
    p->rows_given = p->taken = p->current.rows.count = 0;
    p->current.last = key_bounds_failed(&p->left) || is_empty(range);
    if (!p->current.last)
        start_fetch(p, detail, true);
    return key_bounds_failed(&p->left) ? error_no_memory(err) : STATUS_OK;
}

static status turn_page(pages *p, page_detail detail, error_info *err)
{
    if (!p->fetching)
        start_fetch(p, detail, true);
    const status rc = crew_finish(crew_of(p), &p->task, &p->options.table->limit, err);
    p->fetching = false;
    if (rc != STATUS_OK)
        return error_prefix(err, "waiting for a turn to scan HBase");
    if (p->outcome != STATUS_OK) {
        *err = p->failure;
        return p->outcome;
    }
    const page done = p->current;
    p->current = p->coming;
    p->coming = done;
    p->taken = 0;
    const uint64_t expected = p->options.rows_expected;
    const uint64_t given = p->rows_given + p->current.rows.count;
    if (given < expected)
        p->rows_max = least(p->rows_max, expected - given);
    /* A page ahead is a waste unless the reader means to go on, or has gone much further than it meant to. */
    if (!p->current.last && (given < expected || p->rows_given > 2 * expected))
        start_fetch(p, detail, false);
    return STATUS_OK;
}

/* Fetches again from the next row of the page, whose values are wanted after all. */
static void fetch_values(pages *p)
{
    cancel_fetch(p);
    const slice key = p->current.rows.items[p->taken].key;
    buffer_set(p->options.reverse ? &p->left.high : &p->left.low, key);
    if (p->options.reverse)
        buffer_add_u8(&p->left.high, 0);
    p->current.rows.count = p->taken;
    p->current.last = false;
}

status pages_next(pages *p, const hbase_row **out, page_detail detail, error_info *err)
{
    for (;;) {
        if (p->taken < p->current.rows.count && p->current.detail > detail)
            fetch_values(p);
        if (p->taken < p->current.rows.count)
            break;
        const status rc = p->current.last ? STATUS_DONE : turn_page(p, detail, err);
        if (rc != STATUS_OK)
            return rc;
    }
    p->rows_given++;
    *out = &p->current.rows.items[p->taken++];
    return STATUS_OK;
}
