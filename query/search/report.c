#include "query/search/report.h"

void search_report_add(search_report *report, const query_plan *plans, size_t count, const plan_usage *usage)
{
    for (size_t i = 0; i < count; i++) {
        if (plans[i].source <= report->source)
            continue;
        report->source = plans[i].source;
        const slice reason = slice_of(plans[i].reason, strnlen(plans[i].reason, sizeof report->reason - 1));
        *slice_copy_to((uint8_t *)report->reason, reason) = '\0';
    }
    report->usage.ranges += usage->ranges;
    report->usage.rows_read += usage->rows_read;
    report->usage.rows_counted += usage->rows_counted;
}
