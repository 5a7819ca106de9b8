/* connectors/monitor/monitor.h: what an operator sees of the requests: their metrics and their log entries.
 *
 * Invariant: it is never given a header or a row, and of a URL only `q`, so no key can reach a log.
 * Threads:   any.
 */
#pragma once
#include "query/search/report.h"

typedef struct monitor monitor;

/* A request that a route has answered. It is borrowed for the call. */
typedef struct monitor_request {
    const char *route, *method; /* Static. */
    const char *tables;         /* As the path names them, or NULL. */
    int http_status;
    const char *failure; /* Why, or NULL. */
    int64_t took_ns;
    const search_report *search;
    const char *query_string; /* Or NULL. This and the body are logged only for a slow search. */
    slice body;
} monitor_request;

status monitor_open(monitor **out, error_info *err);
void monitor_close(monitor *m); /* Accepts NULL. */

/* From now on it logs: searches that take at least `slow_ms`, unless that is negative, as warnings; the
 * server's own faults as errors; and every other request at the debug level. */
void monitor_start_logging(monitor *m, int64_t slow_ms);

void monitor_note_request(monitor *m, const monitor_request *request);
void monitor_note_reply(monitor *m, int http_status); /* Of every reply sent, also those that no route made. */

/* Whether the server has finished starting. */
void monitor_set_ready(monitor *m);
bool monitor_is_ready(const monitor *m);

void monitor_expose(buffer *out, monitor *m); /* Appends its metrics. */
