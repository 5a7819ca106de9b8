/* store/lsm/manifest.h: the sealed file that says which sorted files make up the table. It is replaced
 * as a whole, so a flush or a compaction happens entirely or not at all. The body, in varints:
 *
 *     store id (16 bytes) | next file number | clock | 1 if rows carry their time | flushed seq | changes since
 *     mark count, and for each: seq | time
 *     count of row runs | count of change runs, and for each run: last seq | file count, and for each file:
 *         number | stored bytes | plain bytes | entries | tombstones | oldest time | newest time
 *         | size | first key | size | last key
 */
#pragma once
#include "store/lsm/timeline.h"
#include "store/lsm/view.h"

typedef struct manifest {
    uint8_t id[ROWS_ID_BYTES];
    uint64_t next_file;
    int64_t clock_ms; /* The clock of expiry starts no earlier. */
    bool timed;
    timeline times;
    layout *layout;
} manifest;

/* Makes the folder of a new store, and sets *out to its manifest, with room for one run. The caller writes that, and
 * releases out->layout, after a failure too. */
status lsm_manifest_start(manifest *out, const lsm_folder *folder, const rows_settings *settings, error_info *err);

/* Opens the sorted files too. The caller releases out->layout. STATUS_NOT_FOUND if there is no manifest.
 * Unless `found` is NULL, a file that will not open is reported there and left out. */
status lsm_manifest_read(manifest *out, const lsm_folder *folder, damage_report *found, error_info *err);

/* After a failure, either manifest may be the one that lasts. */
status lsm_manifest_write(const lsm_folder *folder, const manifest *m, error_info *err);
