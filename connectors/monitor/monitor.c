#include "connectors/monitor/monitor.h"
#include "connectors/monitor/exposition.h"
#include "connectors/monitor/latency.h"
#include "store/base/json.h"
#include "store/base/log.h"
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { HTTP_STATUS_END = 600, SERVER_FAULT = 500, QUOTED_BYTES_MAX = 2000, NS_PER_MS = 1000 * 1000 };

static const char *const PLAN_LABELS[] = {[PLAN_ANY] = "none", [PLAN_STORE] = "store", [PLAN_INDEX] = "index"};

/* Shown from the start, since Prometheus sees no increase in a series' first sample. */
static const int USUAL_STATUSES[] = {200, 400, 401, 403, 413, 429, 500, 503};

struct monitor {
    atomic_bool ready;
    atomic_bool logs;
    _Atomic int64_t slow_ms;
    _Atomic uint64_t slow_searches;
    latency_table latency;
    _Atomic uint64_t replies[HTTP_STATUS_END];
};

status monitor_open(monitor **out, error_info *err)
{
    *out = calloc(1, sizeof **out);
    return *out != NULL ? STATUS_OK : error_no_memory(err);
}

void monitor_close(monitor *m)
{
    if (m != NULL)
        latency_free(&m->latency);
    free(m);
}

void monitor_start_logging(monitor *m, int64_t slow_ms)
{
    m->slow_ms = slow_ms;
    m->logs = true;
}

void monitor_set_ready(monitor *m)
{
    m->ready = true;
}

bool monitor_is_ready(const monitor *m)
{
    return m->ready;
}

/* ---- The log ---- */

static void put_quoted(buffer *out, const char *name, slice text)
{
    if (text.size != 0)
        json_put_slice(out, name, slice_take(text, text.size < QUOTED_BYTES_MAX ? text.size : QUOTED_BYTES_MAX));
}

static void put_plan(buffer *out, const search_report *search)
{
    json_put_raw(out, "plan", "{");
    plan_put_summary(out, &(query_plan){.source = search->source, .reason = search->reason}, &search->usage);
    buffer_add_u8(out, '}');
}

static void log_request(log_level level, const char *message, const monitor_request *request, bool with_query)
{
    buffer fields = {0};
    buffer_add_u8(&fields, '{');
    json_put_string(&fields, "method", request->method);
    json_put_string(&fields, "route", request->route);
    if (request->tables != NULL)
        put_quoted(&fields, "table", slice_of_string(request->tables));
    json_put_int(&fields, "status", request->http_status);
    json_put_int(&fields, "took_ms", request->took_ns / NS_PER_MS);
    if (request->search->source != PLAN_ANY)
        put_plan(&fields, request->search);
    /* The reason for a client's error may quote its row. */
    if (request->failure != NULL && request->http_status >= SERVER_FAULT)
        json_put_string(&fields, "error", request->failure);
    if (with_query && request->query_string != NULL)
        put_quoted(&fields, "q", slice_of_string(request->query_string));
    if (with_query)
        put_quoted(&fields, "body", request->body);
    buffer_add_u8(&fields, '}');
    log_event(level, message, fields.failed ? SLICE_EMPTY : buffer_slice(&fields));
    buffer_free(&fields);
}

void monitor_note_request(monitor *m, const monitor_request *request)
{
    const plan_source source = request->search->source;
    latency_record(&m->latency, (latency_labels){request->route, request->method, PLAN_LABELS[source]},
                   request->took_ns);
    if (!m->logs)
        return;
    const int64_t slow_ms = m->slow_ms;
    const bool is_slow = source != PLAN_ANY && slow_ms >= 0 && request->took_ns / NS_PER_MS >= slow_ms;
    if (is_slow) {
        m->slow_searches++;
        log_request(LOG_WARN, "slow query", request, true);
    }
    if (request->http_status == SERVER_FAULT)
        log_request(LOG_ERROR, "request failed", request, false);
    else if (!is_slow && log_shows(LOG_DEBUG))
        log_request(LOG_DEBUG, "request", request, false);
}

/* ---- Metrics ---- */

void monitor_note_reply(monitor *m, int http_status)
{
    if (http_status > 0 && http_status < HTTP_STATUS_END)
        atomic_fetch_add_explicit(&m->replies[http_status], 1, memory_order_relaxed);
}

static void expose_replies(buffer *out, const monitor *m)
{
    static const char name[] = "rowbridge_responses_total";
    exposition_family(out, name, "HTTP replies, refusals included.");
    size_t usual = 0;
    for (int http_status = 0; http_status < HTTP_STATUS_END; http_status++) {
        const uint64_t count = m->replies[http_status];
        const bool is_usual = usual < COUNT_OF(USUAL_STATUSES) && USUAL_STATUSES[usual] == http_status;
        usual += is_usual;
        if (count == 0 && !is_usual)
            continue;
        char code[sizeof "-2147483648"];
        (void)snprintf(code, sizeof code, "%d", http_status);
        exposition_sample(out, name, LABELS({"code", code}), (double)count);
    }
}

void monitor_expose(buffer *out, monitor *m)
{
    latency_expose(out, &m->latency);
    expose_replies(out, m);
    exposition_single(out, "rowbridge_slow_queries_total", "Searches that took --slow-query or longer.",
                      (double)m->slow_searches);
}
