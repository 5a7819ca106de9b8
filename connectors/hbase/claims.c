#include "connectors/hbase/claims.h"
#include <xxhash.h>

/* Longer than a gateway goes on retrying, which by default is 20 minutes at most. */
enum { DOUBT_MS = 25 * 60 * 1000, WORD_BITS = 64 };

void claims_init(claims *all)
{
    *all = (claims){0};
    pthread_mutex_init(&all->lock, NULL);
    pthread_cond_init(&all->released, NULL);
}

void claims_free(claims *all)
{
    pthread_cond_destroy(&all->released);
    pthread_mutex_destroy(&all->lock);
}

static bool is_contested(const claims *all, const claim *c)
{
    for (const claim *other = all->held; other != NULL; other = other->next) {
        for (uint32_t i = 0; i < c->keys.count; i++) {
            if (intern_find(&other->keys, c->keys.strings[i]) != INTERN_NONE)
                return true;
        }
    }
    return false;
}

void claims_take(claims *all, claim *c)
{
    pthread_mutex_lock(&all->lock);
    while (is_contested(all, c))
        pthread_cond_wait(&all->released, &all->lock);
    c->next = all->held;
    all->held = c;
    pthread_mutex_unlock(&all->lock);
}

void claims_release(claims *all, const claim *c)
{
    pthread_mutex_lock(&all->lock);
    claim **link = &all->held;
    while (*link != c)
        link = &(*link)->next;
    *link = c->next;
    pthread_cond_broadcast(&all->released);
    pthread_mutex_unlock(&all->lock);
}

static size_t bit_of(slice key)
{
    return XXH3_64bits(key.data, key.size) % ((size_t)CLAIMS_DOUBT_WORDS * WORD_BITS);
}

void claims_doubt(claims *all, slice key, int64_t stamp_ms)
{
    const size_t bit = bit_of(key);
    const int64_t now_ms = clock_elapsed_ms();
    pthread_mutex_lock(&all->lock);
    if (now_ms >= all->doubt_ends_ms) {
        memset(all->doubted, 0, sizeof all->doubted);
        all->doubt_stamp_ms = 0;
    }
    all->doubted[bit / WORD_BITS] |= UINT64_C(1) << bit % WORD_BITS;
    all->doubt_stamp_ms = stamp_ms > all->doubt_stamp_ms ? stamp_ms : all->doubt_stamp_ms;
    all->doubt_ends_ms = now_ms + DOUBT_MS;
    pthread_mutex_unlock(&all->lock);
}

int64_t claims_doubted_stamp(claims *all, slice key)
{
    const size_t bit = bit_of(key);
    pthread_mutex_lock(&all->lock);
    const bool doubted =
        (all->doubted[bit / WORD_BITS] >> bit % WORD_BITS & 1) && clock_elapsed_ms() < all->doubt_ends_ms;
    const int64_t stamp_ms = doubted ? all->doubt_stamp_ms : 0;
    pthread_mutex_unlock(&all->lock);
    return stamp_ms;
}
