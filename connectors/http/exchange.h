/* connectors/http/exchange.h: one request and its reply, as libmicrohttpd's callbacks see them.
 *
 *     in the daemon:  headers, body --> quick route? ------------------------> send the reply
 *                                           | no: suspend the connection          ^ resume
 *     as a task:                            +--> unzip, run the route ------------+
 *
 * A long reply is handed over a piece at a time: the task waits while the daemon sends a piece, and
 * the connection is suspended while the task makes the next.
 *
 * Ownership: the connection and the task each hold a reference, since a client may leave while its
 *            reply is being made.
 */
#pragma once
#include "connectors/http/service.h"
#include "connectors/http/workers.h"
#include <microhttpd.h>

/* One daemon's, and the `context` of its callbacks. */
typedef struct http_intake http_intake;
struct http_intake {
    http_service *service;
    uint64_t requests;                 /* Begun so far. */
    http_task *arrived;                /* For whoever ran the daemon to see to. */
    _Atomic(http_task *) resumable;    /* Their connections have something to send. */
    void (*wake)(http_intake *intake); /* Has the daemon run again soon. It is called in mid-task. */
};

http_intake *http_task_intake(const http_task *task);

/* Runs the route, after which the task may be gone. The caller then has the daemon run. */
void http_task_run(http_task *task);

/* Resumes the resumable connections. Only for the thread that is about to run the daemon:
 * libmicrohttpd overlooks a resume that comes in the middle of a run. */
void http_intake_resume(http_intake *intake);

/* MHD_OPTION_URI_LOG_CALLBACK, which alone sees the target before it is decoded. */
void *http_exchange_begin(void *context, const char *target, struct MHD_Connection *connection);

/* The access handler. */
enum MHD_Result http_exchange_step(void *context, struct MHD_Connection *connection, const char *path,
                                   const char *method, const char *version, const char *upload, size_t *upload_size,
                                   void **state);

/* MHD_OPTION_NOTIFY_COMPLETED. */
void http_exchange_end(void *context, struct MHD_Connection *connection, void **state,
                       enum MHD_RequestTerminationCode how);
