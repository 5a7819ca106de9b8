#include "store/lsm/compressor.h"
#include <stdlib.h>
#include <zdict.h>

enum {
    SAMPLE_BYTES = 2 << 20,
    SAMPLE_BYTES_MIN = 128 << 10, /* Below this a dictionary takes more than it saves. */
    SAMPLE_TO_DICTIONARY = 16,
    EXCERPT_BYTES = 512,
    STATISTICS_BYTES = 256 << 10,
    WRITE_BYTES = 256 << 10,
    /* With a table that has room for all of the dictionary, zstd's fastest level compresses as well as its default. */
    LEVEL = 1,
    HASH_LOG = 16,
    MATCH_BYTES_MIN = 6,
};

static void hold(buffer *held, const block_parts *parts, uint8_t entries)
{
    buffer_add_u8(held, entries);
    buffer_add_sized(held, parts->noise);
    buffer_add_sized(held, parts->body);
    buffer_add_sized(held, parts->bulk);
}

static bool take_held(block_parts *parts, uint8_t *entries, slice *held)
{
    return take_u8(entries, held) && take_sized(&parts->noise, held) && take_sized(&parts->body, held) &&
           take_sized(&parts->bulk, held);
}

/* What zstd will be given of the held blocks. Returns how many frames the statistics are to come from. */
static unsigned gather_samples(buffer *samples, size_t *sizes, slice held)
{
    unsigned count = 0;
    block_parts parts;
    for (uint8_t entries; samples->size < SAMPLE_BYTES && take_held(&parts, &entries, &held);) {
        if (samples->size < STATISTICS_BYTES) {
            sizes[count++] = parts.body.size;
            sizes[count] = parts.bulk.size;
            count += parts.bulk.size > 0;
        }
        buffer_add(samples, parts.body);
        buffer_add(samples, parts.bulk);
    }
    return count;
}

/* The dictionary's content is evenly spaced excerpts. zstd's trainer picks better ones, but takes as long
 * as the rest of a flush. Without a dictionary the file is only larger, so failing to make one is no error. */
static void make_dictionary(compressor *c)
{
    buffer samples = {0}, content = {0};
    size_t *sizes = calloc(2UL * c->block_count, sizeof *sizes);
    const unsigned count = sizes != NULL ? gather_samples(&samples, sizes, buffer_slice(&c->held)) : 0;
    const size_t sample_bytes = samples.size < SAMPLE_BYTES ? samples.size : SAMPLE_BYTES;
    for (size_t at = 0; at + EXCERPT_BYTES <= sample_bytes; at += (size_t)EXCERPT_BYTES * SAMPLE_TO_DICTIONARY)
        buffer_add(&content, slice_of(samples.data + at, EXCERPT_BYTES));

    uint8_t *dictionary = buffer_reserve(&c->dictionary, content.size);
    if (dictionary != NULL && sample_bytes >= SAMPLE_BYTES_MIN && !samples.failed && !content.failed) {
        const size_t size = ZDICT_finalizeDictionary(dictionary, content.size, content.data, content.size, samples.data,
                                                     sizes, count, (ZDICT_params_t){.compressionLevel = LEVEL});
        c->dictionary.size = ZDICT_isError(size) ? 0 : size;
    }
    free(sizes);
    buffer_free(&samples);
    buffer_free(&content);
}

static status write_out(compressor *c, error_info *err)
{
    const slice bytes = buffer_slice(&c->unwritten);
    c->unwritten.size = 0;
    return c->file->write(c->file, bytes, c->stored_bytes - bytes.size, err);
}

static status add_frame(compressor *c, buffer *out, slice plain, error_info *err)
{
    const size_t bound = ZSTD_compressBound(plain.size);
    uint8_t *frame = buffer_reserve(out, bound);
    if (frame == NULL)
        return error_no_memory(err);
    const size_t size = ZSTD_compress2(c->context, frame, bound, plain.data, plain.size);
    if (ZSTD_isError(size))
        return error_set(err, STATUS_NO_MEMORY, "%s: compressing a block: %s", c->file->path, ZSTD_getErrorName(size));
    out->size += size;
    return STATUS_OK;
}

static status compress_block(compressor *c, const block_parts *parts, uint8_t entries, error_info *err)
{
    buffer *out = &c->unwritten;
    const size_t start = out->size;
    buffer_clear(&c->frame);
    status rc = parts->bulk.size > 0 ? add_frame(c, &c->frame, parts->bulk, err) : STATUS_OK;
    buffer_add_sized(out, parts->noise);
    buffer_add_sized(out, buffer_slice(&c->frame));
    if (rc == STATUS_OK)
        rc = add_frame(c, out, parts->body, err);
    if (rc != STATUS_OK)
        return rc;
    buffer_add_u32le(out, sorted_block_checksum(slice_drop(buffer_slice(out), start), c->file_number, c->stored_bytes));
    const size_t size = out->size - start;
    c->stored_bytes += size;
    buffer_add_varint(&c->described, size);
    buffer_add_u8(&c->described, entries);
    if (size > SORTED_BLOCK_BYTES_MAX || c->stored_bytes > UINT32_MAX)
        return error_set(err, STATUS_TOO_LARGE, "%s: a row is too large to store", c->file->path);
    return out->failed ? error_no_memory(err) : out->size >= WRITE_BYTES ? write_out(c, err) : STATUS_OK;
}

static status release_held(compressor *c, error_info *err)
{
    c->context = ZSTD_createCCtx();
    if (c->context == NULL)
        return error_no_memory(err);
    if (c->held.size >= SAMPLE_BYTES_MIN)
        make_dictionary(c);
    ZSTD_CCtx_setParameter(c->context, ZSTD_c_compressionLevel, LEVEL);
    ZSTD_CCtx_setParameter(c->context, ZSTD_c_hashLog, HASH_LOG);
    ZSTD_CCtx_setParameter(c->context, ZSTD_c_minMatch, MATCH_BYTES_MIN);
    ZSTD_CCtx_setParameter(c->context, ZSTD_c_dictIDFlag, 0);
    if (ZSTD_isError(ZSTD_CCtx_loadDictionary(c->context, c->dictionary.data, c->dictionary.size)))
        return error_no_memory(err);

    status rc = STATUS_OK;
    slice held = buffer_slice(&c->held);
    block_parts parts;
    for (uint8_t entries; rc == STATUS_OK && take_held(&parts, &entries, &held);)
        rc = compress_block(c, &parts, entries, err);
    buffer_free(&c->held);
    return rc;
}

status compressor_add(compressor *c, const block_parts *parts, uint8_t entries, error_info *err)
{
    c->block_count++;
    if (c->context != NULL)
        return compress_block(c, parts, entries, err);
    hold(&c->held, parts, entries);
    if (c->held.failed)
        return error_no_memory(err);
    return c->held.size >= SAMPLE_BYTES ? release_held(c, err) : STATUS_OK;
}

status compressor_finish(compressor *c, error_info *err)
{
    status rc = c->context == NULL ? release_held(c, err) : STATUS_OK;
    if (rc == STATUS_OK)
        rc = write_out(c, err);
    return rc != STATUS_OK ? rc : buffer_status(&c->described, err);
}

void compressor_free(compressor *c)
{
    ZSTD_freeCCtx(c->context);
    buffer_free(&c->frame);
    buffer_free(&c->held);
    buffer_free(&c->unwritten);
    buffer_free(&c->described);
    buffer_free(&c->dictionary);
}
