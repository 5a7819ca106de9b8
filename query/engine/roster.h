/* query/engine/roster.h: an engine's state, and the steps by which tables join and leave it. Only this folder
 * includes it.
 *
 * Threads: changing a catalog takes both locks, and reading it either. Only `change_lock` is held over I/O, so
 *          creating or opening one table never delays requests to the others. Every call here needs it held,
 *          but for the first four.
 */
#pragma once
#include "query/engine/catalog.h"
#include "query/engine/table.h"

typedef struct roster {
    env *env;
    char *dir;
    engine_backends *backends;
    search_contexts *contexts;
    pthread_mutex_t change_lock;
    pthread_mutex_t lock;
    catalog tables;
    catalog staged; /* Replacements; never stored. */
} roster;

status roster_check_name(const char *name, error_info *err);
void roster_retire(table *t, bool destroy);
/* Ends the hold on a table that no catalog lists any more. It can wait long on a remote index, unless the table is
 * new or staged. Accepts NULL. */
void roster_destroy(roster *r, table *t);
/* `options` lacks what is the roster's own. */
status roster_open_table(table **out, roster *r, uint64_t number, table_options options, error_info *err);

status roster_open(roster *r, catalog_entry *entry, error_info *err); /* It may be open already. */

status roster_reserve(uint64_t *number, roster *r, const char *name, error_info *err); /* For a new table. */
/* Both steps of making a table, which no catalog lists yet. */
status roster_make(catalog_entry *out, roster *r, table_options options, error_info *err);

/* Puts `next` under the name, or removes the name if next.open is NULL. *old is the table that had it. */
status roster_swap(table **old, roster *r, catalog *c, const char *name, catalog_entry next, error_info *err);

/* The same among the stored tables, durably, whether or not the one that has the name can be opened. It takes over
 * next.open, and leaves *old for the caller to destroy once it has unlocked. */
status roster_supersede(table **old, roster *r, const char *name, catalog_entry next, error_info *err);
