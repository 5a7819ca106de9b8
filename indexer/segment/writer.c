#include "indexer/segment/writer.h"
#include <stdlib.h>
#include <xxhash.h>

enum { FILTER_BITS_PER_KEY = 10 }; /* About 1% of absent keys pass. */

void segment_writer_start(segment_writer *w)
{
    buffer_clear(&w->bytes);
    buffer_clear(&w->entries);
    buffer_add(&w->bytes, slice_of(SEGMENT_FORMAT.magic, FILE_MAGIC_BYTES));
    buffer_add_u32le(&w->bytes, SEGMENT_FORMAT.version);
    buffer_add_u32le(&w->bytes, 0);
    w->file_bytes = 0;
    w->part_start = w->bytes.size;
}

static void write_out(segment_writer *w, slice bytes)
{
    if (w->failure.code == STATUS_OK && bytes.size != 0)
        w->failure.code = w->file->write(w->file, bytes, w->file_bytes, &w->failure);
    w->file_bytes += bytes.size;
}

/* What `bytes` holds of the current part. */
static slice held_part(const segment_writer *w)
{
    return slice_drop(buffer_slice(&w->bytes), w->part_start > w->file_bytes ? w->part_start - w->file_bytes : 0);
}

static void spill(segment_writer *w, slice more)
{
    if (w->checksum == NULL && (w->checksum = XXH3_createState()) != NULL)
        XXH3_64bits_reset(w->checksum);
    w->bytes.failed |= w->checksum == NULL;
    if (w->bytes.failed)
        return;
    XXH3_64bits_update(w->checksum, held_part(w).data, held_part(w).size);
    XXH3_64bits_update(w->checksum, more.data, more.size);
    write_out(w, buffer_slice(&w->bytes));
    write_out(w, more);
    w->bytes.size = 0;
}

void segment_writer_take(segment_writer *w, buffer *piece)
{
    w->bytes.failed |= piece->failed;
    if (w->file == NULL) {
        buffer_add(&w->bytes, buffer_slice(piece));
        buffer_clear(piece);
        return;
    }
    /* The odd bytes stay, so that what `bytes` holds always starts on a multiple of 8. */
    const size_t odd = (w->bytes.size + piece->size) % SEGMENT_ALIGNMENT;
    const size_t direct = piece->size >= odd ? piece->size - odd : 0;
    if (direct != 0)
        spill(w, slice_take(buffer_slice(piece), direct));
    buffer_add(&w->bytes, slice_drop(buffer_slice(piece), direct));
    buffer_free(piece);
}

void segment_writer_take_dictionary(segment_writer *w, dictionary_writer *from)
{
    dictionary_writer_finish(from, &w->bytes);
    segment_writer_take(w, &from->blocks);
}

static status outcome(const segment_writer *w, error_info *err)
{
    if (w->failure.code != STATUS_OK)
        *err = w->failure;
    return w->failure.code != STATUS_OK ? w->failure.code : buffer_status(&w->bytes, err);
}

status segment_writer_end_part(segment_writer *w, uint32_t id, error_info *err)
{
    segment_align(&w->bytes);
    if (w->file != NULL)
        spill(w, SLICE_EMPTY);
    const status rc = outcome(w, err);
    if (rc != STATUS_OK)
        return rc;
    part_entry entry = {.id = id, .offset = w->part_start, .size = w->file_bytes + w->bytes.size - w->part_start};
    if (entry.size > UINT32_MAX)
        return error_set(err, STATUS_TOO_LARGE, "a field takes more than 4 GiB in one segment");
    if (w->file != NULL) {
        entry.checksum = XXH3_64bits_digest(w->checksum);
        XXH3_64bits_reset(w->checksum);
    } else {
        entry.checksum = XXH3_64bits(held_part(w).data, entry.size);
    }
    buffer_add(&w->entries, slice_of(&entry, sizeof entry));
    w->part_start += entry.size;
    return STATUS_OK;
}

status segment_writer_add_column(segment_writer *w, uint32_t id, const int64_t *values, const uint32_t *starts,
                                 uint32_t doc_count, error_info *err)
{
    column_write(&w->bytes, values, starts, doc_count);
    return segment_writer_end_part(w, id, err);
}

static int compare_entries(const void *a, const void *b)
{
    const uint64_t x = ((const part_entry *)a)->id;
    const uint64_t y = ((const part_entry *)b)->id;
    return (x > y) - (x < y);
}

status segment_writer_finish(segment_writer *w, segment_footer footer, error_info *err)
{
    footer.part_count = (uint32_t)(w->entries.size / sizeof(part_entry));
    buffer_add(&w->entries, slice_of(&footer, offsetof(segment_footer, checksum)));
    if (w->entries.failed)
        return error_no_memory(err);
    qsort(w->entries.data, footer.part_count, sizeof(part_entry), compare_entries);
    buffer_add(&w->bytes, buffer_slice(&w->entries));
    buffer_add_u64le(&w->bytes, XXH3_64bits(w->entries.data, w->entries.size));
    if (w->file != NULL)
        write_out(w, buffer_slice(&w->bytes));
    return outcome(w, err);
}

void segment_writer_free(segment_writer *w)
{
    buffer_free(&w->bytes);
    buffer_free(&w->entries);
    if (w->checksum != NULL)
        XXH3_freeState(w->checksum);
}

void keys_writer_add(keys_writer *w, slice unsalted)
{
    buffer_add_u64le(&w->hashes, segment_key_hash(unsalted));
    dictionary_writer_add(&w->keys, unsalted);
}

status keys_writer_finish(keys_writer *w, segment_writer *to, error_info *err)
{
    if (w->hashes.failed)
        return error_no_memory(err);
    const bloom filter = bloom_build(&w->filter, (const void *)w->hashes.data, w->keys.count, FILTER_BITS_PER_KEY);
    buffer_add_u32le(&to->bytes, filter.line_count);
    buffer_add_u32le(&to->bytes, filter.probe_count);
    segment_writer_take(to, &w->filter);
    buffer_clear(&w->hashes);
    segment_writer_take_dictionary(to, &w->keys);
    return segment_writer_end_part(to, PART_KEYS, err);
}

void keys_writer_free(keys_writer *w)
{
    dictionary_writer_free(&w->keys);
    buffer_free(&w->hashes);
    buffer_free(&w->filter);
}
