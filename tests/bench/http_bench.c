/* Times rowbridge and OpenSearch over HTTP, on the same rows and requests, one at a time, and checks
 * that their answers agree. Both must be running on loopback; tests/bench/http starts them.
 */
#include "store/base/clock.h"
#include "store/base/text.h"
#include "tests/support/contest.h"
#include <ctype.h>
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const char USAGE[] =
    "usage: http_bench --rowbridge PORT [--opensearch PORT] [options]\n"
    "  --pid N         rowbridge's process, to tell when its merges have ended\n"
    "  --rows N        event rows in the table (10000)\n"
    "  --text FILE     where their messages come from (a made-up language)\n"
    "  --edits FILE    Wikipedia edits instead of events; no write or busy step\n"
    "  --table NAME    dropped and made anew in both (bench-events)\n"
    "  --step STEP     just load, search, write or busy; each needs the load to have run\n"
    "  --only TEXT     just the kinds of search whose name has it\n"
    "  --requests N    timed, for each kind (300); fewer of a slow one\n"
    "  --warm-ms N     the unit of all warming up (2000)\n"
    "It prints rows of a Markdown table: the work, each engine's median (and spread), and the ratio.\n";

enum {
    SHORT_LOAD_BULKS = 20,
    SHORT_LOADS = 5,
    LOAD_PARTS = 10,
    WARM_ROUNDS_MAX = 8,
    SLOW_KIND_MS = 3000,
    SLOW_KIND_REQUESTS_MIN = 30,
    BUSY_BULKS = 40,
};

typedef struct bench {
    contest c;
    int64_t rows, requests, warm_ms;
    const char *text, *edits, *step, *only;
    bool disagreed;
} bench;

/* Reporting. */

typedef struct samples {
    double *values;
    size_t count, capacity;
} samples;

static void samples_add(samples *s, double value)
{
    contest_need(array_reserve(s->values, s->capacity, s->count + 1) ? s->values : NULL);
    s->values[s->count++] = value;
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double percentile(samples *s, size_t percent)
{
    double *values = contest_need(s->values);
    qsort(values, s->count, sizeof *values, compare_doubles);
    return values[percent < 100 ? s->count * percent / 100 : s->count - 1];
}

static double micros_since(int64_t start_ns)
{
    return (double)(clock_elapsed_ns() - start_ns) / 1e3;
}

typedef struct figure {
    double value, low, high;
} figure;

/* Three percentiles. It frees the samples. */
static figure figure_of(samples *s, size_t value, size_t low, size_t high)
{
    const figure f = {percentile(s, value), percentile(s, low), percentile(s, high)};
    free(s->values);
    *s = (samples){0};
    return f;
}

/* Returns the ratio. */
static double report(bench *b, const char *name, bool is_rate, const figure *figures, size_t differences)
{
    printf("| %s |", name);
    for (const figure *f = figures; f < figures + b->c.engines; f++)
        printf(" %.0f %s (%.0f–%.0f) |", f->value, is_rate ? "rows/s" : "µs", f->low, f->high);
    const double ratio =
        is_rate ? figures[OURS].value / figures[PEER].value : figures[PEER].value / figures[OURS].value;
    if (b->c.engines > PEER)
        printf(" %.1fx |", ratio);
    if (differences > 0)
        printf(" %zu ANSWERS DIFFER", differences);
    b->disagreed |= differences > 0;
    putchar('\n');
    fflush(stdout);
    return ratio;
}

/* Loading. */

static figure time_short_loads(contest *c, size_t engine, bulks all)
{
    samples rates = {0};
    while (rates.count < SHORT_LOADS)
        samples_add(&rates, (double)all.rows / contest_load(c, engine, all, NULL));
    return figure_of(&rates, 50, 0, 100);
}

/* Its spread is that of the rates at which its parts were answered. */
static figure time_long_load(contest *c, size_t engine, bulks all)
{
    int64_t *answered_ns = contest_need(calloc(all.count, sizeof *answered_ns));
    const double seconds = contest_load(c, engine, all, answered_ns);
    const size_t part = (all.count - 1) / LOAD_PARTS;
    samples rates = {0};
    for (size_t end = part; end < all.count; end += part)
        samples_add(&rates, (double)(part * BULK_ROWS) * 1e9 / (double)(answered_ns[end] - answered_ns[end - part]));
    free(answered_ns);
    figure f = figure_of(&rates, 50, 0, 100);
    f.value = (double)all.rows / seconds;
    return f;
}

static void run_load(bench *b)
{
    bulks all = bulks_make(&b->c.work, 0, b->c.work.rows);
    const bool is_short = all.count <= SHORT_LOAD_BULKS;
    const bulks first = is_short ? all : (bulks){all.bodies, SHORT_LOAD_BULKS, (uint64_t)SHORT_LOAD_BULKS * BULK_ROWS};
    figure figures[ENGINES] = {0};
    for (size_t engine = b->c.engines; engine-- > 0;) {
        const int64_t warm_at_ms = clock_elapsed_ms() + (engine == PEER ? 5 * b->warm_ms : 0);
        do
            contest_load(&b->c, engine, first, NULL);
        while (clock_elapsed_ms() < warm_at_ms);
        figures[engine] = is_short ? time_short_loads(&b->c, engine, all) : time_long_load(&b->c, engine, all);
        contest_settle(&b->c, engine);
    }
    report(b, "bulk load until searchable", true, figures, 0);
    bulks_free(&all);
}

/* Making requests. */

typedef struct request {
    buffer route, body;
} request;

static void set_document_route(request *out, const bench *b, uint64_t number)
{
    buffer_clear(&out->body);
    workload_add_id(&out->body, &b->c.work, number);
    buffer_set(&out->route, SLICE_LITERAL("_doc/"));
    for (size_t i = 0; i < out->body.size; i++)
        buffer_printf(&out->route, isalnum(out->body.data[i]) ? "%c" : "%%%02X", out->body.data[i]);
    buffer_clear(&out->body);
}

static void make_request(request *out, const bench *b, const request_kind *kind, rng *r)
{
    if (kind->body == NULL) {
        set_document_route(out, b, rng_below(r, (uint64_t)b->rows));
        return;
    }
    buffer_set(&out->route, slice_of_string(kind->route));
    buffer_clear(&out->body);
    workload_add_body(&out->body, &b->c.work, kind, r);
}

static void request_free(request *r)
{
    buffer_free(&r->route);
    buffer_free(&r->body);
}

static slice send_request(bench *b, size_t engine, request *r)
{
    return contest_call(&b->c, engine, r->body.size > 0 ? "POST" : "GET", buffer_string(&r->route),
                        buffer_slice(&r->body));
}

/* Searching. */

/* Returns how many requests the engine answered in that time. */
static size_t exercise(bench *b, size_t engine, const request_kind *kind, rng *r, int64_t span_ms)
{
    request next = {0};
    size_t count = 0;
    for (const int64_t until_ms = clock_elapsed_ms() + span_ms; clock_elapsed_ms() < until_ms; count++) {
        make_request(&next, b, kind, r);
        send_request(b, engine, &next);
    }
    request_free(&next);
    return count;
}

/* Goes on for as long as each round is 3% faster than the one before. Only a JVM needs long rounds. */
static void warm(bench *b, size_t engine, const request_kind *kind, rng r)
{
    size_t before = 0;
    for (int round = 0; round < WARM_ROUNDS_MAX; round++) {
        const size_t count = exercise(b, engine, kind, &r, b->warm_ms / (engine == PEER ? 4 : 10));
        if (count * 100 <= before * 103)
            break;
        before = count;
    }
}

/* The replies of the engine that went first, which also decides how many requests there are. */
typedef struct answers {
    slice *replies;
    size_t count, differences;
    arena memory;
} answers;

static void compare_replies(answers *peers, const slice *ours, const bench *b, const request_kind *kind, rng r)
{
    request sent = {0};
    for (size_t i = 0; i < peers->count; i++) {
        make_request(&sent, b, kind, &r);
        if (!replies_agree(ours[i], peers->replies[i], kind->check) && peers->differences++ == 0)
            fprintf(stderr, "%s %s\n  rowbridge:  %.*s\n  OpenSearch: %.*s\n", buffer_string(&sent.route),
                    buffer_string(&sent.body), SLICE_ARGS(ours[i]), SLICE_ARGS(peers->replies[i]));
    }
    request_free(&sent);
}

static figure time_kind(answers *first, bench *b, size_t engine, const request_kind *kind, uint64_t seed)
{
    warm(b, engine, kind, (rng){~seed});
    const bool leads = first->replies == NULL;
    const size_t count = leads ? (size_t)b->requests : first->count;
    const int64_t enough_ms = leads ? clock_elapsed_ms() + SLOW_KIND_MS : INT64_MAX;
    slice *replies = contest_need(arena_array(&first->memory, slice, count));
    samples micros = {0};
    request next = {0};
    rng timed = {seed};
    for (size_t i = 0; i < count && (i < SLOW_KIND_REQUESTS_MIN || clock_elapsed_ms() < enough_ms); i++) {
        make_request(&next, b, kind, &timed);
        const int64_t start = clock_elapsed_ns();
        const slice reply = send_request(b, engine, &next);
        samples_add(&micros, micros_since(start));
        contest_need(arena_copy(&replies[i], &first->memory, reply) ? &replies[i] : NULL);
    }
    request_free(&next);
    if (leads) {
        first->replies = replies;
        first->count = micros.count;
    } else {
        compare_replies(first, replies, b, kind, (rng){seed});
    }
    return figure_of(&micros, 50, 10, 90);
}

static void run_searches(bench *b)
{
    const request_kind *kinds = b->c.work.kinds;
    double log_sum = 0;
    size_t headlines = 0;
    /* The first kinds would otherwise meet a JVM that has compiled little of its search code. */
    for (size_t i = 0; kinds[i].name != NULL && b->c.engines > PEER; i++)
        if (strstr(kinds[i].name, b->only) != NULL)
            exercise(b, PEER, &kinds[i], &(rng){(i + 1) << 32}, b->warm_ms);
    for (size_t i = 0; kinds[i].name != NULL; i++) {
        if (strstr(kinds[i].name, b->only) == NULL)
            continue;
        answers first = {0};
        figure figures[ENGINES] = {0};
        for (size_t engine = b->c.engines; engine-- > 0;)
            figures[engine] = time_kind(&first, b, engine, &kinds[i], i + 1);
        log_sum += log(report(b, kinds[i].name, false, figures, first.differences));
        arena_free(&first.memory);
        if (++headlines == HEADLINE_KINDS && i + 1 == HEADLINE_KINDS && b->c.engines > PEER)
            printf("| **geometric mean of those ten** | | | **%.1fx** |\n", exp(log_sum / HEADLINE_KINDS));
    }
}

/* Searching while writing. */

/* Writes a new row, and finds it by a field that is not the start of its key. */
static bool write_then_find(bench *b, size_t engine, request *r, uint64_t number)
{
    set_document_route(r, b, number);
    buffer_add_string(&r->route, "?refresh=true");
    workload_add_row(&r->body, &b->c.work, number);
    send_request(b, engine, r);
    buffer_set(&r->route, SLICE_LITERAL("_search"));
    buffer_clear(&r->body);
    buffer_printf(&r->body, "{\"query\":{\"term\":{\"seq\":%llu}}}", (unsigned long long)number);
    return contest_finds(send_request(b, engine, r), "\"total\":{\"value\":1,");
}

static void run_writes(bench *b)
{
    request r = {0};
    figure figures[ENGINES] = {0};
    size_t missed = 0;
    for (size_t engine = 0; engine < b->c.engines; engine++) {
        samples micros = {0};
        /* The first half warms up. */
        for (int64_t i = 0; i < 2 * b->requests; i++) {
            const int64_t start = clock_elapsed_ns();
            missed += !write_then_find(b, engine, &r, (uint64_t)(b->rows + i));
            if (i >= b->requests)
                samples_add(&micros, micros_since(start));
        }
        figures[engine] = figure_of(&micros, 50, 10, 90);
        contest_settle(&b->c, engine);
    }
    report(b, "write, then find", false, figures, missed);
    request_free(&r);
}

/* Searches for words, one after another, while one connection loads bulks that are to be searchable at once. */
static figure time_busy_searches(figure *rate, bench *b, size_t engine, bulks more)
{
    const request_kind *kind = &b->c.work.kinds[KIND_WORD];
    warm(b, engine, kind, (rng){UINT64_MAX});
    int64_t answered_ns[BUSY_BULKS] = {0};
    bulk_load l = {
        .contest = &b->c, .engine = engine, .route = "_bulk?refresh=true", .bulks = more, .answered_ns = answered_ns};
    pthread_t loader;
    const int64_t began_ns = clock_elapsed_ns();
    contest_need(pthread_create(&loader, NULL, contest_send_bulks, &l) == 0 ? &loader : NULL);
    samples micros = {0};
    request next = {0};
    rng r = {0};
    do {
        make_request(&next, b, kind, &r);
        const int64_t start = clock_elapsed_ns();
        send_request(b, engine, &next);
        samples_add(&micros, micros_since(start));
        /* Without a pause, the quick searches between two bulks would outnumber those that meet one. */
        clock_sleep_ms(2);
    } while (!l.ended);
    pthread_join(loader, NULL);
    request_free(&next);

    samples rates = {0};
    for (size_t i = 0; i < BUSY_BULKS; i++)
        samples_add(&rates, BULK_ROWS * 1e9 / (double)(answered_ns[i] - (i > 0 ? answered_ns[i - 1] : began_ns)));
    *rate = figure_of(&rates, 50, 10, 90);
    rate->value = (double)more.rows * 1e9 / (double)(answered_ns[BUSY_BULKS - 1] - began_ns);
    contest_settle(&b->c, engine);
    return figure_of(&micros, 99, 50, 100);
}

static void run_busy(bench *b)
{
    bulks more = bulks_make(&b->c.work, (uint64_t)(b->rows + 2 * b->requests), (uint64_t)BUSY_BULKS * BULK_ROWS);
    figure figures[ENGINES] = {0};
    figure rates[ENGINES] = {0};
    for (size_t engine = 0; engine < b->c.engines; engine++)
        figures[engine] = time_busy_searches(&rates[engine], b, engine, more);
    report(b, "search during a bulk load: p99 (median–worst)", false, figures, 0);
    report(b, "that load", true, rates, 0);
    bulks_free(&more);
}

static bool parse_arguments(bench *b, int argc, char **argv)
{
    int64_t *const numbers[] = {&b->c.ports[OURS], &b->c.ports[PEER], &b->c.pid, &b->rows, &b->requests, &b->warm_ms};
    const char **const texts[] = {&b->text, &b->c.table, &b->step, &b->only, &b->edits};
    static const struct option options[] = {
        {"rowbridge", required_argument, NULL, 0}, {"opensearch", required_argument, NULL, 0},
        {"pid", required_argument, NULL, 0},       {"rows", required_argument, NULL, 0},
        {"requests", required_argument, NULL, 0},  {"warm-ms", required_argument, NULL, 0},
        {"text", required_argument, NULL, 0},      {"table", required_argument, NULL, 0},
        {"step", required_argument, NULL, 0},      {"only", required_argument, NULL, 0},
        {"edits", required_argument, NULL, 0},     {0},
    };
    for (int which = 0, result; (result = getopt_long(argc, argv, "", options, &which)) != -1;) {
        if (result != 0)
            return false;
        if ((size_t)which >= COUNT_OF(numbers))
            *texts[(size_t)which - COUNT_OF(numbers)] = optarg;
        else if (!text_parse_int(numbers[which], slice_of_string(optarg)))
            return false;
    }
    b->c.engines = b->c.ports[PEER] > 0 ? ENGINES : 1;
    return optind == argc && b->c.ports[OURS] > 0 && b->rows > 0 && b->requests > 0;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(bench *b);
        bool adds_rows;
    } steps[] = {{"load", run_load, false},
                 {"search", run_searches, false},
                 {"write", run_writes, true},
                 {"busy", run_busy, true}};
    bench b = {.c.table = "bench-events", .rows = 10000, .requests = 300, .warm_ms = 2000, .only = ""};
    if (!parse_arguments(&b, argc, argv)) {
        fputs(USAGE, stderr);
        return 2;
    }
    b.c.work = b.edits != NULL ? workload_of_edits(b.edits) : workload_of_events((uint64_t)b.rows, b.text);
    b.rows = (int64_t)b.c.work.rows;
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        if ((b.step == NULL || strcmp(b.step, steps[i].name) == 0) && !(steps[i].adds_rows && b.edits != NULL))
            steps[i].run(&b);
    contest_close(&b.c);
    return b.disagreed;
}
