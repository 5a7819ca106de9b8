#include "query/segments/bm25.h"
#include <math.h>

static const float K1 = 1.2F;
static const float B = 0.75F; /* norm_strength has it too. */
static const float ROUNDING_MARGIN = 1.00001F;

static float lengths[UINT8_MAX + 1]; /* By norm. */

__attribute__((constructor)) static void fill_lengths(void)
{
    for (size_t norm = 0; norm < COUNT_OF(lengths); norm++)
        lengths[norm] = (float)norm_decode((uint8_t)norm);
}

void bm25_field_init(bm25_field *out, field_statistics statistics)
{
    out->doc_count = statistics.doc_count;
    const float average = out->mean_length =
        statistics.doc_count ? (float)((double)statistics.token_count / (double)statistics.doc_count) : 1.0F;
    for (size_t norm = 0; norm < COUNT_OF(lengths); norm++)
        out->inverse_norms[norm] = 1.0F / (K1 * ((1.0F - B) + B * lengths[norm] / average));
}

float bm25_idf(const bm25_field *field, uint64_t doc_freq)
{
    /* A frequency borrowed from another field may exceed this one's documents. */
    const double holders = (double)(doc_freq < field->doc_count ? doc_freq : field->doc_count);
    return (float)log(1.0 + ((double)field->doc_count - holders + 0.5) / (holders + 0.5));
}

float bm25_strength_scale(const bm25_field *field, const field_terms *terms)
{
    /* A strength grows with the mean length, but no faster. */
    const float growth = terms->is_text ? fmaxf(1.0F, field->mean_length / terms->mean_length) : 1.0F;
    return growth * ROUNDING_MARGIN / (K1 * (1.0F - B));
}
