#include "indexer/segment/postings_writer.h"

static float strength_of(const terms_writer *w, uint32_t freq, uint8_t norm)
{
    return (float)freq * w->strengths[norm];
}

/* Has the impacts cover one more pair. */
static inline void cover(impacts *all, const terms_writer *w, uint32_t freq, uint8_t norm)
{
    if (freq <= all->freq && norm >= all->norm)
        return;
    float other = strength_of(w, freq, norm);
    const float best = strength_of(w, all->freq, all->norm);
    if (other > best && freq <= UINT8_MAX) {
        other = all->freq <= freq && all->norm >= norm ? 0 : best;
        all->freq = (uint8_t)freq;
        all->norm = norm;
    }
    all->others = other > all->others ? other : all->others;
}

static void store_impacts(uint8_t *to, impacts all)
{
    uint32_t bits;
    memcpy(&bits, &all.others, sizeof bits);
    store_u32le(to,
                ((bits + UINT16_MAX) & UINT32_C(0xFFFF0000)) | (uint32_t)all.norm << 8 | all.freq); /* Rounded up. */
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

static void note_impacts(uint8_t *to, impacts *of_term, const terms_writer *w, const term_postings *block,
                         uint32_t count)
{
    impacts own = {0};
    for (uint32_t i = 0; i < count; i++)
        cover(&own, w, block->freqs[i], w->norms.data[block->docs[i]]);
    store_impacts(to, own);
    cover(of_term, w, own.freq, own.norm);
    of_term->others = own.others > of_term->others ? own.others : of_term->others;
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

    impacts of_term = {0};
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
        store_impacts(w->lists.data + skips_at + skip_bytes - IMPACTS_BYTES, of_term);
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
    w->mean_length = with_terms ? (float)total / (float)with_terms : 1;
    for (size_t norm = 0; with_terms > POSTINGS_BLOCK && norm < COUNT_OF(w->strengths); norm++)
        w->strengths[norm] = norm_strength((uint8_t)norm, w->mean_length);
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
    buffer_add(out, slice_of(&w->mean_length, sizeof w->mean_length));
    buffer_add_u32le(out, (uint32_t)w->entries.size);
    buffer_add_u32le(out, (uint32_t)w->lists.size);
    segment_writer_take_dictionary(to, &w->dictionary);
    segment_writer_take(to, &w->entry_offsets);
    segment_writer_take(to, &w->entries);
    segment_writer_take(to, &w->lists);
    segment_writer_take(to, &w->positions);
    w->is_text = false;
    w->mean_length = 0;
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
