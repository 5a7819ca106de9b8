/* query/search/report.h: how a request's searches were planned, for whoever measures and logs it.
 *
 * Ownership: it points to nothing, so it outlasts the searches' memory.
 */
#pragma once
#include "query/plan/plan.h"

enum { SEARCH_REASON_BYTES = 200 };

/* Starts zeroed. Of several plans it has the first that needs an index, or else the first, and the usage of all. */
typedef struct search_report {
    plan_source source; /* PLAN_ANY if nothing was planned. */
    char reason[SEARCH_REASON_BYTES];
    plan_usage usage;
} search_report;

void search_report_add(search_report *report, const query_plan *plans, size_t count, const plan_usage *usage);
