#include "query/engine/archive.h"
#include "store/base/files.h"
#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>
#include <zstd.h>

/* Stored: never renumber. */
typedef enum chunk_kind { CHUNK_TABLE = 1, CHUNK_ROWS = 2, CHUNK_END = 3 } chunk_kind;

enum {
    HEADER_BYTES = FILE_MAGIC_BYTES + 4,
    CHUNK_HEADER_BYTES = 13,
    ROWS_BYTES = 1 << 20,
    CHUNK_BYTES_MAX = 1 << 30,
    LEVEL = 1,
};

static const file_format ARCHIVE_FORMAT = {"RBBACKUP", 1};

static uint64_t chunk_checksum(slice payload, uint64_t offset, uint8_t kind)
{
    return XXH3_64bits_withSeed(payload.data, payload.size, offset << 8 | kind);
}

static status add_chunk(archive_writer *w, chunk_kind kind, error_info *err)
{
    if (w->offset == 0) {
        buffer_add(w->out, slice_of(ARCHIVE_FORMAT.magic, FILE_MAGIC_BYTES));
        buffer_add_u32le(w->out, ARCHIVE_FORMAT.version);
        w->offset = HEADER_BYTES;
    }
    const slice payload = buffer_slice(&w->payload);
    buffer_add_u8(w->out, (uint8_t)kind);
    buffer_add_u32le(w->out, (uint32_t)payload.size);
    buffer_add_u64le(w->out, chunk_checksum(payload, w->offset, (uint8_t)kind));
    buffer_add(w->out, payload);
    w->offset += CHUNK_HEADER_BYTES + payload.size;
    w->payload.size = 0;
    return w->payload.failed ? error_no_memory(err) : buffer_status(w->out, err);
}

static status end_rows(archive_writer *w, error_info *err)
{
    if (w->rows.size == 0)
        return buffer_status(&w->rows, err);
    const size_t bound = ZSTD_compressBound(w->rows.size);
    if (bound > CHUNK_BYTES_MAX)
        return error_set(err, STATUS_TOO_LARGE, "a row of %zu bytes is too large for a backup", w->rows.size);
    uint8_t *frame = buffer_reserve(&w->payload, bound);
    if (frame == NULL || w->rows.failed)
        return error_no_memory(err);
    const size_t size = ZSTD_compress(frame, bound, w->rows.data, w->rows.size, LEVEL);
    if (ZSTD_isError(size))
        return error_set(err, STATUS_NO_MEMORY, "compressing a backup: %s", ZSTD_getErrorName(size));
    w->payload.size = size;
    w->rows.size = 0;
    return add_chunk(w, CHUNK_ROWS, err);
}

status archive_add_table(archive_writer *w, const archive_table *t, error_info *err)
{
    const status rc = end_rows(w, err);
    if (rc != STATUS_OK)
        return rc;
    buffer_add_varint(&w->payload, t->seq);
    buffer_add_varint(&w->payload, (uint64_t)t->now_ms);
    buffer_add_sized(&w->payload, t->name);
    buffer_add_sized(&w->payload, t->schema);
    return add_chunk(w, CHUNK_TABLE, err);
}

status archive_add_row(archive_writer *w, const row *r, error_info *err)
{
    buffer_add_sized(&w->rows, r->key);
    buffer_add_varint(&w->rows, r->seq);
    buffer_add_varint(&w->rows, (uint64_t)r->written_ms);
    buffer_add_sized(&w->rows, r->cells);
    return w->rows.size >= ROWS_BYTES ? end_rows(w, err) : STATUS_OK;
}

status archive_finish(archive_writer *w, error_info *err)
{
    const status rc = end_rows(w, err);
    return rc != STATUS_OK ? rc : add_chunk(w, CHUNK_END, err);
}

void archive_writer_free(archive_writer *w)
{
    buffer_free(&w->rows);
    buffer_free(&w->payload);
}

struct archive_reader {
    env_file *file;
    uint64_t size;
    uint64_t offset; /* Of the chunk in `payload`. */
    uint8_t kind;
    buffer payload;

    buffer table; /* The current one's chunk. */
    uint64_t table_seq;
    buffer rows, last_key;
    slice rows_left;
};

static status damaged(const archive_reader *r, error_info *err)
{
    return error_set(err, STATUS_CORRUPT, "%s is damaged or cut short at offset %" PRIu64, r->file->path, r->offset);
}

static status read_chunk(archive_reader *r, uint64_t offset, error_info *err)
{
    uint8_t header[CHUNK_HEADER_BYTES];
    r->offset = offset;
    status rc = r->file->read(r->file, header, sizeof header, offset, err);
    if (rc != STATUS_OK)
        return rc;
    const uint32_t size = load_u32le(header + 1);
    const uint64_t end = offset + sizeof header + size;
    r->kind = header[0];
    if (end > r->size || r->kind < CHUNK_TABLE || r->kind > CHUNK_END || (r->kind == CHUNK_END && end != r->size))
        return damaged(r, err);
    buffer_clear(&r->payload);
    uint8_t *payload = buffer_reserve(&r->payload, size);
    rc = payload != NULL ? r->file->read(r->file, payload, size, offset + sizeof header, err) : error_no_memory(err);
    if (rc != STATUS_OK)
        return rc;
    r->payload.size = size;
    return chunk_checksum(buffer_slice(&r->payload), offset, r->kind) == load_u64le(header + 5) ? STATUS_OK
                                                                                                : damaged(r, err);
}

static status read_next_chunk(archive_reader *r, error_info *err)
{
    return read_chunk(r, r->offset + CHUNK_HEADER_BYTES + r->payload.size, err);
}

static status read_start(archive_reader *r, error_info *err)
{
    uint8_t header[HEADER_BYTES] = {0};
    status rc = r->file->size(r->file, &r->size, err);
    if (rc == STATUS_OK && r->size >= sizeof header)
        rc = r->file->read(r->file, header, sizeof header, 0, err);
    if (rc != STATUS_OK)
        return rc;
    if (memcmp(header, ARCHIVE_FORMAT.magic, FILE_MAGIC_BYTES) != 0)
        return error_set(err, STATUS_CORRUPT, "%s is not a backup, or is damaged at offset 0", r->file->path);
    rc = file_check_version(&ARCHIVE_FORMAT, load_u32le(header + FILE_MAGIC_BYTES), r->file->path, err);
    return rc != STATUS_OK ? rc : read_chunk(r, sizeof header, err);
}

status archive_open(archive_reader **out, env_file *file, error_info *err)
{
    *out = NULL;
    archive_reader *r = calloc(1, sizeof *r);
    if (r == NULL)
        return error_no_memory(err);
    r->file = file;
    const status rc = read_start(r, err);
    if (rc == STATUS_OK)
        *out = r;
    else
        archive_close(r);
    return rc;
}

void archive_close(archive_reader *r)
{
    if (r == NULL)
        return;
    buffer_free(&r->payload);
    buffer_free(&r->table);
    buffer_free(&r->rows);
    buffer_free(&r->last_key);
    free(r);
}

status archive_next_table(archive_reader *r, archive_table *out, error_info *err)
{
    status rc = STATUS_OK;
    while (rc == STATUS_OK && r->kind == CHUNK_ROWS)
        rc = read_next_chunk(r, err);
    if (rc != STATUS_OK || r->kind == CHUNK_END)
        return rc != STATUS_OK ? rc : STATUS_DONE;
    buffer_set(&r->table, buffer_slice(&r->payload));
    if (r->table.failed)
        return error_no_memory(err);
    slice in = buffer_slice(&r->table);
    if (!take_varint(&out->seq, &in) || out->seq > INT64_MAX || !take_natural(&out->now_ms, &in) ||
        !take_sized(&out->name, &in) || !take_sized(&out->schema, &in))
        return damaged(r, err);
    r->table_seq = out->seq;
    r->rows_left = SLICE_EMPTY;
    r->last_key.size = 0;
    return read_next_chunk(r, err);
}

static status unpack_rows(archive_reader *r, error_info *err)
{
    const unsigned long long size = ZSTD_getFrameContentSize(r->payload.data, r->payload.size);
    if (size == 0 || size > CHUNK_BYTES_MAX)
        return damaged(r, err);
    uint8_t *rows = buffer_reserve(&r->rows, size);
    if (rows == NULL)
        return error_no_memory(err);
    if (ZSTD_decompress(rows, size, r->payload.data, r->payload.size) != size)
        return damaged(r, err);
    r->rows_left = slice_of(rows, size);
    return read_next_chunk(r, err);
}

status archive_next_row(archive_reader *r, row *out, error_info *err)
{
    if (r->rows_left.size == 0) {
        const status rc = r->kind == CHUNK_ROWS ? unpack_rows(r, err) : STATUS_DONE;
        if (rc != STATUS_OK)
            return rc;
    }
    slice *in = &r->rows_left;
    if (!take_sized(&out->key, in) || !take_varint(&out->seq, in) || !take_natural(&out->written_ms, in) ||
        !take_sized(&out->cells, in) || out->seq == 0 || out->seq > r->table_seq || out->key.size > ROW_KEY_BYTES_MAX ||
        slice_compare(buffer_slice(&r->last_key), out->key) >= 0)
        return damaged(r, err);
    /* Size is no fault here: racing merges can leave a row a little past the limit. */
    if (mutation_check(&(mutation){.kind = MUTATION_PUT, .key = out->key, .cells = out->cells}, err) == STATUS_INVALID)
        return damaged(r, err);
    buffer_set(&r->last_key, out->key);
    return buffer_status(&r->last_key, err);
}
