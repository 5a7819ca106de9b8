/* `range` and `date_range`: a bucket for each range, from its `from` up to, but without, its `to`. */
#include "query/aggs/buckets.h"
#include "query/aggs/kinds.h"
#include "query/aggs/source.h"
#include <math.h>

enum { RANGES_MAX = 1024 };

/* A range in terms of the current segment's values. */
typedef struct span {
    bool is_empty;
    uint64_t low, width;    /* A value is within if, less `low`, it is at most `width`. */
    uint32_t last_position; /* Of the last document of this batch that it took. */
} span;

typedef struct ranges_state {
    agg_reader reader;
    span spans[];
} ranges_state;

static status parse_end(double *out, const agg *a, json_object *range, const char *name, error_info *err)
{
    json_object *json = json_member(range, name);
    /* Only `date_range` reads a JSON number by the format, so that 2024 is a year. */
    const bool is_formatted = json_object_is_type(json, json_type_string) ||
                              (a->kind == AGG_DATE_RANGE && json_object_is_type(json, json_type_int));
    return is_formatted ? agg_format_read(out, &a->source.format, json, name, err)
                        : json_option_double(out, json, name, err);
}

static status parse_range(agg_range *out, const agg *a, json_object *json, error_info *err)
{
    *out = (agg_range){.from = -INFINITY, .to = INFINITY};
    status rc = json_check_keys(json, "ranges", (const char *const[]){"key", "from", "to", NULL}, err);
    if (rc == STATUS_OK)
        rc = json_option_string(&out->key, json_member(json, "key"), "key", err);
    if (rc == STATUS_OK)
        rc = parse_end(&out->from, a, json, "from", err);
    if (rc == STATUS_OK)
        rc = parse_end(&out->to, a, json, "to", err);
    return rc;
}

/* By `from`, then `to`; equal ranges stay in the request's order. */
static void insert_range(agg_ranges *ranges, agg_range range)
{
    size_t position = ranges->count++;
    for (; position > 0; position--) {
        const agg_range *before = &ranges->items[position - 1];
        if (before->from < range.from || (before->from == range.from && before->to <= range.to))
            break;
        ranges->items[position] = *before;
    }
    ranges->items[position] = range;
}

static status parse(agg *a, json_object *body, error_info *err)
{
    static const char *const known[] = {"time_zone", AGG_SOURCE_OPTIONS, "format", "ranges", "keyed", NULL};
    const bool of_dates = a->kind == AGG_DATE_RANGE;
    status rc =
        agg_source_parse(a, body, of_dates ? known : known + 1, of_dates ? AGG_WANTS_DATES : AGG_WANTS_NUMBERS, err);
    if (rc == STATUS_OK)
        rc = json_option_bool(&a->keyed, json_member(body, "keyed"), "keyed", err);
    if (rc != STATUS_OK)
        return rc;
    json_object *list = json_member(body, "ranges");
    const size_t count = json_list_count(list);
    if (count == 0)
        return agg_refuse(err, "No [ranges] specified for the [%.200s] aggregation", a->name);
    if (count > RANGES_MAX)
        return agg_refuse(err, "[ranges] takes at most %d ranges", RANGES_MAX);

    a->ranges.items = arena_array(&a->work->memory, agg_range, count);
    a->state = arena_zalloc(&a->work->memory, 1, sizeof(ranges_state) + count * sizeof(span));
    if (a->ranges.items == NULL || a->state == NULL)
        return error_no_memory(err);
    for (size_t i = 0; i < count && rc == STATUS_OK; i++) {
        agg_range range;
        rc = parse_range(&range, a, json_list_at(list, i), err);
        insert_range(&a->ranges, range);
    }
    return rc == STATUS_OK ? agg_buckets_open(a, err) : rc;
}

/* The least value that is not below `end`. A float field rounds the end as it did its values. */
static int64_t first_from(const agg *a, field_type stored_type, double end)
{
    if (a->source.type == FIELD_LONG)
        return agg_truncate(ceil(end));
    if (stored_type == FIELD_FLOAT)
        end = (double)(float)end;
    return value_of_double(end == 0 ? -0.0 : end);
}

static status begin(const agg *a, error_info *err)
{
    ranges_state *state = a->state;
    const status rc = agg_reader_open(&state->reader, a, err);
    for (size_t i = 0; i < a->ranges.count; i++) {
        const agg_range *range = &a->ranges.items[i];
        const int64_t low = first_from(a, state->reader.stored_type, range->from);
        const int64_t end = first_from(a, state->reader.stored_type, range->to);
        const bool is_open = a->source.type == FIELD_LONG ? range->to >= 0x1p63 : isinf(range->to);
        state->spans[i] = (span){
            .is_empty = !is_open && end <= low,
            .low = (uint64_t)low,
            .width = (is_open ? INT64_MAX : (uint64_t)end - 1) - (uint64_t)low,
        };
    }
    return rc;
}

/* Lists the documents that have a value in the span, each once, with no branch to mispredict. */
static size_t select_within(uint32_t *positions, span *within, const agg_chunk *chunk, bool multi)
{
    const uint64_t low = within->low, width = within->width;
    size_t count = 0;
    for (size_t i = 0; i < chunk->count; i++) {
        positions[count] = agg_position(chunk->positions, i);
        count += (uint64_t)chunk->values[i] - low <= width;
    }
    if (!multi)
        return count;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        positions[kept] = positions[i];
        const bool is_new = positions[i] != within->last_position;
        within->last_position = positions[i];
        kept += is_new;
    }
    return kept;
}

static size_t count_within(const span *within, const agg_chunk *chunk)
{
    size_t count = 0;
    for (size_t i = 0; i < chunk->count; i++)
        count += (uint64_t)chunk->values[i] - within->low <= within->width;
    return count;
}

static status collect_chunk(const agg *a, const agg_batch *batch, const agg_chunk *chunk, error_info *err)
{
    ranges_state *state = a->state;
    const bool multi = state->reader.column->multi;
    const bool only_counts = a->has_one_owner && a->children.count == 0 && !multi;
    status rc = agg_spend(a->work, chunk->count * a->ranges.count, err);
    for (uint32_t id = 0; id < a->ranges.count && rc == STATUS_OK; id++) {
        if (state->spans[id].is_empty)
            continue;
        uint32_t positions[AGG_BATCH];
        const size_t count = only_counts ? count_within(&state->spans[id], chunk)
                                         : select_within(positions, &state->spans[id], chunk, multi);
        rc = agg_buckets_collect(
            a, batch, &(agg_placement){.positions = only_counts ? NULL : positions, .count = count, .id_count = id + 1},
            err);
    }
    return rc;
}

static status collect(const agg *a, const agg_batch *batch, error_info *err)
{
    ranges_state *state = a->state;
    for (size_t i = 0; i < a->ranges.count; i++)
        state->spans[i].last_position = UINT32_MAX;
    status rc = STATUS_OK;
    agg_chunk chunk;
    for (agg_read_first(&chunk, &state->reader, batch); chunk.count > 0 && rc == STATUS_OK;
         agg_read_next(&chunk, &state->reader, batch))
        if ((rc = agg_spend(a->work, chunk.count, err)) == STATUS_OK)
            rc = collect_chunk(a, batch, &chunk, err);
    return rc;
}

static bool can_count(const agg *a, const column_range *range)
{
    return agg_reader_find_places(&((ranges_state *)a->state)->reader, a, range);
}

static status count_by_order(const agg *a, error_info *err)
{
    const ranges_state *state = a->state;
    const value_order *order = state->reader.order;
    const value_places matches = state->reader.places;
    status rc = STATUS_OK;
    for (uint32_t id = 0, bucket; id < a->ranges.count && rc == STATUS_OK; id++) {
        const span *within = &state->spans[id];
        const value_places own =
            value_order_between(order, (int64_t)within->low, (int64_t)(within->low + within->width));
        const uint32_t first = own.first > matches.first ? own.first : matches.first;
        const uint32_t end = own.end < matches.end ? own.end : matches.end;
        if (!within->is_empty && first < end)
            rc = agg_buckets_add(&bucket, a, 0, id, end - first, err);
    }
    return rc;
}

static void add_end_text(buffer *out, const agg *a, double end)
{
    if (isinf(end))
        buffer_add_u8(out, '*');
    else
        agg_format_add_double(out, &a->source.format, end);
}

/* Expires at the next use of the work's `text`. */
static slice range_key(const agg *a, const agg_range *range)
{
    if (range->key != NULL)
        return slice_of_string(range->key);
    buffer *text = &a->work->text;
    text->size = 0;
    add_end_text(text, a, range->from);
    buffer_add_u8(text, '-');
    add_end_text(text, a, range->to);
    return buffer_slice(text);
}

static void put_end(buffer *out, const agg *a, const char *name, double end)
{
    if (isinf(end))
        return;
    json_put_double(out, name, end);
    agg_put_as_string(out, a, name, end);
}

static status write_result(buffer *out, const agg *a, uint32_t owner, error_info *err)
{
    status rc = STATUS_OK;
    agg_buckets_start_list(out, a);
    for (uint32_t id = 0; id < a->ranges.count && rc == STATUS_OK; id++) {
        const agg_range *range = &a->ranges.items[id];
        const slice key = range_key(a, range);
        agg_buckets_start_item(out, a, key);
        if (!a->keyed)
            json_put_slice(out, "key", key);
        put_end(out, a, "from", range->from);
        put_end(out, a, "to", range->to);
        rc = agg_bucket_finish_item(out, a, agg_buckets_find(a, owner, id), err);
    }
    agg_buckets_end_list(out, a);
    return rc;
}

const agg_ops agg_ranges_ops = {
    .parse = parse,
    .begin = begin,
    .collect = collect,
    .can_count = can_count,
    .count = count_by_order,
    .write = write_result,
};
