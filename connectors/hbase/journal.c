#include "connectors/hbase/journal.h"
#include "store/base/clock.h"
#include "store/base/files.h"
#include <stdlib.h>

static const file_format NUMBERING_FORMAT = {"RBNUMBER", 1};
#define NUMBERING_FILE "numbering"

enum { JUMPS_MAX = 64, PATIENCE_MS = 1000, SEQS_PER_MS = 1000 };

typedef struct jump {
    uint64_t at, added;
} jump;

typedef struct numbering {
    uint8_t id[ROWS_ID_BYTES];
    jump jumps[JUMPS_MAX];
    size_t count;
} numbering;

struct journal {
    env *env;
    file_path dir;
    rows_store *keys;

    pthread_rwlock_t jumping; /* Held to read while keys are entered, so that no jump comes among them. */
    pthread_mutex_t lock;     /* Guards the rest. */
    pthread_cond_t entry_ended;
    numbering numbering;
    journal_entry *pending;
};

static status save_numbering(const journal *j, const numbering *n, error_info *err)
{
    buffer body = {0};
    buffer_add(&body, slice_of(n->id, sizeof n->id));
    for (size_t i = 0; i < n->count; i++) {
        buffer_add_varint(&body, n->jumps[i].at);
        buffer_add_varint(&body, n->jumps[i].added);
    }
    status rc = buffer_status(&body, err);
    if (rc == STATUS_OK)
        rc = sealed_write(j->env, j->dir.text, NUMBERING_FILE, &NUMBERING_FORMAT, buffer_slice(&body), err);
    buffer_free(&body);
    return rc;
}

static bool parse_numbering(numbering *out, slice body)
{
    slice id;
    if (!take_bytes(&id, &body, sizeof out->id))
        return false;
    slice_copy_to(out->id, id);
    for (jump *next = out->jumps; body.size > 0; next++) {
        if (out->count++ == JUMPS_MAX || !take_varint(&next->at, &body) || !take_varint(&next->added, &body))
            return false;
    }
    return out->count > 0;
}

static status open_numbering(journal *j, const uint8_t *id, error_info *err)
{
    buffer body = {0};
    numbering *n = &j->numbering;
    status rc = sealed_read(&body, j->env, j->dir.text, NUMBERING_FILE, &NUMBERING_FORMAT, err);
    if (rc == STATUS_OK && !parse_numbering(n, buffer_slice(&body)))
        rc = error_set(err, STATUS_CORRUPT, "%s/" NUMBERING_FILE " is malformed", j->dir.text);
    buffer_free(&body);
    if (rc == STATUS_OK)
        dir_settle(j->env, j->dir.text);
    if (rc != STATUS_NOT_FOUND)
        return rc;
    memcpy(n->id, id != NULL ? id : j->keys->id, sizeof n->id);
    n->jumps[n->count++] = (jump){.added = (uint64_t)j->env->now_ms(j->env) * SEQS_PER_MS};
    return save_numbering(j, n, err);
}

status journal_open(journal **out, const journal_options *options, error_info *err)
{
    *out = NULL;
    const char *dir = options->dir;
    journal *j = calloc(1, sizeof *j);
    if (j == NULL)
        return error_no_memory(err);
    j->env = options->env;
    pthread_rwlock_init(&j->jumping, NULL);
    pthread_mutex_init(&j->lock, NULL);
    pthread_cond_init(&j->entry_ended, NULL);
    file_path keys_dir;
    status rc = path_join(&keys_dir, err, dir, "keys");
    if (rc == STATUS_OK) {
        memcpy(j->dir.text, dir, strlen(dir) + 1);
        rc = lsm_open(&j->keys, options->shared, j->env, keys_dir.text, &(rows_settings){.ttl_ms = options->ttl_ms},
                      err);
    }
    if (rc == STATUS_OK)
        rc = open_numbering(j, options->id, err);
    if (rc == STATUS_OK)
        *out = j;
    else
        journal_close(j);
    return rc;
}

void journal_close(journal *j)
{
    if (j == NULL)
        return;
    if (j->keys != NULL)
        j->keys->ops->close(j->keys);
    pthread_cond_destroy(&j->entry_ended);
    pthread_mutex_destroy(&j->lock);
    pthread_rwlock_destroy(&j->jumping);
    free(j);
}

const uint8_t *journal_id(const journal *j)
{
    return j->numbering.id;
}

rows_store *journal_keys(const journal *j)
{
    return j->keys;
}

static uint64_t table_seq(const numbering *n, uint64_t keys_seq)
{
    size_t i = n->count - 1;
    while (i > 0 && n->jumps[i].at > keys_seq)
        i--;
    return keys_seq + n->jumps[i].added;
}

uint64_t journal_from_keys(journal *j, uint64_t keys_seq)
{
    pthread_mutex_lock(&j->lock);
    const uint64_t seq = table_seq(&j->numbering, keys_seq);
    pthread_mutex_unlock(&j->lock);
    return seq;
}

uint64_t journal_to_keys(journal *j, uint64_t seq)
{
    pthread_mutex_lock(&j->lock);
    const numbering *n = &j->numbering;
    uint64_t keys_seq = 0;
    for (size_t i = 0; i < n->count && n->jumps[i].at + n->jumps[i].added <= seq; i++) {
        keys_seq = seq - n->jumps[i].added;
        if (i + 1 < n->count && keys_seq > n->jumps[i + 1].at)
            keys_seq = n->jumps[i + 1].at;
    }
    pthread_mutex_unlock(&j->lock);
    return keys_seq;
}

/* With the lock: the last key before all that are pending. */
static uint64_t settled_seq(const journal *j)
{
    uint64_t seq = j->keys->ops->seq(j->keys);
    for (const journal_entry *entry = j->pending; entry != NULL; entry = entry->next) {
        if (!entry->passed && entry->before < seq)
            seq = entry->before;
    }
    return seq;
}

uint64_t journal_seq(journal *j)
{
    pthread_mutex_lock(&j->lock);
    const uint64_t seq = table_seq(&j->numbering, settled_seq(j));
    pthread_mutex_unlock(&j->lock);
    return seq;
}

/* With the lock. One hung region must not hold up the writes to all others. */
static void settle_through(journal *j, uint64_t keys_seq)
{
    const int64_t until_ms = clock_elapsed_ms() + PATIENCE_MS;
    while (settled_seq(j) < keys_seq && clock_wait_until(&j->entry_ended, &j->lock, until_ms))
        continue;
    for (journal_entry *entry = j->pending; entry != NULL; entry = entry->next)
        entry->passed |= entry->before < keys_seq;
}

static void unlist(journal *j, const journal_entry *entry)
{
    journal_entry **link = &j->pending;
    while (*link != entry)
        link = &(*link)->next;
    *link = entry->next;
    pthread_cond_broadcast(&j->entry_ended);
}

static status enter_keys(rows_store *keys, journal_entry *entry, error_info *err)
{
    if (entry->count == 0) {
        const status rc = keys->ops->advance(keys, err);
        entry->last = keys->ops->seq(keys);
        return rc;
    }
    mutation *deletes = calloc(entry->count, sizeof *deletes);
    if (deletes == NULL)
        return error_no_memory(err);
    for (size_t i = 0; i < entry->count; i++)
        deletes[i] = (mutation){.kind = MUTATION_DELETE, .key = entry->keys[i]};
    const status rc = keys->ops->write(keys, deletes, entry->count, err);
    entry->last = deletes[entry->count - 1].seq;
    free(deletes);
    return rc;
}

status journal_begin(journal *j, journal_entry *entry, error_info *err)
{
    pthread_rwlock_rdlock(&j->jumping);
    pthread_mutex_lock(&j->lock);
    entry->before = j->keys->ops->seq(j->keys);
    entry->passed = false;
    entry->next = j->pending;
    j->pending = entry;
    pthread_mutex_unlock(&j->lock);

    const status rc = enter_keys(j->keys, entry, err);

    pthread_mutex_lock(&j->lock);
    if (rc != STATUS_OK) {
        unlist(j, entry);
    } else if (entry->count > 0) {
        /* Those who came before it need not wait for it. */
        entry->before = entry->last - entry->count;
        entry->first_seq = table_seq(&j->numbering, entry->before + 1);
        pthread_cond_broadcast(&j->entry_ended);
    }
    pthread_mutex_unlock(&j->lock);
    pthread_rwlock_unlock(&j->jumping);
    return rc;
}

/* Returns whether the sequence passed the entry while it was pending. */
static bool finish(journal *j, journal_entry *entry)
{
    pthread_mutex_lock(&j->lock);
    unlist(j, entry);
    settle_through(j, entry->last);
    pthread_mutex_unlock(&j->lock);
    return entry->passed;
}

status journal_touch(journal *j, const slice *keys, size_t count, error_info *err)
{
    journal_entry entry = {.keys = keys, .count = count};
    const status rc = journal_begin(j, &entry, err);
    if (rc == STATUS_OK)
        finish(j, &entry);
    return rc;
}

status journal_end(journal *j, journal_entry *entry, error_info *err)
{
    return finish(j, entry) ? journal_touch(j, entry->keys, entry->count, err) : STATUS_OK;
}

static void add_jump(numbering *n, jump next)
{
    /* A follower from before the oldest jump that is kept starts from the first key. */
    if (n->count == JUMPS_MAX)
        memmove(&n->jumps[0], &n->jumps[1], --n->count * sizeof *n->jumps);
    n->jumps[n->count++] = next;
}

status journal_raise(journal *j, uint64_t seq, error_info *err)
{
    pthread_rwlock_wrlock(&j->jumping);
    numbering next = j->numbering;
    const uint64_t at = j->keys->ops->seq(j->keys);
    status rc = STATUS_OK;
    if (table_seq(&next, at) < seq) {
        add_jump(&next, (jump){at, seq - at});
        rc = save_numbering(j, &next, err);
    }
    pthread_mutex_lock(&j->lock);
    if (rc == STATUS_OK) {
        memcpy(j->numbering.jumps, next.jumps, sizeof next.jumps);
        j->numbering.count = next.count;
        settle_through(j, at);
    }
    pthread_mutex_unlock(&j->lock);
    pthread_rwlock_unlock(&j->jumping);
    return rc;
}
