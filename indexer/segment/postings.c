#include "indexer/segment/postings.h"
#include "indexer/segment/format.h"

enum { SENTINELS = 8 };

/* The arrays of a term's skip data. */
enum { SKIP_LAST_DOCS, SKIP_OFFSETS, SKIP_POSITION_OFFSETS, SKIP_IMPACTS };

uint8_t norm_encode(uint32_t token_count)
{
    if (token_count < NORM_EXACT + 16)
        return (uint8_t)token_count;
    const uint32_t excess = (token_count < INT32_MAX ? token_count : INT32_MAX) - NORM_EXACT;
    const unsigned shift = (31U - (unsigned)__builtin_clz(excess)) - NORM_MANTISSA_BITS;
    return (uint8_t)(NORM_EXACT + (shift << NORM_MANTISSA_BITS) + (excess >> shift));
}

bool terms_load(field_terms *out, slice part)
{
    uint32_t is_text;
    slice mean_length;
    uint32_t entries_size;
    uint32_t lists_size;
    if (!take_u32le(&is_text, &part) || !take_u32le(&out->doc_count, &part) || !take_u64le(&out->token_count, &part) ||
        !take_bytes(&mean_length, &part, sizeof out->mean_length) || !take_u32le(&entries_size, &part) ||
        !take_u32le(&lists_size, &part) || !dictionary_load(&out->dictionary, &part))
        return false;
    const uint64_t blocks = ((uint64_t)out->dictionary.count + DICTIONARY_BLOCK - 1) / DICTIONARY_BLOCK;
    if (blocks * sizeof(uint32_t) + entries_size + lists_size > part.size)
        return false;
    out->is_text = is_text != 0;
    memcpy(&out->mean_length, mean_length.data, mean_length.size);
    out->entry_offsets = part.data;
    out->entries = out->entry_offsets + blocks * sizeof(uint32_t);
    out->lists = out->entries + entries_size;
    out->positions = out->lists + lists_size;
    return true;
}

/* With `doc_freq` 0, the other two are the term's only document and position. */
typedef struct term_entry {
    uint32_t doc_freq, list, positions;
} term_entry;

static inline term_entry take_entry(const uint8_t **at, bool is_text)
{
    term_entry entry;
    entry.doc_freq = trusted_varint(at);
    entry.list = trusted_varint(at);
    entry.positions = is_text ? trusted_varint(at) : 0;
    return entry;
}

static term_entry find_entry(const field_terms *terms, uint32_t ordinal)
{
    const size_t block = ordinal / DICTIONARY_BLOCK;
    const uint8_t *at = terms->entries + load_u32le(terms->entry_offsets + block * sizeof(uint32_t));
    uint32_t list_at = trusted_varint(&at);
    uint32_t positions_at = terms->is_text ? trusted_varint(&at) : 0;
    for (uint32_t before = ordinal % DICTIONARY_BLOCK;; before--) {
        const term_entry entry = take_entry(&at, terms->is_text);
        if (before == 0)
            return entry.doc_freq ? (term_entry){entry.doc_freq, list_at, positions_at} : entry;
        list_at += entry.doc_freq ? entry.list : 0;
        positions_at += entry.doc_freq ? entry.positions : 0;
    }
}

uint32_t terms_doc_freq(const field_terms *terms, uint32_t ordinal)
{
    const uint32_t doc_freq = find_entry(terms, ordinal).doc_freq;
    return doc_freq ? doc_freq : 1;
}

void terms_doc_freqs(uint32_t *out, const field_terms *terms)
{
    const uint8_t *at = terms->entries;
    for (uint32_t ordinal = 0; ordinal < terms->dictionary.count; ordinal++) {
        for (int offsets = ordinal % DICTIONARY_BLOCK ? 0 : 1 + terms->is_text; offsets > 0; offsets--)
            trusted_varint(&at);
        const uint32_t doc_freq = take_entry(&at, terms->is_text).doc_freq;
        out[ordinal] = doc_freq ? doc_freq : 1;
    }
}

static inline const uint8_t *skip_array(const postings *p, size_t which)
{
    return p->skips + which * p->block_count * sizeof(uint32_t);
}

static inline uint32_t skip_value(const postings *p, size_t which, uint32_t block)
{
    return load_u32le(skip_array(p, which) + (size_t)block * sizeof(uint32_t));
}

void postings_rewind(postings *p)
{
    p->block = UINT32_MAX;
    p->count = 0;
    p->bits = NULL;
    memset(p->docs, 0xFF, SENTINELS * sizeof *p->docs);
    p->has_freqs = p->has_position_ends = false;
}

void postings_open(postings *p, const field_terms *terms, uint32_t ordinal)
{
    const term_entry entry = find_entry(terms, ordinal);
    p->doc_freq = entry.doc_freq ? entry.doc_freq : 1;
    p->block_count = (p->doc_freq + POSTINGS_BLOCK - 1) / POSTINGS_BLOCK;
    postings_rewind(p);
    p->is_text = terms->is_text;
    p->only_doc = entry.list;
    p->only_position = entry.positions;
    p->skips = p->impacts = p->blocks = p->positions = p->packed_freqs = NULL;
    if (entry.doc_freq == 0)
        return;
    p->blocks = terms->lists + entry.list;
    p->positions = terms->positions + entry.positions;
    if (p->block_count > 1) {
        p->skips = p->blocks;
        p->impacts = p->is_text ? skip_array(p, SKIP_IMPACTS) : NULL;
        p->blocks = p->is_text ? p->impacts + ((size_t)p->block_count + 1) * IMPACTS_BYTES
                               : skip_array(p, SKIP_POSITION_OFFSETS);
    }
}

static inline const uint8_t *block_start(const postings *p, uint32_t block)
{
    return block ? p->blocks + skip_value(p, SKIP_OFFSETS, block) : p->blocks;
}

static inline uint32_t doc_before_block(const postings *p, uint32_t block)
{
    return block ? skip_value(p, SKIP_LAST_DOCS, block - 1) : UINT32_MAX;
}

static void end_docs(postings *p)
{
    memset(p->docs + p->count, 0xFF, SENTINELS * sizeof *p->docs);
}

/* Returns the end of what it read. */
static const uint8_t *read_docs(postings *p)
{
    const uint8_t *at = block_start(p, p->block);
    const uint32_t previous = doc_before_block(p, p->block);
    if (at[0] != BLOCK_AS_BITS) {
        packed_unpack_gaps(p->docs, at + 1, at[0], p->count, previous);
        return at + 1 + packed_bytes(p->count, at[0]);
    }
    p->bits = at + 2;
    p->bits_first = (previous + 1) / 64 * 64;
    for (size_t word = 0, count = at[1], before = 0; word < count; word++) {
        p->bits_before[word] = (uint8_t)before;
        before += (size_t)__builtin_popcountll(load_u64le(p->bits + word * sizeof(uint64_t)));
    }
    return p->bits + at[1] * sizeof(uint64_t);
}

/* Makes it the current one, and decodes it unless it is bits. */
static void enter_block(postings *p, uint32_t block)
{
    p->has_freqs = p->has_position_ends = false;
    p->bits = NULL;
    p->block = block < p->block_count ? block : p->block_count;
    if (block >= p->block_count) {
        p->count = 0;
    } else if (p->blocks == NULL) {
        p->count = 1;
        p->docs[0] = p->only_doc;
    } else {
        p->count = block + 1 < p->block_count ? POSTINGS_BLOCK : p->doc_freq - block * POSTINGS_BLOCK;
        const uint8_t *end = read_docs(p);
        p->packed_freqs = p->is_text ? end : NULL;
    }
    end_docs(p);
}

static void list_bits(postings *p)
{
    if (p->bits == NULL)
        return;
    bitmap_list_stored(p->docs, p->bits, p->bits[-1], p->bits_first);
    p->bits = NULL;
    end_docs(p);
}

bool postings_load(postings *p, uint32_t block)
{
    enter_block(p, block);
    list_bits(p);
    return p->count != 0;
}

bool postings_reach(postings *p, uint32_t target)
{
    if (p->skips != NULL) {
        if (p->count == 0 || postings_block_last(p, p->block) < target)
            enter_block(p, postings_find_block(p, p->block + 1, target));
        return p->count != 0;
    }
    if (p->block == UINT32_MAX)
        postings_load(p, 0);
    return (p->count != 0 && p->docs[p->count - 1] >= target) || postings_load(p, p->block_count);
}

bool postings_seek(postings *p, uint32_t target)
{
    const bool found = postings_reach(p, target);
    list_bits(p);
    return found;
}

const uint32_t *postings_freqs(postings *p)
{
    if (p->has_freqs)
        return p->freqs;
    p->has_freqs = true;
    if (p->packed_freqs != NULL)
        packed_unpack(p->freqs, p->packed_freqs + 1, p->packed_freqs[0], p->count, 1);
    for (uint32_t i = 0; p->packed_freqs == NULL && i < p->count; i++)
        p->freqs[i] = 1;
    return p->freqs;
}

static inline const uint8_t *positions_start(const postings *p)
{
    return p->positions + (p->block ? skip_value(p, SKIP_POSITION_OFFSETS, p->block) : 0);
}

void postings_block_positions(uint32_t *out, const postings *p, size_t count)
{
    if (p->blocks == NULL)
        out[0] = p->only_position;
    else
        packed_unpack(out, positions_start(p) + 1, positions_start(p)[0], count, 0);
}

/* Where the document's positions start among the block's. */
static inline uint32_t first_position(postings *p, uint32_t index)
{
    /* Frequencies are stored as gaps are, so their running sums come from the same routine. */
    if (!p->has_position_ends)
        packed_unpack_gaps(p->position_ends, p->packed_freqs + 1, p->packed_freqs[0], p->count, 0);
    p->has_position_ends = true;
    return index ? p->position_ends[index - 1] : 0;
}

void postings_positions(uint32_t *out, postings *p, uint32_t index)
{
    if (p->blocks == NULL) {
        out[0] = p->only_position;
        return;
    }
    const uint8_t *packed = positions_start(p);
    const unsigned width = *packed++;
    for (uint32_t at = first_position(p, index), end = p->position_ends[index]; at < end; at++)
        *out++ = (uint32_t)packed_get(packed, width, at);
}

uint64_t postings_position_bits(postings *p, uint32_t index)
{
    if (p->blocks == NULL)
        return UINT64_C(1) << p->only_position % 64;
    const uint8_t *packed = positions_start(p);
    const unsigned width = *packed++;
    uint64_t bits = 0;
    /* Four a turn, the last repeated if need be, so that the loop's end is seldom mispredicted. */
    for (uint32_t at = first_position(p, index), last = p->position_ends[index] - 1; at <= last; at += 4)
        for (uint32_t i = at; i < at + 4; i++)
            bits |= UINT64_C(1) << packed_get(packed, width, i < last ? i : last) % 64;
    return bits;
}

uint32_t postings_find_block(const postings *p, uint32_t from, uint32_t target)
{
    uint32_t low = from < p->block_count ? from : p->block_count;
    uint32_t high = low;
    for (uint32_t stride = 1; high < p->block_count && postings_block_last(p, high) < target; stride *= 2) {
        low = high + 1;
        high = p->block_count - high < stride ? p->block_count : high + stride;
    }
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        if (postings_block_last(p, middle) < target)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void fill_from_bits(uint64_t *words, const uint8_t *block, uint32_t base, uint32_t first, uint32_t end)
{
    const uint8_t *stored = block + 2;
    const uint32_t count = block[1];
    if (base >= first && end - base >= count * 64) {
        uint64_t *to = words + (base - first) / 64;
        for (size_t i = 0; i < count; i++)
            to[i] |= load_u64le(stored + i * sizeof(uint64_t));
        return;
    }
    for (size_t i = 0; i < count && base < end; i++, base += 64) {
        const uint64_t inside = end - base < 64 ? (UINT64_C(1) << (end - base)) - 1 : UINT64_MAX;
        if (base >= first)
            words[(base - first) / 64] |= load_u64le(stored + i * sizeof(uint64_t)) & inside;
    }
}

static void fill_from_docs(uint64_t *words, const postings *p, uint32_t first, uint32_t end)
{
    const uint32_t *doc = p->docs;
    while (*doc < first)
        doc++;
    for (; *doc < end; doc++)
        bitmap_set(words, *doc - first);
}

void postings_fill(uint64_t *words, postings *p, uint32_t first, uint32_t end)
{
    const bool behind = p->count != 0 && doc_before_block(p, p->block) + 1 <= first;
    for (uint32_t block = postings_find_block(p, behind ? p->block : 0, first); block < p->block_count; block++) {
        const uint32_t from = doc_before_block(p, block) + 1;
        if (from >= end)
            return;
        const uint8_t *at = block_start(p, block);
        if (at != NULL && at[0] == BLOCK_AS_BITS) {
            fill_from_bits(words, at, from / 64 * 64, first, end);
        } else if (at != NULL && at[0] == 0 && p->skips != NULL) {
            const uint32_t to = postings_block_last(p, block) + 1;
            bitmap_set_range(words, from > first ? from - first : 0, (to < end ? to : end) - first);
        } else {
            if (block != p->block)
                postings_load(p, block);
            fill_from_docs(words, p, first, end);
        }
    }
}
