/* connectors/elasticsearch/generations.h: the writer's calls that find, make, commit and drop the indices of a table.
 */
#pragma once
#include "connectors/elasticsearch/index.h"

status remote_open(index_writer *w, index_generation **out, uint64_t number, const deadline *limit, error_info *err);
status remote_create(index_writer *w, index_generation **out, const index_stamp *stamp, const schema *s,
                     const deadline *limit, error_info *err);
void remote_close_generation(index_writer *w, index_generation *g);
status remote_sweep(index_writer *w, const uint8_t store_id[ROWS_ID_BYTES], const uint64_t *keep, size_t count,
                    const deadline *limit, error_info *err);
status remote_commit(index_writer *w, index_generation *g, uint64_t checkpoint, const deadline *limit, error_info *err);
status remote_check(index_writer *w, index_generation *g, bool thorough, const deadline *limit, error_info *err);
