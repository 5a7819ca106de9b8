#include "store/base/pace.h"
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SHORT_SLICE_NS = 100 * 1000, LONG_SLICE_NS = 100 * 1000 * 1000 }; /* The kernel's limits. */

/* The first version of the kernel's sched_attr, which glibc declares only from 2.41 on. */
typedef struct scheduling {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t slice_ns, deadline_ns, period_ns;
} scheduling;

static pace set_slice(uint64_t slice_ns)
{
    scheduling own = {0};
    if (syscall(SYS_sched_getattr, 0, &own, sizeof own, 0) != 0 || own.policy != SCHED_OTHER ||
        own.slice_ns == slice_ns)
        return (pace){0};
    const pace before = {own.slice_ns};
    own.slice_ns = slice_ns;
    return syscall(SYS_sched_setattr, 0, &own, 0) == 0 ? before : (pace){0};
}

void pace_overtake(void)
{
    set_slice(SHORT_SLICE_NS);
}

pace pace_give_way(void)
{
    return set_slice(LONG_SLICE_NS);
}

void pace_restore(pace before)
{
    if (before.slice_ns != 0)
        set_slice(before.slice_ns);
}

unsigned pace_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (unsigned)CPU_COUNT(&cores) : 1;
}
