/* indexer/tailing/state.h: what the indexer remembers in the data folder, so that it can report its lag
 * while the index is down, and resume a rebuild.
 *
 * A sealed file (store/base/files.h) whose body is varints, then sized strings:
 *
 *     next generation | live: generation, epoch, checkpoint
 *     | rebuild: generation, checkpoint, rows done, copied, rows a second, began | polled | verified | round began
 *     | rebuild: last key, mapping, schema | round's last key
 */
#pragma once
#include "store/base/env.h"

/* A zeroed one says that no rebuild is under way. */
typedef struct rebuild_state {
    uint64_t generation;
    uint64_t checkpoint; /* The rows that it holds so far are right as of this write. */
    uint64_t rows_done;
    uint64_t copied; /* 1 once the scan has reached the end. */
    uint64_t rows_per_second;
    int64_t began_ms;
    buffer last_key; /* Unsalted; the scan goes on after it. */
    buffer mapping;  /* The request's, as JSON; empty for none. */
    buffer schema;   /* What it is being built with, as schema_save writes it. */
} rebuild_state;

typedef struct indexer_state {
    uint64_t next_generation;
    uint64_t live, live_epoch, live_checkpoint; /* `live` is 0 if there is none. */
    rebuild_state rebuild;

    /* Of a shared store; each time is 0 for never. */
    int64_t polled_ms;      /* The store has noted the puts that others made before this. */
    int64_t verified_ms;    /* The live generation has every change that was made before this. */
    int64_t round_began_ms; /* Of the background verify that is under way... */
    buffer round_last_key;  /* ...which goes on after this unsalted key. */
} indexer_state;

/* A file that is absent or damaged gives the state of a new table, and so leads to a rebuild. */
status indexer_state_load(indexer_state *out, env *e, const char *dir, error_info *err);

void indexer_state_encode(buffer *out, const indexer_state *state);
status indexer_state_write(env *e, const char *dir, slice encoded, error_info *err);

void indexer_state_free(indexer_state *state);
void rebuild_state_clear(rebuild_state *rebuild); /* Frees and zeroes it. */
