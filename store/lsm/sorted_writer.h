/* store/lsm/sorted_writer.h: writing one sorted file (see sorted_format.h).
 *
 * Threads: one at a time.
 */
#pragma once
#include "store/lsm/sorted_file.h"

typedef struct sorted_writer sorted_writer;

/* With NULL `settings` the file has no blooms. Borrows `folder` and `settings`. */
status sorted_writer_create(sorted_writer **out, const lsm_folder *folder, uint64_t number,
                            const rows_settings *settings, error_info *err);

/* Keys ascend. The fragment is given with all its cells, and no directory. */
status sorted_writer_add(sorted_writer *writer, slice key, const fragment *f, error_info *err);

/* Whether the file is as large as one should be, for the memory that its catalog and blooms take. */
bool sorted_writer_is_full(const sorted_writer *writer);

/* Syncs the file, which has at least one key, though not its name. */
status sorted_writer_finish(sorted_writer *writer, sorted_file **out, error_info *err);

void sorted_writer_free(sorted_writer *writer); /* Accepts NULL. Leaves the file where it is. */
