/* store/base/ticker.h: a thread that rests, does some work, and rests again, until it is stopped.
 *
 * Threads: ticker_wake is safe from any thread until ticker_stop, which the work itself never calls.
 */
#pragma once
#include "store/base/clock.h"

typedef struct ticker ticker;

/* `until_stopped` passes once ticker_stop is called. */
typedef void ticker_work(void *context, const deadline *until_stopped);

status ticker_start(ticker **out, int64_t rest_ms, ticker_work *work, void *context, error_info *err);
void ticker_wake(ticker *t); /* Cuts this rest short, or the next if it is at work. Accepts NULL. */
void ticker_stop(ticker *t); /* Waits for the work to return, and frees it. Accepts NULL. */
