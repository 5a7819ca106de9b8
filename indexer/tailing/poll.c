#include "indexer/tailing/poll.h"
#include "store/base/intern.h"
#include "store/base/log.h"
#include <xxhash.h>

enum {
    OVERLAP_MS = 5000,
    WIDE_OVERLAP_MS = 60000,
    WIDE_EVERY_MS = 60000,
    TOUCH_KEYS_MAX = 4096,
    TOUCH_BYTES_MAX = 1024 * 1024,
    SIGHTINGS_MAX = 500000, /* Past that, a row may be indexed a few times over. */
};

typedef struct poller {
    indexer *ix;
    bool has_warned;     /* Since the last good poll. */
    int64_t wide_ms;     /* When the last wide poll began... */
    int64_t wide_due_ms; /* ...and when, on clock_elapsed_ms, the next should. */
    /* Hashes of key and stamps: since that poll began, and in the period before. */
    intern_table sightings, earlier_sightings;

    /* Rows that the store has yet to note, and so are no sightings yet. */
    slice keys[TOUCH_KEYS_MAX];
    uint64_t marks[TOUCH_KEYS_MAX]; /* 0 for one that no later poll will see. */
    size_t count;
    arena key_memory;

    /* The oldest poll whose rows the live generation has yet to take. */
    int64_t owed_ms;
    uint64_t owed_seq;
} poller;

static void remember(poller *p, uint64_t mark)
{
    if (mark != 0 && p->sightings.count < SIGHTINGS_MAX)
        (void)intern_add(&p->sightings, slice_of(&mark, sizeof mark));
}

static status touch_found(poller *p, error_info *err)
{
    rows_store *store = p->ix->table.store;
    const status rc = p->count > 0 ? store->shared->touch(store, p->keys, p->count, err) : STATUS_OK;
    for (size_t i = 0; rc == STATUS_OK && i < p->count; i++)
        remember(p, p->marks[i]);
    if (rc == STATUS_OK && p->count > 0)
        core_ring(p->ix, BELL_WORK);
    p->count = 0;
    arena_reset(&p->key_memory);
    return rc;
}

static status consider(poller *p, const row *r, int64_t now_ms, error_info *err)
{
    const uint64_t mark = XXH3_64bits_withSeed(r->key.data, r->key.size, r->seq);
    if (intern_find(&p->sightings, slice_of(&mark, sizeof mark)) != INTERN_NONE)
        return STATUS_OK;
    if (intern_find(&p->earlier_sightings, slice_of(&mark, sizeof mark)) != INTERN_NONE) {
        remember(p, mark);
        return STATUS_OK;
    }
    if (!arena_copy(&p->keys[p->count], &p->key_memory, r->key))
        return error_no_memory(err);
    p->marks[p->count++] = r->written_ms >= now_ms - WIDE_EVERY_MS - WIDE_OVERLAP_MS ? mark : 0;
    return p->count == TOUCH_KEYS_MAX || p->key_memory.bytes > TOUCH_BYTES_MAX ? touch_found(p, err) : STATUS_OK;
}

/* The window has an end, or a table whose stamps are no times at all would be read whole at each poll. */
static status read_window(poller *p, int64_t since_ms, int64_t now_ms, error_info *err)
{
    rows_store *store = p->ix->table.store;
    rows_feed *written;
    status rc = store->shared->written(store, &written, since_ms > 0 ? since_ms : 0, now_ms + WIDE_OVERLAP_MS, err);
    if (rc != STATUS_OK)
        return rc;
    for (row r; rc == STATUS_OK && (rc = written->next(written, &r, err)) == STATUS_OK;)
        if ((rc = deadline_check(&p->ix->until_closing, err)) == STATUS_OK)
            rc = consider(p, &r, now_ms, err);
    written->close(written);
    return rc == STATUS_DONE ? touch_found(p, err) : rc;
}

static int64_t earlier(int64_t a_ms, int64_t b_ms)
{
    return a_ms < b_ms ? a_ms : b_ms;
}

static status poll_once(poller *p, int64_t last_ms, int64_t now_ms, error_info *err)
{
    const bool is_wide = clock_elapsed_ms() >= p->wide_due_ms;
    const int64_t since_ms = is_wide ? earlier(p->wide_ms, last_ms) - WIDE_OVERLAP_MS : last_ms - OVERLAP_MS;
    if (is_wide && p->sightings.count > 0) {
        intern_free(&p->earlier_sightings);
        p->earlier_sightings = p->sightings;
        p->sightings = (intern_table){0};
    }
    /* Our own clock may have gone back. */
    const status rc = read_window(p, earlier(since_ms, now_ms - OVERLAP_MS), now_ms, err);
    if (rc == STATUS_OK && is_wide) {
        p->wide_ms = now_ms;
        p->wide_due_ms = clock_elapsed_ms() + WIDE_EVERY_MS;
    }
    return rc;
}

/* With the lock held. A successor polls from `indexed_ms`, so that moves only over rows that the index has. */
static void note_success(poller *p, uint64_t number, int64_t began_ms)
{
    indexer *ix = p->ix;
    outside_changes *outside = &ix->outside;
    ix->state.polled_ms = began_ms;
    outside->last_good_poll = number;
    outside->polled_seq = ix->table.store->ops->seq(ix->table.store);
    if (outside->first_polled_seq == 0)
        outside->first_polled_seq = outside->polled_seq;
    const uint64_t applied_seq = atomic_load(&ix->applied_seq);
    if (p->owed_ms != 0 && applied_seq < p->owed_seq)
        return;
    if (applied_seq >= outside->polled_seq)
        outside->indexed_ms = began_ms;
    else if (p->owed_ms != 0)
        outside->indexed_ms = p->owed_ms;
    p->owed_ms = began_ms;
    p->owed_seq = outside->polled_seq;
}

/* With the lock held, which it gives up meanwhile. */
static void poll_and_note(poller *p)
{
    indexer *ix = p->ix;
    outside_changes *outside = &ix->outside;
    const uint64_t number = ++outside->polls_begun;
    const int64_t last_ms = ix->state.polled_ms, now_ms = ix->table.env->now_ms(ix->table.env);
    outside->poll_wanted = false;
    pthread_mutex_unlock(&ix->lock);
    error_info err;
    const status rc = poll_once(p, last_ms, now_ms, &err);
    pthread_mutex_lock(&ix->lock);
    if (rc == STATUS_CANCELLED)
        return;
    const bool warns = rc != STATUS_OK && !p->has_warned && !outside->drop_expected;
    p->has_warned = warns || (p->has_warned && rc != STATUS_OK);
    if (warns)
        log_write(LOG_WARN, "others' writes to [%s] go unseen until polling works again: %s", ix->table.name,
                  err.message);
    outside->poll_trouble = rc != STATUS_OK ? err : (error_info){0};
    outside->polls_ended = number;
    if (rc == STATUS_OK)
        note_success(p, number, now_ms);
    core_report(ix);
    pthread_cond_broadcast(&ix->changed);
}

void *poll_main(void *context)
{
    indexer *ix = context;
    pthread_mutex_lock(&ix->lock);
    /* A predecessor stamped its writes by its own clock. Otherwise the first poll is narrow, since it has no sightings
     * to go by and a search may be waiting for it. */
    const index_lease *lease = ix->table.writer->lease;
    const bool inherits = lease != NULL && lease->role == LEASE_INHERITED;
    poller p = {.ix = ix,
                .wide_ms = ix->table.env->now_ms(ix->table.env),
                .wide_due_ms = clock_elapsed_ms() + (inherits ? 0 : WIDE_EVERY_MS)};
    /* It rests at least as long as a poll took, and first for long enough that a short command never polls. */
    for (int64_t ended_ms = clock_elapsed_ms(), took_ms = 0; !atomic_load(&ix->closing);) {
        const int64_t every_ms = ix->schema->hbase.poll_every_ms;
        if (!ix->outside.poll_wanted &&
            clock_wait_until(&ix->outside.woken, &ix->lock, ended_ms + (took_ms > every_ms ? took_ms : every_ms)))
            continue;
        const int64_t began_ms = clock_elapsed_ms();
        poll_and_note(&p);
        ended_ms = clock_elapsed_ms();
        took_ms = ended_ms - began_ms;
    }
    pthread_mutex_unlock(&ix->lock);
    intern_free(&p.sightings);
    intern_free(&p.earlier_sightings);
    arena_free(&p.key_memory);
    return NULL;
}

status poll_await(uint64_t *seq, indexer *ix, bool fresh, const deadline *limit, error_info *err)
{
    outside_changes *outside = &ix->outside;
    status rc = STATUS_OK;
    pthread_mutex_lock(&ix->lock);
    const uint64_t begun_before = outside->polls_begun, least = fresh ? begun_before + 1 : 1;
    while (rc == STATUS_OK && outside->last_good_poll < least) {
        if (outside->polls_ended > begun_before) {
            rc = error_set(err, STATUS_UNAVAILABLE, "%s", outside->poll_trouble.message);
            break;
        }
        if (outside->polls_begun == begun_before) {
            outside->poll_wanted = true;
            pthread_cond_broadcast(&outside->woken);
        }
        rc = core_wait(ix, limit, err);
    }
    const uint64_t found_seq = fresh ? outside->polled_seq : outside->first_polled_seq;
    pthread_mutex_unlock(&ix->lock);
    *seq = found_seq > *seq ? found_seq : *seq;
    if (rc == STATUS_TIMEOUT)
        rc = error_set(err, STATUS_UNAVAILABLE, "it took longer than the timeout");
    return rc == STATUS_UNAVAILABLE ? error_prefix(err, "reading what others have written to [%s]", ix->table.name)
                                    : rc;
}
