/* store/rows.h: the row seam. One table's rows, ordered by key, whoever keeps them.
 *
 * Writes:  each is atomic for its row and takes the next sequence number. Nothing is visible to
 *          any reader before it is durable, and all is visible once `write` returns.
 * Expiry:  a row has expired once written_ms + ttl_ms <= the read's instant, and is then absent.
 * Threads: a store and its snapshots are safe from any thread; a cursor, from one at a time.
 * Order:   close cursors, then release snapshots, then close the store.
 */
#pragma once
#include "store/base/arena.h"
#include "store/base/damage.h"
#include "store/row.h"

typedef struct rows_store rows_store;

typedef enum bloom_kind { BLOOM_NONE, BLOOM_ROW, BLOOM_ROWCOL, BLOOM_PREFIX } bloom_kind;

typedef struct rows_family {
    const char *name;
    bloom_kind bloom;
    double false_positive_rate;
} rows_family;

/* What a table's schema tells its store. All that it points to outlives the store. */
typedef struct rows_settings {
    const rows_family *families; /* A family that is not listed has a ROW bloom at 1%. */
    size_t family_count;
    int64_t ttl_ms;       /* 0: rows never expire. */
    uint64_t flush_bytes; /* 0: the store's default. */
    /* For BLOOM_PREFIX: the size of the salt and leading key parts at the start of `key`, or 0 if
     * it does not hold them whole. */
    size_t (*prefix_size)(const void *context, slice key);
    const void *prefix_context;
} rows_settings;

/* Keys from `low` up to, but without, `high`. An empty `high` is no bound. */
typedef struct key_range {
    slice low;
    slice high;
} key_range;

/* The table as it was after write `seq`. Reference-counted. */
typedef struct rows_snapshot {
    uint64_t seq;
} rows_snapshot;

/* A zeroed rows_read reads whole rows, as they are now. */
typedef struct rows_read {
    rows_snapshot *snapshot;
    int64_t now_ms; /* The instant for expiry. */
    /* Only these cells; a row with none of them is absent, and a row's `seq` and `written_ms` may
     * be those of an earlier write. */
    const column_set *columns;
    /* For a scan: columns, not families, that the reader will not look at. They may be missing, or out of date. */
    const column_set *unneeded;
    bool once; /* A long pass, such as an export, which should not displace cached data. */
    /* Hints to a cursor whose rows cross a network. It may leave out rows that the filter, which the caller
     * still applies, would drop; and it fetches about so many rows at first, if that is not 0. */
    const struct filter_node *filter;
    uint64_t rows_expected;
    int64_t give_up_ms; /* On clock_elapsed_ms, or 0. A wait for the network then ends, with STATUS_TIMEOUT. */
} rows_read;

typedef enum mutation_kind {
    MUTATION_PUT,    /* The row becomes these cells. */
    MUTATION_MERGE,  /* These cells are laid over the row; an absent or expired row starts empty. */
    MUTATION_REMOVE, /* `columns` leave the row, and a row with no cell left is deleted. */
    MUTATION_DELETE,
} mutation_kind;

typedef enum mutation_condition {
    CONDITION_NONE,   /* Writes blind, which is fastest: `previous_seq` is not set. */
    CONDITION_ANY,    /* Always holds, but sets `previous_seq`. */
    CONDITION_SEQ_IS, /* The row's seq is `expected_seq`; 0 means that it is absent. */
    /* The mutation just before, of the same key, was written, and nothing since. A store may always fail it. */
    CONDITION_FOLLOWS,
} mutation_condition;

typedef struct mutation {
    mutation_kind kind;
    slice key;
    slice cells;
    const column_set *columns; /* Not empty. */
    mutation_condition condition;
    uint64_t expected_seq;

    /* Set by `write`. */
    uint64_t seq;          /* 0 if the condition failed, and so nothing was written. */
    uint64_t previous_seq; /* 0 if the row was absent. */
} mutation;

typedef struct rows_cursor rows_cursor;
struct rows_cursor {
    /* Starts on `range`, which is copied. Cheap to repeat, above all in the direction of travel. */
    status (*seek)(rows_cursor *cursor, key_range range, error_info *err);
    /* STATUS_DONE at the end of the range. The row expires at the next call on this cursor. */
    status (*next)(rows_cursor *cursor, row *out, error_info *err);
    /* Passes up to `limit` rows without assembling them, and says how many there were. */
    status (*skip)(rows_cursor *cursor, uint64_t *skipped, uint64_t limit, error_info *err);
    void (*close)(rows_cursor *cursor);
};

/* A changed key and its whole row at the feed's snapshot. A row that is gone has `seq` 0. */
typedef struct rows_feed rows_feed;
struct rows_feed {
    /* Keys come in any order, and may come again. STATUS_DONE at the end. The row expires at the
     * next call. */
    status (*next)(rows_feed *feed, row *out, error_info *err);
    void (*close)(rows_feed *feed);
};

/* All of a table as it was after write `seq`, to start a new store from. The rows come in key order, each once,
 * and the feed is not closed. */
typedef struct rows_image {
    rows_feed *rows;
    uint64_t seq;
    int64_t now_ms; /* The clock of expiry starts no earlier. */
} rows_image;

typedef struct rows_stats {
    uint64_t seq;         /* Of the last visible write. */
    uint64_t flushed_seq; /* Of the last write that is in a sorted file. */
    uint64_t files, file_bytes, memtable_bytes, change_log_bytes;
    uint64_t flushes, compactions;
    uint64_t blocks_read; /* Data blocks that gets and scans needed, from the cache or not. */
    uint64_t cache_misses;
    uint64_t bloom_checks, bloom_skips, bloom_false_positives;
} rows_stats;

/* How far a follower of the changes is behind. */
typedef struct rows_backlog {
    uint64_t writes;
    int64_t oldest_ms;   /* When the first of them was made, to about a second; 0 if there are none. */
    bool only_additions; /* Each is known to have added a row where there was none, not even an expired one. */
} rows_backlog;

typedef struct rows_ops {
    /* STATUS_NOT_FOUND, with no message, if absent. The row's cells live in `memory`, and its key
     * is the caller's. */
    status (*get)(rows_store *store, row *out, arena *memory, slice key, const rows_read *read, error_info *err);
    /* The same for many keys, at one snapshot; an absent row has `seq` 0. */
    status (*get_many)(rows_store *store, row *out, arena *memory, const slice *keys, size_t count,
                       const rows_read *read, error_info *err);
    /* The cursor keeps its own snapshot, borrows read->columns, and is empty until `seek`. */
    status (*scan)(rows_store *store, rows_cursor **out, const rows_read *read, bool reverse, error_info *err);

    /* Applies the mutations in order, each seeing those before it, with one sync for all. A failed
     * condition is no error. Waits while flushes or compactions are behind. */
    status (*write)(rows_store *store, mutation *mutations, size_t count, error_info *err);
    /* Uses up a sequence number, durably, and changes no row. */
    status (*advance)(rows_store *store, error_info *err);

    status (*snapshot)(rows_store *store, rows_snapshot **out, error_info *err);
    void (*retain)(rows_store *store, rows_snapshot *snapshot);
    void (*release)(rows_store *store, rows_snapshot *snapshot);
    uint64_t (*seq)(rows_store *store);   /* Of the last visible write. */
    int64_t (*now_ms)(rows_store *store); /* The clock of expiry, which never goes back. */

    /* Every key written after `since_seq` and up to the snapshot, flushed or not. STATUS_NOT_FOUND
     * if the change log no longer reaches back that far; the follower then starts from a scan. */
    status (*changes)(rows_store *store, rows_feed **out, uint64_t since_seq, rows_snapshot *upto, error_info *err);
    /* No follower will ask for changes up to `seq` again. Until then they are kept, through
     * compactions and restarts, unless the log passes its bound on disk. */
    void (*forget_changes)(rows_store *store, uint64_t seq);
    rows_backlog (*backlog)(rows_store *store, uint64_t since_seq);
    /* Has `notify` called after each flush and compaction; it must not block or call the store.
     * Once a call with NULL returns, the earlier function is no longer running. */
    void (*watch)(rows_store *store, void (*notify)(void *context), void *context);

    status (*flush)(rows_store *store, error_info *err);
    status (*compact)(rows_store *store, error_info *err); /* Flushes, then rewrites all as one run. */
    status (*check)(rows_store *store, damage_report *found, error_info *err); /* Reads all that it has stored. */
    rows_stats (*stats)(rows_store *store);
    void (*close)(rows_store *store); /* Loses nothing: all that was acknowledged is durable. */
} rows_ops;

/* Of a store that others write too. Its snapshots mark a place in the sequence but do not stand still: every read
 * sees the rows as they are now. A row that others wrote has a `seq` that is not 0, and is in no order. */
typedef struct rows_shared_ops {
    /* The rows with a cell that is stamped from `since_ms` up to, but without, `until_ms`: each only as its key,
     * the newest such stamp in `written_ms`, and in `seq` a hash of those cells' columns and stamps. */
    status (*written)(rows_store *store, rows_feed **out, int64_t since_ms, int64_t until_ms, error_info *err);
    /* Notes durably that these rows have changed, each at a new sequence number, and writes no row. */
    status (*touch)(rows_store *store, const slice *keys, size_t count, error_info *err);
    /* Moves the sequence on to at least `seq`, durably. `changes` may be asked from inside the gap. */
    status (*raise)(rows_store *store, uint64_t seq, error_info *err);
    /* For a store that is about to close: from `at_ms` on, on clock_elapsed_ms, every wait for the network ends, with
     * STATUS_CANCELLED. */
    void (*give_up)(rows_store *store, int64_t at_ms);
} rows_shared_ops;

enum { ROWS_ID_BYTES = 16 };

struct rows_store {
    const rows_ops *ops;
    /* Random, and made with the store. Sequence numbers compare only under one id. */
    uint8_t id[ROWS_ID_BYTES];
    const rows_shared_ops *shared; /* NULL if nobody else writes. */
};

/* What every store refuses: a bad key, malformed cells, or too much of either. */
status mutation_check(const mutation *m, error_info *err);

/* Appends the first key after all that start with `prefix`; nothing, if there is no such key. */
void key_prefix_end(buffer *out, slice prefix);
bool key_range_contains(key_range range, slice key);
