/* connectors/hbase/lookup.h: rows by their keys.
 *
 * Invariant: a row counts as absent only if the gateway has said so. Its 404 for one row does not say that: it is
 *            also its answer when the table is missing or disabled.
 */
#pragma once
#include "connectors/hbase/cellset.h"
#include "connectors/hbase/table.h"
#include "store/filter/node.h"

/* Fills out[i] for each key, which it borrows; an absent row has no cells. `filter` may be NULL. */
status hbase_lookup_many(hbase_row *out, arena *memory, const hbase_table *t, const slice *keys, size_t count,
                         const filter_node *filter, error_info *err);

/* The same for one row that is likely to be there, which the gateway finds sooner by itself. */
status hbase_lookup_one(hbase_row *out, arena *memory, const hbase_table *t, slice key, const filter_node *filter,
                        error_info *err);
