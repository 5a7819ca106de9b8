/* store/lsm/lookup.h: finds rows by key, going through the layers from the newest until the row is complete.
 *
 * A lookup keeps the last block that it read of each run, so keys that come in order share their blocks.
 * Ownership: borrows the layers, the settings and the columns. It must not be moved once begun.
 * Threads:   one at a time.
 */
#pragma once
#include "store/lsm/assembly.h"
#include "store/lsm/file_cursor.h"
#include "store/lsm/view.h"

enum { LOOKUP_CURSORS = 16 }; /* Further runs share them. */

typedef struct lookup {
    layers layers;
    const rows_settings *settings;
    expiry expiry;
    block_reader reader;
    assembly assembly; /* Its `columns` and `head_only` may be set between keys. */

    /* Private. */
    size_t cursor_count;
    file_cursor cursors[LOOKUP_CURSORS];
} lookup;

void lsm_lookup_begin(lookup *l, layers where, const rows_settings *settings, int64_t now_ms);
void lsm_lookup_end(lookup *l);

void lsm_lookup_prefetch(const lookup *l, slice key, uint64_t key_hash); /* For a key that comes soon. */

/* Gathers the key's fragments in l->assembly. */
status lsm_lookup_gather(lookup *l, slice key, uint64_t key_hash, error_info *err);

/* STATUS_NOT_FOUND, with no message, if absent. The cells expire at the next call. */
status lsm_lookup_row(lookup *l, row *out, slice key, uint64_t key_hash, error_info *err);
