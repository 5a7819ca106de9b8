/* query/search/turns.h: searches take turns at the processor, a few for each core.
 *
 * Hundreds that compute at once finish no sooner, and all hold their memory meanwhile. Yet a short search must not wait
 * for long ones. So there are two queues. Every search starts with a short turn, which is soon to be had. If it is
 * still running after a few milliseconds, it gives that up when it next asks its deadline, and waits for a long one.
 *
 * Invariant: work with a turn waits for nothing but the disk, and holds no lock when it asks its deadline.
 * Threads:   a turn is its search's thread's. Others may ask its deadline.
 */
#pragma once
#include "store/base/clock.h"

enum { SEARCH_TURNS_PER_CORE = 4, SEARCH_SHORT_MS = 3 };

typedef struct search_turn {
    deadline *limit;
    deadline before;
    pthread_t thread;
    int64_t began_ms;
    struct turn_queue *held; /* Or NULL. */
} search_turn;

/* It may wait, and until the end so may asking *limit. Meanwhile `turn` must stay where it is. */
void search_turn_begin(search_turn *turn, deadline *limit);
void search_turn_end(search_turn *turn); /* Accepts one that is zeroed, or has ended. */
