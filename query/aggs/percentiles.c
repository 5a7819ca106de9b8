/* `percentiles`, exactly: all values are kept. The p-th percentile of n values is the one at rank
 * floor(p / 100 * n), from 0, as OpenSearch has it while its digest still holds each value apart. */
#include "query/aggs/absorb.h"
#include "query/aggs/kinds.h"
#include "query/aggs/sample.h"
#include "query/aggs/value_counts.h"
#include "store/base/text.h"
#include <math.h>
#include <stdlib.h>

enum { PERCENTS_MAX = 1024 };

typedef struct bucket_values {
    sample values;
    double *results; /* One for each percent, once somebody has asked; `values` are then spent. */
} bucket_values;

typedef struct percentiles_state {
    agg_reader reader;
    value_counts counts;
    bucket_values *by_owner;
    size_t owner_capacity;
    sample spare;
} percentiles_state;

static int compare_doubles(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static status parse_percents(agg *a, json_object *list, error_info *err)
{
    static const double usual[] = {1, 5, 25, 50, 75, 95, 99};
    const size_t count = list ? json_list_count(list) : COUNT_OF(usual);
    if (count == 0 || count > PERCENTS_MAX)
        return agg_refuse(err, "[percents] takes from 1 to %d values", PERCENTS_MAX);
    double *items = arena_array(&a->work->memory, double, count);
    if (items == NULL)
        return error_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        items[i] = list ? -1 : usual[i];
        const status rc = json_option_double(&items[i], json_list_at(list, i), "percents", err);
        if (rc != STATUS_OK)
            return rc;
        if (items[i] < 0 || items[i] > 100)
            return agg_refuse(err, "[percents] must be from 0 to 100, not [%.*s]",
                              SLICE_ARGS(json_text(json_list_at(list, i))));
    }
    qsort(items, count, sizeof *items, compare_doubles);
    a->percents.items = items;
    a->percents.count = 1;
    for (size_t i = 1; i < count; i++)
        if (items[i] != items[a->percents.count - 1])
            items[a->percents.count++] = items[i];
    return STATUS_OK;
}

static status parse(agg *a, json_object *body, error_info *err)
{
    static const char *const known[] = {AGG_SOURCE_OPTIONS, "format", "percents", "keyed", "tdigest", NULL};
    a->keyed = true;
    a->state = arena_new(&a->work->memory, percentiles_state);
    status rc = a->state ? agg_source_parse(a, body, known, AGG_WANTS_NUMBERS, err) : error_no_memory(err);
    if (rc == STATUS_OK)
        rc = json_option_bool(&a->keyed, json_member(body, "keyed"), "keyed", err);
    json_object *digest = json_member(body, "tdigest");
    if (rc == STATUS_OK && digest != NULL)
        rc = json_check_keys(digest, "tdigest", (const char *const[]){"compression", NULL}, err);
    if (rc == STATUS_OK)
        rc = json_option_double(&a->percents.compression, json_member(digest, "compression"), "compression", err);
    return rc == STATUS_OK ? parse_percents(a, json_member(body, "percents"), err) : rc;
}

static status begin(const agg *a, error_info *err)
{
    percentiles_state *state = a->state;
    const status rc = agg_reader_open(&state->reader, a, err);
    if (rc == STATUS_OK)
        value_counts_begin(&state->counts, a, &state->reader);
    return rc;
}

static bool keep_values(bucket_values *by_owner, arena *memory, const agg_chunk *chunk)
{
    if (chunk->owners == NULL)
        return sample_add(&by_owner->values, memory, chunk->values, chunk->count);
    for (size_t i = 0; i < chunk->count; i++)
        if (!sample_add(&by_owner[chunk->owners[i]].values, memory, &chunk->values[i], 1))
            return false;
    return true;
}

static status collect(const agg *a, const agg_batch *batch, error_info *err)
{
    percentiles_state *state = a->state;
    arena *memory = &a->work->memory;
    if (!arena_reserve(memory, state->by_owner, state->owner_capacity, batch->owner_count))
        return error_no_memory(err);
    if (value_counts_take(&state->counts, a, batch))
        return STATUS_OK;
    agg_chunk chunk;
    for (agg_read_first(&chunk, &state->reader, batch); chunk.count > 0; agg_read_next(&chunk, &state->reader, batch)) {
        const status rc =
            keep_values(state->by_owner, memory, &chunk) ? agg_spend(a->work, chunk.count, err) : error_no_memory(err);
        if (rc != STATUS_OK)
            return rc;
    }
    return STATUS_OK;
}

static status end_segment(const agg *a, error_info *err)
{
    percentiles_state *state = a->state;
    if (state->counts.by_code == NULL)
        return STATUS_OK;
    repeated_value *counted = arena_alloc(&a->work->segment_memory, state->counts.code_count * sizeof *counted);
    size_t distinct = 0;
    int64_t value;
    for (uint32_t count; counted != NULL && value_counts_next(&value, &count, &state->counts);)
        counted[distinct++] = (repeated_value){value, count};
    return counted != NULL && sample_add_repeated(&state->by_owner->values, &a->work->memory, counted, distinct)
               ? agg_spend(a->work, distinct, err)
               : error_no_memory(err);
}

static status compute(bucket_values *bucket, const agg *a, error_info *err)
{
    percentiles_state *state = a->state;
    const agg_percents *percents = &a->percents;
    const uint64_t size = sample_size(&bucket->values);
    size_t ranks[PERCENTS_MAX];
    int64_t chosen[PERCENTS_MAX];
    for (size_t i = 0; i < percents->count; i++) {
        const size_t rank = (size_t)(percents->items[i] / 100 * (double)size);
        ranks[i] = rank < size ? rank : size - 1;
    }
    double *results = arena_array(&a->work->memory, double, percents->count);
    if (results == NULL ||
        !sample_select(chosen, ranks, percents->count, &bucket->values, &state->spare, &a->work->memory))
        return error_no_memory(err);
    for (size_t i = 0; i < percents->count; i++)
        results[i] = value_to_double(a->source.type, chosen[i]);
    bucket->results = results;
    return agg_spend(a->work, size + percents->count, err);
}

static status take_measure(double *out, const agg *a, uint32_t owner, size_t which, error_info *err)
{
    const percentiles_state *state = a->state;
    bucket_values *bucket = owner < state->owner_capacity ? &state->by_owner[owner] : &(bucket_values){0};
    const status rc = bucket->results == NULL && sample_size(&bucket->values) > 0 ? compute(bucket, a, err) : STATUS_OK;
    *out = bucket->results ? bucket->results[which] : NAN;
    return rc;
}

static bool find_measure(size_t *out, const agg *a, const char *name)
{
    double percent;
    if (name == NULL || !text_parse_double(&percent, slice_of_string(name)))
        return false;
    for (*out = 0; *out < a->percents.count; ++*out)
        if (a->percents.items[*out] == percent)
            return true;
    return false;
}

static void put_value(buffer *out, const agg *a, const char *name, double value)
{
    if (isnan(value)) {
        json_put_raw(out, name, "null");
    } else {
        json_put_double(out, name, value);
        agg_put_as_string(out, a, name, value);
    }
}

static status write_result(buffer *out, const agg *a, uint32_t owner, error_info *err)
{
    buffer name = {0};
    status rc = STATUS_OK;
    json_put_raw(out, "values", a->keyed ? "{" : "[");
    for (size_t i = 0; i < a->percents.count && rc == STATUS_OK; i++) {
        double value;
        rc = take_measure(&value, a, owner, i, err);
        if (a->keyed) {
            name.size = 0;
            agg_format_add_double(&name, &(agg_format){0}, a->percents.items[i]);
            put_value(out, a, buffer_string(&name), value);
        } else {
            json_add_comma(out);
            buffer_add_u8(out, '{');
            json_put_double(out, "key", a->percents.items[i]);
            put_value(out, a, "value", value);
            buffer_add_u8(out, '}');
        }
    }
    buffer_add_u8(out, a->keyed ? '}' : ']');
    if (rc == STATUS_OK)
        rc = buffer_status(&name, err);
    buffer_free(&name);
    return rc;
}

status agg_absorb_percentiles(const agg *a, uint32_t owner, const double *values, error_info *err)
{
    percentiles_state *state = a->state;
    double *results = arena_array(&a->work->memory, double, a->percents.count);
    if (results == NULL || !arena_reserve(&a->work->memory, state->by_owner, state->owner_capacity, (size_t)owner + 1))
        return error_no_memory(err);
    state->by_owner[owner].results = memcpy(results, values, a->percents.count * sizeof *values);
    return STATUS_OK;
}

const agg_ops agg_percentiles_ops = {
    .parse = parse,
    .begin = begin,
    .collect = collect,
    .end = end_segment,
    .write = write_result,
    .find_measure = find_measure,
    .measure = take_measure,
};
