/* store/lsm/memtable.h: the latest writes, in memory, with every version that a snapshot may want.
 *
 * A write costs a hash-table insertion and no comparison, whatever the keys look like. Order is made only
 * when a scan or a flush asks for it, and kept for the next.
 *
 * Ownership: reference-counted. All that a memtable returns lives as long as it does.
 * Threads:   one writer, beside any number of readers. A reader's `seq` is never past the last write that
 *            was made visible to it.
 */
#pragma once
#include "store/lsm/fragment.h"
#include <stdatomic.h>

typedef struct memtable memtable;
typedef struct memtable_row memtable_row;
typedef struct memtable_write memtable_write;

memtable *memtable_create(void); /* NULL if memory ran out. */
memtable *memtable_retain(memtable *table);
void memtable_release(memtable *table); /* Accepts NULL. */
uint64_t memtable_bytes(const memtable *table);

/* Copies the kind, seq, time and cells of `f`. Sequence numbers ascend. */
status memtable_add(memtable *table, slice key, uint64_t key_hash, const fragment *f, error_info *err);
/* Takes back the writes after `seq`, which no reader was allowed to see. */
void memtable_undo(memtable *table, uint64_t seq);

/* The newest fragment up to `seq`, or NULL. */
const fragment *memtable_find(const memtable *table, slice key, uint64_t key_hash, uint64_t seq);
void memtable_prefetch(const memtable *table, uint64_t key_hash); /* For a find or an add that comes soon. */

/* Walks the keys written after `since_seq` and up to `upto_seq`, newest first, each once. Returns the key's newest
 * fragment up to `upto_seq`, or NULL at the end. */
const memtable_write *memtable_last_write(const memtable *table);
const fragment *memtable_next_change(slice *key, const memtable_write **position, uint64_t since_seq,
                                     uint64_t upto_seq);

/* Some of the rows, in key order. A chain of these has each row once, and about log8(rows) links. */
typedef struct memtable_order {
    struct memtable_order *older;
    size_t count;
    /* Private. */
    atomic_uint references;
    const memtable_row *rows[];
} memtable_order;

/* The caller releases *out, which is NULL if there are no rows, before the memtable. */
status memtable_sort(memtable *table, memtable_order **out, error_info *err);
void memtable_order_release(memtable_order *order); /* Accepts NULL. */

/* The position of the first key at or after `key`, or `count`. */
size_t memtable_order_lower_bound(const memtable_order *order, slice key);
void memtable_order_prefetch(const memtable_order *order, size_t position, bool reverse); /* What comes next. */
/* Sets *key, and returns the row's newest fragment up to `seq`, or NULL. */
const fragment *memtable_order_read(const memtable_order *order, size_t position, slice *key, uint64_t seq);
