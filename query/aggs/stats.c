/* `min`, `max`, `sum`, `avg`, `value_count`, `stats` and `extended_stats`: each keeps the part of one
 * summary that it shows. Integers are summed as integers, and doubles by sum.h, so both exactly. */
#include "query/aggs/absorb.h"
#include "query/aggs/kinds.h"
#include "query/aggs/sum.h"
#include "query/aggs/value_counts.h"
#include <math.h>

_Static_assert((size_t)AGG_BATCH <= (size_t)SUM_MANY_MAX, "a chunk is summed at once");

typedef struct tally {
    uint64_t count;
    wide_integer integer_sum;
} tally;

typedef struct extremes {
    bool is_set;
    int64_t min, max;
} extremes;

/* Each array is by owner, and stays empty unless the aggregation needs it. */
typedef struct stats_state {
    agg_reader reader;
    value_counts counts;
    sum_scratch *scratch; /* Or NULL. */
    tally *tallies;
    extremes *extremes;
    exact_sum *sums, *squares;
    size_t tally_capacity, extremes_capacity, sum_capacity, square_capacity;
} stats_state;

static bool needs_extremes(const agg *a)
{
    return a->kind == AGG_MIN || a->kind == AGG_MAX || agg_summary_shows_many(a);
}

static bool needs_sum(const agg *a)
{
    return a->kind == AGG_SUM || a->kind == AGG_AVG || agg_summary_shows_many(a);
}

static bool sums_doubles(const agg *a)
{
    return a->kind == AGG_EXTENDED_STATS || (needs_sum(a) && a->source.type == FIELD_DOUBLE);
}

static status parse(agg *a, json_object *body, error_info *err)
{
    static const char *const known[] = {"sigma", AGG_SOURCE_OPTIONS, "format", NULL};
    a->state = arena_new(&a->work->memory, stats_state);
    if (a->state == NULL)
        return error_no_memory(err);
    status rc = agg_source_parse(a, body, a->kind == AGG_EXTENDED_STATS ? known : known + 1,
                                 a->kind == AGG_VALUE_COUNT ? AGG_WANTS_ANY : AGG_WANTS_NUMBERS, err);
    if (rc != STATUS_OK)
        return rc;
    json_object *sigma = json_member(body, "sigma");
    a->sigma = 2;
    rc = json_option_double(&a->sigma, sigma, "sigma", err);
    if (rc == STATUS_OK && a->sigma < 0)
        rc = agg_refuse(err, "[sigma] must be greater than or equal to 0. Found [%.*s] in [%.200s]",
                        SLICE_ARGS(agg_double_text(a, a->sigma)), a->name);
    if (rc != STATUS_OK)
        err->type = "x_content_parse_exception";
    return rc;
}

static status begin(const agg *a, error_info *err)
{
    stats_state *s = a->state;
    const status rc = agg_reader_open(&s->reader, a, err);
    if (rc == STATUS_OK)
        value_counts_begin(&s->counts, a, &s->reader);
    return rc;
}

static bool reserve(const agg *a, size_t owner_count, bool has_doubles)
{
    stats_state *s = a->state;
    arena *memory = &a->work->memory;
    return arena_reserve(memory, s->tallies, s->tally_capacity, owner_count) &&
           (!needs_extremes(a) || arena_reserve(memory, s->extremes, s->extremes_capacity, owner_count)) &&
           (!(needs_sum(a) && has_doubles) || arena_reserve(memory, s->sums, s->sum_capacity, owner_count)) &&
           (a->kind != AGG_EXTENDED_STATS || arena_reserve(memory, s->squares, s->square_capacity, owner_count));
}

static void add_tallies(tally *tallies, const agg_chunk *chunk, bool with_sum)
{
    const size_t count = chunk->count;
    const uint32_t *owners = chunk->owners;
    if (owners == NULL) {
        wide_integer sum = 0;
        for (size_t i = 0; with_sum && i < count; i++)
            sum += chunk->values[i];
        tallies->count += count;
        tallies->integer_sum += sum;
        return;
    }
    for (size_t i = 0; i < count; i++) {
        tally *to = &tallies[owners[i]];
        to->count++;
        if (with_sum)
            to->integer_sum += chunk->values[i];
    }
}

static void widen_extremes(extremes *e, int64_t min, int64_t max)
{
    if (__builtin_expect(!e->is_set, 0))
        *e = (extremes){true, min, max};
    e->min = min < e->min ? min : e->min;
    e->max = max > e->max ? max : e->max;
}

static void add_extremes(extremes *by_owner, const agg_chunk *chunk)
{
    const size_t count = chunk->count;
    const int64_t *values = chunk->values;
    if (chunk->owners == NULL) {
        extremes local = {true, values[0], values[0]};
        for (size_t i = 1; i < count; i++)
            widen_extremes(&local, values[i], values[i]);
        widen_extremes(by_owner, local.min, local.max);
        return;
    }
    for (size_t i = 0; i < count; i++)
        widen_extremes(&by_owner[chunk->owners[i]], values[i], values[i]);
}

static void add_doubles(exact_sum *sums, sum_scratch *scratch, const double *values, const agg_chunk *chunk)
{
    const uint32_t *owners = chunk->owners;
    if (scratch != NULL)
        exact_sum_add_many(sums, scratch, values, chunk->count);
    for (size_t i = 0, count = scratch ? 0 : chunk->count; i < count; i++)
        exact_sum_add(&sums[owners ? owners[i] : 0], values[i]);
}

static void add_sums(const agg *a, const agg_chunk *chunk)
{
    stats_state *s = a->state;
    const size_t count = chunk->count;
    double values[AGG_BATCH];
    if (a->source.type == FIELD_DOUBLE) {
        for (size_t i = 0; i < count; i++)
            values[i] = value_to_double(FIELD_DOUBLE, chunk->values[i]);
        add_doubles(s->sums, s->scratch, values, chunk);
    }
    if (a->kind == AGG_EXTENDED_STATS) {
        for (size_t i = 0; i < count; i++) {
            const double value = a->source.type == FIELD_DOUBLE ? values[i] : (double)chunk->values[i];
            values[i] = value * value;
        }
        add_doubles(s->squares, s->scratch, values, chunk);
    }
}

static status collect(const agg *a, const agg_batch *batch, error_info *err)
{
    stats_state *s = a->state;
    if (!reserve(a, batch->owner_count, a->source.type == FIELD_DOUBLE))
        return error_no_memory(err);
    if (value_counts_take(&s->counts, a, batch))
        return STATUS_OK;
    if (s->scratch == NULL && a->has_one_owner && sums_doubles(a) && batch->count == AGG_BATCH)
        s->scratch = arena_new(&a->work->memory, sum_scratch);
    agg_chunk chunk;
    for (agg_read_first(&chunk, &s->reader, batch); chunk.count > 0; agg_read_next(&chunk, &s->reader, batch)) {
        const status rc = agg_spend(a->work, chunk.count, err);
        if (rc != STATUS_OK)
            return rc;
        if (a->kind != AGG_MIN && a->kind != AGG_MAX)
            add_tallies(s->tallies, &chunk, a->source.type == FIELD_LONG && needs_sum(a));
        if (needs_extremes(a))
            add_extremes(s->extremes, &chunk);
        if (sums_doubles(a))
            add_sums(a, &chunk);
    }
    return STATUS_OK;
}

static status add_counted(const agg *a, error_info *err)
{
    (void)err;
    stats_state *s = a->state;
    int64_t value;
    for (uint32_t count; value_counts_next(&value, &count, &s->counts);) {
        const double real = value_to_double(a->source.type, value);
        s->tallies->count += count;
        if (needs_extremes(a))
            widen_extremes(s->extremes, value, value);
        if (needs_sum(a) && a->source.type == FIELD_LONG)
            s->tallies->integer_sum += (wide_integer)value * count;
        else if (needs_sum(a))
            exact_sum_add_times(s->sums, real, count);
        if (a->kind == AGG_EXTENDED_STATS)
            exact_sum_add_times(s->squares, real * real, count);
    }
    return STATUS_OK;
}

/* The extremes of a whole column are its bounds. */
static bool can_count(const agg *a, const column_range *range)
{
    const agg_reader *reader = &((stats_state *)a->state)->reader;
    return (a->kind == AGG_MIN || a->kind == AGG_MAX) && range == NULL && !reader->widens && !reader->fills;
}

static status take_bounds(const agg *a, error_info *err)
{
    stats_state *s = a->state;
    const series *values = &s->reader.column->values;
    if (!reserve(a, 1, false))
        return error_no_memory(err);
    if (values->count > 0)
        widen_extremes(s->extremes, values->min, values->max);
    return STATUS_OK;
}

static int64_t number_of(const agg *a, double value)
{
    return a->source.type == FIELD_DOUBLE ? value_of_double(value) : agg_truncate(value);
}

status agg_absorb_summary(const agg *a, uint32_t owner, const agg_summary *summary, error_info *err)
{
    stats_state *s = a->state;
    if (summary->count == 0)
        return STATUS_OK;
    if (!reserve(a, (size_t)owner + 1, true))
        return error_no_memory(err);
    s->tallies[owner].count += summary->count;
    if (needs_extremes(a))
        widen_extremes(&s->extremes[owner], number_of(a, summary->min), number_of(a, summary->max));
    if (needs_sum(a))
        exact_sum_add(&s->sums[owner], summary->sum);
    if (a->kind == AGG_EXTENDED_STATS)
        exact_sum_add(&s->squares[owner], summary->sum_of_squares);
    return STATUS_OK;
}

static agg_summary summarise(const agg *a, uint32_t owner)
{
    const stats_state *s = a->state;
    agg_summary summary = {.min = INFINITY, .max = -INFINITY};
    if (owner < s->tally_capacity) {
        summary.count = s->tallies[owner].count;
        summary.sum = a->source.type == FIELD_LONG ? (double)s->tallies[owner].integer_sum : 0;
    }
    if (owner < s->extremes_capacity && s->extremes[owner].is_set) {
        summary.min = value_to_double(a->source.type, s->extremes[owner].min);
        summary.max = value_to_double(a->source.type, s->extremes[owner].max);
    }
    if (owner < s->sum_capacity)
        summary.sum += exact_sum_value(&s->sums[owner]);
    if (owner < s->square_capacity)
        summary.sum_of_squares = exact_sum_value(&s->squares[owner]);
    return summary;
}

static status take_measure(double *out, const agg *a, uint32_t owner, size_t which, error_info *err)
{
    (void)err;
    const agg_summary summary = summarise(a, owner);
    *out = agg_summary_measure(a, &summary, which);
    return STATUS_OK;
}

static status write_result(buffer *out, const agg *a, uint32_t owner, error_info *err)
{
    (void)err;
    const agg_summary summary = summarise(a, owner);
    agg_summary_write(out, a, &summary);
    return STATUS_OK;
}

const agg_ops agg_stats_ops = {
    .parse = parse,
    .begin = begin,
    .collect = collect,
    .can_count = can_count,
    .count = take_bounds,
    .end = add_counted,
    .write = write_result,
    .find_measure = agg_summary_find_measure,
    .measure = take_measure,
};
