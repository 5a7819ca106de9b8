/* query/engine/attached.h: what a write must know of a row, where an attached table differs from any other.
 *
 * Such a table holds nothing of ours. Its cells keep no spelling, and its rows have no seq that is in order.
 * Threads: any.
 */
#pragma once
#include "query/engine/table.h"

/* Whether a put of `cells` says just what a row with `old` does. */
bool put_is_same(const schema *s, slice old, slice cells);

/* Where a row's last write stands among the table's: its seq or, if attached, its newest timestamp. */
uint64_t write_order_of(const schema *s, const row *r);

/* Where a write would stand that was made just before this call. */
uint64_t write_order_now(const schema *s, table *t);

/* The same, and every write that follows stands after it. It may wait for the clock to tick. */
uint64_t write_order_mark(const schema *s, table *t);
