/* store/lsm/slab.h: a memtable's memory. It is an arena that, once it is large, takes huge pages from the system.
 *
 * A load fills and frees tens of megabytes a second. In small pages, faulting them in takes a tenth of its time, and
 * malloc is slow to give them back.
 * Threads: one at a time.
 */
#pragma once
#include "store/base/arena.h"

/* Zeroed, it is empty. */
typedef struct slab {
    arena small;
    uint8_t *next;
    size_t left;
} slab;

void *slab_alloc(slab *s, size_t size); /* As arena_alloc. */
void slab_free(slab *s);
