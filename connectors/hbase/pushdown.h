/* connectors/hbase/pushdown.h: the filters that HBase applies for us.
 *
 * Invariant: they only save traffic. Whoever reads still checks bounds, columns and filters, so each of these may
 *            pass too much, and never too little. NULL passes everything, and also stands for lack of memory.
 * Ownership: nodes live in `memory`, and borrow what they were made from. A node joins at most one list.
 */
#pragma once
#include "store/filter/node.h"

filter_node *pushdown_node(arena *memory, filter_node node);
filter_node *pushdown_both(arena *memory, filter_node *a, filter_node *b);
filter_node *pushdown_either(arena *memory, filter_node *a, filter_node *b);
filter_node *pushdown_key(arena *memory, compare_op op, slice key);
filter_node *pushdown_while(arena *memory, filter_node *member);

typedef struct pushdown_options {
    const column_set *columns; /* What the read asks for; may be NULL. */
    bool all_cells;            /* The others are needed all the same. */
    bool with_note;            /* The table has our notes, which must come along. */
    bool values_agree;         /* HBase holds the very bytes that our filters see. */
} pushdown_options;

/* Whole rows: those of which `given`, which may be NULL, could keep something. Only the tests that mean the same
 * in HBase take part: of a key, or of one column's value, by `binary` or `binaryprefix`. */
filter_node *pushdown_rows(arena *memory, const filter_node *given, const pushdown_options *options);

/* Cells: the columns asked for. Naming them to the gateway instead would fail on a family that the table lacks. */
filter_node *pushdown_columns(arena *memory, const pushdown_options *options);

/* Appends a tree that was made here, as a scanner's JSON. */
void pushdown_add_json(buffer *out, const filter_node *node);

/* The same in the filter language, as "&filter_b64=..."; nothing for NULL. */
void pushdown_add_parameter(buffer *path, const filter_node *node);
