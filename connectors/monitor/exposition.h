/* connectors/monitor/exposition.h: Prometheus's text format, version 0.0.4.
 *
 *     # HELP rowbridge_store_files Sorted files.        exposition_family
 *     # TYPE rowbridge_store_files gauge
 *     rowbridge_store_files{table="events"} 3           exposition_sample
 */
#pragma once
#include "store/base/buffer.h"

#define EXPOSITION_TYPE "text/plain; version=0.0.4; charset=utf-8"

typedef struct exposition_label {
    const char *name; /* NULL ends a list. */
    const char *value;
} exposition_label;

#define LABELS(...) ((const exposition_label[]){__VA_ARGS__, {0}})

/* A name that ends in _total is a counter's, and any other a gauge's. */
void exposition_family(buffer *out, const char *name, const char *help);
void exposition_histogram(buffer *out, const char *name, const char *help);

/* `labels` may be NULL. */
void exposition_sample(buffer *out, const char *name, const exposition_label *labels, double value);

/* A family of one sample with no labels. */
void exposition_single(buffer *out, const char *name, const char *help, double value);
