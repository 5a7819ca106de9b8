/* store/lsm/sorted_format.h: the layout of a sorted file, which its writer and its reader share.
 *
 *     block...  | bloom lines | catalog | footer
 *
 *     block:    size (varint) | noise | size (varint) | the bulk as a zstd frame, or nothing | the body as one
 *               | checksum of all that, the file's number and the offset (u32)
 *     catalog:  description of the blooms
 *               size (varint) | zstd dictionary, perhaps empty
 *               block count (varint), and for each:
 *                   stored size (varint)
 *                   entries x 2, plus 1 if any is a tombstone; 0 for a piece (u8)
 *               size (varint) | the separators of the row blocks, as in separators.h
 *     footer:   offset of the bloom lines (u64) | offset of the catalog (u64)
 *               XXH3-64, seeded with the file's number, from the bloom lines up to here (u64)
 *               format version (u32) | magic (8 bytes)
 *
 * transpose_format.h has the parts of a row block. A piece block has only a body, which is its cells.
 * The numbers in the checksums catch a block or a file that is sound but in the wrong place.
 */
#pragma once
#include "store/base/files.h"
#include <xxhash.h>

enum {
    SORTED_CHECKSUM_BYTES = 4,
    SORTED_FOOTER_BYTES = 36,
    SORTED_FOOTER_UNCHECKED_BYTES = 20, /* The checksum itself, the version and the magic. */
    SORTED_BLOCK_BYTES_MAX = 1 << 30,
};

static const file_format SORTED_FORMAT = {"RBSORTED", 2};

typedef struct block_parts {
    slice noise, body, bulk;
} block_parts;

static inline uint32_t sorted_block_checksum(slice stored, uint64_t file_number, uint64_t offset)
{
    return (uint32_t)(XXH3_64bits(stored.data, stored.size) ^
                      XXH3_64bits_withSeed(&offset, sizeof offset, file_number));
}
