/* The search among a file's separators, against a walk through them all. */
#include "store/base/arena.h"
#include "store/base/sort.h"
#include "store/lsm/separators.h"
#include "tests/support/check.h"

enum { KEYS_MAX = 300, KEY_BYTES_MAX = 24 };

/* Few letters, and a stem that most keys share, so that they tie for long and are prefixes of one another. */
static slice invent_key(arena *memory, rng *r, size_t stem_bytes)
{
    static const uint8_t LETTERS[] = {0, 0, 0xFF, 0xFF, 'a'};
    uint8_t key[KEY_BYTES_MAX];
    const size_t size = 1 + rng_below(r, sizeof key);
    const uint8_t usual = LETTERS[rng_below(r, sizeof LETTERS)];
    for (size_t i = 0; i < size; i++)
        key[i] = rng_one_in(r, i < stem_bytes ? 200 : 5) ? LETTERS[rng_below(r, sizeof LETTERS)]
                 : i < stem_bytes                        ? 's'
                                                         : usual;
    slice kept;
    require(arena_copy(&kept, memory, slice_of(key, size)));
    return kept;
}

static void check_key(const separators *s, const slice *sorted, uint32_t count, slice key)
{
    uint32_t at_or_before = 0, before = 0;
    for (uint32_t i = 1; i < count; i++) {
        at_or_before += slice_compare(sorted[i], key) <= 0;
        before += slice_compare(sorted[i], key) < 0;
    }
    const uint32_t group = separators_find_group(s, key);
    assert_int_equal(separators_find(s, group, key, false), at_or_before);
    assert_int_equal(separators_find(s, group, key, true), before);
}

static void the_search_agrees_with_a_walk(void **state)
{
    (void)state;
    rng r = rng_start(1);
    for (int round = 0; round < 200; round++) {
        arena memory = {0};
        slice keys[KEYS_MAX] = {SLICE_EMPTY}, sorted[KEYS_MAX];
        uint32_t order[KEYS_MAX];
        const size_t count = 1 + rng_below(&r, KEYS_MAX), stem_bytes = rng_below(&r, 6);
        for (size_t i = 1; i < count; i++)
            keys[i] = invent_key(&memory, &r, stem_bytes);
        require(sort_slices(order, keys, count));
        separators_builder builder = {0};
        uint32_t kept = 0;
        for (size_t i = 0; i < count; i++)
            if (i == 0 || !slice_equal(keys[order[i]], keys[order[i - 1]]))
                sorted[kept++] = keys[order[i]];
        for (uint32_t i = 0; i < kept; i++)
            separators_add(&builder, sorted[i]);
        separators s;
        require(separators_decode(&s, buffer_slice(&builder.bytes), builder.count) == STATUS_OK);
        for (size_t i = 0; i < count; i++) {
            check_key(&s, sorted, kept, keys[i]);
            check_key(&s, sorted, kept, invent_key(&memory, &r, stem_bytes));
        }
        separators_free(&s);
        separators_builder_free(&builder);
        arena_free(&memory);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_search_agrees_with_a_walk)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
