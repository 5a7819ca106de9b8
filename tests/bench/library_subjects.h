/* tests/bench/library_subjects.h: librowbridge, and RocksDB if it was built with it, as stores of keys and values.
 *
 * Both have 10-bit blooms, zstd and a log, and otherwise their defaults. Each has one folder open at a time.
 */
#pragma once
#include "connectors/library/rowbridge.h"
#include "tests/bench/library_support.h"
#ifdef WITH_ROCKSDB
#include <rocksdb/c.h>
#endif

enum { SCAN_ROWS = 100 };

/* Is given each row that a read finds; a get gives no key. */
typedef void row_reader(void *context, slice key, slice value);

typedef struct subject {
    const char *name;
    void (*open)(const char *dir, uint64_t cache_bytes, bool sync);
    void (*put)(slice key, slice value);
    void (*get)(slice key, row_reader *read, void *context);
    void (*scan)(slice start, row_reader *read, void *context); /* SCAN_ROWS rows. */
    void (*settle)(void);
    void (*close)(void);
} subject;

typedef struct pair {
    rowbridge_bytes key, value;
} pair;

static rowbridge *our_db;
static rowbridge_table *our_table;
static rowbridge_memory *our_memory;
static _Thread_local rowbridge_error our_error;

static void our_check(rowbridge_status result)
{
    bench_insist(result == ROWBRIDGE_OK, our_error.message);
}

static void our_open(const char *dir, uint64_t cache_bytes, bool sync)
{
    static const rowbridge_field fields[] = {ROWBRIDGE_FIELD(pair, key, "_key", ROWBRIDGE_BYTES),
                                             ROWBRIDGE_FIELD(pair, value, "d:v", ROWBRIDGE_BYTES)};
    static const rowbridge_layout layout = ROWBRIDGE_LAYOUT(pair, fields);
    our_check(
        rowbridge_open(&our_db, dir, &(rowbridge_options){.cache_bytes = cache_bytes, .no_sync = !sync}, &our_error));
    const rowbridge_status created = rowbridge_create(our_db, "bench", NULL, &our_error);
    our_check(created == ROWBRIDGE_CONFLICT ? ROWBRIDGE_OK : created);
    our_check(rowbridge_table_open(&our_table, our_db, "bench", &layout, &our_error));
    our_memory = rowbridge_memory_create();
    bench_insist(our_memory != NULL, "out of memory");
}

static void our_put(slice key, slice value)
{
    our_check(rowbridge_put(our_table, &(pair){{key.data, key.size}, {value.data, value.size}}, &our_error));
}

static void our_get(slice key, row_reader *read, void *context)
{
    pair found;
    const rowbridge_status result =
        rowbridge_get(our_table, &found, rowbridge_stored_key(key.data, key.size), our_memory, &our_error);
    if (result == ROWBRIDGE_NOT_FOUND)
        return;
    our_check(result);
    read(context, SLICE_EMPTY, slice_of(found.value.data, found.value.size));
}

typedef struct our_visitor {
    row_reader *read;
    void *context;
} our_visitor;

static bool our_visit(void *context, const void *record)
{
    const our_visitor *visitor = context;
    const pair *p = record;
    visitor->read(visitor->context, slice_of(p->key.data, p->key.size), slice_of(p->value.data, p->value.size));
    return true;
}

static void our_scan(slice start, row_reader *read, void *context)
{
    const rowbridge_range range = {.start = rowbridge_stored_key(start.data, start.size), .limit = SCAN_ROWS};
    our_check(
        rowbridge_scan(our_table, NULL, &range, our_visit, &(our_visitor){read, context}, our_memory, &our_error));
}

static void our_settle(void)
{
    our_check(rowbridge_flush(our_table, &our_error));
}

static void our_close(void)
{
    rowbridge_memory_free(our_memory);
    rowbridge_close(our_db);
}

#ifdef WITH_ROCKSDB
static rocksdb_t *rocks;
static rocksdb_writeoptions_t *rocks_writing;
static rocksdb_readoptions_t *rocks_reading;
static _Thread_local char *rocks_error;

static void rocks_open(const char *dir, uint64_t cache_bytes, bool sync)
{
    rocksdb_options_t *options = rocksdb_options_create();
    rocksdb_block_based_table_options_t *blocks = rocksdb_block_based_options_create();
    rocksdb_cache_t *cache = rocksdb_cache_create_hyper_clock(cache_bytes, 0);
    rocksdb_block_based_options_set_block_cache(blocks, cache);
    rocksdb_block_based_options_set_filter_policy(blocks, rocksdb_filterpolicy_create_bloom_full(10));
    rocksdb_options_set_block_based_table_factory(options, blocks);
    rocksdb_options_set_create_if_missing(options, 1);
    rocksdb_options_set_compression(options, rocksdb_zstd_compression);
    rocks = rocksdb_open(options, dir, &rocks_error);
    bench_insist(rocks_error == NULL, rocks_error);
    rocksdb_cache_destroy(cache);
    rocksdb_block_based_options_destroy(blocks);
    rocksdb_options_destroy(options);
    rocks_reading = rocksdb_readoptions_create();
    rocks_writing = rocksdb_writeoptions_create();
    rocksdb_writeoptions_set_sync(rocks_writing, sync);
}

static void rocks_put(slice key, slice value)
{
    rocksdb_put(rocks, rocks_writing, (const char *)key.data, key.size, (const char *)value.data, value.size,
                &rocks_error);
    bench_insist(rocks_error == NULL, rocks_error);
}

static void rocks_get(slice key, row_reader *read, void *context)
{
    rocksdb_pinnableslice_t *pinned =
        rocksdb_get_pinned(rocks, rocks_reading, (const char *)key.data, key.size, &rocks_error);
    bench_insist(rocks_error == NULL, rocks_error);
    if (pinned == NULL)
        return;
    slice value;
    value.data = (const uint8_t *)rocksdb_pinnableslice_value(pinned, &value.size);
    read(context, SLICE_EMPTY, value);
    rocksdb_pinnableslice_destroy(pinned);
}

static void rocks_scan(slice start, row_reader *read, void *context)
{
    rocksdb_iterator_t *rows = rocksdb_create_iterator(rocks, rocks_reading);
    rocksdb_iter_seek(rows, (const char *)start.data, start.size);
    for (int i = 0; i < SCAN_ROWS && rocksdb_iter_valid(rows); i++, rocksdb_iter_next(rows)) {
        slice key, value;
        key.data = (const uint8_t *)rocksdb_iter_key(rows, &key.size);
        value.data = (const uint8_t *)rocksdb_iter_value(rows, &value.size);
        read(context, key, value);
    }
    rocksdb_iter_destroy(rows);
}

static void rocks_settle(void)
{
    rocksdb_wait_for_compact_options_t *options = rocksdb_wait_for_compact_options_create();
    rocksdb_wait_for_compact_options_set_flush(options, 1);
    rocksdb_wait_for_compact(rocks, options, &rocks_error);
    bench_insist(rocks_error == NULL, rocks_error);
    rocksdb_wait_for_compact_options_destroy(options);
}

static void rocks_close(void)
{
    rocksdb_close(rocks);
    rocksdb_readoptions_destroy(rocks_reading);
    rocksdb_writeoptions_destroy(rocks_writing);
}
#endif

static const subject SUBJECTS[] = {
    {"rowbridge", our_open, our_put, our_get, our_scan, our_settle, our_close},
#ifdef WITH_ROCKSDB
    {"rocksdb", rocks_open, rocks_put, rocks_get, rocks_scan, rocks_settle, rocks_close},
#endif
};
