#include "store/lsm/sorted_file.h"
#include "store/lsm/catalog.h"
#include "store/lsm/prefetch.h"
#include "store/lsm/sorted_format.h"
#include <inttypes.h>
#include <stdlib.h>

enum { READ_AHEAD_BYTES_MIN = 2048, READ_AHEAD_BYTES_MAX = 32768, READ_AHEAD_GROWTH = 3 };

status sorted_file_open(sorted_file **out, const lsm_folder *folder, const file_summary *summary, error_info *err)
{
    *out = NULL;
    sorted_file *file = malloc(sizeof *file + summary->first_key.size + summary->last_key.size);
    if (file == NULL)
        return error_no_memory(err);
    *file = (sorted_file){.summary = *summary, .shared = folder->shared, .loading = PTHREAD_MUTEX_INITIALIZER};
    file->serial = ++folder->shared->files_opened;
    uint8_t *last_key = slice_copy_to(file->keys, summary->first_key);
    slice_copy_to(last_key, summary->last_key);
    file->summary.first_key.data = file->keys;
    file->summary.last_key.data = last_key;

    const status rc = lsm_folder_open(&file->handle, folder, summary->number, FOLDER_SORTED, ENV_READ, err);
    if (rc != STATUS_OK) {
        free(file);
        return rc == STATUS_NOT_FOUND ? error_with_code(err, STATUS_CORRUPT) : rc;
    }
    *out = file;
    return STATUS_OK;
}

void sorted_file_close(sorted_file *file)
{
    if (file == NULL)
        return;
    file_catalog *catalog = file->catalog;
    if (catalog != NULL)
        block_cache_clear(file->shared->cache, catalog->slots, catalog->block_count);
    lsm_catalog_free(catalog);
    env_file_close(file->handle);
    free(file);
}

status sorted_file_load_catalog(sorted_file *file, error_info *err)
{
    status rc = STATUS_OK;
    pthread_mutex_lock(&file->loading);
    if (file->catalog == NULL) {
        file_catalog *loaded;
        rc = lsm_catalog_load(&loaded, file->handle, file->summary.number, file->summary.stored_bytes, err);
        file->catalog = loaded;
    }
    pthread_mutex_unlock(&file->loading);
    return rc;
}

status sorted_file_check_blooms(sorted_file *file, blooms_answer *out, const blooms_query *query, block_reader *reader,
                                error_info *err)
{
    const status rc = sorted_file_need_catalog(file, err);
    if (rc != STATUS_OK)
        return rc;
    *out = blooms_check(&file->catalog->blooms, query);
    reader->bloom_passes += *out == BLOOMS_MAYBE;
    reader->bloom_skips += *out == BLOOMS_ABSENT;
    return STATUS_OK;
}

/* A scan takes its next blocks in the same system call, which costs as much as copying several; and the more, the
 * further it has come. */
static uint64_t bytes_ahead(const decompressor *d, const sorted_file *file, block_purpose purpose, uint64_t most)
{
    if (purpose < BLOCK_FOR_SEEK)
        return 0;
    const bool goes_on = purpose != BLOCK_FOR_SEEK && d->stored_file == file->serial;
    const uint64_t grown = goes_on ? READ_AHEAD_GROWTH * d->stored.size : READ_AHEAD_BYTES_MIN;
    const uint64_t wanted = grown < READ_AHEAD_BYTES_MAX ? grown : READ_AHEAD_BYTES_MAX;
    return wanted < most ? wanted : most;
}

static status read_stored(sorted_file *file, slice *out, decompressor *d, const block_slot *slot, block_purpose purpose,
                          error_info *err)
{
    const file_catalog *catalog = file->catalog;
    uint64_t start = slot->offset, end = slot[1].offset;
    if (d->stored_file != file->serial || start < d->stored_offset || end > d->stored_offset + d->stored.size) {
        if (purpose == BLOCK_FOR_PREVIOUS)
            start -= bytes_ahead(d, file, purpose, start);
        else
            end += bytes_ahead(d, file, purpose, catalog->slots[catalog->block_count].offset - end);
        buffer_clear(&d->stored);
        uint8_t *to = buffer_reserve(&d->stored, end - start + BLOCK_SLACK_BYTES);
        const status rc =
            to != NULL ? file->handle->read(file->handle, to, end - start, start, err) : error_no_memory(err);
        if (rc != STATUS_OK)
            return rc;
        d->stored.size = end - start;
        d->stored_file = file->serial;
        d->stored_offset = start;
    }
    *out = slice_of(d->stored.data + (slot->offset - d->stored_offset), slot[1].offset - slot->offset);
    return STATUS_OK;
}

static status unpack_stored(sorted_file *file, block **out, decompressor *d, const block_slot *slot, slice stored,
                            block_order *order, error_info *err)
{
    stored.size -= SORTED_CHECKSUM_BYTES;
    status rc = STATUS_CORRUPT;
    if (sorted_block_checksum(stored, file->summary.number, slot->offset) == load_u32le(stored.data + stored.size))
        rc = decompressor_unpack(d, out, stored, slot->entry_count, order);
    if (rc == STATUS_CORRUPT)
        return error_set(err, rc, "%s: the block at offset %" PRIu32 " is damaged", file->handle->path, slot->offset);
    return rc == STATUS_OK ? STATUS_OK : error_no_memory(err);
}

static status load_block(sorted_file *file, block **out, const block_slot *slot, block_purpose purpose,
                         block_order *order, error_info *err)
{
    decompressor *d = decompressor_borrow(&file->shared->decompressors, file->catalog->dictionary);
    if (d == NULL)
        return error_no_memory(err);
    slice stored;
    status rc = read_stored(file, &stored, d, slot, purpose, err);
    if (rc == STATUS_OK)
        rc = unpack_stored(file, out, d, slot, stored, order, err);
    if (rc != STATUS_OK)
        d->stored_file = 0; /* The next read may go better. */
    decompressor_return(&file->shared->decompressors, d);
    return rc;
}

status sorted_file_read(sorted_file *file, block **out, uint64_t number, block_purpose purpose, block_reader *reader,
                        error_info *err)
{
    const file_catalog *catalog = file->catalog;
    *out = NULL;
    if (purpose == BLOCK_FOR_PIECE && (number >= catalog->block_count || catalog->slots[number].entry_count > 0))
        return error_set(err, STATUS_CORRUPT, "%s: a row names block %" PRIu64 ", which is not a piece",
                         file->handle->path, number);
    block_slot *slot = &catalog->slots[number];
    const cache_claim claim = reader->once ? CACHE_NEVER : purpose < BLOCK_FOR_SEEK ? CACHE_FOR_GET : CACHE_FOR_SCAN;
    block_order order = {.unneeded = reader->unneeded};
    reader->blocks_read++;
    *out = block_cache_get(file->shared->cache, slot, claim, &order.to_keep);
    if (*out != NULL && purpose >= BLOCK_FOR_SEEK)
        prefetch_bytes(*out, (*out)->size < 2 * BLOCK_BYTES ? block_memory_bytes(*out) : BLOCK_BYTES);
    if (*out != NULL)
        return STATUS_OK;
    reader->cache_misses++;
    const status rc = load_block(file, out, slot, purpose, &order, err);
    if (rc == STATUS_OK && order.to_keep)
        block_cache_put(file->shared->cache, slot, *out);
    return rc;
}
