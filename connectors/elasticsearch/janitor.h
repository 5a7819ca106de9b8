/* connectors/elasticsearch/janitor.h: removes the indices of tables that were dropped or replaced
 * while the cluster was out of reach, or just before a crash.
 *
 * It looks every few seconds, and once more as it stops, and calls the cluster only if there are any.
 * Ownership: it borrows the cluster and the options. Start it with the data folder locked.
 */
#pragma once
#include "connectors/elasticsearch/options.h"

typedef struct remote_janitor remote_janitor;

status janitor_start(remote_janitor **out, remote_cluster *cluster, const remote_options *options, error_info *err);
void janitor_stop(remote_janitor *janitor); /* Accepts NULL. */
