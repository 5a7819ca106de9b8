/* The arithmetic under the aggregations: exact sums, selection by rank, and numbered keys. */
#include "query/aggs/format.h"
#include "query/aggs/numbering.h"
#include "query/aggs/sample.h"
#include "query/aggs/sum.h"
#include "tests/support/check.h"
#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { VALUES_MAX = 3000 };

static double sum_of(const double *values, size_t count)
{
    exact_sum sum = {0};
    for (size_t i = 0; i < count; i++)
        exact_sum_add(&sum, values[i]);
    static sum_scratch scratch;
    exact_sum at_once = {0};
    exact_sum_add_many(&at_once, &scratch, values, count);
    require(exact_sum_value(&at_once) == exact_sum_value(&sum));
    return exact_sum_value(&sum);
}

#define SUM(...) sum_of((const double[]){__VA_ARGS__}, COUNT_OF(((const double[]){__VA_ARGS__})))

static void a_sum_is_rounded_once(void **state)
{
    (void)state;
    assert_true(sum_of(NULL, 0) == 0);
    assert_true(SUM(0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1) == 1);
    assert_true(SUM(1e20, 1, -1e20) == 1);
    assert_true(SUM(0x1p53, 1) == 0x1p53);
    assert_true(SUM(0x1p53, 1, 0x1p-40) == 0x1p53 + 2);
    assert_true(SUM(-0x1p53, -1, -0x1p-40) == -0x1p53 - 2);
    assert_true(SUM(DBL_TRUE_MIN, DBL_TRUE_MIN, DBL_MIN) == DBL_MIN + 2 * DBL_TRUE_MIN);
    assert_true(SUM(DBL_MAX, DBL_MAX, -DBL_MAX) == DBL_MAX);
    assert_true(isinf(SUM(DBL_MAX, DBL_MAX)));
}

static void a_sum_equals_that_of_wide_integers(void **state)
{
    (void)state;
    rng r = rng_start(1);
    for (int round = 0; round < 2000; round++) {
        const int scale = (int)rng_below(&r, 1800) - 950;
        exact_sum sum = {0};
        wide_integer expected = 0;
        for (uint64_t i = rng_below(&r, 50); i > 0; i--) {
            const int64_t digits = (int64_t)rng_next(&r) >> 11;
            const int shift = (int)rng_below(&r, 60);
            exact_sum_add(&sum, ldexp((double)digits, shift + scale));
            expected += (wide_integer)digits * (INT64_C(1) << shift);
        }
        require(exact_sum_value(&sum) == ldexp((double)expected, scale));
    }
}

static void a_sum_ignores_order_at_any_spread(void **state)
{
    (void)state;
    rng r = rng_start(2);
    for (int round = 0; round < 2000; round++) {
        double values[20];
        for (size_t i = 0; i < COUNT_OF(values); i++)
            values[i] =
                i % 4 == 3 ? -values[i - 1] : ldexp((double)(int64_t)rng_next(&r), (int)rng_below(&r, 400) - 200);
        const double first = sum_of(values, COUNT_OF(values));
        for (size_t i = COUNT_OF(values); i > 1; i--) {
            const size_t other = rng_below(&r, i);
            const double moved = values[other];
            values[other] = values[i - 1];
            values[i - 1] = moved;
        }
        require(sum_of(values, COUNT_OF(values)) == first);
    }
}

static int compare_numbers(const void *left, const void *right)
{
    const int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

/* Adds some of the values one by one, and the rest as up to three ascending lists of counts. */
static sample sample_of(arena *memory, int64_t *values, size_t count, rng *r)
{
    static repeated_value counted[VALUES_MAX];
    sample s = {0};
    size_t done = count >> rng_below(r, 9);
    require(sample_add(&s, memory, values, done));
    for (size_t lists = 3; lists > 0; lists--) {
        const size_t end = done + (count - done) / lists;
        qsort(values + done, end - done, sizeof *values, compare_numbers);
        size_t distinct = 0;
        for (; done < end; done++) {
            if (distinct == 0 || counted[distinct - 1].value != values[done])
                counted[distinct++] = (repeated_value){values[done], 0};
            counted[distinct - 1].count++;
        }
        require(sample_add_repeated(&s, memory, counted, distinct));
    }
    return s;
}

static void selection_agrees_with_sorting(void **state)
{
    (void)state;
    static int64_t values[VALUES_MAX], sorted[VALUES_MAX];
    rng r = rng_start(3);
    for (int round = 0; round < 300; round++) {
        const size_t count = 1 + rng_below(&r, rng_one_in(&r, 3) ? 60 : VALUES_MAX);
        const uint64_t usual_shift = rng_below(&r, 64);
        for (size_t i = 0; i < count; i++)
            sorted[i] = values[i] = (int64_t)rng_next(&r) >> (rng_one_in(&r, 100) ? rng_below(&r, 64) : usual_shift);
        qsort(sorted, count, sizeof *sorted, compare_numbers);
        const size_t ranks[] = {0, count / 100, count / 2, count / 2, count * 9 / 10, count - 1};
        int64_t chosen[COUNT_OF(ranks)];
        arena memory = {0};
        sample all = sample_of(&memory, values, count, &r);
        assert_int_equal(sample_size(&all), count);
        require(sample_select(chosen, ranks, COUNT_OF(ranks), &all, &(sample){0}, &memory));
        arena_free(&memory);
        for (size_t i = 0; i < COUNT_OF(ranks); i++)
            assert_int_equal(chosen[i], sorted[ranks[i]]);
    }
}

static void keys_keep_their_numbers_as_the_set_grows(void **state)
{
    (void)state;
    arena memory = {0};
    numbering set = {0};
    assert_int_equal(numbering_find(&set, 0), NUMBERING_NONE);
    for (uint64_t i = 0; i < 50000; i++) {
        require(numbering_reserve(&set, &memory, 2));
        assert_int_equal(numbering_add(&set, i << 44), i);
        assert_int_equal(numbering_add(&set, i / 2 << 44), i / 2);
    }
    assert_int_equal(numbering_find(&set, UINT64_C(777) << 44), 777);
    assert_int_equal(numbering_find(&set, 777), NUMBERING_NONE);
    arena_free(&memory);
}

static void raw_doubles_are_spelled_as_in_java(void **state)
{
    (void)state;
    static const struct {
        double value;
        const char *text;
    } cases[] = {{0, "0.0"},
                 {-0.0, "-0.0"},
                 {100, "100.0"},
                 {9999999, "9999999.0"},
                 {1e7, "1.0E7"},
                 {0.001, "0.001"},
                 {-0.00012, "-1.2E-4"},
                 {1710034200000, "1.7100342E12"},
                 {0.1 + 0.2, "0.30000000000000004"},
                 {DBL_MAX, "1.7976931348623157E308"},
                 {INFINITY, "Infinity"}};
    buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        buffer_clear(&text);
        agg_format_add_double(&text, &(agg_format){0}, cases[i].value);
        assert_string_equal(buffer_string(&text), cases[i].text);
    }
    buffer_free(&text);
}

static void a_pattern_rounds_the_value_and_not_its_spelling(void **state)
{
    (void)state;
    arena memory = {0};
    agg_format format;
    assert_ok(agg_format_open(&format, &memory, &(schema_field){.type = FIELD_DOUBLE}, "#,##0.0;(#)", NULL, 0, &err));
    const double values[] = {145.05, -42.55, 0.25, 1234.75};
    buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        agg_format_add_double(&text, &format, values[i]);
        buffer_add_u8(&text, ' ');
    }
    assert_string_equal(buffer_string(&text), "145.1 (42.5) 0.2 1,234.8 ");
    buffer_free(&text);
    arena_free(&memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sum_is_rounded_once),
        cmocka_unit_test(a_sum_equals_that_of_wide_integers),
        cmocka_unit_test(a_sum_ignores_order_at_any_spread),
        cmocka_unit_test(selection_agrees_with_sorting),
        cmocka_unit_test(keys_keep_their_numbers_as_the_set_grows),
        cmocka_unit_test(raw_doubles_are_spelled_as_in_java),
        cmocka_unit_test(a_pattern_rounds_the_value_and_not_its_spelling),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
