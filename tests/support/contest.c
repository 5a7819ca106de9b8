#include "tests/support/contest.h"
#include "store/base/clock.h"
#include "store/base/pace.h"
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    LOADERS_MAX = 16,
    IDLE_MS_MAX = 30000,
    POLL_MS = 250,
    BUSY_MS_MAX = 10, /* Of processor time between two polls. */
    RESTED_MS = 2500, /* Longer than rowbridge waits, after the last write, before it tidies up. */
};

void *contest_need(void *allocated)
{
    if (allocated == NULL) {
        fputs("out of memory\n", stderr);
        exit(1);
    }
    return allocated;
}

bool contest_finds(slice reply, const char *part)
{
    return reply.size > 0 && memmem(reply.data, reply.size, part, strlen(part)) != NULL;
}

static slice call_over(wire *w, const contest *c, const char *method, const char *route, slice body)
{
    char request[1024];
    slice reply;
    snprintf(request, sizeof request, "%s /%s%s%s", method, c->table, *route ? "/" : "", route);
    const int http_status = wire_call(w, &reply, request, body);
    if (http_status >= 300 && strcmp(method, "DELETE") != 0) {
        fprintf(stderr, "%s %.*s\ngave %d: %.*s\n", request, SLICE_ARGS(body), http_status, SLICE_ARGS(reply));
        exit(1);
    }
    return reply;
}

slice contest_call(contest *c, size_t engine, const char *method, const char *route, slice body)
{
    /* A server may close a connection that has been idle for as long as a large load takes. */
    const int64_t now_ms = clock_elapsed_ms();
    if (c->called_ms[engine] == 0 || now_ms - c->called_ms[engine] > IDLE_MS_MAX) {
        if (c->called_ms[engine] != 0)
            wire_close(&c->wires[engine]);
        wire_open(&c->wires[engine], (uint16_t)c->ports[engine]);
    }
    c->called_ms[engine] = now_ms;
    return call_over(&c->wires[engine], c, method, route, body);
}

void contest_close(contest *c)
{
    for (size_t engine = 0; engine < c->engines; engine++)
        if (c->called_ms[engine] != 0)
            wire_close(&c->wires[engine]);
    workload_close(&c->work);
}

void contest_create_table(contest *c, size_t engine)
{
    buffer body = {0};
    buffer_printf(&body, "{\"settings\":{\"number_of_shards\":1,\"number_of_replicas\":0,%s},%s}",
                  engine == OURS ? c->work.rowkey : "\"requests.cache.enable\":false", c->work.mappings);
    contest_call(c, engine, "DELETE", "", SLICE_EMPTY);
    contest_call(c, engine, "PUT", "", buffer_slice(&body));
    buffer_free(&body);
}

static int64_t processor_ms(int64_t pid)
{
    clockid_t clock;
    struct timespec used = {0};
    if (pid != 0 && clock_getcpuclockid((pid_t)pid, &clock) == 0)
        clock_gettime(clock, &used);
    return used.tv_sec * 1000 + used.tv_nsec / 1000000;
}

void contest_settle(contest *c, size_t engine)
{
    contest_call(c, engine, "POST", "_flush", SLICE_EMPTY);
    if (engine == PEER) {
        do
            clock_sleep_ms(POLL_MS);
        while (!contest_finds(contest_call(c, PEER, "GET", "_stats/merge", SLICE_EMPTY), "\"merges\":{\"current\":0,"));
        /* Its last commit and its searcher keep the segments that have been merged since, on top of the new ones. */
        contest_call(c, PEER, "POST", "_refresh", SLICE_EMPTY);
        contest_call(c, PEER, "POST", "_flush", SLICE_EMPTY);
        return;
    }
    for (int64_t rested_ms = 0; rested_ms < RESTED_MS;) {
        const int64_t used_ms = processor_ms(c->pid);
        clock_sleep_ms(POLL_MS);
        rested_ms = processor_ms(c->pid) - used_ms <= BUSY_MS_MAX ? rested_ms + POLL_MS : 0;
    }
}

bulks bulks_make(const workload *w, uint64_t first_row, uint64_t rows)
{
    bulks made = {.count = (rows + BULK_ROWS - 1) / BULK_ROWS, .rows = rows};
    made.bodies = contest_need(calloc(made.count, sizeof *made.bodies));
    buffer id = {0};
    for (uint64_t i = 0; i < rows; i++) {
        buffer *body = &made.bodies[i / BULK_ROWS];
        buffer_clear(&id);
        workload_add_id(&id, w, first_row + i);
        buffer_add_string(body, "{\"index\":{\"_id\":");
        json_add_string(body, buffer_slice(&id));
        buffer_add_string(body, "}}\n");
        workload_add_row(body, w, first_row + i);
        buffer_add_u8(body, '\n');
    }
    buffer_free(&id);
    return made;
}

void bulks_free(bulks *b)
{
    for (size_t i = 0; i < b->count; i++)
        buffer_free(&b->bodies[i]);
    free(b->bodies);
}

void *contest_send_bulks(void *load)
{
    bulk_load *l = load;
    wire w;
    wire_open(&w, (uint16_t)l->contest->ports[l->engine]);
    for (size_t i; (i = atomic_fetch_add(&l->next, 1)) < l->bulks.count;) {
        const slice reply = call_over(&w, l->contest, "POST", l->route, buffer_slice(&l->bulks.bodies[i]));
        if (!contest_finds(reply, "\"errors\":false")) {
            fprintf(stderr, "a bulk failed: %.*s\n", SLICE_ARGS(reply));
            exit(1);
        }
        if (l->answered_ns != NULL)
            l->answered_ns[i] = clock_elapsed_ns();
    }
    wire_close(&w);
    l->ended = true;
    return NULL;
}

double contest_load(contest *c, size_t engine, bulks rows, int64_t *answered_ns)
{
    contest_create_table(c, engine);
    bulk_load l = {.contest = c, .engine = engine, .route = "_bulk", .bulks = rows};
    l.answered_ns = answered_ns;
    pthread_t threads[LOADERS_MAX];
    unsigned started = 0;
    const int64_t start = clock_elapsed_ns();
    while (started < pace_cores() && started < LOADERS_MAX &&
           pthread_create(&threads[started], NULL, contest_send_bulks, &l) == 0)
        started++;
    while (started > 0)
        pthread_join(threads[--started], NULL);
    contest_call(c, engine, "POST", "_refresh", SLICE_EMPTY);
    const slice reply = contest_call(c, engine, "POST", engine == OURS ? "_count?plan=index" : "_count", SLICE_EMPTY);
    const double seconds = (double)(clock_elapsed_ns() - start) / 1e9;

    char expected[64];
    snprintf(expected, sizeof expected, "\"count\":%llu,", (unsigned long long)rows.rows);
    if (!contest_finds(reply, expected)) {
        fprintf(stderr, "after the load: %.*s\n", SLICE_ARGS(reply));
        exit(1);
    }
    return seconds;
}
