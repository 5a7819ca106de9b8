#include "indexer/segment/column.h"
#include "indexer/segment/format.h"
#include <stdlib.h>

/* How many of the documents before `doc` have a value. */
static inline uint32_t rank_of(const column *c, uint32_t doc)
{
    if (c->present == NULL || doc == c->doc_count)
        return doc < c->present_count ? doc : c->present_count;
    const uint64_t earlier = c->present[doc / 64] & ((UINT64_C(1) << (doc % 64)) - 1);
    return c->ranks[doc / 64] + (uint32_t)__builtin_popcountll(earlier);
}

uint32_t column_values_before(const column *c, uint32_t doc)
{
    const uint32_t rank = rank_of(c, doc);
    return c->multi ? (uint32_t)series_get(&c->starts, rank) : rank;
}

static size_t gather_dense(int64_t *values, uint32_t *owners, size_t room, column_position *at, const column *c,
                           const uint32_t *docs, size_t count)
{
    const size_t taken = count - at->doc_index < room ? count - at->doc_index : room;
    series_gather(values, &c->values, docs + at->doc_index, taken);
    const uint32_t first = (uint32_t)at->doc_index;
    for (uint32_t i = 0; owners != NULL && i < (uint32_t)taken; i++)
        owners[i] = first + i;
    at->doc_index += taken;
    return taken;
}

/* Lists the numbers of the next values, and their owners. */
static size_t locate_values(uint32_t *indexes, uint32_t *owners, size_t room, column_position *at, const column *c,
                            const uint32_t *docs, size_t count)
{
    size_t taken = 0;
    for (; at->doc_index < count; at->doc_index++, at->values_taken = 0) {
        uint32_t first;
        const uint32_t held = column_locate(&first, c, docs[at->doc_index]);
        for (; at->values_taken < held; at->values_taken++, taken++) {
            if (taken == room)
                return taken;
            indexes[taken] = first + at->values_taken;
            if (owners != NULL)
                owners[taken] = (uint32_t)at->doc_index;
        }
    }
    return taken;
}

/* The same for at most one value a document. Whether it has one is too hard to predict for a branch. */
static size_t locate_optional(uint32_t *indexes, uint32_t *owners, size_t room, column_position *at, const column *c,
                              const uint32_t *docs, size_t count)
{
    const uint64_t *present = c->present;
    const uint32_t *ranks = c->ranks;
    size_t taken = 0;
    size_t i = at->doc_index;
    for (; i < count && taken < room; i++) {
        const uint64_t up_to_doc = present[docs[i] / 64] << (63 - docs[i] % 64);
        indexes[taken] = ranks[docs[i] / 64] + (uint32_t)__builtin_popcountll(up_to_doc) - 1;
        if (owners != NULL)
            owners[taken] = (uint32_t)i;
        taken += up_to_doc >> 63;
    }
    at->doc_index = i;
    return taken;
}

size_t column_gather(int64_t *values, uint32_t *owners, size_t room, column_position *at, const column *c,
                     const uint32_t *docs, size_t count)
{
    if (c->dense)
        return gather_dense(values, owners, room, at, c, docs, count);
    uint32_t indexes[4 * SERIES_BLOCK];
    size_t taken = 0;
    while (taken < room && at->doc_index < count) {
        const size_t wanted = room - taken < COUNT_OF(indexes) ? room - taken : COUNT_OF(indexes);
        uint32_t *next_owners = owners != NULL ? owners + taken : NULL;
        const size_t found = c->present != NULL && !c->multi
                                 ? locate_optional(indexes, next_owners, wanted, at, c, docs, count)
                                 : locate_values(indexes, next_owners, wanted, at, c, docs, count);
        series_gather(values + taken, &c->values, indexes, found);
        taken += found;
    }
    return taken;
}

static void match_dense(uint64_t *words, const column *c, uint32_t first, uint32_t end, int64_t low, int64_t high)
{
    uint64_t bits[SERIES_BLOCK / 64];
    for (uint32_t doc = first; doc < end; doc += 64) {
        if (doc == first || doc % SERIES_BLOCK == 0)
            series_match_block(bits, &c->values, doc / SERIES_BLOCK, low, high);
        const uint64_t inside = end - doc < 64 ? (UINT64_C(1) << (end - doc)) - 1 : UINT64_MAX;
        words[(doc - first) / 64] |= bits[doc % SERIES_BLOCK / 64] & inside;
    }
}

/* Tests values in ascending order, matching each block once. */
typedef struct value_matcher {
    const series *values;
    int64_t low, high;
    uint32_t block;
    uint64_t bits[SERIES_BLOCK / 64];
} value_matcher;

/* Whether each of the next `count` values matches, of at most 64, as the low bits. */
static inline uint64_t values_match(value_matcher *m, uint32_t index, uint32_t count)
{
    uint64_t found = 0;
    for (uint32_t done = 0; done < count; done += 64 - (index + done) % 64) {
        const uint32_t at = index + done;
        if (at / SERIES_BLOCK != m->block) {
            m->block = at / SERIES_BLOCK;
            series_match_block(m->bits, m->values, m->block, m->low, m->high);
        }
        found |= m->bits[at % SERIES_BLOCK / 64] >> (at % 64) << done;
    }
    return count < 64 ? found & ((UINT64_C(1) << count) - 1) : found;
}

static void match_sparse(uint64_t *words, const column *c, uint32_t first, uint32_t end, int64_t low, int64_t high)
{
    value_matcher matcher = {.values = &c->values, .low = low, .high = high, .block = UINT32_MAX};
    uint32_t rank = rank_of(c, first);
    uint32_t index = column_values_before(c, first);
    for (uint32_t doc = first; doc < end; doc += 64, words++) {
        uint64_t left = c->present != NULL ? c->present[doc / 64] : UINT64_MAX;
        if (end - doc < 64)
            left &= (UINT64_C(1) << (end - doc)) - 1;
        if (!c->multi) {
            const uint32_t count = (uint32_t)__builtin_popcountll(left);
            *words |= bitmap_deposit(values_match(&matcher, index, count), left);
            index += count;
            continue;
        }
        for (; left != 0; left &= left - 1)
            for (const uint32_t next = (uint32_t)series_get(&c->starts, ++rank); index < next; index++)
                *words |= values_match(&matcher, index, 1) << __builtin_ctzll(left);
    }
}

void column_match(uint64_t *words, const column *c, uint32_t first, uint32_t end, int64_t low, int64_t high)
{
    end = end < c->doc_count ? end : c->doc_count;
    if (c->present_count == 0 || first >= end || low > high || high < c->values.min || c->values.max < low)
        return;
    if (c->dense)
        match_dense(words, c, first, end, low, high);
    else
        match_sparse(words, c, first, end, low, high);
}

static void write_presence(buffer *out, const uint32_t *starts, uint32_t doc_count)
{
    const size_t word_count = bitmap_words(doc_count);
    const size_t bytes = word_count * (sizeof(uint64_t) + sizeof(uint32_t));
    uint8_t *words = buffer_reserve(out, bytes);
    if (words == NULL)
        return;
    uint32_t rank = 0;
    for (size_t w = 0; w < word_count; w++) {
        uint64_t word = 0;
        for (size_t doc = w * 64; doc < doc_count && doc < (w + 1) * 64; doc++)
            word |= (uint64_t)(starts[doc + 1] != starts[doc]) << (doc % 64);
        store_u64le(words + w * sizeof word, word);
        store_u32le(words + word_count * sizeof word + w * sizeof rank, rank);
        rank += (uint32_t)__builtin_popcountll(word);
    }
    out->size += bytes;
    segment_align(out);
}

static void write_starts(buffer *out, const uint32_t *starts, uint32_t doc_count, uint32_t present_count)
{
    int64_t *firsts = calloc((size_t)present_count + 1, sizeof *firsts);
    if (firsts == NULL) {
        out->failed = true;
        return;
    }
    uint32_t rank = 0;
    for (uint32_t doc = 0; doc < doc_count; doc++)
        if (starts[doc + 1] != starts[doc])
            firsts[++rank] = starts[doc + 1];
    series_write(out, firsts, present_count + 1);
    free(firsts);
}

void column_write(buffer *out, const int64_t *values, const uint32_t *starts, uint32_t doc_count)
{
    const uint32_t value_count = starts != NULL ? starts[doc_count] : doc_count;
    uint32_t present_count = doc_count;
    for (uint32_t doc = 0; starts != NULL && doc < doc_count; doc++)
        present_count -= starts[doc + 1] == starts[doc];

    buffer_add_u32le(out, present_count);
    buffer_add_u32le(out, value_count);
    if (starts != NULL && present_count != 0 && present_count != doc_count)
        write_presence(out, starts, doc_count);
    if (starts != NULL && value_count != present_count)
        write_starts(out, starts, doc_count, present_count);
    series_write(out, values, value_count);
}

bool column_load(column *out, slice *in, uint32_t doc_count)
{
    *out = (column){.doc_count = doc_count};
    uint32_t value_count;
    if (!take_u32le(&out->present_count, in) || !take_u32le(&value_count, in) || out->present_count > doc_count)
        return false;
    out->multi = value_count != out->present_count;
    out->dense = !out->multi && value_count == doc_count;
    if (out->present_count != 0 && out->present_count != doc_count) {
        const size_t word_count = bitmap_words(doc_count);
        slice words;
        slice ranks;
        if (!take_bytes(&words, in, word_count * sizeof(uint64_t)) ||
            !take_bytes(&ranks, in, (word_count + word_count % 2) * sizeof(uint32_t)))
            return false;
        out->present = (const void *)words.data;
        out->ranks = (const void *)ranks.data;
    }
    if (out->multi && !series_load(&out->starts, in, out->present_count + 1))
        return false;
    return series_load(&out->values, in, value_count);
}
