/* Packed integers and dictionaries against plain arrays. */
#include "indexer/segment/bitmap.h"
#include "indexer/segment/dictionary.h"
#include "indexer/segment/packed.h"
#include "tests/support/check.h"
#include <stdlib.h>

enum { COUNT_MAX = 256, LETTERS_MAX = 6, RUN_MAX = 70, STRINGS_MAX = 600 };

static void check_narrow(const uint8_t *packed, unsigned width, const uint64_t *values, size_t count)
{
    uint32_t got[COUNT_MAX];
    packed_unpack(got, packed, width, count, 5);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(got[i], (uint32_t)(values[i] + 5));

    packed_unpack_gaps(got, packed, width, count, UINT32_MAX);
    uint32_t sum = UINT32_MAX;
    for (size_t i = 0; i < count; i++) {
        sum += 1 + (uint32_t)values[i];
        assert_int_equal(got[i], sum);
    }
}

static void check_any(const uint8_t *packed, unsigned width, const uint64_t *values, size_t count, rng *r)
{
    uint64_t got[COUNT_MAX];
    packed_unpack_wide(got, packed, width, count);
    assert_memory_equal(got, values, count * sizeof *got);

    const uint64_t a = values[rng_below(r, count)];
    const uint64_t b = values[rng_below(r, count)];
    const uint64_t low = a < b ? a : b;
    const uint64_t high = a < b ? b : a;
    uint64_t bits[COUNT_MAX / 64] = {0};
    packed_match((uint8_t *)bits, packed, width, count, low, high);
    for (uint32_t i = 0; i < count; i++)
        assert_int_equal(bitmap_has(bits, i), low <= values[i] && values[i] <= high);
}

static void every_width_reads_back(void **state)
{
    (void)state;
    rng r = rng_start(1);
    for (unsigned round = 0; round < 65 * 8; round++) {
        const uint64_t greatest = round % 65 ? UINT64_MAX >> (64 - round % 65) : 0;
        const unsigned width = packed_width(greatest);
        const size_t count = 1 + rng_below(&r, COUNT_MAX);
        uint64_t values[COUNT_MAX];
        for (size_t i = 0; i < count; i++)
            values[i] = rng_one_in(&r, 5) ? greatest : rng_next(&r) & greatest;
        buffer bytes = {0};
        packed_add_u64(&bytes, values, count, width);
        assert_int_equal(bytes.size, packed_bytes(count, width));

        /* No more slack than is promised, and not zeros. */
        uint8_t *packed = malloc(bytes.size + PACKED_SLACK_BYTES);
        require(packed != NULL);
        memset(slice_copy_to(packed, buffer_slice(&bytes)), 0xFF, PACKED_SLACK_BYTES);
        for (size_t i = 0; i < count; i++)
            assert_int_equal(packed_get(packed, width, i), values[i]);
        if (width <= 32)
            check_narrow(packed, width, values, count);
        check_any(packed, width, values, count, &r);
        free(packed);
        buffer_free(&bytes);
    }
}

static void a_bitmap_lists_its_bits(void **state)
{
    (void)state;
    rng r = rng_start(3);
    for (uint64_t one_in = 1; one_in < 200; one_in += 1 + one_in / 4) {
        uint64_t words[5] = {0};
        uint32_t expected[5 * 64];
        size_t count = 0;
        for (uint32_t bit = 0; bit < COUNT_OF(expected); bit++) {
            if (rng_one_in(&r, one_in)) {
                bitmap_set(words, bit);
                expected[count++] = 128 + bit;
            }
        }
        uint32_t *listed = malloc(count * sizeof *listed + 1); /* With no room to overrun. */
        require(listed != NULL);
        assert_int_equal(bitmap_list(listed, words, COUNT_OF(words), 128), count);
        assert_memory_equal(listed, expected, count * sizeof *listed);
        free(listed);
    }
}

/* Few letters, so that strings are often prefixes of one another; each may be a long run. */
static slice random_string(arena *memory, rng *r)
{
    static const uint8_t LETTERS[] = {0x00, 'a', 0xFF};
    static const size_t RUNS[] = {1, 7, RUN_MAX};
    uint8_t *bytes = arena_alloc(memory, (size_t)LETTERS_MAX * RUN_MAX);
    require(bytes != NULL);
    size_t size = 0;
    for (uint64_t left = rng_below(r, LETTERS_MAX + 1); left > 0; left--) {
        const size_t letter = rng_below(r, COUNT_OF(LETTERS));
        memset(bytes + size, LETTERS[letter], RUNS[letter]);
        size += RUNS[letter];
    }
    return slice_of(bytes, size);
}

static int compare_slices(const void *a, const void *b)
{
    return slice_compare(*(const slice *)a, *(const slice *)b);
}

static void check_lookups(const dictionary *d, const slice *strings, arena *memory, rng *r)
{
    dictionary_cursor cursor;
    require(dictionary_cursor_open(&cursor, d, memory));
    for (int probe = 0; probe < 500; probe++) {
        const slice wanted = random_string(memory, r);
        uint32_t at = 0;
        while (at < d->count && slice_compare(strings[at], wanted) < 0)
            at++;
        assert_int_equal(dictionary_lower_bound(d, wanted), at);
        assert_int_equal(dictionary_find(d, wanted),
                         at < d->count && slice_equal(strings[at], wanted) ? at : ORDINAL_NONE);
        bool found = probe % 2 ? dictionary_seek(&cursor, wanted) : dictionary_seek_ordinal(&cursor, at);
        for (uint64_t steps = rng_below(r, 20);; steps--, at++, found = dictionary_next(&cursor)) {
            assert_int_equal(found, at < d->count);
            if (found)
                assert_slice_equal(cursor.term, strings[at]);
            if (steps == 0 || !found)
                break;
        }
    }
}

static void a_dictionary_finds_and_seeks(void **state)
{
    (void)state;
    rng r = rng_start(2);
    for (size_t tried = 0; tried < STRINGS_MAX; tried += 1 + tried / 3) {
        arena memory = {0};
        slice strings[STRINGS_MAX];
        for (size_t i = 0; i < tried; i++)
            strings[i] = random_string(&memory, &r);
        qsort(strings, tried, sizeof *strings, compare_slices);
        dictionary_writer writer = {0};
        for (size_t i = 0; i < tried; i++) {
            if (i == 0 || !slice_equal(strings[i], strings[writer.count - 1])) {
                strings[writer.count] = strings[i];
                dictionary_writer_add(&writer, strings[i]);
            }
        }
        buffer bytes = {0};
        dictionary_writer_finish(&writer, &bytes);
        buffer_add(&bytes, buffer_slice(&writer.blocks));
        dictionary d;
        slice in = buffer_slice(&bytes);
        require(dictionary_load(&d, &in) && in.size == 0);
        check_lookups(&d, strings, &memory, &r);
        uint64_t heads[STRINGS_MAX / DICTIONARY_BLOCK + 1];
        dictionary_fill_heads(heads, &d);
        d.heads = d.count > 0 ? heads : NULL;
        check_lookups(&d, strings, &memory, &r);
        dictionary_writer_free(&writer);
        buffer_free(&bytes);
        arena_free(&memory);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_width_reads_back),
        cmocka_unit_test(a_bitmap_lists_its_bits),
        cmocka_unit_test(a_dictionary_finds_and_seeks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
