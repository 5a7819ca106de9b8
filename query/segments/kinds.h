/* query/segments/kinds.h: the kinds of matcher, and what they share. Only this folder includes it.
 *
 * Each constructor may set *out to NULL, for no match. One that takes no scorer makes a matcher
 * whose matches all score 0. `depth` is that of the room that it may use; the root has 1.
 */
#pragma once
#include "query/segments/matcher.h"
#include "query/segments/weight.h"

/* Floors that are passed down are lowered by this much, for the roundings of a sum. */
#define FLOOR_SLACK (1.0 - 1e-6)

static inline void mark_docs(uint64_t *bits, window w, const uint32_t *docs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        bitmap_set(bits, docs[i] - w.first);
}

/* match_docs.c. `words` is borrowed, and has a bit for each document. */
status match_span(matcher **out, matcher_context *context, uint32_t first, uint32_t end);
status match_words(matcher **out, matcher_context *context, const uint64_t *words);
status match_exists(matcher **out, matcher_context *context, const schema_field *field);
status match_ids(matcher **out, matcher_context *context, query_terms unsalted_keys);
status match_id_range(matcher **out, matcher_context *context, const query_term_range *range);

/* The ordinals [*first, *end) of the terms in a range. */
void match_ordinal_span(uint32_t *first, uint32_t *end, const dictionary *terms, const query_term_range *range);

/* match_column.c. If `among` is not NULL, the value must also be one of those. */
status match_values(matcher **out, matcher_context *context, const schema_field *field, query_number_range range,
                    const query_numbers *among);

/* match_term.c. `scorer` may be NULL. */
status match_term(matcher **out, matcher_context *context, const field_terms *terms, uint32_t ordinal,
                  const bm25 *scorer);

/* match_terms.c: TERMS, TERM_RANGE, PREFIX and PATTERN. */
status match_term_set(matcher **out, matcher_context *context, const query *leaf, size_t depth);

/* match_phrase.c: PHRASE and SYNONYM. */
status match_phrase(matcher **out, matcher_context *context, const weight *leaf);

/* match_any.c: at least `minimum` of the clauses. The score is the best one's plus `tie_breaker`
 * times the others', so that a tie_breaker of 1 makes it their sum. */
status match_any(matcher **out, matcher_context *context, matcher_set clauses, size_t minimum, float tie_breaker,
                 size_t depth);

typedef struct match_all_clauses {
    matcher_set required; /* At least one. Their scores are summed. */
    matcher *apart;       /* One of `required`, or NULL: its score is added after that sum is rounded. */
    matcher *optional;    /* Adds its score likewise, where it matches; only without `apart`. */
    matcher *excluded;
} match_all_clauses;

/* match_all.c */
status match_all(matcher **out, matcher_context *context, const match_all_clauses *clauses, size_t depth);
