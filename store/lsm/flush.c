#include "store/lsm/flush.h"
#include "store/base/clock.h"
#include "store/lsm/commit.h"
#include "store/lsm/compact.h"
#include "store/lsm/policy.h"
#include "store/lsm/rewrite.h"

/* With write_mutex, and no frozen memtable. */
static status freeze(lsm_store *store, error_info *err)
{
    status rc = wal_repair(&store->log, err);
    if (rc != STATUS_OK)
        return rc;
    memtable *active = memtable_create();
    view *v = lsm_view_create();
    if (active == NULL || v == NULL) {
        rc = error_no_memory(err);
        goto cleanup;
    }
    wal_close(&store->log, false);
    store->log = (wal){.folder = &store->folder, .number = store->seq + 1};
    store->active = active;

    pthread_mutex_lock(&store->mutex);
    view *old = store->view;
    lsm_view_fill(v, active, old->active, old->layout);
    store->view = v;
    store->frozen_seq = store->seq;
    pthread_mutex_unlock(&store->mutex);
    v = old;
    lsm_worker_kick(&store->flusher);
cleanup:
    lsm_view_release(v);
    memtable_release(active);
    return rc;
}

static status write_runs(lsm_store *store, layout_edit *edit, const view *v, error_info *err)
{
    rewrite_job job = {.folder = &store->folder,
                       .next_file = &store->next_file,
                       .settings = &store->settings,
                       .inputs = {.memtables = {v->frozen}, .seq = edit->flushed_seq},

                       .nothing_older = v->layout->rows.count == 0};
    const status rc = lsm_rewrite(&edit->rows.added, &job, err);
    if (rc != STATUS_OK || store->forgotten_seq >= edit->flushed_seq)
        return rc;
    edit->changes.replaced = lsm_run_list_part(v->layout->changes, 0, lsm_policy_changes_to_absorb(v->layout->changes));
    job.inputs.runs = edit->changes.replaced;
    job.settings = NULL;
    return lsm_rewrite(&edit->changes.added, &job, err);
}

/* With flush_mutex. */
static status write_frozen(lsm_store *store, const view *v, error_info *err)
{
    layout_edit edit = {.flushed_seq = store->frozen_seq, .first_file = &store->flush_first_file};
    lsm_commit_claim_files(store, edit.first_file);
    status rc = write_runs(store, &edit, v, err);
    if (rc == STATUS_OK)
        rc = lsm_commit_edit(store, &edit, err);
    else
        lsm_commit_give_up(store, edit.first_file);
    lsm_run_release(edit.rows.added);
    lsm_run_release(edit.changes.added);
    store->counters.flushes += rc == STATUS_OK;
    return rc;
}

/* The writes up to `seq` have been frozen. */
static status flush_frozen(lsm_store *store, uint64_t seq, error_info *err)
{
    pthread_mutex_lock(&store->flush_mutex);
    view *v = lsm_state_view(store, NULL);
    const bool due = v->layout->flushed_seq < seq;
    const status rc = due ? write_frozen(store, v, err) : STATUS_OK;
    pthread_mutex_unlock(&store->flush_mutex);
    lsm_view_release(v);
    if (due && rc == STATUS_OK) {
        lsm_state_notify(store);
        lsm_worker_kick(&store->compactor);
    }
    return rc;
}

status lsm_flush_freeze_through(lsm_store *store, uint64_t seq, error_info *err)
{
    status rc = STATUS_OK;
    while (rc == STATUS_OK && store->frozen_seq < seq) {
        rc = lsm_compact_make_room(store, err);
        if (rc != STATUS_OK)
            break;
        pthread_mutex_lock(&store->write_mutex);
        const uint64_t frozen_seq = store->frozen_seq;
        view *v = lsm_state_view(store, NULL);
        const bool blocked = frozen_seq < seq && v->frozen != NULL;
        lsm_view_release(v);
        if (frozen_seq < seq && !blocked)
            rc = freeze(store, err);
        pthread_mutex_unlock(&store->write_mutex);
        if (blocked)
            rc = flush_frozen(store, frozen_seq, err);
    }
    return rc;
}

status lsm_flush_through(lsm_store *store, uint64_t seq, error_info *err)
{
    const status rc = lsm_flush_freeze_through(store, seq, err);
    return rc != STATUS_OK ? rc : flush_frozen(store, seq, err);
}

status lsm_flush_drop_forgotten(lsm_store *store, error_info *err)
{
    view *v = lsm_state_view(store, NULL);
    const run_list changes = v->layout->changes;
    const bool due = changes.count > 0 && changes.items[changes.count - 1]->last_seq <= store->forgotten_seq;
    lsm_view_release(v);
    return due ? lsm_commit_edit(store, &(layout_edit){0}, err) : STATUS_OK;
}

status lsm_flush_in_background(void *context, int64_t *due_ms, error_info *err)
{
    lsm_store *store = context;
    const int64_t idle_ms = store->folder.shared->options.idle_flush_ms;
    const uint64_t seq = store->seq, full_seq = store->full_seq, frozen_seq = store->frozen_seq;
    const bool idle = idle_ms > 0 && clock_elapsed_ms() - store->last_write_ms >= idle_ms;
    const bool all = idle || store->purge_seq > frozen_seq;
    const status rc = lsm_flush_through(store, all ? seq : full_seq > frozen_seq ? full_seq : frozen_seq, err);
    if (rc != STATUS_OK)
        return rc;
    if (idle_ms > 0 && store->seq > store->frozen_seq)
        *due_ms = store->last_write_ms + idle_ms;
    return lsm_flush_drop_forgotten(store, err);
}
