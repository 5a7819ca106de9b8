/* store/base/pace.h: lets requests overtake long work on a busy core.
 *
 * Linux lets a thread finish its time slice, to the next timer tick, before one that has just woken
 * may run: several milliseconds, for a search that takes a tenth of one. Since 6.12 it makes an
 * exception for a waking thread with a shorter slice, so long work asks for long slices. Its share of
 * the processor stays the same; a lower priority could starve it while it holds a lock, and an
 * ordinary user cannot undo one. Older kernels ignore the request, and favour waking threads anyway.
 *
 * Threads: each call is about the caller's thread, and threads that it then starts.
 */
#pragma once
#include <stdint.h>

typedef struct pace {
    uint64_t slice_ns; /* 0 if there is nothing to restore. */
} pace;

void pace_overtake(void); /* For a thread that serves requests. */
pace pace_give_way(void); /* For long work. Returns the pace before. */
void pace_restore(pace before);

unsigned pace_cores(void); /* That it may run on; at least 1. */
