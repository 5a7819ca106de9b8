/* connectors/api/target.h: the percent-encoding of one path segment or parameter of a request's target. */
#pragma once
#include "store/base/arena.h"
#include "store/base/buffer.h"

void api_target_add(buffer *target, slice text);

/* A NUL follows *out. `plus` is what a plus sign stands for. */
status api_target_decode(slice *out, arena *memory, slice text, uint8_t plus, error_info *err);
