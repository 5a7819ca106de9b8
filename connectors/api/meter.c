#include "connectors/api/meter.h"

status api_meter_measure(api_meter *meter, error_info *err)
{
    const api_call *call = meter->call;
    const int64_t arena_bytes = arena_thread_bytes() - meter->arena_bytes_before;
    const size_t bytes =
        (arena_bytes > 0 ? (size_t)arena_bytes : 0) + call->out->size + atomic_load(&meter->working_bytes);
    if (!meter->measures || call->drained)
        return STATUS_OK;
    /* Even with nothing to add, it gives way if the heap is full. */
    const size_t added = bytes > meter->leased_bytes ? bytes - meter->leased_bytes : 0;
    const status rc = api_lease_read(call->lease, added, err);
    if (rc == STATUS_OK)
        meter->leased_bytes += added;
    return rc;
}

static bool is_abandoned(void *context)
{
    api_meter *meter = context;
    const deadline *limit = meter->callers_limit;
    if (pthread_equal(pthread_self(), meter->thread) && api_meter_measure(meter, &meter->denial) != STATUS_OK)
        return true;
    return limit->abandoned != NULL && limit->abandoned(limit->context);
}

void api_meter_start(api_meter *meter, const api_call *call, const deadline *limit)
{
    *meter = (api_meter){
        .limit = {limit->at_ms, is_abandoned, meter, &meter->working_bytes},
        .call = call,
        .callers_limit = limit,
        .thread = pthread_self(),
        .arena_bytes_before = arena_thread_bytes(),
    };
}

status api_meter_explain(const api_meter *meter, status outcome, error_info *err)
{
    if (outcome != STATUS_CANCELLED || meter->denial.code == STATUS_OK)
        return outcome;
    *err = meter->denial;
    return err->code;
}
