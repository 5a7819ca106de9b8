/* store/lsm/block.h: a block of a sorted file, decompressed.
 *
 * A piece block holds packed cells. A row block holds entries in key order, each key once:
 *
 *     key size (varint) | key | flags (u8) | seq (varint) | [written_ms (varint)] | size (varint) | payload
 *
 * The flags are the fragment's kind, plus 4 if written_ms is there, plus 8 if the payload is a directory
 * and not cells. Keys and column names are whole here, so that reads lend the bytes as they
 * lie; transpose_format.h has the form on disk.
 *
 * Threads: immutable once indexed; the count of references is atomic.
 */
#pragma once
#include "store/lsm/fragment.h"
#include <stdatomic.h>

enum {
    /* What zstd is given of a usual block. Twice this saves 3% of the disk, and slows an uncached get by half. */
    BLOCK_BYTES = 2048,
    BLOCK_ENTRIES_MAX = 64,
    BLOCK_SLACK_BYTES = 16, /* Follow a block's bytes, so that short values can be copied with no regard to size. */
};

enum { BLOCK_FLAG_KIND_MASK = 3, BLOCK_FLAG_TIMED = 4, BLOCK_FLAG_WIDE = 8 };

/* Made as the block is loaded. A get compares tags, which share a cache line, and then one key. */
typedef struct block_entry {
    uint16_t offset;
    uint16_t tag;
} block_entry;

typedef struct block {
    atomic_uint references;
    uint32_t entry_count;
    uint32_t size;
    /* These belong to the cache. */
    bool used;
    struct block_slot *slot;
    struct block *next, *previous;
    block_entry entries[]; /* The bytes follow. */
} block;

static inline uint8_t block_flags_of(const fragment *f)
{
    return (uint8_t)(f->kind | (f->written_ms != 0 ? BLOCK_FLAG_TIMED : 0U) |
                     (f->directory.size > 0 ? BLOCK_FLAG_WIDE : 0U));
}

void block_add_entry(buffer *out, slice key, const fragment *f);

static inline bool block_take_entry(slice *key, fragment *out, slice *in)
{
    uint8_t flags;
    uint64_t written_ms = 0;
    slice payload;
    if (!take_sized(key, in) || !take_u8(&flags, in) || !take_varint(&out->seq, in) ||
        ((flags & BLOCK_FLAG_TIMED) && !take_varint(&written_ms, in)) || !take_sized(&payload, in))
        return false;
    out->cells = flags & BLOCK_FLAG_WIDE ? SLICE_EMPTY : payload;
    out->directory = flags & BLOCK_FLAG_WIDE ? payload : SLICE_EMPTY;
    out->written_ms = (int64_t)written_ms;
    out->under = NULL;
    out->kind = (fragment_kind)(flags & BLOCK_FLAG_KIND_MASK);
    return out->kind <= FRAGMENT_TOMBSTONE && out->written_ms >= 0;
}

/* With one reference, and room for its bytes; NULL if memory ran out. */
block *block_create(uint32_t size, uint32_t entry_count);
void block_release(block *b); /* Accepts NULL. */
size_t block_memory_bytes(const block *b);

static inline uint8_t *block_data(block *b)
{
    return (uint8_t *)(b->entries + b->entry_count);
}

static inline slice block_bytes(const block *b)
{
    return slice_of(b->entries + b->entry_count, b->size);
}

/* Fills `entries`; false unless the bytes are just that many well-formed entries. */
bool block_index(block *b);

void block_read(const block *b, uint32_t position, slice *key, fragment *out);
bool block_spans(const block *b, slice key); /* Whether it lies from the first key to the last. */
bool block_find(const block *b, fragment *out, slice key, uint64_t key_hash);
/* The position of the first key at or after `key`, or entry_count. */
uint32_t block_lower_bound(const block *b, slice key);
