/* store/lsm/resolve.h: turns a mutation into the fragment that carries it out, reading the row if it must.
 *
 * With a TTL, a merge always looks at the row first, and starts an expired one afresh. So a delta never lies
 * over a fragment that had expired, and a row's newest fragment alone decides whether it is alive.
 */
#pragma once
#include "store/lsm/lookup.h"

static inline bool lsm_resolve_needs_row(const mutation *m, const rows_settings *settings)
{
    return m->condition != CONDITION_NONE || m->kind == MUTATION_REMOVE ||
           (m->kind == MUTATION_MERGE && settings->ttl_ms > 0);
}

typedef struct resolver {
    lookup *rows;     /* Sees every earlier write. NULL for a mutation that does not need its row. */
    buffer *survivor; /* Kept from one removal to the next. */
    buffer cells;     /* The owner frees it. */
} resolver;

/* Sets m->previous_seq, and the kind and cells of *out, which expire at the next call. STATUS_CONFLICT,
 * with no message, if the condition fails. */
status lsm_resolve(resolver *r, fragment *out, mutation *m, uint64_t key_hash, error_info *err);
