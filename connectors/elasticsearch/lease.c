#include "connectors/elasticsearch/lease.h"
#include "connectors/elasticsearch/takeover.h"
#include "store/base/log.h"
#include "store/base/ticker.h"
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

enum { RENEW_EVERY_MS = 2000, TRUSTED_MS = LEASE_LAPSES_MS - 2000, RELEASE_MS = 2000 };

#define LEASE_SEQ_GAP (UINT64_C(1) << 30)

struct remote_lease {
    index_lease shown; /* First. */
    remote_registry *registry;
    rows_store *store;
    arena memory;
    char host[HOST_NAME_MAX + 1];
    ticker *renewer;

    pthread_mutex_t turn; /* Held over each write of the record, and taken first. */
    table_record record;  /* The turn's, but for its names and ids, which never change. */
    bool was_held;

    pthread_mutex_t lock; /* Guards the rest. */
    const schema *schema;
    index_progress progress;
    bool has_long_keywords;
    bool urgent; /* Readers should soon see what has changed. */
    bool failing, ended;
    int64_t trusted_until_ms;
    uint64_t trusted_seq;
    error_info loss; /* Its code is STATUS_OK until another process has it. */
};

static status check(index_lease *shown, error_info *err)
{
    remote_lease *lease = (remote_lease *)shown;
    pthread_mutex_lock(&lease->lock);
    const status rc = lease->loss.code;
    if (rc != STATUS_OK)
        *err = lease->loss;
    pthread_mutex_unlock(&lease->lock);
    return rc;
}

/* ---- Renewing; with the turn ---- */

static status write_record(remote_lease *lease, const deadline *limit, error_info *err)
{
    table_record *record = &lease->record;
    buffer saved = {0};
    const int64_t began_ms = clock_elapsed_ms();
    pthread_mutex_lock(&lease->lock);
    schema_save(&saved, lease->schema);
    record->progress = lease->progress;
    record->has_long_keywords = lease->has_long_keywords;
    const bool urgent = lease->urgent || record->released;
    lease->urgent = false;
    pthread_mutex_unlock(&lease->lock);

    record->schema = buffer_slice(&saved);
    record->seq = lease->store->ops->seq(lease->store);
    const status rc = saved.failed ? error_no_memory(err) : registry_write(lease->registry, record, urgent, limit, err);
    buffer_free(&saved);
    if (rc != STATUS_OK)
        return rc;
    lease->was_held = true;
    pthread_mutex_lock(&lease->lock);
    lease->trusted_until_ms = began_ms + TRUSTED_MS;
    lease->trusted_seq = record->seq + LEASE_SEQ_GAP;
    pthread_mutex_unlock(&lease->lock);
    return STATUS_OK;
}

static bool is_of_store(const table_record *found, const remote_lease *lease)
{
    return memcmp(found->store_id, lease->store->id, ROWS_ID_BYTES) == 0;
}

/* A record that is ahead of the store means that the folder was put back to an older copy of itself. */
static bool is_of_folder(const table_record *found, const remote_lease *lease)
{
    return found->folder == lease->record.folder && found->seq <= lease->store->ops->seq(lease->store);
}

static status lose(remote_lease *lease, const table_record *found, error_info *err)
{
    (void)error_set(err, STATUS_LOCKED,
                    "table [%s] has passed to another process, on %.100s; this one must be restarted to index it again",
                    found->table, found->host);
    log_write(LOG_ERROR, "%s", err->message);
    pthread_mutex_lock(&lease->lock);
    lease->loss = *err;
    pthread_mutex_unlock(&lease->lock);
    return STATUS_LOCKED;
}

/* The revision may be unknown because a reply was lost, or because the cluster was out of reach at the start. */
static status find_revision(remote_lease *lease, const deadline *limit, error_info *err)
{
    arena memory = {0};
    table_record found = {0};
    status rc = registry_read(&found, &memory, lease->registry, lease->record.table, limit, err);
    const bool is_own = found.process == lease->record.process || (!lease->was_held && is_of_folder(&found, lease));
    if (rc == STATUS_OK && !(is_own && is_of_store(&found, lease)))
        rc = lose(lease, &found, err);
    if (rc == STATUS_OK || rc == STATUS_NOT_FOUND) {
        lease->record.revision = found.revision;
        rc = STATUS_OK;
    }
    arena_free(&memory);
    return rc;
}

static status renew_in_turn(remote_lease *lease, const deadline *limit, error_info *err)
{
    status rc = check(&lease->shown, err);
    if (rc != STATUS_OK || lease->ended)
        return rc;
    rc = lease->was_held ? write_record(lease, limit, err) : STATUS_CONFLICT;
    if (rc == STATUS_CONFLICT && (rc = find_revision(lease, limit, err)) == STATUS_OK)
        rc = write_record(lease, limit, err);
    pthread_mutex_lock(&lease->lock);
    lease->failing = rc != STATUS_OK;
    pthread_mutex_unlock(&lease->lock);
    return rc == STATUS_CONFLICT || rc == STATUS_TIMEOUT ? error_with_code(err, STATUS_UNAVAILABLE) : rc;
}

/* The turn is never held for longer than LEASE_CALL_MS, whatever the caller's own limit. */
static status renew(remote_lease *lease, const deadline *outer, error_info *err)
{
    pthread_mutex_lock(&lease->turn);
    deadline limit = outer != NULL ? *outer : (deadline){0};
    if (limit.at_ms == 0 || limit.at_ms > clock_elapsed_ms() + LEASE_CALL_MS)
        limit.at_ms = clock_elapsed_ms() + LEASE_CALL_MS;
    const status rc = renew_in_turn(lease, &limit, err);
    pthread_mutex_unlock(&lease->turn);
    return rc;
}

static void keep_renewing(void *lease, const deadline *until_stopped)
{
    (void)renew(lease, until_stopped, &(error_info){0}); /* Whoever needs the lease meets the failure. */
}

status lease_hold(remote_lease *lease, bool afresh, const deadline *limit, error_info *err)
{
    if (lease == NULL)
        return STATUS_OK;
    const uint64_t seq = lease->store->ops->seq(lease->store);
    pthread_mutex_lock(&lease->lock);
    const bool is_trusted =
        lease->loss.code == STATUS_OK && clock_elapsed_ms() < lease->trusted_until_ms && seq < lease->trusted_seq;
    pthread_mutex_unlock(&lease->lock);
    return is_trusted && !afresh ? STATUS_OK : renew(lease, limit, err);
}

/* ---- What the holder and the readers tell each other ---- */

/* A reader's copy follows the registry's listings. */
static void catch_up_reader(remote_lease *lease)
{
    if (lease->shown.role != LEASE_READER)
        return;
    arena memory = {0};
    table_record found;
    int64_t since_ms;
    const bool is_listed = registry_recall(&found, &since_ms, &memory, lease->registry, lease->record.table);
    lease->progress = is_listed && is_of_store(&found, lease) ? found.progress : (index_progress){0};
    lease->has_long_keywords = is_listed && found.has_long_keywords;
    arena_free(&memory);
}

static index_progress progress(index_lease *shown)
{
    remote_lease *lease = (remote_lease *)shown;
    pthread_mutex_lock(&lease->lock);
    catch_up_reader(lease);
    const index_progress known = lease->progress;
    pthread_mutex_unlock(&lease->lock);
    return known;
}

static void report(index_lease *shown, const index_progress *made)
{
    remote_lease *lease = (remote_lease *)shown;
    pthread_mutex_lock(&lease->lock);
    const bool is_news = made->generation != lease->progress.generation;
    lease->urgent |= is_news;
    lease->progress = *made;
    pthread_mutex_unlock(&lease->lock);
    if (is_news)
        ticker_wake(lease->renewer);
}

static void define(index_lease *shown, const schema *s)
{
    remote_lease *lease = (remote_lease *)shown;
    if (shown->role == LEASE_READER)
        return;
    pthread_mutex_lock(&lease->lock);
    const schema *old = lease->schema;
    lease->schema = schema_retain(s);
    lease->urgent = true;
    const bool failing = lease->failing;
    pthread_mutex_unlock(&lease->lock);
    schema_release(old);
    if (!failing)
        (void)renew(lease, NULL, &(error_info){0}); /* The next renewal tries again. */
}

void lease_report_long_keywords(remote_lease *lease, bool has_any)
{
    if (lease == NULL)
        return;
    pthread_mutex_lock(&lease->lock);
    lease->has_long_keywords = has_any;
    pthread_mutex_unlock(&lease->lock);
}

bool lease_has_long_keywords(remote_lease *lease)
{
    if (lease == NULL)
        return false;
    pthread_mutex_lock(&lease->lock);
    const bool has_any = lease->has_long_keywords;
    pthread_mutex_unlock(&lease->lock);
    return has_any;
}

/* ---- Taking and ending it ---- */

static status confirm(index_lease *shown, error_info *err)
{
    return renew((remote_lease *)shown, NULL, err);
}

static status end(index_lease *shown, error_info *err)
{
    remote_lease *lease = (remote_lease *)shown;
    const deadline limit = {.at_ms = clock_elapsed_ms() + LEASE_CALL_MS};
    pthread_mutex_lock(&lease->turn);
    const status rc = lease->ended ? STATUS_OK : registry_remove(lease->registry, &lease->record, &limit, err);
    pthread_mutex_lock(&lease->lock);
    lease->ended = rc == STATUS_OK;
    pthread_mutex_unlock(&lease->lock);
    pthread_mutex_unlock(&lease->turn);
    return rc;
}

static status inherit(table_record *found, arena *memory, remote_lease *lease, error_info *err)
{
    const status rc = found->folder == lease->record.folder
                          ? STATUS_OK
                          : takeover_wait(found, memory, lease->registry, lease->record.table, err);
    lease->shown.role = LEASE_INHERITED;
    return rc == STATUS_OK ? lease->store->shared->raise(lease->store, found->seq + LEASE_SEQ_GAP, err) : rc;
}

static void release_schema(void *s)
{
    schema_release(s);
}

/* The folder's own can be the newer only if it has held the lease all along. */
static status take_schema(remote_lease *lease, slice saved, error_info *err)
{
    const schema *recorded;
    const status rc = schema_load(&recorded, saved, err);
    if (rc != STATUS_OK)
        return rc;
    if (!arena_own(&lease->memory, (void *)recorded, release_schema))
        return error_no_memory(err);
    if (lease->shown.role == LEASE_INHERITED || recorded->version > lease->schema->version) {
        schema_release(lease->schema);
        lease->schema = schema_retain(recorded);
        lease->shown.newer_schema = recorded;
    }
    return STATUS_OK;
}

static status take_record(table_record *found, arena *memory, remote_lease *lease, error_info *err)
{
    status rc = STATUS_OK;
    if (found->table != NULL && !is_of_store(found, lease))
        rc = error_set(err, STATUS_CONFLICT,
                       "the remote cluster has another table of this name; drop this folder's [%s], which leaves "
                       "HBase as it is, or choose another --index-prefix",
                       found->table);
    else if (found->table != NULL && !is_of_folder(found, lease))
        rc = inherit(found, memory, lease, err);
    if (rc == STATUS_OK && found->table != NULL)
        rc = take_schema(lease, found->schema, err);
    if (rc != STATUS_OK)
        return rc;
    lease->record.revision = found->revision;
    lease->progress = found->progress;
    lease->has_long_keywords = found->has_long_keywords;
    rc = write_record(lease, &(deadline){.at_ms = clock_elapsed_ms() + LEASE_CALL_MS}, err);
    if (rc == STATUS_CONFLICT)
        return error_with_code(err, STATUS_LOCKED);
    lease->failing = rc != STATUS_OK;
    return lease->shown.role == LEASE_KEPT ? STATUS_OK : rc;
}

static status take(remote_lease *lease, error_info *err)
{
    if (getrandom(&lease->record.process, sizeof lease->record.process, 0) < 0 ||
        gethostname(lease->host, sizeof lease->host - 1) != 0)
        return error_from_errno(err, errno, "naming this process");
    lease->record.process >>= 1; /* The cluster's numbers are signed. */
    arena memory = {0};
    table_record found = {0};
    const deadline limit = {.at_ms = clock_elapsed_ms() + LEASE_CALL_MS};
    status rc = registry_read(&found, &memory, lease->registry, lease->record.table, &limit, err);
    lease->failing = rc != STATUS_OK && rc != STATUS_NOT_FOUND;
    rc = lease->failing ? STATUS_OK : take_record(&found, &memory, lease, err);
    arena_free(&memory);
    return rc == STATUS_OK ? ticker_start(&lease->renewer, RENEW_EVERY_MS, keep_renewing, lease, err) : rc;
}

status lease_open(remote_lease **out, remote_registry *registry, const remote_options *options, const char *table,
                  const schema *s, rows_store *store, error_info *err)
{
    *out = NULL;
    remote_lease *lease = calloc(1, sizeof *lease);
    if (lease == NULL)
        return error_no_memory(err);
    lease->shown = (index_lease){
        options->read_only ? LEASE_READER : LEASE_KEPT, NULL, progress, report, check, define, confirm, end};
    lease->registry = registry;
    lease->store = store;
    lease->schema = schema_retain(s);
    lease->record = (table_record){.table = arena_string(&lease->memory, slice_of_string(table)),
                                   .folder = remote_folder_tag(options),
                                   .host = lease->host};
    memcpy(lease->record.store_id, store->id, ROWS_ID_BYTES);
    pthread_mutex_init(&lease->turn, NULL);
    pthread_mutex_init(&lease->lock, NULL);

    status rc = lease->record.table != NULL ? STATUS_OK : error_no_memory(err);
    if (rc == STATUS_OK && !options->read_only)
        rc = take(lease, err);
    if (rc == STATUS_OK)
        *out = lease;
    else
        lease_close(lease);
    return rc;
}

void lease_close(remote_lease *lease)
{
    if (lease == NULL)
        return;
    ticker_stop(lease->renewer);
    lease->record.released = true;
    if (lease->was_held) /* If this fails, it lapses. */
        (void)renew(lease, &(deadline){.at_ms = clock_elapsed_ms() + RELEASE_MS}, &(error_info){0});
    schema_release(lease->schema);
    arena_free(&lease->memory);
    pthread_mutex_destroy(&lease->lock);
    pthread_mutex_destroy(&lease->turn);
    free(lease);
}

index_lease *lease_shown(remote_lease *lease)
{
    return lease != NULL ? &lease->shown : NULL;
}
