/* indexer/segment/segment.h: an immutable index of some rows, in a file or in memory.
 *
 * Invariant: documents are numbered from 0 in unsalted key order, each key once, and there is at
 *            least one. Fields go by their numbers in the schema.
 * Damage:    each part is checksummed when it is first asked for, which is STATUS_CORRUPT if it is
 *            damaged. Later calls cost a lookup. The format is drawn in format.h.
 * Ownership: reference-counted. All that it returns lives as long as it does.
 * Threads:   safe from any thread.
 */
#pragma once
#include "indexer/segment/column.h"
#include "indexer/segment/postings.h"
#include "store/base/env.h"
#include "store/lsm/bloom.h"

#define EXPIRES_NEVER INT64_MAX

typedef struct segment segment;

status segment_open(segment **out, env *e, const char *path, error_info *err);
/* Takes over the bytes of `image` and leaves it empty, also on failure. */
status segment_adopt(segment **out, buffer *image, error_info *err);
status segment_save(const segment *s, env_file *file, error_info *err); /* Does not sync. */

segment *segment_retain(segment *s);
void segment_release(segment *s); /* Accepts NULL. */

uint32_t segment_doc_count(const segment *s);
uint64_t segment_bytes(const segment *s);
uint64_t segment_fingerprint(const segment *s);    /* A checksum that covers all its parts. */
int64_t segment_first_expiry_ms(const segment *s); /* Or EXPIRES_NEVER. */
bool segment_is_damaged(const segment *s);         /* Whether any call has found it so. */
status segment_check(segment *s, error_info *err); /* Checksums every part. */

/* A field with no value in this segment gives empty terms and an empty column, never NULL.
 * Keywords, addresses and text have terms, and every field has a column: see column.h. */
status segment_terms(const field_terms **out, segment *s, uint32_t field, error_info *err);
status segment_column(const column **out, segment *s, uint32_t field, error_info *err);

/* For merging. `id` is as in format.h, and an absent part is an empty column. */
status segment_part_column(const column **out, segment *s, uint32_t id, error_info *err);
uint32_t segment_field_end(const segment *s); /* Past the highest field that has a part. */

/* Which row each document stands for. */
typedef struct segment_keys {
    dictionary unsalted; /* A key's ordinal is its document. */
    size_t salt_bytes;
    column salts;    /* As big-endian numbers of their last 8 bytes. These three are dense. */
    column seqs;     /* Of each row's last write. */
    column expiries; /* The first instant at which the row is absent. */
    bloom filter;
} segment_keys;

status segment_get_keys(const segment_keys **out, segment *s, error_info *err);

void segment_add_salt(buffer *out, const segment_keys *keys, uint32_t doc);
void segment_add_stored_key(buffer *out, const segment_keys *keys, uint32_t doc);

/* For looking one key up in many segments: a filter spares most of the searches. */
uint64_t segment_key_hash(slice unsalted);
uint32_t segment_find_key(const segment_keys *keys, slice unsalted, uint64_t hash); /* Or DOC_NONE. */
