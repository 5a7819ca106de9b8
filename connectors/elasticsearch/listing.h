/* connectors/elasticsearch/listing.h: the writer's calls that read a generation's documents back, for verify. */
#pragma once
#include "connectors/elasticsearch/index.h"

status remote_list(index_writer *w, index_entry *out, size_t *count, arena *memory, index_generation *g,
                   const index_listing *listing, error_info *err);
status remote_strays(index_writer *w, index_generation *g, bool remove, index_stray_visit *visit, void *context,
                     const deadline *limit, error_info *err);
