#include "connectors/http/loops.h"
#include "store/base/pace.h"
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum {
    DAEMONS_MAX = 8,
    THREADS_PER_DAEMON = 2,
    HEADER_BYTES_MAX = 64 * 1024, /* With the target. Each connection holds this much. */
    TICK_NS = 500 * 1000 * 1000,  /* How often daemons look for idle connections. */
    FAREWELL_MS = 2000,           /* How long a stop waits for clients to take their last replies. */
    STOP_POLL_MS = 2,
    SWEEP_SOCKETS_MAX = 1024,
    LINGER_NS = 100 * 1000,
    LINGER_PAUSE_MAX = 256,
};

/* What an event of the set is about, if not a daemon's number. */
enum { EVENT_TICK = DAEMONS_MAX, EVENT_QUIT };

typedef struct loop {
    http_intake intake; /* First, so that an intake is its loop. */
    http_loops *all;
    uint32_t number;
    struct MHD_Daemon *daemon;
    int fd;         /* The daemon's epoll set. */
    int hangups_fd; /* An epoll set of its connections, ready for those whose clients have hung up. */
    atomic_bool sweep_due;
    /* Nobody waits for a daemon. Who finds it taken leaves `wanted` set, and the holder runs it again. */
    atomic_bool taken;
    atomic_bool wanted;
    /* Each time that lingering is in vain, it is left out twice as many times as before. */
    uint32_t linger_pause, linger_pause_left;
} loop;

struct http_loops {
    http_service *service;
    http_workers *workers;
    int set_fd, tick_fd, quit_fd;
    loop loops[DAEMONS_MAX];
    uint32_t loop_count;
    pthread_t threads[DAEMONS_MAX * THREADS_PER_DAEMON];
    size_t thread_count;
    atomic_uint busy; /* Threads that are running a task. */
    atomic_uint lingering;
};

static bool watch(const http_loops *all, int operation, int fd, uint32_t events, uint32_t about)
{
    return epoll_ctl(all->set_fd, operation, fd, &(struct epoll_event){.events = events, .data.u32 = about}) == 0;
}

static bool has_work_left(const loop *l)
{
    MHD_UNSIGNED_LONG_LONG wait_ms;
    return MHD_get_timeout(l->daemon, &wait_ms) == MHD_YES && wait_ms == 0;
}

/* Closing a socket takes it out of the set again. */
static void watch_for_hangup(void *context, struct MHD_Connection *connection, void **state,
                             enum MHD_ConnectionNotificationCode what)
{
    (void)state;
    const loop *l = context;
    if (what != MHD_CONNECTION_NOTIFY_STARTED)
        return;
    const int fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    epoll_ctl(l->hangups_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLRDHUP, .data.fd = fd});
}

/* libmicrohttpd waits for edges, and misses a hang-up that comes together with part of a request. That
 * connection would keep its place until it timed out. Shutting what is shut already makes a new edge. */
static void sweep(const loop *l)
{
    struct epoll_event gone[SWEEP_SOCKETS_MAX];
    const int count = epoll_wait(l->hangups_fd, gone, SWEEP_SOCKETS_MAX, 0);
    for (int i = 0; i < count; i++)
        shutdown(gone[i].data.fd, SHUT_RD);
}

static void hand_over(loop *l, http_task *tasks)
{
    while (tasks != NULL) {
        http_task *task = tasks;
        tasks = task->next;
        if (!http_workers_submit(l->all->workers, task)) {
            http_task_run(task); /* It came in just as a stop began. */
            atomic_store(&l->wanted, true);
        }
    }
}

/* Returns the tasks of its last run. */
static http_task *run_until_idle(loop *l)
{
    http_task *tasks = NULL;
    do {
        hand_over(l, tasks);
        atomic_store(&l->wanted, false);
        if (atomic_exchange(&l->sweep_due, false))
            sweep(l);
        http_intake_resume(&l->intake);
        MHD_run(l->daemon);
        tasks = l->intake.arrived;
        l->intake.arrived = NULL;
    } while (has_work_left(l));
    return tasks;
}

/* One core is left for the clients, and for tasks. */
static bool has_core_to_spare(const http_loops *all)
{
    return atomic_load(&all->lingering) + atomic_load(&all->busy) < all->loop_count;
}

/* Polls the daemon for as long as requests follow one another closely, up to the first that is a task. */
static http_task *linger(loop *l)
{
    http_loops *all = l->all;
    http_task *tasks = NULL;
    const uint64_t requests_before = l->intake.requests;
    atomic_fetch_add(&all->lingering, 1);
    int64_t until_ns = clock_elapsed_ns() + LINGER_NS;
    while (tasks == NULL && has_core_to_spare(all) && !atomic_load(&all->service->stopping)) {
        const uint64_t requests = l->intake.requests;
        tasks = run_until_idle(l);
        const int64_t now_ns = clock_elapsed_ns();
        if (l->intake.requests != requests) {
            until_ns = now_ns + LINGER_NS;
        } else if (now_ns >= until_ns) {
            if (requests == requests_before && l->linger_pause < LINGER_PAUSE_MAX)
                l->linger_pause = 2 * l->linger_pause + 1;
            l->linger_pause_left = l->linger_pause;
            break;
        }
    }
    if (l->intake.requests != requests_before)
        l->linger_pause /= 2;
    atomic_fetch_sub(&all->lingering, 1);
    return tasks;
}

/* Runs a daemon that is taken until it would wait, and puts it back in the set. Returns the tasks of the last run. */
static http_task *run_daemon(loop *l, bool may_linger)
{
    if (atomic_load(&l->intake.resumable) != NULL) {
        /* A resume signals the daemon's set, which is to wake nobody. */
        watch(l->all, EPOLL_CTL_MOD, l->fd, EPOLLONESHOT, l->number);
    }
    http_task *tasks = run_until_idle(l);
    if (tasks == NULL && may_linger && l->linger_pause_left > 0)
        l->linger_pause_left--;
    else if (tasks == NULL && may_linger)
        tasks = linger(l);
    watch(l->all, EPOLL_CTL_MOD, l->fd, EPOLLIN | EPOLLONESHOT, l->number);
    return tasks;
}

static bool reserve_thread(http_loops *all)
{
    if (atomic_fetch_add(&all->busy, 1) < all->loop_count * (THREADS_PER_DAEMON - 1))
        return true;
    atomic_fetch_sub(&all->busy, 1);
    return false;
}

/* Sees to it that the daemon runs, on this thread or the one that has it. With `is_free`, this thread
 * may also run tasks. */
static void drive(loop *l, bool is_free)
{
    atomic_store(&l->wanted, true);
    while (atomic_load(&l->wanted) && !atomic_exchange(&l->taken, true)) {
        http_task *tasks = run_daemon(l, is_free);
        atomic_store(&l->taken, false);
        if (tasks == NULL || !is_free || atomic_load(&l->wanted) || !reserve_thread(l->all)) {
            hand_over(l, tasks);
            continue;
        }
        hand_over(l, tasks->next);
        http_task_run(tasks);
        atomic_fetch_sub(&l->all->busy, 1);
        atomic_store(&l->wanted, true);
    }
}

static void wake(http_intake *intake)
{
    drive((loop *)intake, false);
}

static void run_on_worker(http_task *task)
{
    http_intake *intake = http_task_intake(task);
    http_task_run(task);
    wake(intake);
}

static void tick(http_loops *all)
{
    uint64_t ticks;
    if (read(all->tick_fd, &ticks, sizeof ticks) < 0)
        return;
    for (uint32_t number = 0; number < all->loop_count; number++) {
        atomic_store(&all->loops[number].sweep_due, true);
        drive(&all->loops[number], false);
    }
}

static void *wait_for_events(void *argument)
{
    http_loops *all = argument;
    pace_overtake();
    for (;;) {
        struct epoll_event event;
        if (epoll_wait(all->set_fd, &event, 1, -1) != 1)
            continue;
        if (event.data.u32 == EVENT_QUIT)
            return NULL;
        if (event.data.u32 == EVENT_TICK)
            tick(all);
        else
            drive(&all->loops[event.data.u32], true);
    }
}

static status open_set(http_loops *all, error_info *err)
{
    const struct itimerspec period = {.it_interval.tv_nsec = TICK_NS, .it_value.tv_nsec = TICK_NS};
    all->set_fd = epoll_create1(EPOLL_CLOEXEC);
    all->tick_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    all->quit_fd = eventfd(0, EFD_CLOEXEC);
    if (all->set_fd < 0 || all->tick_fd < 0 || all->quit_fd < 0 ||
        timerfd_settime(all->tick_fd, 0, &period, NULL) != 0 ||
        !watch(all, EPOLL_CTL_ADD, all->tick_fd, EPOLLIN | EPOLLET, EVENT_TICK) ||
        !watch(all, EPOLL_CTL_ADD, all->quit_fd, EPOLLIN, EVENT_QUIT))
        return error_from_errno(err, errno, "starting the HTTP server");
    return STATUS_OK;
}

static status add_daemon(http_loops *all, int socket_fd, unsigned connections, const tls_identity *tls, error_info *err)
{
    const int own_fd = fcntl(socket_fd, F_DUPFD_CLOEXEC, 0); /* Each daemon closes the one that it has. */
    if (own_fd < 0)
        return error_from_errno(err, errno, "starting the HTTP server");
    loop *l = &all->loops[all->loop_count];
    const bool is_tls = tls->key.size != 0;
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, own_fd, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, connections, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, all->service->options.idle_seconds, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, HEADER_BYTES_MAX, NULL},
        {is_tls ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, tls->certificate.data},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, tls->key.data},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, TLS_PRIORITIES},
        {MHD_OPTION_END, 0, NULL},
    };
    const unsigned flags = MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_TURBO | MHD_USE_SUPPRESS_DATE_NO_CLOCK |
                           (is_tls ? MHD_USE_TLS : 0);
    *l = (loop){.intake = {.service = all->service, .wake = wake}, .all = all, .number = all->loop_count};
    l->daemon =
        MHD_start_daemon(flags, 0, NULL, NULL, http_exchange_step, &l->intake, MHD_OPTION_URI_LOG_CALLBACK,
                         http_exchange_begin, &l->intake, MHD_OPTION_NOTIFY_COMPLETED, http_exchange_end, &l->intake,
                         MHD_OPTION_NOTIFY_CONNECTION, watch_for_hangup, l, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    if (l->daemon == NULL)
        return error_set(err, STATUS_IO, "libmicrohttpd could not start the HTTP server");
    l->hangups_fd = epoll_create1(EPOLL_CLOEXEC);
    l->fd = MHD_get_daemon_info(l->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    if (!watch(all, EPOLL_CTL_ADD, l->fd, EPOLLIN | EPOLLONESHOT, all->loop_count++) || l->hangups_fd < 0)
        return error_from_errno(err, errno, "starting the HTTP server");
    return STATUS_OK;
}

static status add_thread(http_loops *all, error_info *err)
{
    const int failure = pthread_create(&all->threads[all->thread_count], NULL, wait_for_events, all);
    if (failure != 0)
        return error_from_errno(err, failure, "starting an event thread");
    all->thread_count++;
    return STATUS_OK;
}

static unsigned daemon_count(unsigned connections)
{
    const unsigned count = pace_cores();
    const unsigned most = connections < DAEMONS_MAX ? connections : DAEMONS_MAX;
    return count < most ? count : most;
}

status http_loops_start(http_loops **out, http_service *service, int socket_fd, const tls_identity *tls,
                        error_info *err)
{
    *out = NULL;
    http_loops *all = calloc(1, sizeof *all);
    if (all == NULL)
        return error_no_memory(err);
    all->service = service;
    const unsigned connections_max = service->options.connections_max;
    const unsigned daemons = daemon_count(connections_max);
    status rc = open_set(all, err);
    if (rc == STATUS_OK)
        rc = http_workers_open(&all->workers, run_on_worker, err);
    while (rc == STATUS_OK && all->loop_count < daemons)
        rc = add_daemon(all, socket_fd, connections_max / daemons, tls, err);
    while (rc == STATUS_OK && all->thread_count < (size_t)daemons * THREADS_PER_DAEMON)
        rc = add_thread(all, err);
    if (rc == STATUS_OK)
        *out = all;
    else
        http_loops_stop(all);
    return rc;
}

static void finish_tasks(http_loops *all)
{
    atomic_store(&all->service->stopping, true);
    if (all->workers != NULL)
        http_workers_stop(all->workers);
    while (atomic_load(&all->busy) != 0)
        clock_sleep_ms(STOP_POLL_MS);
    const int64_t until_ms = clock_elapsed_ms() + FAREWELL_MS;
    while (atomic_load(&all->service->unanswered) != 0 && clock_elapsed_ms() < until_ms)
        clock_sleep_ms(STOP_POLL_MS);
}

static void close_if_open(int fd)
{
    if (fd >= 0)
        close(fd);
}

void http_loops_stop(http_loops *loops)
{
    if (loops == NULL)
        return;
    finish_tasks(loops);
    eventfd_write(loops->quit_fd, 1);
    for (size_t i = 0; i < loops->thread_count; i++)
        pthread_join(loops->threads[i], NULL);
    for (size_t i = 0; i < loops->loop_count; i++) {
        MHD_stop_daemon(loops->loops[i].daemon);
        close_if_open(loops->loops[i].hangups_fd);
    }
    http_workers_free(loops->workers);
    close_if_open(loops->set_fd);
    close_if_open(loops->tick_fd);
    close_if_open(loops->quit_fd);
    free(loops);
}
