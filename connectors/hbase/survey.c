#include "connectors/hbase/survey.h"
#include "connectors/hbase/cellset.h"
#include "connectors/hbase/store.h"
#include "store/scan/buckets.h"
#include <stdlib.h>

enum {
    STARTS_MAX = 16, /* Of regions, and as many of buckets. */
    ROWS_AIMED_AT = 256,
    /* Too few buckets leave rows only here, so there must be enough of these to count. */
    ROWS_BEYOND_BUCKETS = 32,
    SAMPLE_BYTES_MAX = 64 * 1024 * 1024,
};

bool survey_has_family(json_object *description, slice family)
{
    json_object *families = json_member(description, "ColumnSchema");
    for (size_t i = 0; i < json_list_count(families); i++)
        if (slice_equal(json_text(json_member(json_list_at(families, i), "name")), family))
            return true;
    return false;
}

typedef struct sampler {
    row_sample *sample;
    size_t capacity;
    arena *memory;
    rows_store *store;
    slice starts[2 * STARTS_MAX + 1];
    size_t start_count;
} sampler;

/* The position of the nth of at most STARTS_MAX, evenly spread over `count`. */
static size_t spread(size_t n, size_t count)
{
    return count <= STARTS_MAX ? n : n * (count - 1) / (STARTS_MAX - 1);
}

static status add_region_starts(sampler *s, hbase_gateway *gateway, const char *table, error_info *err)
{
    json_object *reply = NULL;
    status rc = gateway_get_json(gateway, &reply, table, "/regions", err);
    json_object *regions = json_member(reply, "Region");
    const size_t count = json_list_count(regions);
    for (size_t i = 0; rc == STATUS_OK && i < count && i < STARTS_MAX; i++) {
        json_object *region = json_list_at(regions, spread(i, count));
        rc = cellset_read_base64(&s->starts[s->start_count++], s->memory, region, "startKey", err);
    }
    json_object_put(reply);
    return rc;
}

static status add_bucket_starts(sampler *s, const key_design *design, error_info *err)
{
    s->starts[s->start_count++] = SLICE_EMPTY;
    status rc = STATUS_OK;
    for (size_t i = 0; rc == STATUS_OK && i < design->buckets && i < STARTS_MAX; i++) {
        scan_lane lane = {0};
        rc = scan_lane_of_bucket(&lane, s->memory, design, (uint32_t)spread(i, design->buckets), key_set_all(), err);
        s->starts[s->start_count++] = lane.salt;
    }
    return rc;
}

static status take_rows(sampler *s, slice start, size_t count, error_info *err)
{
    rows_cursor *cursor;
    status rc = s->store->ops->scan(s->store, &cursor, &(rows_read){.once = true, .rows_expected = count}, false, err);
    if (rc != STATUS_OK)
        return rc;
    row_sample *sample = s->sample;
    rc = cursor->seek(cursor, (key_range){.low = start}, err);
    for (row r; rc == STATUS_OK && count-- > 0 && s->memory->bytes < SAMPLE_BYTES_MAX &&
                (rc = cursor->next(cursor, &r, err)) == STATUS_OK;) {
        if (arena_reserve(s->memory, sample->rows, s->capacity, sample->count + 1) &&
            arena_copy(&r.key, s->memory, r.key) && arena_copy(&r.cells, s->memory, r.cells))
            sample->rows[sample->count++] = r;
        else
            rc = error_no_memory(err);
    }
    cursor->close(cursor);
    return rc == STATUS_DONE ? STATUS_OK : rc;
}

static status take_rows_beyond_buckets(sampler *s, const key_design *design, error_info *err)
{
    buffer salt = {0}, beyond = {0};
    key_add_salt(&salt, design, design->buckets - 1);
    key_prefix_end(&beyond, buffer_slice(&salt));
    status rc = salt.failed ? error_no_memory(err) : buffer_status(&beyond, err);
    if (rc == STATUS_OK && beyond.size > 0)
        rc = take_rows(s, buffer_slice(&beyond), ROWS_BEYOND_BUCKETS, err);
    buffer_free(&salt);
    buffer_free(&beyond);
    return rc;
}

static int compare_starts(const void *a, const void *b)
{
    return slice_compare(*(const slice *)a, *(const slice *)b);
}

static int compare_rows(const void *a, const void *b)
{
    return slice_compare(((const row *)a)->key, ((const row *)b)->key);
}

static void drop_repeats(row_sample *sample)
{
    if (sample->count == 0)
        return;
    qsort(sample->rows, sample->count, sizeof *sample->rows, compare_rows);
    size_t kept = 1;
    for (size_t i = 1; i < sample->count; i++)
        if (!slice_equal(sample->rows[i].key, sample->rows[kept - 1].key))
            sample->rows[kept++] = sample->rows[i];
    sample->count = kept;
}

static status take_sample(sampler *s, const key_design *design, error_info *err)
{
    qsort(s->starts, s->start_count, sizeof *s->starts, compare_starts);
    size_t kept = 1;
    for (size_t i = 1; i < s->start_count; i++)
        if (!slice_equal(s->starts[i], s->starts[kept - 1]))
            s->starts[kept++] = s->starts[i];
    status rc = take_rows_beyond_buckets(s, design, err);
    for (size_t i = 0; rc == STATUS_OK && i < kept; i++)
        rc = take_rows(s, s->starts[i], ROWS_AIMED_AT / kept, err);
    drop_repeats(s->sample);
    return rc;
}

static const schema *retain_schema(void *s)
{
    return schema_retain(s);
}

status survey_sample(row_sample *out, arena *memory, hbase_gateway *gateway, env *e, const schema *s, error_info *err)
{
    *out = (row_sample){0};
    sampler taker = {.sample = out, .memory = memory};
    const hbase_store_options options = {
        .gateway = gateway,
        .table = s->hbase.table,
        .attached = true,
        .env = e,
        .current_schema = retain_schema,
        .context = (void *)s,
    };
    status rc = add_region_starts(&taker, gateway, s->hbase.table, err);
    if (rc == STATUS_OK)
        rc = add_bucket_starts(&taker, &s->key, err);
    if (rc == STATUS_OK)
        rc = hbase_store_open(&taker.store, &options, err);
    if (rc != STATUS_OK)
        return rc;
    rc = take_sample(&taker, &s->key, err);
    taker.store->ops->close(taker.store);
    return rc;
}
