/* connectors/elasticsearch/index.h: what the connector's writer and searcher share; private to it. */
#pragma once
#include "connectors/elasticsearch/lease.h"
#include "connectors/elasticsearch/note.h"
#include "indexer/writer.h"

enum { INDEX_NAME_BYTES = 256 };

#define WRITE_ALIAS_SUFFIX "-write"
#define ALIAS_DENIED \
    "the alias shows the table of another data folder; give each its own --index-prefix, or take it with " \
    "--index-claim"

typedef struct index_name {
    char text[INDEX_NAME_BYTES];
} index_name;

typedef struct remote_generation {
    index_generation shown; /* First. */
    index_name name, alias;
    atomic_bool lost;
    atomic_bool has_long_keywords;
    const schema *published; /* Or NULL. Under the index's lock. */

    pthread_mutex_t mapping_lock; /* Streams begin at once, and only one need send a new mapping. */
    uint64_t mapped_version;      /* Of the last schema that the cluster was sent; 0 if that is not known. */

    json_object *misplaced; /* Ids that `list` found under another row's key, as an object's names; or NULL. */
} remote_generation;

typedef struct remote_index {
    index_writer shown; /* First. */
    remote_cluster *cluster;
    rows_store *store;
    const remote_options *options;
    remote_lease *lease; /* NULL unless the table is shared. */
    arena memory;
    index_name read_alias;
    atomic_bool alias_is_denied;
    atomic_size_t bulk_bytes; /* Shrinks when the cluster refuses a body for its size. */
    atomic_uint_fast64_t bulks, retried_bulks;

    pthread_mutex_t lock;
    remote_generation *live; /* Or NULL. */
    remote_note note;
} remote_index;

/* Has the folder remember that the cluster may have indices of this table, and any write of its store. A shared
 * table is noted only as it is dropped: until then, its indices must outlive this folder's part in it. */
void remote_note_table(remote_index *ix);

/* Comes before any request that sends the cluster a write or a checkpoint. `afresh` is lease_hold's. */
status remote_begin_change(remote_index *ix, bool afresh, const deadline *limit, error_info *err);

void remote_set_live(remote_index *ix, remote_generation *g);

/* Calls the cluster about one generation, through its alias, and notes if that shows it to be lost.
 * `body` may be NULL. */
status generation_call(cluster_reply *reply, remote_index *ix, remote_generation *g, const char *method,
                       const char *path, const buffer *body, const deadline *limit, error_info *err);

/* The same for a search, whose answer must be whole. */
status generation_search(cluster_reply *reply, remote_index *ix, remote_generation *g, const buffer *body,
                         const deadline *limit, error_info *err);

/* Sends the cluster the schema's fields, unless it has them. */
status generation_map(remote_index *ix, remote_generation *g, const schema *s, const deadline *limit, error_info *err);
