/* tests/support/contest.h: one table in rowbridge and in OpenSearch, and how the HTTP benchmark loads it.
 *
 * Every failure ends the program, with its cause.
 * Threads: one at a time, but for contest_send_bulks.
 */
#pragma once
#include "tests/support/wire.h"
#include "tests/support/workload.h"
#include <stdatomic.h>

enum { OURS, PEER, ENGINES, BULK_ROWS = 5000 };

typedef struct contest {
    int64_t ports[ENGINES];
    size_t engines; /* 1 without the peer. */
    int64_t pid;    /* rowbridge's; 0 if it is not known. */
    const char *table;
    workload work;
    wire wires[ENGINES];
    int64_t called_ms[ENGINES]; /* 0 until the wire is opened. */
} contest;

void contest_close(contest *c);

void *contest_need(void *allocated); /* Returns it, unless it is NULL. */
bool contest_finds(slice reply, const char *part);

/* Calls "METHOD /table/route". The reply expires at the engine's next call. */
slice contest_call(contest *c, size_t engine, const char *method, const char *route, slice body);

void contest_create_table(contest *c, size_t engine); /* Drops it first. */
/* Flushes, and returns once the engine's merges have ended, so that they do not run while the other is timed. */
void contest_settle(contest *c, size_t engine);

typedef struct bulks {
    buffer *bodies; /* Of BULK_ROWS rows each, but for the last. */
    size_t count;
    uint64_t rows;
} bulks;

bulks bulks_make(const workload *w, uint64_t first_row, uint64_t rows);
void bulks_free(bulks *b);

typedef struct bulk_load {
    const contest *contest;
    size_t engine;
    const char *route;
    bulks bulks;
    int64_t *answered_ns; /* When each bulk was; may be NULL. */
    atomic_size_t next;
    atomic_bool ended;
} bulk_load;

/* A thread's function, of a bulk_load: sends the next bulk over a connection of its own, until none is left. */
void *contest_send_bulks(void *load);

/* Loads a new table over a connection for each core. Returns the seconds until its index has every row. */
double contest_load(contest *c, size_t engine, bulks rows, int64_t *answered_ns);
