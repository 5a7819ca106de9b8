#include "store/lsm/check.h"
#include "store/lsm/manifest.h"
#include "store/lsm/merger.h"
#include "store/lsm/state.h"
#include <stdlib.h>

/* Alone, so that no newer run spares it a block, and no damage in another file hides its own. */
static status check_file(run *of, size_t position, error_info *err)
{
    run alone = {.files = &of->files[position], .file_count = 1, .last_seq = of->last_seq};
    run *runs = &alone;
    block_reader reader = {.once = true};
    assembly a = {.reader = &reader};
    merger m;
    status rc = lsm_merger_open(&m, (layers){.runs = {&runs, 1}}, false, &reader, err);
    if (rc == STATUS_OK)
        rc = lsm_merger_seek(&m, (key_range){0}, &(blooms_query){0}, err);
    while (rc == STATUS_OK && (rc = lsm_merger_next(&m, err)) == STATUS_OK)
        rc = lsm_merger_gather(&m, &a, err);
    lsm_merger_close(&m);
    assembly_free(&a);
    return rc == STATUS_DONE ? STATUS_OK : rc;
}

static status check_runs(run_list runs, damage_report *found, error_info *err)
{
    status rc = STATUS_OK;
    for (size_t i = 0; i < runs.count; i++)
        for (size_t j = 0; rc == STATUS_OK && j < runs.items[i]->file_count; j++)
            rc = damage_note(found, check_file(runs.items[i], j, err), err);
    return rc;
}

/* Releases the layout, which is NULL if the manifest could not be read. */
static status check_layout(layout *l, damage_report *found, error_info *err)
{
    status rc = l != NULL ? check_runs(l->rows, found, err) : STATUS_OK;
    if (l != NULL && rc == STATUS_OK)
        rc = check_runs(l->changes, found, err);
    lsm_layout_release(l);
    return rc;
}

/* Reads the logs and opens the sorted files afresh, so nothing that is already in memory can stand in for the disk. */
static status survey(layout **out, const lsm_folder *folder, damage_report *found, error_info *err)
{
    file_numbers logs;
    manifest m = {0};
    status rc = lsm_folder_list(&logs, folder, FOLDER_LOG, err);
    for (size_t i = 0; rc == STATUS_OK && i < logs.count; i++)
        rc = damage_note(found, wal_replay(&(wal){.folder = folder, .number = logs.items[i]}, NULL, NULL, err), err);
    free(logs.items);
    if (rc == STATUS_OK)
        rc = lsm_manifest_read(&m, folder, found, err);
    *out = m.layout;
    return damage_note(found, rc, err);
}

status lsm_check(rows_store *base, damage_report *found, error_info *err)
{
    lsm_store *store = lsm_store_of(base);
    layout *l;
    pthread_mutex_lock(&store->write_mutex);
    pthread_mutex_lock(&store->manifest_mutex);
    const status rc = survey(&l, &store->folder, found, err);
    pthread_mutex_unlock(&store->manifest_mutex);
    pthread_mutex_unlock(&store->write_mutex);
    return rc == STATUS_OK ? check_layout(l, found, err) : rc;
}

status lsm_check_closed(lsm_shared *shared, env *e, const char *dir, damage_report *found, error_info *err)
{
    const lsm_folder folder = {e, dir, shared};
    layout *l;
    const status rc = survey(&l, &folder, found, err);
    return rc == STATUS_OK ? check_layout(l, found, err) : rc;
}
