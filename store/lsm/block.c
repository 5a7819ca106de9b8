#include "store/lsm/block.h"
#include "store/lsm/blooms.h"
#include "store/lsm/prefetch.h"
#include <stdlib.h>

enum { ENTRY_PREFETCH_BYTES_MAX = 1024 };

void block_add_entry(buffer *out, slice key, const fragment *f)
{
    buffer_add_sized(out, key);
    buffer_add_u8(out, block_flags_of(f));
    buffer_add_varint(out, f->seq);
    if (f->written_ms != 0)
        buffer_add_varint(out, (uint64_t)f->written_ms);
    buffer_add_sized(out, f->directory.size > 0 ? f->directory : f->cells);
}

static size_t memory_for(uint32_t size, uint32_t entry_count)
{
    return sizeof(block) + entry_count * sizeof(block_entry) + size + BLOCK_SLACK_BYTES;
}

block *block_create(uint32_t size, uint32_t entry_count)
{
    block *b = malloc(memory_for(size, entry_count));
    if (b != NULL)
        *b = (block){.references = 1, .entry_count = entry_count, .size = size};
    return b;
}

void block_release(block *b)
{
    if (b != NULL && atomic_fetch_sub(&b->references, 1) == 1)
        free(b);
}

size_t block_memory_bytes(const block *b)
{
    return memory_for(b->size, b->entry_count);
}

bool block_index(block *b)
{
    slice rest = block_bytes(b);
    for (uint32_t i = 0; i < b->entry_count; i++) {
        const size_t offset = b->size - rest.size;
        slice key;
        fragment f;
        if (offset > UINT16_MAX || !block_take_entry(&key, &f, &rest))
            return false;
        b->entries[i] = (block_entry){.offset = (uint16_t)offset, .tag = (uint16_t)blooms_hash_key(key)};
    }
    return rest.size == 0;
}

void block_read(const block *b, uint32_t position, slice *key, fragment *out)
{
    slice rest = slice_drop(block_bytes(b), b->entries[position].offset);
    block_take_entry(key, out, &rest);
}

static slice key_at(const block *b, uint32_t position)
{
    slice key = SLICE_EMPTY, rest = slice_drop(block_bytes(b), b->entries[position].offset);
    take_sized(&key, &rest);
    return key;
}

bool block_spans(const block *b, slice key)
{
    return slice_compare(key, key_at(b, b->entry_count - 1)) <= 0 && slice_compare(key_at(b, 0), key) <= 0;
}

bool block_find(const block *b, fragment *out, slice key, uint64_t key_hash)
{
    for (uint32_t i = 0; i < b->entry_count; i++) {
        if (b->entries[i].tag != (uint16_t)key_hash)
            continue;
        const size_t start = b->entries[i].offset;
        const size_t size =
            (i + 1 < b->entry_count ? b->entries[i + 1].offset : b->size) - start + CACHE_LINE_BYTES - 1;
        prefetch_bytes(block_bytes(b).data + start, size < ENTRY_PREFETCH_BYTES_MAX ? size : ENTRY_PREFETCH_BYTES_MAX);
        if (slice_equal(key_at(b, i), key)) {
            block_read(b, i, &key, out);
            return true;
        }
    }
    return false;
}

uint32_t block_lower_bound(const block *b, slice key)
{
    uint32_t low = 0, high = b->entry_count;
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        if (slice_compare(key_at(b, middle), key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
