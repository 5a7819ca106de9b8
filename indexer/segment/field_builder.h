/* indexer/segment/field_builder.h: one field's share of a segment that is being built.
 *
 * Values are only appended as rows arrive. They are inverted at the end, by a counting sort, once
 * the rows' order is known; that beats growing a list for each term.
 * Threads: one at a time.
 */
#pragma once
#include "indexer/analysis/analyzer.h"
#include "indexer/segment/postings_writer.h"
#include "store/base/intern.h"
#include "store/schema/document.h"

/* One row's items. */
typedef struct field_run {
    uint32_t row;
    uint32_t first, count;
    uint32_t overlaps;
} field_run;

/* A zeroed one is empty. */
typedef struct field_builder {
    const schema_field *field;
    const analyzer *analyzer; /* For text. */
    bool selective;           /* Tokens that are not `wanted` are left out. */
    intern_table wanted;
    intern_table terms;
    struct recent_term *recent; /* Short ones of `terms`; NULL while the field is small. */
    /* A number, or a term's number in `terms` with its position in the upper half. */
    int64_t *items;
    size_t item_count, item_capacity;
    field_run *runs; /* None while they are implied: each row so far has had one item, and not of text. */
    size_t run_count, run_capacity;
} field_builder;

status field_builder_add(field_builder *f, uint32_t row_number, const document_field *values, token_list *tokens,
                         error_info *err);

/* What the fields of one segment share while they are written. */
typedef struct field_output {
    segment_writer *segment;
    terms_writer *terms;
    arena *scratch;
    const uint32_t *doc_of_row; /* DOC_NONE for a row that a later one replaced. */
    const uint32_t *row_of_doc;
    uint32_t row_count, doc_count;
} field_output;

status field_builder_finish(field_builder *f, const field_output *out, error_info *err); /* Empties it. */
size_t field_builder_bytes(const field_builder *f);
void field_builder_free(field_builder *f);
