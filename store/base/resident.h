/* store/base/resident.h: keeps the mapped files of a process from swelling it.
 *
 * Every page of a mapping that has once been read counts as the process's own, though it may not be needed
 * again. While reads go on, a thread watches the resident size and unmaps pages in turn when it is over
 * the target. They stay in the kernel's cache, so reading one again costs a fault and no I/O.
 *
 * Invariant: nothing that a reader sees changes.
 * Threads:   safe from any thread.
 */
#pragma once
#include "store/base/slice.h"

typedef struct resident_usage {
    uint64_t resident_bytes, file_bytes; /* The second is part of the first. */
} resident_usage;

resident_usage resident_measure(void); /* Of this process; zeros if the system does not say. */

/* Mapped pages get what the rest of the process leaves of `target_bytes`, but at least a fifth of it; past
 * that, the heap gives back what is free in it. Until this is called, nothing is watched. */
void resident_limit(uint64_t target_bytes);

/* The whole of a read-only, shared mapping of a file. Remove it before it is unmapped. */
void resident_add(slice mapping);
void resident_remove(slice mapping);

/* Brings in the pages of these bytes, mapped or not. False if the disk cannot give them, when touching them would end
 * the process with SIGBUS. Kernels before 5.14 cannot say. */
bool resident_load(slice bytes);

void resident_expect_reads(void); /* Before a search, a merge or the like. It is cheap. */
void resident_trim(void);         /* At once, for a reader that is too fast for the watching thread. */
