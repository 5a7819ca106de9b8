/* connectors/monitor/latency.h: how long requests took, as a histogram for each route, method and plan.
 *
 * Invariant: labels are the program's own constants, never a request's text, so the series are bounded.
 * Threads:   any. Recording takes no lock: a hash probe and two atomic additions.
 */
#pragma once
#include "store/base/buffer.h"

enum { LATENCY_SERIES_MAX = 1024 };

/* Static strings, which are told apart by address. */
typedef struct latency_labels {
    const char *route, *method, *plan;
} latency_labels;

/* A zeroed table is empty. */
typedef struct latency_table {
    _Atomic(struct latency_series *) slots[LATENCY_SERIES_MAX];
} latency_table;

void latency_record(latency_table *table, latency_labels labels, int64_t took_ns);
void latency_expose(buffer *out, latency_table *table);
void latency_free(latency_table *table);
