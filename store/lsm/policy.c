#include "store/lsm/policy.h"

enum {
    FAN_IN = 12,
    UNTIDY_FAN_IN = 4,
    RESTING_FAN_IN = 2,
    WORTHWHILE_BYTES = 4 << 20,    /* Smaller runs stay in the cache, and wait until they are many. */
    CLOSING_BYTES_MAX = 256 << 20, /* A larger merge would hold up a command, and can wait. */
    ENTRIES_PER_TOMBSTONE = 4,
    PASSES_PER_REWRITE = 8, /* Rewriting an entry, or USUAL_ENTRY_BYTES, costs as much as passing this many. */
    USUAL_ENTRY_BYTES = 256,
    PURGE_OVERHEAD_ENTRIES = 1 << 16, /* Its syncs, and its memtable. */
    CHANGE_RUNS_TIDY_MAX = 16,
};

typedef run_window window_rule(run_list runs, size_t first);

/* For as long as the next run is at most twice the largest before it. */
static run_window of_like_size(run_list runs, size_t first)
{
    run_window window = {.first = first};
    uint64_t largest = runs.items[first]->plain_bytes;
    for (size_t i = first; i < runs.count && runs.items[i]->plain_bytes <= 2 * largest; i++, window.count++) {
        window.plain_bytes += runs.items[i]->plain_bytes;
        largest = runs.items[i]->plain_bytes > largest ? runs.items[i]->plain_bytes : largest;
    }
    return window;
}

/* For as long as the next run is at most twice all before it, or may have lost a good part of its rows to them. */
static run_window worth_absorbing(run_list runs, size_t first)
{
    run_window window = {.first = first};
    uint64_t tombstones = 0;
    for (size_t i = first; i < runs.count; i++, window.count++) {
        const run *r = runs.items[i];
        if (i > first && r->plain_bytes > 2 * window.plain_bytes && r->entry_count > ENTRIES_PER_TOMBSTONE * tombstones)
            break;
        window.plain_bytes += r->plain_bytes;
        tombstones += r->tombstone_count;
    }
    return window;
}

static run_window first_window(run_list runs, window_rule *rule, size_t least_count, uint64_t least_bytes)
{
    for (size_t first = 0; first + least_count <= runs.count; first++) {
        const run_window window = rule(runs, first);
        if (window.count >= least_count && window.plain_bytes >= least_bytes)
            return window;
    }
    return (run_window){0};
}

static run_window cheapest_window(run_list runs)
{
    run_window best = {.plain_bytes = UINT64_MAX};
    for (size_t first = 0; first + UNTIDY_FAN_IN <= runs.count; first++) {
        run_window window = {first, UNTIDY_FAN_IN, 0};
        for (size_t i = first; i < first + UNTIDY_FAN_IN; i++)
            window.plain_bytes += runs.items[i]->plain_bytes;
        best = window.plain_bytes < best.plain_bytes ? window : best;
    }
    return best;
}

run_window lsm_policy_choose_compaction(run_list runs, table_state state)
{
    const bool untidy = runs.count > (state == TABLE_BUSY ? RUNS_BUSY_MAX : RUNS_TIDY_MAX);
    run_window window = {0};
    if (state == TABLE_AT_REST)
        window = first_window(runs, worth_absorbing, RESTING_FAN_IN, WORTHWHILE_BYTES);
    if (window.count == 0)
        window = first_window(runs, of_like_size, untidy ? UNTIDY_FAN_IN : FAN_IN, 0);
    if (window.count == 0 && untidy)
        window = cheapest_window(runs);
    const bool can_wait = runs.count <= RUNS_BUSY_MAX && window.plain_bytes > CLOSING_BYTES_MAX;
    return state == TABLE_CLOSING && can_wait ? (run_window){0} : window;
}

bool lsm_policy_wants_purge(run_list runs, uint64_t dead_passed)
{
    uint64_t cost = PURGE_OVERHEAD_ENTRIES;
    for (size_t i = 0; i < runs.count; i++)
        cost += runs.items[i]->entry_count + runs.items[i]->plain_bytes / USUAL_ENTRY_BYTES;
    return dead_passed >= cost * PASSES_PER_REWRITE;
}

size_t lsm_policy_changes_to_absorb(run_list changes)
{
    if (changes.count < CHANGE_RUNS_TIDY_MAX)
        return 0;
    const size_t similar = of_like_size(changes, 0).count;
    return similar > 1 ? similar : 2;
}
