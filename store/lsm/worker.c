#include "store/lsm/worker.h"
#include "store/base/clock.h"
#include "store/base/log.h"
#include "store/base/pace.h"
#include <signal.h>

enum { RETRY_MS_MIN = 1000, RETRY_MS_MAX = 60 * 1000 };

void lsm_worker_init(worker *w, const char *name, lsm_worker_task *task, void *context)
{
    *w = (worker){.name = name,
                  .task = task,
                  .context = context,
                  .mutex = PTHREAD_MUTEX_INITIALIZER,
                  .woken = PTHREAD_COND_INITIALIZER};
}

/* Returns when to run next, or 0. */
static int64_t run_task(const worker *w, int64_t *retry_ms)
{
    error_info err;
    int64_t due_ms = 0;
    const status rc = w->task(w->context, &due_ms, &err);
    if (rc == STATUS_OK || rc == STATUS_CANCELLED) {
        *retry_ms = 0;
        return due_ms;
    }
    *retry_ms = *retry_ms == 0 ? RETRY_MS_MIN : *retry_ms < RETRY_MS_MAX / 2 ? *retry_ms * 2 : RETRY_MS_MAX;
    log_write(LOG_ERROR, "%s failed, and will be tried again: %s", w->name, err.message);
    return clock_elapsed_ms() + *retry_ms;
}

static void *run_thread(void *argument)
{
    worker *w = argument;
    int64_t due_ms = 0, retry_ms = 0;
    pthread_mutex_lock(&w->mutex);
    while (!w->stopped && (w->kicked || due_ms != 0)) {
        if (!w->kicked && clock_wait_until(&w->woken, &w->mutex, due_ms))
            continue;
        w->kicked = false;
        pthread_mutex_unlock(&w->mutex);
        pace_give_way();
        due_ms = run_task(w, &retry_ms);
        pthread_mutex_lock(&w->mutex);
    }
    w->running = false;
    pthread_mutex_unlock(&w->mutex);
    return NULL;
}

/* If there is no thread to be had, writers do the work themselves once it holds them up. */
static void start_thread(worker *w)
{
    if (w->has_thread)
        pthread_join(w->thread, NULL);
    sigset_t all, before; /* Signals are for the threads of the program that embeds us. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    w->has_thread = w->running = pthread_create(&w->thread, NULL, run_thread, w) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!w->running)
        log_write(LOG_WARN, "cannot start a thread for %s", w->name);
}

void lsm_worker_kick(worker *w)
{
    pthread_mutex_lock(&w->mutex);
    w->kicked = true;
    if (w->running)
        pthread_cond_signal(&w->woken);
    else if (!w->stopped)
        start_thread(w);
    pthread_mutex_unlock(&w->mutex);
}

void lsm_worker_stop(worker *w)
{
    pthread_mutex_lock(&w->mutex);
    w->stopped = true;
    pthread_cond_signal(&w->woken);
    pthread_mutex_unlock(&w->mutex);
    if (w->has_thread)
        pthread_join(w->thread, NULL);
    w->has_thread = false;
}
