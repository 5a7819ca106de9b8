/* connectors/hbase/claims.h: the keys that this process is writing, and those whose last write is in doubt.
 *
 * A write that got no answer may still land. For some minutes its keys are in doubt, and so are a few others that
 * hash alike: a later write to one must be stamped above it, and sweep away what it may yet bring.
 * Threads: safe from any thread.
 */
#pragma once
#include "store/base/clock.h"
#include "store/base/intern.h"

enum { CLAIMS_DOUBT_WORDS = 1024 };

/* Stays in place while it is held. */
typedef struct claim {
    intern_table keys;
    struct claim *next;
} claim;

typedef struct claims {
    pthread_mutex_t lock;
    pthread_cond_t released;
    claim *held;
    uint64_t doubted[CLAIMS_DOUBT_WORDS];
    int64_t doubt_stamp_ms; /* The highest of those writes'. */
    int64_t doubt_ends_ms;  /* On clock_elapsed_ms. */
} claims;

void claims_init(claims *all);
void claims_free(claims *all);

void claims_take(claims *all, claim *c); /* Waits until nobody else holds any of its keys. */
void claims_release(claims *all, const claim *c);

void claims_doubt(claims *all, slice key, int64_t stamp_ms);

/* 0, or a stamp at or above that of the key's write in doubt. */
int64_t claims_doubted_stamp(claims *all, slice key);
