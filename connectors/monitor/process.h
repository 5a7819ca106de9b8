/* connectors/monitor/process.h: the metrics of the process, under the names that every Prometheus client uses. */
#pragma once
#include "store/base/buffer.h"

void process_expose(buffer *out);
