#include "connectors/hbase/read.h"
#include "connectors/hbase/cells.h"
#include "connectors/hbase/lookup.h"
#include "connectors/hbase/pages.h"
#include <stdlib.h>
#include <xxhash.h>

enum { FEED_ROWS = 256 };

static pushdown_options pushdown_of(const hbase_table *t, const schema *s, const column_set *columns)
{
    /* Any cell may be the newest, by which a row that others wrote expires. And a cell that we wrote has the bytes
     * of the mapping of that day, which a later epoch may have changed. */
    return (pushdown_options){.columns = columns,
                              .all_cells = t->ttl_ms > 0,
                              .with_note = !t->attached,
                              .values_agree = t->attached || s->epoch == 1};
}

status hbase_get_many(const hbase_table *t, row *out, arena *memory, const slice *keys, size_t count,
                      const rows_read *read, error_info *err)
{
    const cells_reading reading = {t, t->current_schema(t->context), read->columns, read->now_ms};
    const pushdown_options pushdown = pushdown_of(t, reading.schema, read->columns);
    const hbase_table timed = hbase_table_until(t, read->give_up_ms);
    arena scratch = {0};
    buffer cells = {0};
    const filter_node *filter = pushdown_columns(&scratch, &pushdown);
    hbase_row *stored = arena_array(&scratch, hbase_row, count + 1);
    status rc = stored == NULL ? error_no_memory(err)
                : count == 1   ? hbase_lookup_one(stored, &scratch, &timed, keys[0], filter, err)
                               : hbase_lookup_many(stored, &scratch, &timed, keys, count, filter, err);
    for (size_t i = 0; rc == STATUS_OK && i < count; i++) {
        rc = cells_from_hbase(&out[i], &cells, &stored[i], &reading, err);
        if (rc == STATUS_OK && !arena_copy(&out[i].cells, memory, out[i].cells))
            rc = error_no_memory(err);
    }
    buffer_free(&cells);
    arena_free(&scratch);
    schema_release(reading.schema);
    return rc;
}

typedef struct hbase_cursor {
    rows_cursor base;
    hbase_table table;
    cells_reading reading;
    pages *pages;
    buffer cells;
} hbase_cursor;

static status cursor_seek(rows_cursor *base, key_range range, error_info *err)
{
    return pages_seek(((hbase_cursor *)base)->pages, range, PAGE_WHOLE, err);
}

static status find_row(hbase_cursor *cursor, row *out, page_detail detail, error_info *err)
{
    status rc;
    const hbase_row *stored;
    while ((rc = pages_next(cursor->pages, &stored, detail, err)) == STATUS_OK &&
           (rc = cells_from_hbase(out, &cursor->cells, stored, &cursor->reading, err)) == STATUS_OK && out->seq == 0)
        continue;
    return rc;
}

static status cursor_next(rows_cursor *base, row *out, error_info *err)
{
    return find_row((hbase_cursor *)base, out, PAGE_WHOLE, err);
}

static status cursor_skip(rows_cursor *base, uint64_t *skipped, uint64_t limit, error_info *err)
{
    hbase_cursor *cursor = (hbase_cursor *)base;
    /* Whether a row of ours exists can depend on its note. */
    const page_detail detail = cursor->reading.table->attached ? PAGE_NO_VALUES : PAGE_WHOLE;
    status rc = STATUS_OK;
    row passed;
    for (*skipped = 0; *skipped < limit && (rc = find_row(cursor, &passed, detail, err)) == STATUS_OK;)
        ++*skipped;
    return rc == STATUS_DONE ? STATUS_OK : rc;
}

static void cursor_close(rows_cursor *base)
{
    hbase_cursor *cursor = (hbase_cursor *)base;
    pages_close(cursor->pages);
    schema_release(cursor->reading.schema);
    buffer_free(&cursor->cells);
    free(cursor);
}

status hbase_scan(const hbase_table *t, rows_cursor **out, const rows_read *read, bool reverse, error_info *err)
{
    *out = NULL;
    hbase_cursor *cursor = calloc(1, sizeof *cursor);
    if (cursor == NULL)
        return error_no_memory(err);
    cursor->base = (rows_cursor){cursor_seek, cursor_next, cursor_skip, cursor_close};
    cursor->reading = (cells_reading){t, t->current_schema(t->context), read->columns, read->now_ms};
    cursor->table = hbase_table_until(t, read->give_up_ms);
    const pages_options options = {.table = &cursor->table,
                                   .filter = read->filter,
                                   .pushdown = pushdown_of(t, cursor->reading.schema, read->columns),
                                   .reverse = reverse,
                                   .once = read->once,
                                   .rows_expected = read->rows_expected};
    const status rc = pages_open(&cursor->pages, &options, err);
    if (rc == STATUS_OK)
        *out = &cursor->base;
    else
        cursor_close(&cursor->base);
    return rc;
}

typedef struct written_feed {
    rows_feed base;
    pages *pages;
} written_feed;

static status next_written(rows_feed *base, row *out, error_info *err)
{
    const hbase_row *stored;
    const status rc = pages_next(((written_feed *)base)->pages, &stored, PAGE_NO_VALUES, err);
    if (rc != STATUS_OK)
        return rc;
    *out = (row){.key = stored->key, .written_ms = hbase_row_newest_ms(stored)};
    for (const hbase_cell *c = stored->cells; c < stored->cells + stored->count; c++)
        out->seq = XXH3_64bits_withSeed(c->column.data, c->column.size, out->seq + (uint64_t)c->stamp_ms);
    return STATUS_OK;
}

static void close_written(rows_feed *base)
{
    pages_close(((written_feed *)base)->pages);
    free(base);
}

status hbase_written(const hbase_table *t, rows_feed **out, int64_t since_ms, int64_t until_ms, error_info *err)
{
    *out = NULL;
    written_feed *feed = malloc(sizeof *feed);
    if (feed == NULL)
        return error_no_memory(err);
    feed->base = (rows_feed){next_written, close_written};
    const pages_options options = {.table = t,
                                   .once = true,
                                   .rows_expected = UINT32_MAX,
                                   .since_ms = since_ms > 0 ? since_ms : 0,
                                   .until_ms = until_ms};
    status rc = pages_open(&feed->pages, &options, err);
    if (rc == STATUS_OK && options.since_ms < until_ms)
        rc = pages_seek(feed->pages, (key_range){0}, PAGE_NO_VALUES, err);
    if (rc == STATUS_OK)
        *out = &feed->base;
    else
        close_written(&feed->base);
    return rc;
}

typedef struct row_feed {
    rows_feed base;
    const hbase_table *table;
    rows_feed *source;
    rows_read read;
    arena memory;
    bool drained;
    slice keys[FEED_ROWS];
    row rows[FEED_ROWS];
    size_t count, taken;
} row_feed;

static status refill(row_feed *feed, error_info *err)
{
    arena_reset(&feed->memory);
    feed->count = feed->taken = 0;
    size_t count = 0;
    while (!feed->drained && count < FEED_ROWS) {
        row changed;
        const status rc = feed->source->next(feed->source, &changed, err);
        feed->drained = rc == STATUS_DONE;
        if (rc != STATUS_OK && !feed->drained)
            return rc;
        if (rc == STATUS_OK && !arena_copy(&feed->keys[count++], &feed->memory, changed.key))
            return error_no_memory(err);
    }
    if (count == 0)
        return STATUS_DONE;
    const status rc = hbase_get_many(feed->table, feed->rows, &feed->memory, feed->keys, count, &feed->read, err);
    feed->count = rc == STATUS_OK ? count : 0;
    return rc;
}

static status next_row(rows_feed *base, row *out, error_info *err)
{
    row_feed *feed = (row_feed *)base;
    const status rc = feed->taken < feed->count ? STATUS_OK : refill(feed, err);
    if (rc == STATUS_OK)
        *out = feed->rows[feed->taken++];
    return rc;
}

static void close_rows(rows_feed *base)
{
    row_feed *feed = (row_feed *)base;
    feed->source->close(feed->source);
    arena_free(&feed->memory);
    free(feed);
}

status hbase_feed_rows(const hbase_table *t, rows_feed **out, rows_feed *keys, int64_t now_ms, error_info *err)
{
    row_feed *feed = malloc(sizeof *feed);
    *out = (rows_feed *)feed;
    if (feed == NULL) {
        keys->close(keys);
        return error_no_memory(err);
    }
    *feed = (row_feed){.base = {next_row, close_rows}, .table = t, .source = keys, .read = {.now_ms = now_ms}};
    return STATUS_OK;
}
