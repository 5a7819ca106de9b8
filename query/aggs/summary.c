#include "query/aggs/summary.h"
#include "query/aggs/node.h"
#include <math.h>

typedef enum measure {
    COUNT,
    MIN,
    MAX,
    AVG,
    SUM,
    SUM_OF_SQUARES,
    VARIANCE,
    VARIANCE_POPULATION,
    VARIANCE_SAMPLING,
    DEVIATION,
    DEVIATION_POPULATION,
    DEVIATION_SAMPLING,
    UPPER,
    LOWER,
    UPPER_POPULATION,
    LOWER_POPULATION,
    UPPER_SAMPLING,
    LOWER_SAMPLING,
    MEASURE_COUNT,
} measure;

/* As an `order` names them. In a reply, the bounds go without their BOUND_PREFIX. */
#define BOUND_PREFIX "std_"
static const char *const measure_names[MEASURE_COUNT] = {
    "count",
    "min",
    "max",
    "avg",
    "sum",
    "sum_of_squares",
    "variance",
    "variance_population",
    "variance_sampling",
    "std_deviation",
    "std_deviation_population",
    "std_deviation_sampling",
    "std_upper",
    "std_lower",
    "std_upper_population",
    "std_lower_population",
    "std_upper_sampling",
    "std_lower_sampling",
};

static double variance(const agg_summary *summary, bool of_sample)
{
    const double count = (double)summary->count, divisor = count - of_sample;
    if (divisor <= 0)
        return NAN;
    const double result = (summary->sum_of_squares - summary->sum * summary->sum / count) / divisor;
    return result < 0 ? 0 : result;
}

double agg_summary_measure(const agg *a, const agg_summary *summary, size_t which)
{
    const double mean = summary->count ? summary->sum / (double)summary->count : NAN;
    if (which <= SUM_OF_SQUARES)
        return (const double[]){(double)summary->count, summary->min,           summary->max, mean,
                                summary->sum,           summary->sum_of_squares}[which];
    if (which < DEVIATION)
        return variance(summary, which == VARIANCE_SAMPLING);
    const double deviation = sqrt(variance(summary, which == DEVIATION_SAMPLING || which >= UPPER_SAMPLING));
    if (which < UPPER)
        return deviation;
    return (which - UPPER) % 2 == 0 ? mean + deviation * a->sigma : mean - deviation * a->sigma;
}

static measure only_measure(const agg *a)
{
    return a->kind == AGG_MIN   ? MIN
           : a->kind == AGG_MAX ? MAX
           : a->kind == AGG_SUM ? SUM
           : a->kind == AGG_AVG ? AVG
                                : COUNT;
}

bool agg_summary_find_measure(size_t *out, const agg *a, const char *name)
{
    if (!agg_summary_shows_many(a)) {
        *out = only_measure(a);
        return name == NULL || strcmp(name, "value") == 0;
    }
    for (*out = 0; name != NULL && *out < (a->kind == AGG_STATS ? SUM + 1 : MEASURE_COUNT); ++*out)
        if (strcmp(name, measure_names[*out]) == 0)
            return true;
    return false;
}

static void put_number(buffer *out, const char *name, double value, bool exists)
{
    if (exists)
        json_put_double(out, name, value);
    else
        json_put_raw(out, name, "null");
}

static void write_one(buffer *out, const agg *a, const agg_summary *summary)
{
    const double value = agg_summary_measure(a, summary, only_measure(a));
    const bool exists = a->kind == AGG_SUM || summary->count > 0 || summary->min <= summary->max;
    put_number(out, "value", value, exists);
    if (exists)
        agg_put_as_string(out, a, "value", value);
}

static void write_bounds(buffer *out, const agg *a, const agg_summary *summary, bool as_strings)
{
    json_put_raw(out, as_strings ? "std_deviation_bounds_as_string" : "std_deviation_bounds", "{");
    for (measure m = UPPER; m < MEASURE_COUNT; m++) {
        const char *name = measure_names[m] + strlen(BOUND_PREFIX);
        if (as_strings)
            json_put_slice(out, name, agg_double_text(a, agg_summary_measure(a, summary, m)));
        else
            put_number(out, name, agg_summary_measure(a, summary, m), summary->count > 0);
    }
    buffer_add_u8(out, '}');
}

static void write_many(buffer *out, const agg *a, const agg_summary *summary)
{
    const bool is_extended = a->kind == AGG_EXTENDED_STATS;
    const measure last = is_extended ? DEVIATION_SAMPLING : SUM;
    json_put_uint(out, "count", summary->count);
    for (measure m = MIN; m <= last; m++)
        put_number(out, measure_names[m], agg_summary_measure(a, summary, m), summary->count > 0 || m == SUM);
    if (is_extended)
        write_bounds(out, a, summary, false);
    if (summary->count == 0 || a->source.format.kind == AGG_FORMAT_RAW)
        return;
    for (measure m = MIN; m <= last; m++)
        agg_put_as_string(out, a, measure_names[m], agg_summary_measure(a, summary, m));
    if (is_extended)
        write_bounds(out, a, summary, true);
}

void agg_summary_write(buffer *out, const agg *a, const agg_summary *summary)
{
    if (a->kind == AGG_VALUE_COUNT)
        json_put_uint(out, "value", summary->count);
    else if (agg_summary_shows_many(a))
        write_many(out, a, summary);
    else
        write_one(out, a, summary);
}
