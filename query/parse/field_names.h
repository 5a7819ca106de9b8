/* query/parse/field_names.h: the fields that a query string names, for callers that check them before a search. */
#pragma once
#include "store/base/buffer.h"

/* Finds the next name, as it is written, at or after *at, which starts at 0. False at the end, and at bad syntax. */
bool query_string_next_field(slice *out, slice text, size_t *at);

/* Appends a name as it is written in a query string, and the reverse. */
void query_string_escape(buffer *out, slice name);
void query_string_unescape(buffer *out, slice written);
