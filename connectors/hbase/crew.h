/* connectors/hbase/crew.h: threads that run tasks, of which only so many run at once.
 *
 * Ownership: a task is part of its submitter's struct, and is finished or cancelled before that goes.
 * Threads:   safe from any thread. They start when there is work for them.
 */
#pragma once
#include "store/base/clock.h"

enum { CREW_SIZE = 16 };

typedef struct crew crew;

typedef enum task_state { TASK_IDLE, TASK_QUEUED, TASK_RUNNING } task_state;

/* Zeroed but for `run`. */
typedef struct crew_task {
    void (*run)(struct crew_task *task);

    /* Private. */
    task_state state;
    struct crew_task *next;
} crew_task;

status crew_open(crew **out, error_info *err);
void crew_close(crew *c); /* When it has no tasks. Accepts NULL. */

/* A task that the caller is about to finish is `awaited`: if no other is queued, no thread is woken for it. */
void crew_submit(crew *c, crew_task *task, bool awaited);

/* Returns once the task has run, which it does on this thread if no other has taken it. If the limit passes while
 * the task is still queued, it fails, and the task never runs. The limit may be NULL, and is asked with a lock held. */
status crew_finish(crew *c, crew_task *task, const deadline *limit, error_info *err);

/* Returns once the task is neither queued nor running. It may be idle. */
void crew_cancel(crew *c, crew_task *task);
