/* `histogram`, and the part of `date_histogram` that has nothing to do with dates. */
#include "query/aggs/histogram.h"
#include "query/aggs/kinds.h"
#include <math.h>

enum { SEARCH_EFFORT = 128 }; /* As many values are collected in the time of a search of their order. */

static const agg_order BY_KEY = {.keys = {{.kind = AGG_BY_KEY}}, .count = 1};

/* A JSON number is taken as it is, even where a string would be a date. */
static status parse_bound(double *out, const agg *a, json_object *json, const char *name, error_info *err)
{
    if (json_object_is_type(json, json_type_string))
        return agg_format_read(out, &a->source.format, json, name, err);
    return json_option_double(out, json, name, err);
}

static status parse_bounds(agg_bounds *out, const agg *a, json_object *body, const char *name, error_info *err)
{
    json_object *json = json_member(body, name);
    *out = (agg_bounds){-INFINITY, INFINITY};
    status rc = json ? json_check_keys(json, name, (const char *const[]){"min", "max", NULL}, err) : STATUS_OK;
    if (rc == STATUS_OK)
        rc = parse_bound(&out->min, a, json_member(json, "min"), "min", err);
    if (rc == STATUS_OK)
        rc = parse_bound(&out->max, a, json_member(json, "max"), "max", err);
    if (rc == STATUS_OK && out->min > out->max)
        rc = agg_refuse(err, "[%s.min] cannot be greater than [%s.max] in [%.200s]", name, name, a->name);
    return rc;
}

status agg_histogram_parse(agg *a, json_object *body, size_t state_bytes, error_info *err)
{
    agg_histogram *h = &a->histogram;
    h->order = BY_KEY;
    status rc = agg_order_parse(&h->order, a, json_member(body, "order"), err);
    if (rc == STATUS_OK)
        rc = json_option_bool(&a->keyed, json_member(body, "keyed"), "keyed", err);
    if (rc == STATUS_OK)
        rc = json_option_int(&h->min_doc_count, json_member(body, "min_doc_count"), "min_doc_count", 0, INT64_MAX, err);
    if (rc == STATUS_OK)
        rc = parse_bounds(&h->extended, a, body, "extended_bounds", err);
    if (rc == STATUS_OK)
        rc = parse_bounds(&h->hard, a, body, "hard_bounds", err);
    if (rc != STATUS_OK)
        return rc;
    if ((isfinite(h->extended.min) && h->extended.min < h->hard.min) ||
        (isfinite(h->extended.max) && h->extended.max > h->hard.max))
        return agg_refuse(err, "Extended bounds have to be inside hard bounds in [%.200s]", a->name);
    return agg_keys_open(a, state_bytes, err);
}

bool agg_histogram_can_count(const agg *a, const column_range *range)
{
    agg_keys *keys = a->state;
    return keys->last_alike != NULL && agg_reader_find_places(&keys->reader, a, range);
}

/* Leaps through the order of the values, a bucket at a time. */
status agg_histogram_count(const agg *a, error_info *err)
{
    const agg_histogram_state *state = a->state;
    const value_order *order = state->keys.reader.order;
    const value_places places = state->keys.reader.places;
    const int64_t limit = places.first < places.end ? value_order_at(order, places.end - 1) : 0;
    status rc = STATUS_OK;
    for (uint32_t place = places.first, end; place < places.end && rc == STATUS_OK; place = end) {
        const int64_t value = value_order_at(order, place);
        end = value_order_after(order, state->keys.last_alike(a, value, limit));
        rc = agg_keys_add_count(a, value, end - place, err);
        if (rc == STATUS_OK)
            rc = agg_spend(a->work, SEARCH_EFFORT, err);
    }
    return rc;
}

static status list_bucket(const agg *a, int64_t key, uint32_t bucket, error_info *err)
{
    agg_histogram_state *state = a->state;
    const status rc = agg_count_bucket(a->work, err);
    return rc == STATUS_OK ? agg_ranking_offer(&state->listed, (field_value){.number = key}, bucket, err) : rc;
}

/* Lists an empty bucket for each key from `key` up to, but without, `end`. A key too large to advance
 * runs into the limit on buckets. */
static status list_gap(const agg *a, int64_t key, int64_t end, error_info *err)
{
    const agg_histogram_state *state = a->state;
    status rc = STATUS_OK;
    for (; a->histogram.min_doc_count == 0 && key < end && rc == STATUS_OK; key = state->next_key(a, key))
        rc = list_bucket(a, key, AGG_GAP, err);
    return rc;
}

static status list_buckets(const agg *a, uint32_t owner, error_info *err)
{
    agg_histogram_state *state = a->state;
    status rc = STATUS_OK;
    agg_ranking_start(&state->occupied, a, &BY_KEY, AGGS_BUCKETS_MAX + 1);
    for (uint32_t bucket = agg_buckets_first(a, owner); bucket != AGG_EMPTY && rc == STATUS_OK;
         bucket = agg_buckets_next(a, bucket))
        if (agg_bucket_doc_count(a, bucket) >= (uint64_t)a->histogram.min_doc_count)
            rc = agg_ranking_offer(&state->occupied, agg_keys_get(a, agg_bucket_id(a, bucket)), bucket, err);
    agg_ranking_finish(&state->occupied);

    agg_ranking_start(&state->listed, a, &a->histogram.order, SIZE_MAX);
    int64_t next = state->has_first ? state->first : INT64_MAX;
    for (size_t i = 0; i < state->occupied.count && rc == STATUS_OK; i++) {
        const agg_entry *entry = &state->occupied.entries[i];
        rc = list_gap(a, next, entry->key.number, err);
        if (rc == STATUS_OK)
            rc = list_bucket(a, entry->key.number, entry->bucket, err);
        next = state->next_key(a, entry->key.number);
    }
    if (rc == STATUS_OK && state->has_last)
        rc = list_gap(a, next, state->last < INT64_MAX ? state->last + 1 : INT64_MAX, err);
    agg_ranking_finish(&state->listed);
    return rc;
}

static void start_item(buffer *out, const agg *a, int64_t key)
{
    const bool is_date = a->kind == AGG_DATE_HISTOGRAM, is_formatted = a->source.format.kind != AGG_FORMAT_RAW;
    const double real = value_to_double(FIELD_DOUBLE, key);
    slice text = SLICE_EMPTY;
    if (a->keyed || is_formatted)
        text = is_date ? agg_integer_text(a, key) : agg_double_text(a, real);
    agg_buckets_start_item(out, a, text);
    if (is_formatted)
        json_put_slice(out, "key_as_string", text);
    if (is_date)
        json_put_int(out, "key", key);
    else
        json_put_double(out, "key", real);
}

status agg_histogram_write(buffer *out, const agg *a, uint32_t owner, error_info *err)
{
    const agg_ranking *listed = &((agg_histogram_state *)a->state)->listed;
    status rc = list_buckets(a, owner, err);
    agg_buckets_start_list(out, a);
    for (size_t i = 0; i < listed->count && rc == STATUS_OK; i++) {
        start_item(out, a, listed->entries[i].key.number);
        rc = agg_bucket_write(out, a, listed->entries[i].bucket, err);
        buffer_add_u8(out, '}');
    }
    agg_buckets_end_list(out, a);
    return rc;
}

/* The start of the value's bucket, less the offset. Each step rounds as Elasticsearch's does. */
static double round_down(const agg_histogram *h, double value)
{
    return floor((value - h->offset) / h->interval) * h->interval;
}

static int64_t key_at(const agg_histogram *h, double value)
{
    return value_of_double(round_down(h, value) + h->offset);
}

static bool key_of(const agg *a, field_value *value)
{
    const agg_histogram *h = &a->histogram;
    const double start = round_down(h, value_to_double(a->source.type, value->number));
    value->number = value_of_double(start + h->offset);
    return start >= h->hard.min && start <= h->hard.max;
}

static int64_t last_alike(const agg *a, int64_t value, int64_t limit)
{
    const agg_histogram *h = &a->histogram;
    const double start = round_down(h, value_to_double(a->source.type, value));
    /* A bisection, since rounding may move the bucket's end from where a sum would put it. */
    while (value < limit) {
        const int64_t middle = (int64_t)((uint64_t)limit - ((uint64_t)limit - (uint64_t)value) / 2);
        if (round_down(h, value_to_double(a->source.type, middle)) == start)
            value = middle;
        else
            limit = middle - 1;
    }
    return value;
}

/* By way of the next bucket's middle, since adding the interval again and again would drift. */
static int64_t next_key(const agg *a, int64_t key)
{
    const agg_histogram *h = &a->histogram;
    return key_at(h, value_to_double(FIELD_DOUBLE, key) + h->interval + h->interval / 2);
}

static status parse(agg *a, json_object *body, error_info *err)
{
    static const char *const known[] = {AGG_HISTOGRAM_OPTIONS, NULL};
    agg_histogram *h = &a->histogram;
    status rc = agg_source_parse(a, body, known, AGG_WANTS_NUMBERS, err);
    if (rc == STATUS_OK)
        rc = json_option_double(&h->interval, json_member(body, "interval"), "interval", err);
    if (rc == STATUS_OK && h->interval <= 0)
        rc = agg_refuse(err, "[interval] must be >0 for histogram aggregation [%.200s]", a->name);
    if (rc == STATUS_OK)
        rc = json_option_double(&h->offset, json_member(body, "offset"), "offset", err);
    if (rc == STATUS_OK)
        rc = agg_histogram_parse(a, body, sizeof(agg_histogram_state), err);
    if (rc != STATUS_OK)
        return rc;

    agg_histogram_state *state = a->state;
    state->keys.key_of = key_of;
    state->next_key = next_key;
    state->keys.last_alike = last_alike;
    state->has_first = isfinite(h->extended.min);
    state->has_last = isfinite(h->extended.max);
    state->first = key_at(h, h->extended.min);
    state->last = value_of_double(h->extended.max + 0.0); /* The sum turns -0 into 0, as keys have it. */
    return STATUS_OK;
}

const agg_ops agg_histogram_ops = {
    .parse = parse,
    .begin = agg_keys_begin,
    .collect = agg_keys_collect,
    .can_count = agg_histogram_can_count,
    .count = agg_histogram_count,
    .end = agg_keys_end,
    .write = agg_histogram_write,
};
