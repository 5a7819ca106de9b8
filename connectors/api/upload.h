/* connectors/api/upload.h: a file that is too long for one request, gathered on the data folder's disk.
 *
 * Its name is removed as soon as it is made, so no crash or abandoned upload leaves anything behind. One upload waits
 * for its next piece at a time: a later one takes its place.
 *
 * Threads: a slot is shared by all; an upload belongs to the request that took it.
 */
#pragma once
#include "store/base/env.h"
#include <pthread.h>

/* A zeroed one is none. Its holder closes `file`. */
typedef struct api_upload {
    int64_t id;
    env_file *file;
    uint64_t size;
} api_upload;

/* It starts zeroed, but for its lock. */
typedef struct api_upload_slot {
    pthread_mutex_t lock;
    api_upload waiting;
} api_upload_slot;

status api_upload_begin(api_upload *out, api_upload_slot *slot, env *e, const char *dir, error_info *err);
status api_upload_add(api_upload *upload, slice piece, error_info *err);

/* Leaves the upload in the slot, and zeroes it. */
void api_upload_park(api_upload_slot *slot, api_upload *upload);
/* STATUS_NOT_FOUND unless that one is waiting. */
status api_upload_resume(api_upload *out, api_upload_slot *slot, int64_t id, error_info *err);
