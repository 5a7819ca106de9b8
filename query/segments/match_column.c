/* The matcher of a range or a set of numbers.
 *
 * It scans the column. But once that has cost as much as listing all its matches from the order of the
 * values would, it does that: at once for a few matches, and never if the search ends early.
 */
#include "indexer/segment/value_order.h"
#include "query/segments/kinds.h"

enum {
    SAMPLES = 32,      /* Values read to guess how many match. */
    SCAN_SPEEDUP = 32, /* Values that a scan passes in the time that a posting takes. */
    SCANNED_PER_LISTED = 32,
    SCANNED_PER_SOUGHT = 2048,
    BATCH = 256,
    SIEVE_BITS_LOG2 = 15,
};

typedef struct column_matcher {
    matcher base;
    matcher_context *context;
    column_range range;
    const query_numbers *among;
    uint64_t *sieve; /* A bit for the hash of each of `among`, which spares most searches of it. */

    const value_order *order; /* Or NULL. */
    value_places *places;     /* In it, of the range or of each of `among`. */
    size_t place_count;
    uint64_t scanned;     /* Documents so far. */
    const uint32_t *docs; /* All matches, once they are listed. */
    uint32_t at;          /* In those. */
} column_matcher;

static uint32_t sieve_bit(int64_t value)
{
    return (uint32_t)(((uint64_t)value * UINT64_C(0x9E3779B97F4A7C15)) >> (64 - SIEVE_BITS_LOG2));
}

static bool is_among(const query_numbers *set, int64_t value)
{
    const int64_t *at = set->items;
    for (size_t left = set->count; left > 1; left -= left / 2)
        at += at[left / 2] <= value ? left / 2 : 0;
    return *at == value;
}

static inline bool accepts(const column_matcher *m, int64_t value)
{
    if (m->among != NULL)
        return bitmap_has(m->sieve, sieve_bit(value)) && is_among(m->among, value);
    return (uint64_t)value - (uint64_t)m->range.low <= (uint64_t)m->range.high - (uint64_t)m->range.low;
}

static size_t column_probe(matcher *base, const uint32_t *docs, size_t count, uint32_t *found, float *scores)
{
    (void)scores;
    const column_matcher *m = (const column_matcher *)base;
    int64_t values[BATCH];
    uint32_t owners[BATCH];
    column_position at = {0};
    size_t kept = 0;
    for (size_t read; (read = column_gather(values, owners, BATCH, &at, m->range.values, docs, count)) > 0;) {
        if (m->range.values->multi) {
            for (size_t i = 0; i < read; i++)
                if (accepts(m, values[i]) && (kept == 0 || found[kept - 1] != owners[i]))
                    found[kept++] = owners[i];
            continue;
        }
        for (size_t i = 0; i < read; i++) {
            found[kept] = owners[i];
            kept += accepts(m, values[i]);
        }
    }
    return kept;
}

/* Whether the matches are listed, which happens when a scan of `count` more documents would make it due. */
static bool is_listed(column_matcher *m, uint32_t count)
{
    m->scanned += count;
    const uint32_t total = m->base.least;
    if (m->docs != NULL || m->order == NULL || m->scanned + WINDOW_DOCS < (uint64_t)total * SCANNED_PER_LISTED ||
        total > m->context->doc_count / SCANNED_PER_LISTED / 2)
        return m->docs != NULL;
    uint32_t *docs = arena_alloc(&m->context->memory, 2 * (size_t)total * sizeof *docs);
    if (docs == NULL)
        return false;
    uint32_t *end = docs;
    for (size_t i = 0; i < m->place_count; i++)
        end = value_order_list(end, m->order, m->places[i]);
    m->docs = value_order_sort_docs(docs, end, total, m->order);
    return true;
}

static uint32_t seek_listed(column_matcher *m, uint32_t from)
{
    while (m->at < m->base.least && m->docs[m->at] < from)
        m->at++;
    return m->at < m->base.least ? m->docs[m->at] : DOC_NONE;
}

/* The listed matches in the window. */
static const uint32_t *take_listed(size_t *count, column_matcher *m, window w)
{
    seek_listed(m, w.first);
    const uint32_t first = m->at;
    seek_listed(m, w.end);
    *count = m->at - first;
    return m->docs + first;
}

static void column_mark(matcher *base, window w, uint64_t *bits)
{
    column_matcher *m = (column_matcher *)base;
    if (is_listed(m, w.end - w.first)) {
        size_t count;
        const uint32_t *docs = take_listed(&count, m, w);
        mark_docs(bits, w, docs, count);
        return;
    }
    if (m->among == NULL) {
        column_match(bits, m->range.values, w.first, w.end, m->range.low, m->range.high);
        return;
    }
    uint64_t near[WINDOW_WORDS] = {0};
    column_match(near, m->range.values, w.first, w.end, m->range.low, m->range.high);
    for (size_t word = 0; word < window_words(w); word += BATCH / 64) {
        uint32_t docs[BATCH];
        uint32_t found[BATCH];
        const size_t count = bitmap_list(docs, near + word, BATCH / 64, w.first + (uint32_t)word * 64);
        const size_t kept = column_probe(base, docs, count, found, NULL);
        for (size_t i = 0; i < kept; i++)
            bitmap_set(bits, docs[found[i]] - w.first);
    }
}

static size_t column_list(matcher *base, window w, float floor, uint32_t *docs, float *scores)
{
    column_matcher *m = (column_matcher *)base;
    if (!is_listed(m, 0))
        return matcher_list_by_marking(base, w, floor, docs, scores);
    size_t count;
    const uint32_t *listed = take_listed(&count, m, w);
    memcpy(docs, listed, count * sizeof *docs);
    return count;
}

/* In a dense column, passes the blocks whose bounds rule them out. */
static uint32_t column_peek(matcher *base, uint32_t from)
{
    column_matcher *m = (column_matcher *)base;
    const series *values = &m->range.values->values;
    if (is_listed(m, 0))
        return seek_listed(m, from);
    if (!m->range.values->dense)
        return from;
    /* Looking no further than a few windows keeps repeated peeks from adding up to quadratic work. */
    for (int step = 0; step < 2 * WINDOW_DOCS / SERIES_BLOCK && from < values->count; step++) {
        const series_block *block = &values->blocks[from / SERIES_BLOCK];
        if (block->max >= m->range.low && block->min <= m->range.high)
            break;
        from = (from / SERIES_BLOCK + 1) * SERIES_BLOCK;
    }
    return from < values->count ? from : DOC_NONE;
}

static void column_rewind(matcher *base)
{
    ((column_matcher *)base)->at = 0;
}

static uint32_t guess_matches(const column_matcher *m)
{
    const column *c = m->range.values;
    uint64_t accepted = 0;
    for (uint64_t i = 0; i < SAMPLES; i++)
        accepted += accepts(m, series_get(&c->values, (uint32_t)(c->values.count * i / SAMPLES)));
    return (uint32_t)(c->present_count * accepted / SAMPLES);
}

static bool count_by_order(column_matcher *m)
{
    m->places = arena_alloc(&m->context->memory, m->place_count * sizeof *m->places);
    for (size_t i = 0; m->places != NULL && i < m->place_count; i++) {
        m->places[i] = m->among != NULL ? value_order_between(m->order, m->among->items[i], m->among->items[i])
                                        : value_order_between(m->order, m->range.low, m->range.high);
        m->base.least += m->places[i].end - m->places[i].first;
    }
    m->base.cost = m->base.least;
    m->base.counted = true;
    return m->places != NULL;
}

/* Finds out how many match: exactly where there is an order, which a narrow range wishes for. */
static bool measure(column_matcher *m)
{
    const column *c = m->range.values;
    m->place_count = m->among != NULL ? m->among->count : 1;
    const bool seekable = m->place_count <= c->present_count / SCANNED_PER_SOUGHT;
    const uint32_t matches = guess_matches(m);
    const uint32_t scan = c->present_count / SCAN_SPEEDUP;
    m->base.cost = matches > scan ? matches : scan;
    if (seekable)
        m->order = (matches == 0 ? value_order_wish : value_order_peek)(c, &m->context->memory);
    return m->order == NULL || count_by_order(m);
}

status match_values(matcher **out, matcher_context *context, const schema_field *field, query_number_range range,
                    const query_numbers *among)
{
    static const matcher_ops ops = {column_peek, column_mark, column_list, column_probe, NULL, column_rewind};
    *out = NULL;
    const column *values;
    const status rc = segment_column(&values, context->scope->documents.segment, field->number, context->err);
    if (rc != STATUS_OK || values->present_count == 0 || values->values.max < range.low ||
        values->values.min > range.high)
        return rc;
    if (among == NULL && values->values.min >= range.low && values->values.max <= range.high)
        return match_exists(out, context, field);

    column_matcher *m = arena_new(&context->memory, column_matcher);
    if (m == NULL)
        return error_no_memory(context->err);
    *m = (column_matcher){
        .base.ops = &ops, .context = context, .range = {values, range.low, range.high}, .among = among};
    m->base.range = among == NULL ? &m->range : NULL;
    if (among != NULL) {
        m->sieve = arena_array(&context->memory, uint64_t, bitmap_words(UINT32_C(1) << SIEVE_BITS_LOG2));
        if (m->sieve == NULL)
            return error_no_memory(context->err);
        for (size_t i = 0; i < among->count; i++)
            bitmap_set(m->sieve, sieve_bit(among->items[i]));
    }
    if (!measure(m))
        return error_no_memory(context->err);
    *out = m->base.counted && m->base.least == 0 ? NULL : &m->base;
    return STATUS_OK;
}
