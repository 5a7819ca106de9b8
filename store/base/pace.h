/* store/base/pace.h: lets requests overtake long work.
 *
 * Linux lets a thread finish its time slice, to the next timer tick, before one that has just woken
 * may run: several milliseconds, for a search that takes a tenth of one. Two things are done about it.
 *
 *   - Since 6.12 a waking thread with a shorter slice is usually let in, so long work asks for long slices.
 *     Older kernels ignore that, and favour waking threads anyway.
 *   - While searches come in a steady stream, long work keeps off one core, which they then find idle.
 *
 * A lower priority did no better. It can also starve a thread that holds a lock, and an ordinary user cannot undo it.
 * Threads: each call is about the caller's thread, and threads that it then starts.
 */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* A zeroed one restores nothing. */
typedef struct pace {
    bool was_normal;
    uint64_t slice_ns;
} pace;

void pace_overtake(void); /* For a thread that serves requests. */
void pace_note_search(void);

/* Before each piece of long work, since which cores it may use depends on the moment. Returns the pace before. */
pace pace_give_way(void);
void pace_restore(pace before);

unsigned pace_cores(void); /* That the process may run on; at least 1. */
