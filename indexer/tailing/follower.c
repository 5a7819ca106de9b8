#include "indexer/tailing/follower.h"
#include "indexer/tailing/pump.h"
#include "indexer/tailing/screen.h"
#include <inttypes.h>
#include <stdlib.h>

enum { KEYS_AT_ONCE = 64 };

static status check_stamp(const index_stamp *stamp, rows_store *store, error_info *err)
{
    if (memcmp(stamp->store_id, store->id, sizeof store->id) != 0)
        return error_set(err, STATUS_NOT_FOUND, "the index was built from another store");
    if (stamp->checkpoint > store->ops->seq(store))
        return error_set(err, STATUS_NOT_FOUND, "the index is at write %" PRIu64 ", ahead of its store",
                         stamp->checkpoint);
    return STATUS_OK;
}

status follower_open(index_generation **out, follower *f, uint64_t number, const deadline *limit, error_info *err)
{
    const indexer_options *table = f->table;
    index_generation *g = *out = NULL;
    status rc = table->writer->ops->open(table->writer, &g, number, limit, err);
    if (rc != STATUS_OK)
        return rc;
    rc = check_stamp(&g->stamp, table->store, err);
    if (rc == STATUS_OK)
        rc = failures_load(f->failures, table->env, table->dir, g->stamp.number, err);
    if (rc != STATUS_OK) {
        table->writer->ops->close_generation(table->writer, g);
        return rc;
    }
    f->applied_seq = g->stamp.checkpoint;
    f->resending = f->applied_seq < table->store->ops->seq(table->store);
    *out = g;
    return STATUS_OK;
}

status follower_snapshot(rows_snapshot **out, follower *f, const deadline *limit, error_info *err)
{
    index_writer *w = f->table->writer;
    rows_store *store = f->table->store;
    status rc = STATUS_OK;
    *out = NULL;
    /* Asking first keeps an index that is down from using up a sequence number at every attempt. */
    if (f->resending && w->remote && (rc = w->ops->check(w, f->generation, true, limit, err)) == STATUS_OK)
        rc = store->ops->advance(store, err);
    return rc == STATUS_OK ? store->ops->snapshot(store, out, err) : rc;
}

status follower_apply(follower *f, const follower_pass *pass, error_info *err)
{
    rows_store *store = f->table->store;
    rows_feed *changes = NULL;
    if (pass->snapshot->seq > f->applied_seq) {
        const status rc = store->ops->changes(store, &changes, f->applied_seq, pass->snapshot, err);
        if (rc == STATUS_NOT_FOUND)
            return error_set(err, rc, "the change log no longer reaches back to write %" PRIu64, f->applied_seq);
        if (rc != STATUS_OK)
            return rc;
    }
    rows_feed *feeds[] = {changes != NULL ? changes : pass->extra, pass->extra};
    screened_feed screened[COUNT_OF(feeds)];
    for (size_t i = 0; store->shared != NULL && i < COUNT_OF(feeds); i++) {
        screened[i] = screen_feed(feeds[i], pass->schema, f->failures);
        feeds[i] = &screened[i].base;
    }
    const index_pass sent = {
        .schema = pass->schema,
        .version = pass->snapshot->seq,
        .limit = pass->limit,
        .refuse = failures_refuse,
        .context = f->failures,
        .only_additions = pass->exact && store->shared == NULL && !f->resending && pass->extra == NULL &&
                          changes != NULL && store->ops->backlog(store, f->applied_seq).only_additions,
    };
    const pump_job job = {
        .writer = f->table->writer,
        .generation = f->generation,
        .pass = &sent,
        .failures = f->failures,
        .feeds = feeds,
        .feed_count = (size_t)(changes != NULL) + (pass->extra != NULL),
        .threads = pass->threads,
    };
    const status rc = pump_run(&job, err);
    if (changes != NULL)
        changes->close(changes);
    failures_end_pass(f->failures, rc == STATUS_OK);
    f->resending = rc != STATUS_OK;
    if (rc == STATUS_OK)
        f->applied_seq = pass->snapshot->seq;
    return rc;
}

status follower_commit(follower *f, const deadline *limit, error_info *err)
{
    const indexer_options *table = f->table;
    const status rc = failures_save(f->failures, table->env, table->dir, f->generation->stamp.number, err);
    return rc == STATUS_OK ? table->writer->ops->commit(table->writer, f->generation, f->applied_seq, limit, err) : rc;
}

typedef struct key_feed {
    rows_feed base;
    rows_store *store;
    rows_read read;
    const slice *keys;
    size_t count, next;
    row rows[KEYS_AT_ONCE];
    arena memory;
} key_feed;

static status next_of_keys(rows_feed *base, row *out, error_info *err)
{
    key_feed *feed = (key_feed *)base;
    const size_t left = feed->count - feed->next;
    if (left == 0)
        return STATUS_DONE;
    if (feed->next % KEYS_AT_ONCE == 0) {
        arena_reset(&feed->memory);
        const status rc = feed->store->ops->get_many(feed->store, feed->rows, &feed->memory, feed->keys + feed->next,
                                                     left < KEYS_AT_ONCE ? left : KEYS_AT_ONCE, &feed->read, err);
        if (rc != STATUS_OK)
            return rc;
    }
    *out = feed->rows[feed->next % KEYS_AT_ONCE];
    out->key = feed->keys[feed->next++];
    return STATUS_OK;
}

static void close_key_feed(rows_feed *base)
{
    arena_free(&((key_feed *)base)->memory);
    free(base);
}

status follower_feed_of_keys(rows_feed **out, rows_store *store, rows_snapshot *snapshot, const slice *keys,
                             size_t count, error_info *err)
{
    key_feed *feed = malloc(sizeof *feed);
    *out = (rows_feed *)feed;
    if (feed == NULL)
        return error_no_memory(err);
    *feed = (key_feed){
        .base = {next_of_keys, close_key_feed},
        .store = store,
        .read = {.snapshot = snapshot, .once = true},
        .keys = keys,
        .count = count,
    };
    return STATUS_OK;
}
