/* indexer/segment/format.h: a segment's bytes.
 *
 *     magic (8 bytes) | format version (u32) | 0 (u32)
 *     parts, each padded to a multiple of 8 bytes
 *     a part_entry for each part, by ascending id
 *     segment_footer
 *
 * All is little-endian. The footer's checksum covers the entries and the rest of the footer, and an
 * entry's covers its part. Bytes that pass their checksum are decoded without further checks.
 *
 * The keys part is: filter lines (u32) | filter probes (u32) | a Bloom filter of the unsalted keys
 * | their dictionary. Terms parts are drawn in postings_format.h; all other parts are columns.
 */
#pragma once
#include "indexer/segment/packed.h"
#include "store/base/files.h"

static const file_format SEGMENT_FORMAT = {"RBSEGMNT", 2};

enum { SEGMENT_HEADER_BYTES = 16, SEGMENT_ALIGNMENT = 8 };

/* A part's id is one of these, or else part_id of a field. */
enum { PART_KEYS, PART_SALTS, PART_SEQS, PART_EXPIRIES, PARTS_PER_FIELD };

typedef enum part_kind {
    PART_TERMS,
    PART_COLUMN,
    PART_OVERLAPS, /* Of text: how many tokens BM25's length leaves out. Absent if that is always 0. */
} part_kind;

static inline uint32_t part_id(uint32_t field, part_kind kind)
{
    return (field + 1) * PARTS_PER_FIELD + kind;
}

typedef struct part_entry {
    uint64_t id, offset, size;
    uint64_t checksum; /* XXH3-64. */
} part_entry;

typedef struct segment_footer {
    uint32_t doc_count, part_count;
    uint64_t salt_bytes;
    int64_t first_expiry_ms;
    uint64_t checksum;
} segment_footer;

_Static_assert(PARTS_PER_FIELD * sizeof(part_entry) >= PACKED_SLACK_BYTES,
               "the entries are the slack of the last part");
_Static_assert(sizeof(part_entry) == 32, "a stored struct has no padding");

static inline void segment_align(buffer *out)
{
    static const uint8_t zeros[SEGMENT_ALIGNMENT] = {0};
    buffer_add(out, slice_of(zeros, (0 - out->size) % SEGMENT_ALIGNMENT));
}

/* A varint among bytes that have passed their checksum. */
static inline uint32_t trusted_varint(const uint8_t **at)
{
    uint32_t value = *(*at)++;
    if (value < 0x80)
        return value;
    value &= 0x7F;
    for (unsigned shift = 7;; shift += 7) {
        const uint32_t byte = *(*at)++;
        value |= (byte & 0x7F) << shift;
        if (byte < 0x80)
            return value;
    }
}
