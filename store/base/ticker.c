#include "store/base/ticker.h"
#include <stdlib.h>

struct ticker {
    int64_t rest_ms;
    ticker_work *work;
    void *context;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool woken;
    atomic_bool stopping;
};

static bool is_stopping(void *t)
{
    return ((ticker *)t)->stopping;
}

/* False if it is to stop. */
static bool rest(ticker *t)
{
    const int64_t until_ms = clock_elapsed_ms() + t->rest_ms;
    pthread_mutex_lock(&t->lock);
    while (!t->woken && !t->stopping && clock_wait_until(&t->changed, &t->lock, until_ms))
        continue;
    t->woken = false;
    pthread_mutex_unlock(&t->lock);
    return !t->stopping;
}

static void *ticker_main(void *context)
{
    ticker *t = context;
    const deadline until_stopped = {.abandoned = is_stopping, .context = t};
    while (rest(t))
        t->work(t->context, &until_stopped);
    return NULL;
}

static void ticker_free(ticker *t)
{
    pthread_cond_destroy(&t->changed);
    pthread_mutex_destroy(&t->lock);
    free(t);
}

status ticker_start(ticker **out, int64_t rest_ms, ticker_work *work, void *context, error_info *err)
{
    *out = NULL;
    ticker *t = malloc(sizeof *t);
    if (t == NULL)
        return error_no_memory(err);
    *t = (ticker){.rest_ms = rest_ms, .work = work, .context = context};
    pthread_mutex_init(&t->lock, NULL);
    pthread_cond_init(&t->changed, NULL);
    const int failure = pthread_create(&t->thread, NULL, ticker_main, t);
    if (failure != 0) {
        ticker_free(t);
        return error_from_errno(err, failure, "starting a thread");
    }
    *out = t;
    return STATUS_OK;
}

void ticker_wake(ticker *t)
{
    if (t == NULL)
        return;
    pthread_mutex_lock(&t->lock);
    t->woken = true;
    pthread_cond_signal(&t->changed);
    pthread_mutex_unlock(&t->lock);
}

void ticker_stop(ticker *t)
{
    if (t == NULL)
        return;
    t->stopping = true;
    ticker_wake(t);
    pthread_join(t->thread, NULL);
    ticker_free(t);
}
