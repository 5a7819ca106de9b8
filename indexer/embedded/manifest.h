/* indexer/embedded/manifest.h: the files of one generation's folder.
 *
 * The manifest is a sealed file (store/base/files.h) whose body is varints, but where it says:
 *
 *     generation | store id (16 bytes) | epoch | checkpoint | segment count | then for each segment:
 *     number | fingerprint (u64) | size of its bitmap of live documents, 0 for all | that bitmap
 *
 * Its segments may hold writes past the checkpoint, which are simply applied again.
 */
#pragma once
#include "indexer/embedded/members.h"
#include "indexer/writer.h"
#include "store/base/files.h"

status embedded_manifest_segment_path(file_path *out, const char *dir, uint64_t number, error_info *err);

/* Every member is saved. */
status embedded_manifest_save(env *e, const char *dir, const index_stamp *stamp, const member_set *members,
                              error_info *err);

/* Opens the segments that it lists, and removes any others, which a crash has left behind. */
status embedded_manifest_load(index_stamp *stamp, member_set *members, env *e, const char *dir, error_info *err);

/* Reads it, and all of its segments. */
status embedded_manifest_check(env *e, const char *dir, damage_report *found, error_info *err);

/* `numbers` are varints. A file that will not go is left for the next load. */
void embedded_manifest_remove_segments(env *e, const char *dir, slice numbers);
