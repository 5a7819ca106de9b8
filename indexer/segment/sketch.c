#include "indexer/segment/sketch.h"
#include "indexer/analysis/unicode.h"
#include "indexer/segment/bitmap.h"

enum {
    TERMS_MIN = 512,
    WISHES = 4, /* Building costs about as much as two walks over all terms. */
    LENGTH_MAX = 15,
};

/* Two arrays, so that the first test reads only classes, several at a time. */
struct sketches {
    const uint32_t *pairs;
    uint32_t classes[];
};

sketch sketch_of(slice term)
{
    sketch made = {0};
    uint32_t length = 0;
    uint32_t previous = 0;
    for (size_t at = 0; at < term.size; length++) {
        const uint32_t class = sketch_class(utf8_next(term, &at));
        made.classes |= UINT32_C(1) << class;
        made.pairs |= length > 0 ? sketch_pair(previous, class) : 0;
        previous = class;
    }
    made.pairs |= (length < LENGTH_MAX ? length : LENGTH_MAX) << SKETCH_PAIR_BITS;
    return made;
}

static size_t sketches_bytes(const void *source)
{
    return sizeof(sketches) + ((const dictionary *)source)->count * sizeof(sketch);
}

static bool make_sketches(void *to, const void *source)
{
    const dictionary *d = source;
    sketches *all = to;
    uint32_t *pairs = all->classes + d->count;
    all->pairs = pairs;
    arena memory = {0};
    dictionary_cursor cursor;
    const bool opened = dictionary_cursor_open(&cursor, d, &memory);
    while (opened && dictionary_next(&cursor)) {
        const sketch made = sketch_of(cursor.term);
        all->classes[cursor.ordinal] = made.classes;
        pairs[cursor.ordinal] = made.pairs;
    }
    arena_free(&memory);
    return opened;
}

const sketches *sketches_wish(const dictionary *d, arena *holder)
{
    static const derived_recipe recipe = {WISHES, sketches_bytes, make_sketches};
    return d->sketches != NULL && d->count >= TERMS_MIN ? derived_wish(d->sketches, &recipe, d, holder) : NULL;
}

/* Clears the lowest set bit, and if `second` is 1 the next one too. */
static inline uint32_t without_low_bits(uint32_t bits, uint32_t second)
{
    bits &= bits - 1;
    return bits & (bits - second);
}

/* An edit takes away one class at most, and not while it lengthens the word; likewise the other way round. */
static bool may_be_near(sketch word, sketch term, int edits)
{
    const int longer = (int)(term.pairs >> SKETCH_PAIR_BITS) - (int)(word.pairs >> SKETCH_PAIR_BITS);
    return (__builtin_popcount(word.classes & ~term.classes) + (longer > 0 ? longer : 0) <= edits) &
           (__builtin_popcount(term.classes & ~word.classes) + (longer < 0 ? -longer : 0) <= edits);
}

/* Its loops have no branch, and the compiler vectorises them for whichever processor it is inlined for. */
__attribute__((always_inline)) static inline void test_all(uint8_t *restrict passes, const sketches *all,
                                                           sketch_sieve sieve, uint32_t first, uint32_t count)
{
    const uint32_t *classes = all->classes + first;
    const uint32_t *pairs = all->pairs + first;
    const sketch wanted = sieve.wanted;
    for (uint32_t i = 0; sieve.edits == 0 && i < count; i++)
        passes[i] = ((wanted.classes & ~classes[i]) | (wanted.pairs & ~pairs[i])) == 0;
    const uint32_t second = sieve.edits - 1;
    for (uint32_t i = 0; sieve.edits > 0 && i < count; i++)
        passes[i] = (without_low_bits(wanted.classes & ~classes[i], second) |
                     without_low_bits(classes[i] & ~wanted.classes, second)) == 0;
}

#if defined(__x86_64__)
__attribute__((target("avx2"))) static void vector_test_all(uint8_t *restrict passes, const sketches *all,
                                                            sketch_sieve sieve, uint32_t first, uint32_t count)
{
    test_all(passes, all, sieve, first, count);
}
#endif

size_t sketches_sift(uint32_t *out, const sketches *all, sketch_sieve sieve, uint32_t first, uint32_t count)
{
    uint8_t passes[SKETCH_BATCH] = {0};
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2"))
        vector_test_all(passes, all, sieve, first, count);
    else
#endif
        test_all(passes, all, sieve, first, count);

    uint64_t words[SKETCH_BATCH / 64];
    bitmap_from_bytes(words, passes, COUNT_OF(words));
    const size_t passed = bitmap_list(out, words, COUNT_OF(words), first);
    if (sieve.edits == 0)
        return passed;
    size_t kept = 0;
    for (size_t i = 0; i < passed; i++) {
        const uint32_t ordinal = out[kept] = out[i];
        kept += may_be_near(sieve.wanted, (sketch){all->classes[ordinal], all->pairs[ordinal]}, (int)sieve.edits);
    }
    return kept;
}
