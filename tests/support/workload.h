/* tests/support/workload.h: a table's rows, and the requests that the HTTP benchmark times on them.
 *
 * In a request's body ' stands for ", and each of these is drawn anew every time, as often as rows have it:
 *
 *     $D device   $S service   $R region   $L level   $N a latency   $(FIELD) that field of an edit
 *     $A an instant   $T a range that spans half of the rows' time
 *     $C any word   $W a word of four letters or more   $P two words in a row   $Q three
 *     $X the start of a $W   $F a $W with one letter changed   $E two words in a row, the last cut short
 *
 * Threads: rows and ids from any; requests from one at a time.
 */
#pragma once
#include "store/base/json.h"
#include "tests/support/agreement.h"
#include "tests/support/events.h"

typedef struct request_kind {
    const char *name;  /* NULL ends a list. */
    const char *route; /* After the table's name. */
    const char *body;  /* NULL for a get. */
    agreement check;
} request_kind;

/* Both lists start with the same so many kinds, of which KIND_WORD is one word's best hits. */
enum { HEADLINE_KINDS = 10, KIND_WORD = 2 };
extern const request_kind EVENT_KINDS[], EDIT_KINDS[];

typedef struct workload {
    uint64_t rows;
    const request_kind *kinds;
    const char *rowkey, *mappings; /* Members of the table's settings, and of its body. */

    events *source;
    int64_t first_ms;
    uint64_t span_ms;
    json_object **edits; /* NULL for events, which go on past `rows`. */
    slice *edit_lines, *edit_ids;
    arena memory;
} workload;

/* `text_path` is as for events_open. Both abort if they cannot. */
workload workload_of_events(uint64_t rows, const char *text_path);
workload workload_of_edits(const char *path); /* The Wikipedia edits of Apache Druid's tutorial, as JSON Lines. */
void workload_close(workload *w);

void workload_add_row(buffer *out, const workload *w, uint64_t number);
void workload_add_id(buffer *out, const workload *w, uint64_t number);
void workload_add_body(buffer *out, const workload *w, const request_kind *kind, rng *r);
