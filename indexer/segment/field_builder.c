#include "indexer/segment/field_builder.h"
#include "store/base/sort.h"
#include "store/lsm/prefetch.h"
#include <stdlib.h>

enum { RECENT_BITS = 13, RECENT_AFTER_ITEMS = 4096, DOCS_AHEAD = 8 };

/* Most terms are short and have been seen lately. Kept as a word, one is found with a multiplication
 * and a single cache line, where the intern table needs a hash, three lines and a memcmp. */
typedef struct recent_term {
    uint64_t word;
    uint32_t size; /* 0 for an empty slot. */
    uint32_t number;
} recent_term;

/* For 1 to 8 bytes; with their count, it tells them all. */
static inline uint64_t word_of(slice term)
{
    if (term.size >= sizeof(uint32_t))
        return (uint64_t)load_u32le(term.data + term.size - sizeof(uint32_t)) << 32 | load_u32le(term.data);
    return (uint64_t)term.data[term.size - 1] << 16 | (uint64_t)term.data[term.size / 2] << 8 | term.data[0];
}

/* As intern_add. */
static inline uint32_t number_of(field_builder *f, slice term)
{
    if (f->recent == NULL || term.size == 0 || term.size > sizeof(uint64_t))
        return intern_add(&f->terms, term);
    const uint64_t word = word_of(term);
    recent_term *slot = &f->recent[word * UINT64_C(0x9E3779B97F4A7C15) >> (64 - RECENT_BITS)];
    if (slot->word != word || slot->size != term.size)
        *slot = (recent_term){word, (uint32_t)term.size, intern_add(&f->terms, term)};
    return slot->number;
}

static status add_text(field_builder *f, field_run *run, const document_field *values, token_list *tokens,
                       error_info *err)
{
    uint32_t base = 0;
    for (size_t v = 0; v < values->count; v++) {
        const status rc = analyzer_run(tokens, f->analyzer, values->values[v].bytes, err);
        if (rc != STATUS_OK)
            return rc;
        if (!array_reserve(f->items, f->item_capacity, f->item_count + tokens->count))
            return error_no_memory(err);
        for (size_t t = 0; t < tokens->count; t++) {
            if (f->selective && intern_find(&f->wanted, tokens->items[t].term) == INTERN_NONE)
                continue;
            const uint32_t term = number_of(f, tokens->items[t].term);
            if (term == INTERN_NONE)
                return error_no_memory(err);
            f->items[f->item_count++] = (int64_t)((uint64_t)(base + tokens->items[t].position) << 32 | term);
        }
        run->overlaps += f->selective ? 0 : (uint32_t)tokens->count - tokens->length;
        base += tokens->positions + ANALYZER_POSITION_GAP;
    }
    return STATUS_OK;
}

static status add_whole_values(field_builder *f, const document_field *values, error_info *err)
{
    if (!array_reserve(f->items, f->item_capacity, f->item_count + values->count))
        return error_no_memory(err);
    const bool has_terms = field_type_has_bytes(f->field->type);
    for (size_t v = 0; v < values->count; v++) {
        const int64_t item = has_terms ? number_of(f, values->values[v].bytes) : values->values[v].number;
        if (has_terms && item == INTERN_NONE)
            return error_no_memory(err);
        f->items[f->item_count++] = item;
    }
    return STATUS_OK;
}

/* Makes room for another run, after spelling out those that were implied. */
static bool reserve_run(field_builder *f)
{
    const size_t count = f->run_count != 0 ? f->run_count : f->item_count;
    if (!array_reserve(f->runs, f->run_capacity, count + 1))
        return false;
    for (uint32_t i = (uint32_t)f->run_count; i < count; i++)
        f->runs[f->run_count++] = (field_run){.row = i, .first = i, .count = 1};
    return true;
}

status field_builder_add(field_builder *f, uint32_t row_number, const document_field *values, token_list *tokens,
                         error_info *err)
{
    if (f->recent == NULL && f->item_count >= RECENT_AFTER_ITEMS && f->terms.count != 0)
        f->recent = calloc((size_t)1 << RECENT_BITS, sizeof *f->recent);
    if (f->run_count == 0 && f->analyzer == NULL && values->count == 1 && row_number == f->item_count)
        return add_whole_values(f, values, err);
    if (!reserve_run(f))
        return error_no_memory(err);
    field_run *run = &f->runs[f->run_count++];
    *run = (field_run){.row = row_number, .first = (uint32_t)f->item_count};
    const status rc = f->analyzer != NULL ? add_text(f, run, values, tokens, err) : add_whole_values(f, values, err);
    run->count = (uint32_t)f->item_count - run->first;
    return rc;
}

/* The field in document order. */
typedef struct arrangement {
    const field_builder *field;
    const field_output *out;
    const field_run **run_of_doc; /* NULL for a document that has no value; itself NULL if runs are implied. */
    uint32_t *starts;             /* NULL likewise. */
    int64_t *values;
    uint32_t *ordinals; /* By term number. */
} arrangement;

static inline field_run run_of(const arrangement *a, uint32_t doc)
{
    if (a->run_of_doc == NULL)
        return (field_run){.first = a->out->row_of_doc[doc], .count = 1};
    return a->run_of_doc[doc] != NULL ? *a->run_of_doc[doc] : (field_run){0};
}

/* Each term's occurrences, term after term by number. */
typedef struct inversion {
    uint32_t *ends;
    uint32_t *docs, *positions;
    uint32_t longest;
} inversion;

static bool invert(inversion *out, const arrangement *a)
{
    const field_builder *f = a->field;
    arena *scratch = a->out->scratch;
    uint32_t *next = out->ends = arena_array(scratch, uint32_t, f->terms.count + 1);
    out->docs = arena_alloc(scratch, (f->item_count + 1) * sizeof(uint32_t));
    out->positions = arena_alloc(scratch, (f->analyzer != NULL ? f->item_count + 1 : 1) * sizeof(uint32_t));
    if (next == NULL || out->docs == NULL || out->positions == NULL)
        return false;

    for (uint32_t i = 0; f->run_count == 0 && i < f->item_count; i++)
        next[(uint32_t)f->items[i]] += a->out->doc_of_row[i] != DOC_NONE;
    for (size_t r = 0; r < f->run_count; r++) {
        const field_run run = f->runs[r];
        for (uint32_t i = 0; i < run.count && a->out->doc_of_row[run.row] != DOC_NONE; i++)
            next[(uint32_t)f->items[run.first + i]]++;
    }
    out->longest = 1;
    for (uint32_t term = 0, total = 0; term < f->terms.count; term++) {
        const uint32_t count = next[term];
        out->longest = count > out->longest ? count : out->longest;
        next[term] = total;
        total += count;
    }
    for (uint32_t doc = 0; doc < a->out->doc_count; doc++) {
        /* Rows came in another order than their documents', so each is a miss unless it is asked for ahead. */
        if (f->analyzer != NULL && doc + DOCS_AHEAD < a->out->doc_count)
            prefetch_bytes(f->items + run_of(a, doc + DOCS_AHEAD).first, 2 * (size_t)CACHE_LINE_BYTES);
        const field_run run = run_of(a, doc);
        for (uint32_t i = 0; i < run.count; i++) {
            const uint64_t item = (uint64_t)f->items[run.first + i];
            const uint32_t at = next[(uint32_t)item]++;
            out->docs[at] = doc;
            if (f->analyzer != NULL)
                out->positions[at] = (uint32_t)(item >> 32);
        }
    }
    return true;
}

/* Turns repeats of a document into its frequency, in place, and returns how many are left. */
static uint32_t fold_repeats(uint32_t *docs, uint32_t *freqs, uint32_t count)
{
    uint32_t last = 0;
    uint32_t freq = freqs[0] = 1;
    for (uint32_t i = 1; i < count; i++) {
        const bool repeat = docs[i] == docs[i - 1];
        last += !repeat;
        freq = repeat ? freq + 1 : 1;
        docs[last] = docs[i];
        freqs[last] = freq;
    }
    return last + 1;
}

static status write_terms(arrangement *a, uint32_t docs_with_terms, error_info *err)
{
    const intern_table *terms = &a->field->terms;
    const field_output *out = a->out;
    inversion lists;
    if (!invert(&lists, a))
        return error_no_memory(err);
    uint32_t *order = arena_array(out->scratch, uint32_t, terms->count + 1);
    uint32_t *freqs = arena_alloc(out->scratch, lists.longest * sizeof *freqs);
    a->ordinals = arena_array(out->scratch, uint32_t, terms->count + 1);
    if (order == NULL || freqs == NULL || a->ordinals == NULL || !sort_slices(order, terms->strings, terms->count))
        return error_no_memory(err);

    for (uint32_t i = 0; i < terms->count; i++) {
        const uint32_t term = order[i];
        const uint32_t first = term ? lists.ends[term - 1] : 0;
        if (first == lists.ends[term])
            continue;
        const term_postings list = {
            .docs = lists.docs + first,
            .freqs = freqs,
            .positions = a->field->analyzer != NULL ? lists.positions + first : NULL,
            .count = fold_repeats(lists.docs + first, freqs, lists.ends[term] - first),
        };
        a->ordinals[term] = out->terms->dictionary.count;
        terms_writer_add(out->terms, terms->strings[term], &list);
    }
    return terms_writer_finish(out->terms, out->segment, a->field->field->number, docs_with_terms, err);
}

static status write_column(const arrangement *a, part_kind kind, const int64_t *values, error_info *err)
{
    return segment_writer_add_column(a->out->segment, part_id(a->field->field->number, kind), values, a->starts,
                                     a->out->doc_count, err);
}

static status write_text(arrangement *a, error_info *err)
{
    const uint32_t doc_count = a->out->doc_count;
    int64_t *overlaps = arena_array(a->out->scratch, int64_t, a->field->run_count);
    if (overlaps == NULL)
        return error_no_memory(err);
    bool overlapping = false;
    uint32_t count = 0;
    for (uint32_t doc = 0; doc < doc_count; doc++) {
        const field_run *run = a->run_of_doc[doc];
        if (run != NULL) {
            a->values[count] = run->count;
            overlaps[count++] = run->overlaps;
            overlapping |= run->overlaps != 0;
        }
        a->starts[doc + 1] = count;
    }
    const uint32_t with_terms = terms_writer_start_text(a->out->terms, a->values, overlaps, a->starts, doc_count);
    status rc = with_terms != DOC_NONE ? write_terms(a, with_terms, err) : error_no_memory(err);
    if (rc == STATUS_OK)
        rc = write_column(a, PART_COLUMN, a->values, err);
    if (rc == STATUS_OK && overlapping)
        rc = write_column(a, PART_OVERLAPS, overlaps, err);
    return rc;
}

/* Returns how many are left. */
static uint32_t sort_values(int64_t *values, uint32_t count, bool distinct)
{
    qsort(values, count, sizeof *values, series_compare_numbers);
    uint32_t kept = 1;
    for (uint32_t i = 1; i < count; i++)
        if (!distinct || values[i] != values[kept - 1])
            values[kept++] = values[i];
    return kept;
}

static status write_values(const arrangement *a, error_info *err)
{
    const int64_t *items = a->field->items;
    uint32_t count = 0;
    for (uint32_t doc = 0; doc < a->out->doc_count; doc++) {
        const field_run run = run_of(a, doc);
        for (uint32_t i = 0; i < run.count; i++)
            a->values[count + i] = a->ordinals != NULL ? a->ordinals[items[run.first + i]] : items[run.first + i];
        count += run.count > 1 ? sort_values(a->values + count, run.count, a->ordinals != NULL) : run.count;
        if (a->starts != NULL)
            a->starts[doc + 1] = count;
    }
    return write_column(a, PART_COLUMN, a->values, err);
}

/* Returns how many documents have the field, or DOC_NONE if memory ran out. */
static uint32_t arrange_runs(arrangement *a)
{
    const field_builder *f = a->field;
    const field_output *out = a->out;
    a->run_of_doc = arena_array(out->scratch, const field_run *, out->doc_count);
    a->starts = arena_array(out->scratch, uint32_t, out->doc_count + 1);
    if (a->run_of_doc == NULL || a->starts == NULL)
        return DOC_NONE;
    uint32_t present_count = 0;
    for (const field_run *run = f->runs; run < f->runs + f->run_count; run++) {
        if (out->doc_of_row[run->row] != DOC_NONE) {
            a->run_of_doc[out->doc_of_row[run->row]] = run;
            present_count++;
        }
    }
    return present_count;
}

static status write_field(field_builder *f, const field_output *out, error_info *err)
{
    const bool implied = f->analyzer == NULL && f->run_count == 0 && f->item_count == out->row_count;
    if (!implied && !reserve_run(f))
        return error_no_memory(err);
    const size_t value_count = f->analyzer != NULL ? f->run_count : f->item_count;
    arrangement a = {.field = f, .out = out, .values = arena_alloc(out->scratch, (value_count + 1) * sizeof(int64_t))};
    const uint32_t present_count = implied ? out->doc_count : arrange_runs(&a);
    if (present_count == DOC_NONE || a.values == NULL)
        return error_no_memory(err);
    if (f->analyzer != NULL)
        return write_text(&a, err);
    const status rc = field_type_has_bytes(f->field->type) ? write_terms(&a, present_count, err) : STATUS_OK;
    return rc == STATUS_OK ? write_values(&a, err) : rc;
}

status field_builder_finish(field_builder *f, const field_output *out, error_info *err)
{
    const status rc = f->run_count != 0 || f->item_count != 0 ? write_field(f, out, err) : STATUS_OK;
    intern_free(&f->terms);
    free(f->recent);
    f->recent = NULL;
    f->item_count = f->run_count = 0;
    return rc;
}

size_t field_builder_bytes(const field_builder *f)
{
    return f->item_count * sizeof *f->items + f->run_count * sizeof *f->runs + intern_bytes(&f->terms);
}

void field_builder_free(field_builder *f)
{
    intern_free(&f->wanted);
    intern_free(&f->terms);
    free(f->recent);
    free(f->items);
    free(f->runs);
}
