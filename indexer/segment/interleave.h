/* indexer/segment/interleave.h: one term's postings from several segments, in their new order.
 *
 * Segments are in key order, so a merge shuffles their documents together rather than appending them.
 * A zeroed one is ready to start. Threads: one at a time.
 */
#pragma once
#include "indexer/segment/postings_writer.h"

typedef struct interleaver {
    bool is_text;
    uint32_t doc_count;
    uint64_t *marks;           /* A bitmap of documents, empty between terms. */
    struct position_run *runs; /* By document: where its positions are. Made for the first text field. */

    uint32_t *docs;
    size_t count, capacity;
    bool in_order;
    buffer positions; /* As they came. */
    buffer sorted_freqs, sorted_positions;
} interleaver;

/* These return false if memory ran out. */
bool interleaver_start(interleaver *v, uint32_t doc_count);
bool interleaver_add(interleaver *v, const field_terms *terms, uint32_t ordinal, const uint32_t *new_docs);
/* All that was added since the last take, which may be nothing. It expires at the next add. */
bool interleaver_take(term_postings *out, interleaver *v);
void interleaver_free(interleaver *v);
