#include "indexer/embedded/merger.h"
#include "indexer/segment/merge.h"
#include "store/base/log.h"
#include "store/base/pace.h"
#include "store/base/resident.h"
#include <malloc.h>

enum { IDLE_AFTER_MS = 1500, RETRY_AFTER_MS = 10000, WAIT_STEP_MS = 50, SLEEP_MS = 60000, SEGMENTS_LEFT_MAX = 24 };

static status write_merged(env_file *file, void *job, error_info *err)
{
    return segment_merge_to_file(file, job, err);
}

static status merge_inputs(member *out, generation *g, segment_merge *job, const member_set *inputs, error_info *err)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < inputs->count; i++)
        bytes += embedded_policy_live_bytes(&inputs->items[i]);
    if (bytes >= SEGMENT_STORED_BYTES)
        return generation_store(out, g, write_merged, job, err);
    segment *merged;
    const status rc = segment_merge_to_memory(&merged, job, err);
    if (rc == STATUS_OK)
        *out = member_of(merged, atomic_fetch_add(&g->next_number, 1), false);
    return rc;
}

/* `now` is NULL if the input has lost every document. */
static bool carry_deletes(member *merged, const member *before, const member *now, const uint32_t *new_docs)
{
    if (now != NULL && now->docs.live_count == before->docs.live_count)
        return true;
    const uint32_t doc_count = segment_doc_count(before->docs.segment);
    for (uint32_t doc = 0; doc < doc_count; doc++)
        if (new_docs[doc] != DOC_NONE && (now == NULL || !live_segment_has(&now->docs, doc)) &&
            !member_delete(merged, new_docs[doc]))
            return false;
    return true;
}

static status install(generation *g, member *merged, const member_set *inputs, uint32_t *const *new_docs,
                      error_info *err)
{
    for (size_t i = 0; i < inputs->count; i++)
        if (!carry_deletes(merged, &inputs->items[i], members_find(&g->working, inputs->items[i].number), new_docs[i]))
            return error_no_memory(err);
    if (!members_add(&g->working, merged))
        return error_no_memory(err);
    g->uncommitted = true;
    for (size_t i = 0; i < inputs->count; i++) {
        member *input = members_find(&g->working, inputs->items[i].number);
        if (input != NULL)
            generation_retire(g, input);
    }
    return generation_republish(g, err);
}

static void mark_merging(generation *g, const member_set *inputs, bool merging)
{
    for (size_t i = 0; i < inputs->count; i++) {
        member *m = members_find(&g->working, inputs->items[i].number);
        if (m != NULL)
            m->merging = merging;
    }
}

/* Called with the lock held, which it gives up meanwhile. STATUS_DONE if no merge is due. */
static status merge_once(generation *g, merge_goal goal, const deadline *limit, error_info *err)
{
    member *chosen[MERGE_WIDTH_MAX];
    live_segment docs[MERGE_WIDTH_MAX];
    const size_t count = embedded_policy_choose(chosen, &g->working, goal, g->memory_bytes);
    if (count == 0)
        return STATUS_DONE;
    member_set inputs = {0};
    for (size_t i = 0; i < count; i++) {
        docs[i] = chosen[i]->docs;
        if (!members_add(&inputs, chosen[i])) {
            members_free(&inputs);
            return error_no_memory(err);
        }
    }
    mark_merging(g, &inputs, true);
    pthread_mutex_unlock(&g->lock);

    resident_expect_reads();
    arena memory = {0};
    segment_merge job = {.inputs = docs, .count = count, .limit = limit, .memory = &memory};
    member merged = {0};
    status rc = merge_inputs(&merged, g, &job, &inputs, err);

    pthread_mutex_lock(&g->lock);
    mark_merging(g, &inputs, false);
    if (rc == STATUS_OK)
        rc = install(g, &merged, &inputs, job.new_docs, err);
    if (goal != MERGE_SMALL)
        pthread_cond_broadcast(&g->changed);
    member_release(&merged);
    members_free(&inputs);
    arena_free(&memory);
    return generation_note(g, rc);
}

static bool any_merging(const generation *g)
{
    for (size_t i = 0; i < g->working.count; i++)
        if (g->working.items[i].merging)
            return true;
    return false;
}

status embedded_merger_run(generation *g, merge_goal goal, const deadline *limit, error_info *err)
{
    status rc = STATUS_OK;
    pthread_mutex_lock(&g->lock);
    while (rc == STATUS_OK) {
        if (goal == MERGE_FULLY && any_merging(g)) {
            clock_wait_until(&g->changed, &g->lock, clock_elapsed_ms() + WAIT_STEP_MS);
            rc = deadline_check(limit, err);
        } else {
            rc = merge_once(g, goal, limit, err);
        }
    }
    pthread_mutex_unlock(&g->lock);
    return rc == STATUS_DONE ? STATUS_OK : rc;
}

static bool is_closing(void *context)
{
    const generation *g = context;
    return atomic_load(&g->closing);
}

/* An idle merge is larger than the memory allows beside a load, so it gives way to one. */
static bool is_closing_or_loading(void *context)
{
    const generation *g = context;
    return is_closing(context) || atomic_load(&g->loading);
}

/* Returns when to look again, unless woken. */
static int64_t merge_in_background(generation *g)
{
    const int64_t idle_at_ms = g->written_ms + IDLE_AFTER_MS;
    const bool idle = clock_elapsed_ms() >= idle_at_ms;
    const deadline limit = {.abandoned = idle ? is_closing_or_loading : is_closing, .context = g};
    atomic_store(&g->loading, false);
    error_info err;
    status rc = merge_once(g, idle ? MERGE_IDLE : MERGE_STEADY, &limit, &err);
    if (idle && rc != STATUS_CANCELLED) {
        /* glibc would keep what the load and the merge have freed. */
        pthread_mutex_unlock(&g->lock);
        malloc_trim(0);
        pthread_mutex_lock(&g->lock);
    }
    if (rc == STATUS_DONE && idle && g->written_ms + IDLE_AFTER_MS != idle_at_ms)
        return 0; /* A write came meanwhile, and its wake-up may have been missed. */
    if (rc == STATUS_DONE)
        return idle ? clock_elapsed_ms() + SLEEP_MS : idle_at_ms;
    if (rc == STATUS_OK && g->retired.size != 0) {
        pthread_mutex_unlock(&g->lock);
        rc = generation_commit(g, 0, &err);
        pthread_mutex_lock(&g->lock);
    }
    if (rc == STATUS_OK || rc == STATUS_CANCELLED)
        return 0;
    log_write(LOG_WARN, "merging index segments: %s", err.message);
    const int64_t retry_at_ms = clock_elapsed_ms() + RETRY_AFTER_MS;
    while (!is_closing(g) && clock_wait_until(&g->changed, &g->lock, retry_at_ms))
        continue;
    return 0;
}

static void *merger_main(void *context)
{
    generation *g = context;
    pthread_mutex_lock(&g->lock);
    while (!is_closing(g)) {
        pace_give_way();
        g->merger_due_ms = merge_in_background(g);
        if (g->merger_due_ms != 0 && !is_closing(g))
            clock_wait_until(&g->changed, &g->lock, g->merger_due_ms);
        g->merger_due_ms = 0;
    }
    pthread_mutex_unlock(&g->lock);
    return NULL;
}

void embedded_merger_wake(generation *g)
{
    member *chosen[MERGE_WIDTH_MAX];
    pthread_mutex_lock(&g->lock);
    if (!g->has_merger) {
        if (embedded_policy_choose(chosen, &g->working, MERGE_IDLE, g->memory_bytes) != 0)
            g->has_merger = pthread_create(&g->merger, NULL, merger_main, g) == 0;
    } else if (g->merger_due_ms > clock_elapsed_ms() + IDLE_AFTER_MS ||
               embedded_policy_choose(chosen, &g->working, MERGE_STEADY, g->memory_bytes) != 0) {
        pthread_cond_broadcast(&g->changed);
    }
    pthread_mutex_unlock(&g->lock);
}

void embedded_merger_stop(generation *g, bool stays)
{
    pthread_mutex_lock(&g->lock);
    const bool crowded = stays && g->has_merger && g->working.count > SEGMENTS_LEFT_MAX && !atomic_load(&g->lost);
    while (crowded && any_merging(g))
        pthread_cond_wait(&g->changed, &g->lock);
    atomic_store(&g->closing, true);
    pthread_cond_broadcast(&g->changed);
    pthread_mutex_unlock(&g->lock);
    if (g->has_merger)
        pthread_join(g->merger, NULL);
    error_info err;
    if (crowded &&
        (embedded_merger_run(g, MERGE_STEADY, NULL, &err) != STATUS_OK || generation_commit(g, 0, &err) != STATUS_OK))
        log_write(LOG_WARN, "merging index segments: %s", err.message);
}
