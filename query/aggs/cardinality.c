/* `cardinality`: the exact number of distinct values, which is that of the buckets that `terms` would have. */
#include "query/aggs/absorb.h"
#include "query/aggs/keys.h"
#include "query/aggs/kinds.h"

typedef struct cardinality_state {
    agg_keys keys;
    uint64_t *absorbed; /* By owner. */
    size_t absorbed_capacity;
} cardinality_state;

static status parse(agg *a, json_object *body, error_info *err)
{
    static const char *const known[] = {AGG_SOURCE_OPTIONS, "precision_threshold", "execution_hint", NULL};
    a->precision_threshold = -1;
    status rc = agg_source_parse(a, body, known, AGG_WANTS_ANY, err);
    if (rc == STATUS_OK)
        rc = json_option_int(&a->precision_threshold, json_member(body, "precision_threshold"), "precision_threshold",
                             0, INT32_MAX, err);
    return rc == STATUS_OK ? agg_keys_open(a, sizeof(cardinality_state), err) : rc;
}

static uint64_t count_values(const agg *a, uint32_t owner)
{
    const cardinality_state *state = a->state;
    uint64_t count = owner < state->absorbed_capacity ? state->absorbed[owner] : 0;
    for (uint32_t bucket = agg_buckets_first(a, owner); bucket != AGG_EMPTY; bucket = agg_buckets_next(a, bucket))
        count++;
    return count;
}

static status write_result(buffer *out, const agg *a, uint32_t owner, error_info *err)
{
    (void)err;
    json_put_uint(out, "value", count_values(a, owner));
    return STATUS_OK;
}

static bool find_measure(size_t *out, const agg *a, const char *name)
{
    (void)a;
    *out = 0;
    return name == NULL || strcmp(name, "value") == 0;
}

static status take_measure(double *out, const agg *a, uint32_t owner, size_t which, error_info *err)
{
    (void)which;
    (void)err;
    *out = (double)count_values(a, owner);
    return STATUS_OK;
}

status agg_absorb_cardinality(const agg *a, uint32_t owner, uint64_t count, error_info *err)
{
    cardinality_state *state = a->state;
    if (!arena_reserve(&a->work->memory, state->absorbed, state->absorbed_capacity, (size_t)owner + 1))
        return error_no_memory(err);
    state->absorbed[owner] = count;
    return STATUS_OK;
}

const agg_ops agg_cardinality_ops = {
    .parse = parse,
    .begin = agg_keys_begin,
    .collect = agg_keys_collect,
    .can_count = agg_keys_can_count_terms,
    .count = agg_keys_count_terms,
    .end = agg_keys_end,
    .finish = agg_keys_finish,
    .write = write_result,
    .find_measure = find_measure,
    .measure = take_measure,
};
