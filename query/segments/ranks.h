/* query/segments/ranks.h: a sort order as integers, inside one segment.
 *
 * A document's ranks are one uint64 for each sort key and a last one for its row key; whichever
 * ranks are lexicographically less come first. A number's rank is its bits. Term `i` of a
 * dictionary has rank 4i + 4, which leaves room around it for strings that the segment lacks: a
 * page's start, an earlier segment's hit, or a `missing` value. Descending keys are complemented.
 *
 * In a table with a rowkey, ids do not sort as keys do, and no dictionary holds them. The rank of an
 * `_id` then only names a document or a position, and ids are spelled when earlier keys tie.
 *
 * Ownership: a ranker borrows its segment and its order.
 * Threads:   one at a time.
 */
#pragma once
#include "query/segments/scope.h"
#include "query/sort.h"
#include "query/tree.h"

enum { RANKS_MAX = SORT_KEYS_MAX + 1, RANK_BATCH = 256 };

typedef struct rank_key {
    const sort_key *key;
    uint64_t flip;               /* All ones if descending. */
    uint64_t missing;            /* The rank of a document with no value. */
    const column *values;        /* Of a field; NULL if no document has one. */
    const dictionary *terms;     /* If its values are strings. */
    const field_terms *postings; /* If those are a field's. */
    bool by_id;
    bool plain;  /* No document has several values, and none needs converting. */
    bool direct; /* It is plain, and every document has a value. */
} rank_key;

/* A zeroed ranker is ready for ranker_open, which may be called again for the next segment. */
typedef struct ranker {
    rank_key keys[RANKS_MAX];
    size_t width; /* How many ranks a document has. */
    uint32_t table;
    const segment_keys *row_keys;
    struct id_speller *ids; /* NULL until a key is `by_id`. */
} ranker;

status ranker_open(ranker *r, const segment_scope *scope, const sort_order *order, error_info *err);
void ranker_free(ranker *r);
bool ranker_failed(const ranker *r); /* Memory ran out, and comparisons since are void. */

uint64_t rank_of(const rank_key *k, uint32_t doc, float score);

/* The first rank of each of up to RANK_BATCH documents. `scores` may be NULL unless it is the score's. */
void ranks_first(uint64_t *out, const ranker *r, const uint32_t *docs, const float *scores, size_t count);

void ranks_of_position(uint64_t *out, const ranker *r, const sort_position *position);

/* Ranks that no document in [first, end) comes before, and ranks that none comes after. */
void ranks_bound(uint64_t *best, uint64_t *worst, const ranker *r, uint32_t first, uint32_t end, float least_score,
                 float best_score);

/* The number that has this rank. */
static inline int64_t rank_number(const rank_key *k, uint64_t rank)
{
    return (int64_t)(rank ^ k->flip ^ (UINT64_C(1) << 63));
}

/* Of a `plain` key: the rank of what its column holds, and a range that has all from one rank to another. */
uint64_t ranks_of_stored(const rank_key *k, int64_t stored);
query_number_range ranks_stored_range(const rank_key *k, uint64_t low, uint64_t high);

/* Sets bit d - first for each document whose first rank may be from `low` to `high`. False, setting
 * none, if the first key's column cannot tell. */
bool ranks_mark_between(uint64_t *bits, const ranker *r, uint32_t first, uint32_t end, uint64_t low, uint64_t high);

/* A document in the block that has the best value of the first key; 0 if its column cannot tell. */
uint32_t ranks_best_doc(const ranker *r);

static inline uint32_t ranks_doc(const ranker *r, const uint64_t *ranks)
{
    return (uint32_t)(ranks[r->width - 1] / 4 - 1);
}

/* Makes the hit that has these ranks. Its `values` are one block with all its bytes, which the
 * caller frees. False if memory ran out. */
bool ranks_make_hit(search_hit *out, const ranker *r, const uint64_t *ranks, buffer *scratch);

int ranks_compare_ids(const rank_key *k, const ranker *r, uint64_t a, uint64_t b);

static inline bool ranks_before(const ranker *r, const uint64_t *a, const uint64_t *b)
{
    for (size_t i = 0; i < r->width; i++) {
        if (a[i] == b[i])
            continue;
        if (!r->keys[i].by_id)
            return a[i] < b[i];
        const int side = ranks_compare_ids(&r->keys[i], r, a[i], b[i]);
        if (side != 0)
            return side < 0;
    }
    return false;
}
