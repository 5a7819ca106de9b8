#include "indexer/embedded/members.h"
#include <stdatomic.h>
#include <stdlib.h>

typedef struct shared_bitmap {
    atomic_uint references;
    bool was_shared; /* Then its memo may hold figures, so it must not change again. */
    struct live_memo *memo;
    uint64_t words[];
} shared_bitmap;

static void bitmap_release(shared_bitmap *bitmap)
{
    if (bitmap == NULL || atomic_fetch_sub_explicit(&bitmap->references, 1, memory_order_acq_rel) != 1)
        return;
    live_memo_free(bitmap->memo);
    free(bitmap);
}

/* Gives the member a bitmap of its own: a copy of `words`, or all documents if that is NULL. */
static bool replace_bitmap(member *m, const void *words)
{
    const uint32_t doc_count = segment_doc_count(m->docs.segment);
    const size_t bytes = bitmap_words(doc_count) * sizeof(uint64_t);
    shared_bitmap *bitmap = calloc(1, sizeof *bitmap + bytes);
    if (bitmap == NULL)
        return false;
    atomic_init(&bitmap->references, 1);
    bitmap->memo = live_memo_create();
    if (words != NULL)
        memcpy(bitmap->words, words, bytes);
    else
        bitmap_set_range(bitmap->words, 0, doc_count);
    bitmap_release(m->bitmap);
    m->bitmap = bitmap;
    m->docs.live = bitmap->words;
    m->docs.memo = bitmap->memo;
    return true;
}

member member_of(segment *s, uint64_t number, bool saved)
{
    return (member){
        .number = number, .docs = live_segment_whole(s), .next_expiry_ms = segment_first_expiry_ms(s), .saved = saved};
}

void member_release(member *m)
{
    segment_release(m->docs.segment);
    bitmap_release(m->bitmap);
    *m = (member){0};
}

bool member_delete(member *m, uint32_t doc)
{
    if (!live_segment_has(&m->docs, doc))
        return true;
    if ((m->bitmap == NULL || m->bitmap->was_shared) && !replace_bitmap(m, m->docs.live))
        return false;
    bitmap_clear(m->bitmap->words, doc);
    m->docs.live_count--;
    return true;
}

bool member_restore(member *m, slice live)
{
    if (!replace_bitmap(m, live.data))
        return false;
    m->docs.live_count = (uint32_t)bitmap_count(m->docs.live, live.size / sizeof(uint64_t));
    return true;
}

bool members_add(member_set *set, const member *m)
{
    if (!array_reserve(set->items, set->capacity, set->count + 1))
        return false;
    segment_retain(m->docs.segment);
    if (m->bitmap != NULL) {
        atomic_fetch_add_explicit(&m->bitmap->references, 1, memory_order_relaxed);
        if (!m->bitmap->was_shared)
            m->bitmap->was_shared = true;
    }
    set->items[set->count++] = *m;
    return true;
}

bool members_copy(member_set *out, const member_set *set)
{
    *out = (member_set){0};
    if (!array_reserve(out->items, out->capacity, set->count))
        return false;
    for (size_t i = 0; i < set->count; i++)
        members_add(out, &set->items[i]);
    return true;
}

member *members_find(const member_set *set, uint64_t number)
{
    for (size_t i = 0; i < set->count; i++)
        if (set->items[i].number == number)
            return &set->items[i];
    return NULL;
}

void members_remove(member_set *set, member *m)
{
    member_release(m);
    *m = set->items[--set->count];
}

void members_free(member_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        member_release(&set->items[i]);
    free(set->items);
    *set = (member_set){0};
}

/* Keys that rise with time, and a rebuild's, lie apart from those of nearly every segment. */
static bool holds_any_between(const dictionary *held, slice lowest, slice highest)
{
    return dictionary_lower_bound(held, lowest) != dictionary_lower_bound(held, highest) ||
           dictionary_find(held, highest) != ORDINAL_NONE;
}

/* Segment by segment, so that each one's filter stays in the cache. */
status members_delete_keys(member_set *set, const slice *keys, const uint64_t *hashes, size_t count, error_info *err)
{
    enum { WORTH_BOUNDING = 128 };
    size_t lowest = 0, highest = 0;
    for (size_t i = 1; i < count; i++) {
        lowest = slice_compare(keys[i], keys[lowest]) < 0 ? i : lowest;
        highest = slice_compare(keys[i], keys[highest]) > 0 ? i : highest;
    }
    for (size_t s = 0; count != 0 && s < set->count; s++) {
        member *m = &set->items[s];
        const segment_keys *held;
        const status rc = segment_get_keys(&held, m->docs.segment, err);
        if (rc != STATUS_OK)
            return rc;
        if (count >= WORTH_BOUNDING && !holds_any_between(&held->unsalted, keys[lowest], keys[highest]))
            continue;
        for (size_t i = 0; i < count; i++) {
            const uint32_t doc = segment_find_key(held, keys[i], hashes[i]);
            if (doc != DOC_NONE && !member_delete(m, doc))
                return error_no_memory(err);
        }
    }
    return STATUS_OK;
}

static status expire(member *m, int64_t now_ms, error_info *err)
{
    const segment_keys *keys;
    const status rc = segment_get_keys(&keys, m->docs.segment, err);
    if (rc != STATUS_OK)
        return rc;
    const series *expiries = &keys->expiries.values;
    int64_t next_ms = EXPIRES_NEVER;
    for (uint32_t first = 0; first < expiries->count; first += SERIES_BLOCK) {
        const int64_t earliest_ms = expiries->blocks[first / SERIES_BLOCK].min;
        if (earliest_ms > now_ms) {
            next_ms = earliest_ms < next_ms ? earliest_ms : next_ms;
            continue;
        }
        int64_t times[SERIES_BLOCK];
        const uint32_t count = expiries->count - first < SERIES_BLOCK ? expiries->count - first : SERIES_BLOCK;
        series_read(times, expiries, first, count);
        for (uint32_t i = 0; i < count; i++) {
            if (times[i] > now_ms)
                next_ms = times[i] < next_ms ? times[i] : next_ms;
            else if (!member_delete(m, first + i))
                return error_no_memory(err);
        }
    }
    m->next_expiry_ms = next_ms;
    return STATUS_OK;
}

status members_expire(member_set *set, int64_t now_ms, error_info *err)
{
    status rc = STATUS_OK;
    for (size_t i = 0; rc == STATUS_OK && i < set->count; i++)
        if (set->items[i].next_expiry_ms <= now_ms)
            rc = expire(&set->items[i], now_ms, err);
    return rc;
}

int64_t members_next_expiry_ms(const member_set *set)
{
    int64_t next_ms = EXPIRES_NEVER;
    for (size_t i = 0; i < set->count; i++)
        if (set->items[i].next_expiry_ms < next_ms)
            next_ms = set->items[i].next_expiry_ms;
    return next_ms;
}
