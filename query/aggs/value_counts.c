#include "query/aggs/value_counts.h"

enum {
    CODES_MAX = 1 << 16,
    MATCHES_PER_CODE_MIN = 2,
    JUDGED_BATCH_MIN = 128, /* A smaller one says too little of how many are to come. */
};

void value_counts_begin(value_counts *counts, const agg *a, const agg_reader *reader)
{
    const column *c = reader->column;
    const bool suits = a->has_one_owner && c->dense && series_last_code(&c->values) < CODES_MAX;
    *counts = (value_counts){.reader = reader, .code_count = suits ? (uint32_t)series_last_code(&c->values) + 1 : 0};
}

static bool would_pay(const value_counts *counts, const agg_batch *batch)
{
    if (counts->code_count == 0 || batch->count < JUDGED_BATCH_MIN)
        return false;
    const uint64_t spanned = batch->docs[batch->count - 1] - batch->docs[0] + 1;
    const uint64_t expected = batch->count * (counts->reader->column->doc_count - batch->docs[0]) / spanned;
    return expected >= (uint64_t)counts->code_count * MATCHES_PER_CODE_MIN;
}

bool value_counts_take(value_counts *counts, const agg *a, const agg_batch *batch)
{
    if (counts->by_code == NULL && would_pay(counts, batch))
        counts->by_code = agg_sparse_array(a->work, counts->code_count);
    if (counts->by_code != NULL)
        series_count_codes(counts->by_code, &counts->reader->column->values, batch->docs, batch->count);
    return counts->by_code != NULL;
}

bool value_counts_next(int64_t *value, uint32_t *count, value_counts *counts)
{
    if (counts->by_code == NULL)
        return false;
    uint32_t code = counts->next;
    while (code < counts->code_count && counts->by_code[code] == 0)
        code++;
    if (code >= counts->code_count)
        return false;
    *value = agg_reader_convert(counts->reader, series_number_of_code(&counts->reader->column->values, code));
    *count = counts->by_code[code];
    counts->next = code + 1;
    return true;
}
