#include "store/lsm/decompressor.h"
#include "store/lsm/sorted_format.h"
#include "store/lsm/untranspose.h"
#include <stdlib.h>
#define ZSTD_STATIC_LINKING_ONLY /* For ZSTD_createDDict_byReference, which shared builds have had since 1.1.3. */
#include <zstd.h>

enum { ROOM_BYTES = 8192, DICTIONARIES_KEPT_WARM = 12, IDLE_BUFFER_BYTES_MAX = 64 << 10 };

/* zstd is a quarter faster when it writes right behind the dictionary, since a match there is then like any other. So
 * there is room behind it, for one thread at a time; the others do without. */
struct file_dictionary {
    ZSTD_DDict *prepared;
    uint8_t *room;
    atomic_flag room_taken;
    uint8_t bytes[];
};

file_dictionary *file_dictionary_create(slice bytes)
{
    file_dictionary *dictionary = malloc(sizeof *dictionary + bytes.size + ROOM_BYTES);
    if (dictionary == NULL)
        return NULL;
    dictionary->room = slice_copy_to(dictionary->bytes, bytes);
    atomic_flag_clear(&dictionary->room_taken);
    dictionary->prepared = ZSTD_createDDict_byReference(dictionary->bytes, bytes.size);
    if (dictionary->prepared != NULL)
        return dictionary;
    free(dictionary);
    return NULL;
}

void file_dictionary_free(file_dictionary *dictionary)
{
    if (dictionary != NULL)
        ZSTD_freeDDict(dictionary->prepared);
    free(dictionary);
}

/* If it can, one that last used this dictionary, since zstd is slower after a change. The last returned come first. */
static decompressor *take_idle(decompressor_pool *pool, const file_dictionary *dictionary)
{
    size_t count = 0;
    for (decompressor **link = &pool->idle; *link != NULL; link = &(*link)->next_idle) {
        decompressor *d = *link;
        if (d->dictionary == dictionary || ++count == DICTIONARIES_KEPT_WARM) {
            *link = d->next_idle;
            return d;
        }
    }
    return NULL;
}

static decompressor *create_decompressor(void)
{
    decompressor *d = calloc(1, sizeof *d);
    if (d == NULL)
        return NULL;
    d->context = ZSTD_createDCtx();
    if (d->context == NULL) {
        free(d);
        return NULL;
    }
    return d;
}

decompressor *decompressor_borrow(decompressor_pool *pool, file_dictionary *dictionary)
{
    pthread_mutex_lock(&pool->mutex);
    decompressor *d = take_idle(pool, dictionary);
    pthread_mutex_unlock(&pool->mutex);
    if (d == NULL)
        d = create_decompressor();
    if (d != NULL)
        d->dictionary = dictionary;
    return d;
}

static void free_buffers_over(decompressor *d, size_t most_bytes)
{
    buffer *const buffers[] = {&d->stored, &d->body, &d->bulk};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        if (buffers[i]->capacity > most_bytes)
            buffer_free(buffers[i]);
}

void decompressor_return(decompressor_pool *pool, decompressor *d)
{
    free_buffers_over(d, IDLE_BUFFER_BYTES_MAX);
    pthread_mutex_lock(&pool->mutex);
    d->next_idle = pool->idle;
    pool->idle = d;
    pthread_mutex_unlock(&pool->mutex);
}

void decompressor_pool_free(decompressor_pool *pool)
{
    while (pool->idle != NULL) {
        decompressor *d = pool->idle;
        pool->idle = d->next_idle;
        ZSTD_freeDCtx(d->context);
        free_buffers_over(d, 0);
        free(d);
    }
}

static status decompress(decompressor *d, buffer *out, slice frame)
{
    const unsigned long long size = ZSTD_getFrameContentSize(frame.data, frame.size);
    if (size > SORTED_BLOCK_BYTES_MAX)
        return STATUS_CORRUPT;
    buffer_clear(out);
    if (buffer_reserve(out, size + BLOCK_SLACK_BYTES) == NULL)
        return STATUS_NO_MEMORY;
    file_dictionary *dictionary = d->dictionary;
    const bool in_room = dictionary != NULL && size <= ROOM_BYTES &&
                         !atomic_flag_test_and_set_explicit(&dictionary->room_taken, memory_order_acquire);
    const size_t got = ZSTD_decompress_usingDDict(d->context, in_room ? dictionary->room : out->data,
                                                  in_room ? ROOM_BYTES : out->capacity, frame.data, frame.size,
                                                  dictionary != NULL ? dictionary->prepared : NULL);
    if (in_room) {
        memcpy(out->data, dictionary->room, size);
        atomic_flag_clear_explicit(&dictionary->room_taken, memory_order_release);
    }
    out->size = size;
    return got == size ? STATUS_OK : STATUS_CORRUPT;
}

static status unpack_piece(decompressor *d, block **out)
{
    *out = block_create((uint32_t)d->body.size, 0);
    if (*out == NULL)
        return STATUS_NO_MEMORY;
    slice_copy_to(block_data(*out), buffer_slice(&d->body));
    return STATUS_OK;
}

status decompressor_unpack(decompressor *d, block **out, slice stored, uint32_t entry_count, block_order *order)
{
    *out = NULL;
    slice noise, bulk_frame;
    if (!take_sized(&noise, &stored) || !take_sized(&bulk_frame, &stored))
        return STATUS_CORRUPT;
    status rc = decompress(d, &d->body, stored);
    if (rc != STATUS_OK || entry_count == 0)
        return rc != STATUS_OK ? rc : unpack_piece(d, out);

    untransposer u;
    if (!untranspose_begin(&u, buffer_slice(&d->body), entry_count, order->unneeded))
        return STATUS_CORRUPT;
    order->to_keep &= !untranspose_is_partial(&u) || u.needs_bulk;
    if (order->to_keep)
        untranspose_want_all(&u);
    if (u.needs_bulk)
        rc = decompress(d, &d->bulk, bulk_frame);
    if (rc == STATUS_OK)
        rc = untranspose_finish(&u, out, noise, u.needs_bulk ? buffer_slice(&d->bulk) : SLICE_EMPTY);
    if (rc != STATUS_OK || block_index(*out))
        return rc;
    block_release(*out);
    *out = NULL;
    return STATUS_CORRUPT;
}
