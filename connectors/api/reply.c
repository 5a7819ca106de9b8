#include "connectors/api/reply.h"
#include "connectors/api/meter.h"

enum { STREAM_PIECE_BYTES = 256 * 1024 };

static bool is_json(const api_reply *reply)
{
    return strcmp(reply->content_type, API_TYPE_JSON) == 0;
}

static bool wants_pretty(const api_call *call)
{
    const char *pretty = api_param(call, "pretty");
    return pretty != NULL && strcmp(pretty, "false") != 0;
}

/* Only a route knows its reply's type, but all that answer in another format merely read. */
static status check_filterable(const api_call *call, error_info *err)
{
    if (is_json(call->reply) || api_param(call, "filter_path") == NULL)
        return STATUS_OK;
    return error_set(err, STATUS_INVALID, "[filter_path] is not supported on a reply of type [%s]",
                     call->reply->content_type);
}

status api_stream(api_call *call, error_info *err)
{
    buffer *out = call->out;
    api_reply *reply = call->reply;
    if (out->size < STREAM_PIECE_BYTES || out->failed)
        return buffer_status(out, err);
    if (check_filterable(call, err) != STATUS_OK || api_meter_measure(call->meter, err) != STATUS_OK)
        return err->code;
    if (call->method != API_HEAD) {
        if (reply->drain == NULL || (is_json(reply) && (wants_pretty(call) || api_param(call, "filter_path") != NULL)))
            return STATUS_OK;
        const status rc = reply->drain(reply, slice_of(out->data, out->size - 1), err);
        call->drained |= rc != STATUS_BUSY;
        if (rc != STATUS_OK)
            return rc;
    }
    out->data[0] = out->data[out->size - 1];
    out->size = 1;
    return STATUS_OK;
}

/* Makes `shaped` the reply's body, and frees the old one. */
static status replace_body(api_reply *reply, buffer shaped, error_info *err)
{
    buffer_free(&reply->body);
    reply->body = shaped;
    return buffer_status(&shaped, err);
}

status api_reply_filter(api_call *call, const path_filter *filter, error_info *err)
{
    if (check_filterable(call, err) != STATUS_OK)
        return err->code;
    if (filter == NULL || call->method == API_HEAD)
        return STATUS_OK;
    buffer filtered = {0};
    path_filter_apply(&filtered, filter, buffer_slice(call->out));
    return replace_body(call->reply, filtered, err);
}

void api_reply_finish(api_call *call)
{
    api_reply *reply = call->reply;
    if (call->method == API_HEAD) {
        buffer_clear(&reply->body);
    } else if (wants_pretty(call) && is_json(reply)) {
        error_info err;
        buffer pretty = {0};
        api_add_pretty(&pretty, buffer_slice(&reply->body));
        if (replace_body(reply, pretty, &err) != STATUS_OK)
            api_reply_error(reply, 0, &err);
    }
}
