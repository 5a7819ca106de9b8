/* Gives keys their ids. */
#include "query/aggs/keys.h"
#include "query/aggs/sum.h"

/* A mixed key is interned as its number and then its rest, big-endian and with the sign flipped to sort. */
enum { MIXED_NUMBER_BYTES = 8, MIXED_REST_BYTES = 8 };
#define REST_BIAS (UINT64_C(1) << 63)

static void free_strings(void *strings)
{
    intern_free(strings);
}

static bool is_mixed(const agg *a)
{
    if (a->source.type != FIELD_DOUBLE || a->source.has_missing || (a->kind != AGG_TERMS && a->kind != AGG_CARDINALITY))
        return false;
    for (size_t table = 0; table < a->work->table_count; table++)
        if (a->source.fields[table] != NULL && !field_type_is_floating(a->source.fields[table]->type))
            return true;
    return false;
}

status agg_keys_open(agg *a, size_t state_bytes, error_info *err)
{
    agg_keys *keys = arena_zalloc(&a->work->memory, 1, state_bytes);
    if (keys == NULL || !arena_own(&a->work->memory, &keys->strings, free_strings))
        return error_no_memory(err);
    a->state = keys;
    keys->is_mixed = is_mixed(a);
    keys->only_counts =
        a->has_one_owner && a->children.count == 0 && !(a->kind == AGG_TERMS && a->terms.min_doc_count == 0);
    const bool counts_terms = keys->only_counts && field_type_has_bytes(a->source.type) && !a->source.has_missing;
    const status rc = counts_terms ? term_counts_open(&keys->counts, a->work, err) : STATUS_OK;
    return rc == STATUS_OK ? agg_buckets_open(a, err) : rc;
}

uint32_t agg_keys_count(const agg *a)
{
    const agg_keys *keys = a->state;
    return keys->strings.count + keys->numbers.count + (uint32_t)keys->counted_count;
}

field_value agg_keys_get(const agg *a, uint32_t id)
{
    const agg_keys *keys = a->state;
    if (field_type_has_bytes(a->source.type))
        return (field_value){.bytes = keys->counted ? keys->counted[id] : keys->strings.strings[id]};
    if (!keys->is_mixed)
        return (field_value){.number = (int64_t)keys->numbers.keys[id]};
    const slice both = keys->strings.strings[id];
    return (field_value){(int64_t)load_u64le(both.data), slice_drop(both, MIXED_NUMBER_BYTES)};
}

bool agg_keys_as_integer(int64_t *out, const agg *a, field_value key)
{
    const agg_keys *keys = a->state;
    const int64_t rest = keys->is_mixed ? (int64_t)(load_u64be(key.bytes.data) ^ REST_BIAS) : 0;
    if (!keys->is_mixed || (keys->met_fractions && rest == 0))
        return false;
    *out = (int64_t)((wide_integer)value_to_double(FIELD_DOUBLE, key.number) + rest);
    return true;
}

static status add_string(uint32_t *id, const agg *a, slice key, error_info *err)
{
    agg_keys *keys = a->state;
    const size_t bytes_before = intern_bytes(&keys->strings);
    *id = intern_add(&keys->strings, key);
    a->work->other_bytes += intern_bytes(&keys->strings) - bytes_before;
    return *id != INTERN_NONE ? STATUS_OK : error_no_memory(err);
}

status agg_keys_add_mixed(uint32_t *id, const agg *a, field_type type, int64_t number, error_info *err)
{
    const double real = value_to_double(type, number);
    const bool is_fraction = field_type_is_floating(type);
    ((agg_keys *)a->state)->met_fractions |= is_fraction;
    uint8_t both[MIXED_NUMBER_BYTES + MIXED_REST_BYTES];
    store_u64le(both, (uint64_t)value_of_double(real));
    store_u64be(both + MIXED_NUMBER_BYTES, (is_fraction ? 0 : (uint64_t)(number - (wide_integer)real)) ^ REST_BIAS);
    return add_string(id, a, slice_of(both, sizeof both), err);
}

status agg_keys_add(uint32_t *id, const agg *a, field_value key, error_info *err)
{
    agg_keys *keys = a->state;
    if (field_type_has_bytes(a->source.type))
        return add_string(id, a, key.bytes, err);
    if (keys->is_mixed)
        return agg_keys_add_mixed(id, a, FIELD_DOUBLE, key.number, err);
    if (!numbering_reserve(&keys->numbers, &a->work->memory, 1))
        return error_no_memory(err);
    *id = numbering_add(&keys->numbers, (uint64_t)key.number);
    return STATUS_OK;
}

status agg_keys_identify(uint32_t *id, const agg *a, field_value value, error_info *err)
{
    const agg_keys *keys = a->state;
    *id = AGG_KEY_NONE;
    return keys->key_of == NULL || keys->key_of(a, &value) ? agg_keys_add(id, a, value, err) : STATUS_OK;
}

/* Counted terms are distinct, so they need hashing only to merge with those of a remote index. */
static status add_counted(uint32_t *id, const agg *a, slice term, error_info *err)
{
    agg_keys *keys = a->state;
    if (keys->strings.count > 0)
        return add_string(id, a, term, err);
    *id = (uint32_t)keys->counted_count;
    keys->counted[keys->counted_count++] = term;
    return STATUS_OK;
}

/* Room for all of a run's terms at once, since growing by steps would touch twice the memory. */
static bool reserve_counted(const agg *a, slice run)
{
    agg_keys *keys = a->state;
    slice term;
    size_t count = 0;
    for (uint64_t doc_count; term_counts_next(&term, &doc_count, &run);)
        count++;
    arena *memory = &a->work->memory;
    return keys->strings.count > 0 ||
           (arena_reserve(memory, keys->counted, keys->counted_capacity, count) &&
            arena_reserve(memory, a->buckets->doc_counts, a->buckets->doc_count_capacity, count));
}

status agg_keys_finish(const agg *a, error_info *err)
{
    const agg_keys *keys = a->state;
    slice run = SLICE_EMPTY;
    status rc = keys->counts ? term_counts_finish(&run, keys->counts, err) : STATUS_OK;
    if (rc == STATUS_OK && !reserve_counted(a, run))
        rc = error_no_memory(err);
    field_value key = {0};
    for (uint64_t doc_count; rc == STATUS_OK && term_counts_next(&key.bytes, &doc_count, &run);) {
        if (keys->key_of != NULL && !keys->key_of(a, &key))
            continue;
        uint32_t id = 0, bucket;
        rc = add_counted(&id, a, key.bytes, err);
        if (rc == STATUS_OK)
            rc = agg_buckets_add(&bucket, a, 0, id, doc_count, err);
    }
    return rc;
}
