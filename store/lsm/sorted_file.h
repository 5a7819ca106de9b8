/* store/lsm/sorted_file.h: reading an immutable sorted file (see sorted_format.h).
 *
 * Opening reads nothing: the manifest has the summary, and the catalog is loaded on first use. Blocks are
 * read, not mapped, so that a failing disk is an error and the cache alone decides what stays in memory.
 *
 * Ownership: a file belongs to its run.
 * Threads:   safe from any thread.
 */
#pragma once
#include "store/lsm/blooms.h"
#include "store/lsm/folder.h"

typedef struct file_summary {
    uint64_t number;
    uint64_t stored_bytes;
    uint64_t plain_bytes; /* Of its blocks, decompressed. */
    uint64_t entry_count, tombstone_count;
    int64_t oldest_ms, newest_ms; /* The extremes of written_ms, tombstones aside. */
    slice first_key, last_key;
} file_summary;

typedef struct sorted_file {
    file_summary summary;
    struct file_catalog *_Atomic catalog; /* NULL until it is needed. */

    /* Private. */
    uint64_t serial; /* Tells it from every other file that the process has opened. */
    env_file *handle;
    lsm_shared *shared;
    pthread_mutex_t loading;
    uint8_t keys[];
} sorted_file;

/* How one reader uses the cache, and what it has cost so far. */
typedef struct block_reader {
    bool once;                  /* Adds nothing to the cache. */
    const column_set *unneeded; /* As in rows_read. */
    uint64_t blocks_read, cache_misses;
    uint64_t bloom_passes, bloom_skips, bloom_false_positives;
} block_reader;

status sorted_file_open(sorted_file **out, const lsm_folder *folder, const file_summary *summary, error_info *err);
void sorted_file_close(sorted_file *file); /* Accepts NULL. */

status sorted_file_load_catalog(sorted_file *file, error_info *err);

static inline status sorted_file_need_catalog(sorted_file *file, error_info *err)
{
    return file->catalog != NULL ? STATUS_OK : sorted_file_load_catalog(file, err);
}

status sorted_file_check_blooms(sorted_file *file, blooms_answer *out, const blooms_query *query, block_reader *reader,
                                error_info *err);

/* Why a block is read, which says what is likely to be read next. */
typedef enum block_purpose {
    BLOCK_FOR_PIECE,
    BLOCK_FOR_KEY,
    BLOCK_FOR_SEEK,
    BLOCK_FOR_NEXT,
    BLOCK_FOR_PREVIOUS,
} block_purpose;

/* The catalog has been loaded. The caller releases *out. */
status sorted_file_read(sorted_file *file, block **out, uint64_t number, block_purpose purpose, block_reader *reader,
                        error_info *err);
