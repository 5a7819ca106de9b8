/* indexer/tailing/poll.h: finds the rows that other clients have put in a shared store, by their cells' timestamps,
 * and has the store note them as changed. From there they take the path of any write.
 *
 * A cell is stamped some time before it can be read, and by another machine's clock, so each poll overlaps the last:
 * by a few seconds, and once a minute by a minute more. A row that was seen with the same stamps is passed over.
 * What is stamped further off than that is left to the background verify.
 */
#pragma once
#include "indexer/tailing/core.h"

void *poll_main(void *context); /* A thread for this indexer; it ends once that is closing. */

/* Waits until a poll has ended well: with `fresh`, one that begins after this call, and else any since the table
 * opened. Raises *seq to cover what that poll found. STATUS_UNAVAILABLE at once if one fails. */
status poll_await(uint64_t *seq, indexer *ix, bool fresh, const deadline *limit, error_info *err);
