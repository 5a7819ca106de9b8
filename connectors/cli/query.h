/* connectors/cli/query.h: a query as people type it. */
#pragma once
#include "connectors/cli/fields.h"

/* The words, joined by spaces; a lone "-" stands for standard input. It lives in call->memory. */
status query_read_words(const char **out, invocation *call, const char *const *words, size_t count, error_info *err);

/* The body of a search. The text is a query string, a JSON query or a whole JSON request; if it is
 * empty, everything matches. */
status query_make_request(json_object **out, field_check *fields, const char *text, error_info *err);
