/* connectors/elasticsearch/takeover.h: finding out whether the holder of a lease is gone, with no clock but our own.
 *
 * Threads: any.
 */
#pragma once
#include "connectors/elasticsearch/registry.h"

enum { LEASE_LAPSES_MS = 10000, LEASE_CALL_MS = 5000 };

/* Watches a record that is in `memory`, and returns once it is released or has stood still for LEASE_LAPSES_MS; *found
 * is then its last state. STATUS_LOCKED, naming the holder, as soon as it is renewed. */
status takeover_wait(table_record *found, arena *memory, remote_registry *registry, const char *table, error_info *err);
