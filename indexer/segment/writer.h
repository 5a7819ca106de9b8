/* indexer/segment/writer.h: lays out a segment's parts, as format.h draws them.
 *
 * Ownership: a writer borrows its file, and is freed by its caller.
 * Threads:   one at a time.
 */
#pragma once
#include "indexer/segment/format.h"
#include "indexer/segment/segment.h"

/* A zeroed writer gathers the segment in `bytes`; with a `file`, each part goes there. */
typedef struct segment_writer {
    buffer bytes; /* Append a part here, then call segment_writer_end_part. */
    env_file *file;
    uint64_t file_bytes;
    uint64_t part_start;           /* In the segment. */
    struct XXH3_state_s *checksum; /* Of what the file already has of this part. */
    error_info failure;            /* Of a write that has yet to be reported. */
    buffer entries;
} segment_writer;

void segment_writer_start(segment_writer *w);
/* Moves `piece` to the end of the part. With a file it goes straight there, so a large one is never
 * in memory twice; a failure is reported at the end of the part. */
void segment_writer_take(segment_writer *w, buffer *piece);
void segment_writer_take_dictionary(segment_writer *w, dictionary_writer *from);
status segment_writer_end_part(segment_writer *w, uint32_t id, error_info *err); /* In any order. */
status segment_writer_add_column(segment_writer *w, uint32_t id, const int64_t *values, const uint32_t *starts,
                                 uint32_t doc_count, error_info *err);
/* Sets the footer's `part_count` and `checksum` itself. */
status segment_writer_finish(segment_writer *w, segment_footer footer, error_info *err);
void segment_writer_free(segment_writer *w);

/* A zeroed one is empty, as it is again after a finish. */
typedef struct keys_writer {
    dictionary_writer keys;
    buffer hashes, filter;
} keys_writer;

void keys_writer_add(keys_writer *w, slice unsalted);
status keys_writer_finish(keys_writer *w, segment_writer *to, error_info *err);
void keys_writer_free(keys_writer *w);
