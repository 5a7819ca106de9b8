/* Which cores long work may use. A stream of searches is the process's, so this is a program of its own. */
#include "store/base/clock.h"
#include "store/base/pace.h"
#include "tests/support/check.h"
#include <sched.h>

enum { PATIENCE_MS = 30000 };

static int count_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : -1;
}

/* How many cores a thread has at each point. */
typedef struct counts {
    int all, searched, after_inner, restored, unsearched;
} counts;

/* Gives way, again and again, until that leaves `wanted` cores. */
static pace give_way_until(int wanted, bool searching)
{
    const pace before = pace_give_way();
    for (const int64_t until_ms = clock_elapsed_ms() + PATIENCE_MS;
         count_cores() != wanted && clock_elapsed_ms() < until_ms; clock_sleep_ms(1)) {
        if (searching)
            pace_note_search();
        pace_give_way();
    }
    return before;
}

static void *work(void *context)
{
    counts *c = context;
    const pace before = give_way_until(c->all - 1, true);
    c->searched = count_cores();
    pace_restore(give_way_until(c->all - 1, true));
    c->after_inner = count_cores();
    pace_restore(before);
    c->restored = count_cores();
    give_way_until(c->all, false);
    c->unsearched = count_cores();
    return NULL;
}

static void long_work_spares_a_core_only_while_searches_come(void **state)
{
    (void)state;
    counts c = {.all = count_cores()};
    if (c.all < 2) {
        print_message("skipped: it needs two cores\n");
        skip();
    }
    pthread_t thread;
    require(pthread_create(&thread, NULL, work, &c) == 0);
    pthread_join(thread, NULL);
    assert_int_equal(c.searched, c.all - 1);
    assert_int_equal(c.after_inner, c.all - 1);
    assert_int_equal(c.restored, c.all);
    assert_int_equal(c.unsearched, c.all);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(long_work_spares_a_core_only_while_searches_come)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
