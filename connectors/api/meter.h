/* connectors/api/meter.h: keeps a read's lease in step with the memory that it holds.
 *
 * What counts is its reply so far, every arena that its thread has filled since it began, and what its work declares
 * besides. That is measured whenever the work asks its deadline, which passes if the lease cannot grow. A write is
 * leased what it needs beforehand instead, since it cannot stop half way.
 *
 * Threads: a meter is its call's thread's. Others may ask its deadline.
 */
#pragma once
#include "connectors/api/route.h"

typedef struct api_meter {
    deadline limit; /* For the call. */
    bool measures;

    /* Private. */
    error_info denial; /* Why the call may have no more; its code is STATUS_OK until then. */
    const api_call *call;
    const deadline *callers_limit;
    pthread_t thread;
    int64_t arena_bytes_before;
    atomic_size_t working_bytes;
    size_t leased_bytes;
} api_meter;

/* It borrows the call and the limit, and must stay where it is. */
void api_meter_start(api_meter *meter, const api_call *call, const deadline *limit);

/* Fails as api_lease_read does. */
status api_meter_measure(api_meter *meter, error_info *err);

/* Takes how the work ended. If this meter cancelled it, the reason takes the place of that failure. */
status api_meter_explain(const api_meter *meter, status outcome, error_info *err);
