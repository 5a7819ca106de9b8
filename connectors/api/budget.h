/* connectors/api/budget.h: the memory that requests in flight may hold between them.
 *
 * A request takes a lease on it for its body, the JSON trees made from that, its working memory and
 * its reply. What would pass the budget is refused, a write before any of it is stored.
 *
 * Leases cannot count everything: threads' stacks, small working buffers, the allocator's waste. So the
 * heap itself is measured too, and while that is nearly full, only a request that is alone may go on.
 *
 * Threads: a budget is shared by all; a lease is used by one at a time.
 */
#pragma once
#include "store/base/slice.h"
#include "store/base/status.h"
#include <stdatomic.h>

/* So much is always granted. The bound on connections bounds the sum, and gets and health checks
 * still work under overload. */
enum { LEASE_FREE_BYTES = 16 * 1024 };

typedef struct api_budget {
    size_t bytes_max;
    atomic_size_t bytes;
    atomic_size_t body_bytes; /* Of those. */
    size_t heap_bytes_max;    /* Of the whole process; 0 for no bound. */
    _Atomic int64_t measured_at_ms, trimmed_at_ms;
    atomic_bool heap_is_full;
} api_budget;

/* Starts as {.budget = ...}. */
typedef struct api_lease {
    api_budget *budget;
    size_t bytes;
    size_t body_bytes; /* Of those. */
} api_lease;

/* STATUS_BUSY if others hold too much for now, and STATUS_TOO_LARGE if the lease alone would pass the
 * budget. A NULL lease has no bound. */
status api_lease_grow(api_lease *lease, size_t bytes, error_info *err);

/* The same for a body as it arrives, which is also refused while other bodies hold over half. Otherwise they would fill
 * the budget, and none could then get what it needs to run. */
status api_lease_receive(api_lease *lease, size_t bytes, error_info *err);

/* The same for a read as it runs, which beside others leaves the last quarter to writes. */
status api_lease_read(api_lease *lease, size_t bytes, error_info *err);

/* Makes it this size, none of it a body, whatever the budget says; 0 ends it. Accepts NULL. */
void api_lease_set(api_lease *lease, size_t bytes);

/* About what json-c needs for the largest of the JSON values in `text`: up to 300 times its size. */
size_t api_tree_bytes(slice text);
