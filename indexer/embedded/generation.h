/* indexer/embedded/generation.h: one generation of the embedded index.
 *
 * Streams and merges change the working set. Searches see only a published copy of it, which is
 * made between passes, and the manifest holds a copy made at any time.
 *
 * Locks, outermost first: `committing` orders manifests; `lock` guards the working set; `view_lock`
 * guards the view alone, so that a search never waits behind a large batch.
 */
#pragma once
#include "indexer/embedded/manifest.h"
#include "indexer/embedded/policy.h"
#include "indexer/embedded/published.h"

typedef struct generation {
    index_generation base;
    env *env;
    rows_store *store;
    file_path dir;
    uint64_t memory_bytes; /* The whole process's; builders and merges take their shares of it. */
    atomic_uint_fast64_t next_number;
    atomic_bool lost; /* Work on it met damage, or a file that is gone. */

    pthread_mutex_t committing;

    pthread_mutex_t lock;
    pthread_cond_t changed; /* A segment came, a merge ended, or the generation is closing. */
    member_set working;
    buffer retired;     /* Varint numbers of the files that the next manifest makes needless. */
    bool unpublished;   /* The working set has rows that the view lacks. */
    bool uncommitted;   /* It differs from the manifest. */
    int64_t written_ms; /* On clock_elapsed_ms. */

    pthread_mutex_t view_lock;
    const index_view *view; /* NULL until the first publish. */

    /* The merger's. */
    pthread_t merger;
    bool has_merger;
    int64_t merger_due_ms; /* When it will next look for work; 0 while it is awake. */
    atomic_bool loading;   /* Many rows have come at once since it last looked. */
    atomic_bool closing;

    /* A small stream's builder, kept for the next, since making one costs more than a row does. */
    _Atomic(struct stream *) spare_stream;
} generation;

/* A NULL `stamp` loads the generation in `dir`; any other makes an empty one. */
status generation_open(generation **out, env *e, const char *dir, rows_store *store, const index_stamp *stamp,
                       error_info *err);
void generation_free(generation *g); /* Its merger has stopped, and it has no stream. */

/* Sets `lost` if `rc` says so, and returns `rc`. */
status generation_note(generation *g, status rc);

/* Deletes the documents of these unsalted keys and adds `built`, which may be NULL, all at once. */
status generation_apply(generation *g, segment *built, const slice *keys, size_t count, error_info *err);

status generation_publish(generation *g, const schema *s, rows_snapshot *snapshot, error_info *err);
status generation_pin(const index_view **out, generation *g, error_info *err);
status generation_commit(generation *g, uint64_t checkpoint, error_info *err); /* It never moves back. */

/* For merges. */

/* Has `write` fill the file of a new segment, syncs it, and opens it as *out. */
status generation_store(member *out, generation *g, status (*write)(env_file *, void *, error_info *), void *context,
                        error_info *err);

/* These are called with `lock` held. */
void generation_retire(generation *g, member *m);
status generation_expire(generation *g, error_info *err);    /* Also retires members with nothing live. */
status generation_republish(generation *g, error_info *err); /* If the working set has no new rows. */
