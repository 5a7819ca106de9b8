/* store/lsm/assembly.h: puts a row together from its fragments, newest first.
 *
 * Ownership: the cells of a row that is one whole fragment are that fragment's, not a copy. Any others
 *            last until the next assembly_begin.
 * Threads:   one at a time.
 */
#pragma once
#include "store/lsm/sorted_file.h"

/* Zeroed but for its first three members, it is ready for assembly_begin. */
typedef struct assembly {
    const column_set *columns; /* NULL for all. */
    bool head_only;            /* Wants no cells: only whether the row is there, its seq and its time. */
    block_reader *reader;

    bool started;
    fragment row; /* A delta until it has met the last fragment that counts. */

    /* Private. */
    buffer read, merged, spare;
} assembly;

static inline void assembly_begin(assembly *a)
{
    a->started = false;
}

/* Lays `f`, and those under it, beneath what is there. `file` is NULL for a memtable's. */
status assembly_add(assembly *a, const fragment *f, sorted_file *file, error_info *err);

/* Whether nothing older can change the result. */
bool assembly_is_complete(const assembly *a);

/* Says that there is nothing older, which makes a delta whole. */
status assembly_end(assembly *a, error_info *err);

/* Which rows a read sees. */
typedef struct expiry {
    int64_t ttl_ms; /* 0: all. */
    int64_t now_ms;
} expiry;

static inline bool has_expired(expiry e, int64_t written_ms)
{
    return e.ttl_ms > 0 && e.now_ms - written_ms >= e.ttl_ms;
}

/* Ends the assembly and fills all of *out but its key; STATUS_NOT_FOUND, with no message, if a reader
 * should see no row. */
status assembly_to_row(assembly *a, row *out, expiry e, error_info *err);

void assembly_free(assembly *a);
