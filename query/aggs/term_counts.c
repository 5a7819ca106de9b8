#include "query/aggs/term_counts.h"
#include <stdlib.h>

enum {
    RUNS_MAX = 64,     /* Each is over twice the size of the next. */
    STRETCH_SHIFT = 8, /* Ordinals are looked over in stretches, so a few matches do not pay for a large dictionary. */
};

struct term_counts {
    agg_work *work;
    buffer runs[RUNS_MAX];
    size_t run_count;

    /* Of the current segment. */
    dictionary_cursor cursor;
    uint32_t *by_ordinal;
    bool *stretch_is_used;
};

static void free_runs(void *object)
{
    term_counts *counts = object;
    for (size_t i = 0; i < RUNS_MAX; i++)
        buffer_free(&counts->runs[i]);
}

status term_counts_open(term_counts **out, agg_work *work, error_info *err)
{
    *out = arena_new(&work->memory, term_counts);
    if (*out == NULL || !arena_own(&work->memory, *out, free_runs))
        return error_no_memory(err);
    (*out)->work = work;
    return STATUS_OK;
}

status term_counts_begin(term_counts *counts, const dictionary *terms, error_info *err)
{
    arena *memory = &counts->work->segment_memory;
    counts->by_ordinal = agg_sparse_array(counts->work, (size_t)terms->count + 1);
    counts->stretch_is_used = arena_array(memory, bool, (terms->count >> STRETCH_SHIFT) + 1);
    if (counts->by_ordinal == NULL || counts->stretch_is_used == NULL ||
        !dictionary_cursor_open(&counts->cursor, terms, memory))
        return error_no_memory(err);
    return STATUS_OK;
}

void term_counts_add(term_counts *counts, const agg_chunk *ordinals)
{
    uint32_t *by_ordinal = counts->by_ordinal;
    bool *stretch_is_used = counts->stretch_is_used;
    for (size_t i = 0, count = ordinals->count; i < count; i++) {
        const int64_t ordinal = ordinals->values[i];
        by_ordinal[ordinal]++;
        stretch_is_used[ordinal >> STRETCH_SHIFT] = true;
    }
}

void term_counts_add_one(term_counts *counts, uint32_t ordinal, uint32_t doc_count)
{
    counts->by_ordinal[ordinal] += doc_count;
    counts->stretch_is_used[ordinal >> STRETCH_SHIFT] = true;
}

void term_counts_add_all(term_counts *counts, const field_terms *terms)
{
    terms_doc_freqs(counts->by_ordinal, terms);
    memset(counts->stretch_is_used, true, (terms->dictionary.count >> STRETCH_SHIFT) + 1);
}

static void add_term(buffer *run, slice term, uint64_t count)
{
    uint8_t *to = buffer_reserve(run, term.size + 2 * VARINT_BYTES_MAX);
    if (to != NULL)
        run->size = (size_t)(store_varint(slice_copy_to(store_varint(to, term.size), term), count) - run->data);
}

static status merge_last_two(term_counts *counts, error_info *err)
{
    buffer *older = &counts->runs[counts->run_count - 2], *newer = older + 1, merged = {0};
    slice a = buffer_slice(older), b = buffer_slice(newer), a_term = {0}, b_term = {0};
    uint64_t a_count = 0, b_count = 0;
    buffer_reserve(&merged, a.size + b.size);
    bool has_a = term_counts_next(&a_term, &a_count, &a), has_b = term_counts_next(&b_term, &b_count, &b);
    while (has_a || has_b) {
        const int order = has_a && has_b ? slice_compare(a_term, b_term) : has_a ? -1 : 1;
        add_term(&merged, order <= 0 ? a_term : b_term, (order <= 0 ? a_count : 0) + (order >= 0 ? b_count : 0));
        if (order <= 0)
            has_a = term_counts_next(&a_term, &a_count, &a);
        if (order >= 0)
            has_b = term_counts_next(&b_term, &b_count, &b);
    }
    counts->work->other_bytes += merged.size - older->size - newer->size;
    buffer_free(older);
    buffer_free(newer);
    *older = merged;
    counts->run_count--;
    return merged.failed ? error_no_memory(err) : agg_spend(counts->work, merged.size, err);
}

status term_counts_end(term_counts *counts, error_info *err)
{
    buffer *run = &counts->runs[counts->run_count];
    const uint64_t term_count = counts->cursor.source->count;
    for (uint64_t first = 0; first < term_count; first += 1 << STRETCH_SHIFT) {
        if (!counts->stretch_is_used[first >> STRETCH_SHIFT])
            continue;
        for (uint64_t ordinal = first; ordinal < term_count && ordinal < first + (1 << STRETCH_SHIFT); ordinal++)
            if (counts->by_ordinal[ordinal] != 0 && dictionary_seek_ordinal(&counts->cursor, (uint32_t)ordinal))
                add_term(run, counts->cursor.term, counts->by_ordinal[ordinal]);
    }
    counts->run_count += run->size > 0;
    counts->work->other_bytes += run->size;
    status rc = run->failed ? error_no_memory(err) : agg_spend(counts->work, run->size, err);
    while (rc == STATUS_OK && counts->run_count > 1 &&
           counts->runs[counts->run_count - 2].size <= 2 * counts->runs[counts->run_count - 1].size)
        rc = merge_last_two(counts, err);
    return rc;
}

status term_counts_finish(slice *out, term_counts *counts, error_info *err)
{
    status rc = STATUS_OK;
    while (rc == STATUS_OK && counts->run_count > 1)
        rc = merge_last_two(counts, err);
    *out = buffer_slice(&counts->runs[0]);
    return rc;
}
