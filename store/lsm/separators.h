/* store/lsm/separators.h: the keys that say which row block of a file holds a key.
 *
 * A block holds the keys from its separator up to the next block's; the first separator is empty. There is one
 * for every ten rows or so, all in memory, so they stay as they are stored:
 *
 *     for each: bytes shared with the one before (varint) | size (varint) | the rest
 *
 * The first of each SEPARATOR_GROUP shares none; every other shares all that it can.
 *
 * Ownership: borrows the bytes that it was decoded from.
 * Threads:   immutable once decoded.
 */
#pragma once
#include "store/base/buffer.h"

enum { SEPARATOR_GROUP = 16 };

/* Zeroed, it is empty. */
typedef struct separators_builder {
    buffer bytes;
    buffer last;
    uint32_t count;
} separators_builder;

void separators_add(separators_builder *builder, slice separator); /* They ascend. A failure shows in `bytes`. */
void separators_builder_free(separators_builder *builder);

typedef struct separators {
    slice bytes;
    uint32_t count, group_count;
    uint32_t *offsets; /* Of each group. */
    /* What the first separators of the groups, but for the empty one, start with, and eight bytes more of each. Most
     * of a search needs only those, which fit in the processor's cache. */
    slice common;
    uint64_t *windows;
} separators;

/* STATUS_CORRUPT or STATUS_NO_MEMORY, with no message. The caller frees *out after a failure too. */
status separators_decode(separators *out, slice bytes, uint32_t count);
void separators_free(separators *s);

/* The position of the last separator at or before `key`, in two steps, so that the caller can fetch what it has on
 * the group meanwhile. With `strictly` it is the last before `key`, which is not empty. */
uint32_t separators_find_group(const separators *s, slice key);
uint32_t separators_find(const separators *s, uint32_t group, slice key, bool strictly);
