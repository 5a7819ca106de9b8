/* indexer/tailing/failures.h: the rows that one generation refused, with the reasons.
 *
 * An entry goes only when a whole pass has ended well in which its row was sent and not refused, so
 * the count is never too low. It is kept in the sealed file "refused-GENERATION", as a sized stored
 * key and a sized reason for each row; no file means no rows.
 * Threads: safe from any thread.
 */
#pragma once
#include "indexer/indexer.h"

/* They are held in memory. An index that refuses more has a fault of its own, so indexing stops. */
enum { FAILURES_MAX = 100000, FAILURE_REASON_BYTES = 400 };

typedef struct failure_set failure_set;

failure_set *failures_create(void);   /* NULL if memory ran out. */
void failures_free(failure_set *set); /* Accepts NULL. */
void failures_clear(failure_set *set);
void failures_move(failure_set *to, failure_set *from); /* Replaces the contents of `to`. */

status failures_load(failure_set *set, env *e, const char *dir, uint64_t generation, error_info *err);
status failures_save(failure_set *set, env *e, const char *dir, uint64_t generation, error_info *err); /* If changed. */
void failures_remove_file(env *e, const char *dir, uint64_t generation);

/* A pass. */
void failures_note_sent(failure_set *set, slice key);
/* An index_pass's `refuse`, whose context is the set. */
status failures_refuse(void *context, slice key, const char *reason, error_info *err);
void failures_end_pass(failure_set *set, bool succeeded);

bool failures_contain(failure_set *set, slice key);
uint64_t failures_count(const failure_set *set);
status failures_list(index_failure **out, size_t *count, arena *memory, failure_set *set, slice after, size_t count_max,
                     error_info *err);
