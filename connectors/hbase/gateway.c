#include "connectors/hbase/gateway.h"
#include "connectors/hbase/crew.h"
#include "store/base/text.h"
#include <stdlib.h>

enum { RETRIES_MAX = 3, FIRST_PAUSE_MS = 50, RETRY_WITHIN_MS = 2000 };

struct hbase_gateway {
    endpoints *nodes;
    const struct curl_slist *headers[2]; /* By format. */
    crew *crew;
    atomic_bool refuses_scanners;
};

static status build_headers(hbase_gateway *gateway, error_info *err)
{
    /* A gateway that guards against forged requests asks only that the last of these be there. */
    static const char *const LINES[][4] = {
        [GATEWAY_JSON] = {"Accept: application/json", "Content-Type: application/json", "X-XSRF-HEADER: 1", NULL},
        [GATEWAY_PROTOBUF] = {"Accept: application/x-protobuf", "Content-Type: application/x-protobuf",
                              "X-XSRF-HEADER: 1", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(LINES); i++) {
        if ((gateway->headers[i] = endpoints_headers(gateway->nodes, LINES[i])) == NULL)
            return error_no_memory(err);
    }
    return STATUS_OK;
}

status gateway_open(hbase_gateway **out, const gateway_options *options, error_info *err)
{
    *out = NULL;
    hbase_gateway *gateway = calloc(1, sizeof *gateway);
    if (gateway == NULL)
        return error_no_memory(err);
    const endpoints_options nodes = {.kind = "HBase",
                                     .service = "the HBase gateway",
                                     .urls = options->urls,
                                     .user = options->user,
                                     .password = options->password,
                                     .ca_file = options->ca_file,
                                     .negotiate = options->negotiate};
    status rc = endpoints_open(&gateway->nodes, &nodes, err);
    if (rc == STATUS_OK)
        rc = build_headers(gateway, err);
    if (rc == STATUS_OK)
        rc = crew_open(&gateway->crew, err);
    if (rc == STATUS_OK)
        *out = gateway;
    else
        gateway_close(gateway);
    return rc;
}

void gateway_close(hbase_gateway *gateway)
{
    if (gateway == NULL)
        return;
    crew_close(gateway->crew);
    endpoints_close(gateway->nodes);
    free(gateway);
}

const char *gateway_urls(const hbase_gateway *gateway)
{
    return endpoints_urls(gateway->nodes);
}

status gateway_send(hbase_gateway *gateway, endpoint_reply *reply, const gateway_request *request, error_info *err)
{
    const endpoint_request sent = {.method = request->method,
                                   .first_step = request->table,
                                   .path = request->path,
                                   .headers = gateway->headers[request->format],
                                   .body = request->body,
                                   .pinned = request->pinned,
                                   .limit = request->limit};
    const int64_t began_ms = clock_elapsed_ms();
    for (unsigned retries = 0;; retries++) {
        const status rc = endpoints_send(gateway->nodes, reply, &sent, err);
        /* A slow refusal comes after the gateway's own retries. */
        if (rc != STATUS_OK || !endpoint_reply_is_unavailable(reply) || request->pinned != NULL ||
            retries == RETRIES_MAX || clock_elapsed_ms() - began_ms > RETRY_WITHIN_MS)
            return rc;
        clock_sleep_ms((int64_t)FIRST_PAUSE_MS << retries);
    }
}

/* The gateway's own errors are a line of title, then a Java stack trace whose first line says the most. */
static void add_reason(buffer *out, const endpoint_reply *reply)
{
    slice rest = buffer_slice(&reply->body);
    slice title;
    slice exception;
    slice_cut(&title, &rest, '\n');
    slice_cut(&exception, &rest, '\n');
    if (reply->http_status == REPLY_UNAUTHORIZED)
        buffer_add_string(out, "the credentials are missing or wrong");
    else if (reply->http_status == REPLY_SERVER_ERROR)
        buffer_add_string(out, "the table may be missing or disabled; the gateway's log has the cause");
    else
        text_add_printable(out, text_trim(exception.size > 0 ? exception : title));
}

status gateway_failure(const endpoint_reply *reply, const char *table, error_info *err)
{
    const long answer = reply->http_status;
    const bool too_large =
        answer == REPLY_TOO_LARGE || answer == REPLY_URL_TOO_LONG || answer == REPLY_HEADERS_TOO_LARGE;
    buffer reason = {0};
    add_reason(&reason, reply);
    const status rc = error_set(err, too_large ? STATUS_TOO_LARGE : STATUS_UNAVAILABLE,
                                "the HBase gateway answered %ld for table [%s]: %.*s", answer,
                                table != NULL ? table : "", SLICE_ARGS(buffer_slice(&reason)));
    buffer_free(&reason);
    return rc;
}

status gateway_read_json(json_object **out, const endpoint_reply *reply, error_info *err)
{
    const status rc = json_read(out, buffer_slice(&reply->body), err);
    if (rc == STATUS_NO_MEMORY || json_object_is_type(*out, json_type_object))
        return rc;
    json_object_put(*out);
    *out = NULL;
    return error_set(err, STATUS_UNAVAILABLE, "the HBase gateway's answer is no JSON object");
}

status gateway_get_json(hbase_gateway *gateway, json_object **out, const char *table, const char *path, error_info *err)
{
    *out = NULL;
    endpoint_reply reply = {0};
    status rc = gateway_send(gateway, &reply, &(gateway_request){.method = "GET", .table = table, .path = path}, err);
    if (rc == STATUS_OK && reply.http_status != REPLY_NOT_FOUND)
        rc = reply.http_status == REPLY_OK ? gateway_read_json(out, &reply, err) : gateway_failure(&reply, table, err);
    endpoint_reply_free(&reply);
    return rc;
}

atomic_bool *gateway_refuses_scanners(hbase_gateway *gateway)
{
    return &gateway->refuses_scanners;
}

crew *gateway_crew(hbase_gateway *gateway)
{
    return gateway->crew;
}
