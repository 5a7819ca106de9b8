/* indexer/segment/postings_writer.h: writes the terms part of a field, as postings_format.h draws it.
 *
 * Threads: one at a time.
 */
#pragma once
#include "indexer/segment/writer.h"

/* One term's occurrences. For text, each document's positions follow those of the one before. */
typedef struct term_postings {
    const uint32_t *docs, *freqs, *positions;
    uint32_t count; /* At least 1. */
} term_postings;

/* A zeroed writer is ready for a field that is not text. */
typedef struct terms_writer {
    bool is_text;
    buffer norms;
    float mean_length;
    float strengths[UINT8_MAX + 1]; /* By norm. */
    dictionary_writer dictionary;
    buffer entry_offsets, entries, lists, positions;
    uint64_t token_count;
} terms_writer;

/* Makes it ready for text, given the field's columns as for column_write. `overlaps` may be NULL.
 * Returns how many documents have a term, or DOC_NONE if memory ran out. */
uint32_t terms_writer_start_text(terms_writer *w, const int64_t *token_counts, const int64_t *overlaps,
                                 const uint32_t *starts, uint32_t doc_count);
void terms_writer_add(terms_writer *w, slice term, const term_postings *list); /* In ascending order. */
/* Writes the field's part, and leaves the writer as if zeroed but for the memory that it keeps. */
status terms_writer_finish(terms_writer *w, segment_writer *to, uint32_t field, uint32_t docs_with_terms,
                           error_info *err);
void terms_writer_free(terms_writer *w);
