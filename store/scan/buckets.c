#include "store/scan/buckets.h"

status scan_lane_of_bucket(scan_lane *out, arena *memory, const key_design *design, uint32_t bucket, key_set keys,
                           error_info *err)
{
    buffer salt = {0};
    key_add_salt(&salt, design, bucket);
    out->keys = keys;
    const bool copied = !salt.failed && arena_copy(&out->salt, memory, buffer_slice(&salt));
    buffer_free(&salt);
    return copied ? STATUS_OK : error_no_memory(err);
}

status scan_lanes_everywhere(scan_lanes *out, arena *memory, const key_design *design, key_set keys, error_info *err)
{
    scan_lane *lanes = arena_array(memory, scan_lane, design->buckets);
    status rc = lanes != NULL ? STATUS_OK : error_no_memory(err);
    for (uint32_t bucket = 0; rc == STATUS_OK && bucket < design->buckets; bucket++)
        rc = scan_lane_of_bucket(&lanes[bucket], memory, design, bucket, keys, err);
    *out = (scan_lanes){lanes, design->buckets};
    return rc;
}

/* What follows the salt in a bound; empty, and so no bound, if it lies outside the bucket. */
static slice bound_in_bucket(slice bound, slice salt)
{
    return slice_starts_with(bound, salt) ? slice_drop(bound, salt.size) : SLICE_EMPTY;
}

/* Gives the lane its share of *stored, and drops from *stored the ranges of earlier buckets. */
static bool take_bucket_keys(scan_lane *lane, arena *memory, key_ranges *stored)
{
    const slice salt = lane->salt;
    while (stored->count > 0 && key_range_is_empty((key_range){salt, stored->items[0].high}))
        *stored = (key_ranges){stored->items + 1, stored->count - 1};
    size_t count = 0;
    while (count < stored->count &&
           (slice_compare(stored->items[count].low, salt) < 0 || slice_starts_with(stored->items[count].low, salt)))
        count++;
    key_range *items = arena_array(memory, key_range, count + 1);
    if (items == NULL)
        return false;
    for (size_t i = 0; i < count; i++)
        items[i] =
            (key_range){bound_in_bucket(stored->items[i].low, salt), bound_in_bucket(stored->items[i].high, salt)};
    return key_set_of_ranges(&lane->keys, memory, (key_ranges){items, count});
}

status scan_lane_narrow(scan_lane *lane, arena *memory, key_ranges stored, error_info *err)
{
    return take_bucket_keys(lane, memory, &stored) ? STATUS_OK : error_no_memory(err);
}

status scan_lanes_of_stored(scan_lanes *out, arena *memory, const key_design *design, key_ranges stored,
                            error_info *err)
{
    scan_lane *lanes = arena_array(memory, scan_lane, design->buckets);
    if (lanes == NULL)
        return error_no_memory(err);
    size_t count = 0;
    for (uint32_t bucket = 0; bucket < design->buckets; bucket++) {
        const status rc = scan_lane_of_bucket(&lanes[count], memory, design, bucket, key_set_all(), err);
        if (rc != STATUS_OK)
            return rc;
        if (!take_bucket_keys(&lanes[count], memory, &stored))
            return error_no_memory(err);
        count += key_set_range_count(lanes[count].keys) > 0;
    }
    *out = (scan_lanes){lanes, count};
    return STATUS_OK;
}

status scan_count_buckets(uint64_t *counts, rows_store *store, const key_design *design, const deadline *limit,
                          error_info *err)
{
    arena memory = {0};
    scan_lanes lanes = {0};
    scan_options options = {.read = {.now_ms = store->ops->now_ms(store), .once = true}, .limit = limit};
    status rc = scan_lanes_everywhere(&lanes, &memory, design, key_set_all(), err);
    if (rc == STATUS_OK)
        rc = store->ops->snapshot(store, &options.read.snapshot, err);
    for (size_t i = 0; rc == STATUS_OK && i < lanes.count; i++) {
        options.lanes = (scan_lanes){&lanes.items[i], 1};
        if ((rc = deadline_check(limit, err)) == STATUS_OK)
            rc = scan_count_all(&counts[i], store, &options, UINT64_MAX, err);
    }
    if (options.read.snapshot != NULL)
        store->ops->release(store, options.read.snapshot);
    arena_free(&memory);
    return rc;
}
