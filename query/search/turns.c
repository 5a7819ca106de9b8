#include "query/search/turns.h"
#include "store/base/pace.h"

/* What a search that waits half way is taken to hold, beside what is counted: windows of matches, and its best hits. */
enum { POLL_MS = 50, WAITER_BYTES = 2 * 1024 * 1024 };

typedef struct waiter waiter;
struct waiter {
    waiter *next;
    pthread_cond_t called;
    bool has_turn;
};

typedef struct turn_queue {
    pthread_mutex_t lock;
    unsigned turns, taken;
    waiter *first;
} turn_queue;

/* The cores are the process's, so there is one of each. */
static turn_queue short_turns = {.lock = PTHREAD_MUTEX_INITIALIZER}, long_turns = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* The link that leads to this waiter; for NULL, the last. */
static waiter **link_to(turn_queue *queue, const waiter *w)
{
    waiter **link = &queue->first;
    while (*link != w)
        link = &(*link)->next;
    return link;
}

static bool may_wait(const deadline *limit, size_t held_bytes)
{
    if (limit->working_bytes != NULL)
        atomic_fetch_add(limit->working_bytes, held_bytes);
    const bool may = deadline_check(limit, &(error_info){0}) == STATUS_OK;
    if (limit->working_bytes != NULL)
        atomic_fetch_sub(limit->working_bytes, held_bytes);
    return may;
}

/* With the lock held. */
static bool wait_in(turn_queue *queue, const deadline *limit, size_t held_bytes)
{
    waiter self = {.called = PTHREAD_COND_INITIALIZER};
    *link_to(queue, NULL) = &self;
    for (bool may = true; may && !self.has_turn;) {
        pthread_mutex_unlock(&queue->lock);
        may = may_wait(limit, held_bytes);
        pthread_mutex_lock(&queue->lock);
        if (may && !self.has_turn)
            clock_wait_until(&self.called, &queue->lock, clock_elapsed_ms() + POLL_MS);
    }
    if (!self.has_turn)
        *link_to(queue, &self) = self.next;
    pthread_cond_destroy(&self.called);
    return self.has_turn;
}

/* It holds none if its limit passed first. */
static void take_turn(search_turn *turn, turn_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    if (queue->turns == 0)
        queue->turns = SEARCH_TURNS_PER_CORE * pace_cores();
    const bool is_free = queue->taken < queue->turns;
    queue->taken += is_free;
    if (is_free || wait_in(queue, &turn->before, queue == &long_turns ? WAITER_BYTES : 0))
        turn->held = queue;
    pthread_mutex_unlock(&queue->lock);
}

static void pass_turn(search_turn *turn)
{
    turn_queue *queue = turn->held;
    if (queue == NULL)
        return;
    turn->held = NULL;
    pthread_mutex_lock(&queue->lock);
    waiter *next = queue->first;
    if (next == NULL) {
        queue->taken--;
    } else {
        queue->first = next->next;
        next->has_turn = true;
        pthread_cond_signal(&next->called);
    }
    pthread_mutex_unlock(&queue->lock);
}

static bool is_abandoned(void *context)
{
    search_turn *turn = context;
    const deadline *before = &turn->before;
    if (before->abandoned != NULL && before->abandoned(before->context))
        return true;
    if (!pthread_equal(pthread_self(), turn->thread))
        return false;
    if (turn->held == &short_turns && clock_elapsed_ms() - turn->began_ms > SEARCH_SHORT_MS) {
        pass_turn(turn);
        take_turn(turn, &long_turns);
    }
    /* One whose time ran out is told so, as a timeout, when it next asks. */
    return turn->held == NULL && (before->at_ms == 0 || clock_elapsed_ms() < before->at_ms);
}

void search_turn_begin(search_turn *turn, deadline *limit)
{
    *turn = (search_turn){.limit = limit, .before = *limit, .thread = pthread_self()};
    take_turn(turn, &short_turns);
    turn->began_ms = clock_elapsed_ms();
    limit->abandoned = is_abandoned;
    limit->context = turn;
}

void search_turn_end(search_turn *turn)
{
    if (turn->limit != NULL)
        *turn->limit = turn->before;
    pass_turn(turn);
    turn->limit = NULL;
}
