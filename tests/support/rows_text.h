/* tests/support/rows_text.h: a rows_store's rows written and read as text, so that a test says little else.
 *
 *     cells     "f:a=1 f:b=two"     every value a string; "f:a" alone is a deleted cell
 *     columns   "f:a g"
 *     rows      "k1{f:a=1} k2{}"
 *
 * Keys and columns take \xNN escapes. A returned string lasts until the next call. Main thread only.
 */
#pragma once
#include "store/rows.h"
#include "tests/support/check.h"

slice text_key(arena *memory, const char *key);
slice text_cells(arena *memory, const char *cells);
const column_set *text_columns(arena *memory, const char *columns); /* NULL for NULL. */
void text_add_row(buffer *out, const row *r);

/* `argument` is the cells, the columns to remove, or NULL. */
mutation text_mutation(arena *memory, mutation_kind kind, const char *key, const char *argument);
status rows_try(rows_store *store, mutation_kind kind, const char *key, const char *argument, error_info *err);

#define rows_put(store, key, cells) assert_ok(rows_try(store, MUTATION_PUT, key, cells, &err))
#define rows_merge(store, key, cells) assert_ok(rows_try(store, MUTATION_MERGE, key, cells, &err))
#define rows_remove(store, key, columns) assert_ok(rows_try(store, MUTATION_REMOVE, key, columns, &err))
#define rows_delete(store, key) assert_ok(rows_try(store, MUTATION_DELETE, key, NULL, &err))
#define rows_flush(store) assert_ok((store)->ops->flush(store, &err))
#define rows_compact(store) assert_ok((store)->ops->compact(store, &err))

/* The row's cells, or "absent". Checks that a multi-get and scans of that one key agree. */
const char *rows_get(rows_store *store, const char *key, const char *columns);

/* The rows of the range. Checks that a reverse scan and a count agree. `read` may be NULL. */
const char *rows_scan(rows_store *store, const rows_read *read, const char *low, const char *high);

/* The changed rows up to now, in key order and each once; one that is gone is "k1-". */
const char *rows_changes(rows_store *store, uint64_t since_seq);
