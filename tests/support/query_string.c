#include "tests/support/query_string.h"

status query_parse_string(const query **out, const query_context *context, slice text, error_info *err)
{
    *out = NULL;
    buffer json = {0};
    buffer_add_string(&json, "{\"query_string\":{");
    json_put_slice(&json, "query", text);
    buffer_add_string(&json, "}}");
    json_object *dsl = NULL;
    status rc = buffer_status(&json, err);
    if (rc == STATUS_OK)
        rc = json_read_in(&dsl, context->memory, buffer_slice(&json), err);
    buffer_free(&json);
    return rc == STATUS_OK ? query_parse(out, context, dsl, err) : rc;
}
