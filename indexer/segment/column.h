/* indexer/segment/column.h: one field's values by document.
 *
 * A column holds numbers: a numeric field's values, the ordinals of a keyword's or an address's
 * terms, or a text field's token count. A document's values ascend; ordinals do not repeat.
 * Values are numbered in document order, so in a dense column, value i is document i's.
 *
 * Format: documents with a value (u32) | values (u32)
 *         | unless all documents have one: their bitmap (u64s), and the bits before each word (u32s)
 *         | if some have several: a series of the first value number of each, then their end
 *         | a series of the values
 *         Each of these starts on a multiple of 8 bytes.
 * Ownership: a column borrows its segment's bytes.
 * Threads:   immutable.
 */
#pragma once
#include "indexer/segment/bitmap.h"
#include "indexer/segment/derived.h"
#include "indexer/segment/series.h"

/* A zeroed column has no values. */
typedef struct column {
    uint32_t doc_count;      /* Of the segment. */
    uint32_t present_count;  /* Documents with a value: those for which the field exists. */
    bool dense;              /* Every document has just one value. */
    bool multi;              /* Some document has several. */
    const uint64_t *present; /* NULL if all documents have a value, or none. */
    const uint32_t *ranks;
    series starts;
    series values;
    derived *order; /* See value_order.h; may be NULL. */
} column;

static inline bool column_has(const column *c, uint32_t doc)
{
    return c->present != NULL ? bitmap_has(c->present, doc) : c->present_count != 0;
}

/* How many values the documents before `doc` have; `doc` may be `doc_count`. */
uint32_t column_values_before(const column *c, uint32_t doc);

/* How many values the document has; they are series_get(&c->values, *first) and on. */
static inline uint32_t column_locate(uint32_t *first, const column *c, uint32_t doc)
{
    *first = doc;
    if (c->dense)
        return 1;
    if (!column_has(c, doc))
        return 0;
    *first = column_values_before(c, doc);
    return c->multi ? column_values_before(c, doc + 1) - *first : 1;
}

/* Where a column_gather goes on. Zeroed at first. */
typedef struct column_position {
    size_t doc_index;
    uint32_t values_taken;
} column_position;

/* Reads the values of `docs`, which strictly ascend, in order and at most `room` at a time. owners[i] is the
 * position in `docs` of the document that has values[i]; `owners` may be NULL. Returns how many
 * were read, and 0 at the end. Without `multi`, a `room` of `count` takes one call. */
size_t column_gather(int64_t *values, uint32_t *owners, size_t room, column_position *at, const column *c,
                     const uint32_t *docs, size_t count);

/* Sets bit d - first for each document d in [first, end) that has a value from `low` to `high`,
 * both included. `first` is a multiple of 64. Blocks are passed or taken whole by their bounds. */
void column_match(uint64_t *words, const column *c, uint32_t first, uint32_t end, int64_t low, int64_t high);

/* Appends a column at a multiple of 8 bytes. Document d has values[starts[d] .. starts[d + 1]);
 * NULL `starts` means one each. */
void column_write(buffer *out, const int64_t *values, const uint32_t *starts, uint32_t doc_count);
bool column_load(column *out, slice *in, uint32_t doc_count); /* Consumes it; false if it is cut short. */
