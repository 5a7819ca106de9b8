#include "query/segments/weight.h"

/* Below it no sum of scores overflows, which would turn them, and the bounds on them, into NaN. */
static const float BOOST_MAX = 1e25F;

typedef struct known_field {
    uint32_t number;
    bm25_field bm25;
    struct known_field *next;
} known_field;

typedef struct weigher {
    arena *memory;
    const weight_corpus *corpus;
    known_field *fields;
    error_info *err;
} weigher;

static status weigh(weight **out, weigher *w, const query *q, bool scored, float boost);

static status find_field(const bm25_field **out, weigher *w, uint32_t number)
{
    known_field *known = w->fields;
    while (known != NULL && known->number != number)
        known = known->next;
    if (known == NULL) {
        field_statistics statistics = {0};
        for (size_t i = 0; i < w->corpus->segment_count; i++) {
            const status rc = live_add_field_statistics(&statistics, &w->corpus->segments[i], number, w->err);
            if (rc != STATUS_OK)
                return rc;
        }
        known = arena_alloc(w->memory, sizeof *known);
        if (known == NULL)
            return error_no_memory(w->err);
        known->number = number;
        known->next = w->fields;
        bm25_field_init(&known->bm25, statistics);
        w->fields = known;
    }
    *out = &known->bm25;
    return STATUS_OK;
}

static status count_holders(uint64_t *out, const weigher *w, uint32_t field, slice term)
{
    *out = 0;
    for (size_t i = 0; i < w->corpus->segment_count; i++) {
        const live_segment *documents = &w->corpus->segments[i];
        const field_terms *terms;
        const status rc = segment_terms(&terms, documents->segment, field, w->err);
        if (rc != STATUS_OK)
            return rc;
        const uint32_t ordinal = dictionary_find(&terms->dictionary, term);
        if (ordinal != ORDINAL_NONE)
            *out += live_doc_freq(documents, field, terms, ordinal);
    }
    return STATUS_OK;
}

/* What the terms of a leaf add up to. */
typedef struct term_totals {
    double idf_sum;
    uint64_t doc_freq_max;
} term_totals;

static status add_terms(term_totals *totals, const weigher *w, const weight *leaf, query_terms terms)
{
    for (size_t i = 0; i < terms.count; i++) {
        uint64_t doc_freq;
        const status rc = count_holders(&doc_freq, w, leaf->query->field->number, terms.items[i]);
        if (rc != STATUS_OK)
            return rc;
        if (doc_freq > 0)
            totals->idf_sum += bm25_idf(leaf->scorer.field, doc_freq);
        if (doc_freq > totals->doc_freq_max)
            totals->doc_freq_max = doc_freq;
    }
    return STATUS_OK;
}

static status weigh_text(weight *leaf, weigher *w)
{
    const query *q = leaf->query;
    term_totals totals = {0};
    status rc = find_field(&leaf->scorer.field, w, q->field->number);
    if (rc != STATUS_OK)
        return rc;

    if (q->kind == QUERY_PHRASE) {
        for (size_t i = 0; i < q->phrase.slot_count && rc == STATUS_OK; i++)
            rc = add_terms(&totals, w, leaf, q->phrase.slots[i].terms);
        leaf->scorer.weight = leaf->boost * (float)totals.idf_sum;
        return rc;
    }
    if (q->kind == QUERY_SYNONYM)
        rc = add_terms(&totals, w, leaf, q->terms);
    else if (q->term.doc_freq == 0)
        rc = count_holders(&totals.doc_freq_max, w, q->field->number, q->term.text);
    else
        totals.doc_freq_max = q->term.doc_freq;
    leaf->scorer.weight = leaf->boost * bm25_idf(leaf->scorer.field, totals.doc_freq_max);
    return rc;
}

static status weigh_ids(weight *leaf, const weigher *w)
{
    const query_terms ids = leaf->query->terms;
    slice *keys = arena_array(w->memory, slice, ids.count);
    if (keys == NULL)
        return error_no_memory(w->err);
    leaf->keys.items = keys;

    status rc = STATUS_OK;
    buffer key = {0};
    for (size_t i = 0; i < ids.count && rc == STATUS_OK; i++) {
        buffer_clear(&key);
        rc = key_unsalted_from_id(&key, &w->corpus->schema->key, ids.items[i], w->err);
        if (rc == STATUS_INVALID)
            rc = STATUS_OK; /* No row can have this id. */
        else if (rc == STATUS_OK && !arena_copy(&keys[leaf->keys.count++], w->memory, buffer_slice(&key)))
            rc = error_no_memory(w->err);
    }
    buffer_free(&key);
    return rc;
}

static status add_clause(weight_list *list, weigher *w, const query *clause, bool scored, float boost)
{
    weight *made;
    const status rc = weigh(&made, w, clause, scored, boost);
    if (rc != STATUS_OK)
        return rc;
    if (!arena_reserve(w->memory, list->items, list->capacity, list->count + 1))
        return error_no_memory(w->err);
    list->items[list->count++] = made;
    return STATUS_OK;
}

static bool is_plain_or(const query *q)
{
    const query_bool *b = &q->boolean;
    return q->kind == QUERY_BOOL && q->boost == 1.0F && b->minimum_should == 1 &&
           b->must.count + b->filter.count + b->must_not.count == 0;
}

/* With `flatten`, the clauses of a plain OR join the list itself, and so are summed with one rounding. */
static status add_clauses(weight_list *list, weigher *w, const query_list *clauses, bool scored, float boost,
                          bool flatten)
{
    status rc = STATUS_OK;
    for (size_t i = 0; i < clauses->count && rc == STATUS_OK; i++) {
        const query *clause = clauses->items[i];
        if (flatten && is_plain_or(clause))
            rc = add_clauses(list, w, &clause->boolean.should, scored, boost, true);
        else
            rc = add_clause(list, w, clause, scored, boost);
    }
    return rc;
}

static status weigh_bool(weight *node, weigher *w)
{
    const query_bool *b = &node->query->boolean;
    status rc = add_clauses(&node->must, w, &b->must, node->scored, node->boost, false);
    if (rc == STATUS_OK)
        rc = add_clauses(&node->filter, w, &b->filter, false, 1.0F, false);
    if (rc == STATUS_OK)
        rc = add_clauses(&node->must_not, w, &b->must_not, false, 1.0F, true);
    if (rc == STATUS_OK && (node->scored || b->minimum_should > 0))
        rc = add_clauses(&node->should, w, &b->should, node->scored, node->boost, b->minimum_should <= 1);
    return rc;
}

static status weigh(weight **out, weigher *w, const query *q, bool scored, float boost)
{
    weight *node = arena_new(w->memory, weight);
    if (node == NULL)
        return error_no_memory(w->err);
    *node = (weight){.query = q, .scored = scored, .boost = scored ? boost * q->boost : 0.0F};
    *out = node;
    if (node->boost > BOOST_MAX)
        return error_set(w->err, STATUS_INVALID, "a clause's [boost], times those around it, may be at most %g",
                         (double)BOOST_MAX);

    switch (q->kind) {
    case QUERY_IDS:
        return weigh_ids(node, w);
    case QUERY_TERM:
    case QUERY_SYNONYM:
    case QUERY_PHRASE:
        return scored ? weigh_text(node, w) : STATUS_OK;
    case QUERY_BOOL:
        return weigh_bool(node, w);
    case QUERY_DIS_MAX:
        return add_clauses(&node->should, w, &q->dis_max.clauses, scored, node->boost, false);
    case QUERY_CONSTANT:
        return add_clause(&node->filter, w, q->inner, false, 1.0F);
    default:
        return STATUS_OK;
    }
}

status weight_make(const weight **out, arena *memory, const query *q, bool scored, const weight_corpus *corpus,
                   error_info *err)
{
    weigher w = {.memory = memory, .corpus = corpus, .err = err};
    weight *root = NULL;
    const status rc = weigh(&root, &w, q, scored, 1.0F);
    *out = root;
    return rc;
}

void weight_narrow_range(query_number_range *range, const weight *w, const schema_field *field)
{
    const query *q = w->query;
    if (q->kind == QUERY_NUMBER_RANGE && q->field->number == field->number) {
        range->low = q->number_range.low > range->low ? q->number_range.low : range->low;
        range->high = q->number_range.high < range->high ? q->number_range.high : range->high;
    }
    for (size_t i = 0; i < w->must.count; i++)
        weight_narrow_range(range, w->must.items[i], field);
    for (size_t i = 0; i < w->filter.count; i++)
        weight_narrow_range(range, w->filter.items[i], field);
}
