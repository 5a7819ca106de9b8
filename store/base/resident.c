#include "store/base/resident.h"
#include "store/base/buffer.h"
#include "store/base/clock.h"
#include "store/base/pace.h"
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    POLL_MS = 3,
    QUIET_POLLS = 300,
    STEP_BYTES = 4 * 1024 * 1024,
    HEAP_GROWTH_BYTES = 16 * 1024 * 1024,
    LEAST_SHARE = 5
};

/* The resident size is the process's, so there is one of these. */
static struct {
    pthread_mutex_t lock; /* Held while pages are dropped: their addresses must not be put to another use. */
    pthread_cond_t woken;
    slice *mappings;
    size_t count, capacity;
    size_t hand, hand_offset; /* The next pages to go. */
    bool has_thread;
    atomic_uint_fast64_t target_bytes, mapped_bytes;
    atomic_bool expected; /* Since the watcher last found all quiet. */
} watch = {.lock = PTHREAD_MUTEX_INITIALIZER, .woken = PTHREAD_COND_INITIALIZER};

resident_usage resident_measure(void)
{
    char text[128] = "";
    const int statm = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    if (statm < 0)
        return (resident_usage){0};
    const ssize_t size = read(statm, text, sizeof text - 1);
    close(statm);
    if (size <= 0)
        return (resident_usage){0};
    uint64_t pages[3]; /* Of addresses; resident; and of those, of files. */
    char *at = text;
    for (size_t i = 0; i < COUNT_OF(pages); i++)
        pages[i] = strtoull(at, &at, 10);
    const uint64_t page_bytes = (uint64_t)sysconf(_SC_PAGESIZE);
    return (resident_usage){pages[1] * page_bytes, pages[2] * page_bytes};
}

static bool is_over(resident_usage now)
{
    const uint64_t target_bytes = watch.target_bytes;
    return now.resident_bytes > target_bytes && now.file_bytes > target_bytes / LEAST_SHARE;
}

/* Returns how many bytes it passed over. */
static size_t drop_step(void)
{
    size_t size = 0;
    pthread_mutex_lock(&watch.lock);
    if (watch.count != 0) {
        if (watch.hand >= watch.count || watch.hand_offset >= watch.mappings[watch.hand].size) {
            watch.hand = (watch.hand + 1) % watch.count;
            watch.hand_offset = 0;
        }
        const slice rest = slice_drop(watch.mappings[watch.hand], watch.hand_offset);
        size = rest.size < STEP_BYTES ? rest.size : STEP_BYTES;
        madvise((void *)rest.data, size, MADV_DONTNEED);
        watch.hand_offset += size;
    }
    pthread_mutex_unlock(&watch.lock);
    return size;
}

/* Goes round once at most, since other files than ours may be what is resident. */
static resident_usage trim_mappings(void)
{
    resident_usage now = resident_measure();
    for (uint64_t passed = 0; is_over(now) && passed < watch.mapped_bytes; now = resident_measure())
        passed += drop_step();
    return now;
}

/* glibc keeps what one thread has freed for that thread, on top of what every other has kept. Giving it back
 * holds up allocations, so it is done only when the heap has grown since it was `least_bytes`. Returns the new least.
 */
static uint64_t trim_heap(resident_usage now, uint64_t least_bytes)
{
    if (now.resident_bytes > watch.target_bytes &&
        now.resident_bytes - now.file_bytes > least_bytes + HEAP_GROWTH_BYTES) {
        malloc_trim(0);
        now = resident_measure();
        return now.resident_bytes - now.file_bytes;
    }
    const uint64_t heap_bytes = now.resident_bytes - now.file_bytes;
    return heap_bytes < least_bytes ? heap_bytes : least_bytes;
}

static void watch_until_quiet(void)
{
    uint64_t file_bytes = 0, heap_bytes = 0;
    for (int quiet_polls = 0; quiet_polls < QUIET_POLLS; clock_sleep_ms(POLL_MS)) {
        const resident_usage now = trim_mappings();
        heap_bytes = trim_heap(now, heap_bytes);
        quiet_polls = now.file_bytes == file_bytes ? quiet_polls + 1 : 0;
        file_bytes = now.file_bytes;
    }
}

static void *watcher_main(void *unused)
{
    pace_overtake();
    for (;;) {
        watch_until_quiet();
        pthread_mutex_lock(&watch.lock);
        watch.expected = false;
        while (!watch.expected)
            pthread_cond_wait(&watch.woken, &watch.lock);
        pthread_mutex_unlock(&watch.lock);
    }
    return unused;
}

static bool start_watcher(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    const bool started = pthread_create(&thread, NULL, watcher_main, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started)
        pthread_detach(thread);
    return started;
}

void resident_expect_reads(void)
{
    if (watch.expected || watch.target_bytes == 0 || watch.mapped_bytes <= watch.target_bytes / LEAST_SHARE)
        return;
    pthread_mutex_lock(&watch.lock);
    watch.has_thread = watch.has_thread || start_watcher();
    watch.expected = watch.has_thread;
    pthread_cond_signal(&watch.woken);
    pthread_mutex_unlock(&watch.lock);
}

void resident_trim(void)
{
    if (watch.expected)
        trim_mappings();
}

void resident_limit(uint64_t target_bytes)
{
    watch.target_bytes = target_bytes;
}

/* One that cannot be noted is merely not trimmed. */
void resident_add(slice mapping)
{
    pthread_mutex_lock(&watch.lock);
    if (array_reserve(watch.mappings, watch.capacity, watch.count + 1)) {
        watch.mappings[watch.count++] = mapping;
        watch.mapped_bytes += mapping.size;
    }
    pthread_mutex_unlock(&watch.lock);
    resident_expect_reads();
}

void resident_remove(slice mapping)
{
    pthread_mutex_lock(&watch.lock);
    for (size_t i = 0; i < watch.count; i++) {
        if (watch.mappings[i].data == mapping.data) {
            watch.mappings[i] = watch.mappings[--watch.count];
            watch.mapped_bytes -= mapping.size;
            watch.hand_offset = i == watch.hand ? 0 : watch.hand_offset;
            break;
        }
    }
    pthread_mutex_unlock(&watch.lock);
}

bool resident_load(slice bytes)
{
    const size_t lead = (uintptr_t)bytes.data % (size_t)sysconf(_SC_PAGESIZE);
    return bytes.size == 0 || madvise((void *)(bytes.data - lead), lead + bytes.size, MADV_POPULATE_READ) == 0 ||
           (errno != EFAULT && errno != EHWPOISON);
}
