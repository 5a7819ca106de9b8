/* The matchers of leaves that stand for many terms. They find those terms in the dictionary, and
 * then choose by their number: a few are merged as they are read, a range that covers many
 * documents is looked for in the ordinal column, and otherwise all their postings fill one bitmap.
 */
#include "query/segments/kinds.h"
#include "query/terms/walk.h"
#include "store/rows.h"

enum {
    MERGED_TERMS_MAX = 8,
    COLUMN_FROM_ONE_IN = 64, /* A range in more than one document in this many goes to the column. */
    TERMS_BETWEEN_CHECKS = 16384,
};

typedef struct term_gatherer {
    matcher_context *context;
    const field_terms *terms;
    uint32_t few[MERGED_TERMS_MAX];
    size_t count;
    uint64_t *words; /* Once there are more than a few. */
    size_t steps;
} term_gatherer;

static void fill(term_gatherer *g, uint32_t ordinal)
{
    postings list;
    postings_open(&list, g->terms, ordinal);
    postings_fill(g->words, &list, 0, g->context->doc_count);
}

static status gather(term_gatherer *g, uint32_t ordinal)
{
    if (g->count < MERGED_TERMS_MAX) {
        g->few[g->count++] = ordinal;
        return STATUS_OK;
    }
    if (g->words == NULL) {
        g->words = arena_array(&g->context->memory, uint64_t, bitmap_words(g->context->doc_count));
        if (g->words == NULL)
            return error_no_memory(g->context->err);
        if (deadline_check(g->context->scope->limit, g->context->err) != STATUS_OK) /* For the memory. */
            return g->context->err->code;
        for (size_t i = 0; i < g->count; i++)
            fill(g, g->few[i]);
    }
    fill(g, ordinal);
    return ++g->steps % TERMS_BETWEEN_CHECKS ? STATUS_OK : deadline_check(g->context->scope->limit, g->context->err);
}

static status finish(matcher **out, const term_gatherer *g, size_t depth)
{
    if (g->words != NULL)
        return match_words(out, g->context, g->words);
    const matcher_set clauses = {arena_array(&g->context->memory, matcher *, MERGED_TERMS_MAX), g->count};
    status rc = clauses.items != NULL ? STATUS_OK : error_no_memory(g->context->err);
    for (size_t i = 0; i < g->count && rc == STATUS_OK; i++)
        rc = match_term(&clauses.items[i], g->context, g->terms, g->few[i], NULL);
    return rc == STATUS_OK ? match_any(out, g->context, clauses, 1, 1.0F, depth) : rc;
}

static status gather_listed(term_gatherer *g, query_terms listed)
{
    status rc = STATUS_OK;
    for (size_t i = 0; i < listed.count && rc == STATUS_OK; i++) {
        const uint32_t ordinal = dictionary_find(&g->terms->dictionary, listed.items[i]);
        if (ordinal != ORDINAL_NONE)
            rc = gather(g, ordinal);
    }
    return rc;
}

static status gather_visited(void *gatherer, slice term, uint32_t ordinal, uint32_t edits, error_info *err)
{
    (void)term;
    (void)edits;
    (void)err;
    return gather(gatherer, ordinal);
}

static bool suits_column(const term_gatherer *g, uint32_t first, uint32_t end)
{
    if (g->terms->is_text || end - first <= MERGED_TERMS_MAX)
        return false;
    const uint32_t enough = g->context->doc_count / COLUMN_FROM_ONE_IN;
    uint64_t documents = end - first;
    for (uint32_t ordinal = first; ordinal < end && documents <= enough; ordinal++)
        documents += terms_doc_freq(g->terms, ordinal) - 1;
    return documents > enough;
}

static status match_range(matcher **out, term_gatherer *g, const query *leaf, const query_term_range *range,
                          size_t depth)
{
    uint32_t first;
    uint32_t end;
    match_ordinal_span(&first, &end, &g->terms->dictionary, range);
    if (first < end && suits_column(g, first, end))
        return match_values(out, g->context, leaf->field, (query_number_range){first, end - 1}, NULL);
    status rc = STATUS_OK;
    for (uint32_t ordinal = first; ordinal < end && rc == STATUS_OK; ordinal++)
        rc = gather(g, ordinal);
    return rc == STATUS_OK ? finish(out, g, depth) : rc;
}

static status match_prefix(matcher **out, term_gatherer *g, const query *leaf, size_t depth)
{
    buffer end = {0};
    key_prefix_end(&end, leaf->prefix);
    const query_term_range range = {
        .low = leaf->prefix, .high = buffer_slice(&end), .has_high = end.size > 0, .high_excluded = true};
    status rc = buffer_status(&end, g->context->err);
    if (rc == STATUS_OK)
        rc = match_range(out, g, leaf, &range, depth);
    buffer_free(&end);
    return rc;
}

status match_term_set(matcher **out, matcher_context *context, const query *leaf, size_t depth)
{
    term_gatherer g = {.context = context};
    status rc = segment_terms(&g.terms, context->scope->documents.segment, leaf->field->number, context->err);
    if (rc != STATUS_OK)
        return rc;
    if (leaf->kind == QUERY_TERM_RANGE)
        return match_range(out, &g, leaf, &leaf->term_range, depth);
    if (leaf->kind == QUERY_PREFIX)
        return match_prefix(out, &g, leaf, depth);
    if (leaf->kind == QUERY_TERMS)
        rc = gather_listed(&g, leaf->terms);
    else
        rc = term_walk(leaf, &g.terms->dictionary, gather_visited, &g, &context->memory, context->scope->limit,
                       context->err);
    return rc == STATUS_OK ? finish(out, &g, depth) : rc;
}
