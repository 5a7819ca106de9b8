#include "indexer/embedded/stream.h"
#include "indexer/embedded/merger.h"
#include "indexer/segment/builder.h"
#include <stdlib.h>

enum { BUILDER_SHARE = 64, SPARE_BYTES_MAX = 1016 * 1024 };

typedef struct stream {
    index_stream base;
    generation *generation;
    const index_pass *pass;
    const schema *schema; /* The builder keeps it alive. */
    segment_builder *builder;
    buffer keys; /* Unsalted and sized: of every row gathered that may have a document already. */
    size_t key_count;
    bool reusable;
} stream;

static size_t gathered_bytes(const stream *s)
{
    return segment_builder_bytes(s->builder) + s->keys.size + s->key_count * sizeof(slice);
}

static bool is_empty(const stream *s)
{
    return s->key_count == 0 && segment_builder_count(s->builder) == 0;
}

static status apply_gathered(stream *s, error_info *err)
{
    if (is_empty(s))
        return STATUS_OK;
    s->reusable = s->reusable && gathered_bytes(s) <= SPARE_BYTES_MAX;
    slice *keys = calloc(s->key_count + 1, sizeof *keys);
    if (keys == NULL)
        return error_no_memory(err);
    slice rest = buffer_slice(&s->keys);
    for (size_t i = 0; i < s->key_count; i++)
        take_sized(&keys[i], &rest);

    segment *built = NULL;
    status rc = segment_builder_count(s->builder) != 0 ? segment_builder_finish(&built, s->builder, err) : STATUS_OK;
    if (rc == STATUS_OK)
        rc = generation_apply(s->generation, built, keys, s->key_count, err);
    segment_release(built);
    free(keys);
    s->reusable = s->reusable && rc == STATUS_OK;
    if (rc != STATUS_OK)
        return rc;
    s->keys.size = s->key_count = 0;

    /* A merge that fails leaves its inputs in place, and damage that it meets is noted. */
    error_info ignored;
    embedded_merger_run(s->generation, MERGE_SMALL, NULL, &ignored);
    embedded_merger_wake(s->generation);
    return STATUS_OK;
}

static status put(index_stream *base, const row *r, error_info *err)
{
    stream *s = (stream *)base;
    if (!s->pass->only_additions) {
        buffer_add_sized(&s->keys, key_unsalted(&s->schema->key, r->key));
        s->key_count++;
    }
    status rc = buffer_status(&s->keys, err);
    if (rc == STATUS_OK && r->seq != 0)
        rc = segment_builder_add(s->builder, r, err);
    if (rc == STATUS_INVALID) {
        const error_info misfit = *err;
        rc = s->pass->refuse(s->pass->context, r->key, misfit.message, err);
    }
    s->reusable = s->reusable && rc == STATUS_OK;
    return rc == STATUS_OK && gathered_bytes(s) >= s->generation->memory_bytes / BUILDER_SHARE ? apply_gathered(s, err)
                                                                                               : rc;
}

static status end(index_stream *base, error_info *err)
{
    return apply_gathered((stream *)base, err);
}

static void stream_free(stream *s)
{
    if (s == NULL)
        return;
    segment_builder_close(s->builder);
    buffer_free(&s->keys);
    free(s);
}

static void close_stream(index_stream *base)
{
    stream *s = (stream *)base;
    stream_free(s->reusable && is_empty(s) ? atomic_exchange(&s->generation->spare_stream, s) : s);
}

status embedded_stream_begin(index_stream **out, generation *g, const index_pass *pass, error_info *err)
{
    *out = NULL;
    stream *s = atomic_exchange(&g->spare_stream, NULL);
    if (s == NULL || s->schema != pass->schema) {
        stream_free(s);
        s = calloc(1, sizeof *s);
        if (s == NULL)
            return error_no_memory(err);
        *s = (stream){.base = {put, end, close_stream}, .generation = g, .schema = pass->schema, .reusable = true};
        const status rc = segment_builder_open(&s->builder, pass->schema, NULL, 0, err);
        if (rc != STATUS_OK) {
            stream_free(s);
            return rc;
        }
    }
    s->pass = pass;
    *out = &s->base;
    return STATUS_OK;
}

void embedded_stream_drop_spare(generation *g)
{
    stream_free(atomic_exchange(&g->spare_stream, NULL));
}
