/* connectors/elasticsearch/cluster.h: JSON calls to the nodes of one cluster.
 *
 * A call may go to several nodes, so every request must be safe to repeat.
 * Threads: a cluster is safe from any thread; a reply belongs to one.
 */
#pragma once
#include "connectors/remote/endpoints.h"
#include "store/base/json.h"

typedef struct remote_cluster remote_cluster;

/* Strings are copied, and all but `urls` may be NULL. */
typedef struct cluster_options {
    const char *urls; /* Between commas. One may hold USER:PASSWORD@, which then serves them all. */
    const char *user, *password;
    const char *api_key; /* As the cluster gave it encoded. */
    const char *token;   /* A bearer token. */
    const char *ca_file; /* Certificates to trust instead of the system's. */
} cluster_options;

status cluster_open(remote_cluster **out, const cluster_options *options, error_info *err); /* No network I/O. */
void cluster_close(remote_cluster *cluster);                                                /* Accepts NULL. */

const char *cluster_urls(const remote_cluster *cluster); /* Without credentials. */

typedef struct cluster_request {
    const char *method;
    const char *index; /* The first step of the path, which gets escaped; may be NULL. */
    const char *path;  /* The rest, from its slash, with any parameters; may be NULL. */
    slice body;
    bool is_bulk;
    const deadline *limit; /* May be NULL. */
} cluster_request;

/* A zeroed reply is empty, and each call replaces its contents. */
typedef struct cluster_reply {
    long http_status;
    json_object *json; /* NULL if the body was no JSON. */
} cluster_reply;

void cluster_reply_free(cluster_reply *reply);

/* STATUS_OK for any answer, whatever its status; STATUS_UNAVAILABLE if no node gave one. */
status cluster_send(remote_cluster *cluster, cluster_reply *reply, const cluster_request *request, error_info *err);

/* The same, but waits out a 429 for a while, and gives cluster_failure for all but a 2xx with JSON. */
status cluster_call(remote_cluster *cluster, cluster_reply *reply, const cluster_request *request, error_info *err);

/* STATUS_NOT_FOUND if the cluster says that the index is missing, and else STATUS_UNAVAILABLE.
 * `error` is the "error" member of a reply or of a bulk item. */
status cluster_failure(long http_status, json_object *error, error_info *err);

/* "TYPE: REASON" of the innermost cause, cut to fit. */
void cluster_describe_error(char out[ERROR_MESSAGE_BYTES], json_object *error);

/* STATUS_UNAVAILABLE if a 200 reply says that shards failed or timed out. */
status cluster_check_shards(json_object *reply, error_info *err);

/* Sleeps before retry number `attempt`, from 0: longer each time, and with jitter. STATUS_DONE,
 * at once, if there have been too many. */
status cluster_back_off(unsigned attempt, const deadline *limit, error_info *err);
