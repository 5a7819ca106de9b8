/* store/scan/scan.c: a cursor for each lane, merged by a binary heap.
 *
 * A lane seeks each of its ranges exactly, which lets the store use its blooms. A set can spell far
 * more ranges than the table has rows, though, so a lane that keeps finding nothing asks the store
 * for its next key instead and jumps the walk there. This skip scan costs the lesser of the two.
 */
#include "store/scan/scan.h"
#include <stdlib.h>

enum { MISSES_BEFORE_JUMPING = 8, STEPS_PER_DEADLINE_CHECK = 1024, LANE_SPARE_ROWS = 16 };

typedef struct lane_reader {
    slice salt;
    rows_cursor *cursor; /* Opened at the first range. */
    key_walk walk;
    bool in_range;
    unsigned misses; /* Ranges sought since the last row. */
    row current;     /* In a merge. */
    slice unsalted;  /* Of `current`. */
} lane_reader;

struct scan {
    rows_store *store;
    scan_options options; /* Its window also leaves out what `after` has passed. */
    rows_snapshot *own_snapshot;
    buffer resume;
    key_bounds stored;
    uint64_t steps;
    size_t lanes_started;
    /* Of a merge: the readers that hold a row, the soonest first. The caller has been given that one. */
    lane_reader **heap;
    size_t heap_size;
    size_t reader_count;
    lane_reader readers[];
};

static status take_step(scan *s, error_info *err)
{
    return ++s->steps % STEPS_PER_DEADLINE_CHECK == 0 ? deadline_check(s->options.limit, err) : STATUS_OK;
}

static void start_next_lane(scan *s, lane_reader *reader)
{
    const scan_lane *lane = &s->options.lanes.items[s->lanes_started++];
    reader->salt = lane->salt;
    reader->in_range = false;
    reader->misses = 0;
    key_walk_start(&reader->walk, lane->keys, s->options.window, s->options.reverse);
}

static status seek_unsalted(scan *s, lane_reader *reader, key_range range, error_info *err)
{
    status rc = take_step(s, err);
    if (rc == STATUS_OK && reader->cursor == NULL)
        rc = s->store->ops->scan(s->store, &reader->cursor, &s->options.read, s->options.reverse, err);
    if (rc != STATUS_OK)
        return rc;
    key_range_under(&s->stored, reader->salt, range);
    if (key_bounds_failed(&s->stored))
        return error_no_memory(err);
    return reader->cursor->seek(reader->cursor, key_bounds_range(&s->stored), err);
}

static status jump_to_next_key(scan *s, lane_reader *reader, error_info *err)
{
    row found;
    status rc = seek_unsalted(s, reader, reader->walk.left, err);
    if (rc == STATUS_OK)
        rc = reader->cursor->next(reader->cursor, &found, err);
    return rc == STATUS_OK ? key_walk_jump(&reader->walk, slice_drop(found.key, reader->salt.size), err) : rc;
}

static status enter_next_range(scan *s, lane_reader *reader, error_info *err)
{
    key_range range;
    status rc = STATUS_OK;
    if (reader->misses >= MISSES_BEFORE_JUMPING && !reader->walk.ended)
        rc = jump_to_next_key(s, reader, err);
    if (rc == STATUS_OK)
        rc = key_walk_next(&reader->walk, &range, err);
    if (rc == STATUS_OK)
        rc = seek_unsalted(s, reader, range, err);
    reader->misses++;
    reader->in_range = rc == STATUS_OK;
    return rc;
}

static inline status read_row(scan *s, lane_reader *reader, row *out, error_info *err)
{
    for (;;) {
        status rc = reader->in_range ? reader->cursor->next(reader->cursor, out, err) : STATUS_DONE;
        if (rc == STATUS_OK && s->options.accepts && !s->options.accepts(s->options.context, out->key))
            continue;
        if (rc == STATUS_OK)
            reader->misses = 0;
        if (rc != STATUS_DONE)
            return rc;
        rc = enter_next_range(s, reader, err);
        if (rc != STATUS_OK)
            return rc;
    }
}

static status read_for_merge(scan *s, lane_reader *reader, error_info *err)
{
    const status rc = read_row(s, reader, &reader->current, err);
    if (rc == STATUS_OK)
        reader->unsalted = slice_drop(reader->current.key, reader->salt.size);
    return rc;
}

/* Adds the rest of the reader's lane to *count, up to `limit`. */
static status count_rows(scan *s, lane_reader *reader, uint64_t *count, uint64_t limit, error_info *err)
{
    enum { ROWS_PER_SKIP = 1 << 16 }; /* Few enough to notice a deadline between skips. */
    status rc = STATUS_OK;
    while (rc == STATUS_OK && *count < limit) {
        if (s->options.accepts != NULL) {
            if ((rc = take_step(s, err)) == STATUS_OK && (rc = read_row(s, reader, &reader->current, err)) == STATUS_OK)
                ++*count;
            continue;
        }
        if (!reader->in_range) {
            rc = enter_next_range(s, reader, err);
            continue;
        }
        const uint64_t wanted = limit - *count < ROWS_PER_SKIP ? limit - *count : ROWS_PER_SKIP;
        uint64_t skipped = 0;
        rc = reader->cursor->skip(reader->cursor, &skipped, wanted, err);
        if (rc != STATUS_OK && rc != STATUS_DONE)
            return rc;
        *count += skipped;
        reader->in_range = skipped == wanted;
        if (skipped > 0)
            reader->misses = 0;
        rc = skipped == ROWS_PER_SKIP ? deadline_check(s->options.limit, err) : STATUS_OK;
    }
    return rc == STATUS_DONE ? STATUS_OK : rc;
}

static bool comes_first(const scan *s, const lane_reader *a, const lane_reader *b)
{
    const int order = slice_compare(a->unsalted, b->unsalted);
    return s->options.reverse ? order > 0 : order < 0;
}

static void sift_down(scan *s, size_t at)
{
    lane_reader *moving = s->heap[at];
    for (size_t child; (child = 2 * at + 1) < s->heap_size; at = child) {
        if (child + 1 < s->heap_size && comes_first(s, s->heap[child + 1], s->heap[child]))
            child++;
        if (!comes_first(s, s->heap[child], moving))
            break;
        s->heap[at] = s->heap[child];
    }
    s->heap[at] = moving;
}

static status start_merge(scan *s, error_info *err)
{
    s->heap = (lane_reader **)calloc(s->reader_count, sizeof *s->heap);
    if (s->heap == NULL)
        return error_no_memory(err);
    /* All lanes seek before any reads, so that a remote store can fetch them together. */
    for (size_t i = 0; i < s->reader_count; i++) {
        start_next_lane(s, &s->readers[i]);
        const status rc = enter_next_range(s, &s->readers[i], err);
        if (rc != STATUS_OK && rc != STATUS_DONE)
            return rc;
    }
    for (size_t i = 0; i < s->reader_count; i++) {
        const status rc = read_for_merge(s, &s->readers[i], err);
        if (rc == STATUS_OK)
            s->heap[s->heap_size++] = &s->readers[i];
        else if (rc != STATUS_DONE)
            return rc;
    }
    for (size_t i = s->heap_size / 2; i-- > 0;)
        sift_down(s, i);
    return s->heap_size > 0 ? STATUS_OK : STATUS_DONE;
}

static status advance_merge(scan *s, error_info *err)
{
    if (s->heap_size == 0)
        return STATUS_DONE;
    const status rc = read_for_merge(s, s->heap[0], err);
    if (rc == STATUS_DONE)
        s->heap[0] = s->heap[--s->heap_size];
    else if (rc != STATUS_OK)
        return rc;
    if (s->heap_size == 0)
        return STATUS_DONE;
    sift_down(s, 0);
    return STATUS_OK;
}

static status advance_in_turn(scan *s, row *out, error_info *err)
{
    lane_reader *reader = &s->readers[0];
    status rc = s->lanes_started > 0 ? read_row(s, reader, out, err) : STATUS_DONE;
    while (rc == STATUS_DONE && s->lanes_started < s->options.lanes.count) {
        start_next_lane(s, reader);
        rc = read_row(s, reader, out, err);
    }
    return rc;
}

status scan_next(scan *s, row *out, error_info *err)
{
    status rc = take_step(s, err);
    if (rc != STATUS_OK)
        return rc;
    if (s->reader_count == 1)
        return advance_in_turn(s, out, err);
    rc = s->heap == NULL ? start_merge(s, err) : advance_merge(s, err);
    if (rc == STATUS_OK)
        *out = s->heap[0]->current;
    return rc;
}

status scan_count(scan *s, uint64_t *out, uint64_t limit, error_info *err)
{
    status rc = STATUS_OK;
    uint64_t count = s->heap_size > 0 ? s->heap_size - 1 : 0;
    for (size_t i = 0; rc == STATUS_OK && i < s->heap_size; i++)
        rc = count_rows(s, s->heap[i], &count, limit, err);
    if (s->heap == NULL && s->lanes_started > 0)
        rc = count_rows(s, &s->readers[0], &count, limit, err);
    while (rc == STATUS_OK && count < limit && s->lanes_started < s->options.lanes.count) {
        start_next_lane(s, &s->readers[0]);
        rc = count_rows(s, &s->readers[0], &count, limit, err);
    }
    *out = count < limit ? count : limit;
    return rc;
}

static status pass_resumed_keys(scan *s, error_info *err)
{
    key_range ahead = {.high = s->options.after};
    if (!s->options.reverse) {
        buffer_add(&s->resume, s->options.after);
        buffer_add_u8(&s->resume, 0);
        ahead = (key_range){.low = buffer_slice(&s->resume)};
    }
    s->options.window = key_range_intersect(s->options.window, ahead);
    return buffer_status(&s->resume, err);
}

status scan_open(scan **out, rows_store *store, const scan_options *options, error_info *err)
{
    *out = NULL;
    /* A remote store is faster for having all lanes fetched at once. */
    const bool in_turn = options->any_order && store->shared == NULL;
    const size_t reader_count = in_turn || options->lanes.count == 0 ? 1 : options->lanes.count;
    scan *s = calloc(1, sizeof *s + reader_count * sizeof *s->readers);
    if (s == NULL)
        return error_no_memory(err);
    s->store = store;
    s->options = *options;
    s->reader_count = reader_count;
    if (reader_count > 1 && options->read.rows_expected > 0) /* A lane's share, with room for uneven luck. */
        s->options.read.rows_expected = options->read.rows_expected / reader_count / 4 * 5 + LANE_SPARE_ROWS;

    status rc = options->after.size > 0 ? pass_resumed_keys(s, err) : STATUS_OK;
    if (rc == STATUS_OK && options->read.snapshot == NULL) {
        rc = store->ops->snapshot(store, &s->own_snapshot, err);
        s->options.read.snapshot = s->own_snapshot;
    }
    if (rc != STATUS_OK) {
        scan_close(s);
        return rc;
    }
    if (options->limit != NULL)
        s->options.read.give_up_ms = options->limit->at_ms;
    if (options->read.now_ms == 0)
        s->options.read.now_ms = store->ops->now_ms(store);
    *out = s;
    return STATUS_OK;
}

void scan_close(scan *s)
{
    if (s == NULL)
        return;
    for (size_t i = 0; i < s->reader_count; i++) {
        if (s->readers[i].cursor != NULL)
            s->readers[i].cursor->close(s->readers[i].cursor);
        key_walk_free(&s->readers[i].walk);
    }
    if (s->own_snapshot != NULL)
        s->store->ops->release(s->store, s->own_snapshot);
    key_bounds_free(&s->stored);
    buffer_free(&s->resume);
    free((void *)s->heap);
    free(s);
}

status scan_count_all(uint64_t *out, rows_store *store, const scan_options *options, uint64_t limit, error_info *err)
{
    scan *s;
    status rc = scan_open(&s, store, options, err);
    if (rc == STATUS_OK)
        rc = scan_count(s, out, limit, err);
    scan_close(s);
    return rc;
}

uint64_t scan_lanes_range_count(scan_lanes lanes)
{
    uint64_t count = 0;
    for (size_t i = 0; i < lanes.count; i++) {
        if (__builtin_add_overflow(count, key_set_range_count(lanes.items[i].keys), &count))
            return UINT64_MAX;
    }
    return count;
}
