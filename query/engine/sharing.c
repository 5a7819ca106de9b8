#include "query/engine/sharing.h"
#include "store/base/log.h"
#include "store/base/ticker.h"
#include <stdlib.h>

enum { MIRROR_EVERY_MS = 1000 };

struct sharing {
    roster *roster;
    uint64_t first_mirrored; /* Tables with a lower number are the folder's own. */
    ticker *mirror;
};

typedef struct listing {
    shared_table *tables;
    size_t count;
    arena memory;
} listing;

status sharing_open(sharing **out, roster *r, error_info *err)
{
    *out = NULL;
    if (r->backends->list_shared == NULL)
        return STATUS_OK;
    sharing *s = *out = calloc(1, sizeof *s);
    if (s == NULL)
        return error_no_memory(err);
    s->roster = r;
    s->first_mirrored = r->tables.next_number;
    return STATUS_OK;
}

void sharing_close(sharing *s)
{
    if (s == NULL)
        return;
    ticker_stop(s->mirror);
    free(s);
}

/* Listing and adopting go together under change_lock, so that no listing is older than the roster that it is compared
 * with. */

static status list(listing *out, const sharing *s, error_info *err)
{
    engine_backends *backends = s->roster->backends;
    *out = (listing){0};
    const status rc = backends->list_shared(backends, &out->tables, &out->count, &out->memory, err);
    if (rc != STATUS_OK)
        out->count = 0;
    return rc;
}

static const shared_table *find_listed(const listing *all, const char *name)
{
    for (size_t i = 0; i < all->count; i++)
        if (strcmp(all->tables[i].name, name) == 0)
            return &all->tables[i];
    return NULL;
}

static status adopt(roster *r, const shared_table *shared, error_info *err)
{
    if (catalog_find(&r->tables, shared->name) != NULL)
        return STATUS_OK;
    const schema *s = NULL;
    catalog_entry next = {0};
    table *none;
    status rc = schema_load(&s, shared->schema, err);
    if (rc == STATUS_OK)
        rc = roster_make(&next, r, (table_options){.name = shared->name, .create = s, .store_id = shared->id}, err);
    schema_release(s);
    if (rc != STATUS_OK)
        return rc;
    if (!r->backends->read_only)
        return roster_supersede(&none, r, shared->name, next, err);
    rc = roster_swap(&none, r, &r->tables, shared->name, next, err);
    if (rc != STATUS_OK)
        roster_destroy(r, next.open);
    return rc;
}

status sharing_adopt(sharing *s, const char *name, error_info *err)
{
    if (s == NULL || catalog_find(&s->roster->tables, name) != NULL)
        return STATUS_OK;
    listing all;
    status rc = list(&all, s, err);
    const shared_table *shared = find_listed(&all, name);
    if (shared != NULL)
        rc = adopt(s->roster, shared, err);
    arena_free(&all.memory);
    return rc;
}

/* `shared` is NULL if no table has the entry's name any more. */
static status mirror_entry(sharing *s, const catalog_entry *entry, const shared_table *shared, error_info *err)
{
    table *t = entry->open;
    if (t == NULL)
        return STATUS_OK;
    if (shared != NULL && memcmp(shared->id, table_store(t)->id, ROWS_ID_BYTES) == 0)
        return table_follow_schema(t, shared->schema, err);
    if (entry->number < s->first_mirrored)
        return STATUS_OK;
    const status rc = roster_swap(&t, s->roster, &s->roster->tables, table_name(t), (catalog_entry){0}, err);
    roster_destroy(s->roster, t);
    return rc;
}

/* Fails only if the tables cannot be listed. */
static status take_in_all(sharing *s, log_level level, error_info *refusal, error_info *err)
{
    roster *r = s->roster;
    listing all;
    pthread_mutex_lock(&r->change_lock);
    const status rc = list(&all, s, err);
    for (size_t i = r->tables.count; rc == STATUS_OK && r->backends->read_only && i-- > 0;)
        if (mirror_entry(s, &r->tables.entries[i], find_listed(&all, r->tables.entries[i].name), err) != STATUS_OK)
            log_write(level, "a table is out of step with the process that indexes it: %s", err->message);
    for (size_t i = 0; i < all.count; i++) {
        if (adopt(r, &all.tables[i], err) == STATUS_OK)
            continue;
        if (err->code == STATUS_LOCKED)
            *refusal = *err;
        log_write(err->code == STATUS_LOCKED ? LOG_INFO : level, "table [%s] is left out for now: %s",
                  all.tables[i].name, err->message);
    }
    pthread_mutex_unlock(&r->change_lock);
    arena_free(&all.memory);
    return rc;
}

/* While the tables cannot be listed, those that are known go on answering. */
static void mirror_all(void *s, const deadline *until_stopped)
{
    (void)until_stopped; /* A listing gives up soon by itself. */
    error_info ignored;
    (void)take_in_all(s, LOG_DEBUG, &ignored, &ignored);
}

status sharing_start(sharing *s, error_info *refusal, error_info *err)
{
    if (s == NULL)
        return STATUS_OK;
    if (take_in_all(s, LOG_WARN, refusal, err) != STATUS_OK)
        log_write(LOG_INFO, "the tables of other processes are not known yet: %s", err->message);
    return s->roster->backends->read_only ? ticker_start(&s->mirror, MIRROR_EVERY_MS, mirror_all, s, err) : STATUS_OK;
}
