/* store/lsm/lsm.h: the embedded rows_store, a log-structured merge tree in a folder of its own.
 *
 * Ownership: the tables of a process share one lsm_shared, which outlives them all.
 * Threads:   every call is safe from any thread. A store starts its background threads only when it
 *            has work for them, so opening one to read a row is cheap.
 */
#pragma once
#include "store/base/env.h"
#include "store/lsm/options.h"
#include "store/rows.h"

status lsm_shared_create(lsm_shared **out, const lsm_options *options, error_info *err);
void lsm_shared_free(lsm_shared *shared); /* Accepts NULL. */

/* Opens the store in `dir`, or makes one, with its folder, if there is none. The folder holds nothing
 * else. STATUS_LOCKED if it is open already, here or in another process. `settings` is copied, and
 * *out is closed by its `close`. */
status lsm_open(rows_store **out, lsm_shared *shared, env *e, const char *dir, const rows_settings *settings,
                error_info *err);

/* Makes a store in `dir`, which has none, that holds the image's rows with their sequence numbers and times.
 * It has an id of its own, and no change log from before. */
status lsm_load(lsm_shared *shared, env *e, const char *dir, const rows_settings *settings, const rows_image *image,
                error_info *err);
