#include "connectors/hbase/crew.h"
#include <pthread.h>
#include <stdlib.h>

enum { ASK_EVERY_MS = 100 };

struct crew {
    pthread_mutex_t lock;
    pthread_cond_t has_work, task_ended;
    crew_task *first, **end;
    size_t queued, running, resting, thread_count;
    bool closing;
    pthread_t threads[CREW_SIZE];
};

status crew_open(crew **out, error_info *err)
{
    crew *c = *out = calloc(1, sizeof *c);
    if (c == NULL)
        return error_no_memory(err);
    pthread_mutex_init(&c->lock, NULL);
    pthread_cond_init(&c->has_work, NULL);
    pthread_cond_init(&c->task_ended, NULL);
    c->end = &c->first;
    return STATUS_OK;
}

void crew_close(crew *c)
{
    if (c == NULL)
        return;
    pthread_mutex_lock(&c->lock);
    c->closing = true;
    pthread_cond_broadcast(&c->has_work);
    pthread_mutex_unlock(&c->lock);
    for (size_t i = 0; i < c->thread_count; i++)
        pthread_join(c->threads[i], NULL);
    pthread_cond_destroy(&c->task_ended);
    pthread_cond_destroy(&c->has_work);
    pthread_mutex_destroy(&c->lock);
    free(c);
}

static void dequeue(crew *c, crew_task *task)
{
    crew_task **link = &c->first;
    while (*link != task)
        link = &(*link)->next;
    *link = task->next;
    if (task->next == NULL)
        c->end = link;
    c->queued--;
    task->state = TASK_IDLE;
}

/* With the lock, which it gives up meanwhile. */
static void run_task(crew *c, crew_task *task)
{
    dequeue(c, task);
    task->state = TASK_RUNNING;
    c->running++;
    pthread_mutex_unlock(&c->lock);
    task->run(task);
    pthread_mutex_lock(&c->lock);
    task->state = TASK_IDLE;
    c->running--;
    pthread_cond_broadcast(&c->task_ended);
    if (c->first != NULL)
        pthread_cond_signal(&c->has_work);
}

static void *work(void *context)
{
    crew *c = context;
    pthread_mutex_lock(&c->lock);
    while (!c->closing) {
        if (c->first != NULL && c->running < CREW_SIZE) {
            run_task(c, c->first);
        } else {
            c->resting++;
            pthread_cond_wait(&c->has_work, &c->lock);
            c->resting--;
        }
    }
    pthread_mutex_unlock(&c->lock);
    return NULL;
}

void crew_submit(crew *c, crew_task *task, bool awaited)
{
    pthread_mutex_lock(&c->lock);
    task->state = TASK_QUEUED;
    task->next = NULL;
    *c->end = task;
    c->end = &task->next;
    if (++c->queued > 1 || !awaited) {
        /* If no thread can be had, crew_finish runs the task. */
        if (c->queued > c->resting && c->thread_count < CREW_SIZE &&
            pthread_create(&c->threads[c->thread_count], NULL, work, c) == 0)
            c->thread_count++;
        pthread_cond_signal(&c->has_work);
    }
    pthread_mutex_unlock(&c->lock);
}

status crew_finish(crew *c, crew_task *task, const deadline *limit, error_info *err)
{
    status rc = STATUS_OK;
    pthread_mutex_lock(&c->lock);
    while (task->state != TASK_IDLE) {
        if (task->state == TASK_QUEUED && c->running < CREW_SIZE)
            run_task(c, task);
        else if (task->state == TASK_QUEUED && (rc = deadline_check(limit, err)) != STATUS_OK)
            dequeue(c, task);
        else
            clock_wait_until(&c->task_ended, &c->lock, clock_elapsed_ms() + ASK_EVERY_MS);
    }
    pthread_mutex_unlock(&c->lock);
    return rc;
}

void crew_cancel(crew *c, crew_task *task)
{
    pthread_mutex_lock(&c->lock);
    if (task->state == TASK_QUEUED)
        dequeue(c, task);
    while (task->state != TASK_IDLE)
        pthread_cond_wait(&c->task_ended, &c->lock);
    pthread_mutex_unlock(&c->lock);
}
