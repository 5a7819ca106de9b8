#include "indexer/tailing/failures.h"
#include "store/base/files.h"
#include "store/base/intern.h"
#include "store/base/sort.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const file_format FAILURES_FORMAT = {"RBIXFAIL", 1};

typedef struct failure {
    char *reason;       /* NULL once the row is no longer refused. */
    bool sent, refused; /* In this pass. */
} failure;

typedef struct failure_table {
    intern_table keys;
    failure *entries; /* By key number. */
    size_t capacity;
    buffer touched; /* Varint numbers of the entries that this pass has marked. */
    bool unsaved;
} failure_table;

struct failure_set {
    pthread_mutex_t lock;
    atomic_uint_fast64_t count;
    failure_table table;
};

typedef struct file_name {
    char text[40];
} file_name;

static file_name name_of(uint64_t generation)
{
    file_name name;
    (void)snprintf(name.text, sizeof name.text, "refused-%" PRIu64, generation);
    return name;
}

static void table_free(failure_table *table)
{
    for (uint32_t i = 0; table->entries != NULL && i < table->keys.count; i++)
        free(table->entries[i].reason);
    free(table->entries);
    intern_free(&table->keys);
    buffer_free(&table->touched);
    *table = (failure_table){0};
}

/* NULL if memory ran out. */
static failure *entry_for(failure_table *table, slice key)
{
    const uint32_t known = table->keys.count;
    if (!array_reserve(table->entries, table->capacity, (size_t)known + 1))
        return NULL;
    table->entries[known] = (failure){0};
    const uint32_t number = intern_add(&table->keys, key);
    return number != INTERN_NONE ? &table->entries[number] : NULL;
}

static void touch(failure_table *table, const failure *entry)
{
    if (!entry->sent && !entry->refused)
        buffer_add_varint(&table->touched, (uint64_t)(entry - table->entries));
}

/* Sets *out, to NULL on failure. */
static status record(failure **out, failure_set *set, slice key, slice reason, error_info *err)
{
    failure *entry = *out = entry_for(&set->table, key);
    if (entry != NULL && entry->reason == NULL && atomic_load(&set->count) >= FAILURES_MAX)
        return error_set(err, STATUS_TOO_LARGE, "the index has refused more than %d rows, the last because %.*s",
                         FAILURES_MAX, SLICE_ARGS(reason));
    const size_t size = reason.size < FAILURE_REASON_BYTES ? reason.size : FAILURE_REASON_BYTES;
    char *copy = entry != NULL ? strndup((const char *)reason.data, size) : NULL;
    if (copy == NULL)
        return error_no_memory(err);
    atomic_fetch_add(&set->count, entry->reason == NULL);
    free(entry->reason);
    entry->reason = copy;
    return STATUS_OK;
}

failure_set *failures_create(void)
{
    failure_set *set = calloc(1, sizeof *set);
    if (set != NULL)
        pthread_mutex_init(&set->lock, NULL);
    return set;
}

void failures_free(failure_set *set)
{
    if (set == NULL)
        return;
    table_free(&set->table);
    pthread_mutex_destroy(&set->lock);
    free(set);
}

static void replace_table(failure_set *set, failure_table table, uint64_t count)
{
    pthread_mutex_lock(&set->lock);
    table_free(&set->table);
    set->table = table;
    atomic_store(&set->count, count);
    pthread_mutex_unlock(&set->lock);
}

void failures_clear(failure_set *set)
{
    replace_table(set, (failure_table){0}, 0);
}

void failures_move(failure_set *to, failure_set *from)
{
    pthread_mutex_lock(&from->lock);
    const failure_table table = from->table;
    const uint64_t count = atomic_exchange(&from->count, 0);
    from->table = (failure_table){0};
    pthread_mutex_unlock(&from->lock);
    replace_table(to, table, count);
}

status failures_load(failure_set *set, env *e, const char *dir, uint64_t generation, error_info *err)
{
    failures_clear(set);
    buffer bytes = {0};
    status rc = sealed_read(&bytes, e, dir, name_of(generation).text, &FAILURES_FORMAT, err);
    pthread_mutex_lock(&set->lock);
    for (slice body = buffer_slice(&bytes); rc == STATUS_OK && body.size != 0;) {
        slice key;
        slice reason;
        failure *entry;
        if (take_sized(&key, &body) && take_sized(&reason, &body))
            rc = record(&entry, set, key, reason, err);
        else
            rc = error_set(err, STATUS_CORRUPT, "%s/%s is malformed", dir, name_of(generation).text);
    }
    pthread_mutex_unlock(&set->lock);
    buffer_free(&bytes);
    return rc == STATUS_NOT_FOUND ? STATUS_OK : rc;
}

status failures_save(failure_set *set, env *e, const char *dir, uint64_t generation, error_info *err)
{
    buffer body = {0};
    pthread_mutex_lock(&set->lock);
    const failure_table *table = &set->table;
    const bool unsaved = table->unsaved;
    for (uint32_t i = 0; unsaved && i < table->keys.count; i++) {
        if (table->entries[i].reason != NULL) {
            buffer_add_sized(&body, table->keys.strings[i]);
            buffer_add_sized(&body, slice_of_string(table->entries[i].reason));
        }
    }
    set->table.unsaved = false;
    pthread_mutex_unlock(&set->lock);

    status rc = buffer_status(&body, err);
    if (rc == STATUS_OK && unsaved)
        rc = sealed_write(e, dir, name_of(generation).text, &FAILURES_FORMAT, buffer_slice(&body), err);
    buffer_free(&body);
    if (rc != STATUS_OK) {
        pthread_mutex_lock(&set->lock);
        set->table.unsaved = true;
        pthread_mutex_unlock(&set->lock);
    }
    return rc;
}

void failures_remove_file(env *e, const char *dir, uint64_t generation)
{
    file_path path;
    error_info ignored;
    if (path_join(&path, &ignored, dir, "%s", name_of(generation).text) == STATUS_OK)
        e->remove(e, path.text, &ignored);
}

void failures_note_sent(failure_set *set, slice key)
{
    if (atomic_load_explicit(&set->count, memory_order_relaxed) == 0)
        return;
    pthread_mutex_lock(&set->lock);
    const uint32_t number = intern_find(&set->table.keys, key);
    if (number != INTERN_NONE) {
        touch(&set->table, &set->table.entries[number]);
        set->table.entries[number].sent = true;
    }
    pthread_mutex_unlock(&set->lock);
}

status failures_refuse(void *context, slice key, const char *reason, error_info *err)
{
    failure_set *set = context;
    failure *entry;
    pthread_mutex_lock(&set->lock);
    const status rc = record(&entry, set, key, slice_of_string(reason), err);
    if (rc == STATUS_OK) {
        touch(&set->table, entry);
        entry->refused = set->table.unsaved = true;
    }
    pthread_mutex_unlock(&set->lock);
    return rc;
}

/* Interned keys cannot be taken out one by one. If memory runs out, the old table stays. */
static void drop_cleared_keys(failure_table *table)
{
    failure_table kept = {.unsaved = table->unsaved};
    for (uint32_t i = 0; i < table->keys.count; i++) {
        if (table->entries[i].reason != NULL && entry_for(&kept, table->keys.strings[i]) == NULL) {
            table_free(&kept);
            return;
        }
    }
    for (uint32_t i = 0; i < kept.keys.count; i++) {
        failure *old = &table->entries[intern_find(&table->keys, kept.keys.strings[i])];
        kept.entries[i].reason = old->reason;
        old->reason = NULL;
    }
    table_free(table);
    *table = kept;
}

void failures_end_pass(failure_set *set, bool succeeded)
{
    pthread_mutex_lock(&set->lock);
    failure_table *table = &set->table;
    slice touched = buffer_slice(&table->touched);
    for (uint64_t number; take_varint(&number, &touched);) {
        failure *entry = &table->entries[number];
        if (succeeded && !entry->refused && entry->reason != NULL) {
            free(entry->reason);
            entry->reason = NULL;
            atomic_fetch_sub(&set->count, 1);
            table->unsaved = true;
        }
        entry->sent = entry->refused = false;
    }
    buffer_clear(&table->touched);
    if (table->keys.count > 2 * atomic_load(&set->count))
        drop_cleared_keys(table);
    pthread_mutex_unlock(&set->lock);
}

bool failures_contain(failure_set *set, slice key)
{
    pthread_mutex_lock(&set->lock);
    const uint32_t number = intern_find(&set->table.keys, key);
    const bool is_refused = number != INTERN_NONE && set->table.entries[number].reason != NULL;
    pthread_mutex_unlock(&set->lock);
    return is_refused;
}

uint64_t failures_count(const failure_set *set)
{
    return atomic_load(&set->count);
}

static bool list_in_order(index_failure *out, size_t *count, arena *memory, const failure_table *table, slice after,
                          size_t count_max)
{
    uint32_t *order = arena_array(memory, uint32_t, (size_t)table->keys.count + 1);
    if (order == NULL || !sort_slices(order, table->keys.strings, table->keys.count))
        return false;
    for (uint32_t i = 0; i < table->keys.count && *count < count_max; i++) {
        const slice key = table->keys.strings[order[i]];
        const char *reason = table->entries[order[i]].reason;
        if (reason == NULL || slice_compare(key, after) <= 0)
            continue;
        index_failure *listed = &out[(*count)++];
        listed->reason = arena_string(memory, slice_of_string(reason));
        if (listed->reason == NULL || !arena_copy(&listed->key, memory, key))
            return false;
    }
    return true;
}

status failures_list(index_failure **out, size_t *count, arena *memory, failure_set *set, slice after, size_t count_max,
                     error_info *err)
{
    *count = 0;
    pthread_mutex_lock(&set->lock);
    *out =
        arena_array(memory, index_failure, (count_max < set->table.keys.count ? count_max : set->table.keys.count) + 1);
    const bool listed = *out != NULL && list_in_order(*out, count, memory, &set->table, after, count_max);
    pthread_mutex_unlock(&set->lock);
    return listed ? STATUS_OK : error_no_memory(err);
}
