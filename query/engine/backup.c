#include "query/engine/backup.h"
#include "query/engine/archive.h"
#include <stdlib.h>

enum { ROWS_BETWEEN_CALLS = 1024 };

typedef struct backup {
    const backup_sink *sink;
    const deadline *limit;
    archive_writer archive;
} backup;

/* Taken after the snapshot, the schema has every field of its rows. */
static status write_definition(backup *b, table *t, const rows_read *read, error_info *err)
{
    const schema *s = table_schema(t);
    buffer saved = {0};
    schema_save(&saved, s);
    schema_release(s);
    const archive_table definition = {slice_of_string(table_name(t)), buffer_slice(&saved), read->snapshot->seq,
                                      read->now_ms};
    const status rc = saved.failed ? error_no_memory(err) : archive_add_table(&b->archive, &definition, err);
    buffer_free(&saved);
    return rc;
}

static status write_rows(backup *b, rows_store *store, const rows_read *read, error_info *err)
{
    rows_cursor *cursor;
    status rc = store->ops->scan(store, &cursor, read, false, err);
    if (rc != STATUS_OK)
        return rc;
    rc = cursor->seek(cursor, (key_range){0}, err);
    row r;
    for (uint64_t count = 0; rc == STATUS_OK && (rc = cursor->next(cursor, &r, err)) == STATUS_OK; count++) {
        rc = archive_add_row(&b->archive, &r, err);
        if (rc == STATUS_OK)
            rc = b->sink->written(b->sink->context, err);
        if (rc == STATUS_OK && count % ROWS_BETWEEN_CALLS == 0)
            rc = deadline_check(b->limit, err);
    }
    cursor->close(cursor);
    return rc == STATUS_DONE ? STATUS_OK : rc;
}

status backup_write(const backup_sink *sink, table *const *tables, size_t count, const deadline *limit, error_info *err)
{
    for (size_t i = 0; i < count; i++)
        if (table_in_hbase(tables[i]))
            return error_set(err, STATUS_INVALID,
                             "table [%s] is in HBase, which gives no still picture to back up; take an HBase snapshot, "
                             "or export it, and name the other tables",
                             table_name(tables[i]));
    rows_read *reads = calloc(count + 1, sizeof *reads);
    if (reads == NULL)
        return error_no_memory(err);
    status rc = STATUS_OK;
    for (size_t i = 0; rc == STATUS_OK && i < count; i++) {
        rows_store *store = table_store(tables[i]);
        rc = store->ops->snapshot(store, &reads[i].snapshot, err);
        reads[i].now_ms = store->ops->now_ms(store);
        reads[i].once = true;
    }
    backup b = {sink, limit, {.out = sink->out}};
    for (size_t i = 0; i < count && reads[i].snapshot != NULL; i++) {
        rows_store *store = table_store(tables[i]);
        if (rc == STATUS_OK)
            rc = write_definition(&b, tables[i], &reads[i], err);
        if (rc == STATUS_OK)
            rc = write_rows(&b, store, &reads[i], err);
        store->ops->release(store, reads[i].snapshot);
    }
    if (rc == STATUS_OK)
        rc = archive_finish(&b.archive, err);
    archive_writer_free(&b.archive);
    free(reads);
    return rc;
}

/* The rows of the archive's current table, counted as they pass. */
typedef struct archive_feed {
    rows_feed base;
    archive_reader *archive;
    backup_entry *entry;
    const deadline *limit;
} archive_feed;

static status feed_next(rows_feed *base, row *out, error_info *err)
{
    const archive_feed *feed = (archive_feed *)base;
    const status rc = archive_next_row(feed->archive, out, err);
    return rc == STATUS_OK && ++feed->entry->rows % ROWS_BETWEEN_CALLS == 0 ? deadline_check(feed->limit, err) : rc;
}

static status start_entry(archive_feed *feed, backup_listing *listing, arena *memory, slice name, error_info *err)
{
    const char *kept = arena_string(memory, name);
    if (kept == NULL || !arena_reserve(memory, listing->items, listing->capacity, listing->count + 1))
        return error_no_memory(err);
    feed->base.next = feed_next;
    feed->entry = &listing->items[listing->count++];
    feed->entry->name = kept;
    return STATUS_OK;
}

status backup_list(backup_listing *out, arena *memory, env_file *archive, error_info *err)
{
    *out = (backup_listing){0};
    archive_feed feed = {0};
    status rc = archive_open(&feed.archive, archive, err);
    for (archive_table t; rc == STATUS_OK && (rc = archive_next_table(feed.archive, &t, err)) == STATUS_OK;) {
        rc = start_entry(&feed, out, memory, t.name, err);
        for (row r; rc == STATUS_OK;)
            rc = feed_next(&feed.base, &r, err);
        rc = rc == STATUS_DONE ? STATUS_OK : rc;
    }
    archive_close(feed.archive);
    return rc == STATUS_DONE ? STATUS_OK : rc;
}

void backup_add_listing(buffer *out, const backup_listing *listing)
{
    buffer_add_string(out, "{\"tables\":{");
    for (size_t i = 0; i < listing->count; i++) {
        json_put_raw(out, listing->items[i].name, "{");
        json_put_uint(out, "rows", listing->items[i].rows);
        buffer_add_u8(out, '}');
    }
    buffer_add_string(out, "}}");
}

typedef struct restore {
    engine *engine;
    const restore_options *options;
    arena *memory;
    archive_feed feed;
    backup_listing *listing;
    uint64_t *staged; /* The id of each listed table that was loaded. */
    size_t staged_count, staged_capacity;
} restore;

static bool is_among(const char *const *names, size_t count, slice name)
{
    for (size_t i = 0; i < count; i++)
        if (slice_is(name, names[i]))
            return true;
    return false;
}

static status check_name_is_free(const restore *r, slice name, error_info *err)
{
    const char **names;
    size_t count;
    const status rc = engine_table_names(&names, &count, r->engine, r->memory, err);
    if (rc == STATUS_OK && is_among(names, count, name))
        return error_set(err, STATUS_CONFLICT, "table [%.*s] exists already", SLICE_ARGS(name));
    return rc;
}

static status stage_table(restore *r, const archive_table *t, error_info *err)
{
    status rc = r->options->replace ? STATUS_OK : check_name_is_free(r, t->name, err);
    if (rc == STATUS_OK)
        rc = start_entry(&r->feed, r->listing, r->memory, t->name, err);
    if (rc == STATUS_OK && !arena_reserve(r->memory, r->staged, r->staged_capacity, r->staged_count + 1))
        rc = error_no_memory(err);
    const schema *s = NULL;
    if (rc == STATUS_OK)
        rc = schema_load(&s, t->schema, err);
    const rows_image image = {&r->feed.base, t->seq, t->now_ms};
    if (rc == STATUS_OK)
        rc = engine_stage_image(&r->staged[r->staged_count], r->engine, r->feed.entry->name, s, &image, err);
    r->staged_count += rc == STATUS_OK;
    schema_release(s);
    return rc;
}

static status check_all_were_found(const restore *r, error_info *err)
{
    for (size_t i = 0; i < r->options->name_count; i++) {
        bool found = false;
        for (size_t j = 0; j < r->listing->count; j++)
            found |= strcmp(r->listing->items[j].name, r->options->names[i]) == 0;
        if (!found)
            return error_set(err, STATUS_NOT_FOUND, "the backup has no table [%.255s]", r->options->names[i]);
    }
    return STATUS_OK;
}

status backup_restore(backup_listing *out, arena *memory, engine *eng, env_file *archive,
                      const restore_options *options, error_info *err)
{
    *out = (backup_listing){0};
    restore r = {.engine = eng, .options = options, .memory = memory, .feed.limit = options->limit, .listing = out};
    status rc = archive_open(&r.feed.archive, archive, err);
    for (archive_table t; rc == STATUS_OK && (rc = archive_next_table(r.feed.archive, &t, err)) == STATUS_OK;)
        if (options->name_count == 0 || is_among(options->names, options->name_count, t.name))
            rc = stage_table(&r, &t, err);
    archive_close(r.feed.archive);
    if (rc == STATUS_DONE)
        rc = check_all_were_found(&r, err);
    for (size_t i = 0; i < r.staged_count; i++) {
        if (rc == STATUS_OK)
            rc = engine_commit_staged(eng, out->items[i].name, r.staged[i], NULL, err);
        if (rc != STATUS_OK)
            engine_discard_staged(eng, out->items[i].name, r.staged[i], &(error_info){0});
    }
    return rc;
}
