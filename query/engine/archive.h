/* query/engine/archive.h: the file that a backup is: tables with their schemas and rows, whoever kept them.
 *
 *     magic (8 bytes) | format version (u32) | chunk...
 *
 *     chunk:  kind (u8) | size (u32) | XXH3-64 of the payload, seeded by its offset and kind (u64) | payload
 *     table:  seq (varint) | the instant of the copy (varint) | size | name | size | saved schema
 *     rows:   a zstd frame of: size | key | seq (varint) | written_ms (varint) | size | cells ...
 *     end:    nothing
 *
 * Rows belong to the table before them, in key order. A file without its end is refused, so a copy that
 * was cut short cannot pass for a whole one.
 *
 * Threads: one at a time.
 */
#pragma once
#include "store/base/env.h"
#include "store/rows.h"

typedef struct archive_table {
    slice name;
    slice schema;
    uint64_t seq;
    int64_t now_ms;
} archive_table;

/* Zeroed but for `out`, it is at the start. It appends whole chunks, which the caller may take away. */
typedef struct archive_writer {
    buffer *out;
    uint64_t offset;
    buffer rows, payload;
} archive_writer;

status archive_add_table(archive_writer *w, const archive_table *t, error_info *err);
status archive_add_row(archive_writer *w, const row *r, error_info *err);
status archive_finish(archive_writer *w, error_info *err);
void archive_writer_free(archive_writer *w);

typedef struct archive_reader archive_reader;

/* It borrows the file. Damage is STATUS_CORRUPT, with the path and the offset. */
status archive_open(archive_reader **out, env_file *file, error_info *err);
void archive_close(archive_reader *r); /* Accepts NULL. */

/* Passes what is left of the last table. STATUS_DONE after the last. *out expires at the next such call. */
status archive_next_table(archive_reader *r, archive_table *out, error_info *err);

/* STATUS_DONE after the table's last. The row expires at the next call. */
status archive_next_row(archive_reader *r, row *out, error_info *err);
