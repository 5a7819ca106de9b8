/* tests/support/query_string.h: a query tree from text. */
#pragma once
#include "query/parse/parse.h"

/* As query_parse of {"query_string": {"query": text}}. */
status query_parse_string(const query **out, const query_context *context, slice text, error_info *err);
