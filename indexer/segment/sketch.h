/* indexer/segment/sketch.h: a word of bits for each term of a dictionary, which says roughly what it is made of.
 *
 * A sorted dictionary cannot skip for a pattern that starts with a wildcard, and skips little for two
 * edits. Sketches are looked over a hundred times faster than terms, and leave few to be judged.
 * They are derived (derived.h), and take 8 bytes a term.
 *
 * Invariant: the sieve drops no term that fits.
 * Ownership: as derived.h has it.
 * Threads:   immutable.
 */
#pragma once
#include "indexer/segment/dictionary.h"

/* A character's class is its low five bits, which the two cases of an ASCII letter share. */
enum { SKETCH_CLASSES = 32, SKETCH_PAIR_BITS = 28, SKETCH_BATCH = 512 };

typedef struct sketch {
    uint32_t classes; /* A bit for the class of each character. */
    uint32_t pairs;   /* A bit for the hash of each two classes in a row; above them a term's length, up to 15. */
} sketch;

static inline uint32_t sketch_class(uint32_t code)
{
    return code % SKETCH_CLASSES;
}

static inline uint32_t sketch_pair(uint32_t first_class, uint32_t second_class)
{
    const uint32_t hash = (first_class * SKETCH_CLASSES + second_class + 1) * UINT32_C(0x9E3779B1);
    return UINT32_C(1) << ((uint64_t)hash * SKETCH_PAIR_BITS >> 32);
}

sketch sketch_of(slice term);

/* What is looked for: terms within `edits` of the one with this sketch, or with 0, those that have all its bits. */
typedef struct sketch_sieve {
    sketch wanted;
    uint32_t edits; /* At most 2. */
} sketch_sieve;

typedef struct sketches sketches;

const sketches *sketches_wish(const dictionary *d, arena *holder); /* NULL also if the dictionary is small. */

/* Lists the ordinals that pass, of at most SKETCH_BATCH from `first` on, and returns how many. */
size_t sketches_sift(uint32_t *out, const sketches *all, sketch_sieve sieve, uint32_t first, uint32_t count);
