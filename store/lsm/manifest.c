#include "store/lsm/manifest.h"
#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>

static const char NAME[] = "MANIFEST";
static const file_format FORMAT = {"RBMANIFE", 2};

/* Starting afresh among files that have lost their manifest would sweep them away. */
static status check_no_files(const lsm_folder *folder, const char *extension, error_info *err)
{
    file_numbers found;
    status rc = lsm_folder_list(&found, folder, extension, err);
    if (rc == STATUS_OK && found.count > 0)
        rc = error_set(err, STATUS_CORRUPT, "%s has rows, but its MANIFEST is missing", folder->path);
    free(found.items);
    return rc;
}

status lsm_manifest_start(manifest *out, const lsm_folder *folder, const rows_settings *settings, error_info *err)
{
    *out = (manifest){.next_file = 1, .timed = settings->ttl_ms > 0, .layout = lsm_layout_create(1, 0)};
    if (out->layout == NULL)
        return error_no_memory(err);
    if (getrandom(out->id, sizeof out->id, 0) != sizeof out->id)
        return error_from_errno(err, errno, "making an id for %s", folder->path);
    status rc = dir_create(folder->env, folder->path, err);
    if (rc == STATUS_OK)
        rc = check_no_files(folder, FOLDER_SORTED, err);
    return rc != STATUS_OK ? rc : check_no_files(folder, FOLDER_LOG, err);
}

static void encode_runs(buffer *out, run_list runs)
{
    for (size_t i = 0; i < runs.count; i++) {
        const run *r = runs.items[i];
        buffer_add_varint(out, r->last_seq);
        buffer_add_varint(out, r->file_count);
        for (size_t j = 0; j < r->file_count; j++) {
            const file_summary *file = &r->files[j]->summary;
            buffer_add_varint(out, file->number);
            buffer_add_varint(out, file->stored_bytes);
            buffer_add_varint(out, file->plain_bytes);
            buffer_add_varint(out, file->entry_count);
            buffer_add_varint(out, file->tombstone_count);
            buffer_add_varint(out, (uint64_t)file->oldest_ms);
            buffer_add_varint(out, (uint64_t)file->newest_ms);
            buffer_add_sized(out, file->first_key);
            buffer_add_sized(out, file->last_key);
        }
    }
}

status lsm_manifest_write(const lsm_folder *folder, const manifest *m, error_info *err)
{
    buffer body = {0};
    buffer_add(&body, slice_of(m->id, sizeof m->id));
    buffer_add_varint(&body, m->next_file);
    buffer_add_varint(&body, (uint64_t)m->clock_ms);
    buffer_add_varint(&body, m->timed);
    buffer_add_varint(&body, m->layout->flushed_seq);
    buffer_add_varint(&body, m->layout->changes_since);
    buffer_add_varint(&body, m->times.count);
    for (size_t i = 0; i < m->times.count; i++) {
        buffer_add_varint(&body, m->times.marks[i].seq);
        buffer_add_varint(&body, (uint64_t)m->times.marks[i].ms);
    }
    buffer_add_varint(&body, m->layout->rows.count);
    buffer_add_varint(&body, m->layout->changes.count);
    encode_runs(&body, m->layout->rows);
    encode_runs(&body, m->layout->changes);

    status rc = buffer_status(&body, err);
    if (rc == STATUS_OK)
        rc = sealed_write(folder->env, folder->path, NAME, &FORMAT, buffer_slice(&body), err);
    buffer_free(&body);
    return rc;
}

static status malformed(const lsm_folder *folder, error_info *err)
{
    return error_set(err, STATUS_CORRUPT, "%s/%s is malformed", folder->path, NAME);
}

static bool take_summary(file_summary *out, slice *in)
{
    return take_varint(&out->number, in) && take_varint(&out->stored_bytes, in) && take_varint(&out->plain_bytes, in) &&
           take_varint(&out->entry_count, in) && take_varint(&out->tombstone_count, in) &&
           take_natural(&out->oldest_ms, in) && take_natural(&out->newest_ms, in) && take_sized(&out->first_key, in) &&
           take_sized(&out->last_key, in);
}

static bool take_timeline(timeline *out, slice *in)
{
    uint64_t count;
    if (!take_varint(&count, in) || count > TIMELINE_MARKS_MAX)
        return false;
    for (out->count = 0; out->count < count; out->count++)
        if (!take_varint(&out->marks[out->count].seq, in) || !take_natural(&out->marks[out->count].ms, in))
            return false;
    return true;
}

static status decode_run(run_list *list, slice *in, const lsm_folder *folder, damage_report *found, error_info *err)
{
    uint64_t last_seq, file_count;
    if (!take_varint(&last_seq, in) || !take_varint(&file_count, in) || file_count == 0)
        return malformed(folder, err);
    run *r = lsm_run_create(last_seq);
    status rc = r != NULL ? STATUS_OK : error_no_memory(err);
    for (uint64_t i = 0; rc == STATUS_OK && i < file_count; i++) {
        file_summary summary;
        sorted_file *file;
        if (!take_summary(&summary, in))
            rc = malformed(folder, err);
        else if ((rc = sorted_file_open(&file, folder, &summary, err)) == STATUS_OK)
            rc = lsm_run_add(r, file, err);
        else
            rc = damage_note(found, rc, err);
    }
    lsm_layout_add(list, r);
    lsm_run_release(r);
    return rc;
}

static status decode(manifest *out, slice in, const lsm_folder *folder, damage_report *found, error_info *err)
{
    slice id;
    uint64_t timed, flushed_seq, changes_since, row_runs, change_runs;
    if (!take_bytes(&id, &in, sizeof out->id) || !take_varint(&out->next_file, &in) ||
        !take_natural(&out->clock_ms, &in) || !take_varint(&timed, &in) || !take_varint(&flushed_seq, &in) ||
        !take_varint(&changes_since, &in) || !take_timeline(&out->times, &in) || !take_varint(&row_runs, &in) ||
        !take_varint(&change_runs, &in) || row_runs > in.size || change_runs > in.size)
        return malformed(folder, err);
    slice_copy_to(out->id, id);
    out->timed = timed != 0;
    out->layout = lsm_layout_create(row_runs, change_runs);
    if (out->layout == NULL)
        return error_no_memory(err);
    out->layout->flushed_seq = flushed_seq;
    out->layout->changes_since = changes_since;
    status rc = STATUS_OK;
    for (uint64_t i = 0; rc == STATUS_OK && i < row_runs + change_runs; i++)
        rc = decode_run(i < row_runs ? &out->layout->rows : &out->layout->changes, &in, folder, found, err);
    return rc;
}

status lsm_manifest_read(manifest *out, const lsm_folder *folder, damage_report *found, error_info *err)
{
    buffer body = {0};
    out->layout = NULL;
    status rc = sealed_read(&body, folder->env, folder->path, NAME, &FORMAT, err);
    if (rc == STATUS_OK)
        rc = decode(out, buffer_slice(&body), folder, found, err);
    if (rc != STATUS_OK) {
        lsm_layout_release(out->layout);
        out->layout = NULL;
    }
    buffer_free(&body);
    return rc;
}
