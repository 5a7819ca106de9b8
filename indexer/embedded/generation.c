#include "indexer/embedded/generation.h"
#include "indexer/segment/format.h"
#include "store/base/resident.h"
#include <stdio.h>
#include <stdlib.h>

static status start_empty(generation *g, const index_stamp *stamp, error_info *err)
{
    g->base.stamp = *stamp;
    status rc = dir_remove(g->env, g->dir.text, err);
    if (rc == STATUS_OK)
        rc = dir_create(g->env, g->dir.text, err);
    return rc == STATUS_OK ? embedded_manifest_save(g->env, g->dir.text, stamp, &g->working, err) : rc;
}

status generation_open(generation **out, env *e, const char *dir, rows_store *store, const index_stamp *stamp,
                       error_info *err)
{
    *out = NULL;
    generation *g = calloc(1, sizeof *g);
    if (g == NULL)
        return error_no_memory(err);
    g->env = e;
    g->store = store;
    (void)snprintf(g->dir.text, sizeof g->dir.text, "%s", dir);
    pthread_mutex_init(&g->committing, NULL);
    pthread_mutex_init(&g->lock, NULL);
    pthread_mutex_init(&g->view_lock, NULL);
    pthread_cond_init(&g->changed, NULL);
    g->written_ms = clock_elapsed_ms();

    const status rc =
        stamp != NULL ? start_empty(g, stamp, err) : embedded_manifest_load(&g->base.stamp, &g->working, e, dir, err);
    if (rc != STATUS_OK) {
        generation_free(g);
        return rc;
    }
    uint64_t highest = 0;
    for (size_t i = 0; i < g->working.count; i++)
        highest = g->working.items[i].number > highest ? g->working.items[i].number : highest;
    atomic_init(&g->next_number, highest + 1);
    *out = g;
    return STATUS_OK;
}

void generation_free(generation *g)
{
    index_view_release(g->view);
    members_free(&g->working);
    buffer_free(&g->retired);
    pthread_cond_destroy(&g->changed);
    pthread_mutex_destroy(&g->view_lock);
    pthread_mutex_destroy(&g->lock);
    pthread_mutex_destroy(&g->committing);
    free(g);
}

status generation_note(generation *g, status rc)
{
    if (rc == STATUS_CORRUPT || rc == STATUS_NOT_FOUND)
        atomic_store(&g->lost, true);
    return rc;
}

static status write_segment(env_file *file, void *s, error_info *err)
{
    return segment_save(s, file, err);
}

static status write_file(file_path *path, const generation *g, uint64_t number,
                         status (*write)(env_file *, void *, error_info *), void *context, error_info *err)
{
    env_file *file = NULL;
    status rc = embedded_manifest_segment_path(path, g->dir.text, number, err);
    if (rc == STATUS_OK)
        rc = g->env->open(g->env, &file, path->text, ENV_CREATE, err);
    if (rc != STATUS_OK)
        return rc;
    rc = write(file, context, err);
    if (rc == STATUS_OK)
        rc = file->sync(file, err);
    env_file_close(file);
    error_info ignored;
    if (rc != STATUS_OK)
        g->env->remove(g->env, path->text, &ignored);
    return rc;
}

/* Checksums and derives what searches will ask for, which would hold up the first of them for milliseconds. */
static status warm(segment *s, error_info *err)
{
    const segment_keys *keys;
    status rc = segment_get_keys(&keys, s, err);
    for (uint32_t field = 0; rc == STATUS_OK && field < segment_field_end(s); field++) {
        const field_terms *terms;
        const column *values;
        if ((rc = segment_terms(&terms, s, field, err)) == STATUS_OK)
            rc = segment_column(&values, s, field, err);
        resident_trim();
    }
    return rc;
}

status generation_store(member *out, generation *g, status (*write)(env_file *, void *, error_info *), void *context,
                        error_info *err)
{
    const uint64_t number = atomic_fetch_add(&g->next_number, 1);
    file_path path;
    segment *s = NULL;
    status rc = write_file(&path, g, number, write, context, err);
    if (rc == STATUS_OK)
        rc = segment_open(&s, g->env, path.text, err);
    if (rc == STATUS_OK)
        rc = warm(s, err);
    if (rc == STATUS_OK)
        *out = member_of(s, number, true);
    else
        segment_release(s);
    return rc;
}

void generation_retire(generation *g, member *m)
{
    if (m->saved)
        buffer_add_varint(&g->retired, m->number);
    members_remove(&g->working, m);
    g->uncommitted = true;
}

status generation_expire(generation *g, error_info *err)
{
    const status rc = members_next_expiry_ms(&g->working) == EXPIRES_NEVER
                          ? STATUS_OK
                          : members_expire(&g->working, g->store->ops->now_ms(g->store), err);
    for (size_t i = g->working.count; i > 0; i--)
        if (g->working.items[i - 1].docs.live_count == 0)
            generation_retire(g, &g->working.items[i - 1]);
    return rc;
}

/* A full disk need not stop searches: a segment that cannot be stored waits in memory for a commit. */
static member admit(generation *g, segment *built)
{
    member m;
    error_info ignored;
    if (segment_bytes(built) >= SEGMENT_STORED_BYTES &&
        generation_store(&m, g, write_segment, built, &ignored) == STATUS_OK)
        return m;
    return member_of(segment_retain(built), atomic_fetch_add(&g->next_number, 1), false);
}

status generation_apply(generation *g, segment *built, const slice *keys, size_t count, error_info *err)
{
    uint64_t *hashes = calloc(count + 1, sizeof *hashes);
    if (hashes == NULL)
        return error_no_memory(err);
    for (size_t i = 0; i < count; i++)
        hashes[i] = segment_key_hash(keys[i]);
    resident_expect_reads();
    member added = built != NULL ? admit(g, built) : (member){0};

    pthread_mutex_lock(&g->lock);
    g->unpublished = g->uncommitted = true;
    g->written_ms = clock_elapsed_ms();
    if (built != NULL && segment_bytes(built) >= SEGMENT_SMALL_BYTES)
        atomic_store(&g->loading, true);
    status rc = members_delete_keys(&g->working, keys, hashes, count, err);
    if (rc == STATUS_OK && built != NULL && !members_add(&g->working, &added))
        rc = error_no_memory(err);
    pthread_mutex_unlock(&g->lock);

    member_release(&added);
    free(hashes);
    return generation_note(g, rc);
}

static status replace_view(generation *g, const schema *s, rows_snapshot *snapshot, error_info *err)
{
    const index_view *view;
    const status rc = embedded_view_create(&view, &g->working, g->store, snapshot, s, err);
    if (rc != STATUS_OK)
        return rc;
    pthread_mutex_lock(&g->view_lock);
    const index_view *old = g->view;
    g->view = view;
    pthread_mutex_unlock(&g->view_lock);
    index_view_release(old);
    g->unpublished = false;
    return STATUS_OK;
}

status generation_publish(generation *g, const schema *s, rows_snapshot *snapshot, error_info *err)
{
    pthread_mutex_lock(&g->lock);
    status rc = generation_expire(g, err);
    if (rc == STATUS_OK)
        rc = replace_view(g, s, snapshot, err);
    pthread_mutex_unlock(&g->lock);
    return generation_note(g, rc);
}

status generation_republish(generation *g, error_info *err)
{
    pthread_mutex_lock(&g->view_lock);
    const index_view *old = g->view != NULL && !g->unpublished ? index_view_retain(g->view) : NULL;
    pthread_mutex_unlock(&g->view_lock);
    const status rc = old != NULL ? replace_view(g, old->schema, old->snapshot, err) : STATUS_OK;
    index_view_release(old);
    return rc;
}

status generation_pin(const index_view **out, generation *g, error_info *err)
{
    resident_expect_reads();
    pthread_mutex_lock(&g->view_lock);
    const status rc = g->view != NULL ? embedded_view_renew(&g->view, err)
                                      : error_set(err, STATUS_UNAVAILABLE, "the index is not ready");
    *out = rc == STATUS_OK ? index_view_retain(g->view) : NULL;
    pthread_mutex_unlock(&g->view_lock);
    return generation_note(g, rc);
}

static status save_member(generation *g, const member *m, error_info *err)
{
    file_path path;
    const status rc = write_file(&path, g, m->number, write_segment, m->docs.segment, err);
    if (rc != STATUS_OK)
        return rc;
    pthread_mutex_lock(&g->lock);
    member *current = members_find(&g->working, m->number);
    if (current != NULL)
        current->saved = true;
    else
        buffer_add_varint(&g->retired, m->number);
    pthread_mutex_unlock(&g->lock);
    return STATUS_OK;
}

static status write_manifest(generation *g, const index_stamp *stamp, error_info *err)
{
    member_set members;
    pthread_mutex_lock(&g->lock);
    status rc = members_copy(&members, &g->working) ? STATUS_OK : error_no_memory(err);
    buffer retired = g->retired;
    g->retired = (buffer){0};
    g->uncommitted = false;
    pthread_mutex_unlock(&g->lock);

    for (size_t i = 0; rc == STATUS_OK && i < members.count; i++)
        if (!members.items[i].saved)
            rc = save_member(g, &members.items[i], err);
    if (rc == STATUS_OK)
        rc = embedded_manifest_save(g->env, g->dir.text, stamp, &members, err);
    if (rc == STATUS_OK) {
        embedded_manifest_remove_segments(g->env, g->dir.text, buffer_slice(&retired));
    } else {
        pthread_mutex_lock(&g->lock);
        buffer_add(&g->retired, buffer_slice(&retired));
        g->uncommitted = true;
        pthread_mutex_unlock(&g->lock);
    }
    buffer_free(&retired);
    members_free(&members);
    return rc;
}

status generation_commit(generation *g, uint64_t checkpoint, error_info *err)
{
    pthread_mutex_lock(&g->committing);
    index_stamp stamp = g->base.stamp;
    const bool moves = checkpoint > stamp.checkpoint;
    if (moves)
        stamp.checkpoint = checkpoint;
    pthread_mutex_lock(&g->lock);
    const bool due = moves || g->uncommitted;
    pthread_mutex_unlock(&g->lock);
    const status rc = due ? write_manifest(g, &stamp, err) : STATUS_OK;
    if (rc == STATUS_OK && moves)
        g->base.stamp.checkpoint = checkpoint;
    pthread_mutex_unlock(&g->committing);
    return generation_note(g, rc);
}
