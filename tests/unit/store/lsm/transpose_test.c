/* Row blocks by column and back. */
#include "store/base/ordered.h"
#include "store/lsm/transpose.h"
#include "store/lsm/untranspose.h"
#include "tests/support/check.h"
#include <stdio.h>
#include <stdlib.h>

static void add_cells(buffer *cells, rng *r, uint64_t column_count, uint64_t one_in)
{
    static const uint8_t BYTES[200] = {0xFF, 0x80, 'a', 0, 7, 0x81};
    for (uint64_t c = 0; c < column_count; c++) {
        char name[8];
        const slice column = slice_of(name, (size_t)snprintf(name, sizeof name, "d%03u", (unsigned)c));
        if (!rng_one_in(r, one_in))
            continue;
        const cell_type type = (cell_type)(rng_one_in(r, 20) ? rng_below(r, CELL_JSON + 1) : c % (CELL_JSON + 1));
        if (type == CELL_INTEGER && !rng_one_in(r, 300))
            cells_add_integer(cells, column, (int64_t)rng_next(r) >> rng_below(r, 64) ^ (c % 2 ? INT64_MAX : 0));
        else
            cells_add(cells, &(cell){column, type, slice_of(BYTES, rng_below(r, rng_one_in(r, 9) ? sizeof BYTES : 3))});
    }
}

static uint32_t invent_block(buffer *out, rng *r)
{
    const uint32_t count = 1 + (uint32_t)rng_below(r, rng_one_in(r, 5) ? BLOCK_ENTRIES_MAX : 10);
    const uint64_t column_count = rng_below(r, rng_one_in(r, 5) ? 70 : 12);
    const uint64_t one_in = 1 + rng_below(r, 3), key_numbers = rng_below(r, 4);
    buffer key = {0};
    buffer cells = {0};
    buffer_clear(out);
    for (uint32_t i = 0; i < count; i++) {
        buffer_clear(&key);
        buffer_clear(&cells);
        buffer_printf(&key, "%0*u", (int)column_count, i * i * 37);
        add_cells(&cells, r, column_count, one_in);
        for (uint64_t n = 0; n < key_numbers; n++) {
            uint8_t ordered[ORDERED_BYTES_MAX];
            const int64_t number = (int64_t)rng_next(r) >> rng_below(r, 64);
            buffer_add(&key, slice_of(ordered, (size_t)(store_ordered(ordered, number, n % 2) - ordered)));
            cells_add_integer(&cells, slice_of((uint8_t[]){'e', (uint8_t)n}, 2), number ^ rng_one_in(r, 100));
        }
        fragment f = {.seq = rng_next(r) >> rng_below(r, 64), .written_ms = (int64_t)(i % 2 * rng_below(r, 1000000))};
        *(rng_one_in(r, 200) ? &f.directory : &f.cells) = buffer_slice(&cells);
        block_add_entry(out, buffer_slice(&key), &f);
    }
    buffer_free(&key);
    buffer_free(&cells);
    return count;
}

/* Each part in an allocation of just the size that is promised, so that the sanitizer sees a read past it. */
static status unpack(block **out, const block_parts *parts, uint32_t count, const column_set *unneeded)
{
    slice copies[] = {parts->noise, parts->body, parts->bulk};
    for (size_t i = 0; i < COUNT_OF(copies); i++) {
        uint8_t *copy = calloc(1, copies[i].size + BLOCK_SLACK_BYTES);
        require(copy != NULL);
        slice_copy_to(copy, copies[i]);
        copies[i].data = copy;
    }
    untransposer u;
    status rc = STATUS_CORRUPT;
    *out = NULL;
    if (untranspose_begin(&u, copies[1], count, unneeded))
        rc = untranspose_finish(&u, out, copies[0], u.needs_bulk ? copies[2] : SLICE_EMPTY);
    for (size_t i = 0; i < COUNT_OF(copies); i++)
        free((void *)copies[i].data);
    return rc;
}

static void add_without(buffer *out, slice entries, const column_set *columns)
{
    buffer cells = {0};
    slice key;
    for (fragment f; block_take_entry(&key, &f, &entries);) {
        buffer_clear(&cells);
        cells_select(&cells, f.cells, columns, false);
        f.cells = buffer_slice(&cells);
        block_add_entry(out, key, &f);
    }
    buffer_free(&cells);
}

static void check_unneeded_columns(const block_parts *parts, slice entries, uint32_t count)
{
    const slice items[] = {SLICE_LITERAL("d000"), SLICE_LITERAL("d002"), SLICE_LITERAL("d003"), SLICE_LITERAL("d0035"),
                           SLICE_LITERAL("e\1")};
    const column_set unneeded = {items, COUNT_OF(items)};
    buffer expected = {0};
    block *b;
    add_without(&expected, entries, &unneeded);
    require(unpack(&b, parts, count, &unneeded) == STATUS_OK);
    assert_slice_equal(block_bytes(b), buffer_slice(&expected));
    block_release(b);
    buffer_free(&expected);
}

static void blocks_come_back_and_damage_is_harmless(void **state)
{
    (void)state;
    rng r = rng_start(1);
    buffer plain = {0};
    transposer t = {0};
    size_t transposed = 0, with_bulk = 0;
    for (int round = 0; round < 2000; round++) {
        const uint32_t count = invent_block(&plain, &r);
        block_parts parts;
        block *b;
        assert_ok(transposer_pack(&t, &parts, buffer_slice(&plain), &err));
        require(unpack(&b, &parts, count, NULL) == STATUS_OK);
        assert_slice_equal(block_bytes(b), buffer_slice(&plain));
        block_release(b);
        transposed += parts.body.data[0] != 0;
        with_bulk += parts.bulk.size > 0;
        if (parts.body.data[0] != 0)
            check_unneeded_columns(&parts, buffer_slice(&plain), count);

        for (int flips = 0; flips < 8; flips++) {
            buffer *part = flips % 4 == 1 && t.noise.size > 0 ? &t.noise : &t.body;
            part->data[rng_below(&r, part->size)] ^= (uint8_t)(1U << rng_below(&r, 8));
            const status rc = unpack(&b, &parts, count + (uint32_t)rng_one_in(&r, 9), NULL);
            assert_true(rc == STATUS_OK || (rc == STATUS_CORRUPT && b == NULL));
            block_release(b);
        }
    }
    assert_in_range(transposed, 800, 1900);
    assert_true(with_bulk > 100);
    buffer_free(&plain);
    transposer_free(&t);
}

static void a_number_in_the_key_is_stored_once(void **state)
{
    (void)state;
    enum { ROWS = 20 };
    buffer plain = {0};
    buffer cells = {0};
    transposer t = {0};
    for (int64_t i = 0; i < ROWS; i++) {
        uint8_t key[1 + ORDERED_BYTES_MAX] = {'k'};
        const int64_t ms = INT64_C(1700000000000) - i * i * 1000;
        buffer_clear(&cells);
        cells_add_integer(&cells, SLICE_LITERAL("d\0ts"), ms);
        block_add_entry(&plain, slice_of(key, (size_t)(store_ordered(key + 1, ms, true) - key)),
                        &(fragment){.cells = buffer_slice(&cells), .seq = 1});
    }
    block_parts parts;
    assert_ok(transposer_pack(&t, &parts, buffer_slice(&plain), &err));
    assert_in_range(parts.noise.size, 2 * ROWS, 4 * ROWS);
    assert_in_range(parts.body.size, ROWS, 5 * ROWS); /* A row's flags, its seq and two bytes for its stem. */
    buffer_free(&plain);
    buffer_free(&cells);
    transposer_free(&t);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(blocks_come_back_and_damage_is_harmless),
                                       cmocka_unit_test(a_number_in_the_key_is_stored_once)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
