/* indexer/tailing/catch_up.h: waiting for the live generation; indexer_catch_up and its kin are here too. */
#pragma once
#include "indexer/tailing/live.h"

/* With `lock` held, which it gives up meanwhile: applies and publishes all writes so far, if the turn is free and they
 * are no more than `own_writes_max`, or else waits a little for another to. Fails only once `limit` has run out. */
status catch_up_step(indexer *ix, uint64_t own_writes_max, const deadline *limit, error_info *err);

/* Waits until there is a live generation, takes the turn and does live_advance, again if the
 * generation is lost meanwhile. The caller holds the turn after a success, and only then. */
status catch_up_and_hold(indexer *ix, const live_request *request, error_info *err);

/* Sends these rows to the live generation again, and publishes and commits them. */
status catch_up_resend(indexer *ix, const slice *keys, size_t count, const deadline *limit, error_info *err);
