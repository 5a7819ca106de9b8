/* query/segments/bm25.h: BM25 as Lucene computes it, rounding for rounding.
 *
 *     score = weight - weight / (1 + freq * inverse_norm)        weight = boost * idf
 *
 * In this form a score never falls as the frequency rises or the length shrinks, even in floats,
 * which is what lets a block's impacts bound it.
 *
 * Threads: immutable once made.
 */
#pragma once
#include "indexer/segment/live.h"

/* What one field contributes to the score of each of its terms. */
typedef struct bm25_field {
    uint64_t doc_count;
    float mean_length;
    float inverse_norms[256]; /* By a document's norm. */
} bm25_field;

typedef struct bm25 {
    float weight;
    const bm25_field *field;
} bm25;

enum { BM25_NORM_OF_ONE = 1 }; /* Stands in where a field has no norms. */

void bm25_field_init(bm25_field *out, field_statistics statistics);
float bm25_idf(const bm25_field *field, uint64_t doc_freq);

static inline float bm25_score(bm25 scorer, float freq, uint8_t norm)
{
    return scorer.weight - scorer.weight / (1.0F + freq * scorer.field->inverse_norms[norm]);
}

/* At least what turns a strength in the impacts of these terms into freq * inverse_norm. */
float bm25_strength_scale(const bm25_field *field, const field_terms *terms);

static inline float bm25_bound(bm25 scorer, impacts limits, float strength_scale)
{
    const float best = (float)limits.freq * scorer.field->inverse_norms[limits.norm];
    const float others = limits.others * strength_scale;
    return scorer.weight - scorer.weight / (1.0F + (best > others ? best : others));
}
