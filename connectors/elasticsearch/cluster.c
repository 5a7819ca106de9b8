#include "connectors/elasticsearch/cluster.h"
#include <stdlib.h>

enum { REPLY_DEPTH_MAX = 256 };

struct remote_cluster {
    endpoints *nodes;
    const struct curl_slist *headers[2]; /* For JSON and for bulks. */
};

static status build_headers(remote_cluster *cluster, const cluster_options *options, error_info *err)
{
    static const char *const TYPES[] = {"Content-Type: application/json", "Content-Type: application/x-ndjson"};
    const char *secret = options->api_key != NULL ? options->api_key : options->token;
    if (endpoints_have_user(cluster->nodes) + (options->api_key != NULL) + (options->token != NULL) > 1)
        return error_set(err, STATUS_INVALID, "give the index one of a user, an API key and a token, not several");
    for (const char *at = secret; at != NULL && *at != 0; at++) {
        if (*at <= ' ' || *at > '~')
            return error_set(err, STATUS_INVALID, "the index's API key or token holds a space or a control character");
    }
    buffer line = {0};
    if (secret != NULL)
        buffer_printf(&line, "Authorization: %s %s", options->api_key != NULL ? "ApiKey" : "Bearer", secret);
    bool built = true;
    for (size_t i = 0; built && i < COUNT_OF(TYPES); i++) {
        const char *const lines[] = {TYPES[i], secret != NULL ? buffer_string(&line) : NULL, NULL};
        built = (cluster->headers[i] = endpoints_headers(cluster->nodes, lines)) != NULL;
    }
    built &= !line.failed;
    buffer_free(&line);
    return built ? STATUS_OK : error_no_memory(err);
}

status cluster_open(remote_cluster **out, const cluster_options *options, error_info *err)
{
    *out = NULL;
    remote_cluster *cluster = calloc(1, sizeof *cluster);
    if (cluster == NULL)
        return error_no_memory(err);
    const endpoints_options nodes = {.kind = "index",
                                     .service = "the remote index",
                                     .urls = options->urls,
                                     .user = options->user,
                                     .password = options->password,
                                     .ca_file = options->ca_file};
    status rc = endpoints_open(&cluster->nodes, &nodes, err);
    if (rc == STATUS_OK)
        rc = build_headers(cluster, options, err);
    if (rc == STATUS_OK)
        *out = cluster;
    else
        cluster_close(cluster);
    return rc;
}

void cluster_close(remote_cluster *cluster)
{
    if (cluster != NULL)
        endpoints_close(cluster->nodes);
    free(cluster);
}

const char *cluster_urls(const remote_cluster *cluster)
{
    return endpoints_urls(cluster->nodes);
}

/* Not json_read: an error's text may quote half of a character, and must still be understood. */
static json_object *parse_reply(slice body)
{
    json_tokener *tokener = body.size > 0 ? json_tokener_new_ex(REPLY_DEPTH_MAX) : NULL;
    if (tokener == NULL)
        return NULL;
    json_object *json = json_tokener_parse_ex(tokener, (const char *)body.data, (int)body.size);
    json_tokener_free(tokener);
    return json;
}

status cluster_send(remote_cluster *cluster, cluster_reply *reply, const cluster_request *request, error_info *err)
{
    const endpoint_request sent = {.method = request->method,
                                   .first_step = request->index,
                                   .path = request->path,
                                   .headers = cluster->headers[request->is_bulk],
                                   .body = request->body,
                                   .limit = request->limit};
    endpoint_reply answer = {0};
    cluster_reply_free(reply);
    const status rc = endpoints_send(cluster->nodes, &answer, &sent, err);
    reply->http_status = answer.http_status;
    if (rc == STATUS_OK)
        reply->json = parse_reply(buffer_slice(&answer.body));
    endpoint_reply_free(&answer);
    return rc;
}

void cluster_reply_free(cluster_reply *reply)
{
    json_object_put(reply->json);
    *reply = (cluster_reply){0};
}
