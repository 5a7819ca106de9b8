/* connectors/api/reply.h: what becomes of a reply's body after its handler: `filter_path`, `pretty` and HEAD. */
#pragma once
#include "connectors/api/route.h"
#include "connectors/api/shape.h"

/* Of a call that succeeded. `filter` is its `filter_path`, parsed, or NULL. */
status api_reply_filter(api_call *call, const path_filter *filter, error_info *err);

/* Of any reply, errors too. */
void api_reply_finish(api_call *call);
