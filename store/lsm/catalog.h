/* store/lsm/catalog.h: all of a sorted file but its blocks, checked and held in memory.
 *
 * Blocks have numbers. Row blocks also have positions, which pass over the pieces.
 * Threads: immutable once loaded, but for what is the cache's in `slots`.
 */
#pragma once
#include "store/base/env.h"
#include "store/lsm/blooms.h"
#include "store/lsm/cache.h"
#include "store/lsm/decompressor.h"
#include "store/lsm/separators.h"

typedef struct file_catalog {
    uint8_t *bytes;
    blooms blooms;
    file_dictionary *dictionary; /* May be NULL. */
    uint32_t block_count;
    block_slot *slots; /* By number; one more has the offset of the end. */
    uint32_t *numbers; /* By position; NULL if they are the same. */
    separators separators;
} file_catalog;

status lsm_catalog_load(file_catalog **out, env_file *file, uint64_t number, uint64_t size, error_info *err);
void lsm_catalog_free(file_catalog *catalog); /* Accepts NULL. */

static inline uint32_t lsm_catalog_number(const file_catalog *catalog, uint32_t position)
{
    return catalog->numbers != NULL ? catalog->numbers[position] : position;
}

/* The position of the one row block that could hold `key` or, if `strictly`, the last key before it. */
uint32_t lsm_catalog_locate(const file_catalog *catalog, slice key, bool strictly);
