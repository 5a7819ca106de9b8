/* store/lsm/view.h: all the places that a table's rows are in, at one moment.
 *
 *     view ─┬─ active memtable
 *           ├─ frozen memtable, while it is being flushed
 *           └─ layout ─┬─ runs of rows ─────┬─ sorted files with no key in common
 *                      └─ runs of changes ──┘
 *
 * Invariant: every list is newest first, so the first fragment found for a key is its latest.
 * Ownership: all but the files are reference-counted, and immutable once shared, but for the active memtable. A reader
 *            that holds a view is therefore undisturbed by flushes and compactions.
 */
#pragma once
#include "store/lsm/memtable.h"
#include "store/lsm/sorted_file.h"

typedef struct run {
    atomic_uint references;
    sorted_file **files; /* In key order. */
    size_t file_count, file_capacity;
    uint64_t stored_bytes, plain_bytes, entry_count, tombstone_count;
    uint64_t last_seq; /* No write in it is later. */
} run;

run *lsm_run_create(uint64_t last_seq);                         /* NULL if memory ran out. */
void lsm_run_release(run *r);                                   /* Accepts NULL. */
status lsm_run_add(run *r, sorted_file *file, error_info *err); /* Takes the file, even if it fails. */
/* The position of the first file that ends at or after `key`, or file_count. */
size_t lsm_run_lower_bound(const run *r, slice key);

typedef struct run_list {
    run **items;
    size_t count;
} run_list;

static inline run_list lsm_run_list_part(run_list list, size_t first, size_t count)
{
    return (run_list){count > 0 ? list.items + first : NULL, count};
}

/* What the manifest records. */
typedef struct layout {
    atomic_uint references;
    uint64_t flushed_seq;
    uint64_t changes_since; /* Each key written after this, up to flushed_seq, is in `changes`. */
    run_list rows;
    run_list changes; /* Keys and their seq alone, as tombstones. */
    run *room[];
} layout;

/* Empty, with room for that many runs; NULL if memory ran out. */
layout *lsm_layout_create(size_t row_runs, size_t change_runs);
void lsm_layout_release(layout *l);          /* Accepts NULL. */
void lsm_layout_add(run_list *list, run *r); /* As the oldest, with a reference of its own. Passes over NULL. */

typedef struct view {
    atomic_uint references;
    memtable *active;
    memtable *frozen; /* May be NULL. */
    layout *layout;
} view;

view *lsm_view_create(void); /* To be filled before it is shared; NULL if memory ran out. */
void lsm_view_fill(view *v, memtable *active, memtable *frozen, layout *l); /* Takes references of its own. */
view *lsm_view_retain(view *v);
void lsm_view_release(view *v); /* Accepts NULL. */

/* What one read looks at, borrowed from a view: its places, and the last write that counts. */
typedef struct layers {
    memtable *memtables[2]; /* Either may be NULL. */
    run_list runs;
    uint64_t seq;
} layers;

static inline layers lsm_view_layers(const view *v, uint64_t seq)
{
    return (layers){{v->active, v->frozen}, v->layout->rows, seq};
}
