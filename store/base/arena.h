/* store/base/arena.h: memory that shares one lifetime, such as a request's or a memtable's.
 *
 * A zeroed arena is empty. Allocations never move, and return NULL when memory runs out.
 * Threads: one at a time.
 */
#pragma once
#include "store/base/slice.h"

typedef struct arena {
    struct arena_chunk *chunks;
    struct arena_cleanup *cleanups;
    uint8_t *next;
    size_t left;
    size_t bytes; /* Taken from malloc so far. */
} arena;

void *arena_alloc(arena *a, size_t size); /* Not zeroed; aligned to 8 bytes. */
void *arena_zalloc(arena *a, size_t count, size_t item_size);

#define arena_new(a, type) ((type *)arena_zalloc(a, 1, sizeof(type)))
#define arena_array(a, type, count) ((type *)arena_zalloc(a, count, sizeof(type)))

bool arena_copy(slice *out, arena *a, slice bytes); /* A NUL follows the copy. */
char *arena_string(arena *a, slice bytes);

bool arena_grow_array(arena *a, void *items_address, size_t *capacity, size_t count, size_t item_size);

/* As array_reserve, for an array that lives in the arena. New items are zeroed. */
#define arena_reserve(a, items, capacity, count) \
    ((count) <= (capacity) || arena_grow_array(a, (void *)&(items), &(capacity), count, sizeof *(items)))

/* Has release(object) called at the next reset or free, last first. If memory runs out, calls
 * it at once and returns false. */
bool arena_own(arena *a, void *object, void (*release)(void *object));

/* What this thread has taken from malloc for arenas, less what it has given back. Its rise is what a piece of work
 * holds. */
int64_t arena_thread_bytes(void);

void arena_reset(arena *a); /* Ends every allocation, but keeps a chunk for reuse. */
void arena_free(arena *a);  /* Leaves it empty and usable. */
