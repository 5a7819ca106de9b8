#include "indexer/segment/dictionary.h"
#include "indexer/segment/format.h"

enum { SIZE_FOLLOWS = 15, COPIED_BYTES = 16 };

typedef struct entry {
    size_t shared;
    slice rest;
} entry;

static inline entry take_entry(const uint8_t **at)
{
    entry e;
    const uint8_t sizes = *(*at)++;
    e.shared = sizes >> 4 == SIZE_FOLLOWS ? trusted_varint(at) : (uint32_t)sizes >> 4;
    e.rest.size = (sizes & 15) == SIZE_FOLLOWS ? trusted_varint(at) : sizes & 15U;
    e.rest.data = *at;
    *at += e.rest.size;
    return e;
}

uint32_t dictionary_block_count(const dictionary *d)
{
    return (uint32_t)(((uint64_t)d->count + DICTIONARY_BLOCK - 1) / DICTIONARY_BLOCK);
}

static const uint8_t *block_start(const dictionary *d, uint32_t block)
{
    return d->blocks + load_u32le(d->offsets + (size_t)block * sizeof(uint32_t));
}

static bool block_starts_after(const dictionary *d, uint32_t block, slice term)
{
    const uint8_t *at = block_start(d, block);
    return slice_compare(take_entry(&at).rest, term) > 0;
}

/* The last block in [low, high) that does not start after the term, or `low`. */
static uint32_t find_block(const dictionary *d, uint32_t low, uint32_t high, slice term)
{
    while (high - low > 1) {
        const uint32_t middle = low + (high - low) / 2;
        if (block_starts_after(d, middle, term))
            high = middle;
        else
            low = middle;
    }
    return low;
}

/* Entries are never assembled: it is enough to know how much of the term the last one matched. */
static uint32_t search_block(bool *exact, const dictionary *d, uint32_t block, slice term)
{
    const uint8_t *at = block_start(d, block);
    uint32_t ordinal = block * DICTIONARY_BLOCK;
    const uint32_t end = d->count - ordinal < DICTIONARY_BLOCK ? d->count : ordinal + DICTIONARY_BLOCK;
    size_t matched = 0;
    for (; ordinal < end; ordinal++) {
        const entry e = take_entry(&at);
        if (e.shared > matched)
            continue;
        if (e.shared < matched)
            break;
        const slice wanted = slice_drop(term, matched);
        const size_t more = slice_shared_prefix(e.rest, wanted);
        if (more == wanted.size) {
            *exact = more == e.rest.size;
            break;
        }
        if (more < e.rest.size && e.rest.data[more] > wanted.data[more])
            break;
        matched += more;
    }
    return ordinal;
}

static uint64_t head_of(slice term)
{
    uint8_t bytes[sizeof(uint64_t)] = {0};
    slice_copy_to(bytes, slice_take(term, term.size < sizeof bytes ? term.size : sizeof bytes));
    return load_u64be(bytes);
}

void dictionary_fill_heads(uint64_t *out, const dictionary *d)
{
    for (uint32_t block = 0; block < dictionary_block_count(d); block++) {
        const uint8_t *at = block_start(d, block);
        out[block] = head_of(take_entry(&at).rest);
    }
}

/* The last block whose head is at most this one, or 0. */
static uint32_t find_head(const dictionary *d, uint64_t head)
{
    const uint64_t *at = d->heads;
    for (uint32_t left = dictionary_block_count(d); left > 1; left -= left / 2) {
        __builtin_prefetch(at + left / 4);
        __builtin_prefetch(at + left / 2 + left / 4);
        at += at[left / 2] <= head ? left / 2 : 0;
    }
    return (uint32_t)(at - d->heads);
}

static uint32_t search(bool *exact, const dictionary *d, slice term)
{
    *exact = false;
    uint32_t low = 0;
    uint32_t high = dictionary_block_count(d);
    if (d->heads != NULL) {
        const uint64_t head = head_of(term);
        high = find_head(d, head) + 1;
        low = d->heads[high - 1] != head ? high - 1 : head > 0 ? find_head(d, head - 1) : 0;
    }
    return d->count ? search_block(exact, d, find_block(d, low, high, term), term) : 0;
}

uint32_t dictionary_find(const dictionary *d, slice term)
{
    bool exact;
    const uint32_t ordinal = search(&exact, d, term);
    return exact ? ordinal : ORDINAL_NONE;
}

uint32_t dictionary_lower_bound(const dictionary *d, slice term)
{
    bool exact;
    return search(&exact, d, term);
}

void dictionary_add_term(buffer *out, const dictionary *d, uint32_t ordinal)
{
    uint8_t *room = buffer_reserve(out, (size_t)d->longest + COPIED_BYTES);
    if (room == NULL)
        return;
    dictionary_cursor c = {.source = d, .room = room, .ordinal = ORDINAL_NONE, .next = d->blocks};
    if (dictionary_seek_ordinal(&c, ordinal))
        out->size += c.term.size;
}

bool dictionary_cursor_open(dictionary_cursor *c, const dictionary *d, arena *memory)
{
    *c = (dictionary_cursor){.source = d, .ordinal = ORDINAL_NONE, .next = d->blocks};
    c->room = arena_alloc(memory, (size_t)d->longest + COPIED_BYTES);
    return c->room != NULL;
}

/* Takes at least one entry. */
static inline void take_entries(dictionary_cursor *c, uint32_t count)
{
    const uint8_t *at = c->next;
    const uint8_t *end = c->source->end;
    uint8_t *room = c->room;
    c->ordinal += count;
    entry e;
    do {
        e = take_entry(&at);
        /* A copy of a fixed size is two instructions, and most rests are short. */
        if (e.rest.size <= COPIED_BYTES && end - e.rest.data >= COPIED_BYTES)
            memcpy(room + e.shared, e.rest.data, COPIED_BYTES);
        else
            slice_copy_to(room + e.shared, e.rest);
    } while (--count > 0);
    c->next = at;
    c->term = slice_of(room, e.shared + e.rest.size);
    c->shared = e.shared;
}

bool dictionary_next(dictionary_cursor *c)
{
    if (c->ordinal + 1 >= c->source->count) {
        c->ordinal = c->source->count;
        return false;
    }
    take_entries(c, 1);
    return true;
}

bool dictionary_seek_ordinal(dictionary_cursor *c, uint32_t ordinal)
{
    if (ordinal >= c->source->count) {
        c->ordinal = c->source->count;
        return false;
    }
    const uint32_t block = ordinal / DICTIONARY_BLOCK;
    if (c->ordinal > ordinal || c->ordinal / DICTIONARY_BLOCK != block) {
        c->next = block_start(c->source, block);
        c->ordinal = block * DICTIONARY_BLOCK - 1;
    }
    if (c->ordinal != ordinal)
        take_entries(c, ordinal - c->ordinal);
    c->shared = 0;
    return true;
}

bool dictionary_seek(dictionary_cursor *c, slice term)
{
    const dictionary *d = c->source;
    if (c->ordinal >= d->count || slice_compare(c->term, term) > 0)
        return dictionary_seek_ordinal(c, dictionary_lower_bound(d, term));

    uint32_t low = c->ordinal / DICTIONARY_BLOCK;
    uint32_t high = low + 1;
    const uint32_t end = dictionary_block_count(d);
    for (uint32_t stride = 1; high < end && !block_starts_after(d, high, term); stride *= 2) {
        low = high;
        high = end - high < stride ? end : high + stride;
    }
    bool exact;
    return dictionary_seek_ordinal(c, search_block(&exact, d, find_block(d, low, high, term), term));
}

void dictionary_writer_add(dictionary_writer *w, slice term)
{
    size_t shared = 0;
    if (w->count++ % DICTIONARY_BLOCK == 0)
        buffer_add_u32le(&w->offsets, (uint32_t)w->blocks.size);
    else
        shared = slice_shared_prefix(buffer_slice(&w->last), term);
    const slice rest = slice_drop(term, shared);
    buffer_add_u8(&w->blocks, (uint8_t)((shared < SIZE_FOLLOWS ? shared : SIZE_FOLLOWS) << 4 |
                                        (rest.size < SIZE_FOLLOWS ? rest.size : SIZE_FOLLOWS)));
    if (shared >= SIZE_FOLLOWS)
        buffer_add_varint(&w->blocks, shared);
    if (rest.size >= SIZE_FOLLOWS)
        buffer_add_varint(&w->blocks, rest.size);
    buffer_add(&w->blocks, rest);
    w->last.size = shared;
    buffer_add(&w->last, rest);
    if (term.size > w->longest)
        w->longest = (uint32_t)term.size;
}

void dictionary_writer_finish(dictionary_writer *w, buffer *out)
{
    buffer_add_u32le(out, w->count);
    buffer_add_u32le(out, w->longest);
    buffer_add(out, buffer_slice(&w->offsets));
    buffer_add_u32le(out, (uint32_t)w->blocks.size);
    out->failed |= w->offsets.failed || w->blocks.failed || w->last.failed;
    buffer_clear(&w->offsets);
    buffer_clear(&w->last);
    w->count = w->longest = 0;
}

void dictionary_writer_free(dictionary_writer *w)
{
    buffer_free(&w->offsets);
    buffer_free(&w->blocks);
    buffer_free(&w->last);
}

bool dictionary_load(dictionary *out, slice *in)
{
    slice offsets;
    slice blocks;
    uint32_t size;
    if (!take_u32le(&out->count, in) || !take_u32le(&out->longest, in) ||
        !take_bytes(&offsets, in, (uint64_t)dictionary_block_count(out) * sizeof(uint32_t)) || !take_u32le(&size, in) ||
        !take_bytes(&blocks, in, size))
        return false;
    out->offsets = offsets.data;
    out->blocks = blocks.data;
    out->end = blocks.data + blocks.size;
    out->heads = NULL;
    out->sketches = NULL;
    return true;
}
