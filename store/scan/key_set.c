#include "store/scan/key_set.h"
#include <assert.h>

static const key_box EVERY_KEY_BOX = {.tails = {&(const key_range){{NULL, 0}, {NULL, 0}}, 1}};

bool key_set_of_ranges(key_set *out, arena *memory, key_ranges ranges)
{
    key_box *box = arena_new(memory, key_box);
    if (box == NULL)
        return false;
    box->tails = ranges;
    *out = (key_set){box, 1};
    return true;
}

key_set key_set_all(void)
{
    return (key_set){&EVERY_KEY_BOX, 1};
}

static uint64_t box_range_count(const key_box *box)
{
    uint64_t count = box->tails.count;
    for (size_t i = 0; i < box->list_count; i++) {
        if (__builtin_mul_overflow(count, box->lists[i].count, &count))
            count = UINT64_MAX;
    }
    return count;
}

uint64_t key_set_range_count(key_set set)
{
    uint64_t count = 0;
    for (size_t i = 0; i < set.count; i++) {
        if (__builtin_add_overflow(count, box_range_count(&set.boxes[i]), &count))
            return UINT64_MAX;
    }
    return count;
}

/* One range of a box: a position in each list, and then one in the tails. */
typedef struct box_place {
    const key_box *box;
    size_t at[KEY_BOX_LISTS_MAX + 1];
} box_place;

static size_t level_size(const key_box *box, size_t level)
{
    return level < box->list_count ? box->lists[level].count : box->tails.count;
}

/* Takes position `at` of `level`, and the first or last of every level under it. */
static bool place_at_edge(box_place *place, size_t level, size_t at, bool last)
{
    place->at[level] = at;
    while (++level <= place->box->list_count)
        place->at[level] = last ? level_size(place->box, level) - 1 : 0;
    return true;
}

/* How many choices sort before `key`; with `or_equal`, also one that equals it. */
static size_t choices_before(const key_choices *choices, slice key, bool or_equal)
{
    size_t low = 0;
    for (size_t high = choices->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (slice_compare(choices->items[middle], key) < (or_equal ? 1 : 0))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* How many tails start before `key`. */
static size_t tails_before(key_ranges tails, slice key)
{
    size_t low = 0;
    for (size_t high = tails.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (slice_compare(tails.items[middle].low, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The first range that ends after `rest`, which is what the levels above left of the bound. */
static bool place_first(box_place *place, size_t level, slice rest)
{
    const key_box *box = place->box;
    size_t at;
    if (level == box->list_count) {
        at = tails_before(box->tails, rest);
        if (at > 0 && key_is_below(rest, box->tails.items[at - 1].high))
            at--;
    } else {
        const key_choices *choices = &box->lists[level];
        at = choices_before(choices, rest, true);
        if (at > 0 && slice_starts_with(rest, choices->items[at - 1])) {
            place->at[level] = at - 1;
            if (place_first(place, level + 1, slice_drop(rest, choices->items[at - 1].size)))
                return true;
        }
    }
    return at < level_size(box, level) && place_at_edge(place, level, at, false);
}

/* The last range that starts before `rest`. */
static bool place_last(box_place *place, size_t level, slice rest)
{
    const key_box *box = place->box;
    size_t before;
    if (level == box->list_count) {
        before = tails_before(box->tails, rest);
    } else {
        const key_choices *choices = &box->lists[level];
        before = choices_before(choices, rest, false);
        if (before > 0 && slice_starts_with(rest, choices->items[before - 1])) {
            place->at[level] = --before;
            if (place_last(place, level + 1, slice_drop(rest, choices->items[before].size)))
                return true;
        }
    }
    return before > 0 && place_at_edge(place, level, before - 1, true);
}

static bool place_in_window(box_place *place, key_range window, bool reverse)
{
    assert(place->box->list_count <= KEY_BOX_LISTS_MAX);
    if (box_range_count(place->box) == 0)
        return false;
    if (!reverse)
        return place_first(place, 0, window.low);
    if (window.high.size > 0)
        return place_last(place, 0, window.high);
    return place_at_edge(place, 0, level_size(place->box, 0) - 1, true);
}

static key_range spell_place(key_walk *walk, const box_place *place)
{
    const key_box *box = place->box;
    const key_range tail = box->tails.items[place->at[box->list_count]];
    if (box->list_count == 0)
        return tail;
    walk->prefix.size = 0;
    for (size_t i = 0; i < box->list_count; i++)
        buffer_add(&walk->prefix, box->lists[i].items[place->at[i]]);
    key_range_under(&walk->candidate, buffer_slice(&walk->prefix), tail);
    return key_bounds_range(&walk->candidate);
}

static bool comes_sooner(key_range a, key_range b, bool reverse)
{
    return reverse ? key_compare_highs(a.high, b.high) > 0 : slice_compare(a.low, b.low) < 0;
}

/* The soonest range of any box, cut to the window. */
static status soonest_range(key_walk *walk, key_range *out, key_set set, key_range window, bool reverse,
                            error_info *err)
{
    status rc = STATUS_DONE;
    for (size_t i = 0; i < set.count; i++) {
        box_place place;
        place.box = &set.boxes[i];
        if (!place_in_window(&place, window, reverse))
            continue;
        const key_range range = key_range_intersect(spell_place(walk, &place), window);
        if (walk->prefix.failed || key_bounds_failed(&walk->candidate))
            return error_no_memory(err);
        if (key_range_is_empty(range) || (rc == STATUS_OK && !comes_sooner(range, *out, reverse)))
            continue;
        const key_bounds spare = walk->best;
        walk->best = walk->candidate;
        walk->candidate = spare;
        *out = range;
        rc = STATUS_OK;
    }
    return rc;
}

void key_walk_start(key_walk *walk, key_set set, key_range window, bool reverse)
{
    walk->set = set;
    walk->left = window;
    walk->reverse = reverse;
    walk->ended = key_range_is_empty(window);
}

/* Moves the near end of the window to `edge`, or to the very next key. It is copied into the buffer
 * that the last range does not point into. */
static status move_edge(key_walk *walk, slice edge, bool past, error_info *err)
{
    walk->edge_at ^= 1;
    buffer *copy = &walk->edges[walk->edge_at];
    buffer_set(copy, edge);
    if (past)
        buffer_add_u8(copy, 0);
    if (copy->failed || copy->data == NULL)
        return error_no_memory(err);
    *(walk->reverse ? &walk->left.high : &walk->left.low) = buffer_slice(copy);
    walk->ended = key_range_is_empty(walk->left);
    return STATUS_OK;
}

status key_walk_next(key_walk *walk, key_range *out, error_info *err)
{
    if (walk->ended)
        return STATUS_DONE;
    const status rc = soonest_range(walk, out, walk->set, walk->left, walk->reverse, err);
    if (rc != STATUS_OK) {
        walk->ended = true;
        return rc;
    }
    const slice far_end = walk->reverse ? out->low : out->high;
    /* Most walks are of one range, and need no copy to know that it was the last. */
    walk->ended = far_end.size == 0 || (walk->set.count == 1 && box_range_count(walk->set.boxes) == 1);
    return walk->ended ? STATUS_OK : move_edge(walk, far_end, false, err);
}

status key_walk_jump(key_walk *walk, slice key, error_info *err)
{
    return move_edge(walk, key, walk->reverse, err);
}

void key_walk_free(key_walk *walk)
{
    key_bounds_free(&walk->best);
    key_bounds_free(&walk->candidate);
    buffer_free(&walk->prefix);
    buffer_free(&walk->edges[0]);
    buffer_free(&walk->edges[1]);
}

typedef struct range_list {
    key_range *items;
    size_t count, capacity;
} range_list;

static status spell_box(range_list *list, arena *memory, key_walk *walk, const key_box *box, error_info *err)
{
    key_range range;
    status rc;
    key_walk_start(walk, (key_set){box, 1}, (key_range){0}, false);
    while ((rc = key_walk_next(walk, &range, err)) == STATUS_OK) {
        if (!arena_reserve(memory, list->items, list->capacity, list->count + 1) ||
            !arena_copy(&range.low, memory, range.low) || !arena_copy(&range.high, memory, range.high))
            return error_no_memory(err);
        list->items[list->count++] = range;
    }
    return rc == STATUS_DONE ? STATUS_OK : rc;
}

status key_set_simplify(key_set *set, arena *memory, error_info *err)
{
    enum { SMALL_BOX_RANGES = 32 };
    if (set->count < 2)
        return STATUS_OK;
    key_box *boxes = arena_array(memory, key_box, set->count + 1);
    if (boxes == NULL)
        return error_no_memory(err);
    status rc = STATUS_OK;
    key_walk walk = {0};
    range_list spelled = {0};
    size_t count = 0;
    for (size_t i = 0; rc == STATUS_OK && i < set->count; i++) {
        if (box_range_count(&set->boxes[i]) <= SMALL_BOX_RANGES)
            rc = spell_box(&spelled, memory, &walk, &set->boxes[i], err);
        else
            boxes[count++] = set->boxes[i];
    }
    key_walk_free(&walk);
    if (spelled.count > 0)
        boxes[count++].tails = key_ranges_of(spelled.items, spelled.count);
    *set = (key_set){boxes, count};
    return rc;
}
