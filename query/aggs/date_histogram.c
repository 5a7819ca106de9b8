/* `date_histogram`.
 *
 * Buckets of one length take a multiplication, in keys.c. Rounding in a calendar and a zone costs far
 * more than all else that is done for a value, so it is cached. Time is cut into cells of a power of
 * two of milliseconds, no longer than a bucket. A cell then meets two buckets at most, and a value
 * finds its own with a shift and a comparison.
 */
#include "query/aggs/histogram.h"
#include "query/aggs/kinds.h"
#include "store/base/text.h"
#include <math.h>

enum { CELLS_MAX = 1 << 16 };
#define DURATION_MS_MAX (INT64_C(1) << 53) /* Sums of these stay far from where instants saturate. */

/* Two buckets, either of which may be missing: [start, middle) and [middle, end). */
typedef struct time_cell {
    int64_t start, middle, end;
    uint32_t ids[2];
} time_cell;

typedef struct date_histogram_state {
    agg_histogram_state histogram;
    time_cell *cells; /* By the low bits of a cell's number. */
    size_t cell_count;
    unsigned cell_shift;
} date_histogram_state;

static bool key_of(const agg *a, field_value *value)
{
    const agg_histogram *h = &a->histogram;
    const bool is_real = a->source.type == FIELD_DOUBLE;
    const int64_t ms = is_real ? agg_truncate(value_to_double(FIELD_DOUBLE, value->number)) : value->number;
    value->number = date_round(&h->rounding, ms);
    return (double)value->number >= h->hard.min && (double)value->number < h->hard.max;
}

static int64_t key_start(const agg *a, int64_t ms)
{
    return date_round(&a->histogram.rounding, ms);
}

static int64_t next_key(const agg *a, int64_t key)
{
    return date_round_next(&a->histogram.rounding, key);
}

/* Sets [*start, *end) to the instant's bucket. False around a change of clocks, where not all that lies
 * before the next key need belong to this one. */
static bool find_bucket(int64_t *start, int64_t *end, const agg *a, int64_t ms)
{
    *start = key_start(a, ms);
    *end = next_key(a, *start);
    return ms >= *start && ms < *end && key_start(a, *end - 1) == *start;
}

static int64_t last_alike(const agg *a, int64_t ms, int64_t limit)
{
    int64_t start, end;
    if (!find_bucket(&start, &end, a, ms))
        return ms;
    return end - 1 < limit ? end - 1 : limit;
}

/* Sets *id for an instant that its cell does not cover, and has the cell cover its bucket from now on. */
static status learn(uint32_t *id, time_cell *entry, const agg *a, int64_t ms, error_info *err)
{
    int64_t start, end;
    const status rc = agg_keys_identify(id, a, (field_value){.number = ms}, err);
    if (!find_bucket(&start, &end, a, ms))
        return rc;
    const bool holds_one = entry->start < entry->middle && entry->middle == entry->end;
    if (holds_one && entry->end == start)
        *entry = (time_cell){entry->start, start, end, {entry->ids[0], *id}};
    else if (holds_one && entry->start == end)
        *entry = (time_cell){start, end, entry->end, {*id, entry->ids[0]}};
    else
        *entry = (time_cell){start, end, end, {*id}};
    return rc;
}

static status identify_many(uint32_t *ids, const agg *a, const int64_t *values, size_t count, error_info *err)
{
    const date_histogram_state *state = a->state;
    time_cell *cells = state->cells;
    const size_t mask = state->cell_count - 1;
    const unsigned shift = state->cell_shift;
    for (size_t i = 0; i < count; i++) {
        const int64_t ms = values[i];
        time_cell *entry = &cells[((uint64_t)ms >> shift) & mask];
        if (__builtin_expect(ms >= entry->start && ms < entry->end, 1)) {
            ids[i] = entry->ids[ms >= entry->middle];
            continue;
        }
        const status rc = learn(&ids[i], entry, a, ms, err);
        if (rc != STATUS_OK)
            return rc;
    }
    return STATUS_OK;
}

/* The cache outlasts a segment, and grows to span the widest one. */
static status begin(const agg *a, error_info *err)
{
    date_histogram_state *state = a->state;
    const status rc = agg_keys_begin(a, err);
    if (rc != STATUS_OK || state->histogram.keys.slots.count > 0)
        return rc;
    const series *values = &state->histogram.keys.reader.column->values;
    const uint64_t spanned = ((uint64_t)values->max - (uint64_t)values->min) >> state->cell_shift;
    size_t count = 2;
    while (count < CELLS_MAX && count - 2 < spanned && count < values->count)
        count *= 2;
    if (count <= state->cell_count)
        return STATUS_OK;
    state->cells = arena_array(&a->work->memory, time_cell, count);
    state->cell_count = count;
    return state->cells ? STATUS_OK : error_no_memory(err);
}

static unsigned cell_shift(const date_rounding *rounding)
{
    /* The greatest power of two of milliseconds that fits each unit, on a short day too. */
    static const unsigned shifts[] = {[DATE_SECOND] = 9, [DATE_MINUTE] = 15, [DATE_HOUR] = 21,    [DATE_DAY] = 26,
                                      [DATE_WEEK] = 29,  [DATE_MONTH] = 31,  [DATE_QUARTER] = 32, [DATE_YEAR] = 34};
    return rounding->fixed_ms ? 63 - (unsigned)__builtin_clzll((uint64_t)rounding->fixed_ms) : shifts[rounding->unit];
}

static status parse_interval(date_rounding *rounding, const agg *a, json_object *body, error_info *err)
{
    json_object *calendar = json_member(body, "calendar_interval"), *fixed = json_member(body, "fixed_interval");
    json_object *either = json_member(body, "interval");
    if ((calendar != NULL) + (fixed != NULL) + (either != NULL) != 1)
        return agg_refuse(err, "[%.200s] needs just one of [calendar_interval] and [fixed_interval]", a->name);
    const slice text = json_text(calendar ? calendar : fixed ? fixed : either);
    if (fixed == NULL && date_unit_parse(&rounding->unit, text))
        return STATUS_OK;
    if (calendar != NULL)
        return agg_refuse(err, "The supplied interval [%.*s] could not be parsed as a calendar interval.",
                          SLICE_ARGS(text));
    const bool parsed = json_object_is_type(either, json_type_int) ? text_parse_int(&rounding->fixed_ms, text)
                                                                   : text_parse_duration(&rounding->fixed_ms, text);
    if (!parsed || rounding->fixed_ms <= 0 || rounding->fixed_ms > DURATION_MS_MAX)
        return agg_refuse(err, "[fixed_interval] must be a positive number of ms, s, m, h or d, not [%.*s]",
                          SLICE_ARGS(text));
    return STATUS_OK;
}

static status parse_offset(int64_t *ms, json_object *json, error_info *err)
{
    if (!json_object_is_type(json, json_type_string))
        return json_option_int(ms, json, "offset", -DURATION_MS_MAX, DURATION_MS_MAX, err);
    const slice text = json_text(json);
    const bool negative = slice_starts_with(text, SLICE_LITERAL("-"));
    if (!text_parse_duration(ms, slice_drop(text, negative || slice_starts_with(text, SLICE_LITERAL("+")))) ||
        *ms > DURATION_MS_MAX)
        return agg_refuse(err, "[offset] must be a time such as +6h, not [%.*s]", SLICE_ARGS(text));
    *ms = negative ? -*ms : *ms;
    return STATUS_OK;
}

static void round_bounds(agg_bounds *bounds, date_rounding rounding)
{
    rounding.offset_ms = 0;
    if (isfinite(bounds->min))
        bounds->min = (double)date_round(&rounding, agg_truncate(bounds->min));
    if (isfinite(bounds->max))
        bounds->max = (double)date_round(&rounding, agg_truncate(bounds->max));
}

static status parse(agg *a, json_object *body, error_info *err)
{
    static const char *const known[] = {AGG_HISTOGRAM_OPTIONS, "calendar_interval", "fixed_interval", "time_zone",
                                        NULL};
    agg_histogram *h = &a->histogram;
    status rc = agg_source_parse(a, body, known, AGG_WANTS_DATES, err);
    if (rc == STATUS_OK)
        rc = parse_interval(&h->rounding, a, body, err);
    if (rc == STATUS_OK)
        rc = parse_offset(&h->rounding.offset_ms, json_member(body, "offset"), err);
    if (rc == STATUS_OK)
        rc = agg_histogram_parse(a, body, sizeof(date_histogram_state), err);
    if (rc != STATUS_OK)
        return rc;
    h->rounding.zone = a->source.format.dates.zone;
    round_bounds(&h->extended, h->rounding);
    round_bounds(&h->hard, h->rounding);

    date_histogram_state *state = a->state;
    state->cell_shift = cell_shift(&h->rounding);
    agg_histogram_state *common = &state->histogram;
    common->keys.key_of = key_of;
    common->keys.identify_many = a->source.type == FIELD_LONG ? identify_many : NULL;
    common->keys.key_start = key_start;
    if (h->rounding.zone == NULL && (h->rounding.fixed_ms != 0 || h->rounding.unit <= DATE_WEEK))
        common->keys.key_width = (uint64_t)next_key(a, key_start(a, 0)) - (uint64_t)key_start(a, 0);
    common->next_key = next_key;
    common->keys.last_alike = a->source.type == FIELD_LONG ? last_alike : NULL;
    common->has_first = isfinite(h->extended.min);
    common->has_last = isfinite(h->extended.max);
    common->first = agg_truncate(h->extended.min + (double)h->rounding.offset_ms);
    common->last = agg_truncate(h->extended.max + (double)h->rounding.offset_ms);
    return STATUS_OK;
}

const agg_ops agg_date_histogram_ops = {
    .parse = parse,
    .begin = begin,
    .collect = agg_keys_collect,
    .can_count = agg_histogram_can_count,
    .count = agg_histogram_count,
    .end = agg_keys_end,
    .write = agg_histogram_write,
};
