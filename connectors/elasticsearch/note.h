/* connectors/elasticsearch/note.h: what a data folder records about each store that has indices in the cluster.
 *
 * A note lies outside its table's folder, so that it outlives a drop which the cluster did not hear of.
 * Format v1: DIR/remote/STORE, named by the store's id in hex, is a sealed file (store/base/files.h) of
 *
 *     sent_max (u64) | table's name (varint size, bytes) | table's folder under DIR (varint size, bytes)
 *
 * Threads:   one at a time for each store.
 */
#pragma once
#include "connectors/elasticsearch/options.h"

#define NOTES_DIR "remote"
#define NOTE_SENDING UINT64_MAX

typedef struct remote_note {
    /* No write after this one has been sent, however many the store has taken since; or NOTE_SENDING
     * while a writer is at work. An index that holds a later one followed another history. */
    uint64_t sent_max;
    const char *table, *table_dir;
} remote_note;

/* Its strings go in `memory`. STATUS_NOT_FOUND if the store has none. */
status note_read(remote_note *out, arena *memory, const remote_options *options, const uint8_t store_id[ROWS_ID_BYTES],
                 error_info *err);

/* A failure of these is only logged, as the worst that follows is a needless rebuild or an index left behind. */
void note_write(const remote_options *options, const uint8_t store_id[ROWS_ID_BYTES], const remote_note *note);
void note_remove(const remote_options *options, const uint8_t store_id[ROWS_ID_BYTES]);
