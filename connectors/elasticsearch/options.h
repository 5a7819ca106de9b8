/* connectors/elasticsearch/options.h: how one data folder uses a cluster, and the names that it goes by there.
 *
 * Threads: immutable.
 */
#pragma once
#include "connectors/elasticsearch/cluster.h"
#include "store/base/env.h"
#include "store/rows.h"

#define REMOTE_PREFIX_DEFAULT "rowbridge-"

typedef struct remote_options {
    env *env;
    const char *dir; /* The data folder. */
    /* Mixed into the id of each store as the cluster sees it, so that a copy of the data folder,
     * which is given another, can neither write to the original's indices nor drop them. */
    uint8_t folder_id[ROWS_ID_BYTES];
    const char *prefix;
    uint32_t shards; /* For a table whose settings name none; 0 leaves it to the cluster. */
    bool has_replicas;
    uint32_t replicas;   /* The same. By default one, where there is a node to hold it. */
    bool claims_aliases; /* Read aliases are taken even from the indices of another data folder. */
    bool read_only;      /* Shared tables are searched, and left to another process to index. */
} remote_options;

/* Refuses a prefix that cannot start an index's name. */
status remote_check_prefix(const char *prefix, error_info *err);

uint64_t remote_folder_tag(const remote_options *options); /* Tells folders apart; it fits an int64. */

/* Turns a store's id into the one that the cluster knows it by, and back. */
void remote_mix_id(uint8_t out[ROWS_ID_BYTES], const remote_options *options, const uint8_t id[ROWS_ID_BYTES]);
/* The same as the JSON member "store", and from that member's value; false if it is no id. */
void remote_put_store_id(buffer *out, const remote_options *options, const uint8_t id[ROWS_ID_BYTES]);
bool remote_read_store_id(uint8_t out[ROWS_ID_BYTES], const remote_options *options, json_object *value);
