/* connectors/elasticsearch/identity.h: the names of a table's indices, and how each says what it is, in its mapping:
 *
 *     "_meta": {"rowbridge": {"format", "index", "alias", "store", "folder", "generation", "epoch", "checkpoint"}}
 *
 * It names itself there, so that a copy of it, which someone else made, is not taken for ours.
 * Threads: any.
 */
#pragma once
#include "connectors/elasticsearch/index.h"

void identity_name_alias(remote_index *ix, const char *table); /* Sets `read_alias`. */
/* ALIAS-STORE- and then `rest`. */
index_name identity_name(const remote_index *ix, const uint8_t store_id[ROWS_ID_BYTES], const char *rest);
index_name identity_live_alias(const remote_index *ix);

void identity_put(buffer *out, const remote_index *ix, const remote_generation *g, uint64_t checkpoint);

typedef struct index_identity {
    index_stamp stamp;
    bool is_of_folder; /* This data folder wrote it last. */
    bool is_readable;  /* It is of the format that this version writes. */
} index_identity;

/* Sets reply->json to an object of descriptions of the indices that a name, alias or pattern leads to. */
status identity_look_up(cluster_reply *reply, remote_index *ix, const char *name, const deadline *limit,
                        error_info *err);
/* False if the index is not one that this program made for a table of this name. */
bool identity_read(index_identity *out, const remote_index *ix, const char *name, json_object *description);
bool identity_is_of_store(const index_identity *identity, const uint8_t store_id[ROWS_ID_BYTES]);
