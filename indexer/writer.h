/* indexer/writer.h: the index-writer seam. One table's index, whoever keeps it.
 *
 * An index has numbered generations. One is live, and searches go to it; a rebuild fills another
 * and swaps it in. Documents reach a generation in passes, each read at one snapshot of the store:
 *
 *     begin, put..., end   (any number of streams at once)   then publish, commit, both or neither
 *
 * Versions:  a pass's version is its snapshot's sequence. Passes over one generation never overlap
 *            and their versions never fall. A key may come twice with one version, but then with the
 *            same row; before it sends anything different, the indexer uses up a sequence number.
 *            After a failure it repeats everything since the last pass that ended well.
 * Positions: `publish` makes all that was put visible to searches, and `commit` makes it durable.
 *            Neither implies the other.
 * Errors:    STATUS_NOT_FOUND or STATUS_CORRUPT says that the generation is lost, and the indexer
 *            builds another. Any other failure is tried again later, with back-off, so a call should
 *            itself wait and retry only for overload, and only within its `limit`, which may be NULL.
 * Threads:   a stream belongs to one thread. Calls on one generation, but for its streams and
 *            `check`, come one at a time; those on different generations may overlap. Unless the writer
 *            is `remote`, a `tidy` or a `check` may overlap any of them.
 * Order:     end streams, then close or drop generations, then close the writer.
 */
#pragma once
#include "indexer/lease.h"
#include "store/base/clock.h"
#include "store/schema/schema.h"

typedef struct index_writer index_writer;

/* What a generation durably records about itself. */
typedef struct index_stamp {
    uint64_t number; /* Chosen by the indexer; never 0. */
    uint8_t store_id[ROWS_ID_BYTES];
    uint64_t epoch;      /* Of the schema that it is built with. */
    uint64_t checkpoint; /* It holds every write up to this sequence. */
} index_stamp;

/* An implementation's own generation starts with this. */
typedef struct index_generation {
    index_stamp stamp;
} index_generation;

typedef struct index_pass {
    const schema *schema; /* Of the generation's epoch; it may have more fields than the last pass's. */
    uint64_t version;
    const deadline *limit;
    /* To be called, before `end` returns, for each row that the index will never take as it is.
     * No older document of that key may stay. Safe from any thread; pass a failure on. */
    status (*refuse)(void *context, slice stored_key, const char *reason, error_info *err);
    void *context;
    bool only_additions; /* The generation has none of these keys, and each comes once, so none need be looked up. */
} index_pass;

typedef struct index_stream index_stream;
struct index_stream {
    /* Replaces the row's document, or deletes it if `seq` is 0. Keys come in any order, and the
     * row is borrowed for the call. The stream sends or builds whenever it has gathered enough. */
    status (*put)(index_stream *stream, const row *r, error_info *err);
    /* Returns once the index has taken, or refused, all that was put. */
    status (*end)(index_stream *stream, error_info *err);
    void (*close)(index_stream *stream); /* Without `end`, any of the rows may have been taken. */
};

/* A document that is not deleted. */
typedef struct index_entry {
    slice key;          /* As stored. */
    uint64_t seq;       /* The row's own `seq`, as it was put; 0 if the document does not say. */
    int64_t expires_ms; /* INT64_MAX for never. Expired documents may be listed or not. */
} index_entry;

/* Documents with a value of a date field from `since_ms` up to, but without, `until_ms`. */
typedef struct index_window {
    const schema_field *field;
    int64_t since_ms, until_ms;
} index_window;

typedef struct index_listing {
    const schema *schema;
    slice after;                /* An unsalted key; empty to start at the first. */
    const index_window *window; /* NULL for all documents. */
    size_t count_max;           /* At most INDEX_LISTING_MAX. */
    const deadline *limit;
} index_listing;

enum { INDEX_LISTING_MAX = 10000 };

/* Told the name of a document that no row could have produced. */
typedef void index_stray_visit(void *context, slice name);

typedef struct index_writer_ops {
    /* The generation with this number, or the live one for 0. STATUS_NOT_FOUND if there is none.
     * The indexer judges the stamp; an index that is not this program's is STATUS_CONFLICT. */
    status (*open)(index_writer *w, index_generation **out, uint64_t number, const deadline *limit, error_info *err);
    /* A new, empty generation, which is not live. */
    status (*create)(index_writer *w, index_generation **out, const index_stamp *stamp, const schema *s,
                     const deadline *limit, error_info *err);
    /* Makes a committed generation the live one, durably and all at once. It may be so already. */
    status (*swap)(index_writer *w, index_generation *g, const deadline *limit, error_info *err);
    void (*close_generation)(index_writer *w, index_generation *g);
    /* Removes every generation of this table and store but those numbered in `keep`, and with an
     * empty `keep` all trace of the index. Those that it removes are not open. */
    status (*sweep)(index_writer *w, const uint8_t store_id[ROWS_ID_BYTES], const uint64_t *keep, size_t count,
                    const deadline *limit, error_info *err);

    /* `pass` outlives the stream. */
    status (*begin)(index_writer *w, index_stream **out, index_generation *g, const index_pass *pass, error_info *err);
    /* The generation now equals `snapshot`, which it may retain, under schema `s`. */
    status (*publish)(index_writer *w, index_generation *g, const schema *s, rows_snapshot *snapshot,
                      const deadline *limit, error_info *err);
    /* Also sets g->stamp.checkpoint. */
    status (*commit)(index_writer *w, index_generation *g, uint64_t checkpoint, const deadline *limit, error_info *err);

    /* The next published documents in unsalted key order; fewer than `count_max` only at the end.
     * `out` has room for that many, and their keys go in `memory`. */
    status (*list)(index_writer *w, index_entry *out, size_t *count, arena *memory, index_generation *g,
                   const index_listing *listing, error_info *err);
    /* Visits the documents that `list` cannot place, as others may add to a remote index, and
     * deletes them if `remove`. It is called after a whole listing, which may be what finds them. May be NULL. */
    status (*strays)(index_writer *w, index_generation *g, bool remove, index_stray_visit *visit, void *context,
                     const deadline *limit, error_info *err);

    /* Whether the generation is lost. Before every search it is asked without `thorough`, and then
     * does no I/O: it reports what searches and background work have come across. */
    status (*check)(index_writer *w, index_generation *g, bool thorough, const deadline *limit, error_info *err);
    /* Housekeeping on the live generation, about once a minute: such as purging old tombstones.
     * `fully` is a user's `_forcemerge`. */
    status (*tidy)(index_writer *w, index_generation *g, bool fully, const deadline *limit, error_info *err);

    /* Appends members to the `index` object of `_status`, with no I/O and no secret. Any thread. */
    void (*describe)(index_writer *w, buffer *out);
    void (*close)(index_writer *w);
} index_writer_ops;

/* Making one never fails for an index that is down. */
struct index_writer {
    const index_writer_ops *ops;
    uint32_t streams_max; /* How many streams at once serve it best. */
    /* Calls cross a network, and the index ignores a version that it has seen: a pass that resends
     * rows after a failure or for a repair needs a fresh one. */
    bool remote;
    index_lease *lease; /* NULL unless other processes can reach both the store and the index. */
};
