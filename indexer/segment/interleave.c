#include "indexer/segment/interleave.h"
#include "indexer/segment/packed.h"
#include <stdlib.h>

enum { INSERTION_SORT_MAX = 24 };

typedef struct position_run {
    uint32_t first, count;
} position_run;

/* The marks have a second level, a bit for each word, so that a rare term does not walk them all. */
static size_t summary_words(uint32_t doc_count)
{
    return bitmap_words((uint32_t)bitmap_words(doc_count));
}

bool interleaver_start(interleaver *v, uint32_t doc_count)
{
    v->doc_count = doc_count;
    v->in_order = true;
    v->marks = calloc(bitmap_words(doc_count) + summary_words(doc_count), sizeof *v->marks);
    return v->marks != NULL;
}

static uint32_t *reserve_numbers(buffer *b, size_t count)
{
    return (void *)buffer_reserve(b, count * sizeof(uint32_t));
}

static bool add_positions(interleaver *v, postings *list, const uint32_t *new_docs)
{
    const uint32_t *freqs = postings_freqs(list);
    const uint32_t first = (uint32_t)(v->positions.size / sizeof(uint32_t));
    uint32_t total = 0;
    for (uint32_t i = 0; i < list->count; total += freqs[i++])
        if (new_docs[list->docs[i]] != DOC_NONE)
            v->runs[new_docs[list->docs[i]]] = (position_run){first + total, freqs[i]};
    uint32_t *room = reserve_numbers(&v->positions, (size_t)total + PACKED_GROUP);
    if (room == NULL)
        return false;
    postings_block_positions(room, list, total);
    v->positions.size += total * sizeof *room;
    return true;
}

bool interleaver_add(interleaver *v, const field_terms *terms, uint32_t ordinal, const uint32_t *new_docs)
{
    postings list;
    postings_open(&list, terms, ordinal);
    v->is_text = terms->is_text;
    if (v->is_text && v->runs == NULL && (v->runs = reallocarray(NULL, v->doc_count, sizeof *v->runs)) == NULL)
        return false;
    if (!array_reserve(v->docs, v->capacity, v->count + list.doc_freq))
        return false;
    size_t count = v->count;
    while (postings_next(&list)) {
        for (uint32_t i = 0; i < list.count; i++) {
            const uint32_t doc = v->docs[count] = new_docs[list.docs[i]];
            count += doc != DOC_NONE;
        }
        if (v->is_text && !add_positions(v, &list, new_docs))
            return false;
    }
    if (v->count != 0 && count != v->count && v->docs[v->count] < v->docs[v->count - 1])
        v->in_order = false;
    v->count = count;
    return true;
}

static void insertion_sort(uint32_t *docs, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        const uint32_t doc = docs[i];
        size_t at = i;
        for (; at > 0 && docs[at - 1] > doc; at--)
            docs[at] = docs[at - 1];
        docs[at] = doc;
    }
}

/* Documents are distinct and bounded, so marking them in a bitmap sorts them without comparing. */
static void sort_by_marks(const interleaver *v)
{
    uint64_t *summary = v->marks + bitmap_words(v->doc_count);
    for (size_t i = 0; i < v->count; i++) {
        bitmap_set(v->marks, v->docs[i]);
        bitmap_set(summary, v->docs[i] / 64);
    }
    uint32_t *out = v->docs;
    for (uint32_t s = 0; s < summary_words(v->doc_count); s++) {
        for (; summary[s] != 0; summary[s] &= summary[s] - 1) {
            const uint32_t word = s * 64 + (uint32_t)__builtin_ctzll(summary[s]);
            for (uint64_t bits = v->marks[word]; bits != 0; bits &= bits - 1)
                *out++ = word * 64 + (uint32_t)__builtin_ctzll(bits);
            v->marks[word] = 0;
        }
    }
}

static bool order_positions(term_postings *out, interleaver *v)
{
    uint32_t *freqs = reserve_numbers(&v->sorted_freqs, v->count);
    uint32_t *positions = reserve_numbers(&v->sorted_positions, v->positions.size / sizeof(uint32_t));
    if (freqs == NULL || positions == NULL)
        return false;
    out->freqs = freqs;
    out->positions = positions;
    const uint32_t *unsorted = (const void *)v->positions.data;
    for (size_t i = 0; i < v->count; i++) {
        const position_run run = v->runs[v->docs[i]];
        freqs[i] = run.count;
        *positions++ = unsorted[run.first];
        for (uint32_t p = 1; p < run.count; p++)
            *positions++ = unsorted[run.first + p];
    }
    return true;
}

bool interleaver_take(term_postings *out, interleaver *v)
{
    if (!v->in_order && v->count <= INSERTION_SORT_MAX)
        insertion_sort(v->docs, v->count);
    else if (!v->in_order)
        sort_by_marks(v);
    *out = (term_postings){.docs = v->docs, .count = (uint32_t)v->count};
    const bool fits = !v->is_text || order_positions(out, v);
    v->count = v->positions.size = 0;
    v->in_order = true;
    return fits;
}

void interleaver_free(interleaver *v)
{
    free(v->marks);
    free(v->runs);
    free(v->docs);
    buffer_free(&v->positions);
    buffer_free(&v->sorted_freqs);
    buffer_free(&v->sorted_positions);
}
