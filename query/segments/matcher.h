/* query/segments/matcher.h: a query's matches in one segment, a window of documents at a time.
 *
 * No call is made for each document. A matcher is asked, for each window, in whichever of three
 * ways suits its parent:
 *
 *     mark    its matches as bits: for counts, and for dense ANDs and ORs
 *     list    its matches in order, with their scores: for the clause that leads
 *     probe   which of some candidates match, with their scores: for the clauses that follow
 *
 * Invariant: windows only move forward until a rewind, and a matcher gets at most one of those calls for each.
 *            Matchers know nothing of deletes; whoever drives the root leaves those out.
 * Ownership: matchers live in their context's arena. NULL is the matcher that matches nothing.
 * Threads:   one at a time.
 */
#pragma once
#include "query/segments/scope.h"

enum {
    WINDOW_DOCS = 16384, /* At most. Wide windows suit sparse matches, which would each pay for one. */
    WINDOW_WORDS = WINDOW_DOCS / 64,
    DENSE_WINDOW_DOCS = 4096, /* Many matches and their scores should stay in the first-level cache. */
};

/* Documents from `first`, a multiple of 64, up to but without `end`; at most WINDOW_DOCS. */
typedef struct window {
    uint32_t first, end;
} window;

typedef struct matcher matcher;

/* In `list` and `probe`, `scores` is NULL if they are not wanted. Each output has room for a window. */
typedef struct matcher_ops {
    /* No match lies between `from` and the result, which may be DOC_NONE. The matcher may forget the
     * documents before `from`. */
    uint32_t (*peek)(matcher *m, uint32_t from);
    /* Sets bit d - first for each match d, and clears none. */
    void (*mark)(matcher *m, window w, uint64_t *bits);
    /* May leave out matches that score under `floor`. */
    size_t (*list)(matcher *m, window w, float floor, uint32_t *docs, float *scores);
    /* `docs` ascend within one window. found[i] is the position in `docs` of the i-th match. */
    size_t (*probe)(matcher *m, const uint32_t *docs, size_t count, uint32_t *found, float *scores);
    /* No match in the window scores more. Only asked if `varies`; `floor` is what it will be held against. */
    float (*bound)(matcher *m, window w, float floor);
    /* Goes back to before the first window. NULL if it keeps no place. */
    void (*rewind)(matcher *m);
} matcher_ops;

typedef struct matcher_set {
    matcher **items; /* None is NULL. The constructors keep and reorder the array. */
    size_t count;
} matcher_set;

/* The documents that have a value from `low` to `high` in a column. */
typedef struct column_range {
    const column *values;
    int64_t low, high;
} column_range;

struct matcher {
    const matcher_ops *ops;
    uint32_t cost;             /* About how many documents a full listing visits. */
    uint32_t least;            /* At least this many match, deleted ones included. */
    bool counted;              /* Just `least` do. */
    bool slow;                 /* A candidate costs much more than a step through postings, as in a phrase. */
    bool varies;               /* If not, each match scores `ceiling`, and `ops` are never asked for scores. */
    float ceiling;             /* No match scores more. */
    const column_range *range; /* If not NULL, it says just which documents match. */
    matcher_set parts;         /* Of an OR: what one of them matches, it does too, with at least that score. */
};

/* Working room for a compound matcher during one call. Those at one depth share it. */
typedef struct matcher_room {
    uint32_t docs[WINDOW_DOCS], found[WINDOW_DOCS];
    float scores[WINDOW_DOCS], best[WINDOW_DOCS];
    double sums[WINDOW_DOCS];
    uint16_t counts[WINDOW_DOCS];
} matcher_room;

/* A zeroed context is ready for matcher_open, and can serve one segment after another. */
typedef struct matcher_context {
    arena memory;
    matcher_room **rooms;
    size_t room_count, room_capacity;
    arena deep_rooms;

    const segment_scope *scope;
    uint32_t doc_count;
    error_info *err;
    bool out_of_memory; /* Set by a call on a matcher, whose answers are then void. */
} matcher_context;

/* Ends the matchers of the segment before. `scope` and `err` are borrowed until the next call. */
void matcher_context_enter(matcher_context *context, const segment_scope *scope, error_info *err);
void matcher_context_free(matcher_context *context);

/* Rooms from this depth on come from an arena, which counts against its request at its next deadline check. */
enum { SPARE_DEPTHS = 4 };

/* The room at depth 0 is for whoever drives the root. NULL if memory ran out. */
matcher_room *matcher_room_at(matcher_context *context, size_t depth);

static inline size_t window_words(window w)
{
    return bitmap_words(w.end - w.first);
}

/* The window that starts at or just before `doc`, and stops at `end` or after `size` documents. */
static inline window window_at(uint32_t doc, uint32_t size, uint32_t end)
{
    const uint32_t first = doc & ~UINT32_C(63);
    return (window){first, end - first < size ? end : first + size};
}

static inline uint32_t matcher_peek(matcher *m, uint32_t from)
{
    return m->ops->peek(m, from);
}

/* Accepts NULL. */
static inline void matcher_rewind(matcher *m)
{
    if (m != NULL && m->ops->rewind != NULL)
        m->ops->rewind(m);
}

/* A common word adds so little towards a high `floor` that its many blocks are not worth reading. */
static inline float matcher_bound(matcher *m, window w, float floor)
{
    return m->varies && 8 * m->ceiling > floor ? m->ops->bound(m, w, floor) : m->ceiling;
}

/* Overwrites `bits` with the matches. */
void matcher_bits(matcher *m, window w, uint64_t bits[WINDOW_WORDS]);
size_t matcher_list(matcher *m, window w, float floor, uint32_t *docs, float *scores);
size_t matcher_probe(matcher *m, const uint32_t *docs, size_t count, uint32_t *found, float *scores);

/* A `list` for the kinds that have nothing better than their `mark`. */
size_t matcher_list_by_marking(matcher *m, window w, float floor, uint32_t *docs, float *scores);
