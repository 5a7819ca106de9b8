/* connectors/elasticsearch/bulk.h: the writer's `begin`. */
#pragma once
#include "connectors/elasticsearch/index.h"

status remote_begin(index_writer *w, index_stream **out, index_generation *g, const index_pass *pass, error_info *err);
