/* store/lsm/file_cursor.h: finds keys in one sorted file, and walks them in either direction.
 *
 * Ownership: a cursor borrows its file. It keeps the last block that it read, and `key` and `value` point into that.
 * Threads:   one at a time.
 */
#pragma once
#include "store/lsm/sorted_file.h"

/* A zeroed cursor is in no file. */
typedef struct file_cursor {
    sorted_file *file;
    block *block;
    slice key;
    fragment value;

    /* Private. */
    uint32_t position;      /* Among the row blocks. */
    uint32_t last_position; /* That the pass reaches; UINT32_MAX until it is needed. */
    uint32_t entry;
} file_cursor;

void file_cursor_clear(file_cursor *cursor);

/* Sets `value`; STATUS_NOT_FOUND, with no message, if the file lacks the key. */
status file_cursor_find(file_cursor *cursor, sorted_file *file, slice key, uint64_t key_hash, block_reader *reader,
                        error_info *err);

/* The keys that a pass covers, and its direction. */
typedef struct traversal {
    key_range range;
    bool reverse;
} traversal;

/* Both return STATUS_DONE at the end of the file, or sooner if the next block lies beyond the range. They
 * may land beyond the range. */
status file_cursor_seek(file_cursor *cursor, sorted_file *file, const traversal *pass, block_reader *reader,
                        error_info *err);
status file_cursor_step(file_cursor *cursor, const traversal *pass, block_reader *reader, error_info *err);

/* From the last entry of a block, passes unread the following blocks that have no tombstone and lie wholly
 * on this side of `bound`, up to `limit` entries. Returns how many. Only `step` may follow. */
uint64_t file_cursor_pass_blocks(file_cursor *cursor, const traversal *pass, const slice *bound, uint64_t limit);
