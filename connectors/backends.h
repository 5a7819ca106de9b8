/* connectors/backends.h: opens an engine with the backends that its options and its folder call for. */
#pragma once
#include "connectors/remote/settings.h"
#include "query/engine/engine.h"

enum { MEMORY_BYTES_DEFAULT = 1024 * 1024 * 1024, MEMORY_BYTES_LEAST = 256 * 1024 * 1024 };

/* The shares of a memory budget. What they leave is for flushes, compactions, indexing and connections. */
typedef struct memory_plan {
    uint64_t total_bytes;
    uint64_t memtable_bytes;
    uint64_t cache_bytes;
    uint64_t request_bytes;
    uint64_t resident_bytes; /* Past this size, the process gives up pages of the files that it has mapped. */
} memory_plan;

memory_plan backends_plan_memory(uint64_t bytes);

/* The caller closes *out with engine_close. */
status backends_open_engine(engine **out, const backends_options *options, error_info *err);
