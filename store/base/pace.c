#include "store/base/pace.h"
#include "store/base/clock.h"
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SHORT_SLICE_NS = 100 * 1000, LONG_SLICE_NS = 100 * 1000 * 1000 }; /* The kernel's limits. */
enum { STREAM_GAP_MS_MAX = 25, STREAM_LASTS_MS = 200 };

/* The first version of the kernel's sched_attr, which glibc declares only from 2.41 on. */
typedef struct scheduling {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t slice_ns, deadline_ns, period_ns;
} scheduling;

/* The cores are the process's, so these are too. */
static _Atomic int64_t searched_ms, stream_ends_ms;
static _Thread_local bool giving_way;

/* Returns the one before. A thread that its program has given another policy is left alone. */
static uint64_t set_slice(uint64_t slice_ns)
{
    scheduling own = {0};
    if (syscall(SYS_sched_getattr, 0, &own, sizeof own, 0) != 0 || own.policy != SCHED_OTHER)
        return 0;
    const uint64_t before_ns = own.slice_ns;
    own.slice_ns = slice_ns;
    syscall(SYS_sched_setattr, 0, &own, 0);
    return before_ns;
}

/* Returns how many. The process's cores are taken to be its first thread's. */
static unsigned list_cores(cpu_set_t *out)
{
    return sched_getaffinity(getpid(), sizeof *out, out) == 0 ? (unsigned)CPU_COUNT(out) : 1;
}

unsigned pace_cores(void)
{
    cpu_set_t cores;
    return list_cores(&cores);
}

/* A process that has seen no stream of searches, such as a program that embeds us, keeps whatever it has chosen. */
static void choose_cores(bool spare_one)
{
    cpu_set_t cores;
    if (stream_ends_ms == 0 || list_cores(&cores) < 2)
        return;
    size_t first = 0;
    while (!CPU_ISSET(first, &cores))
        first++;
    if (spare_one && gettid() != getpid())
        CPU_CLR(first, &cores);
    sched_setaffinity(0, sizeof cores, &cores);
}

void pace_overtake(void)
{
    set_slice(SHORT_SLICE_NS);
    choose_cores(false);
}

void pace_note_search(void)
{
    const int64_t now_ms = clock_elapsed_ms();
    if (searched_ms != now_ms && now_ms - atomic_exchange(&searched_ms, now_ms) <= STREAM_GAP_MS_MAX)
        stream_ends_ms = now_ms + STREAM_LASTS_MS;
}

pace pace_give_way(void)
{
    const pace before = {.was_normal = !giving_way, .slice_ns = giving_way ? 0 : set_slice(LONG_SLICE_NS)};
    giving_way = true;
    choose_cores(clock_elapsed_ms() < stream_ends_ms);
    return before;
}

void pace_restore(pace before)
{
    if (!before.was_normal)
        return;
    giving_way = false;
    set_slice(before.slice_ns);
    choose_cores(false);
}
