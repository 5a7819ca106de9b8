#include "query/search/turns.h"
#include "store/base/pace.h"
#include "tests/support/check.h"
#include <stdlib.h>

typedef struct search {
    deadline limit;
    search_turn turn;
} search;

static void begin_long(search *s)
{
    search_turn_begin(&s->turn, &s->limit);
    s->turn.began_ms -= SEARCH_SHORT_MS + 1;
}

static void *run_long(void *has_run)
{
    search s = {0};
    begin_long(&s);
    *(atomic_bool *)has_run = deadline_check(&s.limit, &(error_info){0}) == STATUS_OK;
    search_turn_end(&s.turn);
    return NULL;
}

static bool leaves_when_asked_again(void *asked)
{
    return ++*(int *)asked > 1;
}

static void only_long_searches_wait_and_only_while_they_are_wanted(void **state)
{
    (void)state;
    const size_t count = SEARCH_TURNS_PER_CORE * pace_cores();
    search *running = calloc(count, sizeof *running);
    require(running != NULL);
    for (size_t i = 0; i < count; i++) {
        begin_long(&running[i]);
        assert_ok(deadline_check(&running[i].limit, &err));
    }
    atomic_bool has_run = false;
    pthread_t waiting;
    require(pthread_create(&waiting, NULL, run_long, &has_run) == 0);

    search s = {0};
    search_turn_begin(&s.turn, &s.limit);
    s.turn.began_ms += 60 * 1000; /* So that it stays short on the slowest machine. */
    assert_ok(deadline_check(&s.limit, &err));
    search_turn_end(&s.turn);

    int asked = 0;
    s.limit = (deadline){.abandoned = leaves_when_asked_again, .context = &asked};
    begin_long(&s);
    assert_status(STATUS_CANCELLED, deadline_check(&s.limit, &err), "cancelled");
    search_turn_end(&s.turn);

    s.limit = (deadline){.at_ms = clock_elapsed_ms() + 20};
    begin_long(&s);
    (void)deadline_check(&s.limit, &(error_info){0});
    assert_status(STATUS_TIMEOUT, deadline_check(&s.limit, &err), "timeout");
    search_turn_end(&s.turn);

    assert_false(has_run);
    search_turn_end(&running[0].turn);
    pthread_join(waiting, NULL);
    assert_true(has_run);
    for (size_t i = 1; i < count; i++)
        search_turn_end(&running[i].turn);
    free(running);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_long_searches_wait_and_only_while_they_are_wanted)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
