#include "query/engine/growth.h"
#include "store/base/clock.h"
#include <xxhash.h>

enum { SAMPLE_BYTES = 1024 * 1024, WATCHED_FROM_BYTES = ROW_BYTES_MAX / 8 };

static uint64_t hash_of(slice key, uint64_t seed)
{
    return XXH3_64bits_withSeed(key.data, key.size, seed);
}

/* With the lock held. NULL if the row is not watched. */
static watched_row *find(row_growth *growth, uint64_t key_hash)
{
    for (size_t i = 0; i < growth->count; i++)
        if (growth->rows[i].key_hash == key_hash)
            return &growth->rows[i];
    return NULL;
}

static bool must_measure(row_growth *growth, slice key, size_t added_bytes)
{
    bool must = hash_of(key, (uint64_t)clock_elapsed_ns()) % SAMPLE_BYTES < added_bytes;
    if (growth->count == 0)
        return must;
    pthread_mutex_lock(&growth->lock);
    watched_row *watched = find(growth, hash_of(key, 0));
    if (watched != NULL) {
        must = added_bytes > watched->room_bytes;
        watched->room_bytes -= must ? 0 : added_bytes;
    }
    pthread_mutex_unlock(&growth->lock);
    return must;
}

/* With the lock held. When all places are taken, the row that is furthest from the limit gives way. */
static watched_row *make_place(row_growth *growth)
{
    if (growth->count < GROWTH_WATCHED_ROWS)
        return &growth->rows[growth->count++];
    watched_row *roomiest = growth->rows;
    for (size_t i = 1; i < growth->count; i++)
        if (growth->rows[i].room_bytes > roomiest->room_bytes)
            roomiest = &growth->rows[i];
    return roomiest;
}

static void note_size(row_growth *growth, slice key, size_t row_bytes)
{
    const uint64_t key_hash = hash_of(key, 0);
    pthread_mutex_lock(&growth->lock);
    watched_row *watched = find(growth, key_hash);
    if (watched == NULL && row_bytes >= WATCHED_FROM_BYTES)
        watched = make_place(growth);
    if (watched != NULL)
        *watched = (watched_row){key_hash, row_bytes < ROW_BYTES_MAX ? ROW_BYTES_MAX - row_bytes : 0};
    pthread_mutex_unlock(&growth->lock);
}

status row_growth_admit(row_growth *growth, rows_store *store, slice key, slice cells, error_info *err)
{
    if (!must_measure(growth, key, cells.size))
        return STATUS_OK;
    arena memory = {0};
    buffer merged = {0};
    row old;
    status rc = store->ops->get(store, &old, &memory, key, &(rows_read){.once = true}, err);
    if (rc == STATUS_NOT_FOUND)
        old.cells = SLICE_EMPTY;
    else if (rc != STATUS_OK)
        goto cleanup;
    cells_merge(&merged, old.cells, cells, false);
    if ((rc = buffer_status(&merged, err)) != STATUS_OK)
        goto cleanup;
    if (merged.size > ROW_BYTES_MAX && merged.size > old.cells.size)
        rc = error_set(err, STATUS_TOO_LARGE, "with these cells the row would have %zu bytes, past the limit of %d",
                       merged.size, ROW_BYTES_MAX);
    note_size(growth, key, rc == STATUS_OK ? merged.size : old.cells.size);
cleanup:
    buffer_free(&merged);
    arena_free(&memory);
    return rc;
}
