#include "store/lsm/rewrite.h"
#include "store/lsm/merger.h"
#include "store/lsm/sorted_writer.h"

typedef struct rewriter {
    const rewrite_job *job;
    block_reader reader;
    merger merger;
    assembly assembly;
    sorted_writer *writer;
    run *output;
} rewriter;

static status end_file(rewriter *r, error_info *err)
{
    sorted_file *file;
    const status rc = sorted_writer_finish(r->writer, &file, err);
    sorted_writer_free(r->writer);
    r->writer = NULL;
    return rc != STATUS_OK ? rc : lsm_run_add(r->output, file, err);
}

static status emit(rewriter *r, slice key, const fragment *f, error_info *err)
{
    const rewrite_job *job = r->job;
    status rc = STATUS_OK;
    if (r->writer == NULL)
        rc = sorted_writer_create(&r->writer, job->folder, atomic_fetch_add(job->next_file, 1), job->settings, err);
    if (rc == STATUS_OK)
        rc = sorted_writer_add(r->writer, key, f, err);
    return rc == STATUS_OK && sorted_writer_is_full(r->writer) ? end_file(r, err) : rc;
}

/* An old fragment is no proof of expiry: a newer delta may have given the whole row a new life. */
static status check_gone(rewriter *r, bool *gone, error_info *err)
{
    const fragment *newest = lsm_merger_newest(&r->merger);
    lookup *newer = r->job->newer;
    *gone = newest->kind == FRAGMENT_TOMBSTONE;
    if (*gone || newer == NULL || !has_expired(newer->expiry, newest->written_ms))
        return STATUS_OK;
    const slice key = lsm_merger_key(&r->merger);
    const status rc = lsm_lookup_gather(newer, key, blooms_hash_key(key), err);
    *gone = !newer->assembly.started || newer->assembly.row.kind != FRAGMENT_DELTA;
    return rc;
}

static status rewrite_key(rewriter *r, error_info *err)
{
    const slice key = lsm_merger_key(&r->merger);
    const fragment tombstone = {.kind = FRAGMENT_TOMBSTONE, .seq = lsm_merger_newest(&r->merger)->seq};
    if (r->job->settings == NULL)
        return emit(r, key, &tombstone, err);
    bool gone;
    status rc = check_gone(r, &gone, err);
    if (rc != STATUS_OK)
        return rc;
    if (gone)
        return r->job->nothing_older ? STATUS_OK : emit(r, key, &tombstone, err);
    rc = lsm_merger_gather(&r->merger, &r->assembly, err);
    if (rc == STATUS_OK && r->job->nothing_older)
        rc = assembly_end(&r->assembly, err);
    return rc != STATUS_OK ? rc : emit(r, key, &r->assembly.row, err);
}

/* This and the next end with STATUS_DONE. */
static status emit_layers(rewriter *r, error_info *err)
{
    const rewrite_job *job = r->job;
    status rc = lsm_merger_open(&r->merger, job->inputs, false, &r->reader, err);
    if (rc == STATUS_OK)
        rc = lsm_merger_seek(&r->merger, (key_range){0}, &(blooms_query){0}, err);
    while (rc == STATUS_OK) {
        if (job->interruptions != NULL && atomic_load_explicit(job->interruptions, memory_order_relaxed) > 0)
            return error_set(err, STATUS_CANCELLED, "%s: the compaction was interrupted", job->folder->path);
        rc = lsm_merger_next(&r->merger, err);
        if (rc == STATUS_OK)
            rc = rewrite_key(r, err);
    }
    return rc;
}

static status emit_feed(rewriter *r, rows_feed *rows, error_info *err)
{
    status rc = STATUS_OK;
    for (row next; rc == STATUS_OK && (rc = rows->next(rows, &next, err)) == STATUS_OK;)
        rc = emit(r, next.key, &(fragment){.cells = next.cells, .seq = next.seq, .written_ms = next.written_ms}, err);
    return rc;
}

/* From the job's layers if `rows` is NULL. */
static status write_run(run **out, const rewrite_job *job, rows_feed *rows, error_info *err)
{
    rewriter r = {
        .job = job, .reader.once = true, .assembly.reader = &r.reader, .output = lsm_run_create(job->inputs.seq)};
    *out = NULL;
    if (r.output == NULL)
        return error_no_memory(err);
    status rc = rows != NULL ? emit_feed(&r, rows, err) : emit_layers(&r, err);
    if (rc == STATUS_DONE)
        rc = r.writer != NULL ? end_file(&r, err) : STATUS_OK;
    if (rc == STATUS_OK && r.output->file_count > 0 && (rc = lsm_folder_sync(job->folder, err)) == STATUS_OK)
        *out = r.output;
    else
        lsm_run_release(r.output);
    sorted_writer_free(r.writer);
    assembly_free(&r.assembly);
    lsm_merger_close(&r.merger);
    return rc;
}

status lsm_rewrite(run **out, const rewrite_job *job, error_info *err)
{
    return write_run(out, job, NULL, err);
}

status lsm_rewrite_feed(run **out, const rewrite_job *job, rows_feed *rows, error_info *err)
{
    return write_run(out, job, rows, err);
}
