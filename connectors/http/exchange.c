#include "connectors/http/exchange.h"
#include "connectors/http/body.h"
#include "connectors/http/headers.h"
#include "connectors/monitor/monitor.h"
#include "store/base/log.h"
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

enum { METHOD_BYTES = 16, SEND_BLOCK_BYTES = 32 * 1024, STOP_POLL_MS = 100, HANGUP_POLL_MS = 5 };

typedef enum stage {
    STAGE_HEADERS,
    STAGE_BODY,
    STAGE_REFUSED, /* The reply is an error, and the rest of the body is dropped. */
    STAGE_TASK,
} stage;

typedef struct exchange {
    http_task task; /* First, so that a task is its exchange. */
    http_service *service;
    http_intake *intake;
    struct MHD_Connection *connection;
    atomic_int references;
    stage stage;
    http_headers headers;
    api_lease lease;
    http_body body;
    uint64_t dropped_bytes; /* Of a refused body. */
    api_reply reply;
    int socket_fd;
    _Atomic int64_t polled_at_ms;
    bool cut; /* The route failed after its reply had begun. */

    pthread_mutex_t mutex; /* Guards the rest, from STAGE_TASK on. */
    pthread_cond_t piece_sent;
    slice piece; /* What the daemon has yet to take of a streamed reply. */
    bool suspended;
    bool streaming;
    bool finished; /* The route has returned. */
    bool closed;   /* The connection is gone. */

    char method[METHOD_BYTES];
    char target[];
} exchange;

static void release(exchange *x)
{
    if (atomic_fetch_sub(&x->references, 1) != 1)
        return;
    if (x->stage == STAGE_TASK)
        atomic_fetch_sub(&x->service->unanswered, 1);
    if (x->streaming)
        atomic_fetch_sub(&x->service->streams, 1);
    api_lease_set(&x->lease, 0);
    buffer_free(&x->body.bytes);
    buffer_free(&x->reply.body);
    pthread_cond_destroy(&x->piece_sent);
    pthread_mutex_destroy(&x->mutex);
    free(x);
}

static api_request request_of(exchange *x)
{
    return (api_request){
        .method = x->method,
        .target = slice_of_string(x->target),
        .body = buffer_slice(&x->body.bytes),
        .restricted = true,
        .access = x->headers.access,
        .lease = &x->lease,
    };
}

/* A slow client may take long over the reply, and by then nothing else is held. */
static void keep_only_reply(exchange *x)
{
    buffer_free(&x->body.bytes);
    buffer *body = &x->reply.body;
    if (body->size < LEASE_FREE_BYTES && body->capacity > 2 * LEASE_FREE_BYTES) {
        buffer small = {0}; /* An error may have taken the place of a long reply. */
        buffer_add(&small, buffer_slice(body));
        buffer_free(body);
        *body = small;
    }
    api_lease_set(&x->lease, body->size);
}

/* ---- As a task ---- */

/* With the mutex held. A suspended connection cannot close, so the exchange outlives its turn in the list. */
static void ask_to_resume(exchange *x)
{
    if (!x->suspended)
        return;
    x->suspended = false;
    x->task.next = atomic_load(&x->intake->resumable);
    while (!atomic_compare_exchange_weak(&x->intake->resumable, &x->task.next, &x->task))
        continue;
}

/* Nobody watches a suspended connection, so ask its socket, though not so often that a short search pays for it. */
static bool is_abandoned(void *context)
{
    exchange *x = context;
    const int64_t now_ms = clock_elapsed_ms();
    if (now_ms - x->polled_at_ms < HANGUP_POLL_MS)
        return false;
    struct pollfd watch = {.fd = x->socket_fd, .events = POLLRDHUP};
    pthread_mutex_lock(&x->mutex);
    const bool abandoned = atomic_load(&x->service->stopping) || x->closed || poll(&watch, 1, 0) > 0;
    pthread_mutex_unlock(&x->mutex);
    if (!abandoned)
        x->polled_at_ms = now_ms;
    return abandoned;
}

static status drain(api_reply *reply, slice piece, error_info *err)
{
    exchange *x = reply->context;
    http_service *service = x->service;
    if (!x->streaming && atomic_fetch_add(&service->streams, 1) >= service->options.streams_max) {
        atomic_fetch_sub(&service->streams, 1);
        return error_set(err, STATUS_BUSY, "%u long replies are being sent already; try again",
                         service->options.streams_max);
    }
    pthread_mutex_lock(&x->mutex);
    x->streaming = true;
    x->piece = piece;
    ask_to_resume(x);
    pthread_mutex_unlock(&x->mutex);
    x->intake->wake(x->intake);

    pthread_mutex_lock(&x->mutex);
    while (x->piece.size != 0 && !x->closed && !atomic_load(&x->service->stopping))
        clock_wait_until(&x->piece_sent, &x->mutex, clock_elapsed_ms() + STOP_POLL_MS);
    const bool sent = x->piece.size == 0;
    x->piece = SLICE_EMPTY;
    pthread_mutex_unlock(&x->mutex);
    return sent ? STATUS_OK : error_set(err, STATUS_CANCELLED, "the connection was closed");
}

static void run_route(exchange *x)
{
    error_info err;
    if (x->headers.compressed && http_body_unzip(&x->body, &err) != STATUS_OK) {
        api_reply_error(&x->reply, 0, &err);
        return;
    }
    api_request request = request_of(x);
    request.limit = (deadline){.abandoned = is_abandoned, .context = x};
    x->reply.drain = drain;
    x->reply.context = x;
    const status rc = api_handle(x->service->routes, &x->reply, &request, &err);
    if (rc != STATUS_OK && rc != STATUS_CANCELLED)
        log_write(LOG_WARN, "a reply was cut short: %s", err.message);
    x->cut = rc != STATUS_OK;
}

void http_task_run(http_task *task)
{
    exchange *x = (exchange *)task;
    run_route(x);
    keep_only_reply(x);
    pthread_mutex_lock(&x->mutex);
    x->finished = true;
    if (x->streaming && !x->cut)
        x->piece = buffer_slice(&x->reply.body);
    ask_to_resume(x);
    pthread_mutex_unlock(&x->mutex);
    release(x);
}

http_intake *http_task_intake(const http_task *task)
{
    return ((const exchange *)task)->intake;
}

/* ---- In the daemon ---- */

void http_intake_resume(http_intake *intake)
{
    for (http_task *task = atomic_exchange(&intake->resumable, NULL); task != NULL; task = task->next)
        MHD_resume_connection(((exchange *)task)->connection);
}

/* A reply that was cut ends without its last chunk, so the client cannot take it for a whole one.
 * Shutting the socket sees to that. After END_WITH_ERROR, libmicrohttpd would keep it until it timed out. */
static ssize_t read_piece(void *context, uint64_t position, char *to, size_t room)
{
    (void)position;
    exchange *x = context;
    pthread_mutex_lock(&x->mutex);
    const slice taken = slice_take(x->piece, room < x->piece.size ? room : x->piece.size);
    ssize_t result = (ssize_t)taken.size;
    if (taken.size != 0) {
        slice_copy_to((uint8_t *)to, taken);
        x->piece = slice_drop(x->piece, taken.size);
        if (x->piece.size == 0)
            pthread_cond_signal(&x->piece_sent);
    } else if (x->finished) {
        if (x->cut)
            shutdown(x->socket_fd, SHUT_RDWR);
        result = MHD_CONTENT_READER_END_OF_STREAM;
    } else {
        x->suspended = true;
        MHD_suspend_connection(x->connection);
    }
    pthread_mutex_unlock(&x->mutex);
    return result;
}

static bool add_headers(struct MHD_Response *response, const exchange *x)
{
    const bool is_json = strcmp(x->reply.content_type, "application/json") == 0;
    const char *type = is_json ? x->headers.json_type : x->reply.content_type;
    /* Elastic's clients refuse a server that does not send the product header. */
    return MHD_add_response_header(response, "X-Elastic-Product", "Elasticsearch") == MHD_YES &&
           MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type) == MHD_YES &&
           (is_json || MHD_add_response_header(response, "X-Content-Type-Options", "nosniff") == MHD_YES) &&
           (x->reply.page_policy == NULL ||
            MHD_add_response_header(response, "Content-Security-Policy", x->reply.page_policy) == MHD_YES) &&
           (x->reply.http_status != MHD_HTTP_UNAUTHORIZED ||
            MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Basic realm=\"rowbridge\"") ==
                MHD_YES);
}

static enum MHD_Result send_reply(exchange *x, bool streaming)
{
    monitor_note_reply(api_monitor(x->service->routes), x->reply.http_status);
    struct MHD_Response *response =
        streaming ? MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, SEND_BLOCK_BYTES, read_piece, x, NULL)
                  : MHD_create_response_from_buffer(x->reply.body.size, x->reply.body.data, MHD_RESPMEM_PERSISTENT);
    if (response == NULL)
        return MHD_NO;
    const enum MHD_Result result =
        add_headers(response, x) ? MHD_queue_response(x->connection, (unsigned)x->reply.http_status, response) : MHD_NO;
    MHD_destroy_response(response);
    return result;
}

static void refuse(exchange *x, int http_status, const error_info *why)
{
    x->stage = STAGE_REFUSED;
    api_reply_error(&x->reply, http_status, why);
    keep_only_reply(x);
}

static bool is_far_too_long(const exchange *x, uint64_t body_bytes)
{
    return body_bytes / 2 > x->body.bytes_max;
}

static enum MHD_Result take_upload(exchange *x, slice bytes)
{
    error_info err;
    if (x->stage == STAGE_BODY && http_body_add(&x->body, bytes, &err) != STATUS_OK)
        refuse(x, 0, &err);
    if (x->stage == STAGE_REFUSED)
        x->dropped_bytes += bytes.size;
    return is_far_too_long(x, x->dropped_bytes) ? MHD_NO : MHD_YES;
}

static enum MHD_Result take_headers(exchange *x, const char *method)
{
    error_info err;
    (void)snprintf(x->method, sizeof x->method, "%s", method);
    x->stage = STAGE_BODY;
    int refusal = http_headers_read(&x->headers, x->connection, x->service->options.keys, &err);
    const api_request request = request_of(x);
    if (refusal == MHD_HTTP_UNAUTHORIZED && api_is_public(&request)) {
        refusal = 0;
        x->body.bytes_max = 0; /* A stranger may hold none of the memory that requests share. */
    }
    if (refusal == 0 && http_body_check(&x->body, x->headers.content_length, &err) == STATUS_OK)
        return MHD_YES;

    /* Answering now closes the connection, and a client that is still sending then sees a reset and
     * not the reason. So a body is read and dropped, unless it is yet to be sent or far too long. */
    refuse(x, refusal, &err);
    const bool at_once = x->headers.expects_continue || is_far_too_long(x, x->headers.content_length);
    return at_once ? send_reply(x, false) : MHD_YES;
}

static enum MHD_Result dispatch(exchange *x)
{
    const api_request request = request_of(x);
    if (atomic_load(&x->service->stopping)) {
        refuse(x, 0, &(error_info){.code = STATUS_UNAVAILABLE, .message = "the server is shutting down"});
        return send_reply(x, false);
    }
    if (!x->headers.compressed && api_handle_quick(x->service->routes, &x->reply, &request)) {
        keep_only_reply(x);
        return send_reply(x, false);
    }

    const union MHD_ConnectionInfo *info = MHD_get_connection_info(x->connection, MHD_CONNECTION_INFO_CONNECTION_FD);
    x->socket_fd = info->connect_fd;
    x->polled_at_ms = clock_elapsed_ms();
    x->stage = STAGE_TASK;
    x->suspended = true;
    atomic_fetch_add(&x->references, 1);
    atomic_fetch_add(&x->service->unanswered, 1);
    MHD_suspend_connection(x->connection);
    x->task.next = x->intake->arrived;
    x->intake->arrived = &x->task;
    return MHD_YES;
}

static enum MHD_Result send_task_reply(exchange *x)
{
    pthread_mutex_lock(&x->mutex);
    const bool streaming = x->streaming;
    pthread_mutex_unlock(&x->mutex);
    return send_reply(x, streaming);
}

void *http_exchange_begin(void *context, const char *target, struct MHD_Connection *connection)
{
    http_intake *intake = context;
    http_service *service = intake->service;
    intake->requests++;
    const slice text = slice_of_string(target != NULL ? target : "");
    exchange *x = malloc(sizeof *x + text.size + 1);
    if (x == NULL)
        return NULL;
    *x = (exchange){
        .service = service,
        .intake = intake,
        .connection = connection,
        .references = 1,
        .lease.budget = &service->budget,
        .body = {.bytes_max = service->options.body_bytes_max, .lease = &x->lease},
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .piece_sent = PTHREAD_COND_INITIALIZER,
    };
    *slice_copy_to((uint8_t *)x->target, text) = '\0';
    return x;
}

enum MHD_Result http_exchange_step(void *context, struct MHD_Connection *connection, const char *path,
                                   const char *method, const char *version, const char *upload, size_t *upload_size,
                                   void **state)
{
    (void)context, (void)connection, (void)path, (void)version;
    exchange *x = *state;
    if (x == NULL)
        return MHD_NO;
    if (x->stage == STAGE_HEADERS)
        return take_headers(x, method);

    if (*upload_size != 0) {
        const slice bytes = slice_of(upload, *upload_size);
        *upload_size = 0;
        return take_upload(x, bytes);
    }
    if (x->stage == STAGE_BODY)
        return dispatch(x);
    return x->stage == STAGE_TASK ? send_task_reply(x) : send_reply(x, false);
}

void http_exchange_end(void *context, struct MHD_Connection *connection, void **state,
                       enum MHD_RequestTerminationCode how)
{
    (void)context, (void)connection, (void)how;
    exchange *x = *state;
    if (x == NULL)
        return;
    *state = NULL;
    pthread_mutex_lock(&x->mutex);
    x->closed = true;
    pthread_cond_signal(&x->piece_sent);
    pthread_mutex_unlock(&x->mutex);
    release(x);
}
