#include "store/lsm/feed.h"
#include "store/lsm/lookup.h"
#include "store/lsm/merger.h"
#include "store/lsm/state.h"
#include <inttypes.h>
#include <stdlib.h>

typedef struct lsm_feed {
    rows_feed base;
    view *view;
    uint64_t since_seq;
    /* Merged in key order, so that however many flushes it is behind, a follower reads each block once. */
    merger flushed;
    const memtable_write *unflushed[2];
    lookup rows;
} lsm_feed;

static status read_row(lsm_feed *feed, row *out, slice key, error_info *err)
{
    const status rc = lsm_lookup_row(&feed->rows, out, key, blooms_hash_key(key), err);
    return rc == STATUS_NOT_FOUND ? STATUS_OK : rc;
}

static status next_flushed(lsm_feed *feed, row *out, error_info *err)
{
    for (;;) {
        status rc = lsm_merger_next(&feed->flushed, err);
        if (rc != STATUS_OK)
            return rc;
        const uint64_t seq = lsm_merger_newest(&feed->flushed)->seq;
        if (seq <= feed->since_seq)
            continue;
        rc = read_row(feed, out, lsm_merger_key(&feed->flushed), err);
        /* A row that was written again will come from a memtable. */
        if (rc != STATUS_OK || out->seq <= seq)
            return rc;
    }
}

static status next_unflushed(lsm_feed *feed, row *out, error_info *err)
{
    const layers *where = &feed->rows.layers;
    for (size_t i = 0; i < COUNT_OF(feed->unflushed); i++) {
        slice key;
        const fragment *f = memtable_next_change(&key, &feed->unflushed[i], feed->since_seq, where->seq);
        if (f == NULL)
            continue;
        if (f->kind != FRAGMENT_WHOLE || has_expired(feed->rows.expiry, f->written_ms) ||
            (i > 0 && memtable_find(where->memtables[0], key, blooms_hash_key(key), where->seq) != NULL))
            return read_row(feed, out, key, err);
        *out = (row){.key = key, .cells = f->cells, .seq = f->seq, .written_ms = f->written_ms};
        return STATUS_OK;
    }
    return STATUS_DONE;
}

static status feed_next(rows_feed *base, row *out, error_info *err)
{
    const status rc = next_flushed((lsm_feed *)base, out, err);
    return rc == STATUS_DONE ? next_unflushed((lsm_feed *)base, out, err) : rc;
}

static void feed_close(rows_feed *base)
{
    lsm_feed *feed = (lsm_feed *)base;
    lsm_merger_close(&feed->flushed);
    lsm_lookup_end(&feed->rows);
    lsm_view_release(feed->view);
    free(feed);
}

static status start_feed(lsm_feed *feed, const lsm_store *store, error_info *err)
{
    const layout *l = feed->view->layout;
    if (feed->since_seq < l->changes_since)
        return error_set(err, STATUS_NOT_FOUND, "%s: the change log starts after write %" PRIu64 ", not %" PRIu64,
                         store->path, l->changes_since, feed->since_seq);
    for (size_t i = 0; i < COUNT_OF(feed->unflushed); i++) {
        const memtable *table = feed->rows.layers.memtables[i];
        feed->unflushed[i] = table != NULL ? memtable_last_write(table) : NULL;
    }
    size_t count = 0;
    while (count < l->changes.count && l->changes.items[count]->last_seq > feed->since_seq)
        count++;
    const layers changes = {.runs = lsm_run_list_part(l->changes, 0, count)};
    const status rc = lsm_merger_open(&feed->flushed, changes, false, &feed->rows.reader, err);
    return rc != STATUS_OK ? rc : lsm_merger_seek(&feed->flushed, (key_range){0}, &(blooms_query){0}, err);
}

status lsm_changes(rows_store *base, rows_feed **out, uint64_t since_seq, rows_snapshot *upto, error_info *err)
{
    lsm_store *store = lsm_store_of(base);
    *out = NULL;
    lsm_feed *feed = malloc(sizeof *feed);
    if (feed == NULL)
        return error_no_memory(err);
    uint64_t seq;
    feed->base = (rows_feed){feed_next, feed_close};
    feed->view = lsm_state_view_at(store, upto, &seq);
    feed->since_seq = since_seq;
    feed->flushed = (merger){0};
    lsm_lookup_begin(&feed->rows, lsm_view_layers(feed->view, seq), &store->settings, lsm_state_now_ms(store));
    feed->rows.reader.once = true;
    const status rc = start_feed(feed, store, err);
    if (rc != STATUS_OK) {
        feed_close(&feed->base);
        return rc;
    }
    *out = &feed->base;
    return STATUS_OK;
}

void lsm_forget_changes(rows_store *base, uint64_t seq)
{
    lsm_store *store = lsm_store_of(base);
    pthread_mutex_lock(&store->mutex);
    if (seq > store->seq)
        seq = store->seq;
    if (seq > store->forgotten_seq) {
        store->forgotten_seq = seq;
        timeline_forget(&store->times, seq);
    }
    const run_list changes = store->view->layout->changes;
    const bool frees_a_run = changes.count > 0 && changes.items[changes.count - 1]->last_seq <= seq;
    pthread_mutex_unlock(&store->mutex);
    if (frees_a_run)
        lsm_worker_kick(&store->flusher);
}

rows_backlog lsm_backlog(rows_store *base, uint64_t since_seq)
{
    lsm_store *store = lsm_store_of(base);
    rows_backlog backlog = {0};
    pthread_mutex_lock(&store->mutex);
    const uint64_t seq = store->seq;
    if (since_seq < seq)
        backlog = (rows_backlog){.writes = seq - since_seq, .oldest_ms = timeline_when(&store->times, since_seq + 1)};
    backlog.only_additions = store->replacing_seq <= since_seq;
    pthread_mutex_unlock(&store->mutex);
    return backlog;
}
