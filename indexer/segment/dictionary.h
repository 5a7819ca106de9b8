/* indexer/segment/dictionary.h: sorted, distinct byte strings, numbered from 0: a field's terms, or
 * a segment's keys.
 *
 * Format: count (u32) | longest (u32) | each block's offset, then their end (u32) | blocks
 *         A block is DICTIONARY_BLOCK entries, the first of which shares nothing:
 *         bytes shared with the entry before (4 bits) | size of the rest (4 bits) | the rest
 *         where a size of 15 says that the true one follows that byte, as a varint.
 * Ownership: a dictionary borrows its segment's bytes.
 * Threads:   immutable; a cursor belongs to one thread.
 */
#pragma once
#include "indexer/segment/derived.h"
#include "store/base/arena.h"
#include "store/base/buffer.h"

#define ORDINAL_NONE UINT32_MAX
enum { DICTIONARY_BLOCK = 16 };

/* A zeroed dictionary is empty. */
typedef struct dictionary {
    uint32_t count;
    uint32_t longest; /* In bytes. */
    const uint8_t *offsets;
    const uint8_t *blocks, *end;
    const uint64_t *heads; /* See dictionary_fill_heads; may be NULL. */
    derived *sketches;     /* See sketch.h; may be NULL. */
} dictionary;

uint32_t dictionary_find(const dictionary *d, slice term);        /* Or ORDINAL_NONE. */
uint32_t dictionary_lower_bound(const dictionary *d, slice term); /* The first at or after it, or `count`. */
void dictionary_add_term(buffer *out, const dictionary *d, uint32_t ordinal);

/* Writes the first 8 bytes of each block as a number. With those as `heads`, a search touches few blocks. */
uint32_t dictionary_block_count(const dictionary *d);
void dictionary_fill_heads(uint64_t *out, const dictionary *d);

typedef struct dictionary_cursor {
    slice term; /* Expires at the next move. */
    uint32_t ordinal;
    size_t shared; /* After `next`: the term starts with at least this much of the one before. */

    const dictionary *source;
    const uint8_t *next;
    uint8_t *room;
} dictionary_cursor;

/* Starts before the first term, and borrows `d`. False if memory ran out. */
bool dictionary_cursor_open(dictionary_cursor *c, const dictionary *d, arena *memory);

/* Each move returns false if there is no such term. A short move forward is cheap. */
bool dictionary_next(dictionary_cursor *c);
bool dictionary_seek(dictionary_cursor *c, slice term); /* To the first at or after it. */
bool dictionary_seek_ordinal(dictionary_cursor *c, uint32_t ordinal);

/* Writing. A zeroed writer is empty. */
typedef struct dictionary_writer {
    buffer offsets, blocks, last;
    uint32_t count, longest;
} dictionary_writer;

void dictionary_writer_add(dictionary_writer *w, slice term); /* In ascending order. */
/* Appends all but `blocks`, which the caller then moves after it; that leaves the writer empty. */
void dictionary_writer_finish(dictionary_writer *w, buffer *out);
void dictionary_writer_free(dictionary_writer *w);

bool dictionary_load(dictionary *out, slice *in); /* Consumes it; false if it is cut short. */
