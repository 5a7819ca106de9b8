#include "connectors/cli/query.h"
#include "store/base/text.h"

status query_read_words(const char **out, invocation *call, const char *const *words, size_t count, error_info *err)
{
    buffer text = {0};
    const bool is_input = count == 1 && strcmp(words[0], "-") == 0;
    status rc = is_input ? command_read_file(&text, "-", err) : STATUS_OK;
    for (size_t i = 0; !is_input && i < count; i++)
        buffer_printf(&text, "%s%s", i > 0 ? " " : "", words[i]);
    *out = arena_string(call->memory, text_trim(buffer_slice(&text)));
    if (rc == STATUS_OK && (text.failed || *out == NULL))
        rc = error_no_memory(err);
    else if (rc == STATUS_OK && !text_is_utf8(buffer_slice(&text)))
        rc = error_usage(err, "the query is not UTF-8");
    buffer_free(&text);
    return rc;
}

/* A query string can start with a brace too, as {1 TO 5} does, but not with a quote after it. */
static bool is_json(slice text)
{
    const slice inside = text_trim(slice_drop(text, text.size > 0));
    return slice_starts_with(text, SLICE_LITERAL("{")) && inside.size > 0 &&
           (inside.data[0] == '"' || inside.data[0] == '}');
}

static bool is_whole_request(json_object *given)
{
    static const char *const keys[] = {"query", "aggs", "aggregations", "size", "sort", "_source"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (json_member(given, keys[i]) != NULL)
            return true;
    return json_object_object_length(given) != 1;
}

status query_make_request(json_object **out, field_check *fields, const char *text, error_info *err)
{
    arena *memory = fields->call->memory;
    const slice typed = slice_of_string(text[0] ? text : "{}");
    buffer body = {0};
    if (is_json(typed)) {
        if (json_read_in(out, memory, typed, err) != STATUS_OK)
            return error_prefix(err, "the query");
        fields_check_request(fields, *out);
        if (is_whole_request(*out))
            return STATUS_OK;
        buffer_printf(&body, "{\"query\":%s}", text);
    } else {
        const char *resolved = fields_resolve_query_string(fields, typed);
        if (resolved == NULL)
            return error_no_memory(err);
        buffer_add_string(&body, "{\"query\":{\"query_string\":{\"han_phrases\":true");
        json_put_string(&body, "query", resolved);
        buffer_add_string(&body, "}}}");
    }
    const status rc = body.failed ? error_no_memory(err) : json_read_in(out, memory, buffer_slice(&body), err);
    buffer_free(&body);
    return rc;
}
