/* Takes a segment's values to their keys, by the cheapest way that the aggregation and the column allow. */
#include "query/aggs/keys.h"

enum {
    SLOTS_MAX = 1 << 20,
    SLOTS_PER_DOC = 4,
    COUNTED_SLOTS_MAX = 1 << 16, /* They are all looked at, however few documents match. */
};

static agg_slots find_slots(const agg *a)
{
    const agg_keys *keys = a->state;
    const agg_reader *reader = &keys->reader;
    if (reader->terms != NULL)
        return (agg_slots){.count = (size_t)reader->terms->count + 1, .width = 1};
    if (a->source.type != FIELD_LONG || reader->column->present_count == 0)
        return (agg_slots){0};
    const series *values = &reader->column->values;
    const int64_t least = reader->fills && reader->missing < values->min ? reader->missing : values->min;
    const int64_t greatest = reader->fills && reader->missing > values->max ? reader->missing : values->max;

    agg_slots slots = {.least = least, .width = 1};
    if (keys->key_width > 1 && least > INT64_MIN / 2) /* Near the end of the range, a start saturates. */
        slots = (agg_slots){0, keys->key_start(a, least), keys->key_width, UINT64_MAX / keys->key_width + 1};
    const uint64_t distance = (uint64_t)greatest - (uint64_t)slots.least, last = distance / slots.width;
    const bool divides_exactly = distance <= UINT64_MAX / slots.width && slots.least != INT64_MIN;
    if (divides_exactly && last < SLOTS_MAX && last / SLOTS_PER_DOC <= reader->column->doc_count)
        slots.count = last + 1;
    return slots;
}

static size_t slot_of(agg_slots slots, int64_t value)
{
    const uint64_t distance = (uint64_t)value - (uint64_t)slots.least;
    return slots.width == 1 ? distance : (size_t)(__extension__(unsigned __int128) distance * slots.reciprocal >> 64);
}

status agg_keys_begin(const agg *a, error_info *err)
{
    agg_keys *keys = a->state;
    const agg_reader *reader = &keys->reader;
    keys->known_ids = keys->slot_counts = NULL;
    const status rc = agg_reader_open(&keys->reader, a, err);
    if (rc != STATUS_OK)
        return rc;
    keys->reader.widens &= !keys->is_mixed;
    keys->value_counts = (value_counts){0};
    if (keys->only_counts && !keys->is_mixed && (keys->counts != NULL || reader->terms == NULL))
        value_counts_begin(&keys->value_counts, a, reader);
    if (keys->counts != NULL)
        return term_counts_begin(keys->counts, reader->terms, err);
    keys->slots = find_slots(a);
    if (keys->slots.count == 0)
        return STATUS_OK;

    uint32_t *by_slot = agg_sparse_array(a->work, keys->slots.count);
    if (by_slot == NULL ||
        (reader->terms != NULL && !dictionary_cursor_open(&keys->cursor, reader->terms, &a->work->segment_memory)))
        return error_no_memory(err);
    if (keys->only_counts && !reader->column->multi && keys->slots.count <= COUNTED_SLOTS_MAX)
        keys->slot_counts = by_slot;
    else
        keys->known_ids = by_slot;
    return STATUS_OK;
}

static status identify_stored(uint32_t *id, const agg *a, int64_t stored, error_info *err)
{
    agg_keys *keys = a->state;
    field_value value = {.number = stored};
    if (keys->reader.terms != NULL) {
        const bool is_term = dictionary_seek_ordinal(&keys->cursor, (uint32_t)stored);
        value.bytes = is_term ? keys->cursor.term : a->source.missing.bytes;
    }
    return agg_keys_identify(id, a, value, err);
}

static status identify_known(uint32_t *ids, const agg *a, const int64_t *values, size_t count, error_info *err)
{
    const agg_keys *keys = a->state;
    uint32_t *known_ids = keys->known_ids;
    const agg_slots slots = keys->slots;
    for (size_t i = 0; i < count; i++) {
        uint32_t *known = &known_ids[slot_of(slots, values[i])];
        if (__builtin_expect(*known == 0, 0)) {
            const status rc = identify_stored(&ids[i], a, values[i], err);
            if (rc != STATUS_OK)
                return rc;
            *known = ids[i] + 1;
        }
        ids[i] = *known - 1;
    }
    return STATUS_OK;
}

static status identify_hashed(uint32_t *ids, const agg *a, const int64_t *values, size_t count, error_info *err)
{
    agg_keys *keys = a->state;
    if (keys->key_of == NULL)
        return numbering_add_many(ids, &keys->numbers, &a->work->memory, (const uint64_t *)values, count)
                   ? STATUS_OK
                   : error_no_memory(err);
    if (!numbering_reserve(&keys->numbers, &a->work->memory, count))
        return error_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        field_value key = {.number = values[i]};
        ids[i] = keys->key_of(a, &key) ? numbering_add(&keys->numbers, (uint64_t)key.number) : AGG_KEY_NONE;
    }
    return STATUS_OK;
}

static status identify_mixed(uint32_t *ids, const agg *a, const int64_t *values, size_t count, error_info *err)
{
    const agg_keys *keys = a->state;
    const field_type type = keys->reader.stored_type;
    status rc = STATUS_OK;
    for (size_t i = 0; i < count && rc == STATUS_OK; i++) {
        field_value widened = {.number = value_of_double(value_to_double(type, values[i]))};
        ids[i] = AGG_KEY_NONE;
        if (keys->key_of == NULL || keys->key_of(a, &widened))
            rc = agg_keys_add_mixed(&ids[i], a, type, values[i], err);
    }
    return rc;
}

static status identify(uint32_t *ids, const agg *a, const agg_chunk *chunk, error_info *err)
{
    const agg_keys *keys = a->state;
    if (keys->known_ids != NULL)
        return identify_known(ids, a, chunk->values, chunk->count, err);
    if (keys->is_mixed)
        return identify_mixed(ids, a, chunk->values, chunk->count, err);
    return (keys->identify_many ? keys->identify_many : identify_hashed)(ids, a, chunk->values, chunk->count, err);
}

static bool has_unwanted(const uint32_t *ids, size_t count)
{
    uint32_t unwanted = 0;
    for (size_t i = 0; i < count; i++)
        unwanted |= ids[i] == AGG_KEY_NONE;
    return unwanted != 0;
}

/* Drops values that have no bucket, and those that would put a document into one a second time.
 * A document's keys ascend, so a repeat follows what it repeats; *last carries that across chunks. */
static size_t sift(uint32_t *ids, agg_chunk *chunk, uint64_t *last)
{
    size_t kept = 0;
    uint64_t previous = *last;
    for (size_t i = 0; i < chunk->count; i++) {
        const uint32_t position = agg_position(chunk->positions, i), id = ids[i];
        const uint64_t pair = (uint64_t)position << 32 | id;
        chunk->position_room[kept] = position;
        ids[kept] = id;
        kept += id != AGG_KEY_NONE && pair != previous;
        previous = pair;
    }
    *last = previous;
    chunk->positions = chunk->position_room;
    return kept;
}

/* Returns whether counting was all that the chunk needed. */
static bool count_only(const agg_keys *keys, const agg_chunk *chunk)
{
    if (keys->counts != NULL) {
        term_counts_add(keys->counts, chunk);
        return true;
    }
    uint32_t *slot_counts = keys->slot_counts;
    if (slot_counts == NULL)
        return false;
    const agg_slots slots = keys->slots;
    for (size_t i = 0, count = chunk->count; i < count; i++)
        slot_counts[slot_of(slots, chunk->values[i])]++;
    return true;
}

status agg_keys_collect(const agg *a, const agg_batch *batch, error_info *err)
{
    agg_keys *keys = a->state;
    const agg_reader *reader = &keys->reader;
    if (value_counts_take(&keys->value_counts, a, batch))
        return STATUS_OK;
    uint32_t ids[AGG_BATCH];
    uint64_t last = UINT64_MAX;
    agg_chunk chunk;
    for (agg_read_first(&chunk, reader, batch); chunk.count > 0; agg_read_next(&chunk, reader, batch)) {
        status rc = agg_spend(a->work, chunk.count, err);
        if (rc == STATUS_OK && count_only(keys, &chunk))
            continue;
        if (rc != STATUS_OK || (rc = identify(ids, a, &chunk, err)) != STATUS_OK)
            return rc;
        agg_placement placed = {
            .count = chunk.count, .ids = ids, .id_count = agg_keys_count(a), .repeats = reader->column->multi};
        if (placed.repeats || (keys->key_of != NULL && has_unwanted(ids, chunk.count)))
            placed.count = sift(ids, &chunk, &last);
        placed.positions = chunk.positions;
        rc = agg_buckets_collect(a, batch, &placed, err);
        if (rc != STATUS_OK)
            return rc;
    }
    return STATUS_OK;
}

status agg_keys_add_count(const agg *a, int64_t stored, uint32_t doc_count, error_info *err)
{
    uint32_t id, bucket;
    const status rc = identify_stored(&id, a, stored, err);
    return rc == STATUS_OK && id != AGG_KEY_NONE ? agg_buckets_add(&bucket, a, 0, id, doc_count, err) : rc;
}

bool agg_keys_can_count_terms(const agg *a, const column_range *range)
{
    const agg_keys *keys = a->state;
    return keys->counts != NULL && range == NULL;
}

status agg_keys_count_terms(const agg *a, error_info *err)
{
    const agg_keys *keys = a->state;
    term_counts_add_all(keys->counts, keys->reader.postings);
    return agg_spend(a->work, keys->reader.terms->count, err);
}

/* A histogram's values come in runs that share a bucket, which is found once for each. */
static status add_value_counts(const agg *a, error_info *err)
{
    agg_keys *keys = a->state;
    const int64_t limit = agg_reader_convert(&keys->reader, keys->reader.column->values.max);
    status rc = STATUS_OK;
    int64_t value;
    uint32_t count;
    for (bool more = value_counts_next(&value, &count, &keys->value_counts); more && rc == STATUS_OK;) {
        const int64_t first = value;
        const int64_t last = keys->last_alike != NULL ? keys->last_alike(a, first, limit) : first;
        uint32_t total = count;
        while ((more = value_counts_next(&value, &count, &keys->value_counts)) && value <= last)
            total += count;
        if (keys->counts != NULL)
            term_counts_add_one(keys->counts, (uint32_t)first, total);
        else
            rc = agg_keys_add_count(a, first, total, err);
    }
    return rc;
}

status agg_keys_end(const agg *a, error_info *err)
{
    const agg_keys *keys = a->state;
    const agg_slots slots = keys->slots;
    status rc = add_value_counts(a, err);
    if (rc == STATUS_OK && keys->counts != NULL)
        rc = term_counts_end(keys->counts, err);
    for (size_t slot = 0; keys->slot_counts != NULL && slot < slots.count && rc == STATUS_OK; slot++)
        if (keys->slot_counts[slot] != 0)
            rc = agg_keys_add_count(a, (int64_t)((uint64_t)slots.least + slot * slots.width), keys->slot_counts[slot],
                                    err);
    return rc;
}

static status learn_batch(const agg *a, const agg_batch *batch, error_info *err)
{
    const agg_reader *reader = &((const agg_keys *)a->state)->reader;
    uint32_t ids[AGG_BATCH];
    status rc = agg_spend(a->work, batch->count, err);
    agg_chunk chunk;
    for (agg_read_first(&chunk, reader, batch); chunk.count > 0 && rc == STATUS_OK;
         agg_read_next(&chunk, reader, batch))
        rc = identify(ids, a, &chunk, err);
    return rc;
}

status agg_keys_learn_all(const agg *a, error_info *err)
{
    const live_segment *documents = &a->work->scope->documents;
    const uint32_t doc_count = segment_doc_count(documents->segment);
    status rc = STATUS_OK;
    for (uint32_t doc = 0; doc < doc_count && rc == STATUS_OK;) {
        uint32_t docs[AGG_BATCH];
        agg_batch batch = {.docs = docs};
        for (; doc < doc_count && batch.count < AGG_BATCH; doc++)
            if (live_segment_has(documents, doc))
                docs[batch.count++] = doc;
        if (batch.count > 0)
            rc = learn_batch(a, &batch, err);
    }
    return rc;
}
