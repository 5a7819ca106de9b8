/* connectors/backends.h: opens an engine with the backends that its options and its folder call for.
 *
 * A folder remembers the index settings that it was last given, in DIR/backends, but no credentials.
 * It also remembers which folder it is. A copy would share the original's remote indices, so it opens only
 * with an index of its own, or with `index_claim`.
 */
#pragma once
#include "query/engine/engine.h"
#include "store/lsm/lsm.h"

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

/* Zero takes each default. */
typedef struct backends_options {
    env *env;
    const char *dir;
    bool must_exist; /* Do not start a new data folder. */
    lsm_options store;
    uint64_t memory_bytes; /* The whole budget, by which the embedded index sizes its work. */

    /* Each of the strings below that is NULL comes from ROWBRIDGE_INDEX_URL, ROWBRIDGE_INDEX_USER and
     * so on if this is set, and failing that is what the folder remembers. "" takes the default again. */
    bool use_environment;
    const char *index_url; /* Node URLs between commas; or "embedded", the default. */
    const char *index_ca;  /* A file of certificates. */
    const char *index_prefix;
    const char *index_shards, *index_replicas;
    const char *index_backlog; /* A size, for store.change_log_bytes. */
    const char *index_user, *index_password, *index_api_key, *index_token;
    bool index_claim;   /* Or ROWBRIDGE_INDEX_CLAIM: this copy takes the original's place, and its remote indices. */
    bool keep_settings; /* Fail rather than change what the folder remembers. */
} backends_options;

/* The caller closes *out with engine_close. */
status backends_open_engine(engine **out, const backends_options *options, error_info *err);
