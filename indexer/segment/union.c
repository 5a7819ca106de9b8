#include "indexer/segment/union.h"

/* A cursor's first bytes as numbers, which settle most comparisons with no call. */
typedef struct union_head {
    uint64_t high, low;
} union_head;

static inline void note_head(const dictionary_union *u, uint32_t source)
{
    const slice term = u->cursors[source].term;
    uint8_t padded[sizeof(union_head)] = {0};
    if (term.size < sizeof padded)
        slice_copy_to(padded, term);
    const uint8_t *bytes = term.size < sizeof padded ? padded : term.data;
    u->heads[source] = (union_head){load_u64be(bytes), load_u64be(bytes + sizeof(uint64_t))};
}

static inline bool precedes(const dictionary_union *u, uint32_t a, uint32_t b)
{
    const union_head x = u->heads[a], y = u->heads[b];
    if (x.high != y.high || x.low != y.low)
        return (x.high < y.high) | ((x.high == y.high) & (x.low < y.low));
    const int order = slice_compare(u->cursors[a].term, u->cursors[b].term);
    return order ? order < 0 : a < b;
}

bool union_open(dictionary_union *u, size_t count_max, arena *memory)
{
    *u = (dictionary_union){
        .cursors = arena_array(memory, dictionary_cursor, count_max + 1),
        .heads = arena_array(memory, union_head, count_max + 1),
        .heap = arena_array(memory, uint32_t, count_max + 1),
    };
    return u->cursors != NULL && u->heads != NULL && u->heap != NULL;
}

bool union_add(dictionary_union *u, const dictionary *d, slice from, arena *memory)
{
    const uint32_t source = u->count++;
    if (!dictionary_cursor_open(&u->cursors[source], d, memory))
        return false;
    if (!dictionary_seek(&u->cursors[source], from))
        return true;
    note_head(u, source);
    uint32_t at = u->heap_count++;
    for (; at > 0 && precedes(u, source, u->heap[(at - 1) / 2]); at = (at - 1) / 2)
        u->heap[at] = u->heap[(at - 1) / 2];
    u->heap[at] = source;
    return true;
}

void union_advance(dictionary_union *u)
{
    uint32_t source = u->heap[0];
    if (dictionary_next(&u->cursors[source]))
        note_head(u, source);
    else
        source = u->heap[--u->heap_count];
    uint32_t at = 0;
    for (uint32_t child = 1; child < u->heap_count; at = child, child = 2 * at + 1) {
        child += child + 1 < u->heap_count && precedes(u, u->heap[child + 1], u->heap[child]);
        if (!precedes(u, u->heap[child], source))
            break;
        u->heap[at] = u->heap[child];
    }
    u->heap[at] = source;
}
