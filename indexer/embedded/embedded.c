#include "indexer/embedded/embedded.h"
#include "indexer/embedded/manifest.h"
#include "indexer/embedded/merger.h"
#include "indexer/embedded/stream.h"
#include "store/base/pace.h"
#include "store/base/text.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define LIVE_NAME "live"

/* Its body is the live generation's number, as a varint. */
static const file_format LIVE_FORMAT = {"RBIXLIVE", 1};

/* Each stream holds a segment's worth of rows in memory. */
enum { STREAMS_MAX = 4 };

/* More would make larger segments, and gain little. */
enum { DERIVED_SHARE = 26, DERIVED_SHARE_BEYOND = 8, MEMORY_BYTES_MAX = 1024 * 1024 * 1024 };

typedef struct embedded {
    index_writer base;
    env *env;
    rows_store *store;
    file_path dir;
    uint64_t memory_bytes;
    pthread_mutex_t lock;
    generation *live; /* NULL unless it is open. */
} embedded;

static status generation_path(file_path *out, const char *dir, uint64_t number, error_info *err)
{
    return path_join(out, err, dir, "%" PRIu64, number);
}

static void set_live(embedded *e, generation *g)
{
    pthread_mutex_lock(&e->lock);
    e->live = g;
    pthread_mutex_unlock(&e->lock);
}

static status read_live_number(uint64_t *out, env *e, const char *dir, error_info *err)
{
    buffer bytes = {0};
    status rc = sealed_read(&bytes, e, dir, LIVE_NAME, &LIVE_FORMAT, err);
    slice body = buffer_slice(&bytes);
    if (rc == STATUS_OK && !take_varint(out, &body))
        rc = error_set(err, STATUS_CORRUPT, "%s/" LIVE_NAME " is malformed", dir);
    buffer_free(&bytes);
    return rc;
}

static status open_numbered(index_generation **out, const embedded *e, uint64_t number, const index_stamp *stamp,
                            error_info *err)
{
    file_path path;
    generation *g = NULL;
    status rc = generation_path(&path, e->dir.text, number, err);
    if (rc == STATUS_OK)
        rc = generation_open(&g, e->env, path.text, e->store, stamp, err);
    if (rc == STATUS_OK)
        g->memory_bytes = e->memory_bytes;
    *out = (index_generation *)g;
    return rc;
}

static status open_generation(index_writer *w, index_generation **out, uint64_t number, const deadline *limit,
                              error_info *err)
{
    (void)limit;
    embedded *e = (embedded *)w;
    if (number != 0)
        return open_numbered(out, e, number, NULL, err);
    *out = NULL;
    status rc = read_live_number(&number, e->env, e->dir.text, err);
    if (rc == STATUS_OK)
        rc = open_numbered(out, e, number, NULL, err);
    if (rc == STATUS_OK)
        set_live(e, (generation *)*out);
    return rc;
}

static status create(index_writer *w, index_generation **out, const index_stamp *stamp, const schema *s,
                     const deadline *limit, error_info *err)
{
    (void)s, (void)limit;
    return open_numbered(out, (embedded *)w, stamp->number, stamp, err);
}

static status swap(index_writer *w, index_generation *g, const deadline *limit, error_info *err)
{
    (void)limit;
    embedded *e = (embedded *)w;
    uint8_t body[VARINT_BYTES_MAX];
    const size_t size = (size_t)(store_varint(body, g->stamp.number) - body);
    const status rc = sealed_write(e->env, e->dir.text, LIVE_NAME, &LIVE_FORMAT, slice_of(body, size), err);
    if (rc == STATUS_OK)
        set_live(e, (generation *)g);
    return rc;
}

static void close_generation(index_writer *w, index_generation *base)
{
    embedded *e = (embedded *)w;
    generation *g = (generation *)base;
    pthread_mutex_lock(&e->lock);
    const bool was_live = e->live == g;
    if (was_live)
        e->live = NULL;
    pthread_mutex_unlock(&e->lock);
    embedded_merger_stop(g, was_live);
    embedded_stream_drop_spare(g);
    generation_free(g);
}

static status note_generation(void *numbers, const char *name, bool is_dir, error_info *err)
{
    int64_t number;
    if (is_dir && text_parse_int(&number, slice_of_string(name)))
        buffer_add_varint(numbers, (uint64_t)number);
    return buffer_status(numbers, err);
}

static status sweep(index_writer *w, const uint8_t store_id[ROWS_ID_BYTES], const uint64_t *keep, size_t count,
                    const deadline *limit, error_info *err)
{
    (void)store_id, (void)limit;
    const embedded *e = (embedded *)w;
    if (count == 0)
        return dir_remove(e->env, e->dir.text, err);
    buffer found = {0};
    status rc = e->env->list(e->env, e->dir.text, note_generation, &found, err);
    slice numbers = buffer_slice(&found);
    for (uint64_t number; rc == STATUS_OK && take_varint(&number, &numbers);) {
        bool kept = false;
        for (size_t i = 0; i < count; i++)
            kept |= keep[i] == number;
        file_path path;
        rc = generation_path(&path, e->dir.text, number, err);
        /* A killed process may have left its swap unsynced, and a power loss would then go back to this one. */
        if (rc == STATUS_OK && !kept && (rc = e->env->sync_dir(e->env, e->dir.text, err)) == STATUS_OK)
            rc = dir_remove(e->env, path.text, err);
    }
    buffer_free(&found);
    return rc == STATUS_NOT_FOUND ? STATUS_OK : rc;
}

static status begin(index_writer *w, index_stream **out, index_generation *g, const index_pass *pass, error_info *err)
{
    (void)w;
    return embedded_stream_begin(out, (generation *)g, pass, err);
}

static status publish(index_writer *w, index_generation *g, const schema *s, rows_snapshot *snapshot,
                      const deadline *limit, error_info *err)
{
    (void)w, (void)limit;
    return generation_publish((generation *)g, s, snapshot, err);
}

static status commit(index_writer *w, index_generation *g, uint64_t checkpoint, const deadline *limit, error_info *err)
{
    (void)w;
    const status rc = embedded_merger_run((generation *)g, MERGE_UNSAVED, limit, err);
    return rc == STATUS_OK ? generation_commit((generation *)g, checkpoint, err) : rc;
}

static status list(index_writer *w, index_entry *out, size_t *count, arena *memory, index_generation *g,
                   const index_listing *listing, error_info *err)
{
    (void)w;
    const index_view *view;
    status rc = generation_pin(&view, (generation *)g, err);
    if (rc == STATUS_OK)
        rc = embedded_view_list(out, count, memory, view, listing, err);
    index_view_release(view);
    return rc;
}

static status check(index_writer *w, index_generation *base, bool thorough, const deadline *limit, error_info *err)
{
    (void)w;
    generation *g = (generation *)base;
    pthread_mutex_lock(&g->view_lock);
    const index_view *view = g->view != NULL ? index_view_retain(g->view) : NULL;
    pthread_mutex_unlock(&g->view_lock);

    status rc = STATUS_OK;
    bool damaged = atomic_load(&g->lost);
    for (size_t i = 0; view != NULL && rc == STATUS_OK && i < view->segment_count; i++) {
        damaged |= segment_is_damaged(view->segments[i].segment);
        if (thorough)
            rc = deadline_check(limit, err);
        if (thorough && rc == STATUS_OK)
            rc = segment_check(view->segments[i].segment, err);
    }
    index_view_release(view);
    return rc == STATUS_OK && damaged ? error_set(err, STATUS_CORRUPT, "a file in %s is damaged or gone", g->dir.text)
                                      : rc;
}

static status tidy(index_writer *w, index_generation *base, bool fully, const deadline *limit, error_info *err)
{
    (void)w;
    generation *g = (generation *)base;
    pthread_mutex_lock(&g->lock);
    status rc = generation_expire(g, err);
    if (rc == STATUS_OK)
        rc = generation_republish(g, err);
    pthread_mutex_unlock(&g->lock);
    if (rc == STATUS_OK && fully)
        rc = embedded_merger_run(g, MERGE_FULLY, limit, err);
    embedded_merger_wake(g);
    return rc == STATUS_OK ? generation_commit(g, 0, err) : rc;
}

static void describe(index_writer *w, buffer *out)
{
    json_put_string(out, "backend", "embedded");
    const index_view *view;
    error_info ignored;
    if (embedded_pin(&view, w, &ignored) != STATUS_OK)
        return;
    uint64_t bytes = 0;
    uint64_t held = 0;
    for (size_t i = 0; i < view->segment_count; i++) {
        bytes += segment_bytes(view->segments[i].segment);
        held += segment_doc_count(view->segments[i].segment);
    }
    json_put_uint(out, "segments", view->segment_count);
    json_put_uint(out, "documents", view->doc_count);
    json_put_uint(out, "deleted_documents", held - view->doc_count);
    json_put_uint(out, "bytes", bytes);
    index_view_release(view);
}

static void close_writer(index_writer *w)
{
    embedded *e = (embedded *)w;
    pthread_mutex_destroy(&e->lock);
    free(e);
}

static const index_writer_ops EMBEDDED_OPS = {
    .open = open_generation,
    .create = create,
    .swap = swap,
    .close_generation = close_generation,
    .sweep = sweep,
    .begin = begin,
    .publish = publish,
    .commit = commit,
    .list = list,
    .check = check,
    .tidy = tidy,
    .describe = describe,
    .close = close_writer,
};

status embedded_open(index_writer **out, env *e, const char *dir, rows_store *store, error_info *err)
{
    *out = NULL;
    if (strlen(dir) >= PATH_BYTES)
        return error_set(err, STATUS_INVALID, "the index's path is too long: %s", dir);
    embedded *index = calloc(1, sizeof *index);
    if (index == NULL)
        return error_no_memory(err);
    const unsigned cores = pace_cores();
    index->base = (index_writer){.ops = &EMBEDDED_OPS, .streams_max = cores < STREAMS_MAX ? cores : STREAMS_MAX};
    index->memory_bytes = MEMORY_BYTES_MAX;
    index->env = e;
    index->store = store;
    (void)snprintf(index->dir.text, sizeof index->dir.text, "%s", dir);
    pthread_mutex_init(&index->lock, NULL);
    *out = &index->base;
    return STATUS_OK;
}

void embedded_limit_memory(index_writer *w, uint64_t process_bytes)
{
    const uint64_t beyond_bytes = process_bytes > MEMORY_BYTES_MAX ? process_bytes - MEMORY_BYTES_MAX : 0;
    derived_set_budget(process_bytes / DERIVED_SHARE + beyond_bytes / DERIVED_SHARE_BEYOND);
    ((embedded *)w)->memory_bytes = process_bytes < MEMORY_BYTES_MAX ? process_bytes : MEMORY_BYTES_MAX;
}

status embedded_pin(const index_view **out, index_writer *w, error_info *err)
{
    embedded *e = (embedded *)w;
    *out = NULL;
    pthread_mutex_lock(&e->lock);
    const status rc = e->live != NULL ? generation_pin(out, e->live, err)
                                      : error_set(err, STATUS_UNAVAILABLE, "the index is not ready");
    pthread_mutex_unlock(&e->lock);
    return rc;
}

status embedded_check(env *e, const char *dir, damage_report *found, error_info *err)
{
    /* A file that a merge or a swap has just removed is not missing from the manifest that follows. */
    enum { ATTEMPTS = 5 };
    const size_t found_before = found->count;
    status rc = STATUS_OK;
    bool missing = true;
    for (int attempt = 0; rc == STATUS_OK && missing && attempt < ATTEMPTS; attempt++) {
        uint64_t number;
        file_path path;
        found->count = found_before;
        if ((rc = read_live_number(&number, e, dir, err)) != STATUS_OK)
            return rc == STATUS_NOT_FOUND ? STATUS_OK : damage_note(found, rc, err);
        if ((rc = generation_path(&path, dir, number, err)) == STATUS_OK)
            rc = embedded_manifest_check(e, path.text, found, err);
        missing = false;
        for (size_t i = found_before; i < found->count; i++)
            missing |= found->items[i].code == STATUS_NOT_FOUND;
    }
    return rc;
}
