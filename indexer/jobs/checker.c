#include "indexer/jobs/checker.h"
#include "indexer/fingerprint.h"
#include "indexer/tailing/catch_up.h"
#include "indexer/tailing/poll.h"
#include "store/base/intern.h"
#include <stdlib.h>

enum { MEND_KEYS_MAX = 20000, MEND_BYTES_MAX = 8 * 1024 * 1024, SUSPECTS_MAX = 10000 };

status checker_send(checker *c, error_info *err)
{
    const status rc =
        c->key_count != 0 ? catch_up_resend(c->ix, c->keys, c->key_count, &c->job->limit, err) : STATUS_OK;
    pthread_mutex_lock(&c->ix->lock);
    c->job->repaired += rc == STATUS_OK ? c->key_count : 0;
    pthread_mutex_unlock(&c->ix->lock);
    arena_reset(&c->key_memory);
    c->keys = NULL;
    c->key_count = 0;
    return rc;
}

status checker_mend(checker *c, slice key, error_info *err)
{
    if (c->keys == NULL)
        c->keys = arena_alloc(&c->key_memory, MEND_KEYS_MAX * sizeof *c->keys);
    if (c->keys == NULL || !arena_copy(&c->keys[c->key_count], &c->key_memory, key))
        return error_no_memory(err);
    const uint64_t rate = atomic_load(&c->job->rows_per_second);
    const bool full = ++c->key_count == MEND_KEYS_MAX || c->key_count == rate || c->key_memory.bytes > MEND_BYTES_MAX;
    return full ? checker_send(c, err) : STATUS_OK;
}

/* `name` is a stored key, or if `foreign` the index's own name for a document. */
static void count_difference(checker *c, difference kind, slice name, bool foreign)
{
    job *j = c->job;
    pthread_mutex_lock(&c->ix->lock);
    j->remaining += !c->mending;
    if (!c->confirming && j->differences[kind]++ < JOB_EXAMPLES_MAX) {
        buffer *examples = &j->examples[kind];
        if (examples->size != 0)
            buffer_add_u8(examples, ',');
        if (foreign)
            json_add_string(examples, name);
        else
            key_add_id_json(examples, &c->schema->key, name);
    }
    j->repaired += foreign && c->mending;
    pthread_mutex_unlock(&c->ix->lock);
}

void checker_count_stray(void *c, slice name)
{
    count_difference(c, DIFFERENCE_ORPHANED, name, true);
}

static status convict(checker *c, difference kind, slice key, error_info *err)
{
    count_difference(c, kind, key, false);
    return c->mending ? checker_mend(c, key, err) : STATUS_OK;
}

static status find_changed_keys(intern_table *out, checker *c, error_info *err)
{
    rows_store *store = c->ix->table.store;
    rows_snapshot *now = NULL;
    rows_feed *changes = NULL;
    status rc = poll_await(&(uint64_t){0}, c->ix, true, &c->job->limit, err);
    if (rc == STATUS_OK)
        rc = store->ops->snapshot(store, &now, err);
    if (rc == STATUS_OK)
        rc = store->ops->changes(store, &changes, c->snapshot->seq, now, err);
    for (row r; rc == STATUS_OK && (rc = changes->next(changes, &r, err)) == STATUS_OK;)
        rc = intern_add(out, r.key) != INTERN_NONE ? STATUS_OK : error_no_memory(err);
    if (changes != NULL)
        changes->close(changes);
    if (now != NULL)
        store->ops->release(store, now);
    /* If the journal has forgotten them, every suspect counts. */
    return rc == STATUS_DONE || rc == STATUS_NOT_FOUND ? STATUS_OK : rc;
}

static status judge_suspects(checker *c, error_info *err)
{
    intern_table changed = {0};
    status rc = c->suspect_count > 0 ? find_changed_keys(&changed, c, err) : STATUS_OK;
    for (size_t i = 0; rc == STATUS_OK && i < c->suspect_count; i++)
        if (intern_find(&changed, c->suspects[i].key) == INTERN_NONE)
            rc = convict(c, c->suspects[i].kind, c->suspects[i].key, err);
    intern_free(&changed);
    c->suspect_count = 0;
    arena_reset(&c->suspect_memory);
    return rc;
}

/* Nobody reads the background verify's counts, and sending a row once too often does no harm. */
static status report(checker *c, difference kind, slice key, error_info *err)
{
    if (c->ix->table.store->shared == NULL || !atomic_load(&c->job->requested))
        return convict(c, kind, key, err);
    if (!array_reserve(c->suspects, c->suspect_capacity, c->suspect_count + 1) ||
        !arena_copy(&c->suspects[c->suspect_count].key, &c->suspect_memory, key))
        return error_no_memory(err);
    c->suspects[c->suspect_count++].kind = kind;
    return c->suspect_count == SUSPECTS_MAX ? judge_suspects(c, err) : STATUS_OK;
}

static bool is_current(const checker *c, const index_entry *entry, const row *r)
{
    return entry->seq == (c->ix->table.store->shared != NULL ? indexer_fingerprint(c->schema, r) : r->seq);
}

static void end_page(checker *c)
{
    arena_reset(&c->page_memory);
    if (c->snapshot != NULL)
        c->ix->table.store->ops->release(c->ix->table.store, c->snapshot);
    c->snapshot = NULL;
}

static status list_page(checker *c, const index_window *window, error_info *err)
{
    indexer *ix = c->ix;
    index_writer *w = ix->table.writer;
    c->entries = arena_alloc(&c->page_memory, INDEX_LISTING_MAX * sizeof *c->entries);
    if (c->entries == NULL)
        return error_no_memory(err);
    const live_request request = {.publish = true, .parallel = true, .limit = &c->job->limit, .snapshot = &c->snapshot};
    status rc = catch_up_and_hold(ix, &request, err);
    if (rc != STATUS_OK)
        return rc;
    const index_listing listing = {c->schema, buffer_slice(&c->after), window, INDEX_LISTING_MAX, &c->job->limit};
    rc = w->ops->list(w, c->entries, &c->entry_count, &c->page_memory, ix->live.generation, &listing, err);
    rc = live_note(ix, rc, err);
    core_end_turn(ix);
    c->now_ms = ix->table.store->ops->now_ms(ix->table.store);
    return rc;
}

static status report_orphan(checker *c, const index_entry *entry, error_info *err)
{
    return entry->expires_ms > c->now_ms ? report(c, DIFFERENCE_ORPHANED, entry->key, err) : STATUS_OK;
}

/* Compares a row with the entries from *next on, and passes those that it settles. */
static status compare_row(checker *c, const row *r, size_t *next, error_info *err)
{
    const key_design *design = &c->schema->key;
    const slice key = key_unsalted(design, r->key);
    status rc = job_pace(c->job, !c->confirming, err);
    /* Of a key that is not of the design, all there is to check is that it is listed as refused. */
    if (rc == STATUS_OK && c->ix->table.store->shared != NULL && key_check(design, r->key, err) != STATUS_OK)
        return failures_contain(c->ix->live.failures, r->key) ? STATUS_OK : report(c, DIFFERENCE_MISSING, r->key, err);
    for (; rc == STATUS_OK && *next < c->entry_count; ++*next) {
        const index_entry *entry = &c->entries[*next];
        const int order = slice_compare(key_unsalted(design, entry->key), key);
        if (order > 0)
            break;
        if (order == 0) {
            ++*next;
            return is_current(c, entry, r) ? STATUS_OK : report(c, DIFFERENCE_STALE, r->key, err);
        }
        rc = report_orphan(c, entry, err);
    }
    return rc == STATUS_OK ? report(c, DIFFERENCE_MISSING, r->key, err) : rc;
}

static status compare_with_scan(checker *c, slice last, error_info *err)
{
    scan_options options = {.read = {.snapshot = c->snapshot, .now_ms = c->now_ms}, .after = buffer_slice(&c->after)};
    if (last.size != 0) {
        /* The NUL after a copy makes it the very next key. */
        if (!arena_copy(&options.window.high, &c->page_memory, last))
            return error_no_memory(err);
        options.window.high.size++;
    }
    scan *rows = NULL;
    row r;
    size_t next = 0;
    status rc = job_scan(&rows, &c->page_memory, c->job, c->schema, options, err);
    while (rc == STATUS_OK && (rc = scan_next(rows, &r, err)) == STATUS_OK)
        rc = compare_row(c, &r, &next, err);
    for (rc = rc == STATUS_DONE ? STATUS_OK : rc; rc == STATUS_OK && next < c->entry_count; next++)
        rc = report_orphan(c, &c->entries[next], err);
    return rc;
}

/* A window's documents lie anywhere in the table, so their rows are fetched rather than scanned. */
static status compare_with_gets(checker *c, error_info *err)
{
    slice *keys = arena_array(&c->page_memory, slice, c->entry_count + 1);
    if (keys == NULL)
        return error_no_memory(err);
    for (size_t i = 0; i < c->entry_count; i++)
        keys[i] = c->entries[i].key;
    rows_feed *rows;
    status rc = follower_feed_of_keys(&rows, c->ix->table.store, c->snapshot, keys, c->entry_count, err);
    if (rc != STATUS_OK)
        return rc;
    row r;
    for (const index_entry *entry = c->entries; rc == STATUS_OK && (rc = rows->next(rows, &r, err)) == STATUS_OK;
         entry++) {
        if (r.seq == 0)
            rc = report_orphan(c, entry, err);
        else if (!is_current(c, entry, &r))
            rc = report(c, DIFFERENCE_STALE, entry->key, err);
    }
    rows->close(rows);
    return rc == STATUS_DONE ? STATUS_OK : rc;
}

status checker_compare_page(checker *c, const index_window *window, error_info *err)
{
    status rc;
    while ((rc = list_page(c, window, err)) == STATUS_NOT_FOUND) /* The next attempt waits for the rebuild. */
        end_page(c);
    const bool more = rc == STATUS_OK && c->entry_count == INDEX_LISTING_MAX;
    const slice last = more ? key_unsalted(&c->schema->key, c->entries[c->entry_count - 1].key) : SLICE_EMPTY;
    if (rc == STATUS_OK)
        rc = window != NULL ? compare_with_gets(c, err) : compare_with_scan(c, last, err);
    if (rc == STATUS_OK)
        rc = judge_suspects(c, err);
    buffer_set(&c->after, last);
    end_page(c);
    if (rc == STATUS_OK)
        rc = buffer_status(&c->after, err);
    return rc == STATUS_OK && !more ? STATUS_DONE : rc;
}

checker checker_open(job *j, bool mending)
{
    return (checker){.job = j, .ix = j->indexer, .schema = core_schema(j->indexer), .mending = mending};
}

void checker_close(checker *c)
{
    arena_free(&c->page_memory);
    arena_free(&c->key_memory);
    arena_free(&c->suspect_memory);
    free(c->suspects);
    buffer_free(&c->after);
    schema_release(c->schema);
}
