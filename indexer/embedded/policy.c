#include "indexer/embedded/policy.h"
#include <stdlib.h>

enum { SIZE_FLOOR_BYTES = 4096, DELETED_PERCENT_MAX = 30 };

/* A merge maps its inputs and holds a whole field, so it may make a segment of this share of the memory:
 * less while memtables and builders need theirs too, but so that two of those can still be joined. */
enum { MERGE_SHARE = 13, STEADY_MERGE_SHARE = 2 * MERGE_SHARE };

/* How many times its largest input a merge must come to. */
static const uint64_t GROWTH[] = {
    [MERGE_SMALL] = 4, [MERGE_UNSAVED] = 1, [MERGE_STEADY] = 6, [MERGE_IDLE] = 2, [MERGE_FULLY] = 1};

uint64_t embedded_policy_live_bytes(const member *m)
{
    return segment_bytes(m->docs.segment) * m->docs.live_count / segment_doc_count(m->docs.segment);
}

static uint64_t weight(const member *m)
{
    const uint64_t bytes = embedded_policy_live_bytes(m);
    return bytes > SIZE_FLOOR_BYTES ? bytes : SIZE_FLOOR_BYTES;
}

static int compare_weights(const void *a, const void *b)
{
    const uint64_t x = weight(*(member *const *)a);
    const uint64_t y = weight(*(member *const *)b);
    return (x > y) - (x < y);
}

static bool is_candidate(const member *m, merge_goal goal)
{
    if (m->merging || m->docs.live_count == 0)
        return false;
    if (goal == MERGE_SMALL)
        return segment_bytes(m->docs.segment) < SEGMENT_SMALL_BYTES;
    return goal != MERGE_UNSAVED || !m->saved;
}

static bool is_wasteful(const member *m, merge_goal goal)
{
    const uint64_t doc_count = segment_doc_count(m->docs.segment);
    const uint64_t deleted = doc_count - m->docs.live_count;
    if (goal == MERGE_FULLY)
        return deleted != 0;
    return goal >= MERGE_STEADY && deleted * 100 > doc_count * DELETED_PERCENT_MAX &&
           segment_bytes(m->docs.segment) >= SEGMENT_SMALL_BYTES;
}

/* sorted[top] and as many of the next smaller as fit. */
static size_t choose_from(member **chosen, member *const *sorted, size_t top, merge_goal goal, uint64_t bytes_max)
{
    uint64_t total = weight(sorted[top]);
    size_t count = 0;
    bool full = false;
    chosen[count++] = sorted[top];
    for (size_t i = top; i > 0 && count < MERGE_WIDTH_MAX; i--) {
        if (total + weight(sorted[i - 1]) > bytes_max) {
            full = true;
            continue;
        }
        total += weight(sorted[i - 1]);
        chosen[count++] = sorted[i - 1];
    }
    const uint64_t growth = full && GROWTH[goal] > GROWTH[MERGE_IDLE] ? GROWTH[MERGE_IDLE] : GROWTH[goal];
    /* Where only two fit, they never come to twice the larger. */
    const uint64_t least = full && goal == MERGE_IDLE ? weight(sorted[top]) / 2 * 3 : growth * weight(sorted[top]);
    return is_wasteful(sorted[top], goal) || (count > 1 && total >= least) ? count : 0;
}

size_t embedded_policy_choose(member *chosen[MERGE_WIDTH_MAX], const member_set *set, merge_goal goal,
                              uint64_t memory_bytes)
{
    const uint64_t bytes_max = memory_bytes / (goal == MERGE_STEADY ? STEADY_MERGE_SHARE : MERGE_SHARE);
    member **sorted = (member **)calloc(set->count + 1, sizeof(member *));
    if (sorted == NULL)
        return 0;
    size_t candidates = 0;
    for (size_t i = 0; i < set->count; i++)
        if (is_candidate(&set->items[i], goal))
            sorted[candidates++] = &set->items[i];
    qsort((void *)sorted, candidates, sizeof(member *), compare_weights);
    size_t count = 0;
    for (size_t top = candidates; count == 0 && top > 0; top--)
        count = choose_from(chosen, sorted, top - 1, goal, bytes_max);
    free((void *)sorted);
    return count;
}
