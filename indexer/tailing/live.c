#include "indexer/tailing/live.h"
#include "store/base/log.h"

enum { PARALLEL_WRITES_MIN = 131072, AWAITED_PARALLEL_WRITES_MIN = 8192 };

/* `g` may be NULL. The live follower's other members are already its. */
static void set_generation(indexer *ix, index_generation *g, bool attached, bool visible_whole)
{
    pthread_mutex_lock(&ix->lock);
    index_generation *old = ix->live.generation;
    ix->live.generation = g;
    ix->attached = attached;
    ix->visible_seq = g != NULL ? ix->live.applied_seq : 0;
    ix->visible_whole = visible_whole;
    if (g != NULL) {
        ix->state.live = g->stamp.number;
        ix->state.live_epoch = g->stamp.epoch;
        ix->state.live_checkpoint = ix->live.applied_seq;
        atomic_store(&ix->applied_seq, ix->live.applied_seq);
    }
    if (g != NULL && g->stamp.number == ix->state.rebuild.generation)
        rebuild_state_clear(&ix->state.rebuild);
    pthread_cond_broadcast(&ix->changed);
    pthread_mutex_unlock(&ix->lock);
    if (old == NULL)
        return;
    pthread_rwlock_wrlock(&ix->keeping_open);
    ix->table.writer->ops->close_generation(ix->table.writer, old);
    pthread_rwlock_unlock(&ix->keeping_open);
}

void live_detach(indexer *ix)
{
    set_generation(ix, NULL, false, false);
}

static void give_up(indexer *ix, const error_info *why)
{
    pthread_mutex_lock(&ix->lock);
    const uint64_t number = ix->state.live;
    ix->state.live = 0;
    pthread_mutex_unlock(&ix->lock);
    if (number != 0)
        log_write(why->code == STATUS_CORRUPT ? LOG_WARN : LOG_INFO, "the index of [%s] will be rebuilt: %s",
                  ix->table.name, why->message);
    set_generation(ix, NULL, true, false);
    failures_clear(ix->live.failures);

    /* Damage that took a search to find would otherwise be forgotten at a restart. */
    error_info ignored;
    if (number != 0 && core_save_state(ix, &ignored) == STATUS_OK)
        failures_remove_file(ix->table.env, ix->table.dir, number);
    core_ring(ix, BELL_WORK);
}

status live_note(indexer *ix, status rc, error_info *err)
{
    if (!generation_is_lost(rc))
        return rc;
    give_up(ix, err);
    return error_with_code(err, STATUS_NOT_FOUND);
}

status live_sweep(indexer *ix, const deadline *limit, error_info *err)
{
    uint64_t keep[2];
    size_t count = 0;
    pthread_mutex_lock(&ix->lock);
    if (ix->state.live != 0)
        keep[count++] = ix->state.live;
    if (ix->state.rebuild.generation != 0)
        keep[count++] = ix->state.rebuild.generation;
    pthread_mutex_unlock(&ix->lock);
    index_writer *w = ix->table.writer;
    const status rc = w->ops->sweep(w, ix->table.store->id, keep, count, limit, err);
    ix->sweep_due = rc != STATUS_OK;
    return rc;
}

status live_create_generation(follower *f, indexer *ix, const schema *s, uint64_t checkpoint, const deadline *limit,
                              error_info *err)
{
    /* A remote generation that no longer serves may have other readers, who keep it until the swap. */
    status rc = ix->state.live != 0 || !ix->table.writer->remote ? live_sweep(ix, limit, err) : STATUS_OK;
    if (rc != STATUS_OK)
        return rc;
    index_stamp stamp = {.epoch = s->epoch, .checkpoint = checkpoint};
    memcpy(stamp.store_id, ix->table.store->id, sizeof stamp.store_id);
    pthread_mutex_lock(&ix->lock);
    stamp.number = ix->state.next_generation++;
    pthread_mutex_unlock(&ix->lock);
    failures_remove_file(ix->table.env, ix->table.dir, stamp.number);
    failures_clear(f->failures);
    f->applied_seq = checkpoint;
    f->resending = false;
    rc = ix->table.writer->ops->create(ix->table.writer, &f->generation, &stamp, s, limit, err);
    if (rc != STATUS_OK)
        f->generation = NULL;
    return rc;
}

/* Searches that do not wait are served from a generation as it was found, however far behind. */
static status adopt(indexer *ix, index_generation *g, const deadline *limit, error_info *err)
{
    index_writer *w = ix->table.writer;
    rows_store *store = ix->table.store;
    rows_snapshot *snapshot = NULL;
    status rc = store->ops->snapshot(store, &snapshot, err);
    const schema *s = core_schema(ix);
    if (rc == STATUS_OK && g->stamp.epoch != s->epoch)
        rc = error_set(err, STATUS_NOT_FOUND, "the mapping has changed");
    if (rc == STATUS_OK)
        rc = w->ops->publish(w, g, s, snapshot, limit, err);
    if (rc == STATUS_OK)
        set_generation(ix, g, true, snapshot->seq == ix->live.applied_seq);
    else
        w->ops->close_generation(w, g);
    schema_release(s);
    if (snapshot != NULL)
        store->ops->release(store, snapshot);
    return rc;
}

/* A table that has never had a row needs no rebuild: its whole history is in the change log. */
static status start_empty(indexer *ix, const deadline *limit, error_info *err)
{
    index_writer *w = ix->table.writer;
    follower first = ix->live;
    const schema *s = core_schema(ix);
    status rc = live_create_generation(&first, ix, s, 0, limit, err);
    schema_release(s);
    if (rc != STATUS_OK)
        return rc;
    rc = w->ops->swap(w, first.generation, limit, err);
    if (rc != STATUS_OK) {
        w->ops->close_generation(w, first.generation);
        return rc;
    }
    ix->live.applied_seq = 0;
    ix->live.resending = false;
    rc = adopt(ix, first.generation, limit, err);
    return rc == STATUS_OK ? core_save_state(ix, err) : rc;
}

status live_attach(indexer *ix, const deadline *limit, error_info *err)
{
    if (ix->attached)
        return STATUS_OK;
    index_generation *g;
    status rc = follower_open(&g, &ix->live, 0, limit, err);
    const uint64_t found = rc == STATUS_OK ? g->stamp.number : 0;

    pthread_mutex_lock(&ix->lock);
    indexer_state *state = &ix->state;
    const uint64_t known = state->live;
    const bool swapped = found != 0 && found == state->rebuild.generation;
    const bool is_new = known == 0 && state->rebuild.generation == 0 && ix->opened_seq == 0;
    if (found >= state->next_generation)
        state->next_generation = found + 1;
    pthread_mutex_unlock(&ix->lock);

    /* A data folder that was put back to an older copy may have caught up in numbers since it opened. */
    const bool is_ahead = rc == STATUS_OK && !swapped && g->stamp.checkpoint > ix->opened_seq &&
                          g->stamp.checkpoint > atomic_load(&ix->applied_seq);
    if (rc == STATUS_OK && !is_ahead && (found == known || swapped)) {
        ix->sweep_due = true;
        rc = adopt(ix, g, limit, err);
        if (rc == STATUS_OK && swapped && (rc = core_save_state(ix, err)) == STATUS_OK)
            failures_remove_file(ix->table.env, ix->table.dir, known);
    } else if (rc == STATUS_OK) {
        ix->table.writer->ops->close_generation(ix->table.writer, g);
        rc = error_set(err, STATUS_NOT_FOUND, "the data folder has no record of it");
    }
    if (generation_is_lost(rc) && is_new)
        rc = start_empty(ix, limit, err);
    rc = live_note(ix, rc, err);
    return rc == STATUS_NOT_FOUND ? STATUS_OK : rc;
}

/* A local index that is little behind is better off with one whole segment than with a piece from each thread,
 * unless a search is waiting. */
static uint32_t threads_for(indexer *ix, const live_request *request, const rows_snapshot *snapshot)
{
    const index_writer *w = ix->table.writer;
    pthread_mutex_lock(&ix->lock);
    const uint64_t writes_min = ix->waiting_searches != 0 ? AWAITED_PARALLEL_WRITES_MIN : PARALLEL_WRITES_MIN;
    pthread_mutex_unlock(&ix->lock);
    const bool worth_it = w->remote || snapshot->seq - ix->live.applied_seq >= writes_min;
    return request->parallel && worth_it ? w->streams_max : 1;
}

static status apply(indexer *ix, const live_request *request, rows_snapshot *snapshot, const schema *s, error_info *err)
{
    follower_pass pass = {snapshot, s, NULL, threads_for(ix, request, snapshot), request->limit, .exact = true};
    status rc = STATUS_OK;
    if (request->key_count != 0)
        rc = follower_feed_of_keys(&pass.extra, ix->table.store, snapshot, request->keys, request->key_count, err);
    if (rc == STATUS_OK)
        rc = follower_apply(&ix->live, &pass, err);
    if (pass.extra != NULL)
        pass.extra->close(pass.extra);
    atomic_store(&ix->applied_seq, ix->live.applied_seq);
    return rc;
}

/* A remote refresh is costly, so in the middle of a load it waits until somebody asks. */
static status publish(indexer *ix, const live_request *request, rows_snapshot *snapshot, const schema *s,
                      error_info *err)
{
    index_writer *w = ix->table.writer;
    pthread_mutex_lock(&ix->lock);
    const bool news = !ix->visible_whole || ix->visible_seq != snapshot->seq;
    const bool wanted = ix->waiting_searches != 0 || ix->table.store->ops->seq(ix->table.store) == snapshot->seq;
    pthread_mutex_unlock(&ix->lock);
    if (w->remote && !request->publish && !(news && wanted))
        return STATUS_OK;
    const status rc = w->ops->publish(w, ix->live.generation, s, snapshot, request->limit, err);
    if (rc != STATUS_OK)
        return rc;
    pthread_mutex_lock(&ix->lock);
    ix->visible_seq = snapshot->seq;
    ix->visible_whole = true;
    if (ix->waiting_searches != 0 || atomic_load(&ix->held_writers) != 0)
        pthread_cond_broadcast(&ix->changed);
    pthread_mutex_unlock(&ix->lock);
    return STATUS_OK;
}

static status commit(indexer *ix, const live_request *request, error_info *err)
{
    const bool moves = ix->live.applied_seq != ix->state.live_checkpoint;
    if (!moves && request->key_count == 0)
        return STATUS_OK;
    const status rc = follower_commit(&ix->live, request->limit, err);
    if (rc != STATUS_OK || !moves)
        return rc;
    pthread_mutex_lock(&ix->lock);
    ix->state.live_checkpoint = ix->live.applied_seq;
    pthread_mutex_unlock(&ix->lock);
    return core_save_state(ix, err);
}

static status advance_to(indexer *ix, const live_request *request, rows_snapshot *snapshot, error_info *err)
{
    const schema *s = core_schema(ix);
    status rc = s->epoch == ix->live.generation->stamp.epoch
                    ? apply(ix, request, snapshot, s, err)
                    : error_set(err, STATUS_NOT_FOUND, "the mapping has changed");
    if (rc == STATUS_OK)
        rc = publish(ix, request, snapshot, s, err);
    if (rc == STATUS_OK && request->commit)
        rc = commit(ix, request, err);
    schema_release(s);
    return rc;
}

status live_advance(indexer *ix, const live_request *request, error_info *err)
{
    index_writer *w = ix->table.writer;
    status rc = live_attach(ix, request->limit, err);
    if (rc != STATUS_OK)
        return rc;
    if (ix->live.generation == NULL)
        return error_set(err, STATUS_NOT_FOUND, "the index of [%s] is being rebuilt", ix->table.name);

    rows_snapshot *snapshot = NULL;
    ix->live.resending = ix->live.resending || request->key_count != 0;
    rc = w->ops->check(w, ix->live.generation, false, request->limit, err);
    if (rc == STATUS_OK)
        rc = follower_snapshot(&snapshot, &ix->live, request->limit, err);
    if (rc == STATUS_OK)
        rc = advance_to(ix, request, snapshot, err);
    if (rc == STATUS_OK && request->snapshot != NULL)
        *request->snapshot = snapshot;
    else if (snapshot != NULL)
        ix->table.store->ops->release(ix->table.store, snapshot);
    return live_note(ix, rc, err);
}

status live_replace(indexer *ix, follower *next, error_info *err)
{
    const uint64_t old_number = ix->state.live;
    failures_move(ix->live.failures, next->failures);
    ix->live.applied_seq = next->applied_seq;
    ix->live.resending = false;
    ix->sweep_due = true;
    set_generation(ix, next->generation, true, true);
    next->generation = NULL;
    const status rc = core_save_state(ix, err);
    if (rc == STATUS_OK)
        failures_remove_file(ix->table.env, ix->table.dir, old_number);
    return rc;
}
