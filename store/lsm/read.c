#include "store/lsm/read.h"
#include "store/lsm/compact.h"
#include "store/lsm/lookup.h"
#include "store/lsm/merger.h"
#include "store/lsm/state.h"
#include <stdlib.h>

enum { FEW_RUNS = 3 }; /* The processor fetches the bloom lines of so many together by itself. */

static int64_t instant_of(lsm_store *store, const rows_read *read)
{
    return read->now_ms == 0 && store->settings.ttl_ms > 0 ? lsm_state_now_ms(store) : read->now_ms;
}

status lsm_get_many(rows_store *base, row *out, arena *memory, const slice *keys, size_t count, const rows_read *read,
                    error_info *err)
{
    lsm_store *store = lsm_store_of(base);
    uint64_t seq;
    view *v = lsm_state_view_at(store, read->snapshot, &seq);
    lookup l;
    lsm_lookup_begin(&l, lsm_view_layers(v, seq), &store->settings, instant_of(store, read));
    l.assembly.columns = read->columns;
    l.reader.once = read->once;
    status rc = STATUS_OK;
    for (size_t i = 0; rc == STATUS_OK && i < count; i++) {
        const uint64_t key_hash = blooms_hash_key(keys[i]);
        if (l.layers.runs.count > FEW_RUNS)
            lsm_lookup_prefetch(&l, keys[i], key_hash);
        rc = lsm_lookup_row(&l, &out[i], keys[i], key_hash, err);
        if (rc == STATUS_OK && !arena_copy(&out[i].cells, memory, out[i].cells))
            rc = error_no_memory(err);
        else if (rc == STATUS_NOT_FOUND)
            rc = STATUS_OK;
    }
    lsm_state_count(store, &l.reader);
    lsm_lookup_end(&l);
    lsm_view_release(v);
    return rc;
}

status lsm_get(rows_store *base, row *out, arena *memory, slice key, const rows_read *read, error_info *err)
{
    const status rc = lsm_get_many(base, out, memory, &key, 1, read, err);
    return rc == STATUS_OK && out->seq == 0 ? STATUS_NOT_FOUND : rc;
}

typedef struct lsm_cursor {
    rows_cursor base;
    lsm_store *store;
    view *view;
    expiry expiry;
    block_reader reader;
    merger merger;
    assembly assembly;
    buffer bounds;
    uint64_t dead_passed;
} lsm_cursor;

static status cursor_seek(rows_cursor *base, key_range range, error_info *err)
{
    lsm_cursor *cursor = (lsm_cursor *)base;
    lsm_state_count(cursor->store, &cursor->reader);
    buffer_clear(&cursor->bounds);
    buffer_add(&cursor->bounds, range.low);
    buffer_add(&cursor->bounds, range.high);
    if (cursor->bounds.failed)
        return error_no_memory(err);
    const slice bounds = buffer_slice(&cursor->bounds);
    range = (key_range){slice_take(bounds, range.low.size), slice_drop(bounds, range.low.size)};
    const blooms_query query = blooms_query_range(&cursor->store->settings, range, cursor->assembly.columns);
    return lsm_merger_seek(&cursor->merger, range, &query, err);
}

/* Moves to the next key whose row is there. */
static status next_live_key(lsm_cursor *cursor, error_info *err)
{
    for (;; cursor->dead_passed++) {
        const status rc = lsm_merger_next(&cursor->merger, err);
        if (rc != STATUS_OK)
            return rc;
        const fragment *newest = lsm_merger_newest(&cursor->merger);
        cursor->dead_passed += cursor->merger.tied - 1;
        if (newest->kind != FRAGMENT_TOMBSTONE && !has_expired(cursor->expiry, newest->written_ms))
            return STATUS_OK;
    }
}

static status assemble_row(lsm_cursor *cursor, row *out, error_info *err)
{
    const fragment *newest = lsm_merger_newest(&cursor->merger);
    const slice key = lsm_merger_key(&cursor->merger);
    if (newest->kind == FRAGMENT_WHOLE && newest->directory.size == 0 && cursor->assembly.columns == NULL) {
        *out = (row){key, newest->cells, newest->seq, newest->written_ms};
        return STATUS_OK;
    }
    const status rc = lsm_merger_gather(&cursor->merger, &cursor->assembly, err);
    out->key = key;
    return rc != STATUS_OK ? rc : assembly_to_row(&cursor->assembly, out, cursor->expiry, err);
}

static status cursor_next(rows_cursor *base, row *out, error_info *err)
{
    lsm_cursor *cursor = (lsm_cursor *)base;
    for (;;) {
        status rc = next_live_key(cursor, err);
        if (rc == STATUS_OK)
            rc = assemble_row(cursor, out, err);
        if (rc != STATUS_NOT_FOUND)
            return rc;
    }
}

/* Whether a row has any of a set of columns takes its cells to tell. Otherwise its newest fragment does. */
static status pass_some(lsm_cursor *cursor, uint64_t *skipped, uint64_t limit, error_info *err)
{
    row passed;
    const bool projected = cursor->assembly.columns != NULL;
    const status rc = projected ? cursor_next(&cursor->base, &passed, err) : next_live_key(cursor, err);
    if (rc != STATUS_OK)
        return rc;
    ++*skipped;
    if (!projected)
        *skipped += lsm_merger_pass_blocks(&cursor->merger, cursor->expiry, limit - *skipped);
    return STATUS_OK;
}

static status cursor_skip(rows_cursor *base, uint64_t *skipped, uint64_t limit, error_info *err)
{
    status rc = STATUS_OK;
    for (*skipped = 0; rc == STATUS_OK && *skipped < limit;)
        rc = pass_some((lsm_cursor *)base, skipped, limit, err);
    return rc == STATUS_DONE ? STATUS_OK : rc;
}

static void cursor_close(rows_cursor *base)
{
    lsm_cursor *cursor = (lsm_cursor *)base;
    lsm_state_count(cursor->store, &cursor->reader);
    if (cursor->dead_passed > 0)
        lsm_compact_note_dead(cursor->store, cursor->view, cursor->dead_passed);
    lsm_merger_close(&cursor->merger);
    assembly_free(&cursor->assembly);
    buffer_free(&cursor->bounds);
    lsm_view_release(cursor->view);
    free(cursor);
}

status lsm_scan(rows_store *base, rows_cursor **out, const rows_read *read, bool reverse, error_info *err)
{
    lsm_store *store = lsm_store_of(base);
    *out = NULL;
    lsm_cursor *cursor = malloc(sizeof *cursor);
    if (cursor == NULL)
        return error_no_memory(err);
    uint64_t seq;
    view *v = lsm_state_view_at(store, read->snapshot, &seq);
    *cursor = (lsm_cursor){.base = {cursor_seek, cursor_next, cursor_skip, cursor_close},
                           .store = store,
                           .view = v,
                           .expiry = {store->settings.ttl_ms, instant_of(store, read)},
                           .reader = {.once = read->once, .unneeded = read->unneeded},
                           .assembly = {.columns = read->columns, .reader = &cursor->reader}};
    const status rc = lsm_merger_open(&cursor->merger, lsm_view_layers(v, seq), reverse, &cursor->reader, err);
    if (rc != STATUS_OK) {
        cursor_close(&cursor->base);
        return rc;
    }
    *out = &cursor->base;
    return STATUS_OK;
}

status lsm_take_snapshot(rows_store *base, rows_snapshot **out, error_info *err)
{
    lsm_snapshot *snapshot = malloc(sizeof *snapshot);
    *out = NULL;
    if (snapshot == NULL)
        return error_no_memory(err);
    atomic_init(&snapshot->references, 1);
    snapshot->view = lsm_state_view(lsm_store_of(base), &snapshot->base.seq);
    *out = &snapshot->base;
    return STATUS_OK;
}

void lsm_retain_snapshot(rows_store *base, rows_snapshot *snapshot)
{
    (void)base;
    atomic_fetch_add(&((lsm_snapshot *)snapshot)->references, 1);
}

void lsm_release_snapshot(rows_store *base, rows_snapshot *snapshot)
{
    (void)base;
    lsm_snapshot *own = (lsm_snapshot *)snapshot;
    if (own == NULL || atomic_fetch_sub(&own->references, 1) > 1)
        return;
    lsm_view_release(own->view);
    free(own);
}
