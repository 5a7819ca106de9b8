#include "connectors/monitor/latency.h"
#include "connectors/monitor/exposition.h"
#include <stdatomic.h>
#include <stdlib.h>

#define NAME "rowbridge_request_duration_seconds"

static const struct {
    int64_t most_us;
    const char *label;
} BUCKETS[] = {
    {25, "2.5e-05"}, {100, "0.0001"},  {250, "0.00025"}, {1000, "0.001"},  {2500, "0.0025"}, {5000, "0.005"},
    {10000, "0.01"}, {25000, "0.025"}, {50000, "0.05"},  {100000, "0.1"},  {250000, "0.25"}, {500000, "0.5"},
    {1000000, "1"},  {2500000, "2.5"}, {10000000, "10"}, {30000000, "30"}, {0, "+Inf"},
};

typedef struct latency_series {
    latency_labels labels;
    _Atomic uint64_t total_ns;
    _Atomic uint64_t counts[COUNT_OF(BUCKETS)]; /* Not cumulative. */
} series;

/* Fills an empty slot, and returns its series, which is another thread's if that was first. */
static series *claim(_Atomic(series *) *slot, latency_labels labels)
{
    series *first = NULL;
    series *made = calloc(1, sizeof *made);
    if (made == NULL)
        return NULL;
    made->labels = labels;
    if (atomic_compare_exchange_strong(slot, &first, made))
        return made;
    free(made);
    return first;
}

static series *find(latency_table *table, latency_labels labels)
{
    const uintptr_t hash = (uintptr_t)labels.route + 31 * (uintptr_t)labels.method + 131 * (uintptr_t)labels.plan;
    for (size_t i = 0; i < LATENCY_SERIES_MAX; i++) {
        _Atomic(series *) *slot = &table->slots[(hash + i) % LATENCY_SERIES_MAX];
        series *s = atomic_load(slot);
        s = s != NULL ? s : claim(slot, labels);
        if (s == NULL || memcmp(&s->labels, &labels, sizeof labels) == 0)
            return s;
    }
    return NULL;
}

void latency_record(latency_table *table, latency_labels labels, int64_t took_ns)
{
    series *s = find(table, labels);
    if (s == NULL)
        return;
    size_t bucket = 0;
    while (bucket + 1 < COUNT_OF(BUCKETS) && took_ns > BUCKETS[bucket].most_us * 1000)
        bucket++;
    atomic_fetch_add_explicit(&s->counts[bucket], 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&s->total_ns, (uint64_t)took_ns, memory_order_relaxed);
}

static void expose_series(buffer *out, const series *s)
{
    exposition_label labels[] = {
        {"route", s->labels.route}, {"method", s->labels.method}, {"plan", s->labels.plan}, {"le", NULL}, {0}};
    exposition_label *bound = &labels[COUNT_OF(labels) - 2];
    uint64_t count = 0;
    for (size_t i = 0; i < COUNT_OF(BUCKETS); i++) {
        count += s->counts[i];
        bound->value = BUCKETS[i].label;
        exposition_sample(out, NAME "_bucket", labels, (double)count);
    }
    bound->name = NULL;
    exposition_sample(out, NAME "_sum", labels, (double)s->total_ns / 1e9);
    exposition_sample(out, NAME "_count", labels, (double)count);
}

void latency_expose(buffer *out, latency_table *table)
{
    exposition_histogram(out, NAME, "Time that a route ran; plan is store or index for a search, and else none.");
    for (size_t i = 0; i < LATENCY_SERIES_MAX; i++) {
        const series *s = atomic_load(&table->slots[i]);
        if (s != NULL)
            expose_series(out, s);
    }
}

void latency_free(latency_table *table)
{
    for (size_t i = 0; i < LATENCY_SERIES_MAX; i++)
        free(atomic_exchange(&table->slots[i], NULL));
}
