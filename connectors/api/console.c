/* connectors/api/console.c: `_console`. Its files need no key, so that the page can ask for one. */
#include "connectors/api/router.h"
#include "connectors/console/files.h"

static status get_file(api_call *call, error_info *err)
{
    const slice name = call->id.size != 0 ? call->id : SLICE_LITERAL("index.html");
    for (const console_file *file = CONSOLE_FILES; file->name != NULL; file++) {
        if (slice_is(name, file->name)) {
            call->reply->content_type = file->content_type;
            call->reply->page_policy = CONSOLE_POLICY;
            buffer_add(call->out, file->content);
            return STATUS_OK;
        }
    }
    return error_set(err, STATUS_NOT_FOUND, "the console has no such file");
}

const api_route api_console_routes[] = {
    {API_GET, "/_console", API_READ, API_QUICK | API_PUBLIC | API_ESSENTIAL, NULL, get_file},
    {API_GET, "/_console/{file}", API_READ, API_QUICK | API_PUBLIC | API_ESSENTIAL, NULL, get_file},
    {0},
};
