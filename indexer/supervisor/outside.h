/* indexer/supervisor/outside.h: the two threads that follow other clients' changes to a shared store: one polls
 * (tailing/poll.h), and one verifies the whole table, round after round, at a throttled pace.
 *
 * For a store that nobody else writes, these do nothing.
 */
#pragma once
#include "indexer/tailing/core.h"

/* Before any thread starts: says from when to poll, and takes over the place of a lease's last holder. */
status outside_prepare(indexer *ix, error_info *err);
status outside_start(indexer *ix, error_info *err);
void outside_follow_settings(indexer *ix); /* With `lock` held, after a change of schema. */
void outside_join(indexer *ix);            /* Once `closing` is set. */
