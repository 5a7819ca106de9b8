/* store/lsm/shared.h: what the tables of a process share, as the engine sees it. Safe from any thread. */
#pragma once
#include "store/lsm/cache.h"
#include "store/lsm/decompressor.h"
#include "store/lsm/options.h"

struct lsm_shared {
    lsm_options options; /* With the defaults filled in. */
    block_cache *cache;
    decompressor_pool decompressors;
    _Atomic uint64_t memtable_bytes;
    _Atomic uint64_t files_opened;
};
