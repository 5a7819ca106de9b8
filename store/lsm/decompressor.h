/* store/lsm/decompressor.h: turns a stored block, whose checksum holds, back into a block.
 *
 * Threads: a pool and a dictionary are safe from any thread; a decompressor, from the one that borrowed it.
 */
#pragma once
#include "store/lsm/block.h"
#include <pthread.h>

/* What all the frames of a file were compressed with. */
typedef struct file_dictionary file_dictionary;

file_dictionary *file_dictionary_create(slice bytes);   /* Copies them. NULL if memory ran out. */
void file_dictionary_free(file_dictionary *dictionary); /* Accepts NULL. */

typedef struct decompressor {
    /* For the borrower to keep stored blocks in, which may be more than it asked for. */
    buffer stored;
    uint64_t stored_file, stored_offset;

    /* Private. */
    struct ZSTD_DCtx_s *context;
    file_dictionary *dictionary; /* While it is idle, one that may be gone. */
    buffer body, bulk;
    struct decompressor *next_idle;
} decompressor;

/* A zstd context is slow to make. Zeroed but for its mutex, a pool is empty. */
typedef struct decompressor_pool {
    pthread_mutex_t mutex;
    decompressor *idle;
} decompressor_pool;

/* `dictionary` may be NULL. Returns NULL if memory ran out. */
decompressor *decompressor_borrow(decompressor_pool *pool, file_dictionary *dictionary);
void decompressor_return(decompressor_pool *pool, decompressor *d);
void decompressor_pool_free(decompressor_pool *pool);

typedef struct block_order {
    const column_set *unneeded; /* Columns that may be left out; may be NULL. */
    /* The cache would take the block, if it is whole. Cleared if the columns that are needed cost so little to make
     * that a whole block would be no faster to read. */
    bool to_keep;
} block_order;

/* `stored` lacks its checksum, and is followed by BLOCK_SLACK_BYTES that may be read. `entry_count` is 0 for a piece.
 * STATUS_CORRUPT or STATUS_NO_MEMORY, with no message. */
status decompressor_unpack(decompressor *d, block **out, slice stored, uint32_t entry_count, block_order *order);
