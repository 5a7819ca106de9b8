#include "connectors/api/upload.h"
#include "store/base/clock.h"
#include "store/base/files.h"
#include <inttypes.h>

status api_upload_begin(api_upload *out, api_upload_slot *slot, env *e, const char *dir, error_info *err)
{
    file_path path;
    pthread_mutex_lock(&slot->lock); /* All use one name. */
    /* Unlike a count, the time keeps a client from before a restart out of a later upload. */
    *out = (api_upload){.id = clock_elapsed_ns() / 1000 + 1};
    status rc = path_join(&path, err, dir, "upload.tmp");
    if (rc == STATUS_OK)
        rc = e->open(e, &out->file, path.text, ENV_CREATE, err);
    if (rc == STATUS_OK)
        rc = e->remove(e, path.text, err);
    pthread_mutex_unlock(&slot->lock);
    return rc;
}

status api_upload_add(api_upload *upload, slice piece, error_info *err)
{
    upload->size += piece.size;
    return upload->file->write(upload->file, piece, upload->size - piece.size, err);
}

void api_upload_park(api_upload_slot *slot, api_upload *upload)
{
    pthread_mutex_lock(&slot->lock);
    env_file *displaced = slot->waiting.file;
    slot->waiting = *upload;
    pthread_mutex_unlock(&slot->lock);
    env_file_close(displaced);
    *upload = (api_upload){0};
}

status api_upload_resume(api_upload *out, api_upload_slot *slot, int64_t id, error_info *err)
{
    *out = (api_upload){0};
    pthread_mutex_lock(&slot->lock);
    if (slot->waiting.id == id) {
        *out = slot->waiting;
        slot->waiting = (api_upload){0};
    }
    pthread_mutex_unlock(&slot->lock);
    return out->file != NULL
               ? STATUS_OK
               : error_set(err, STATUS_NOT_FOUND, "upload %" PRId64 " has ended, or gave way to a later one", id);
}
