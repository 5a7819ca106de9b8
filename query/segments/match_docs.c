/* Matchers whose documents are known outright: a span of them, or a bitmap. */
#include "query/segments/kinds.h"

typedef struct span_matcher {
    matcher base;
    uint32_t first, end;
} span_matcher;

static uint32_t span_peek(matcher *base, uint32_t from)
{
    const span_matcher *m = (const span_matcher *)base;
    if (from >= m->end)
        return DOC_NONE;
    return from > m->first ? from : m->first;
}

static window span_within(const span_matcher *m, window w)
{
    return (window){m->first > w.first ? m->first : w.first, m->end < w.end ? m->end : w.end};
}

static void span_mark(matcher *base, window w, uint64_t *bits)
{
    const window part = span_within((const span_matcher *)base, w);
    if (part.first < part.end)
        bitmap_set_range(bits, part.first - w.first, part.end - w.first);
}

static size_t span_list(matcher *base, window w, float floor, uint32_t *docs, float *scores)
{
    (void)floor;
    (void)scores;
    const window part = span_within((const span_matcher *)base, w);
    const uint32_t count = part.first < part.end ? part.end - part.first : 0;
    for (uint32_t i = 0; i < count; i++)
        docs[i] = part.first + i;
    return count;
}

static size_t span_probe(matcher *base, const uint32_t *docs, size_t count, uint32_t *found, float *scores)
{
    (void)scores;
    const span_matcher *m = (const span_matcher *)base;
    size_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        found[kept] = i;
        kept += docs[i] - m->first < m->end - m->first;
    }
    return kept;
}

typedef struct words_matcher {
    matcher base;
    const uint64_t *words;
    size_t word_count;
    size_t empty_until; /* No word from the last peek's up to this one has a bit. */
} words_matcher;

static size_t words_probe(matcher *base, const uint32_t *docs, size_t count, uint32_t *found, float *scores)
{
    (void)scores;
    const words_matcher *m = (const words_matcher *)base;
    size_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        found[kept] = i;
        kept += bitmap_has(m->words, docs[i]);
    }
    return kept;
}

static uint32_t words_peek(matcher *base, uint32_t from)
{
    words_matcher *m = (words_matcher *)base;
    size_t word = from / 64 > m->empty_until ? from / 64 : m->empty_until;
    while (word < m->word_count && m->words[word] == 0)
        word++;
    m->empty_until = word;
    if (word >= m->word_count)
        return DOC_NONE;
    return word * 64 > from ? (uint32_t)(word * 64) : from;
}

static void words_mark(matcher *base, window w, uint64_t *bits)
{
    const uint64_t *words = ((const words_matcher *)base)->words + w.first / 64;
    const size_t count = window_words(w);
    for (size_t i = 0; i < count; i++)
        bits[i] |= words[i];
}

static void words_rewind(matcher *base)
{
    ((words_matcher *)base)->empty_until = 0;
}

status match_span(matcher **out, matcher_context *context, uint32_t first, uint32_t end)
{
    static const matcher_ops ops = {span_peek, span_mark, span_list, span_probe, NULL, NULL};
    *out = NULL;
    if (first >= end)
        return STATUS_OK;
    span_matcher *m = arena_new(&context->memory, span_matcher);
    if (m == NULL)
        return error_no_memory(context->err);
    *m = (span_matcher){{.ops = &ops, .cost = end - first, .least = end - first, .counted = true}, first, end};
    *out = &m->base;
    return STATUS_OK;
}

status match_words(matcher **out, matcher_context *context, const uint64_t *words)
{
    static const matcher_ops ops = {words_peek, words_mark, matcher_list_by_marking, words_probe, NULL, words_rewind};
    *out = NULL;
    const size_t word_count = bitmap_words(context->doc_count);
    const uint32_t count = (uint32_t)bitmap_count(words, word_count);
    if (count == 0)
        return STATUS_OK;
    words_matcher *m = arena_new(&context->memory, words_matcher);
    if (m == NULL)
        return error_no_memory(context->err);
    *m = (words_matcher){{.ops = &ops, .cost = count, .least = count, .counted = true}, words, word_count, 0};
    *out = &m->base;
    return STATUS_OK;
}

status match_exists(matcher **out, matcher_context *context, const schema_field *field)
{
    const column *values;
    const status rc = segment_column(&values, context->scope->documents.segment, field->number, context->err);
    if (rc != STATUS_OK)
        return rc;
    return values->present != NULL ? match_words(out, context, values->present)
                                   : match_span(out, context, 0, values->present_count);
}

status match_ids(matcher **out, matcher_context *context, query_terms unsalted_keys)
{
    const segment_keys *keys;
    const status rc = segment_get_keys(&keys, context->scope->documents.segment, context->err);
    if (rc != STATUS_OK)
        return rc;
    uint64_t *words = NULL;
    for (size_t i = 0; i < unsalted_keys.count; i++) {
        const slice key = unsalted_keys.items[i];
        const uint32_t doc = segment_find_key(keys, key, segment_key_hash(key));
        if (doc == DOC_NONE)
            continue;
        if (words == NULL)
            words = arena_array(&context->memory, uint64_t, bitmap_words(context->doc_count));
        if (words == NULL)
            return error_no_memory(context->err);
        bitmap_set(words, doc);
    }
    *out = NULL;
    if (deadline_check(context->scope->limit, context->err) != STATUS_OK) /* For the memory. */
        return context->err->code;
    return words != NULL ? match_words(out, context, words) : STATUS_OK;
}

/* The ordinal of the first term at `bound` or after it, or if `past`, of the first after it. */
static uint32_t ordinal_from(const dictionary *terms, slice bound, bool past)
{
    const uint32_t exact = past ? dictionary_find(terms, bound) : ORDINAL_NONE;
    return exact != ORDINAL_NONE ? exact + 1 : dictionary_lower_bound(terms, bound);
}

void match_ordinal_span(uint32_t *first, uint32_t *end, const dictionary *terms, const query_term_range *range)
{
    *first = ordinal_from(terms, range->low, range->low_excluded);
    *end = range->has_high ? ordinal_from(terms, range->high, !range->high_excluded) : terms->count;
}

status match_id_range(matcher **out, matcher_context *context, const query_term_range *range)
{
    const segment_keys *keys;
    const status rc = segment_get_keys(&keys, context->scope->documents.segment, context->err);
    if (rc != STATUS_OK)
        return rc;
    uint32_t first;
    uint32_t end;
    match_ordinal_span(&first, &end, &keys->unsalted, range);
    return match_span(out, context, first, end);
}
