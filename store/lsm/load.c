/* lsm_load: a store that starts as one run, written straight from an image. */
#include "store/lsm/lsm.h"
#include "store/lsm/manifest.h"
#include "store/lsm/rewrite.h"

status lsm_load(lsm_shared *shared, env *e, const char *dir, const rows_settings *settings, const rows_image *image,
                error_info *err)
{
    const lsm_folder folder = {e, dir, shared};
    _Atomic uint64_t next_file = 1;
    const rewrite_job job = {
        .folder = &folder, .next_file = &next_file, .settings = settings, .inputs.seq = image->seq};
    run *rows = NULL;
    manifest m;
    status rc = lsm_manifest_start(&m, &folder, settings, err);
    if (rc == STATUS_OK)
        rc = lsm_rewrite_feed(&rows, &job, image->rows, err);
    if (rc == STATUS_OK) {
        lsm_layout_add(&m.layout->rows, rows);
        m.layout->flushed_seq = m.layout->changes_since = image->seq;
        m.next_file = next_file;
        m.clock_ms = m.timed ? image->now_ms : 0;
        rc = lsm_manifest_write(&folder, &m, err);
    }
    lsm_run_release(rows);
    lsm_layout_release(m.layout);
    return rc;
}
