/* The key bytes that bound a condition on one part. */
#include "store/schema/calendar.h"
#include "store/schema/key.h"

static bool is_open_ended(const key_design *design, size_t position)
{
    return design->style == KEY_TEXT && position + 1 == design->part_count && key_part_is_string(design, position);
}

/* Turns the bytes from `start` on into the first key after all that start with them. False,
 * leaving none, if there is no such key. */
static bool pass_prefix(buffer *bound, size_t start)
{
    buffer end = {0};
    key_prefix_end(&end, slice_drop(buffer_slice(bound), start));
    bound->size = start;
    buffer_add(bound, buffer_slice(&end));
    bound->failed |= end.failed;
    buffer_free(&end);
    return bound->size > start;
}

/* Appends the first key that has this value in the part, or if `after`, the first past those. */
static bool add_edge(buffer *bound, const key_design *design, size_t position, field_value value, bool after)
{
    const size_t start = bound->size;
    key_add_part(bound, design, position, value);
    if (after && is_open_ended(design, position))
        buffer_add_u8(bound, 0);
    else if (after)
        return pass_prefix(bound, start);
    return true;
}

/* For a part whose bytes sort as its values do, and can hold both bounds. */
static key_fit add_ordered_range(buffer *low, buffer *high, const key_design *design, size_t position,
                                 value_range range)
{
    if (design->parts[position].descending)
        range = (value_range){range.high,          range.low,          range.has_high, range.has_low,
                              range.excludes_high, range.excludes_low, false};
    if (range.has_low && !add_edge(low, design, position, range.low, range.excludes_low))
        return KEY_FIT_NONE;
    if (range.has_high && range.excludes_high && range.high.bytes.size == 0 && is_open_ended(design, position))
        return KEY_FIT_NONE; /* Its bound would be empty, which means none. */
    if (range.has_high)
        add_edge(high, design, position, range.high, !range.excludes_high);
    return KEY_FIT_EXACT;
}

static key_fit add_number_range(buffer *low, buffer *high, const key_design *design, size_t position,
                                const value_range *range)
{
    const int64_t scale = key_part_scale(&design->parts[position]);
    int64_t least;
    int64_t greatest;
    key_part_limits(&least, &greatest, design, position);
    value_range held = {.low.number = least * scale, .has_low = true, .has_high = true};
    if (__builtin_add_overflow(greatest * scale, scale - 1, &held.high.number))
        held.high.number = INT64_MAX;
    if (range->has_low && range->low.number > held.low.number)
        held.low = range->low;
    if (range->has_high && range->high.number < held.high.number)
        held.high = range->high;
    if (held.low.number > held.high.number)
        return KEY_FIT_NONE;
    add_ordered_range(low, high, design, position, held);
    const bool is_whole = floor_remainder(held.low.number, scale) == 0 &&
                          (floor_remainder(held.high.number, scale) == scale - 1 || held.high.number == INT64_MAX);
    return is_whole ? KEY_FIT_EXACT : KEY_FIT_SUPERSET;
}

/* In a text key `dev-1|` sorts after `dev-10|`, so the range must reach past the shortest start of
 * the high bound that is in range and sorts that late. */
static key_fit add_text_range(buffer *low, buffer *high, const key_design *design, size_t position,
                              const value_range *range)
{
    const slice first = range->has_low ? range->low.bytes : SLICE_EMPTY;
    const slice last = range->high.bytes;
    if (range->has_low && range->has_high && slice_equal(first, last))
        return add_ordered_range(low, high, design, position, *range);
    key_add_string_start(low, design, position, first);
    if (range->has_high) {
        size_t size = slice_shared_prefix(first, last);
        size += size < first.size && size < last.size;
        while (size < last.size && last.data[size] > KEY_SEPARATOR)
            size++;
        add_edge(high, design, position, (field_value){.bytes = slice_take(last, size)}, true);
    }
    return KEY_FIT_SUPERSET;
}

key_fit key_part_range(buffer *low, buffer *high, const key_design *design, size_t position, const value_range *range)
{
    if (range->empty)
        return KEY_FIT_NONE;
    if (!key_part_is_string(design, position))
        return add_number_range(low, high, design, position, range);
    if (!key_part_is_ordered(design, position))
        return add_text_range(low, high, design, position, range);
    return add_ordered_range(low, high, design, position, *range);
}

key_fit key_part_prefix(buffer *low, buffer *high, const key_design *design, size_t position, slice prefix)
{
    if (!key_part_is_string(design, position))
        return KEY_FIT_SUPERSET;
    const size_t start = high->size;
    key_add_string_start(low, design, position, prefix);
    key_add_string_start(high, design, position, prefix);
    if (!key_part_is_ordered(design, position) && prefix.size > 0 && prefix.data[prefix.size - 1] == KEY_SEPARATOR - 1)
        buffer_add_u8(high, 0xFF); /* Stop short of an escaped separator, which starts the same. */
    else
        pass_prefix(high, start);
    return KEY_FIT_EXACT;
}

static status parse_leading_part(field_value *out, const key_part *part, json_object *json, arena *memory,
                                 error_info *err)
{
    scalar given;
    status rc = STATUS_DONE;
    if (scalar_of_json(&given, json)) {
        *out = (field_value){0};
        if (given.kind == SCALAR_INTEGER && part->field->type == FIELD_DATE)
            rc = key_part_value(&out->number, part, given.integer) ? STATUS_OK : STATUS_DONE;
        else
            rc = value_parse(out, part->field, &given, memory, err);
    }
    if (rc == STATUS_DONE)
        return error_set(err, STATUS_INVALID, "[%.*s] is not a value of key field [%s]", SLICE_ARGS(json_text(json)),
                         part->field->name);
    return rc;
}

static status add_id_range(buffer *low, buffer *high, const key_design *design, json_object *id, error_info *err)
{
    if (!json_object_is_type(id, json_type_string) && !json_object_is_type(id, json_type_int))
        return error_set(err, STATUS_INVALID, "the table has no rowkey, so its one key part is an _id");
    status rc = key_from_id(low, design, json_text(id), err);
    if (rc == STATUS_OK)
        rc = key_from_id(high, design, json_text(id), err);
    buffer_add_u8(high, 0);
    return rc == STATUS_OK ? buffer_status(high, err) : rc;
}

status key_leading_range(buffer *low, buffer *high, field_value values[KEY_PARTS_MAX], const key_design *design,
                         json_object *parts, arena *memory, error_info *err)
{
    const size_t count = json_list_count(parts);
    const size_t most = design->part_count > 0 ? design->part_count : 1;
    if (count > most)
        return error_set(err, STATUS_INVALID, "%zu key parts were given, but the table's key has %zu", count, most);
    if (count == 0)
        return STATUS_OK;
    if (design->part_count == 0)
        return add_id_range(low, high, design, json_list_at(parts, 0), err);

    status rc = STATUS_OK;
    for (size_t i = 0; i < count && rc == STATUS_OK; i++)
        rc = parse_leading_part(&values[i], &design->parts[i], json_list_at(parts, i), memory, err);
    const size_t low_start = low->size;
    const size_t high_start = high->size;
    if (rc == STATUS_OK)
        rc = key_add_parts(low, design, values, count, err);
    if (rc != STATUS_OK)
        return rc;
    buffer_add(high, slice_drop(buffer_slice(low), low_start));
    if (is_open_ended(design, count - 1))
        buffer_add_u8(high, 0);
    else
        pass_prefix(high, high_start);
    return buffer_status(high, err);
}
