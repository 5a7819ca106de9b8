#include "store/lsm/write.h"
#include "store/base/clock.h"
#include "store/lsm/flush.h"
#include "store/lsm/record.h"
#include "store/lsm/resolve.h"

enum {
    GROUP_BYTES = 4 << 20, /* A group takes no further request past this. */
    MUTATIONS_AHEAD = 4,   /* What a key needs is asked for this much sooner than it is needed. */
    KEPT_RECORD_BYTES = 8 << 20,
    DEFAULT_FLUSH_BYTES = 32 << 20,
    SQUEEZED_FLUSH_BYTES = 1 << 20, /* While all the tables together are over their budget. */
};

/* With no mutations, it only uses up a sequence number. */
typedef struct write_request {
    mutation *mutations;
    size_t count;
    size_t bytes;
    status rc;
    error_info *err;
    bool done;
    struct write_request *next;
} write_request;

typedef struct group {
    lsm_store *store;
    uint64_t seq; /* The last one taken. */
    int64_t now_ms;
    resolver resolver;
    view *view; /* NULL until a mutation needs its row. */
    lookup rows;
} group;

static lookup *rows_of(group *g)
{
    if (g->view == NULL) {
        g->view = lsm_state_view(g->store, NULL);
        lsm_lookup_begin(&g->rows, lsm_view_layers(g->view, UINT64_MAX), &g->store->settings, g->now_ms);
        g->rows.reader.once = true; /* Most blocks that a load reads, it reads for a false positive. */
    }
    return &g->rows;
}

static status apply_mutation(group *g, mutation *m, error_info *err)
{
    lsm_store *store = g->store;
    const uint64_t key_hash = blooms_hash_key(m->key);
    g->resolver.rows = lsm_resolve_needs_row(m, &store->settings) ? rows_of(g) : NULL;
    fragment f;
    const status rc = lsm_resolve(&g->resolver, &f, m, key_hash, err);
    if (rc != STATUS_OK)
        return rc == STATUS_CONFLICT ? STATUS_OK : rc;
    f.seq = m->seq = ++g->seq;
    f.written_ms = store->settings.ttl_ms > 0 ? g->now_ms : 0;
    if (g->resolver.rows == NULL || m->previous_seq != 0 || f.kind != FRAGMENT_WHOLE || store->settings.ttl_ms > 0)
        atomic_store_explicit(&store->replacing_seq, f.seq, memory_order_relaxed);
    record_add_write(&store->record, m->key, &f);
    if (store->record.size > WAL_RECORD_BYTES_MAX)
        return error_set(err, STATUS_TOO_LARGE, "a batch of writes is over the limit of %d bytes",
                         WAL_RECORD_BYTES_MAX);
    return memtable_add(store->active, m->key, key_hash, &f, err);
}

static void prefetch_row(const group *g, slice key)
{
    const uint64_t key_hash = blooms_hash_key(key);
    memtable_prefetch(g->store->active, key_hash);
    if (g->view != NULL)
        lsm_lookup_prefetch(&g->rows, key, key_hash);
}

/* All of the request, or none of it. */
static void apply_request(group *g, write_request *request)
{
    buffer *record = &g->store->record;
    const uint64_t seq_before = g->seq;
    const size_t size_before = record->size;
    if (request->count == 0) {
        g->seq++;
        record_add_write(record, SLICE_EMPTY, &(fragment){.kind = FRAGMENT_TOMBSTONE});
    }
    for (size_t i = 0; request->rc == STATUS_OK && i < request->count; i++) {
        if (i + MUTATIONS_AHEAD < request->count)
            prefetch_row(g, request->mutations[i + MUTATIONS_AHEAD].key);
        mutation *m = &request->mutations[i];
        if (m->condition != CONDITION_FOLLOWS || (i > 0 && m[-1].seq != 0))
            request->rc = apply_mutation(g, m, request->err);
    }
    if (request->rc != STATUS_OK) {
        memtable_undo(g->store->active, seq_before);
        g->seq = seq_before;
        record->size = size_before;
    }
}

static void refuse_group(lsm_store *store, write_request *first, const error_info *err)
{
    memtable_undo(store->active, store->seq);
    for (write_request *request = first; request != NULL; request = request->next) {
        request->rc = err->code;
        *request->err = *err;
    }
}

static bool is_full(const lsm_store *store, uint64_t all_tables_bytes)
{
    const uint64_t bytes = memtable_bytes(store->active), budget = store->folder.shared->options.memtable_bytes;
    const uint64_t flush_bytes = store->settings.flush_bytes ? store->settings.flush_bytes : DEFAULT_FLUSH_BYTES;
    /* Half, since the frozen memtable may be as large. */
    return bytes >= flush_bytes || bytes >= budget / 2 || (all_tables_bytes > budget && bytes >= SQUEEZED_FLUSH_BYTES);
}

static void publish(const group *g, uint64_t all_tables_bytes)
{
    lsm_store *store = g->store;
    const uint64_t seq_before = store->seq;
    if (g->now_ms - store->marked_ms >= TIMELINE_STEP_MS || store->marked_ms == 0) {
        pthread_mutex_lock(&store->mutex);
        timeline_note(&store->times, seq_before + 1, g->now_ms);
        store->marked_ms = timeline_when(&store->times, seq_before + 1);
        pthread_mutex_unlock(&store->mutex);
    }
    atomic_store_explicit(&store->last_write_ms, clock_elapsed_ms(), memory_order_relaxed);
    store->seq = g->seq;

    const bool full = is_full(store, all_tables_bytes);
    if (full)
        store->full_seq = g->seq;
    const bool starts_idle_timer = seq_before == store->frozen_seq && store->folder.shared->options.idle_flush_ms > 0;
    if (full || starts_idle_timer)
        lsm_worker_kick(&store->flusher);
}

static void commit_group(lsm_store *store, write_request *first)
{
    pthread_mutex_lock(&store->write_mutex);
    group g; /* Not zeroed: its lookup is large, and often not needed. */
    g.store = store;
    g.seq = store->seq;
    g.now_ms = lsm_state_now_ms(store);
    g.resolver = (resolver){.survivor = &store->survivor};
    g.view = NULL;

    static const uint8_t header_room[WAL_RECORD_HEADER_BYTES];
    buffer_clear(&store->record);
    buffer_add(&store->record, slice_of(header_room, sizeof header_room));
    record_add_head(&store->record, g.seq + 1, g.now_ms);
    const uint64_t bytes_before = memtable_bytes(store->active);
    for (write_request *request = first; request != NULL; request = request->next)
        apply_request(&g, request);
    const uint64_t all_tables_bytes = lsm_state_charge(store, bytes_before, memtable_bytes(store->active));

    if (g.seq > store->seq) {
        error_info err;
        if (buffer_status(&store->record, &err) == STATUS_OK &&
            wal_append(&store->log, &store->record, &err) == STATUS_OK)
            publish(&g, all_tables_bytes);
        else
            refuse_group(store, first, &err);
    }
    if (g.view != NULL)
        lsm_lookup_end(&g.rows);
    lsm_view_release(g.view);
    buffer_free(&g.resolver.cells);
    if (store->record.capacity > KEPT_RECORD_BYTES)
        buffer_free(&store->record);
    pthread_mutex_unlock(&store->write_mutex);
}

/* With queue_mutex. */
static write_request *take_group(lsm_store *store)
{
    write_request *first = store->queue, *last = first;
    for (size_t bytes = first->bytes; last->next != NULL && bytes + last->next->bytes <= GROUP_BYTES; last = last->next)
        bytes += last->next->bytes;
    store->queue = last->next;
    if (store->queue == NULL)
        store->queue_end = &store->queue;
    last->next = NULL;
    return first;
}

/* With queue_mutex, which it gives up meanwhile. */
static void lead(lsm_store *store)
{
    write_request *first = take_group(store);
    store->has_leader = true;
    pthread_mutex_unlock(&store->queue_mutex);

    commit_group(store, first);

    pthread_mutex_lock(&store->queue_mutex);
    store->has_leader = false;
    for (write_request *request = first; request != NULL; request = request->next)
        request->done = true;
    pthread_cond_broadcast(&store->group_done);
}

static status submit(lsm_store *store, write_request *request)
{
    const status rc = lsm_flush_freeze_through(store, store->full_seq, request->err);
    if (rc != STATUS_OK)
        return rc;
    if (store->folder.shared->options.no_sync) {
        commit_group(store, request); /* There is no sync to share. */
        return request->rc;
    }
    pthread_mutex_lock(&store->queue_mutex);
    *store->queue_end = request;
    store->queue_end = &request->next;
    while (!request->done) {
        if (store->has_leader)
            pthread_cond_wait(&store->group_done, &store->queue_mutex);
        else
            lead(store);
    }
    pthread_mutex_unlock(&store->queue_mutex);
    return request->rc;
}

status lsm_write(rows_store *base, mutation *mutations, size_t count, error_info *err)
{
    write_request request = {.mutations = mutations, .count = count, .err = err};
    status rc = STATUS_OK;
    for (size_t i = 0; i < count; i++) {
        mutations[i].seq = 0;
        request.bytes += mutations[i].key.size + mutations[i].cells.size;
        if (rc == STATUS_OK)
            rc = mutation_check(&mutations[i], err);
    }
    if (rc == STATUS_OK && count > 0)
        rc = submit(lsm_store_of(base), &request);
    for (size_t i = 0; rc != STATUS_OK && i < count; i++)
        mutations[i].seq = 0;
    return rc;
}

status lsm_advance(rows_store *base, error_info *err)
{
    return submit(lsm_store_of(base), &(write_request){.err = err});
}
