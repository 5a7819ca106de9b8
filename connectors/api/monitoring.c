/* connectors/api/monitoring.c: the routes for machines that watch the server: `_metrics`, and the two probes,
 * which need no key and so say nothing but yes or no. */
#include "connectors/api/route.h"
#include "connectors/monitor/exposition.h"
#include "connectors/monitor/monitor.h"
#include "connectors/monitor/process.h"
#include "connectors/monitor/tables.h"

static status metrics(api_call *call, error_info *err)
{
    buffer *out = call->out;
    call->reply->content_type = EXPOSITION_TYPE;
    process_expose(out);
    if (call->lease != NULL) {
        const api_budget *budget = call->lease->budget;
        exposition_single(out, "rowbridge_request_memory_bytes", "Memory that requests in flight hold.",
                          (double)budget->bytes);
        exposition_single(out, "rowbridge_request_memory_limit_bytes", "Past this, large requests get 429.",
                          (double)budget->bytes_max);
    }
    monitor_expose(out, call->monitor);
    return tables_expose(out, call->engine, call->memory, err);
}

static status live(api_call *call, error_info *err)
{
    buffer_add_string(call->out, "{\"live\":true}");
    return buffer_status(call->out, err);
}

/* Neither a damaged table nor an index that is down makes it unready: all else is still served. */
static status ready(api_call *call, error_info *err)
{
    const bool is_ready = monitor_is_ready(call->monitor);
    call->reply->http_status = is_ready ? HTTP_OK : HTTP_UNAVAILABLE;
    buffer_add_string(call->out, is_ready ? "{\"ready\":true}" : "{\"ready\":false}");
    return buffer_status(call->out, err);
}

const api_route api_monitoring_routes[] = {
    {API_GET, "/_metrics", API_READ, API_ESSENTIAL, NULL, metrics},
    {API_GET, "/_health/live", API_READ, API_QUICK | API_PUBLIC, NULL, live},
    {API_GET, "/_health/ready", API_READ, API_QUICK | API_PUBLIC, NULL, ready},
    {0},
};
