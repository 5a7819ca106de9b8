#include "store/lsm/catalog.h"
#include "store/lsm/prefetch.h"
#include "store/lsm/sorted_format.h"
#include <inttypes.h>
#include <stdlib.h>

typedef struct footer {
    uint64_t lines_offset, catalog_offset, checksum;
} footer;

static status damaged(const env_file *file, const char *part, uint64_t offset, error_info *err)
{
    return error_set(err, STATUS_CORRUPT, "%s: the %s at offset %" PRIu64 " is damaged", file->path, part, offset);
}

static status read_footer(footer *out, env_file *file, uint64_t size, error_info *err)
{
    if (size < SORTED_FOOTER_BYTES)
        return damaged(file, "footer", 0, err);
    const uint64_t offset = size - SORTED_FOOTER_BYTES;
    uint8_t bytes[SORTED_FOOTER_BYTES];
    const status rc = file->read(file, bytes, sizeof bytes, offset, err);
    if (rc != STATUS_OK)
        return rc;
    *out = (footer){load_u64le(bytes), load_u64le(bytes + 8), load_u64le(bytes + 16)};
    if (memcmp(bytes + sizeof bytes - FILE_MAGIC_BYTES, SORTED_FORMAT.magic, FILE_MAGIC_BYTES) != 0 ||
        out->lines_offset > out->catalog_offset || out->catalog_offset > offset || out->lines_offset > UINT32_MAX ||
        size - out->lines_offset > UINT32_MAX)
        return damaged(file, "footer", offset, err);
    return file_check_version(&SORTED_FORMAT, load_u32le(bytes + 24), file->path, err);
}

/* The decoders return STATUS_CORRUPT or STATUS_NO_MEMORY, and leave the message to their caller. */

static status decode_slots(file_catalog *catalog, uint32_t *row_block_count, slice *in, uint64_t blocks_end)
{
    uint64_t count, offset = 0;
    /* Each block takes some bytes here, which bounds what a bad count can allocate. */
    if (!take_varint(&count, in) || count > in->size)
        return STATUS_CORRUPT;
    catalog->block_count = (uint32_t)count;
    catalog->slots = calloc(count + 1, sizeof *catalog->slots);
    if (catalog->slots == NULL)
        return STATUS_NO_MEMORY;
    for (block_slot *slot = catalog->slots; slot < catalog->slots + count; slot++) {
        uint64_t size;
        uint8_t entries;
        if (!take_varint(&size, in) || size <= SORTED_CHECKSUM_BYTES || size > SORTED_BLOCK_BYTES_MAX ||
            !take_u8(&entries, in))
            return STATUS_CORRUPT;
        slot->entry_count = entries >> 1;
        slot->has_tombstones = entries & 1;
        *row_block_count += slot->entry_count > 0;
        offset += size;
        slot[1].offset = (uint32_t)offset;
    }
    return offset == blocks_end ? STATUS_OK : STATUS_CORRUPT;
}

static status number_row_blocks(file_catalog *catalog)
{
    if (catalog->separators.count == catalog->block_count)
        return STATUS_OK;
    catalog->numbers = calloc(catalog->separators.count, sizeof *catalog->numbers);
    if (catalog->numbers == NULL)
        return STATUS_NO_MEMORY;
    for (uint32_t number = 0, position = 0; number < catalog->block_count; number++)
        if (catalog->slots[number].entry_count > 0)
            catalog->numbers[position++] = number;
    return STATUS_OK;
}

static status decode(file_catalog *catalog, slice in, const footer *foot)
{
    slice lines, dictionary, keys;
    if (!take_bytes(&lines, &in, foot->catalog_offset - foot->lines_offset) ||
        !blooms_decode(&catalog->blooms, lines, &in) || !take_sized(&dictionary, &in))
        return STATUS_CORRUPT;
    if (dictionary.size > 0 && (catalog->dictionary = file_dictionary_create(dictionary)) == NULL)
        return STATUS_NO_MEMORY;
    uint32_t row_block_count = 0;
    status rc = decode_slots(catalog, &row_block_count, &in, foot->lines_offset);
    if (rc == STATUS_OK)
        rc = take_sized(&keys, &in) ? separators_decode(&catalog->separators, keys, row_block_count) : STATUS_CORRUPT;
    return rc != STATUS_OK ? rc : number_row_blocks(catalog);
}

static status read_and_decode(file_catalog *catalog, env_file *file, uint64_t number, uint64_t size, error_info *err)
{
    footer foot;
    status rc = read_footer(&foot, file, size, err);
    if (rc != STATUS_OK)
        return rc;
    const size_t checked_bytes = size - SORTED_FOOTER_UNCHECKED_BYTES - foot.lines_offset;
    catalog->bytes = aligned_alloc(BLOOM_LINE_BYTES, (checked_bytes / BLOOM_LINE_BYTES + 1) * BLOOM_LINE_BYTES);
    if (catalog->bytes == NULL)
        return error_no_memory(err);
    rc = file->read(file, catalog->bytes, checked_bytes, foot.lines_offset, err);
    if (rc != STATUS_OK)
        return rc;
    rc = XXH3_64bits_withSeed(catalog->bytes, checked_bytes, number) == foot.checksum
             ? decode(catalog, slice_of(catalog->bytes, checked_bytes), &foot)
             : STATUS_CORRUPT;
    if (rc == STATUS_CORRUPT)
        return damaged(file, "catalog", foot.lines_offset, err);
    return rc == STATUS_OK ? STATUS_OK : error_no_memory(err);
}

status lsm_catalog_load(file_catalog **out, env_file *file, uint64_t number, uint64_t size, error_info *err)
{
    *out = calloc(1, sizeof **out);
    if (*out == NULL)
        return error_no_memory(err);
    const status rc = read_and_decode(*out, file, number, size, err);
    if (rc != STATUS_OK) {
        lsm_catalog_free(*out);
        *out = NULL;
    }
    return rc;
}

void lsm_catalog_free(file_catalog *catalog)
{
    if (catalog == NULL)
        return;
    file_dictionary_free(catalog->dictionary);
    separators_free(&catalog->separators);
    free(catalog->numbers);
    free(catalog->slots);
    free(catalog->bytes);
    free(catalog);
}

uint32_t lsm_catalog_locate(const file_catalog *catalog, slice key, bool strictly)
{
    const uint32_t group = separators_find_group(&catalog->separators, key);
    prefetch_bytes(&catalog->slots[lsm_catalog_number(catalog, group * SEPARATOR_GROUP)],
                   (SEPARATOR_GROUP + 1) * sizeof(block_slot));
    return separators_find(&catalog->separators, group, key, strictly);
}
