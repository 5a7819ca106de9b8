#include "indexer/segment/derived.h"
#include "store/base/clock.h"
#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>

enum { DEFAULT_BUDGET_BYTES = 40 << 20 };

typedef struct derived_index {
    TAILQ_ENTRY(derived_index) by_wish;
    derived *owner;
    unsigned references; /* The owner's, and each holder's. */
    int64_t wished_ms;
    size_t bytes;
    uint64_t content[];
} derived_index;

/* The lock also guards changes to every `derived`. It is never held for a build. */
static struct {
    pthread_mutex_t lock;
    TAILQ_HEAD(, derived_index) by_wish; /* Those that have an owner, the longest idle first. */
    size_t budget_bytes, used_bytes;
} all = {PTHREAD_MUTEX_INITIALIZER, TAILQ_HEAD_INITIALIZER(all.by_wish), DEFAULT_BUDGET_BYTES, 0};

static void drop_reference(derived_index *index)
{
    if (--index->references > 0)
        return;
    all.used_bytes -= index->bytes;
    free(index);
}

static void disown(derived_index *index)
{
    TAILQ_REMOVE(&all.by_wish, index, by_wish);
    index->owner->wishes = 0;
    index->owner->built = NULL; /* Last, since the owner may then be freed without the lock. */
    drop_reference(index);
}

static bool reserve(size_t bytes)
{
    const int64_t idle_since_ms = clock_elapsed_ms() - DERIVED_IDLE_MS;
    derived_index *next = TAILQ_FIRST(&all.by_wish);
    while (all.used_bytes + bytes > all.budget_bytes) {
        derived_index *oldest = next;
        if (oldest == NULL || oldest->wished_ms > idle_since_ms || bytes > all.budget_bytes)
            return false;
        next = TAILQ_NEXT(oldest, by_wish);
        disown(oldest);
    }
    all.used_bytes += bytes;
    return true;
}

/* Called with the lock held, which it lets go of meanwhile. After a failure the wishes count anew. */
static void build(derived *d, const derived_recipe *recipe, const void *source)
{
    const size_t bytes = sizeof(derived_index) + recipe->bytes(source);
    if (!reserve(bytes)) {
        d->wishes = 0;
        return;
    }
    pthread_mutex_unlock(&all.lock);
    derived_index *index = malloc(bytes);
    const bool made = index != NULL && recipe->make(index->content, source);
    pthread_mutex_lock(&all.lock);
    if (!made) {
        free(index);
        all.used_bytes -= bytes;
        d->wishes = 0;
        return;
    }
    index->owner = d;
    index->references = 1;
    index->bytes = bytes;
    TAILQ_INSERT_TAIL(&all.by_wish, index, by_wish);
    d->built = index;
}

static void let_go(void *index)
{
    pthread_mutex_lock(&all.lock);
    drop_reference(index);
    pthread_mutex_unlock(&all.lock);
}

/* Ends the hold on the lock. */
static const void *hand_out(derived_index *index, arena *holder)
{
    if (index != NULL)
        index->references++;
    pthread_mutex_unlock(&all.lock);
    return index != NULL && arena_own(holder, index, let_go) ? index->content : NULL;
}

const void *derived_wish(derived *d, const derived_recipe *recipe, const void *source, arena *holder)
{
    pthread_mutex_lock(&all.lock);
    if (d->wishes < recipe->wishes && ++d->wishes == recipe->wishes)
        build(d, recipe, source);
    derived_index *index = d->built;
    if (index != NULL) {
        index->wished_ms = clock_elapsed_ms();
        TAILQ_REMOVE(&all.by_wish, index, by_wish);
        TAILQ_INSERT_TAIL(&all.by_wish, index, by_wish);
    }
    return hand_out(index, holder);
}

const void *derived_peek(derived *d, arena *holder)
{
    if (d->built == NULL)
        return NULL;
    pthread_mutex_lock(&all.lock);
    return hand_out(d->built, holder);
}

void derived_free(derived *d)
{
    if (d->built == NULL)
        return;
    pthread_mutex_lock(&all.lock);
    if (d->built != NULL)
        disown(d->built);
    pthread_mutex_unlock(&all.lock);
}

void derived_set_budget(size_t bytes)
{
    pthread_mutex_lock(&all.lock);
    all.budget_bytes = bytes;
    pthread_mutex_unlock(&all.lock);
}
