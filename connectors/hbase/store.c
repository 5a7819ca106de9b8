#include "connectors/hbase/store.h"
#include "connectors/hbase/read.h"
#include "connectors/hbase/write.h"
#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>

typedef struct hbase_store {
    rows_store base;
    hbase_table table;
    env *env;
    journal *journal; /* NULL if the store only reads; */
    rows_store *keys; /* and so is this, its journal_keys. */
    hbase_writer writer;
    atomic_size_t row_bytes;
    _Atomic int64_t give_up_ms;  /* Or 0. */
    _Atomic uint64_t raised_seq; /* These two serve where there is no journal. */
    _Atomic uint64_t latest_ms;
    char name[];
} hbase_store;

typedef struct hbase_snapshot {
    rows_snapshot base;
    atomic_size_t references;
    rows_snapshot *of_keys; /* At or after `base`; NULL with no journal. */
} hbase_snapshot;

static hbase_store *store_of(rows_store *base)
{
    return (hbase_store *)base;
}

static status refuse(const hbase_store *store, error_info *err)
{
    return error_set(err, STATUS_INVALID, "this process only reads HBase table [%s]", store->name);
}

/* Returns the greater of the two. */
static uint64_t raise_to(_Atomic uint64_t *held, uint64_t value)
{
    uint64_t old = *held;
    while (old < value && !atomic_compare_exchange_weak(held, &old, value))
        continue;
    return old > value ? old : value;
}

static int64_t store_now_ms(rows_store *base)
{
    hbase_store *store = store_of(base);
    return store->keys != NULL ? store->keys->ops->now_ms(store->keys)
                               : (int64_t)raise_to(&store->latest_ms, (uint64_t)store->env->now_ms(store->env));
}

static rows_read with_instant(rows_store *base, const rows_read *read)
{
    rows_read timed = *read;
    if (timed.now_ms == 0 && store_of(base)->table.ttl_ms > 0)
        timed.now_ms = store_now_ms(base);
    return timed;
}

static status store_get_many(rows_store *base, row *out, arena *memory, const slice *keys, size_t count,
                             const rows_read *read, error_info *err)
{
    const rows_read timed = with_instant(base, read);
    return hbase_get_many(&store_of(base)->table, out, memory, keys, count, &timed, err);
}

static status store_get(rows_store *base, row *out, arena *memory, slice key, const rows_read *read, error_info *err)
{
    const status rc = store_get_many(base, out, memory, &key, 1, read, err);
    return rc == STATUS_OK && out->seq == 0 ? STATUS_NOT_FOUND : rc;
}

static status store_scan(rows_store *base, rows_cursor **out, const rows_read *read, bool reverse, error_info *err)
{
    const rows_read timed = with_instant(base, read);
    return hbase_scan(&store_of(base)->table, out, &timed, reverse, err);
}

static status store_write(rows_store *base, mutation *mutations, size_t count, error_info *err)
{
    hbase_store *store = store_of(base);
    return store->journal != NULL ? hbase_write(&store->writer, mutations, count, err) : refuse(store, err);
}

static status store_advance(rows_store *base, error_info *err)
{
    hbase_store *store = store_of(base);
    return store->journal != NULL ? journal_touch(store->journal, NULL, 0, err) : refuse(store, err);
}

static uint64_t store_seq(rows_store *base)
{
    hbase_store *store = store_of(base);
    return store->journal != NULL ? journal_seq(store->journal) : store->raised_seq;
}

static status store_snapshot(rows_store *base, rows_snapshot **out, error_info *err)
{
    rows_store *keys = store_of(base)->keys;
    *out = NULL;
    hbase_snapshot *snapshot = malloc(sizeof *snapshot);
    if (snapshot == NULL)
        return error_no_memory(err);
    *snapshot = (hbase_snapshot){.base = {store_seq(base)}, .references = 1};
    const status rc = keys != NULL ? keys->ops->snapshot(keys, &snapshot->of_keys, err) : STATUS_OK;
    if (rc == STATUS_OK)
        *out = &snapshot->base;
    else
        free(snapshot);
    return rc;
}

static void store_retain(rows_store *base, rows_snapshot *snapshot)
{
    (void)base;
    ((hbase_snapshot *)snapshot)->references++;
}

static void store_release(rows_store *base, rows_snapshot *released)
{
    rows_store *keys = store_of(base)->keys;
    hbase_snapshot *snapshot = (hbase_snapshot *)released;
    if (snapshot == NULL || --snapshot->references > 0)
        return;
    if (keys != NULL)
        keys->ops->release(keys, snapshot->of_keys);
    free(snapshot);
}

static status store_changes(rows_store *base, rows_feed **out, uint64_t since_seq, rows_snapshot *upto, error_info *err)
{
    hbase_store *store = store_of(base);
    *out = NULL;
    if (store->journal == NULL)
        return refuse(store, err);
    rows_feed *keys;
    const status rc = store->keys->ops->changes(store->keys, &keys, journal_to_keys(store->journal, since_seq),
                                                upto != NULL ? ((hbase_snapshot *)upto)->of_keys : NULL, err);
    return rc == STATUS_OK ? hbase_feed_rows(&store->table, out, keys, store_now_ms(base), err) : rc;
}

static void store_forget_changes(rows_store *base, uint64_t seq)
{
    hbase_store *store = store_of(base);
    if (store->journal != NULL)
        store->keys->ops->forget_changes(store->keys, journal_to_keys(store->journal, seq));
}

static rows_backlog store_backlog(rows_store *base, uint64_t since_seq)
{
    hbase_store *store = store_of(base);
    return store->journal != NULL ? store->keys->ops->backlog(store->keys, journal_to_keys(store->journal, since_seq))
                                  : (rows_backlog){0};
}

static void store_watch(rows_store *base, void (*notify)(void *context), void *context)
{
    rows_store *keys = store_of(base)->keys;
    if (keys != NULL)
        keys->ops->watch(keys, notify, context);
}

/* HBase flushes, compacts and checks its own files, so these three are the journal's. */

static status store_flush(rows_store *base, error_info *err)
{
    rows_store *keys = store_of(base)->keys;
    return keys != NULL ? keys->ops->flush(keys, err) : STATUS_OK;
}

static status store_compact(rows_store *base, error_info *err)
{
    rows_store *keys = store_of(base)->keys;
    return keys != NULL ? keys->ops->compact(keys, err) : STATUS_OK;
}

static status store_check(rows_store *base, damage_report *found, error_info *err)
{
    rows_store *keys = store_of(base)->keys;
    return keys != NULL ? keys->ops->check(keys, found, err) : STATUS_OK;
}

static rows_stats store_stats(rows_store *base)
{
    hbase_store *store = store_of(base);
    if (store->journal == NULL)
        return (rows_stats){.seq = store->raised_seq, .flushed_seq = store->raised_seq};
    const rows_stats of_keys = store->keys->ops->stats(store->keys);
    const uint64_t flushed_seq = journal_from_keys(store->journal, of_keys.flushed_seq);
    const uint64_t seq = journal_seq(store->journal);
    return (rows_stats){.seq = seq,
                        .flushed_seq = flushed_seq < seq ? flushed_seq : seq,
                        .memtable_bytes = of_keys.memtable_bytes,
                        .change_log_bytes = of_keys.change_log_bytes,
                        .flushes = of_keys.flushes};
}

static void store_close(rows_store *base)
{
    hbase_store *store = store_of(base);
    journal_close(store->journal);
    claims_free(&store->writer.claims);
    families_free(&store->writer.families);
    free(store);
}

static status store_written(rows_store *base, rows_feed **out, int64_t since_ms, int64_t until_ms, error_info *err)
{
    return hbase_written(&store_of(base)->table, out, since_ms, until_ms, err);
}

static status store_touch(rows_store *base, const slice *keys, size_t count, error_info *err)
{
    hbase_store *store = store_of(base);
    if (store->journal == NULL)
        return refuse(store, err);
    return count > 0 ? journal_touch(store->journal, keys, count, err) : STATUS_OK;
}

static status store_raise(rows_store *base, uint64_t seq, error_info *err)
{
    hbase_store *store = store_of(base);
    if (store->journal != NULL)
        return journal_raise(store->journal, seq, err);
    raise_to(&store->raised_seq, seq);
    return STATUS_OK;
}

static void store_give_up(rows_store *base, int64_t at_ms)
{
    store_of(base)->give_up_ms = at_ms;
}

static bool has_given_up(void *store)
{
    const int64_t at_ms = store_of(store)->give_up_ms;
    return at_ms != 0 && clock_elapsed_ms() >= at_ms;
}

static const rows_ops OPS = {
    .get = store_get,
    .get_many = store_get_many,
    .scan = store_scan,
    .write = store_write,
    .advance = store_advance,
    .snapshot = store_snapshot,
    .retain = store_retain,
    .release = store_release,
    .seq = store_seq,
    .now_ms = store_now_ms,
    .changes = store_changes,
    .forget_changes = store_forget_changes,
    .backlog = store_backlog,
    .watch = store_watch,
    .flush = store_flush,
    .compact = store_compact,
    .check = store_check,
    .stats = store_stats,
    .close = store_close,
};

static const rows_shared_ops SHARED_OPS = {
    .written = store_written, .touch = store_touch, .raise = store_raise, .give_up = store_give_up};

static status open_journal(hbase_store *store, const hbase_store_options *options, error_info *err)
{
    const uint8_t *id = options->id;
    if (options->dir != NULL) {
        const journal_options given = {options->env, options->shared, options->dir, id, options->ttl_ms};
        const status rc = journal_open(&store->journal, &given, err);
        if (rc != STATUS_OK)
            return rc;
        store->writer.journal = store->journal;
        store->keys = journal_keys(store->journal);
        id = journal_id(store->journal);
    }
    if (id != NULL)
        memcpy(store->base.id, id, ROWS_ID_BYTES);
    else if (getrandom(store->base.id, ROWS_ID_BYTES, 0) != ROWS_ID_BYTES)
        return error_from_errno(err, errno, "making the id of a store");
    return STATUS_OK;
}

status hbase_store_open(rows_store **out, const hbase_store_options *options, error_info *err)
{
    *out = NULL;
    const size_t name_size = strlen(options->table) + 1;
    hbase_store *store = calloc(1, sizeof *store + name_size);
    if (store == NULL)
        return error_no_memory(err);
    memcpy(store->name, options->table, name_size);
    store->base = (rows_store){.ops = &OPS, .shared = &SHARED_OPS};
    store->table = (hbase_table){.gateway = options->gateway,
                                 .name = store->name,
                                 .attached = options->attached,
                                 .ttl_ms = options->ttl_ms,
                                 .current_schema = options->current_schema,
                                 .context = options->context,
                                 .row_bytes = &store->row_bytes,
                                 .limit = {.abandoned = has_given_up, .context = store}};
    store->env = store->writer.env = options->env;
    store->writer.table = &store->table;
    claims_init(&store->writer.claims);
    families_init(&store->writer.families);
    const status rc = open_journal(store, options, err);
    if (rc == STATUS_OK)
        *out = &store->base;
    else
        store_close(&store->base);
    return rc;
}
