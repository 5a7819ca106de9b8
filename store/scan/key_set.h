/* store/scan/key_set.h: a set of keys, walked as ranges in either direction.
 *
 * A set is a union of boxes. A box holds every key that is one choice from each of its lists,
 * joined, and then a rest that lies in one of its tails:
 *
 *     {a|, b|} x {1|, 2|} x [x, y)   =   [a|1|x, a|1|y)  [a|2|x, a|2|y)  [b|1|x, b|1|y)  [b|2|x, b|2|y)
 *
 * The product is never spelled out: a walk finds the range at or after a key by one binary search
 * a list, so three lists of a thousand values take three thousand slices and not a billion ranges.
 *
 * Ownership: these are views; whoever builds them keeps the memory, usually in an arena.
 * Threads:   a set is immutable; a walk belongs to one thread at a time.
 */
#pragma once
#include "store/scan/key_ranges.h"

enum { KEY_BOX_LISTS_MAX = 32 };

/* Sorted and distinct; none starts with another. */
typedef struct key_choices {
    const slice *items;
    size_t count;
} key_choices;

typedef struct key_box {
    const key_choices *lists;
    size_t list_count;
    key_ranges tails;
} key_box;

/* The boxes may overlap. A step of a walk looks at each, so plain ranges belong together in one. */
typedef struct key_set {
    const key_box *boxes;
    size_t count;
} key_set;

bool key_set_of_ranges(key_set *out, arena *memory, key_ranges ranges); /* Borrows them. False if memory ran out. */
key_set key_set_all(void);

/* The same keys, with the small boxes spelled out into one, so that a walk has few to look at. */
status key_set_simplify(key_set *set, arena *memory, error_info *err);

uint64_t key_set_range_count(key_set set); /* How many it spells, at most UINT64_MAX. */

/* Zero it before its first start. Only `left` and `ended` are for the caller to read. */
typedef struct key_walk {
    key_range left; /* The part of the window that is still ahead. */
    bool ended;
    bool reverse;
    key_set set;
    key_bounds best, candidate;
    buffer prefix;
    buffer edges[2];
    unsigned edge_at;
} key_walk;

/* Borrows the set and the window. */
void key_walk_start(key_walk *walk, key_set set, key_range window, bool reverse);

/* The set's next range, cut to the window, or STATUS_DONE. Ranges never overlap, and each expires
 * at the next call on the walk. */
status key_walk_next(key_walk *walk, key_range *out, error_info *err);

/* Leaves out all that comes before `key`, which is in `left`. */
status key_walk_jump(key_walk *walk, slice key, error_info *err);

void key_walk_free(key_walk *walk);
