#include "query/aggs/node.h"
#include <stdlib.h>

/* About a millisecond of the cheapest steps, which are values. */
enum { EFFORT_BETWEEN_CHECKS = 128 * 1024, BUCKET_EFFORT = 256, BYTES_BETWEEN_CHECKS = 512 * 1024 };

status agg_spend(agg_work *work, size_t effort, error_info *err)
{
    work->effort += effort;
    const size_t bytes = work->memory.bytes + work->other_bytes;
    if (work->effort < EFFORT_BETWEEN_CHECKS && bytes < work->checked_bytes + BYTES_BETWEEN_CHECKS)
        return STATUS_OK;
    work->effort = 0;
    work->checked_bytes = bytes;
    if (bytes > work->bytes_max)
        return error_typed(err, STATUS_TOO_LARGE, "circuit_breaking_exception",
                           "the aggregations need more than %zu MiB; narrow the query, or nest fewer of them",
                           work->bytes_max >> 20);
    if (work->limit != NULL && work->limit->working_bytes != NULL)
        atomic_store(work->limit->working_bytes, work->other_bytes);
    return deadline_check(work->limit, err);
}

uint32_t *agg_sparse_array(agg_work *work, size_t count)
{
    uint32_t *items = calloc(count, sizeof *items);
    return items != NULL && arena_own(&work->segment_memory, items, free) ? items : NULL;
}

status agg_count_bucket(agg_work *work, error_info *err)
{
    if (++work->reply_buckets > AGGS_BUCKETS_MAX)
        return error_typed(err, STATUS_INVALID, "too_many_buckets_exception",
                           "Trying to create too many buckets. Must be less than or equal to: [%d]", AGGS_BUCKETS_MAX);
    return agg_spend(work, BUCKET_EFFORT, err);
}

status agg_list_collect(const agg_list *list, const agg_batch *batch, error_info *err)
{
    status rc = STATUS_OK;
    for (size_t i = 0; i < list->count && rc == STATUS_OK; i++) {
        const agg *a = &list->items[i];
        rc = agg_spend(a->work, batch->count, err);
        if (rc == STATUS_OK)
            rc = a->ops->collect(a, batch, err);
    }
    return rc;
}

/* The name of the class that a typed client reads the result into. */
static const char *result_type(const agg *a)
{
    if (a->kind == AGG_TERMS)
        return a->source.type == FIELD_LONG ? "lterms" : a->source.type == FIELD_DOUBLE ? "dterms" : "sterms";
    return a->kind == AGG_PERCENTILES ? "tdigest_percentiles" : a->type_name;
}

static void add_name(buffer *out, const agg *a)
{
    buffer *text = &a->work->text;
    if (a->work->typed_keys) {
        text->size = 0;
        buffer_printf(text, "%s#%s", result_type(a), a->name);
        json_add_key_slice(out, buffer_slice(text));
    } else {
        json_add_key(out, a->name);
    }
}

status agg_list_write(buffer *out, const agg_list *list, uint32_t owner, error_info *err)
{
    status rc = STATUS_OK;
    for (size_t i = 0; i < list->count && rc == STATUS_OK; i++) {
        const agg *a = &list->items[i];
        const size_t start = out->size;
        add_name(out, a);
        buffer_add_u8(out, '{');
        if (a->meta != NULL) {
            json_add_key(out, "meta");
            json_add_value(out, a->meta);
        }
        const size_t heading_bytes = out->size - start;
        rc = a->ops->write(out, a, owner, err);
        buffer_add_u8(out, '}');
        /* The reply is memory too. Children have counted their own part of it. */
        const size_t written = a->children.count ? heading_bytes : out->size - start;
        a->work->other_bytes += written;
        if (rc == STATUS_OK)
            rc = agg_spend(a->work, written, err);
    }
    return rc;
}

status agg_check_options(const agg *a, json_object *body, const char *const *known, error_info *err)
{
    const status rc = json_check_keys(body, a->type_name, known, err);
    if (rc != STATUS_OK && json_object_is_type(body, json_type_object))
        err->type = "x_content_parse_exception";
    return rc;
}

slice agg_double_text(const agg *a, double value)
{
    buffer *text = &a->work->text;
    text->size = 0;
    agg_format_add_double(text, &a->source.format, value);
    return buffer_slice(text);
}

slice agg_integer_text(const agg *a, int64_t value)
{
    buffer *text = &a->work->text;
    text->size = 0;
    agg_format_add_integer(text, &a->source.format, value);
    return buffer_slice(text);
}

void agg_put_as_string(buffer *out, const agg *a, const char *name, double value)
{
    if (a->source.format.kind == AGG_FORMAT_RAW)
        return;
    json_add_comma(out);
    buffer_printf(out, "\"%s_as_string\":", name);
    json_add_string(out, agg_double_text(a, value));
}
