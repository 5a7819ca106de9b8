/* indexer/embedded/embedded.h: the index that lives in the data folder, as an index_writer.
 *
 *     DIR/live                  names the live generation
 *     DIR/GENERATION/manifest   its stamp, its segments and their deleted documents
 *     DIR/GENERATION/N.seg      a segment
 *
 * Small segments stay in memory until a commit joins them into one file, so a search right after
 * a write costs no I/O. A thread merges segments of like size in the background.
 */
#pragma once
#include "indexer/embedded/view.h"
#include "indexer/writer.h"

/* `dir` is the index's own, and is made when it is first needed. The store outlives the writer. */
status embedded_open(index_writer **out, env *e, const char *dir, rows_store *store, error_info *err);

/* Sizes its builders and merges for a process that may use this much in all, and not the 1 GiB that it
 * assumes. Call it before any other use. */
void embedded_limit_memory(index_writer *w, uint64_t process_bytes);

/* The live generation as last published, so call indexer_catch_up first. `w` is from embedded_open.
 * STATUS_UNAVAILABLE if nothing is published. The caller releases *out.
 *
 * If a search of the view meets STATUS_CORRUPT, catch up and pin again: that waits for a rebuild. */
status embedded_pin(const index_view **out, index_writer *w, error_info *err);

/* Reads the live generation's files, if there is one. The index may be open or not. */
status embedded_check(env *e, const char *dir, damage_report *found, error_info *err);
