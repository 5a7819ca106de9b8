#include "store/lsm/cache.h"
#include "store/lsm/prefetch.h"
#include <pthread.h>
#include <stdalign.h>
#include <stdlib.h>

enum {
    SHARD_COUNT = 16,
    HEAD_BYTES = 2 * CACHE_LINE_BYTES,
    EPOCHS_PER_TURN = 4, /* A turn is about half as many misses as the cache holds blocks. */
    SCAN_MEMORY_EPOCHS = EPOCHS_PER_TURN,
    GET_MEMORY_EPOCHS = 4 * EPOCHS_PER_TURN,
    ROOM_BYTES = 2 * BLOCK_BYTES, /* With less than this to spare, a shard is full. */
};

typedef struct shard {
    alignas(CACHE_LINE_BYTES) pthread_mutex_t mutex;
    block *hand; /* Into a ring of the shard's blocks. */
    uint64_t bytes;
    uint32_t epoch_misses;
    uint16_t epoch; /* Wraps around, which at worst keeps a block that was not worth it. */
} shard;

struct block_cache {
    shard shards[SHARD_COUNT];
    uint64_t shard_capacity_bytes;
};

block_cache *block_cache_create(uint64_t capacity_bytes)
{
    block_cache *cache = aligned_alloc(alignof(block_cache), sizeof *cache);
    if (cache == NULL)
        return NULL;
    cache->shard_capacity_bytes = capacity_bytes / SHARD_COUNT;
    for (size_t i = 0; i < SHARD_COUNT; i++)
        cache->shards[i] = (shard){.mutex = PTHREAD_MUTEX_INITIALIZER, .epoch = GET_MEMORY_EPOCHS};
    return cache;
}

void block_cache_free(block_cache *cache)
{
    free(cache);
}

static shard *lock_shard(block_cache *cache, const block_slot *slot)
{
    shard *s = &cache->shards[(uintptr_t)slot / sizeof *slot % SHARD_COUNT];
    pthread_mutex_lock(&s->mutex);
    return s;
}

static void evict(shard *s, block *b)
{
    b->previous->next = b->next;
    b->next->previous = b->previous;
    if (s->hand == b)
        s->hand = b->next != b ? b->next : NULL;
    s->bytes -= block_memory_bytes(b);
    b->slot->cached = NULL;
    block_release(b);
}

static bool note_miss(const block_cache *cache, shard *s, block_slot *slot, cache_claim claim)
{
    const bool full = s->bytes + ROOM_BYTES > cache->shard_capacity_bytes;
    const uint16_t age = (uint16_t)(s->epoch - slot->missed_at);
    slot->missed_at = s->epoch;
    if (++s->epoch_misses > cache->shard_capacity_bytes / ROOM_BYTES / EPOCHS_PER_TURN) {
        s->epoch_misses = 0;
        s->epoch++;
    }
    const bool keep = !full || age < (claim == CACHE_FOR_GET ? GET_MEMORY_EPOCHS : SCAN_MEMORY_EPOCHS);
    if (keep && full && s->hand != NULL) {
        /* What the eviction will touch arrives while the block is decompressed. */
        __builtin_prefetch(s->hand->next);
        __builtin_prefetch(s->hand->slot);
        __builtin_prefetch((const char *)s->hand + block_memory_bytes(s->hand));
    }
    return keep;
}

block *block_cache_get(block_cache *cache, block_slot *slot, cache_claim claim, bool *keep)
{
    shard *s = lock_shard(cache, slot);
    block *b = slot->cached;
    *keep = false;
    if (b != NULL) {
        prefetch_bytes(b, HEAD_BYTES);
        b->used = true;
        atomic_fetch_add_explicit(&b->references, 1, memory_order_relaxed);
    } else if (claim != CACHE_NEVER) {
        *keep = note_miss(cache, s, slot, claim);
    }
    pthread_mutex_unlock(&s->mutex);
    return b;
}

static void make_room(shard *s, uint64_t most_bytes)
{
    while (s->hand != NULL && s->bytes > most_bytes) {
        if (s->hand->used) {
            s->hand->used = false;
            s->hand = s->hand->next;
        } else {
            evict(s, s->hand);
        }
    }
}

/* Just behind the hand, so that it has a whole turn in which to be used. */
static void insert(shard *s, block_slot *slot, block *b)
{
    if (s->hand == NULL)
        s->hand = b->previous = b;
    b->next = s->hand;
    b->previous = s->hand->previous;
    b->previous->next = b->next->previous = b;
    b->slot = slot;
    slot->cached = b;
    s->bytes += block_memory_bytes(b);
    atomic_fetch_add_explicit(&b->references, 1, memory_order_relaxed);
}

void block_cache_put(block_cache *cache, block_slot *slot, block *b)
{
    const uint64_t bytes = block_memory_bytes(b);
    if (bytes > cache->shard_capacity_bytes)
        return;
    shard *s = lock_shard(cache, slot);
    if (slot->cached == NULL) {
        make_room(s, cache->shard_capacity_bytes - bytes);
        insert(s, slot, b);
    }
    pthread_mutex_unlock(&s->mutex);
}

void block_cache_clear(block_cache *cache, block_slot *slots, size_t count)
{
    /* Neighbouring slots take the shards in turn, so one lock covers every SHARD_COUNT-th. */
    for (size_t first = 0; first < SHARD_COUNT && first < count; first++) {
        shard *s = lock_shard(cache, &slots[first]);
        for (size_t i = first; i < count; i += SHARD_COUNT)
            if (slots[i].cached != NULL)
                evict(s, slots[i].cached);
        pthread_mutex_unlock(&s->mutex);
    }
}

uint64_t block_cache_bytes(block_cache *cache)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < SHARD_COUNT; i++) {
        pthread_mutex_lock(&cache->shards[i].mutex);
        bytes += cache->shards[i].bytes;
        pthread_mutex_unlock(&cache->shards[i].mutex);
    }
    return bytes;
}
