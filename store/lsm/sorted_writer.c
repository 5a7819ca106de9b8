#include "store/lsm/sorted_writer.h"
#include "store/lsm/compressor.h"
#include "store/lsm/separators.h"
#include "store/lsm/transpose.h"
#include <stdlib.h>

enum { FULL_PLAIN_BYTES = 256 << 20, FULL_HASH_BYTES = 16 << 20, BLOCK_BYTES_MAX = 3 * BLOCK_BYTES / 2 };

struct sorted_writer {
    const lsm_folder *folder;
    compressor blocks;
    uint64_t plain_bytes; /* Of its blocks as they are in the cache. */
    blooms_builder blooms;
    file_summary summary;
    buffer first_key, last_key;
    buffer directory;

    /* The row block being filled. */
    buffer entries;
    size_t full_bytes;
    uint32_t entry_count;
    bool has_tombstones;

    transposer transposer;
    separators_builder separators;
};

status sorted_writer_create(sorted_writer **out, const lsm_folder *folder, uint64_t number,
                            const rows_settings *settings, error_info *err)
{
    *out = NULL;
    sorted_writer *writer = malloc(sizeof *writer);
    if (writer == NULL)
        return error_no_memory(err);
    *writer = (sorted_writer){.folder = folder,
                              .blocks = {.file_number = number},
                              .blooms = {.settings = settings},
                              .full_bytes = BLOCK_BYTES,
                              .summary = {.number = number, .oldest_ms = INT64_MAX}};
    const status rc = lsm_folder_open(&writer->blocks.file, folder, number, FOLDER_SORTED, ENV_CREATE, err);
    if (rc != STATUS_OK) {
        free(writer);
        return rc;
    }
    *out = writer;
    return STATUS_OK;
}

/* A block's worth is reckoned by what zstd is given, so there are more rows in it if they repeat their columns. */
static status end_row_block(sorted_writer *writer, error_info *err)
{
    block_parts parts;
    status rc = buffer_status(&writer->entries, err);
    if (rc == STATUS_OK)
        rc = transposer_pack(&writer->transposer, &parts, buffer_slice(&writer->entries), err);
    if (rc != STATUS_OK)
        return rc;
    rc = compressor_add(&writer->blocks, &parts, (uint8_t)(2 * writer->entry_count + writer->has_tombstones), err);
    const size_t worth = BLOCK_BYTES * writer->entries.size / (parts.body.size + parts.bulk.size);
    writer->full_bytes = worth < BLOCK_BYTES_MAX ? worth : BLOCK_BYTES_MAX;
    writer->plain_bytes += writer->entries.size;
    writer->entries.size = 0;
    writer->entry_count = 0;
    writer->has_tombstones = false;
    return rc;
}

/* Stores the cells as piece blocks, and leaves `wide` with their directory instead. */
static status cut_into_pieces(sorted_writer *writer, fragment *wide, error_info *err)
{
    buffer_clear(&writer->directory);
    while (wide->cells.size > 0) {
        const slice cells = piece_take(&wide->cells);
        directory_add(&writer->directory, cells, writer->blocks.block_count);
        writer->plain_bytes += cells.size;
        const status rc = compressor_add(&writer->blocks, &(block_parts){.body = cells}, 0, err);
        if (rc != STATUS_OK)
            return rc;
    }
    wide->directory = buffer_slice(&writer->directory);
    return buffer_status(&writer->directory, err);
}

static void summarise(sorted_writer *writer, slice key, const fragment *f)
{
    if (writer->first_key.size == 0)
        buffer_set(&writer->first_key, key);
    buffer_set(&writer->last_key, key);
    writer->entry_count++;
    writer->summary.entry_count++;
    if (f->kind == FRAGMENT_TOMBSTONE) {
        writer->has_tombstones = true;
        writer->summary.tombstone_count++;
        return;
    }
    if (f->written_ms < writer->summary.oldest_ms)
        writer->summary.oldest_ms = f->written_ms;
    if (f->written_ms > writer->summary.newest_ms)
        writer->summary.newest_ms = f->written_ms;
}

status sorted_writer_add(sorted_writer *writer, slice key, const fragment *f, error_info *err)
{
    status rc = STATUS_OK;
    if (writer->entries.size >= writer->full_bytes || writer->entry_count == BLOCK_ENTRIES_MAX)
        rc = end_row_block(writer, err);
    if (writer->entry_count == 0) {
        const slice last = buffer_slice(&writer->last_key);
        separators_add(&writer->separators, slice_take(key, last.size > 0 ? slice_shared_prefix(last, key) + 1 : 0));
    }
    fragment stored = *f;
    if (rc == STATUS_OK && f->cells.size > WIDE_BYTES)
        rc = cut_into_pieces(writer, &stored, err);
    if (rc != STATUS_OK)
        return rc;
    if (writer->blooms.settings != NULL)
        blooms_add(&writer->blooms, key, blooms_hash_key(key), f);
    block_add_entry(&writer->entries, key, &stored);
    summarise(writer, key, f);
    return STATUS_OK;
}

bool sorted_writer_is_full(const sorted_writer *writer)
{
    return writer->plain_bytes >= FULL_PLAIN_BYTES || blooms_builder_bytes(&writer->blooms) >= FULL_HASH_BYTES;
}

/* All that follows the blocks. */
static status encode_tail(sorted_writer *writer, buffer *tail, error_info *err)
{
    buffer description = {0};
    const status rc = blooms_finish(&writer->blooms, tail, &description, err);
    const uint64_t catalog_offset = writer->blocks.stored_bytes + tail->size;
    buffer_add(tail, buffer_slice(&description));
    buffer_free(&description);
    if (rc != STATUS_OK)
        return rc;

    buffer_add_sized(tail, buffer_slice(&writer->blocks.dictionary));
    buffer_add_varint(tail, writer->blocks.block_count);
    buffer_add(tail, buffer_slice(&writer->blocks.described));
    buffer_add_sized(tail, buffer_slice(&writer->separators.bytes));

    buffer_add_u64le(tail, writer->blocks.stored_bytes);
    buffer_add_u64le(tail, catalog_offset);
    buffer_add_u64le(tail, XXH3_64bits_withSeed(tail->data, tail->size, writer->summary.number));
    buffer_add_u32le(tail, SORTED_FORMAT.version);
    buffer_add(tail, slice_of(SORTED_FORMAT.magic, FILE_MAGIC_BYTES));
    const bool failed = writer->separators.bytes.failed || writer->first_key.failed || writer->last_key.failed;
    return failed ? error_no_memory(err) : buffer_status(tail, err);
}

status sorted_writer_finish(sorted_writer *writer, sorted_file **out, error_info *err)
{
    *out = NULL;
    env_file *file = writer->blocks.file;
    buffer tail = {0};
    status rc = end_row_block(writer, err);
    if (rc == STATUS_OK)
        rc = compressor_finish(&writer->blocks, err);
    if (rc == STATUS_OK)
        rc = encode_tail(writer, &tail, err);
    if (rc == STATUS_OK)
        rc = file->write(file, buffer_slice(&tail), writer->blocks.stored_bytes, err);
    if (rc == STATUS_OK)
        rc = file->sync(file, err);
    writer->summary.stored_bytes = writer->blocks.stored_bytes + tail.size;
    writer->summary.plain_bytes = writer->plain_bytes;
    writer->summary.first_key = buffer_slice(&writer->first_key);
    writer->summary.last_key = buffer_slice(&writer->last_key);
    buffer_free(&tail);
    return rc != STATUS_OK ? rc : sorted_file_open(out, writer->folder, &writer->summary, err);
}

void sorted_writer_free(sorted_writer *writer)
{
    if (writer == NULL)
        return;
    env_file_close(writer->blocks.file);
    compressor_free(&writer->blocks);
    blooms_builder_free(&writer->blooms);
    buffer_free(&writer->first_key);
    buffer_free(&writer->last_key);
    buffer_free(&writer->directory);
    buffer_free(&writer->entries);
    transposer_free(&writer->transposer);
    separators_builder_free(&writer->separators);
    free(writer);
}
