/* connectors/api/errors.c: failures as Elasticsearch words them. Clients choose their exception by
 * the HTTP status, and applications often test the type. */
#include "connectors/api/route.h"
#include "query/engine/table.h"

typedef struct error_kind {
    int http_status;
    const char *type;
} error_kind;

static error_kind kind_of(status code)
{
    switch (code) {
    case STATUS_NOT_FOUND:
        return (error_kind){HTTP_NOT_FOUND, "resource_not_found_exception"};
    case STATUS_INVALID:
        return (error_kind){HTTP_BAD_REQUEST, "illegal_argument_exception"};
    case STATUS_CONFLICT:
        return (error_kind){HTTP_CONFLICT, "version_conflict_engine_exception"};
    case STATUS_TOO_LARGE:
        return (error_kind){HTTP_TOO_LARGE, "content_too_long_exception"};
    case STATUS_BUSY:
        return (error_kind){HTTP_TOO_MANY_REQUESTS, "es_rejected_execution_exception"};
    case STATUS_LOCKED:
        return (error_kind){HTTP_UNAVAILABLE, "lock_obtain_failed_exception"};
    case STATUS_UNAVAILABLE:
        return (error_kind){HTTP_UNAVAILABLE, "unavailable_shards_exception"};
    case STATUS_TIMEOUT:
        return (error_kind){HTTP_UNAVAILABLE, "timeout_exception"};
    case STATUS_CANCELLED:
        return (error_kind){HTTP_UNAVAILABLE, "task_cancelled_exception"};
    case STATUS_NO_SPACE: /* As for Elasticsearch's flood stage, so that shippers keep the data and retry. */
        return (error_kind){HTTP_TOO_MANY_REQUESTS, "cluster_block_exception"};
    case STATUS_NO_MEMORY:
        return (error_kind){HTTP_TOO_MANY_REQUESTS, "circuit_breaking_exception"};
    case STATUS_CORRUPT:
        return (error_kind){HTTP_INTERNAL_ERROR, "corrupt_index_exception"};
    case STATUS_IO:
        return (error_kind){HTTP_INTERNAL_ERROR, "i_o_exception"};
    case STATUS_OK:
    case STATUS_DONE:
        break;
    }
    return (error_kind){HTTP_INTERNAL_ERROR, "illegal_state_exception"};
}

int api_http_status(const error_info *failure)
{
    const bool is_blocked = failure->type != NULL && strcmp(failure->type, TABLE_BLOCKED) == 0;
    return failure->code == STATUS_INVALID && is_blocked ? HTTP_FORBIDDEN : kind_of(failure->code).http_status;
}

bool api_is_missing_table(const error_info *failure)
{
    return failure->type != NULL && strcmp(failure->type, "index_not_found_exception") == 0;
}

static void put_cause(buffer *out, const error_info *failure)
{
    const char *type = failure->type != NULL ? failure->type : kind_of(failure->code).type;
    json_put_string(out, "type", type);
    json_put_string(out, "reason", failure->message);

    /* Clients read which table is missing from a member of its own. */
    const char *bracket = strchr(failure->message, '[');
    if (bracket != NULL && api_is_missing_table(failure))
        json_put_slice(out, "index", slice_of(bracket + 1, strcspn(bracket + 1, "]")));
}

void api_add_cause(buffer *out, const error_info *failure)
{
    buffer_add_u8(out, '{');
    put_cause(out, failure);
    buffer_add_u8(out, '}');
}

void api_put_error(buffer *out, int http_status, const error_info *failure)
{
    json_put_raw(out, "error", "{\"root_cause\":[");
    api_add_cause(out, failure);
    buffer_add_u8(out, ']');
    put_cause(out, failure);
    buffer_add_u8(out, '}');
    json_put_int(out, "status", http_status);
}

void api_reply_error(api_reply *reply, int http_status, const error_info *failure)
{
    reply->http_status = http_status != 0 ? http_status : api_http_status(failure);
    reply->content_type = API_TYPE_JSON;
    buffer_clear(&reply->body);
    buffer_add_u8(&reply->body, '{');
    api_put_error(&reply->body, reply->http_status, failure);
    buffer_add_u8(&reply->body, '}');
}
