#include "store/lsm/compact.h"
#include "store/base/clock.h"
#include "store/lsm/commit.h"
#include "store/lsm/policy.h"
#include "store/lsm/rewrite.h"

typedef enum compaction_kind {
    COMPACT_IN_BACKGROUND,
    COMPACT_FOR_ROOM,
    COMPACT_FOR_CLOSING,
    COMPACT_ALL
} compaction_kind;

/* The view that a compaction works from. No write is under way at its instant, so a later one finds
 * expired every row that the compaction does. */
typedef struct compaction {
    compaction_kind kind;
    table_state state;
    view *view;
    uint64_t seq;
    int64_t now_ms;
} compaction;

static compaction begin(lsm_store *store, compaction_kind kind)
{
    const bool at_rest = clock_elapsed_ms() - store->last_write_ms >= REST_MS;
    compaction c = {.kind = kind, .state = at_rest && kind != COMPACT_FOR_ROOM ? TABLE_AT_REST : TABLE_BUSY};
    if (kind == COMPACT_FOR_CLOSING)
        c.state = TABLE_CLOSING;
    pthread_mutex_lock(&store->write_mutex);
    c.now_ms = lsm_state_now_ms(store);
    c.view = lsm_state_view(store, &c.seq);
    pthread_mutex_unlock(&store->write_mutex);
    return c;
}

static status merge_window(lsm_store *store, const compaction *c, run_window window, error_info *err)
{
    const run_list runs = c->view->layout->rows;
    layers above = lsm_view_layers(c->view, c->seq);
    above.runs = lsm_run_list_part(runs, 0, window.first);
    lookup newer;
    lsm_lookup_begin(&newer, above, &store->settings, c->now_ms);
    newer.assembly.head_only = true;
    newer.reader.once = true;

    layout_edit edit = {.rows.replaced = lsm_run_list_part(runs, window.first, window.count),
                        .first_file = &store->compaction_first_file};
    const rewrite_job job = {.folder = &store->folder,
                             .next_file = &store->next_file,
                             .settings = &store->settings,
                             .inputs = {.runs = edit.rows.replaced, .seq = runs.items[window.first]->last_seq},

                             .nothing_older = window.first + window.count == runs.count,
                             .newer = &newer,
                             .interruptions = c->kind == COMPACT_IN_BACKGROUND ? &store->interruptions : NULL};
    lsm_commit_claim_files(store, edit.first_file);
    status rc = lsm_rewrite(&edit.rows.added, &job, err);
    lsm_lookup_end(&newer);
    if (rc == STATUS_OK)
        rc = lsm_commit_edit(store, &edit, err);
    else
        lsm_commit_give_up(store, edit.first_file);
    lsm_run_release(edit.rows.added);
    store->counters.compactions += rc == STATUS_OK;
    return rc;
}

/* STATUS_DONE if there is nothing to merge, or no more than `most_runs`. */
static status compact_once(lsm_store *store, compaction_kind kind, size_t most_runs, error_info *err)
{
    /* Whatever the background is merging is about to be merged again, so it may as well stop. */
    store->interruptions += kind == COMPACT_ALL;
    pthread_mutex_lock(&store->compact_mutex);
    store->interruptions -= kind == COMPACT_ALL;

    const compaction c = begin(store, kind);
    const run_list runs = c.view->layout->rows;
    const uint64_t purge_seq = store->purge_seq;
    const bool purges = kind == COMPACT_IN_BACKGROUND && purge_seq != 0 && c.view->layout->flushed_seq >= purge_seq;
    const run_window window =
        kind == COMPACT_ALL || purges ? (run_window){.count = runs.count} : lsm_policy_choose_compaction(runs, c.state);
    status rc = STATUS_DONE;
    if (runs.count > most_runs && window.count > 0)
        rc = merge_window(store, &c, window, err);
    if (purges)
        store->dead_passed = store->purge_seq = 0;
    lsm_view_release(c.view);
    pthread_mutex_unlock(&store->compact_mutex);
    if (rc == STATUS_OK)
        lsm_state_notify(store);
    return rc;
}

static size_t run_count(lsm_store *store)
{
    view *v = lsm_state_view(store, NULL);
    const size_t count = v->layout->rows.count;
    lsm_view_release(v);
    return count;
}

static status compact_down_to(lsm_store *store, compaction_kind kind, size_t most_runs, error_info *err)
{
    status rc = STATUS_OK;
    while (rc == STATUS_OK && run_count(store) > most_runs)
        rc = compact_once(store, kind, most_runs, err);
    return rc == STATUS_DONE ? STATUS_OK : rc;
}

status lsm_compact_make_room(lsm_store *store, error_info *err)
{
    return compact_down_to(store, COMPACT_FOR_ROOM, RUNS_MAX - 1, err);
}

status lsm_compact_for_closing(lsm_store *store, error_info *err)
{
    return compact_down_to(store, COMPACT_FOR_CLOSING, RUNS_TIDY_MAX, err);
}

status lsm_compact_all(lsm_store *store, error_info *err)
{
    const status rc = compact_once(store, COMPACT_ALL, 0, err);
    return rc == STATUS_DONE ? STATUS_OK : rc;
}

void lsm_compact_note_dead(lsm_store *store, const view *v, uint64_t count)
{
    view *current = lsm_state_view(store, NULL);
    const bool is_current = current->layout == v->layout; /* An old snapshot says nothing of the table as it is. */
    lsm_view_release(current);
    uint64_t none = 0;
    if (is_current && lsm_policy_wants_purge(v->layout->rows, store->dead_passed += count) &&
        atomic_compare_exchange_strong(&store->purge_seq, &none, store->seq)) {
        lsm_worker_kick(&store->flusher);
        lsm_worker_kick(&store->compactor);
    }
}

bool lsm_compact_is_due(lsm_store *store)
{
    view *v = lsm_state_view(store, NULL);
    const bool due = lsm_policy_choose_compaction(v->layout->rows, TABLE_AT_REST).count > 0;
    lsm_view_release(v);
    return due;
}

status lsm_compact_in_background(void *context, int64_t *due_ms, error_info *err)
{
    lsm_store *store = context;
    status rc = STATUS_OK;
    while (rc == STATUS_OK)
        rc = compact_once(store, COMPACT_IN_BACKGROUND, 0, err);
    if (rc == STATUS_DONE && lsm_compact_is_due(store))
        *due_ms = store->last_write_ms + REST_MS;
    return rc == STATUS_DONE ? STATUS_OK : rc;
}
