#include "indexer/segment/postings_writer.h"

/* The least norm seen with each frequency. */
typedef struct impact_table {
    uint8_t norms[IMPACT_FREQ_ANY + 1];
    uint32_t freq_max;
} impact_table;

static void table_clear(impact_table *table)
{
    memset(table->norms, UINT8_MAX, sizeof table->norms);
    table->freq_max = 0;
}

static inline void table_add(impact_table *table, uint32_t freq, uint8_t norm)
{
    freq = freq < IMPACT_FREQ_ANY ? freq : IMPACT_FREQ_ANY;
    table->norms[freq] = norm < table->norms[freq] ? norm : table->norms[freq];
    table->freq_max = freq > table->freq_max ? freq : table->freq_max;
}

typedef struct impact {
    uint8_t freq, norm;
} impact;

/* Of the neighbours on a frontier, the pair whose joint bound scores lowest under BM25's defaults. */
static size_t cheapest_join(const impact *frontier, size_t count, uint32_t mean_length)
{
    size_t best = 0;
    double best_weight = 0;
    for (size_t i = 0; i + 1 < count; i++) {
        const double weight = frontier[i].freq / (1.0 + mean_length + 3.0 * norm_decode(frontier[i + 1].norm));
        if (i == 0 || weight < best_weight) {
            best = i;
            best_weight = weight;
        }
    }
    return best;
}

static void store_impacts(uint8_t *to, const impact_table *table, uint32_t mean_length)
{
    impact frontier[IMPACT_FREQ_ANY + 1];
    size_t count = 0;
    for (uint32_t freq = table->freq_max; freq > 0; freq--)
        if (count == 0 || table->norms[freq] < frontier[count - 1].norm)
            frontier[count++] = (impact){(uint8_t)freq, table->norms[freq]};
    for (; count > IMPACTS_MAX; count--) {
        const size_t at = cheapest_join(frontier, count, mean_length);
        frontier[at].norm = frontier[at + 1].norm;
        memmove(frontier + at + 1, frontier + at + 2, (count - at - 2) * sizeof *frontier);
    }
    memset(to, 0, IMPACTS_BYTES);
    memcpy(to, frontier, count * sizeof *frontier);
}

static void write_packed(buffer *out, const uint32_t *values, size_t count)
{
    uint32_t all = 0;
    for (size_t i = 0; i < count; i++)
        all |= values[i];
    buffer_add_u8(out, (uint8_t)packed_width(all));
    packed_add_u32(out, values, count, packed_width(all));
}

static void write_docs(buffer *out, const uint32_t *docs, uint32_t count, uint32_t previous)
{
    uint32_t gaps[POSTINGS_BLOCK];
    uint32_t all = gaps[0] = docs[0] - previous - 1;
    for (uint32_t i = 1; i < count; i++)
        all |= gaps[i] = docs[i] - docs[i - 1] - 1;
    const unsigned width = packed_width(all);

    /* Bits may take half as much room again, since filters and counts use them as they are. */
    const uint32_t first_word = (previous + 1) / 64;
    const size_t word_count = docs[count - 1] / 64 - first_word + 1;
    if (word_count * 8 > packed_bytes(count, width) * 3 / 2) {
        buffer_add_u8(out, (uint8_t)width);
        packed_add_u32(out, gaps, count, width);
        return;
    }
    uint64_t words[POSTINGS_BLOCK];
    memset(words, 0, word_count * sizeof *words);
    for (uint32_t i = 0; i < count; i++)
        bitmap_set(words, docs[i] - first_word * 64);
    buffer_add_u8(out, BLOCK_AS_BITS);
    buffer_add_u8(out, (uint8_t)word_count);
    buffer_add(out, slice_of(words, word_count * sizeof *words));
}

/* Writes the first block of *rest, and takes it off. */
static void write_block(terms_writer *w, term_postings *rest, uint32_t count, uint32_t previous)
{
    write_docs(&w->lists, rest->docs, count, previous);
    size_t token_count = count;
    if (w->is_text) {
        uint32_t repeats[POSTINGS_BLOCK];
        for (uint32_t i = 0; i < count; i++)
            token_count += repeats[i] = rest->freqs[i] - 1;
        write_packed(&w->lists, repeats, count);
        write_packed(&w->positions, rest->positions, token_count);
        rest->freqs += count;
        rest->positions += token_count;
    }
    w->token_count += token_count;
    rest->docs += count;
    rest->count -= count;
}

static void note_impacts(uint8_t *to, impact_table *of_term, const terms_writer *w, const term_postings *block,
                         uint32_t count)
{
    impact_table table;
    table_clear(&table);
    for (uint32_t i = 0; i < count; i++)
        table_add(&table, block->freqs[i], w->norms.data[block->docs[i]]);
    store_impacts(to, &table, w->mean_length);
    for (uint32_t freq = 1; freq <= table.freq_max; freq++)
        table_add(of_term, freq, table.norms[freq]);
}

static void write_long_list(terms_writer *w, term_postings rest)
{
    const size_t blocks = (rest.count + POSTINGS_BLOCK - 1) / POSTINGS_BLOCK;
    const size_t array_bytes = blocks * sizeof(uint32_t);
    const size_t skip_bytes = w->is_text ? 3 * array_bytes + (blocks + 1) * IMPACTS_BYTES : 2 * array_bytes;
    const size_t skips_at = w->lists.size;
    const size_t positions_at = w->positions.size;
    if (buffer_reserve(&w->lists, skip_bytes) == NULL)
        return;
    w->lists.size += skip_bytes;

    impact_table of_term;
    table_clear(&of_term);
    uint32_t previous = UINT32_MAX;
    for (size_t block = 0; block < blocks; block++) {
        const uint32_t count = rest.count < POSTINGS_BLOCK ? rest.count : POSTINGS_BLOCK;
        const uint32_t last = rest.docs[count - 1];
        uint8_t *skips = w->lists.data + skips_at;
        uint8_t *slot = skips + block * sizeof(uint32_t);
        store_u32le(slot, last);
        store_u32le(slot + array_bytes, (uint32_t)(w->lists.size - skips_at - skip_bytes));
        if (w->is_text) {
            store_u32le(slot + 2 * array_bytes, (uint32_t)(w->positions.size - positions_at));
            note_impacts(skips + 3 * array_bytes + block * IMPACTS_BYTES, &of_term, w, &rest, count);
        }
        write_block(w, &rest, count, previous);
        previous = last;
    }
    if (w->is_text)
        store_impacts(w->lists.data + skips_at + skip_bytes - IMPACTS_BYTES, &of_term, w->mean_length);
}

uint32_t terms_writer_start_text(terms_writer *w, const int64_t *token_counts, const int64_t *overlaps,
                                 const uint32_t *starts, uint32_t doc_count)
{
    uint8_t *norms = buffer_reserve(&w->norms, doc_count);
    if (norms == NULL)
        return DOC_NONE;
    uint64_t total = 0;
    uint32_t with_terms = 0;
    for (uint32_t doc = 0; doc < doc_count; doc++) {
        const uint32_t at = starts != NULL ? starts[doc] : doc;
        const int64_t tokens = starts == NULL || at != starts[doc + 1] ? token_counts[at] : 0;
        norms[doc] = norm_encode((uint32_t)(tokens != 0 && overlaps != NULL ? tokens - overlaps[at] : tokens));
        total += (uint64_t)tokens;
        with_terms += tokens != 0;
    }
    w->is_text = true;
    w->mean_length = with_terms ? (uint32_t)(total / with_terms) : 0;
    return with_terms;
}

void terms_writer_add(terms_writer *w, slice term, const term_postings *list)
{
    const size_t list_at = w->lists.size;
    const size_t positions_at = w->positions.size;
    if (w->dictionary.count % DICTIONARY_BLOCK == 0) {
        buffer_add_u32le(&w->entry_offsets, (uint32_t)w->entries.size);
        buffer_add_varint(&w->entries, list_at);
        if (w->is_text)
            buffer_add_varint(&w->entries, positions_at);
    }
    dictionary_writer_add(&w->dictionary, term);

    if (list->count == 1 && (!w->is_text || list->freqs[0] == 1)) {
        buffer_add_u8(&w->entries, 0);
        buffer_add_varint(&w->entries, list->docs[0]);
        if (w->is_text)
            buffer_add_varint(&w->entries, list->positions[0]);
        w->token_count++;
        return;
    }
    term_postings rest = *list;
    if (rest.count > POSTINGS_BLOCK)
        write_long_list(w, rest);
    else
        write_block(w, &rest, rest.count, UINT32_MAX);
    buffer_add_varint(&w->entries, list->count);
    buffer_add_varint(&w->entries, w->lists.size - list_at);
    if (w->is_text)
        buffer_add_varint(&w->entries, w->positions.size - positions_at);
}

status terms_writer_finish(terms_writer *w, segment_writer *to, uint32_t field, uint32_t docs_with_terms,
                           error_info *err)
{
    buffer *out = &to->bytes;
    buffer_add_u32le(out, w->is_text);
    buffer_add_u32le(out, docs_with_terms);
    buffer_add_u64le(out, w->token_count);
    buffer_add_u32le(out, (uint32_t)w->entries.size);
    buffer_add_u32le(out, (uint32_t)w->lists.size);
    segment_writer_take_dictionary(to, &w->dictionary);
    segment_writer_take(to, &w->entry_offsets);
    segment_writer_take(to, &w->entries);
    segment_writer_take(to, &w->lists);
    segment_writer_take(to, &w->positions);
    w->is_text = false;
    w->token_count = 0;
    return segment_writer_end_part(to, part_id(field, PART_TERMS), err);
}

void terms_writer_free(terms_writer *w)
{
    dictionary_writer_free(&w->dictionary);
    buffer_free(&w->norms);
    buffer_free(&w->entry_offsets);
    buffer_free(&w->entries);
    buffer_free(&w->lists);
    buffer_free(&w->positions);
}
