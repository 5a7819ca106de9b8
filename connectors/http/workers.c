#include "connectors/http/workers.h"
#include "store/base/pace.h"
#include <pthread.h>
#include <stdlib.h>

enum { WORKERS_MAX = 256 };

typedef struct worker worker;
struct worker {
    http_workers *pool;
    pthread_t thread;
    pthread_cond_t wake;
    bool idle;
    worker *next_idle;
};

struct http_workers {
    void (*run)(http_task *task);
    pthread_mutex_t mutex;
    http_task *first, *last;
    worker *idle; /* A stack: the thread that ran last has the warmest caches. */
    bool stopping;
    size_t count;
    worker threads[WORKERS_MAX];
};

static void wait_for_work(worker *self)
{
    http_workers *pool = self->pool;
    self->idle = true;
    self->next_idle = pool->idle;
    pool->idle = self;
    while (self->idle && !pool->stopping)
        pthread_cond_wait(&self->wake, &pool->mutex);
}

static void *work(void *argument)
{
    worker *self = argument;
    http_workers *pool = self->pool;
    pace_overtake();
    pthread_mutex_lock(&pool->mutex);
    while (pool->first != NULL || !pool->stopping) {
        http_task *task = pool->first;
        if (task == NULL) {
            wait_for_work(self);
            continue;
        }
        pool->first = task->next;
        pthread_mutex_unlock(&pool->mutex);
        pool->run(task);
        pthread_mutex_lock(&pool->mutex);
    }
    pthread_mutex_unlock(&pool->mutex);
    return NULL;
}

/* Returns an errno value. */
static int add_worker(http_workers *pool)
{
    worker *added = &pool->threads[pool->count];
    *added = (worker){.pool = pool, .wake = PTHREAD_COND_INITIALIZER};
    const int failure = pthread_create(&added->thread, NULL, work, added);
    if (failure == 0)
        pool->count++;
    return failure;
}

status http_workers_open(http_workers **out, void (*run)(http_task *task), error_info *err)
{
    *out = NULL;
    http_workers *pool = calloc(1, sizeof *pool);
    if (pool == NULL)
        return error_no_memory(err);
    pool->run = run;
    pthread_mutex_init(&pool->mutex, NULL);
    const int failure = add_worker(pool);
    if (failure != 0) {
        http_workers_free(pool);
        return error_from_errno(err, failure, "starting a worker thread");
    }
    *out = pool;
    return STATUS_OK;
}

bool http_workers_submit(http_workers *workers, http_task *task)
{
    pthread_mutex_lock(&workers->mutex);
    if (workers->stopping) {
        pthread_mutex_unlock(&workers->mutex);
        return false;
    }
    task->next = NULL;
    if (workers->first == NULL)
        workers->first = task;
    else
        workers->last->next = task;
    workers->last = task;

    worker *chosen = workers->idle;
    if (chosen != NULL) {
        workers->idle = chosen->next_idle;
        chosen->idle = false;
    } else if (workers->count < WORKERS_MAX) {
        (void)add_worker(workers); /* If it fails, the task waits for a thread that exists. */
    }
    pthread_mutex_unlock(&workers->mutex);
    if (chosen != NULL)
        pthread_cond_signal(&chosen->wake);
    return true;
}

void http_workers_stop(http_workers *workers)
{
    pthread_mutex_lock(&workers->mutex);
    workers->stopping = true;
    pthread_mutex_unlock(&workers->mutex);
    for (size_t i = 0; i < workers->count; i++)
        pthread_cond_signal(&workers->threads[i].wake);
    for (size_t i = 0; i < workers->count; i++)
        pthread_join(workers->threads[i].thread, NULL);
}

void http_workers_free(http_workers *workers)
{
    if (workers == NULL)
        return;
    for (size_t i = 0; i < workers->count; i++)
        pthread_cond_destroy(&workers->threads[i].wake);
    pthread_mutex_destroy(&workers->mutex);
    free(workers);
}
