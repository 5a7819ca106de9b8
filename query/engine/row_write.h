/* query/engine/row_write.h: one write to a table, and its outcome. write.h carries it out. */
#pragma once
#include "store/base/json.h"
#include "store/row.h"

typedef enum write_kind {
    WRITE_PUT,    /* The row becomes this document, or these cells. */
    WRITE_UPDATE, /* `_update`: `json` is the `doc` to merge in, and may be NULL. */
    WRITE_MERGE,  /* These cells are laid over the row; `json` is the row API's "cells" object. */
    WRITE_REMOVE, /* `columns` leave the row. */
    WRITE_DELETE,
} write_kind;

/* What a WRITE_PUT does when its key has a row. One that names no row always compares. A WRITE_MERGE can refuse too. */
typedef enum write_policy {
    TAKEN_REPLACE,
    TAKEN_REFUSE,  /* `op_type=create` */
    TAKEN_COMPARE, /* The same content is a no-op, and anything else a conflict. */
} write_policy;

typedef enum write_outcome {
    WRITE_FAILED,
    WRITE_CREATED,
    WRITE_UPDATED,
    WRITE_UNCHANGED, /* Elasticsearch's "noop". */
    WRITE_DELETED,
    WRITE_ABSENT, /* There was no row to delete, or to remove columns from. */
} write_outcome;

/* Zero it, then set what the write needs. All that it points to is borrowed for the call. */
typedef struct row_write {
    write_kind kind;

    /* Which row: by `_id` if `has_id`, or else by stored key. A WRITE_PUT may give neither: the key
     * is then built from its fields or, with no `rowkey`, made up. */
    bool has_id;
    slice id;
    bool named_by_fields; /* A WRITE_PUT's key fields name its row, as an id would. */
    slice key;            /* Afterwards it is the row's stored key, unless the write failed before it had one. */

    /* The content: packed cells if `has_cells`, or else `json`, or else JSON text. Text is parsed when
     * its turn comes, so a batch never holds many trees. */
    bool has_cells;
    slice cells;
    json_object *json;
    slice text;
    slice more_cells; /* Packed, to lay over a WRITE_PUT's document. */
    const column_set *columns;

    write_policy if_taken;
    /* With TAKEN_COMPARE, and unless this is 0, a row whose write_order_of is at most this is replaced. It is so
     * even if it is the same, which marks it as this caller's: the outcome is then WRITE_UNCHANGED. */
    uint64_t replace_upto;
    bool has_if_seq; /* Compare-and-set: the row must exist, with `if_seq` as its sequence. */
    uint64_t if_seq;
    bool blind; /* Spares a put or a delete the lookup that tells its outcomes apart. */

    /* Of a WRITE_UPDATE. */
    json_object *upsert; /* The document to put if there is no row; with none, that is STATUS_NOT_FOUND. */
    bool always_write;   /* `"detect_noop": false` */
    bool wants_cells;    /* Set `cells` to the whole row as it then is. */

    /* Results. */
    write_outcome outcome;
    uint64_t seq;              /* Of this write; or of the row that made it a no-op or a conflict. */
    uint64_t taken_order;      /* The write_order_of the row that it was compared with. */
    const error_info *failure; /* For WRITE_FAILED. */
} row_write;
