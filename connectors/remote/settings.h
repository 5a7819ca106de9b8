/* connectors/remote/settings.h: which backends a data folder has: from its options, the environment and its memory.
 *
 * A folder remembers the settings that it was last given, but no credentials. It also remembers which folder it is.
 * A copy would share the original's remote indices and HBase tables, so it opens only without them, or with
 * `index_claim`.
 *
 * Format v1: DIR/backends is a sealed file that holds a JSON object of strings: the settings, and in a folder that has
 *            ever had a remote backend also "folder_id" and the "folder_mark" that it belongs to.
 * Threads:   one at a time.
 */
#pragma once
#include "store/base/json.h"
#include "store/lsm/lsm.h"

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
    const char *hbase_url; /* Gateway URLs between commas; or "embedded", the default. */
    const char *hbase_ca;
    const char *hbase_auth; /* "basic", the default, or "spnego". */
    const char *hbase_user, *hbase_password;
    bool read_only;   /* Or ROWBRIDGE_READ_ONLY: no write is taken, and no lease. */
    bool index_claim; /* Or ROWBRIDGE_INDEX_CLAIM: this copy takes the original's place, its indices and their aliases.
                       */
    bool keep_settings; /* Fail rather than change what the folder remembers. */
} backends_options;

/* What the folder's file held; it lives in the arena that settings_complete was given. */
typedef struct remembered_settings {
    slice text;
    json_object *saved;
} remembered_settings;

/* Fills in what `options` leaves out. Afterwards a URL is NULL for an embedded backend, and a CA's path is absolute. */
status settings_complete(remembered_settings *out, backends_options *options, arena *memory, error_info *err);

/* With the folder locked: stores `options`, whose URLs hold no credentials by now, and gives the folder's id if it has
 * or needs one. STATUS_CONFLICT for a copy that would share the original's. */
status settings_remember(uint8_t folder_id[ROWS_ID_BYTES], backends_options *options, const remembered_settings *before,
                         const char *default_prefix, error_info *err);
