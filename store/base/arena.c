#include "store/base/arena.h"
#include <sanitizer/asan_interface.h>
#include <stdlib.h>

/* Chunks double with the arena, so a small request stays small and a memtable seldom calls malloc. The first
 * fit in malloc's cache for each thread, which takes no lock. */
enum { ALIGNMENT = 8, CHUNK_BYTES_LEAST = 1000, CHUNK_BYTES_MOST = 1024 * 1024, ARRAY_ITEMS_LEAST = 4 };

typedef struct arena_chunk {
    struct arena_chunk *older;
    size_t size;
    uint8_t data[];
} arena_chunk;

typedef struct arena_cleanup {
    struct arena_cleanup *older;
    void (*release)(void *object);
    void *object;
} arena_cleanup;

static _Thread_local int64_t thread_bytes;

int64_t arena_thread_bytes(void)
{
    return thread_bytes;
}

static arena_chunk *add_chunk(arena *a, arena_chunk **link, size_t size)
{
    arena_chunk *chunk = malloc(sizeof *chunk + size);
    if (chunk == NULL)
        return NULL;
    chunk->older = *link;
    chunk->size = size;
    *link = chunk;
    a->bytes += size;
    thread_bytes += (int64_t)size;
    return chunk;
}

static void start_chunk(arena *a, arena_chunk *chunk)
{
    a->next = chunk->data;
    a->left = chunk->size;
    ASAN_POISON_MEMORY_REGION(chunk->data, chunk->size);
}

void *arena_alloc(arena *a, size_t size)
{
    if (size > SIZE_MAX / 2)
        return NULL;
    const size_t padded = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (padded > a->left || a->next == NULL) {
        size_t chunk_size = a->bytes < CHUNK_BYTES_LEAST ? CHUNK_BYTES_LEAST : a->bytes;
        if (chunk_size > CHUNK_BYTES_MOST)
            chunk_size = CHUNK_BYTES_MOST;
        /* A large allocation gets a chunk of its own, behind the one in use, whose room is not lost. */
        const bool alone = padded > chunk_size / 4;
        arena_chunk *chunk =
            add_chunk(a, alone && a->chunks != NULL ? &a->chunks->older : &a->chunks, alone ? padded : chunk_size);
        if (chunk == NULL || alone)
            return chunk ? chunk->data : NULL;
        start_chunk(a, chunk);
    }
    uint8_t *memory = a->next;
    a->next += padded;
    a->left -= padded;
    ASAN_UNPOISON_MEMORY_REGION(memory, size);
    return memory;
}

void *arena_zalloc(arena *a, size_t count, size_t item_size)
{
    size_t size;
    void *memory = __builtin_mul_overflow(count, item_size, &size) ? NULL : arena_alloc(a, size);
    return memory ? memset(memory, 0, size) : NULL;
}

char *arena_string(arena *a, slice bytes)
{
    uint8_t *copy = arena_alloc(a, bytes.size + 1);
    if (copy != NULL)
        *slice_copy_to(copy, bytes) = 0;
    return (char *)copy;
}

bool arena_copy(slice *out, arena *a, slice bytes)
{
    const char *copy = arena_string(a, bytes);
    *out = slice_of(copy, copy ? bytes.size : 0);
    return copy != NULL;
}

bool arena_grow_array(arena *a, void *items_address, size_t *capacity, size_t count, size_t item_size)
{
    size_t grown = *capacity < ARRAY_ITEMS_LEAST ? ARRAY_ITEMS_LEAST : *capacity * 2;
    if (grown < count)
        grown = count;
    void *items = arena_zalloc(a, grown, item_size);
    if (items == NULL)
        return false;
    void *old_items;
    memcpy(&old_items, items_address, sizeof old_items);
    slice_copy_to(items, slice_of(old_items, *capacity * item_size));
    memcpy(items_address, &items, sizeof items);
    *capacity = grown;
    return true;
}

bool arena_own(arena *a, void *object, void (*release)(void *object))
{
    arena_cleanup *cleanup = arena_alloc(a, sizeof *cleanup);
    if (cleanup == NULL) {
        release(object);
        return false;
    }
    *cleanup = (arena_cleanup){a->cleanups, release, object};
    a->cleanups = cleanup;
    return true;
}

static void release_all(arena *a, bool keep_newest)
{
    for (const arena_cleanup *cleanup = a->cleanups; cleanup != NULL; cleanup = cleanup->older)
        cleanup->release(cleanup->object);
    arena_chunk *kept = keep_newest && a->chunks != NULL && a->chunks->size <= CHUNK_BYTES_MOST ? a->chunks : NULL;
    for (arena_chunk *chunk = kept ? kept->older : a->chunks, *older; chunk != NULL; chunk = older) {
        older = chunk->older;
        thread_bytes -= (int64_t)chunk->size;
        free(chunk);
    }
    *a = (arena){.chunks = kept};
    if (kept != NULL) {
        kept->older = NULL;
        a->bytes = kept->size;
        start_chunk(a, kept);
    }
}

void arena_reset(arena *a)
{
    release_all(a, true);
}

void arena_free(arena *a)
{
    const arena doomed = *a; /* The arena may live in its own memory. */
    *a = (arena){0};
    release_all(&(arena){.chunks = doomed.chunks, .cleanups = doomed.cleanups}, false);
}
