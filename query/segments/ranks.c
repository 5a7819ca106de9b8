#include "query/segments/ranks.h"
#include <math.h>
#include <stdlib.h>

/* The rank of document d's id is 2d + 2, and that of a position's is 2 * its offset in `positions` + 1. */
typedef struct id_speller {
    const key_design *design;
    buffer positions; /* Sized strings. */
    buffer key;
    buffer spelled[2]; /* One for each side of a comparison, since one side seldom changes. */
    uint64_t spelled_ranks[2];
} id_speller;

enum { GATHER_FROM = 16 }; /* Fewer values are read faster one by one. */

static const sort_key BY_ROW_KEY = {.kind = SORT_ROW_KEY, .type = FIELD_KEYWORD};
static const dictionary NO_TERMS = {0};

static inline uint64_t number_rank(const rank_key *k, int64_t number)
{
    return (uint64_t)number ^ (UINT64_C(1) << 63) ^ k->flip;
}

static inline uint64_t ordinal_rank(const rank_key *k, uint64_t ordinal)
{
    return (4 * ordinal + 4) ^ k->flip;
}

uint64_t ranks_of_stored(const rank_key *k, int64_t stored)
{
    return k->terms != NULL ? ordinal_rank(k, (uint64_t)stored) : number_rank(k, stored);
}

static uint64_t value_rank(const rank_key *k, const sort_value *value)
{
    if (k->terms == NULL)
        return number_rank(k, value->number);
    if (value->absent)
        return k->key->missing_first ? 0 : UINT64_MAX;
    const uint32_t exact = dictionary_find(k->terms, value->bytes);
    if (exact != ORDINAL_NONE)
        return ordinal_rank(k, exact);
    /* The `missing` value is the only one that documents have and that may lie in the same gap. */
    const int side = k->key->missing_given ? slice_compare(value->bytes, k->key->missing.bytes) : 0;
    const uint64_t gap = 4 * (uint64_t)dictionary_lower_bound(k->terms, value->bytes) + 2;
    return (gap + (side > 0) - (side < 0)) ^ k->flip;
}

static slice spell_id(const ranker *r, uint64_t rank, size_t side)
{
    id_speller *ids = r->ids;
    if (rank % 2 == 1) {
        slice rest = slice_drop(buffer_slice(&ids->positions), rank / 2);
        slice id;
        return take_sized(&id, &rest) ? id : SLICE_EMPTY;
    }
    if (ids->spelled_ranks[side] != rank) {
        ids->key.size = ids->spelled[side].size = 0;
        segment_add_stored_key(&ids->key, r->row_keys, (uint32_t)(rank / 2 - 1));
        key_add_id(&ids->spelled[side], ids->design, buffer_slice(&ids->key));
        ids->spelled_ranks[side] = rank;
    }
    return buffer_slice(&ids->spelled[side]);
}

int ranks_compare_ids(const rank_key *k, const ranker *r, uint64_t a, uint64_t b)
{
    /* ranks_bound gives these for "any id". */
    if (a == 0 || b == 0 || a == UINT64_MAX || b == UINT64_MAX)
        return a < b ? -1 : 1;
    const slice left = spell_id(r, a, 0);
    const slice right = spell_id(r, b, 1);
    return k->flip ? slice_compare(right, left) : slice_compare(left, right);
}

static status open_field(rank_key *k, segment *documents, error_info *err)
{
    const schema_field *field = k->key->field;
    const bool has_bytes = field_type_has_bytes(k->key->type);
    k->terms = has_bytes ? &NO_TERMS : NULL;
    if (field == NULL)
        return STATUS_OK;
    const column *values;
    status rc = segment_column(&values, documents, field->number, err);
    if (rc != STATUS_OK || values->present_count == 0)
        return rc;
    k->values = values;
    k->plain = !values->multi && (field->type == k->key->type ||
                                  !(field_type_is_floating(field->type) || field_type_is_floating(k->key->type)));
    k->direct = k->plain && values->dense;
    if (has_bytes) {
        rc = segment_terms(&k->postings, documents, field->number, err);
        k->terms = rc == STATUS_OK ? &k->postings->dictionary : k->terms;
    }
    return rc;
}

static status open_key(rank_key *k, ranker *r, const segment_scope *scope, const sort_key *key, error_info *err)
{
    *k = (rank_key){.key = key, .flip = key->descending ? UINT64_MAX : 0};
    if (key->kind == SORT_FIELD) {
        const status rc = open_field(k, scope->documents.segment, err);
        const sort_value missing = sort_value_of(key, NULL);
        k->missing = rc == STATUS_OK ? value_rank(k, &missing) : 0;
        return rc;
    }
    if (key->kind == SORT_ID && scope->schema->key.part_count > 0) {
        k->by_id = true;
        r->ids = r->ids != NULL ? r->ids : calloc(1, sizeof *r->ids);
        if (r->ids == NULL)
            return error_no_memory(err);
        r->ids->design = &scope->schema->key;
        r->ids->positions.size = r->ids->spelled_ranks[0] = r->ids->spelled_ranks[1] = 0;
        return STATUS_OK;
    }
    k->terms = key->kind == SORT_SCORE ? NULL : &r->row_keys->unsalted;
    return STATUS_OK;
}

status ranker_open(ranker *r, const segment_scope *scope, const sort_order *order, error_info *err)
{
    r->width = order->count + 1;
    r->table = scope->table;
    status rc = segment_get_keys(&r->row_keys, scope->documents.segment, err);
    for (size_t i = 0; i < r->width && rc == STATUS_OK; i++)
        rc = open_key(&r->keys[i], r, scope, i < order->count ? &order->keys[i] : &BY_ROW_KEY, err);
    return rc;
}

void ranker_free(ranker *r)
{
    if (r->ids == NULL)
        return;
    buffer_free(&r->ids->positions);
    buffer_free(&r->ids->key);
    buffer_free(&r->ids->spelled[0]);
    buffer_free(&r->ids->spelled[1]);
    free(r->ids);
    r->ids = NULL;
}

bool ranker_failed(const ranker *r)
{
    const id_speller *ids = r->ids;
    return ids != NULL &&
           (ids->positions.failed || ids->key.failed || ids->spelled[0].failed || ids->spelled[1].failed);
}

/* The sum of some values, or with a `divisor` their mean, rounded as Java does. */
static int64_t blend(const rank_key *k, uint32_t first, uint32_t count, uint32_t divisor)
{
    const field_type type = k->key->field->type;
    uint64_t whole = 0;
    double real = 0;
    for (uint32_t i = first; i < first + count; i++) {
        const int64_t value = series_get(&k->values->values, i);
        whole += (uint64_t)value;
        real += value_to_double(type, value);
    }
    if (field_type_is_floating(type))
        return type == FIELD_FLOAT ? value_of_float((float)(real / divisor)) : value_of_double(real / divisor);
    return divisor == 1 ? (int64_t)whole : (int64_t)floor((double)(int64_t)whole / divisor + 0.5);
}

static int64_t choose(const rank_key *k, uint32_t first, uint32_t count)
{
    switch (count == 1 ? SORT_MIN : k->key->mode) {
    case SORT_MAX:
        return series_get(&k->values->values, first + count - 1);
    case SORT_SUM:
        return blend(k, first, count, 1);
    case SORT_AVG:
        return blend(k, first, count, count);
    case SORT_MEDIAN:
        return blend(k, first + (count - 1) / 2, 2 - count % 2, 2 - count % 2);
    default:
        return series_get(&k->values->values, first);
    }
}

__attribute__((noinline)) static uint64_t field_rank(const rank_key *k, uint32_t doc)
{
    uint32_t first;
    const uint32_t count = k->values != NULL ? column_locate(&first, k->values, doc) : 0;
    if (count == 0)
        return k->missing;
    const int64_t stored = choose(k, first, count);
    if (k->plain || k->terms != NULL)
        return ranks_of_stored(k, stored);
    return number_rank(k, sort_value_of(k->key, &(field_value){.number = stored}).number);
}

uint64_t rank_of(const rank_key *k, uint32_t doc, float score)
{
    if (k->direct)
        return ranks_of_stored(k, series_get(&k->values->values, doc));
    if (k->key->kind == SORT_SCORE)
        return number_rank(k, value_of_float(score));
    if (k->key->kind != SORT_FIELD)
        return k->by_id ? 2 * (uint64_t)doc + 2 : ordinal_rank(k, doc);
    return field_rank(k, doc);
}

void ranks_first(uint64_t *out, const ranker *r, const uint32_t *docs, const float *scores, size_t count)
{
    const rank_key *k = r->keys;
    if (k->key->kind == SORT_SCORE) {
        for (size_t i = 0; i < count; i++)
            out[i] = number_rank(k, value_of_float(scores[i]));
    } else if (k->direct && count >= GATHER_FROM) {
        int64_t stored[RANK_BATCH];
        series_gather(stored, &k->values->values, docs, count);
        for (size_t i = 0; i < count; i++)
            out[i] = ranks_of_stored(k, stored[i]);
    } else {
        for (size_t i = 0; i < count; i++)
            out[i] = rank_of(k, docs[i], 0);
    }
}

void ranks_of_position(uint64_t *out, const ranker *r, const sort_position *position)
{
    const size_t last = r->width - 1;
    for (size_t i = 0; i < last; i++) {
        if (r->keys[i].by_id) {
            out[i] = 2 * (uint64_t)r->ids->positions.size + 1;
            buffer_add_sized(&r->ids->positions, position->values[i].bytes);
        } else {
            out[i] = value_rank(&r->keys[i], &position->values[i]);
        }
    }
    out[last] = UINT64_MAX;
    if (position->has_key) {
        /* The same key in another table comes just before this table's, or just after. */
        const uint64_t rank = value_rank(&r->keys[last], &(sort_value){.bytes = position->unsalted});
        out[last] = rank + (position->table > r->table) - (position->table < r->table);
    }
}

static void widen(uint64_t *best, uint64_t *worst, uint64_t rank)
{
    *best = rank < *best ? rank : *best;
    *worst = rank > *worst ? rank : *worst;
}

static void bound_field(uint64_t *best, uint64_t *worst, const rank_key *k, uint32_t first, uint32_t end)
{
    if (k->values == NULL) {
        widen(best, worst, k->missing);
    } else if (k->direct) {
        for (uint32_t block = first / SERIES_BLOCK; block <= (end - 1) / SERIES_BLOCK; block++) {
            widen(best, worst, ranks_of_stored(k, k->values->values.blocks[block].min));
            widen(best, worst, ranks_of_stored(k, k->values->values.blocks[block].max));
        }
    } else {
        *best = 0;
        *worst = UINT64_MAX;
    }
}

void ranks_bound(uint64_t *best, uint64_t *worst, const ranker *r, uint32_t first, uint32_t end, float least_score,
                 float best_score)
{
    for (size_t i = 0; i < r->width; i++) {
        const rank_key *k = &r->keys[i];
        best[i] = k->by_id ? 0 : UINT64_MAX;
        worst[i] = ~best[i];
        if (k->key->kind == SORT_FIELD) {
            bound_field(&best[i], &worst[i], k, first, end);
        } else if (!k->by_id) {
            widen(&best[i], &worst[i], rank_of(k, first, least_score));
            widen(&best[i], &worst[i], rank_of(k, end - 1, best_score));
        }
    }
}

/* What the column holds at this rank, or for a rank between two terms, the earlier term. */
static int64_t stored_at(const rank_key *k, uint64_t rank)
{
    return k->terms != NULL ? (int64_t)((rank ^ k->flip) / 4) - 1 : rank_number(k, rank);
}

query_number_range ranks_stored_range(const rank_key *k, uint64_t low, uint64_t high)
{
    return (query_number_range){stored_at(k, k->flip ? high : low), stored_at(k, k->flip ? low : high)};
}

bool ranks_mark_between(uint64_t *bits, const ranker *r, uint32_t first, uint32_t end, uint64_t low, uint64_t high)
{
    const rank_key *k = r->keys;
    if (!k->plain || (!k->values->dense && k->missing >= low && k->missing <= high))
        return false;
    const query_number_range range = ranks_stored_range(k, low, high);
    if (low <= high)
        column_match(bits, k->values, first, end, range.low, range.high);
    return true;
}

uint32_t ranks_best_doc(const ranker *r)
{
    const rank_key *k = r->keys;
    if (k->key->kind != SORT_SCORE && k->terms == &r->row_keys->unsalted)
        return k->flip ? k->terms->count - 1 : 0;
    if (!k->direct)
        return 0;
    const series *values = &k->values->values;
    uint32_t doc = 0;
    while (doc + SERIES_BLOCK < values->count && (k->flip ? values->blocks[doc / SERIES_BLOCK].max != values->max
                                                          : values->blocks[doc / SERIES_BLOCK].min != values->min))
        doc += SERIES_BLOCK;
    return doc;
}

/* A string's bytes are appended to `strings`, and only their size is set. */
static sort_value value_at(const rank_key *k, uint64_t rank, uint32_t doc, buffer *strings)
{
    uint32_t first;
    const uint32_t count = k->key->mixed && k->values != NULL ? column_locate(&first, k->values, doc) : 0;
    if (count > 0)
        return sort_value_of(k->key, &(field_value){.number = choose(k, first, count)});
    if (k->terms == NULL)
        return (sort_value){.number = rank_number(k, rank)};
    const size_t start = strings->size;
    const bool is_missing = k->key->kind == SORT_FIELD && rank == k->missing;
    if (is_missing)
        buffer_add(strings, k->key->missing.bytes);
    else
        dictionary_add_term(strings, k->terms, (uint32_t)stored_at(k, rank));
    return (sort_value){.bytes.size = strings->size - start, .absent = is_missing && !k->key->missing_given};
}

bool ranks_make_hit(search_hit *out, const ranker *r, const uint64_t *ranks, buffer *scratch)
{
    const uint32_t doc = ranks_doc(r, ranks);
    const size_t count = r->width - 1;
    sort_value values[SORT_KEYS_MAX];
    buffer_clear(scratch);
    segment_add_stored_key(scratch, r->row_keys, doc);
    const size_t key_size = scratch->size;
    for (size_t i = 0; i < count; i++) {
        if (r->keys[i].by_id) {
            values[i] = (sort_value){.bytes = spell_id(r, ranks[i], 0)};
            buffer_add(scratch, values[i].bytes);
        } else {
            values[i] = value_at(&r->keys[i], ranks[i], doc, scratch);
        }
    }

    sort_value *block = scratch->failed ? NULL : malloc(count * sizeof *block + scratch->size + 1);
    if (block == NULL)
        return false;
    uint8_t *bytes = (uint8_t *)(block + count);
    slice_copy_to(bytes, buffer_slice(scratch));
    const slice key = slice_of(bytes, key_size);
    bytes += key_size;
    for (size_t i = 0; i < count; i++) {
        block[i] = values[i];
        block[i].bytes.data = bytes;
        bytes += values[i].bytes.size;
    }
    *out = (search_hit){
        .key = key,
        .unsalted = slice_drop(key, r->row_keys->salt_bytes),
        .values = block,
        .table = r->table,
        .seq = (uint64_t)series_get(&r->row_keys->seqs.values, doc),
    };
    return true;
}
