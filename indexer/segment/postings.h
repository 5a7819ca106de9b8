/* indexer/segment/postings.h: the documents that hold a term, read a block at a time.
 *
 * Deleted documents are included. The format is drawn in postings_format.h.
 * Ownership: these borrow their segment's bytes, and need no freeing.
 * Threads:   field_terms is immutable; a postings belongs to one thread.
 */
#pragma once
#include "indexer/segment/bitmap.h"
#include "indexer/segment/dictionary.h"
#include "indexer/segment/packed.h"
#include "indexer/segment/postings_format.h"
#include <math.h>

/* The inverted index of one field. Zeroed, it has no terms. */
typedef struct field_terms {
    dictionary dictionary;
    /* Text has frequencies, positions and norms. In any other field each frequency is 1. */
    bool is_text;
    const uint8_t *norms; /* By document; see norm_decode. NULL unless it is text. */
    uint32_t doc_count;   /* Documents with at least one term, deleted ones too. */
    uint64_t token_count; /* The sum of all frequencies. */
    float mean_length;

    const uint8_t *entry_offsets, *entries, *lists, *positions;
} field_terms;

/* Leaves `norms` to the caller. False if the part is cut short. */
bool terms_load(field_terms *out, slice part);

/* A field's length in a byte, as Lucene quantises it: exact below 24, then four significant bits. */
enum { NORM_EXACT = 24, NORM_MANTISSA_BITS = 3 };

uint8_t norm_encode(uint32_t token_count);

static inline uint32_t norm_decode(uint8_t norm)
{
    if (norm < NORM_EXACT + 16)
        return norm;
    const uint32_t code = norm - (uint32_t)NORM_EXACT;
    return NORM_EXACT + (((code & 7) | 8) << ((code >> NORM_MANTISSA_BITS) - 1));
}

uint32_t terms_doc_freq(const field_terms *terms, uint32_t ordinal);
void terms_doc_freqs(uint32_t *out, const field_terms *terms); /* Of every term. */

/* What one occurrence counts for under BM25, but for a constant, if the field's lengths have this mean. */
static inline float norm_strength(uint8_t norm, float mean_length)
{
    return mean_length / (mean_length + 3.0F * (float)norm_decode(norm));
}

/* Bounds on score. Each document covered either has at most `freq` and at least `norm`, which are those of the
 * strongest; or its frequency times its norm_strength, at the segment's mean length, is at most `others`.
 * The pair keeps the bound exact, so that a block whose best only ties with a page's last hit can be passed. */
typedef struct impacts {
    uint8_t freq, norm;
    float others; /* May be infinite. */
} impacts;

typedef struct postings {
    uint32_t doc_freq;
    uint32_t block_count;
    uint32_t block; /* The current one; UINT32_MAX before the first. */
    uint32_t count; /* Of its documents; 0 before the first block and after the last. */
    /* docs[count] and the 7 after it are DOC_NONE, so a search needs no other bound. */
    uint32_t docs[POSTINGS_BLOCK + 8];

    /* If not NULL, `docs` is not filled in: the block is these bits, of the documents from `bits_first` on. */
    const uint8_t *bits;
    uint32_t bits_first;
    uint8_t bits_before[POSTINGS_BLOCK]; /* Each of its words. */

    uint32_t freqs[POSTINGS_BLOCK];
    uint32_t position_ends[POSTINGS_BLOCK];
    bool has_freqs, has_position_ends, is_text;
    uint32_t only_doc, only_position;
    const uint8_t *skips, *impacts, *blocks, *positions, *packed_freqs;
} postings;

void postings_open(postings *p, const field_terms *terms, uint32_t ordinal); /* Decodes nothing yet. */
void postings_rewind(postings *p);                                           /* To where that left it. */

/* Decodes any block, in any order. False, with `count` 0, past the last. */
bool postings_load(postings *p, uint32_t block);

static inline bool postings_next(postings *p)
{
    return postings_load(p, p->block + 1);
}

/* Moves forward, if need be, to the first block whose last document is at least `target`.
 * False if there is none. */
bool postings_seek(postings *p, uint32_t target);

/* As postings_seek, but a block that is stored as bits is left so, since few of its documents will be asked for. */
bool postings_reach(postings *p, uint32_t target);

/* In such a block, which ends at or after `doc`: whether it has the document, and its index if so. */
static inline bool postings_bits_have(const postings *p, uint32_t doc)
{
    return p->bits[(doc - p->bits_first) / 8] >> (doc % 8) & 1;
}

static inline uint32_t postings_bits_index(const postings *p, uint32_t doc)
{
    const size_t word = (doc - p->bits_first) / 64;
    const uint64_t up_to_doc = load_u64le(p->bits + word * sizeof(uint64_t)) << (63 - doc % 64);
    return p->bits_before[word] + (uint32_t)__builtin_popcountll(up_to_doc) - 1;
}

/* Of the current block's documents; they are unpacked at the first call. */
const uint32_t *postings_freqs(postings *p);

/* Just that of docs[index]. */
static inline uint32_t postings_freq(const postings *p, uint32_t index)
{
    return 1 + (p->packed_freqs != NULL ? (uint32_t)packed_get(p->packed_freqs + 1, p->packed_freqs[0], index) : 0);
}

/* Writes the positions of docs[index], ascending: as many as its frequency. For text only. */
void postings_positions(uint32_t *out, postings *p, uint32_t index);
uint64_t postings_position_bits(postings *p, uint32_t index); /* A bit for each of them, modulo 64. */
/* All `count` positions of the decoded block; `out` has room for PACKED_GROUP more. */
void postings_block_positions(uint32_t *out, const postings *p, size_t count);

/* Skip data, which is read without decoding. A term with one block has none: that block is said to
 * end at DOC_NONE - 1, and its impacts bound nothing. */

/* The first block from `from` on that ends at or after `target`, or `block_count`. */
uint32_t postings_find_block(const postings *p, uint32_t from, uint32_t target);

static inline uint32_t postings_block_last(const postings *p, uint32_t block)
{
    return p->skips != NULL ? load_u32le(p->skips + (size_t)block * sizeof(uint32_t)) : DOC_NONE - 1;
}

/* With `block_count` for the block, those of the whole term. */
static inline impacts postings_impacts(const postings *p, uint32_t block)
{
    if (p->impacts == NULL)
        return (impacts){.freq = 1, .others = p->is_text && p->blocks != NULL ? INFINITY : 0};
    const uint32_t stored = load_u32le(p->impacts + (size_t)block * IMPACTS_BYTES);
    const uint32_t upper = stored & UINT32_C(0xFFFF0000);
    impacts found = {.freq = (uint8_t)stored, .norm = (uint8_t)(stored >> 8)};
    memcpy(&found.others, &upper, sizeof upper);
    return found;
}

/* Sets bit d - first for each document d in [first, end); `first` is a multiple of 64. Dense blocks
 * are stored as bits and are not decoded. It may move the decoded block, as far as `end`'s. */
void postings_fill(uint64_t *words, postings *p, uint32_t first, uint32_t end);
