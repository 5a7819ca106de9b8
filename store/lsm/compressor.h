/* store/lsm/compressor.h: turns a sorted file's blocks into the stored form of sorted_format.h.
 *
 * Small blocks make gets cheap, but compress badly alone. So the first blocks are held back until there
 * are enough to make a dictionary from, and all share that.
 *
 * Threads: one at a time.
 */
#pragma once
#include "store/lsm/sorted_format.h"
#include <zstd.h>

/* Zeroed but for `file` and `file_number`, it is at the start of the file. */
typedef struct compressor {
    env_file *file;
    uint64_t file_number;
    uint32_t block_count;
    uint64_t stored_bytes;
    buffer described; /* The catalog's line for each block. */
    buffer dictionary;

    /* Private. */
    ZSTD_CCtx *context; /* NULL while blocks are held back. */
    buffer held;
    buffer frame;
    buffer unwritten;
} compressor;

/* `entries` is what the catalog says of them. */
status compressor_add(compressor *c, const block_parts *parts, uint8_t entries, error_info *err);
status compressor_finish(compressor *c, error_info *err); /* Writes out all that was added. */
void compressor_free(compressor *c);
