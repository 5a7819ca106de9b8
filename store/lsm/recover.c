#include "store/lsm/recover.h"
#include "store/base/log.h"
#include "store/lsm/commit.h"
#include "store/lsm/manifest.h"
#include "store/lsm/record.h"
#include <inttypes.h>
#include <stdlib.h>

static status lock_folder(lsm_store *store, error_info *err)
{
    env *e = store->folder.env;
    file_path path;
    status rc = path_join(&path, err, store->path, "LOCK");
    if (rc == STATUS_OK)
        rc = e->open(e, &store->lock, path.text, ENV_LOCK, err);
    if (rc != STATUS_NOT_FOUND)
        return rc;
    rc = dir_create(e, store->path, err);
    return rc != STATUS_OK ? rc : e->open(e, &store->lock, path.text, ENV_LOCK, err);
}

static status adopt_manifest(lsm_store *store, const manifest *m, error_info *err)
{
    if (m->timed != (store->settings.ttl_ms > 0))
        return error_set(err, STATUS_INVALID, "%s was made %s a TTL, and cannot be opened %s one", store->path,
                         m->timed ? "with" : "without", m->timed ? "without" : "with");
    memtable *active = memtable_create();
    store->view = active != NULL ? lsm_view_create() : NULL;
    if (store->view != NULL) {
        lsm_view_fill(store->view, active, NULL, m->layout);
        store->active = active;
    }
    memtable_release(active);
    memcpy(store->base.id, m->id, sizeof m->id);
    store->next_file = m->next_file;
    store->clock_ms = m->clock_ms;
    store->times = m->times;
    store->seq = store->frozen_seq = m->layout->flushed_seq;
    store->forgotten_seq = m->layout->changes_since;
    return store->view != NULL ? STATUS_OK : error_no_memory(err);
}

static status load_manifest(lsm_store *store, error_info *err)
{
    manifest m;
    status rc = lsm_manifest_read(&m, &store->folder, NULL, err);
    if (rc == STATUS_NOT_FOUND && (rc = lsm_manifest_start(&m, &store->folder, &store->settings, err)) == STATUS_OK)
        rc = lsm_manifest_write(&store->folder, &m, err);
    if (rc == STATUS_OK)
        rc = adopt_manifest(store, &m, err);
    lsm_layout_release(m.layout);
    return rc;
}

static status replay_record(void *context, slice payload, error_info *err)
{
    lsm_store *store = context;
    uint64_t seq;
    int64_t ms;
    if (!record_take_head(&seq, &ms, &payload) || seq != store->seq + 1)
        return error_set(err, STATUS_CORRUPT, "it does not follow write %" PRIu64, store->seq);
    timeline_note(&store->times, seq, ms);
    fragment f = {.written_ms = store->settings.ttl_ms > 0 ? ms : 0};
    if (f.written_ms > store->clock_ms)
        store->clock_ms = f.written_ms;
    for (f.seq = seq; payload.size > 0; f.seq++) {
        slice key;
        if (!record_take_write(&key, &f, &payload))
            return error_set(err, STATUS_CORRUPT, "write %" PRIu64 " is malformed", f.seq);
        const status rc = key.size > 0 ? memtable_add(store->active, key, blooms_hash_key(key), &f, err) : STATUS_OK;
        if (rc != STATUS_OK)
            return rc;
    }
    store->seq = f.seq - 1;
    return STATUS_OK;
}

/* A log that does not follow on from the last. Without syncs a power loss can do that, and the writes
 * after the gap go too, so that what is left is a state that the table was once in. */
static status drop_stranded_log(lsm_store *store, uint64_t number, error_info *err)
{
    wal stranded = {.folder = &store->folder, .number = number};
    status rc = wal_replay(&stranded, NULL, NULL, err);
    if (rc != STATUS_OK)
        return rc;
    if (stranded.with_syncs)
        return error_set(err, STATUS_CORRUPT,
                         "%s/%08" PRIu64 "." FOLDER_LOG " is missing or damaged at offset %" PRIu64
                         ": it ends with write %" PRIu64 ", but the next log starts with %" PRIu64,
                         store->path, store->log.number, store->log.end, store->seq, number);
    log_write(LOG_WARN, "%s: the writes after %" PRIu64 " were not synced, and are lost", store->path, store->seq);
    rc = lsm_folder_remove(&store->folder, number, FOLDER_LOG, err);
    return rc != STATUS_OK ? rc : lsm_folder_sync(&store->folder, err);
}

static status replay_logs(lsm_store *store, error_info *err)
{
    store->log = (wal){.folder = &store->folder, .number = store->seq + 1};
    file_numbers logs;
    status rc = lsm_folder_list(&logs, &store->folder, FOLDER_LOG, err);
    for (size_t i = 0; rc == STATUS_OK && i < logs.count; i++) {
        const uint64_t number = logs.items[i];
        if (number == store->seq + 1) {
            store->log = (wal){.folder = &store->folder, .number = number};
            rc = wal_replay(&store->log, replay_record, store, err);
        } else if (number > store->frozen_seq) {
            rc = drop_stranded_log(store, number, err);
        }
    }
    free(logs.items);
    lsm_state_charge(store, 0, memtable_bytes(store->active));
    return rc;
}

status lsm_recover_store(lsm_store *store, error_info *err)
{
    status rc = lock_folder(store, err);
    if (rc == STATUS_OK)
        rc = load_manifest(store, err);
    if (rc == STATUS_OK)
        rc = replay_logs(store, err);
    if (rc == STATUS_OK)
        lsm_commit_sweep_at_open(store);
    store->replacing_seq = store->seq;
    return rc;
}
