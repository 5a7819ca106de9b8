/* store/lsm/cache.h: the decompressed blocks of all tables, within a bound, evicted by CLOCK.
 *
 * There is no hash table: a file has a slot for each of its blocks, which the cache fills and clears.
 * Ownership: the cache holds one reference to each block, so an evicted block lives while it is in use.
 * Threads:   safe from any thread.
 */
#pragma once
#include "store/lsm/block.h"

typedef struct block_cache block_cache;

typedef struct block_slot {
    /* The cache's, and zero at first. */
    block *cached;
    uint16_t missed_at;

    /* The file's. They lie here so that a read fetches one line of memory. */
    uint8_t entry_count; /* 0 for a piece. */
    bool has_tombstones;
    uint32_t offset;
} block_slot;

/* A block that was missing is kept if there is room, or if it has been missed before, not long ago. Where most are not
 * read again, keeping them all costs more than it saves, and displaces those that are. A get's claim is the stronger,
 * since it pays for a whole block to have one row. */
typedef enum cache_claim { CACHE_FOR_GET, CACHE_FOR_SCAN, CACHE_NEVER } cache_claim;

block_cache *block_cache_create(uint64_t capacity_bytes); /* NULL if memory ran out. */
void block_cache_free(block_cache *cache);                /* Accepts NULL. All slots have been cleared. */

/* A new reference; or NULL, and then *keep says whether to put the block once it is read. */
block *block_cache_get(block_cache *cache, block_slot *slot, cache_claim claim, bool *keep);
void block_cache_put(block_cache *cache, block_slot *slot, block *b);
void block_cache_clear(block_cache *cache, block_slot *slots, size_t count);
uint64_t block_cache_bytes(block_cache *cache);
