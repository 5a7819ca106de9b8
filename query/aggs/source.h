/* query/aggs/source.h: the field that an aggregation reads: its options, and its values a chunk at a time.
 *
 * Values come as the source's `type` has them, whatever the field's type in the segment's table.
 * Keywords and addresses come as ordinals of the segment's dictionary.
 *
 * Ownership: a reader borrows the current segment.
 * Threads:   one at a time.
 */
#pragma once
#include "indexer/segment/value_order.h"
#include "query/aggs/node.h"

/* The options that agg_source_parse reads, for the caller's list of known ones. It reads "format"
 * and "time_zone" too, where that list allows them. */
#define AGG_SOURCE_OPTIONS "field", "missing", "value_type"

/* What an aggregation can work on, and takes an unmapped field for. */
typedef enum agg_wants { AGG_WANTS_ANY, AGG_WANTS_NUMBERS, AGG_WANTS_DATES } agg_wants;

/* Checks the body's keys against `known`, and fills a->source. */
status agg_source_parse(agg *a, json_object *body, const char *const *known, agg_wants wants, error_info *err);

/* An option, such as an item of `include`, as one of the source's values. STATUS_DONE for a
 * fraction among integers. */
status agg_source_value(field_value *out, const agg *a, json_object *json, const char *name, error_info *err);

/* Appends a keyword or an address as a JSON string. */
void agg_source_add_string(buffer *out, const agg *a, field_value value);

typedef struct agg_reader {
    const column *column;
    const dictionary *terms;     /* For ordinals. The one past its last stands for `missing`. */
    const field_terms *postings; /* Of those terms. */
    field_type stored_type;
    bool widens; /* The column's numbers have to become doubles. */
    bool fills;  /* Some document has no value, and gets `missing`. */
    int64_t missing;
    const value_order *order; /* These two are set by agg_reader_find_places. */
    value_places places;
} agg_reader;

status agg_reader_open(agg_reader *out, const agg *a, error_info *err); /* On the current segment. */

/* What the column stores, as the reader gives it. */
static inline int64_t agg_reader_convert(const agg_reader *reader, int64_t stored)
{
    return reader->widens ? value_of_double(value_to_double(reader->stored_type, stored)) : stored;
}

/* Whether the matches, as aggs_count has them, are just some places in the order of the reader's values. */
bool agg_reader_find_places(agg_reader *reader, const agg *a, const column_range *range);

/* The next values of a batch. A document's ascend, and may go on in the next chunk. */
typedef struct agg_chunk {
    size_t count;
    int64_t values[AGG_BATCH];
    const uint32_t *positions; /* Of each value's document in the batch; NULL if value i is document i's. */
    const uint32_t *owners;    /* NULL if the node has one owner. */

    column_position at;
    uint32_t position_room[AGG_BATCH], owner_room[AGG_BATCH];
} agg_chunk;

/* for (agg_read_first(&chunk, reader, batch); chunk.count > 0; agg_read_next(&chunk, reader, batch))
 * One batch can hold any number of values, so each chunk is charged to agg_spend. */
void agg_read_first(agg_chunk *chunk, const agg_reader *reader, const agg_batch *batch);
void agg_read_next(agg_chunk *chunk, const agg_reader *reader, const agg_batch *batch);

static inline uint32_t agg_position(const uint32_t *positions, size_t index)
{
    return positions != NULL ? positions[index] : (uint32_t)index;
}
