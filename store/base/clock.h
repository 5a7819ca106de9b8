/* store/base/clock.h: elapsed time, and the reasons to give up on long work.
 * The time of day is env's.
 */
#pragma once
#include "store/base/status.h"
#include <pthread.h>
#include <stdatomic.h>

int64_t clock_elapsed_ms(void); /* From an arbitrary start; never goes back. */
int64_t clock_elapsed_ns(void);
void clock_sleep_ms(int64_t ms);

/* pthread_cond_wait until clock_elapsed_ms reaches `until_ms`; false once it has. */
bool clock_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t until_ms);

/* A zeroed deadline never passes. */
typedef struct deadline {
    int64_t at_ms;                    /* On clock_elapsed_ms; 0 for none. */
    bool (*abandoned)(void *context); /* Whether nobody wants the result any more; may be NULL. */
    void *context;
    /* If set, work that holds much memory outside arenas says here how much, and may be abandoned for it. */
    atomic_size_t *working_bytes;
} deadline;

/* STATUS_TIMEOUT or STATUS_CANCELLED if the work should stop. It reads the clock, so ask about once a
 * millisecond, and after taking much memory. Accepts NULL. */
status deadline_check(const deadline *limit, error_info *err);
